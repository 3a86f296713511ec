"""Starting from another model's weights (`init=`)."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn

from framework.artifacts.model_folder import SavedModel, find_model
from framework.artifacts.weights import tensors_of
from framework.core.errors import ConfigError
from framework.core.messages import say
from framework.tasks import Slot, Task

# These decide what the weights mean, so they must load whole.
_BODY = ("embedding", "encoder")
_HEADS = ("head", "sentence_head")


def open_source(init: str) -> SavedModel:
    """A run, a saved model, or a Hugging Face checkpoint by folder or name, which is imported into the cache."""
    if find_model(init):
        return SavedModel.open(init)
    from framework.artifacts.importing import import_to_cache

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
    names = [name for name in ("tokenizer", "target_tokenizer", "image") if name in theirs.fields]
    if "columns" in theirs.fields and "columns" in task.fields:
        old, new = theirs.fields["columns"], task.fields["columns"]
        if (old.numeric, old.categorical) != (new.numeric, new.categorical):
            raise ConfigError(f"init: that model reads the columns {', '.join(old.numeric + old.categorical)}.")
        names.append("columns")
    return {name: theirs.fields[name].state() for name in names if name in task.fields}


def transfer_weights(source: SavedModel, task: Task, model: nn.Module) -> None:
    """Copy every weight that still means the same, and say which are new and which were left."""
    theirs, weights = source.task(), source.weights()
    parts = inherited_parts(source, task.slots(task.reader, task.parts["task"].options))
    same_outputs = theirs.parts["task"].name == task.parts["task"].name and _labels(theirs) == _labels(task)
    loaded, resized, new = [], [], []
    for name, tensor in tensors_of(model).items():
        key, _, rest = name.partition(".")
        old_name = f"{parts.get(key)}.{rest}" if key in _HEADS else name
        stale = key in _HEADS and rest.startswith("output.") and not same_outputs
        old = None if stale else weights.get(old_name)
        owner, _, leaf = name.rpartition(".")
        if old is not None and old.shape != tensor.shape and hasattr(model.get_submodule(owner), "resized"):
            old = model.get_submodule(owner).resized(leaf, old)  # type: ignore[operator]
            resized.append(name)
        if old is not None and old.shape == tensor.shape:
            with torch.no_grad():
                tensor.copy_(old)
            loaded.append(name)
            del weights[old_name]
        elif key in _BODY:
            raise ConfigError(f"init: the source has no weights that fit {name}. Leave the sizes of {key} as they are.")
        else:
            new.append(name)
    report = {"Loaded": loaded, "resized": resized, "new": new, "left behind": list(weights)}
    say("; ".join(f"{what}: {_grouped(names, what == 'resized')}" for what, names in report.items() if names) + ".")


def _labels(task: Task) -> list[str] | None:
    return task.fields["labels"].names if "labels" in task.fields else None


def _grouped(names: Iterable[str], in_detail: bool) -> str:
    """Tensor names as the parts that they belong to."""
    depths = ((name, 2 if in_detail or name.startswith(_HEADS) else 1) for name in names)
    return ", ".join(dict.fromkeys(".".join(name.split(".")[:depth]) for name, depth in depths))
