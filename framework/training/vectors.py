"""The vectors of a frozen encoder. Each is computed once for its input, and kept for all later runs."""

import hashlib
import json
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from framework.core.messages import counted, say
from framework.data.store import Row, Split
from framework.io.storage import cache_folder, replacing
from framework.models import EncoderModel
from framework.nn import Batch
from framework.nn.heads import PooledHead
from framework.tasks import Task
from framework.tasks.backends import evaluating
from framework.tasks.preparation import source_digest

VECTOR = "vector"  # The name of a row's array.


class VectorCache:
    """Those of one encoder with its pooling. A row is known by its prepared input, whatever its split or its label."""

    def __init__(self, task: Task, model: EncoderModel) -> None:
        assert isinstance(model.head, PooledHead)
        self.task, self.model, self.pool = task, model, model.head.pool
        self.inputs: Collection[str] = task.inputs[0].sample(1, 1, np.random.default_rng(0)) or ()
        self.folder = cache_folder() / "vectors" / self._fingerprint()
        self.known: dict[bytes, np.ndarray] = {}
        for path in self.folder.glob("*.npz"):
            with np.load(path, allow_pickle=False) as arrays:
                self.known.update(zip(map(bytes, arrays["keys"]), arrays["vectors"], strict=True))

    def _fingerprint(self) -> str:
        parts = {key: self.task.parts[key].to_config() for key in ("embedding", "encoder", "head")}
        classes = sorted({type(module) for key in parts for module in self.model.get_submodule(key).modules()}, key=str)
        facts = [parts, self.task.inputs[0].state(), source_digest(type(self.task.inputs[0]), *classes)]
        found = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
        for name, tensor in self.model.state_dict().items():
            if not name.startswith(("head.output.", "columns.")):
                found.update(np.ascontiguousarray(tensor.cpu().numpy()).data)
        return found.hexdigest()[:32]

    def _key(self, row: Row) -> bytes:
        own = [(name, values.tobytes()) for name, values in sorted(row.items()) if name in (self.inputs or row)]
        return hashlib.sha256(b"".join(b"%s %d %s" % (n.encode(), len(v), v) for n, v in own)).digest()[:16]

    def add_to(self, splits: Sequence[Split]) -> None:
        """Give every row its vector, followed by any columns that stand beside its input."""
        keys = [[self._key(split[row]) for row in range(len(split))] for split in splits]
        if missing := len({key for own in keys for key in own} - self.known.keys()):
            say(f"Encoding {counted(missing, 'input')}")
        with evaluating(self.model):
            for split, own in zip(splits, keys, strict=True):
                self._encode(split, own)
                vectors = np.stack([self.known[key] for key in own])
                if self.model.columns:
                    rows = np.array_split(np.arange(len(split)), 1 + len(split) // 256)
                    beside = [self.model.side(self._batch(split, item)) for item in rows]
                    vectors = np.hstack([vectors, torch.cat(beside).cpu().numpy()])  # type: ignore[arg-type]
                split.add(VECTOR, vectors)

    def _batch(self, split: Split, rows: np.ndarray) -> Batch:
        return self.task.batch_for(self.model, [split[row] for row in rows.tolist()])

    def _encode(self, split: Split, keys: Sequence[bytes]) -> None:
        """What is done is kept even if the run is stopped."""
        found: dict[bytes, np.ndarray] = {}
        try:
            for item in self.task.plan(split, None):
                if wanted := {keys[row]: row for row in item if keys[row] not in self.known}:
                    batch = self._batch(split, np.array([*wanted.values()]))
                    vectors = self.pool(self.model.encode_for(self.model.head, batch)).float().cpu().numpy()
                    found |= (new := dict(zip(wanted, vectors, strict=True)))
                    self.known |= new
        finally:
            if found:
                _save(self.folder / f"{uuid.uuid4().hex}.npz", found)


def _save(path: Path, vectors: dict[bytes, np.ndarray]) -> None:
    keys = np.frombuffer(b"".join(vectors), np.uint8).reshape(len(vectors), -1)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, keys=keys, vectors=np.stack([*vectors.values()]))


class OnVectors(nn.Module):
    """A model's output layer alone, for rows that have their vectors."""

    def __init__(self, output: nn.Module) -> None:
        super().__init__()
        self.output = output

    def forward(self, batch: Batch) -> Tensor:
        return self.output(batch[VECTOR])
