"""A published ResNet as seqlab's components."""

import torch

from framework.huggingface.importing.conversion import Conversion
from framework.huggingface.importing.pixels import image_state

_BASIC = {"first": "layer.0", "second": "layer.1"}
_BOTTLENECK = {"narrow": "layer.0", "first": "layer.1", "second": "layer.2"}
_STEM_LAYERS = 3  # The convolution, its ReLU and the pooling come before the blocks.


def convert_resnet(model: Conversion) -> None:
    """Fill in the image preparation, the convolutions and any classifier."""
    if (kind := model.setting("layer_type", "bottleneck")) not in ("basic", "bottleneck"):
        raise model.checkpoint.unsupported("layer_type", kind)
    depths, widths = model.setting("depths", [3, 4, 6, 3]), model.setting("hidden_sizes", [256, 512, 1024, 2048])
    model.config["embedding"] = {
        "name": "convolutional",
        "stem": "large",
        "width": model.setting("embedding_size", 64),
        "stages": len(depths),
        "blocks": depths,
        "widths": widths,
        "bottleneck": kind == "bottleneck",
    }
    _convolution(model, "embedding.layers.0", "embedder.embedder")
    blocks = (f"encoder.stages.{stage}.layers.{n}" for stage, depth in enumerate(depths) for n in range(depth))
    for index, block in enumerate(blocks, _STEM_LAYERS):
        shortcut = {"shortcut": "shortcut"} if model.has(f"{block}.shortcut.convolution") else {}
        for ours, theirs in ((_BASIC if kind == "basic" else _BOTTLENECK) | shortcut).items():
            _convolution(model, f"embedding.layers.{index}.{ours}", f"{block}.{theirs}")
    model.understood("stage_names", "out_features", "out_indices")  # These choose a backbone's outputs.
    model.fields["image"] = image_state(model.checkpoint, model.weights["embedding.layers.0.0.weight"].size(1))
    model.config["encoder"] = {"name": "feed_forward", "layers": 0, "width": widths[-1]}
    model.config |= {"data": {"name": "image_folder"}, "head": {"name": "pooled", "dropout": 0.0}}
    model.rename({"classifier.1": "classifier"})
    if not model.classifier("classify"):
        model.headless()


def _convolution(model: Conversion, ours: str, theirs: str) -> None:
    model.published.setdefault(f"{theirs}.normalization.num_batches_tracked", torch.tensor(0))
    model.move(f"{ours}.0", f"{theirs}.convolution")
    model.move(f"{ours}.1", f"{theirs}.normalization")
