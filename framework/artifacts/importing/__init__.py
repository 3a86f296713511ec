"""Hugging Face BERT and ViT checkpoints as saved models, made of seqlab's own components."""

import hashlib
import shutil
from pathlib import Path

import torch

from framework.artifacts.importing.bert import convert_bert
from framework.artifacts.importing.checkpoint import Checkpoint
from framework.artifacts.importing.conversion import Conversion
from framework.artifacts.importing.hub import download
from framework.artifacts.importing.vit import convert_vit
from framework.artifacts.model_folder import find_model, save_model
from framework.artifacts.weights import tensors_of, with_present_names
from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice, say
from framework.core.storage import cache_folder, cached_folder, writing
from framework.core.version import VERSION
from framework.tasks import build_task

_CONVERTERS = {"bert": convert_bert, "vit": convert_vit}  # By the checkpoint's `model_type`.


def import_model(source: str, folder: Path) -> None:
    """Convert a checkpoint, given by its folder or its name on the hub, into a new or empty folder."""
    with writing(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise ConfigError(f"{folder} already exists, and import overwrites nothing. Name a new or empty folder.")
        new = not folder.exists()
        try:
            _convert(source, folder)
        except BaseException:
            if new:
                shutil.rmtree(folder, ignore_errors=True)
            raise


def import_to_cache(source: str) -> Path:
    """Convert a checkpoint once. A name is not looked up again; a folder is converted again if its files change."""
    place = Path(source).expanduser()
    facts: list[object] = [VERSION, source]
    if place.is_dir():
        files = sorted((file.name, file.stat()) for file in place.iterdir() if file.is_file())
        facts = [VERSION, place.resolve(), *((name, stat.st_size, stat.st_mtime_ns) for name, stat in files)]
    key = hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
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
    return Checkpoint(source, download(source, lambda folder: _architecture(Checkpoint(source, folder))))


def _architecture(checkpoint: Checkpoint) -> str:
    # The first BERTs were published before configs named their type.
    untyped = "bert" if "type_vocab_size" in checkpoint.config else "(not named)"
    found = str(checkpoint.config.get("model_type", untyped))
    if found not in _CONVERTERS:
        raise checkpoint.refusal(f'its architecture is "{found}", and seqlab imports {" and ".join(_CONVERTERS)}')
    return found


def _convert(source: str, folder: Path) -> None:
    checkpoint = _open(source)
    convert = _CONVERTERS[_architecture(checkpoint)]
    say(f"Importing {source}")
    conversion = Conversion(checkpoint)
    try:
        convert(conversion)
        task = build_task(conversion.config)
        task.adopt(conversion.fields)
        with torch.device("meta"):
            model = task.build()
        expected, conversion.weights = tensors_of(model), with_present_names(model, conversion.weights)
    except (ConfigError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise checkpoint.refusal(f"its files do not fit together ({error})") from error
    for name, tensor in expected.items():
        if (found := conversion.weights[name].shape) != tensor.shape:
            raise checkpoint.refusal(
                f"its weights for {name} are {list(found)}, but its config makes {[*tensor.shape]}"
            )
    if left := conversion.left_behind():
        notice(f"These weights of {source} are left behind: {', '.join(left)}.")
    # Copies, because safetensors refuses tensors that share memory.
    save_model(folder, task, {name: conversion.weights[name].contiguous().clone() for name in expected})
