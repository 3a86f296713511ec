"""Where configs come from: the packaged files, the registry, and the user's own folder."""

import hashlib
import os
from os import PathLike
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from framework.config.parts import INTERPOLATED
from framework.core.errors import ConfigError
from framework.core.locations import CONF as CONF
from framework.core.options import REQUIRED, options_of
from framework.core.registry import KINDS, components, slot_kind
from framework.io.storage import cache_folder, cached_folder
from framework.io.textfile import read_text
from framework.training.settings import Settings, TrainerOptions

_NOT_GROUPS = ("input", "callback", "logger")  # The data picks the first, and the others come in lists.


def groups() -> list[str]:
    """What `KEY=NAME` chooses from: each kind of component, and the kinds of file."""
    return [*(kind for kind in KINDS if kind not in _NOT_GROUPS), "model", "experiment", "trainer"]


GROUPS = tuple(groups())  # Those of the root config's defaults list. A plug-in's kinds are in that of `settings`.

# A model offers one of these for each form of data, and a choice on the command line keeps its options.
BY_FORM = {"embedding": "embeddings", "head": "heads"}


def _defaults(schema: type) -> dict[str, Any]:
    return {
        name: f"${{{kind}}}" if (kind := slot_kind(option)) and option.default else option.default
        for name, option in options_of(schema).items()
        if option.default is not REQUIRED and slot_kind(option) in (None, *INTERPOLATED)
    }


def default_settings() -> dict[str, Any]:
    """The keys at the top of a config, and the trainer's."""
    return _defaults(Settings) | {"trainer": _defaults(TrainerOptions)}


def component_config(kind: str, name: str) -> dict[str, Any]:
    """What `KIND=NAME` adds to a config."""
    return {"name": name, **({} if kind in BY_FORM else _defaults(components(kind)[name]))}


def publish_components() -> None:
    """Give Hydra a config for every registered component, so that it can be chosen by name."""
    store = ConfigStore.instance()
    data_dir = (os.environ.get("SEQLAB_DATA") or str(cache_folder() / "data")).replace("${", r"\${")
    new_kinds = [{kind: None} for kind in groups() if kind not in GROUPS]
    store.store("settings", {"defaults": ["_self_", *new_kinds], **default_settings(), "data_dir": data_dir})
    for kind in groups():
        for name in components(kind):
            if not (CONF / kind / f"{name}.yaml").exists():
                store.store(name, component_config(kind, name), group=kind, provider="seqlab")


def config_files(group: str, folder: Path = CONF) -> dict[str, str]:
    """Each config file of a group, with the comment that it opens with."""
    found = {}
    for path in sorted((folder / group).rglob("*.yaml")):
        lines = [line for line in read_text(path).splitlines() if "@package" not in line]
        comment = next((index for index, line in enumerate(lines) if not line.startswith("#")), len(lines))
        found[path.relative_to(folder / group).with_suffix("").as_posix()] = " ".join(
            line.lstrip("# ") for line in lines[:comment]
        )
    return found


def config_texts(folder: Path) -> dict[Path, str]:
    """The text of each config file in a folder, by its place there."""
    paths = [*folder.glob("*.yaml"), *folder.glob("*/*.yaml"), *folder.glob("tuned/*/*.yaml")]
    paths += folder.glob("hydra/*/**/*.yaml")
    return {path.relative_to(folder): read_text(path) for path in sorted(paths)}


def user_configs(config_dir: str | PathLike[str]) -> Path:
    """The user's folder as Hydra can read it: itself, or a copy in UTF-8 of files saved on Windows."""
    folder = Path(config_dir).expanduser().absolute()
    if not folder.is_dir():
        raise ConfigError(f"--config-dir: there is no folder {config_dir}.")
    texts = config_texts(folder)
    readable = all((folder / name).read_bytes() == text.encode() for name, text in texts.items())
    return folder if readable else folder_of(texts)


def folder_of(texts: dict[Path, str]) -> Path:
    """A folder in the cache that holds these files."""

    def fill(copy: Path) -> None:
        for name, text in texts.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(text.encode())

    return cached_folder(cache_folder() / "configs" / hashlib.sha256(ascii(texts).encode()).hexdigest()[:24], fill)
