"""Texts through a model, from Python strings to Python values."""

import json
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workers.meter import Meter

Predict = Callable[[list[str]], Any]


def _seqlab(job: dict[str, Any]) -> Predict:
    import framework

    model = framework.load(job["model"], device=job["device"])
    if job.get("vectors"):
        return lambda texts: [found["vector"] for found in model.predict(texts, vectors=True)]
    return lambda texts: [list(found["probabilities"].values()) for found in model.predict(texts)]


def _pooled(job: dict[str, Any], states_of: Callable[[dict[str, np.ndarray]], np.ndarray]) -> Predict:
    """A sentence encoder as its model card runs it: the mean over real tokens, at a length of one."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(job["tokenizer"])
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)

    def predict(texts: list[str]) -> Any:
        rows = tokenizer.encode_batch(texts)
        ids, mask = np.array([row.ids for row in rows]), np.array([row.attention_mask for row in rows])
        states = states_of({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        sums = (states * mask[..., None].astype(np.float32)).sum(1)
        return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).tolist()

    return predict


def _onnx(job: dict[str, Any]) -> Predict:
    from framework.inference.onnx import Graph  # The same runtime, with the same settings.

    graph = Graph(Path(job["model"]), job["device"])
    return _pooled(job, lambda inputs: graph(inputs)["last_hidden_state"])


def _transformers(job: dict[str, Any]) -> Predict:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(job["model"]).to(job["device"]).eval()

    @torch.inference_mode()
    def states_of(inputs: dict[str, np.ndarray]) -> np.ndarray:
        tensors = {name: torch.from_numpy(values).to(job["device"]) for name, values in inputs.items()}
        return np.asarray(model(**tensors).last_hidden_state.cpu())

    return _pooled(job, states_of)


def main(meter: Meter) -> None:
    job = meter.job
    predict = {"seqlab": _seqlab, "onnx": _onnx, "transformers": _transformers}[job["side"]](job)
    texts, size = json.loads(Path(job["texts"]).read_text(encoding="utf-8")), job["batch"]
    np.save(job["answers"], predict(texts[:size]))
    for start in cycle(range(0, len(texts) - size + 1, size)):
        meter.step(size)
        predict(texts[start : start + size])


if __name__ == "__main__":
    main(Meter())
