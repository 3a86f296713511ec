"""Fine-tuning an encoder on pairs of examples before it is probed, as SetFit does (Tunstall et al., 2022).

The loss is the supervised contrastive one (Khosla et al., 2020), in which every two rows of a batch are a pair.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from framework.core.messages import counted, say
from framework.data.store import Split
from framework.models import EncoderModel
from framework.tasks import Task

_PAIRS = 32  # In a batch.
_PART = 16  # Rows of similar length that are padded together.
_TEMPERATURE, _WARMUP = 0.07, 0.1


def contrastive_loss(vectors: Tensor, labels: Tensor) -> Tensor:
    """Among the other rows, each should find those of its own class the most similar."""
    unit, itself = F.normalize(vectors), torch.eye(len(labels), dtype=torch.bool, device=vectors.device)
    chances = (unit @ unit.T / _TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
    same = (labels[:, None] == labels) & ~itself
    return -(chances * same).sum() / same.sum().clamp(min=1)


def paired_batches(labels: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """One epoch, in which each row comes with another of its class. In a class of odd size, one row comes twice."""
    classes = (rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels))
    pairs = rng.permutation(np.concatenate([np.resize(rows, ((len(rows) + 1) // 2, 2)) for rows in classes]))
    return (part.ravel() for part in np.array_split(pairs, max(1, round(len(pairs) / _PAIRS))))


def tune_on_pairs(task: Task, model: EncoderModel, train: Split, epochs: int, rate: float, seed: int) -> None:
    """Change whatever is not frozen below the head."""
    labels, rng = train.values["label"], np.random.default_rng(seed)
    lengths = train.lengths("tokens") if "tokens" in train.values else np.zeros(len(train))
    batches = [rows[np.argsort(lengths[rows])] for _ in range(epochs) for rows in paired_batches(labels, rng)]
    say(f"Fine-tuning on pairs for {counted(len(batches), 'step')}")
    below = [own for name, own in model.named_parameters() if own.requires_grad and not name.startswith("head.")]
    optimizer, pool = torch.optim.AdamW(below, rate), model.head.pool
    for step, rows in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimizer.param_groups[0]["lr"] = rate * min(done / _WARMUP, (1 - done) / (1 - _WARMUP))
        parts = ([train[row] for row in rows[first : first + _PART].tolist()] for first in range(0, len(rows), _PART))
        vectors = torch.cat([pool(model.encode_for(model.head, task.batch_for(model, part))) for part in parts])  # type: ignore[operator]
        contrastive_loss(vectors, torch.tensor(labels[rows], device=vectors.device)).backward()
        optimizer.step()
        optimizer.zero_grad()
