"""A model as a folder that runs without torch."""

import re
import sys
import traceback
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from framework.core.errors import ConfigError, DataError, SeqlabError, UserError
from framework.core.extras import require
from framework.core.messages import collected_notices, notice
from framework.core.registry import is_built_in
from framework.export.checking import largest_difference
from framework.export.ctranslate import write_translator
from framework.export.requirements import requirements
from framework.inference.model import Model
from framework.inference.onnx import OnnxBackend
from framework.inference.scores import score
from framework.io.storage import new_folder, read_json
from framework.models import EncoderDecoder, LanguageModel
from framework.models.stepping import can_cache
from framework.store.run_folder import RECORD
from framework.store.saved_model import MEMBERS, SavedModel, plugin_parts, save_task
from framework.tasks import Task

_TRIED = 4  # Examples.


class Export(NamedTuple):
    """How an export compares with its model."""

    difference: float  # The largest between their outputs, before any quantization.
    scores: tuple[str, float, float] | None = None  # With int8: the validation metric, before and after.


def export_model(saved: SavedModel, folder: Path, int8: bool = False, format: str = "onnx") -> Export:
    """Write an export into a new or empty folder. If it does not agree with the model, nothing is left."""
    if saved.export:
        raise DataError(f"{saved.folder} is an export, which can only predict. Name the run that it came from.")
    model = Model(saved, "cpu", fast=False)
    task, module = model.task, model.module.requires_grad_(False)
    task.fold_into_forward()
    facts = task.layer_facts() | {"format": format, "int8": int8}
    with new_folder(folder, "export") as partial, torch.no_grad():
        if format == "onnx":
            difference = _write_onnx(task, module, partial, facts)
        else:
            difference = write_translator(task, module, partial, int8)
        _save_tasks(saved, partial, facts)
        (partial / "requirements.txt").write_text(requirements(task, format), encoding="utf-8")
        exported = Model(SavedModel.open(partial), "cpu")
        if task.needs_tensors:
            _try_task(exported)
        return Export(difference, _change(saved, exported) if int8 else None)


def _write_onnx(task: Task, module: Any, folder: Path, facts: dict[str, Any]) -> float:
    """Write the graphs, and add to the `facts` what running them needs. Returns the largest difference."""
    for name in ("onnx", "onnxscript", "onnxruntime"):
        require(name, "export", "Exporting")
    from framework.export.graphs import write_graphs

    _refuse_python(task, module)
    task.sample(1, 1, np.random.default_rng(0))  # A kind of input that has no samples says so itself.
    try:
        facts["context"] = module.context if isinstance(module, LanguageModel) else None
        facts["graphs"] = write_graphs(task, module, folder)
        difference, agree = largest_difference(task, module, OnnxBackend(folder, facts))
    except (OSError, MemoryError):
        raise
    except Exception as error:  # The exporter passes on whatever a layer's code raises.
        raise ConfigError(f"{_suspects(task, error)} cannot be exported: {_cause(error)}") from error
    if not agree:
        raise ConfigError(
            f"{_suspects(task)} cannot be exported: on other batches than the traced one, the outputs differ by "
            f"up to {difference:.2g}. Code that turns a tensor or its size into a Python value can cause that."
        )
    if facts["int8"]:
        _quantize([folder / name for name in facts["graphs"]])
    return difference


def _save_tasks(saved: SavedModel, folder: Path, facts: dict[str, Any]) -> None:
    for number, member in enumerate(saved.members, 1):
        _save_tasks(member, folder / MEMBERS / str(number), facts)
    task = saved.task()
    task.fold_into_forward()
    needed = [part for part in plugin_parts(task) if part.startswith(("task=", "data=", "tokenizer="))]
    if needed:
        notice(f"{', '.join(needed)} is Python, so the export needs its plug-in too.")
    shares = {"shares": saved.manifest["shares"]} if saved.members else {}
    save_task(folder, task, export=facts, plugins=needed, **shares)


def _try_task(exported: Model) -> None:
    """A task that was written for torch may ask more of its model than the outputs, which are all that a graph has."""
    task = exported.task
    try:
        with collected_notices():
            examples = list(islice(task.reader.read_split("val"), _TRIED))
    except UserError:
        notice("The export has not predicted yet, for want of validation data. Try it before you ship it.")
        return
    try:
        exported.answer(
            [case for example in examples for case in task.cases(example)][:_TRIED], range(_TRIED), task.search
        )
    except Exception as error:
        raise ConfigError(
            f'The task "{task.parts["task"].name}" cannot be exported: {_cause(error)}. In an export its `predict` '
            "can only call model(batch), or self.outputs(model, batch) for what its `forward` gives."
        ) from error


def _refuse_python(task: Task, module: Any) -> None:
    """A search that reads all earlier tokens again has no step to put in a graph."""
    with collected_notices():
        if task.search and not can_cache(module.decoder if isinstance(module, EncoderDecoder) else module.encoder):
            raise ConfigError(f"{_suspects(task)} cannot be exported: its score counts positions, so it has no step.")


def _suspects(task: Task, error: BaseException | None = None) -> str:
    """The innermost component in which an error arose, or else the user's own, or else the encoder."""
    layers = [
        part for key, top in task.parts.items() if key not in ("task", "data", "tokenizer") for part in top.within()
    ]
    raised = []
    while error:
        owners = [type(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__)]
        raised += [part for owner in owners for part in layers if part.component is owner]
        error = error.__cause__
    own = [part for part in layers if not is_built_in(part.component)]
    found = [part for part in raised if part in own][-1:] or own or raised[-1:] or [task.parts["encoder"]]
    return "The " + " or the ".join(dict.fromkeys(f'{part.kind} "{part.name}"' for part in found))


def _cause(error: BaseException) -> str:
    while error.__cause__ and not isinstance(error, SeqlabError):
        error = error.__cause__
    return re.sub(r"\s+", " ", f"{type(error).__name__}: {error}")[:300]


def _quantize(graphs: list[Path]) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxscript.optimizer import optimize

    from framework.export.graphs import quietly

    for path in graphs:
        graph, beside = onnx.load(path), path.with_name(f"{path.name}.data")
        if any(node.op_type == "LSTM" for node in graph.graph.node):  # Nodes rearrange its weights.
            graph = optimize(graph, input_size_limit=sys.maxsize, output_size_limit=sys.maxsize)
        del graph.graph.value_info[:]  # The quantizer transposes weights, and would trip over their old shapes.
        large = beside.exists()
        beside.unlink(missing_ok=True)
        with quietly():  # With seven bits for the weights, sums cannot overflow on processors that lack VNNI.
            quantize_dynamic(
                *(graph, path, ["MatMul", "LSTM", "Gather"]),
                per_channel=True,
                reduce_range=True,
                use_external_data_format=large,
            )


def _change(saved: SavedModel, exported: Model) -> tuple[str, float, float] | None:
    try:
        with collected_notices():
            before, after = (score(model.task, model.module, "val").metrics for model in (Model(saved), exported))
    except UserError as error:
        notice(f"The effect of int8 is not measured, for want of validation data: {error}")
        return None
    record = saved.folder.parent / RECORD
    monitor = read_json(record).get("monitor") if record.exists() else None
    name = monitor if monitor in before else next(iter(before))
    return name, before[name], after[name]
