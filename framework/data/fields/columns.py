"""Numeric and categorical columns to numbers."""

import math
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError
from framework.core.inputs import ColumnsInput
from framework.core.messages import notice
from framework.core.registry import Part, register
from framework.data.example import Example, label_key
from framework.data.fields.converter import Converter
from framework.data.fields.field import Attribution, InputField
from framework.data.fields.row_form import RowForm
from framework.data.fields.rows import RowConverter
from framework.data.reader import Reader
from framework.data.readers.tabular import TabularReader
from framework.data.store import Row
from framework.text import Usage
from framework.text.scripts import split_words

MOST_CATEGORIES = 2000
_MOST_WORDS = 1000
_MOST_EXACT_BINS, _QUANTILE_BINS = 128, 32
_MISSING = frozenset({"", "?"})  # NA and None may be a country and an answer.


class Moments:
    """A running mean and standard deviation (Welford's method)."""

    def __init__(self) -> None:
        self.count, self.mean, self._squares = 0, 0.0, 0.0

    def add(self, value: float) -> None:
        """Take in one value, unless it is missing."""
        if not math.isnan(value):
            self.count += 1
            change = value - self.mean
            self.mean += change / self.count
            self._squares += change * (value - self.mean)

    def state(self) -> dict[str, float]:
        """The deviation of a constant is given as 1, so that it can be divided by."""
        return {"mean": self.mean, "deviation": math.sqrt(self._squares / max(1, self.count)) or 1.0}


def _bin_edges(known: np.ndarray) -> list[float]:
    """A column with few different values gets a bin for each, and any other its quantiles."""
    distinct = np.unique(known)
    if len(distinct) > _MOST_EXACT_BINS:
        lower = np.searchsorted(distinct, np.quantile(known, np.arange(1, _QUANTILE_BINS) / _QUANTILE_BINS))
        lower = np.unique(lower[lower < len(distinct) - 1])
    else:
        lower = np.arange(len(distinct) - 1)
    return ((distinct[lower] + distinct[lower + 1]) / 2).tolist()


def _category(value: str | None) -> str:
    return label_key(value or "")


def _folded(category: str) -> str:
    """What spellings share that differ in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", category).casefold().split())


@register("input", "columns")
class ColumnsField(InputField):
    """Standardizes numbers with training statistics, and numbers categories from 1 by falling frequency.

    `texts` stand beside an image. Each of their commonest words becomes a further number, which is 1 or 0.
    """

    is_sequence = False

    def __init__(self, numeric: list[str], categorical: list[str], texts: Sequence[str] = ()) -> None:
        self.numeric, self.categorical, self.texts = numeric, categorical, texts
        self._trained: dict[str, Any] = {}  # A table's reader shares its own.
        blank = self._state([Moments() for _ in numeric], [Counter("_") for _ in categorical])
        self.restore(blank | {"words": ["_"] if texts else []})

    @classmethod
    def for_task(cls, reader: Reader, parts: Mapping[str, Part[Any]], usage: Usage) -> "ColumnsField":
        field = cls(*reader.feature_columns)
        if isinstance(reader, TabularReader):
            field._trained = reader.trained
        return field

    def describe(self) -> ColumnsInput:
        """What the embedding needs to know."""
        edges = self._edges + [[] for _ in self._words]
        return ColumnsInput(len(edges), tuple(len(ids) for ids in self._ids), edges)

    def fit(self, examples: Iterable[Example]) -> None:
        """Gather the statistics."""
        moments = [Moments() for _ in self.numeric]
        counts: list[Counter[str]] = [Counter() for _ in self.categorical]
        numbers = array("d")
        words: Counter[str] = Counter()
        for example in examples:
            words.update(self._words_of(example))
            numbers.extend(example.numbers)
            for column, number in zip(moments, example.numbers, strict=True):
                column.add(number)
            for seen, value in zip(counts, map(_category, example.categories), strict=True):
                if value not in _MISSING:
                    seen[value] += 1
        state = self._state(moments, counts) | {"decimals": self._trained.get("decimals", {})}
        state["words"] = sorted(words, key=lambda word: (-words[word], word))[:_MOST_WORDS]
        for index, learned in enumerate(state["numeric"]):
            values = np.frombuffer(numbers)[index :: len(moments)]
            known = values[~np.isnan(values)]
            if len(known):
                usual = np.quantile(known, (0.05, 0.95), method="nearest").tolist()
                learned |= {"median": float(np.median(known)), "edges": _bin_edges(known), "usual": usual}
        self.restore(state)

    def _words_of(self, example: Example) -> set[str]:
        return set(split_words(" ".join(example.texts).casefold())) if self.texts else set()

    def _state(self, moments: list[Moments], counts: list[Counter[str]]) -> Any:
        categorical = []
        for name, seen in zip(self.categorical, counts, strict=True):
            values = sorted(seen, key=lambda value: (-seen[value], value))
            if len(values) > MOST_CATEGORIES:
                notice(f'"{name}" has {len(values):,} values; all but the {MOST_CATEGORIES:,} commonest are unseen.')
            categorical.append({"name": name, "values": values[:MOST_CATEGORIES]})
        numeric = [{"name": name, **column.state()} for name, column in zip(self.numeric, moments, strict=True)]
        return {"numeric": numeric, "categorical": categorical}

    def state(self) -> Any:
        """The statistics."""
        return self._learned

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self._learned, self._words = state, state.get("words", [])
        if "decimals" in state:
            self._trained["decimals"] = state["decimals"]
        self._trained["means"] = {column["name"]: column["mean"] for column in state["numeric"]}
        self._means = np.array([column["mean"] for column in state["numeric"]])
        self._deviations = np.array([column["deviation"] for column in state["numeric"]])
        self._edges = [[(edge - c["mean"]) / c["deviation"] for edge in c.get("edges", ())] for c in state["numeric"]]
        self._ids = [{v: i for i, v in enumerate(column["values"], 1)} for column in state["categorical"]]
        self._folded_ids = [{_folded(value): i for value, i in reversed(ids.items())} for ids in self._ids]

    def inherits_from(self, source: InputField) -> bool:
        assert isinstance(source, ColumnsField)
        if (source.numeric, source.categorical) != (self.numeric, self.categorical):
            raise ConfigError(f"init: that model reads the columns {', '.join(source.numeric + source.categorical)}.")
        return True

    def blank(self) -> Example:
        """A row that says nothing: each number's training median, and no category. An older model has only means."""
        numbers = tuple(column.get("median", column["mean"]) for column in self._learned["numeric"])
        return Example(numbers=numbers, categories=(None,) * len(self.categorical))

    def encode(self, example: Example) -> Row:
        """Standardized `numbers`, with NaN for a missing one, and `categories`, with 0."""
        numbers = (np.array(example.numbers) - self._means) / self._deviations
        if words := self._words:
            present = self._words_of(example)
            numbers = np.append(numbers, [word in present for word in words])
        return {"numbers": numbers.astype(np.float32), "categories": np.array(self._numbered(example), np.int32)}

    def _numbered(self, example: Example) -> list[int]:
        """A spelling that training never had stands for the commonest one like it."""
        columns = zip(self._ids, self._folded_ids, map(_category, example.categories), strict=True)
        return [exact.get(value) or folded.get(_folded(value), 0) for exact, folded, value in columns]

    def converter(self, reader: Reader) -> RowConverter:
        return RowConverter(reader)

    def form(self, converter: Converter, columns: Mapping[str, Any]) -> RowForm:
        return RowForm(converter, columns)

    def is_empty(self, example: Example) -> bool:
        has_values = not all(map(math.isnan, example.numbers)) or self._words_of(example)
        return not has_values and all(_category(value) in _MISSING for value in example.categories)

    def notices(self, example: Example) -> list[str]:
        return [
            f'The model does not know the value {value!r:.60} of "{name}", so it counts as missing.'
            for name, value, known in zip(self.categorical, example.categories, self._numbered(example), strict=True)
            if not known and _category(value) not in _MISSING
        ]

    def position_names(self, batch: Arrays) -> list[str]:
        return ["row"]

    def explain(self, example: Example, windows: Sequence[Attribution]) -> dict[str, Any]:
        blank = {name: values[None] for name, values in self.encode(self.blank()).items()}
        weights = np.sum([window.of_columns(blank) for window in windows], 0).tolist()
        numbers = [None if math.isnan(number) else number for number in example.numbers]
        names = [*self.numeric, *[", ".join(self.texts)] * len(self._words), *self.categorical]
        absent = set(self._words) - self._words_of(example)
        columns = zip(names, [*numbers, *self._words, *example.categories], weights, strict=True)
        shown = (column for column in columns if column[0] in self.categorical or column[1] not in absent)
        return {"columns": [{"column": name, "value": value, "weight": weight} for name, value, weight in shown]}

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        numbers = rng.standard_normal((rows, len(self.numeric) + len(self._words)), np.float32)
        numbers[rng.random(numbers.shape) < 0.2] = np.nan
        sizes = np.array(self.describe().categories, np.int64)
        return {"numbers": numbers, "categories": rng.integers(0, sizes + 1, (rows, len(sizes)))}
