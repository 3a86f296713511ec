"""Attention weights with the labels of their rows and columns."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from framework.core.traces import AttentionMap

if TYPE_CHECKING:
    from framework.models import SequenceModel
    from framework.nn import Batch


def collect_maps(
    model: SequenceModel,
    batch: Batch,
    source: list[str],
    read: list[str] | None = None,
    written: list[str] | None = None,
) -> list[AttentionMap]:
    """Run a batch of one. A decoder has `read` tokens as its inputs, and has `written` the next ones."""
    import torch
    from torch.nn import functional as F

    from framework.nn.attention import recorded_attention

    with recorded_attention(model) as record:
        model(batch)
    image = None
    if "image" in batch:
        pixels = batch["image"][0].permute(1, 2, 0).cpu().numpy()
        image = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    maps = []
    layers: Counter[str] = Counter()
    for name, calls in record.items():
        if not calls:
            continue
        role = str(model.get_submodule(name).role)
        part = role if role != "self" else "decoder" if name.startswith("decoder") else "encoder"
        layers[part] += 1
        # A recurrent model attends once a step, and its own states grow in number.
        widest = max(call.size(-1) for call in calls)
        weights = torch.cat([F.pad(call[0], (0, widest - call.size(-1))) for call in calls], 1)
        keys = (read if part == "decoder" else source) or [str(key) for key in range(widest)]
        queries = {"encoder": keys, "decoder": keys, "cross": written or [], "pooling": ["summary"]}[part]
        if ".backward." in f"{name}.":  # It read the real positions in reverse.
            weights = weights[:, : len(queries), : len(keys)].flip(1, 2)
        grid = model.embedding.image_grid()
        over_image = (image, grid) if image is not None and grid and part != "decoder" else ()
        shown = weights[:, : len(queries), : len(keys)].float().cpu().numpy()
        maps.append(AttentionMap(part, layers[part], shown, queries, keys, *over_image))
    return maps
