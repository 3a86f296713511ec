"""Starting from another model's weights (`init=`)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from framework.core.errors import ConfigError, DataError
from framework.core.messages import say
from framework.data.fields import InputField
from framework.huggingface import import_to_cache
from framework.models import EncoderModel
from framework.nn.contracts import Resizable
from framework.store.saved_model import SavedModel, find_model
from framework.store.weights import tensors_of, with_present_names
from framework.tasks import Slot, Task

# These decide what the weights mean, so a part of theirs that the source has must keep its sizes.
_BODY = ("embedding", "encoder")
_HEADS = ("head", "sentence_head")
_BLOCK_NUMBER = re.compile(r"(?<=\.)\d+\b")


def open_source(init: str) -> SavedModel:
    """A run, a saved model, or a Hugging Face checkpoint by folder or name, which is imported into the cache."""
    folder = Path(init).expanduser()
    if find_model(folder) or (folder.is_dir() and not (folder / "config.json").exists()):
        return SavedModel.open(init)
    return SavedModel.open(import_to_cache(init))


def inherited_parts(source: SavedModel, slots: Mapping[str, Slot]) -> dict[str, str]:
    """For each of a task's slots that the source can fill, the key of the source's component."""
    theirs = source.task()
    offered = theirs.slots(theirs.reader, theirs.parts["task"].options)
    if offered["embedding"] != slots["embedding"]:
        raise ConfigError(
            f"init: that model reads {offered['embedding'].form}, but the data is {slots['embedding'].form}."
        )
    found = {}
    for key, slot in slots.items():
        for candidate in _HEADS if slot.kind == "head" else [key]:
            if offered.get(candidate) == slot:
                found[key] = candidate
    return found


def inherited_fields(source: SavedModel, task: Task) -> dict[str, Any]:
    """The vocabularies and input statistics that the weights were trained with."""
    theirs = source.task()
    shared = (name for name, field in task.fields.items() if isinstance(field, InputField) and name in theirs.fields)
    names = [name for name in shared if task.fields[name].inherits_from(theirs.fields[name])]
    states = {name: theirs.fields[name].state() for name in names}
    if _lends_tokenizer(theirs, task):
        states["target_tokenizer"] = theirs.text.state()
    return states


def inherit_rows(source: SavedModel, task: Task, key: str = "init") -> None:
    """What the source has seen, the new model has seen."""
    reader = task.reader
    same_file = Path(reader.train or "").resolve() == Path(source.config["data"].get("train") or "").resolve()
    if (rows := source.rows) and not rows.is_lost:
        reader.inherit(np.union1d(rows.seen, reader.seen_before), rows.ids)
    elif rows and same_file and (not reader.val or reader.test_share):
        raise DataError(
            f"{key}: {reader.train} has changed since that model was trained, and it has no record of the rows that "
            "it saw, so none can be held out. Restore the file, or give new rows with data.val and data.test."
        )


def _lends_tokenizer(theirs: Task, task: Task) -> bool:
    """A published tokenizer cannot be trained, so it serves a separate target side too."""
    needed = "target_tokenizer" in task.fields and "target_tokenizer" not in theirs.fields
    return needed and "tokenizer" in theirs.fields and theirs.parts["tokenizer"].name == "published"


def check_transfer(source: SavedModel, task: Task) -> None:
    """Refuse sizes that the source's weights do not fit, before any data is read. The task is of no use after."""
    task.adopt(inherited_fields(source, task))
    shapes = {name: tensor.to("meta") for name, tensor in source.weights().items()}
    with torch.device("meta"):
        model = task.build()
        _copy(source, shapes, task, model)
    if isinstance(model, EncoderModel) and model.encoder.causal and model.head.reads_first_only:
        raise ConfigError(
            "head.pooling: that model reads from left to right, so its first state has seen one token only. "
            "Leave model= out, or set head.pooling=last."
        )


def transfer_weights(source: SavedModel, task: Task, model: nn.Module) -> list[str]:
    """Copy every weight that still means the same, and say what was done. Returns the tensors that start fresh."""
    report, new = _copy(source, source.weights(), task, model)
    say("; ".join(f"{what}: {', '.join(names)}" for what, names in report.items() if names) + ".")
    return new


def _copy(
    source: SavedModel, weights: dict[str, Tensor], task: Task, model: nn.Module
) -> tuple[dict[str, list[str]], list[str]]:
    theirs, weights = source.task(), with_present_names(model, weights)
    parts = inherited_parts(source, task.slots(task.reader, task.parts["task"].options))
    if _lends_tokenizer(theirs, task) and "embedding.table" in weights:
        weights["target_embedding.table"] = weights["embedding.table"]
    old_labels, labels = _labels(theirs), _labels(task)
    same_outputs = theirs.output_meaning() == task.output_meaning() and sorted(old_labels) == sorted(labels)
    if same_outputs and old_labels != labels:  # A published model has its labels in an order of its own.
        rows = [old_labels.index(label) for label in labels]
        weights |= {name: tensor[rows] for name, tensor in weights.items() if name.startswith("head.output.")}
    swapped = _swapped_parts(theirs, model)
    loaded, used, resized, new = [], [], [], []
    for name, tensor in tensors_of(model).items():
        key, _, rest = name.partition(".")
        old_name = f"{parts.get(key)}.{rest}" if key in _HEADS else name
        related = [swapped[part] for part in _enclosing(name) if part in swapped]
        stale = key in _HEADS and rest.startswith("output.") and not same_outputs
        old = None if stale or not all(related) else weights.get(old_name)
        owner, _, leaf = name.rpartition(".")
        if old is not None and old.shape != tensor.shape and isinstance(layer := model.get_submodule(owner), Resizable):
            before, after = (" by ".join(map(str, shape[:-1])) for shape in (old.shape, tensor.shape))
            old = layer.resized(leaf, old)
            resized.append(f"{name.removesuffix('.table')} from {before} to {after}")
        if old is not None and old.shape == tensor.shape:
            with torch.no_grad():
                tensor.copy_(old)
            loaded.append(name)
            used.append(old_name)
            del weights[old_name]
        elif key in _BODY and old is not None and not related:
            raise ConfigError(f"init: the source has no weights that fit {name}. Leave the sizes of {key} as they are.")
        else:
            new.append(name)
    report = {
        "Loaded": _grouped(loaded, new),
        "resized": resized,
        "new": _grouped(new, loaded),
        "left behind in the source": _grouped(weights, used),
    }
    return report, new


def _swapped_parts(theirs: Task, model: nn.Module) -> dict[str, bool]:
    """The parts that have another class than the source's, and whether one class extends the other.

    If not, weights of the same name mean something else, as `expand` does in a gated MLP.
    """
    with torch.device("meta"):
        classes = {name: type(module) for name, module in theirs.build().named_modules()}
    return {
        name: isinstance(module, old) or issubclass(old, type(module))
        for name, module in model.named_modules()
        if name.partition(".")[0] not in ("", *_HEADS) and (old := classes.get(name, type(module))) is not type(module)
    }


def _labels(task: Task) -> list[str]:
    return task.fields["labels"].names if "labels" in task.fields else []


def _grouped(names: Iterable[str], others: Iterable[str]) -> list[str]:
    """Tensor names as the largest parts that hold none of the `others`. Like parts of blocks are named together."""
    mixed = {part for name in others for part in _enclosing(name)}
    numbers: dict[str, list[int]] = {}
    for part in dict.fromkeys(next(part for part in _enclosing(name) if part not in mixed) for name in names):
        numbers.setdefault(_BLOCK_NUMBER.sub("{}", part, 1), []).extend(map(int, _BLOCK_NUMBER.findall(part)[:1]))
    return [pattern.replace("{}", _span(found)) for pattern, found in numbers.items()]


def _span(numbers: list[int]) -> str:
    ordered = sorted(numbers)
    if len(ordered) > 1 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}-{ordered[-1]}"
    return "/".join(map(str, ordered))


def _enclosing(name: str) -> Iterator[str]:
    return accumulate(name.split("."), "{}.{}".format)
