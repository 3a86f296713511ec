"""The configs that `auto` races, from the files in `portfolio/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from framework.config.catalog import CONF, user_configs
from framework.core.errors import ConfigError, suggest
from framework.core.options import Count, check_value
from framework.data import Reader
from framework.io.storage import read_yaml


@dataclass(frozen=True)
class Entrant:
    """One file of the portfolio."""

    name: str
    inputs: list[str]  # The kinds of input that it suits.
    targets: list[str]  # The same for targets.
    overrides: list[str]
    epochs: Count = 2  # The fewest that it needs. Small data gets more.
    downloads: bool = False  # Whether it starts from a published checkpoint.


def portfolio(reader: Reader, config_dir: str | None, downloads: bool) -> Sequence[Entrant]:
    """The entrants for this data, in the order of their files' names. A user's file replaces one of the same name."""
    folders = [CONF, *([user_configs(config_dir)] if config_dir else [])]
    files = {path.stem: path for folder in folders for path in (folder / "portfolio").glob("*.yaml")}
    entrants = (_read(files[name]) for name in sorted(files))
    return [
        e for e in entrants if reader.gives in e.inputs and reader.targets in e.targets and downloads >= e.downloads
    ]


def _read(path: Path) -> Entrant:
    keys, forms = read_yaml(path), {key: form for key, form in Entrant.__annotations__.items() if key != "name"}
    for key in set(keys) - set(forms):
        raise ConfigError(f"{path}: {key}: no such key. {suggest(key, forms)}")
    values = {key: keys.get(key, getattr(Entrant, key, None)) for key in forms}
    checked = {key: check_value(f"{path}: {key}", forms[key], value) for key, value in values.items()}
    return Entrant(path.stem.lstrip("0123456789_"), **checked)
