"""The files of a Hugging Face checkpoint, read as plain data."""

import json
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from framework.core.errors import DataError
from framework.io.storage import read_json

CONFIG, GENERATION, MODULES = "config.json", "generation_config.json", "modules.json"
TOKENIZER, PREPARATION, TEMPLATE = "tokenizer_config.json", "preprocessor_config.json", "chat_template.jinja"
SIDE_FILES = (
    *("tokenizer.json", "vocab.txt", "vocab.json", "merges.txt"),
    *(TOKENIZER, "special_tokens_map.json", "added_tokens.json", TEMPLATE, PREPARATION, GENERATION),
    *(MODULES, "sentence_bert_config.json", "config_sentence_transformers.json"),
)
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def weight_files(exists: Callable[[str], bool], locate: Callable[[str], Path]) -> list[str]:
    """The names of the files with the weights, in the best format on offer: one file, or an index's shards."""
    for name in _WEIGHTS:
        if exists(name):
            return [name]
        if exists(index := f"{name}.index.json"):
            shards = _read_mapping(locate(index)).get("weight_map")
            if not isinstance(shards, dict) or any(Path(str(shard)).name != shard for shard in shards.values()):
                raise DataError(f"{locate(index)} is damaged: its weight_map should name files that lie beside it.")
            return sorted(set(shards.values()))
    return []


def _read_mapping(path: Path) -> dict[str, Any]:
    if not isinstance(value := read_json(path), dict):
        raise DataError(f"{path} should hold keys and values.")
    return value


def without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that are set, less the notes on where and by what release they were saved."""
    return {
        key: value
        for key, value in settings.items()
        if value is not None and not key.startswith(("_", "transformers_")) and not PureWindowsPath(str(value)).root
    }


class UnusableCheckpoint(DataError):
    """A checkpoint that cannot be imported."""

    reason = ""


class Checkpoint:
    """A folder as `save_pretrained` writes it. `name` is what the user called it."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        if not self.has(CONFIG):
            raise self.refusal(f"it has no {CONFIG}, so it is not a Hugging Face checkpoint")
        self.config = self.settings(CONFIG)

    def refusal(self, reason: str) -> DataError:
        """The error that says why this checkpoint cannot be used."""
        error = UnusableCheckpoint(f"Cannot import {self.name}: {reason}.")
        error.reason = reason
        return error

    def unsupported(self, key: str, value: Any) -> DataError:
        """The error for a setting that would change the outputs in a way that seqlab's components do not."""
        return self.refusal(f"it sets {key} to {json.dumps(value):.200}, which seqlab does not implement")

    def has(self, file: str) -> bool:
        """Whether a file is there."""
        return (self.folder / file).is_file()

    def settings(self, file: str) -> dict[str, Any]:
        """A JSON file's keys and values; none if there is no such file."""
        return _read_mapping(self.folder / file) if self.has(file) else {}

    def tensors(self) -> dict[str, Tensor]:
        """All weights, under their published names and in full precision."""
        files = weight_files(self.has, self.folder.joinpath)
        if not files:
            raise self.refusal(f"it has no {' or '.join(_WEIGHTS)}")
        tensors = (item for file in files for item in self._read_tensors(file).items())
        return {name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors}

    def _read_tensors(self, file: str) -> dict[str, Tensor]:
        if not self.has(file):
            raise self.refusal(f"its weights file {file} is missing")
        try:
            if file.endswith(".safetensors"):
                return safetensors.torch.load_file(self.folder / file)
            # A pickle could run code; `weights_only` allows nothing but tensors and plain containers.
            loaded = torch.load(self.folder / file, map_location="cpu", weights_only=True)
            return {name: value for name, value in loaded.items() if isinstance(value, Tensor)}
        except Exception as error:  # Neither library raises a narrower class.
            raise self.refusal(f"{file} is damaged, or holds something other than tensors") from error
