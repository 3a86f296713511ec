"""The configs that `auto` races, from the files in `portfolio/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from framework.config.catalog import CONF, user_configs
from framework.core.errors import ConfigError, suggest
from framework.core.messages import collected_notices
from framework.core.options import Count, check_value
from framework.data import Reader
from framework.io.storage import read_yaml
from framework.text.scripts import split_words

_SAMPLED = 2000
_ENGLISH = frozenset("the and of to it that this with for you my not are have be what how can from at".split())


@dataclass(frozen=True)
class Entrant:
    """One file of the portfolio."""

    name: str
    inputs: list[str]  # The kinds of input that it suits.
    targets: list[str]  # The same for targets.
    overrides: list[str]
    epochs: Count = 2  # The fewest that it needs. Small data gets more.
    downloads: bool = False  # Whether it starts from a published checkpoint.
    english: bool | None = None  # Whether it is only for English, or only for other languages.
    rows_a_minute: Count | None = None  # For one that cannot be cut short, the most rows for each minute of the race.

    def suits(self, reader: Reader, rows: int, minutes: float) -> bool:
        """Whether it is for this language and size."""
        in_time = not self.rows_a_minute or rows <= self.rows_a_minute * minutes
        return in_time and (self.english is None or self.english == _is_english(reader))


def portfolio(reader: Reader, config_dir: str | None) -> Sequence[Entrant]:
    """The entrants for this kind of data, in the order of their files' names. A user's file replaces a namesake."""
    folders = [CONF, *([user_configs(config_dir)] if config_dir else [])]
    files = {path.stem: path for folder in folders for path in (folder / "portfolio").glob("*.yaml")}
    entrants = (_read(files[name]) for name in sorted(files))
    return [entrant for entrant in entrants if reader.gives in entrant.inputs and reader.targets in entrant.targets]


def _is_english(reader: Reader) -> bool:
    """In English, even in titles and queries, a good share of the words are its commonest ones."""
    with collected_notices():
        texts = [text for example in islice(reader.undivided(), _SAMPLED) for text in example.texts]
    words = [word for text in texts for word in split_words(text.lower(), segment_chinese=False) if word.isalpha()]
    return sum(word in _ENGLISH for word in words) > 0.04 * len(words) and sum(map(str.isascii, words)) > 0.8 * len(
        words
    )


def _read(path: Path) -> Entrant:
    keys, forms = read_yaml(path), {key: form for key, form in Entrant.__annotations__.items() if key != "name"}
    for key in set(keys) - set(forms):
        raise ConfigError(f"{path}: {key}: no such key. {suggest(key, forms)}")
    values = {key: keys.get(key, getattr(Entrant, key, None)) for key in forms}
    checked = {key: check_value(f"{path}: {key}", forms[key], value) for key, value in values.items()}
    return Entrant(path.stem.lstrip("0123456789_"), **checked)
