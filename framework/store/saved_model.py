"""The saved model: a folder of YAML, JSON and safetensors that can be moved anywhere."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from framework.core.errors import ConfigError, DataError, SeqlabError
from framework.core.messages import collected_notices
from framework.core.registry import is_built_in, lookup
from framework.core.version import VERSION
from framework.data.record import ROWS, RowRecord, cut_of
from framework.io.storage import read_json, read_yaml, replacing, write_json, write_yaml
from framework.store.migrations import FORMAT_VERSION, check_format, migrate_config, migrate_fields
from framework.store.places import kept_here, with_places, without_places
from framework.store.run_folder import RECORD, VALIDATED
from framework.tasks import Task, build_task

if TYPE_CHECKING:
    from torch import Tensor

MEMBERS = "members"  # An ensemble has a saved model in here for each member but the first, numbered from 1.
MANIFEST, CONFIG, WEIGHTS = "manifest.json", "config.yaml", "model.safetensors"


def save_model(folder: Path, task: Task, weights: Mapping[str, Tensor]) -> None:
    """Write a model. The manifest comes last, so a folder that has one is whole."""
    save_weights(folder, weights)
    save_task(folder, task)


def save_task(folder: Path, task: Task, **facts: Any) -> None:
    """Write the config and all that was learned of the data, and then the manifest, with these facts in it."""
    config = {key: part.to_config() for key, part in task.parts.items()}
    if "export" in facts:  # It is made to be handed on.
        config, places = without_places(task.parts)
        facts |= {"places": places, "config_digest": _digest(config)}
        with suppress(SeqlabError):  # Anyone who has the hashes can test whether a row was trained on.
            if rows := task.recall():
                rows.save(kept_here(places, "npz"))
    elif rows := task.recall():
        rows.save(folder / ROWS)
    write_yaml(folder / CONFIG, config)
    for name, state in task.state().items():
        write_json(folder / f"{name}.json", state)
    versions = {"format_version": FORMAT_VERSION, "seqlab_version": VERSION}
    write_json(folder / MANIFEST, versions | {"plugins": plugin_parts(task)} | facts)


def _digest(config: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(config, sort_keys=True, default=str).encode()).hexdigest()


def plugin_parts(task: Task) -> list[str]:
    """The components that are a user's own."""
    parts = (part for top in task.parts.values() for part in top.within())
    return sorted({f"{part.kind}={part.name}" for part in parts if not is_built_in(part.component)})


def save_weights(folder: Path, weights: Mapping[str, Tensor]) -> None:
    """Replace the weights of a saved model."""
    import safetensors.torch

    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(safetensors.torch.save(dict(weights)))


def find_model(path: str | Path) -> Path | None:
    """The model's folder, given that or its run's."""
    folder = Path(path).expanduser()
    return next((place for place in (folder, folder / "model") if (place / MANIFEST).is_file()), None)


@dataclass(frozen=True)
class SavedModel:
    """A model's files, read as plain data."""

    folder: Path
    config: dict[str, Any]
    checked: bool = False  # Whether the config is as seqlab wrote it for an export, and so needs no second check.

    @classmethod
    def open(cls, path: str | Path) -> SavedModel:
        """Open a run folder or a saved model."""
        folder = find_model(path)
        if folder is None:
            place = Path(path).expanduser()
            if not place.exists():
                raise DataError(f"There is no {path}. Name a run folder or a saved model.")
            inside = sorted(manifest.parent.parent for manifest in place.glob(f"*/model/{MANIFEST}"))
            advice = f" Name one of the runs in it, such as {inside[0]}." if inside else ""
            raise DataError(f"{path} holds no saved model: there is no {MANIFEST} in it or in model/.{advice}")
        version = check_format(manifest := read_json(folder / MANIFEST), folder / MANIFEST)
        config = read_yaml(folder / CONFIG)
        if not all(isinstance(config.get(key), dict) for key in ("task", "data")):
            raise DataError(f"{folder / CONFIG} is damaged: it names no task or no data.")
        checked = version == FORMAT_VERSION and manifest.get("config_digest") == _digest(config)
        if config["data"].get("download"):  # Whoever made the folder must not be able to fetch files here.
            config["data"]["download"] = None
        return cls(folder, with_places(migrate_config(config, version), manifest.get("places")), checked)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The format's version, and what else the folder holds."""
        return dict(read_json(self.folder / MANIFEST))

    @property
    def export(self) -> dict[str, Any] | None:
        """The facts of its graphs, if it is an export."""
        return self.manifest.get("export")

    @cached_property
    def members(self) -> list[SavedModel]:
        """An ensemble's further members."""
        return [SavedModel.open(self.folder / MEMBERS / str(n)) for n in range(1, len(self.manifest.get("shares", ())))]

    @cached_property
    def validated(self) -> SavedModel:
        """The model that may be scored on the validation split: in a refitted run, the one from before."""
        before = self.folder.with_name(VALIDATED) if self.folder.name == "model" else self.folder
        return SavedModel.open(before) if before != self.folder and find_model(before) else self

    @cached_property
    def rows(self) -> RowRecord | None:
        """Which rows the model has seen and held out, if that is known."""
        path = kept_here(self.manifest.get("places"), "npz") if self.export else self.folder / ROWS
        if not path.is_file():
            return self._derived_rows()
        rows = RowRecord.load(path)
        others = [member.rows.seen for member in self.members if member.rows]
        return replace(rows, seen=np.unique(np.concatenate([rows.seen, *others]))) if others else rows

    def _derived_rows(self) -> RowRecord | None:
        """Before format 3 a run kept only the hashes of its files. While they hold, its splits can be cut again."""
        record = self.folder.resolve().parent / RECORD
        then = (read_json(record).get("files") or {}).get("train") if record.is_file() and not self.export else None
        with suppress(DataError), collected_notices():
            reader = build_task(self.config, layers=False).reader
            if then is not None:
                return RowRecord.of(reader) if reader.digests_of("train") == then else RowRecord(cut_of(reader))
        return None

    def task(self, config: Mapping[str, Any] | None = None) -> Task:
        """The task with all that it learned from the data; `config` may change how data is read."""
        for kind, _, name in (str(item).partition("=") for item in self.manifest.get("plugins", ())):
            if is_built_in(lookup(kind, name)):
                raise ConfigError(
                    f'This model was trained with a plug-in\'s {kind} "{name}", not the built-in one of that name. '
                    "Name its file with --plugins."
                )
        config = config or self.config
        task = build_task(config, layers=not self.export, checked=self.checked and config == self.config)
        older = migrate_fields({}, (name for name in task.fields if not (self.folder / f"{name}.json").exists()))
        for name in task.fields:
            with self._damage(f"{name}.json"):
                task.adopt({name: older[name] if name in older else self.field(name)})
        task.join([member.task() for member in self.members])
        task.recall = lambda: self.rows
        vars(task).update({name: self.export[name] for name in task.from_layers} if self.export else {})
        return task

    def field(self, name: str) -> Any:
        """What a field learned."""
        return migrate_fields({name: read_json(self.folder / f"{name}.json")}, ())[name]

    def weights(self) -> dict[str, Tensor]:
        """The tensors by name."""
        if self.export:
            raise DataError(f"{self.folder} is an export, which can only predict. Name the run that it came from.")
        import safetensors.torch

        with self._damage(WEIGHTS):
            return safetensors.torch.load_file(self.folder / WEIGHTS)

    @contextmanager
    def _damage(self, name: str) -> Iterator[None]:
        try:
            yield
        except DataError:
            raise
        except Exception as error:  # The Rust libraries raise no narrower class.
            raise DataError(f"{self.folder / name} is missing or damaged: {error}") from error
