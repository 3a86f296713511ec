"""Hugging Face checkpoints as saved models, made of seqlab's own components."""

import hashlib
from pathlib import Path

import torch

from framework.core.errors import ConfigError, DataError
from framework.core.messages import say
from framework.core.version import VERSION
from framework.huggingface.importing.architectures import architecture_of
from framework.huggingface.importing.checkpoint import Checkpoint
from framework.huggingface.importing.conversion import Conversion
from framework.huggingface.importing.hub import download
from framework.huggingface.importing.sentences import pool_as_published
from framework.io.storage import cache_folder, cached_folder, new_folder
from framework.store.saved_model import find_model, save_model
from framework.store.weights import tensors_of
from framework.tasks import build_task


def import_model(source: str, folder: Path) -> None:
    """Convert a checkpoint, given by its folder or its name on the hub, into a new or empty folder."""
    with new_folder(folder, "import") as partial:
        _convert(source, partial)


def import_to_cache(source: str) -> Path:
    """Convert a checkpoint once, and again if the importer or a folder's files change. A name is looked up once."""
    place = Path(source).expanduser()
    facts: list[object] = [source]
    if place.is_dir():
        files = sorted(
            (file, file.stat()) for file in (*place.iterdir(), *place.glob("*/config.json")) if file.is_file()
        )
        facts = [place.resolve(), *((file.relative_to(place), stat.st_size, stat.st_mtime_ns) for file, stat in files)]
    importer = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    key = hashlib.sha256(ascii([VERSION, importer, facts]).encode()).hexdigest()[:32]
    return cached_folder(cache_folder() / "imported" / key, lambda folder: _convert(source, folder))


def _open(source: str) -> Checkpoint:
    place = Path(source).expanduser()
    if find_model(place):
        raise DataError(f"{source} is already a seqlab model. Use it as it is.")
    if place.is_file():
        raise DataError(f"{source} is a file. Name the folder that holds the model.")
    if place.is_dir():
        return Checkpoint(source, place)
    # The config comes first, so that the weights of another architecture are never fetched.
    return Checkpoint(source, download(source, lambda folder: architecture_of(Checkpoint(source, folder))))


def _convert(source: str, folder: Path) -> None:
    checkpoint = _open(source)
    architecture = architecture_of(checkpoint)
    say(f"Importing {source}")
    conversion = Conversion(checkpoint)
    conversion.understood(*architecture.fixed)
    try:
        architecture.convert(conversion)
        pool_as_published(conversion)
        task = build_task(conversion.config)
        task.adopt(conversion.fields)
        with torch.device("meta"):
            expected = tensors_of(task.build())
    except (ConfigError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise checkpoint.refusal(f"its files do not fit together ({error})") from error
    _check_shapes(conversion, expected)
    conversion.report()
    # Copies, because safetensors refuses tensors that share memory.
    weights = {name: conversion.weights.pop(name).clone(memory_format=torch.contiguous_format) for name in expected}
    save_model(folder, task, weights)


def _check_shapes(conversion: Conversion, expected: dict[str, torch.Tensor]) -> None:
    refusal = conversion.checkpoint.refusal
    for name in [*expected, *conversion.weights]:
        layer, _, leaf = name.rpartition(".")
        theirs = f"{conversion.origins.get(layer, layer)}.{leaf}"
        if name not in conversion.weights:
            raise refusal(f"its weights lack {theirs}")
        if name not in expected and layer in conversion.origins:
            raise refusal(f"its weights hold {theirs}, for which its config has no place")
        if name in expected and (found := conversion.weights[name].shape) != expected[name].shape:
            raise refusal(f"its weights for {theirs} are {list(found)}, but its config makes {[*expected[name].shape]}")
