"""The files of a command: where its inputs come from, and that no output takes the place of something it needs."""

import os
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from framework.core.errors import ConfigError, UserError
from framework.core.messages import collected_notices
from framework.data import Example, Reader
from framework.data.fields.source import Reading, Source, open_source
from framework.inference.model import Model
from framework.io.locating import locate

_OF_A_MODEL = (".json", ".yaml", ".safetensors", ".onnx", ".data", ".bin")
_OF_A_RUN = ("run.json", "config.yaml", "metrics.json", "history.json", "checkpoints/last.ckpt")


def source_of(arguments: Namespace) -> AbstractContextManager[Source]:
    """The arguments, the file or standard input."""
    reading = Reading(**{field.name: vars(arguments).get(field.name) for field in fields(Reading)})
    return open_source(arguments.texts, arguments.input, reading)


def one_input(model: Model, arguments: Namespace) -> Example:
    """For a command that looks at a single one."""
    with source_of(arguments) as source:
        return model.task.converter.first_from_command(source)


def output_path(flag: str, arguments: Namespace, *models: Model, reader: Reader | None = None) -> Path:
    """The value of a flag, unless it is one of the command's inputs, or a file of the models or of their data."""
    path = Path(vars(arguments)[flag.removeprefix("--")]).expanduser()
    if not path.is_file():
        return path
    needed = [*_inputs(arguments), *(_data(reader) if reader else ())]
    needed += [found for model in models for found in _files_of(model)]
    for what, place in needed:
        with suppress(OSError, ValueError):  # An argument may be any text.
            if any(os.path.samefile(place, enclosing) for enclosing in (path, *path.resolve().parents)):
                raise ConfigError(f"{flag}: {path} is {what}, and would be lost. Write to another file.")
    return path


def _inputs(arguments: Namespace) -> Iterator[tuple[str, Path | int]]:
    given = vars(arguments)
    for text in given.get("texts", ()):
        if text.strip() not in ("", ".", "..", "/", "~"):
            yield "an input", Path(os.path.expanduser(text))
    with suppress(UserError):
        yield "the input file", locate(given["input"], None, []) if given.get("input") not in (None, "-") else 0
    yield from (("a plug-in", Path(name).expanduser()) for name in arguments.plugins)


def _files_of(model: Model) -> Iterator[tuple[str, Path]]:
    folder = model.saved.folder
    yield from (("part of the model", path) for path in folder.rglob("*") if path.suffix in _OF_A_MODEL)
    if (folder.parent / _OF_A_RUN[0]).exists():
        yield from (("part of the run", folder.parent / name) for name in _OF_A_RUN)
    yield from _data(model.task.reader)
    yield from _data(model.saved.task().reader)  # Overrides may have named other data.
    yield from _named_files(model.saved.config)


def _data(reader: Reader) -> Iterator[tuple[str, Path]]:
    for name, source in reader.sources.items():
        with suppress(UserError), collected_notices():
            yield from ((f"this model's data.{name}", path) for path in (reader.files(source) if source else ()))


def _named_files(config: Mapping[str, Any]) -> Iterator[tuple[str, Path]]:
    """Such as word vectors, or a list of stop words."""
    for key, options in config.items():
        for name, value in options.items():
            if isinstance(value, str) and os.path.isfile(path := os.path.expanduser(value)):
                yield f"this model's {key}.{name}", Path(path)
