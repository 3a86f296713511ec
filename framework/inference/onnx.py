"""An export, run by ONNX Runtime. It needs neither torch nor the code of the model's layers."""

import os
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from framework.core.arrays import Arrays, as_array, as_tensor, as_tensors
from framework.core.errors import ConfigError, DataError
from framework.core.extras import require
from framework.decoding.context import last_in_context, past_to_keep
from framework.tasks.backends import Backend

# The graphs. A model that generates has the last two, and any other the first.
WHOLE, ENCODER, STEP = "model.onnx", "encoder.onnx", "step.onnx"
NEXT = "next_"  # Before the name of a part of the state, it names that part after a step.

_SMALL_BYTES = 10_000_000
_MOST_PADDING = 400  # Characters. Computing on more costs more than another call does.
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class Graph:
    """One ONNX file."""

    def __init__(self, path: Path, device: str) -> None:
        runtime = require("onnxruntime", "export", "Running an export")
        offered = [name for name, provider in _PROVIDERS.items() if provider in runtime.get_available_providers()]
        if device not in ("auto", *offered):
            raise ConfigError(f"device: this ONNX Runtime runs an export on {' or '.join(offered)}, not on {device}.")
        provider = _PROVIDERS[offered[-1] if device == "auto" else device]
        self._open = cache(partial(_session, runtime, path, provider))
        # For one row through a small model, waking a second thread takes longer than it saves.
        self._small = path.is_file() and sum(f.stat().st_size for f in path.parent.glob(f"{path.name}*")) < _SMALL_BYTES
        session = self._open(self._small)
        self.on_cpu = provider == _PROVIDERS["cpu"]
        self.inputs = [node.name for node in session.get_inputs()]
        self.outputs = [node.name for node in session.get_outputs()]

    def __call__(self, batch: Mapping[str, np.ndarray]) -> Arrays:
        # Single texts have no segments, which is to say that all of them is the first.
        feed = {
            name: as_array(batch[name])
            if name in batch
            else np.zeros(batch[name.replace("segments", "tokens")].shape, np.int64)
            for name in self.inputs
        }
        session = self._open(self._small and all(len(values) == 1 for values in feed.values()))
        return dict(zip(self.outputs, session.run(None, feed), strict=True))


def _session(runtime: Any, path: Path, provider: str, one_thread: bool) -> Any:
    options, threads = runtime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")  # That limits torch too.
    options.log_severity_level = 4  # An error is raised too, and would otherwise be printed twice.
    options.intra_op_num_threads = 1 if one_thread else int(threads) if threads.isdecimal() else 0
    # Idle threads would otherwise spin, on the cores that prepare the next batch or answer requests.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return runtime.InferenceSession(path, options, providers=[provider])
    except Exception as error:  # The library's errors share no narrower class.
        raise DataError(f"{path} is missing or damaged: {error}") from error


class OnnxBackend(Backend):
    """The graphs of an export."""

    def __init__(self, folder: Path, facts: Mapping[str, Any], device: str = "cpu") -> None:
        self._graphs = {
            name: Graph(folder / name, device) for name in (WHOLE, ENCODER, STEP) if name in facts["graphs"]
        }
        self._trims_padding = WHOLE in self._graphs and self._graphs[WHOLE].on_cpu
        self.context: int | None = facts.get("context")
        # In int8, a graph rounds each layer's inputs by their range over the whole batch, padding included.
        self.one_at_a_time = bool(facts.get("int8"))

    def outputs(self, batch: Mapping[str, Any]) -> Arrays:
        return self._graphs[WHOLE](batch)

    def summary(self, batch: Mapping[str, Any]) -> np.ndarray:
        graph = self._graphs.get(WHOLE) or self._graphs[ENCODER]
        if "summary" not in graph.outputs:
            raise ConfigError("vectors: this export has none. Ask the run that it came from.")
        return graph(batch)["summary"]

    def start(self, source: Any) -> Arrays:
        prompts = last_in_context(source, self.context) if isinstance(source, np.ndarray) else None
        batch = source if prompts is None else {"tokens": np.zeros((len(prompts), 1), np.int64)}
        state = {name: values for name, values in self._graphs[ENCODER](batch).items() if name != "summary"}
        state["tokens"] = np.zeros((len(next(iter(batch.values()))), 0), np.int64)
        for tokens in () if prompts is None else prompts.T:
            _, state = self.step(tokens, state)
        return state

    def step(self, tokens: np.ndarray, state: Arrays) -> tuple[np.ndarray, Arrays]:
        if (kept := past_to_keep(state["tokens"], self.context)) is not None:
            state = self.start(kept)
        state = state | {"tokens": np.column_stack([state["tokens"], tokens])}
        outputs = self._graphs[STEP](state)
        return outputs.pop("logits"), state | {name.removeprefix(NEXT): values for name, values in outputs.items()}

    def batches(self, lengths: Sequence[int], size: int) -> list[list[int]]:
        """A graph computes on padding too, so on a CPU a batch ends where the texts grow much longer than its first."""
        whole = super().batches(lengths, size)
        if not self._trims_padding:
            return whole
        parts: list[list[int]] = []
        for rows in whole:
            parts.append([])
            for row in rows:
                shortest = lengths[parts[-1][0]] if parts[-1] else lengths[row]
                if (lengths[row] - shortest) * len(parts[-1]) > _MOST_PADDING:
                    parts.append([])
                parts[-1].append(row)
        return parts


class OnnxModule(OnnxBackend):
    """For a task that was written for torch: it takes tensors, and can be called as a module is."""

    def place(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        return as_tensors(batch)

    def __call__(self, batch: Mapping[str, Any]) -> Any:
        return as_tensor(self.outputs(batch)["logits"])
