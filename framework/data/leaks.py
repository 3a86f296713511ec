"""What lets a model score without learning: repeated rows, ids, and columns that hold the answer."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from framework.data.example import Example, Stream, fingerprint, label_key
from framework.data.series import Series
from framework.data.targets import TargetKind, numbered

_NUMBER = re.compile(r"(?:(?<![a-z\d])[-.])?\d+(?:[-.,:]\d+)*")
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|index)$)|[a-z]I[dD]$|编号|序号|单号")
_FEWEST_ROWS = 20
_NEARLY_ALL, _NEARLY_NONE = 0.95, 0.02


@cache
def _punctuation() -> dict[int, None]:
    """A table that deletes it, and invisible characters. Signs that stand for words stay."""
    kinds = ((code, unicodedata.category(chr(code))) for code in range(0x10000))
    return {code: None for code, kind in kinds if (kind[0] == "P" or kind == "Cf") and chr(code) not in "#%&*/@"}


def plain_text(text: str) -> str:
    """A text less its case, width, spacing and punctuation. Numbers keep theirs, as does a text that has no more."""
    text = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(text.translate(_punctuation()).split())
    return " ".join([letters or "".join(text.split()), *_NUMBER.findall(text)])


def row_key(example: Example, columns: Sequence[str] = (), ids: Collection[str] = ()) -> int:
    """A hash that rows share if they differ only in spelling or in `ids`; 0 if there is nothing to compare."""
    kept = [name not in ids for name in columns] or [True] * len(example.numbers + example.categories)
    categories = compress(example.categories, kept[len(example.numbers) :])
    plain = Example(
        texts=tuple(map(plain_text, example.texts or filter(None, [" ".join(example.words)]))),
        numbers=tuple(compress(example.numbers, kept)),
        categories=tuple(plain_text(label_key(category or "")) for category in categories),
        image=example.image,
        value=example.value,
    )
    if isinstance(example.value, Series):
        plain = replace(plain, value=example.value.values.tobytes())
    return fingerprint(plain) or 0


def _is_distinct(values: Sequence[Any]) -> bool:
    """Whether nearly every row has a name or a whole number of its own."""
    whole = {value for value in values if isinstance(value, str) or (value is not None and value % 1 == 0)}
    return len(values) >= _FEWEST_ROWS and len(whole) >= _NEARLY_ALL * len(values)


def _is_id(name: str, values: Sequence[Any]) -> bool:
    """Distinct numbers may be incomes. They are ids if they leave few gaps, or if their name says so."""
    if not _is_distinct(values):
        return False
    if _ID_NAME.search(name) or any(isinstance(value, str) for value in values):
        return True
    return bool(np.median(np.diff(np.unique(values))) == 1)


def _features(examples: Iterable[Example], columns: Sequence[str]) -> dict[str, Sequence[Any]]:
    return dict(zip(columns, zip(*(e.numbers + e.categories for e in examples), strict=True), strict=False))


def id_columns(stream: Stream, columns: Sequence[str]) -> list[str]:
    """The columns to pass over when rows are compared. None is, if too little would be left to tell rows apart."""
    if not columns:
        return []
    features, has_text = _features(stream(), columns), any(example.texts for example in stream())
    ids = [name for name, values in features.items() if (_is_distinct(values) if has_text else _is_id(name, values))]
    keys = [row_key(example, columns, ids) for example in stream()] if ids else []
    return ids if len(set(keys)) >= max(_FEWEST_ROWS / 2, len(keys) / 10) else []


def column_concerns(stream: Stream, kind: TargetKind, inputs: Sequence[str], columns: Sequence[str]) -> Iterator[str]:
    """Name the ids among a table's feature `columns`, and those of its `inputs` that give the target away."""
    if not columns and (len(inputs) < 2 or len(next(stream()).texts) < 2):
        return
    features = _features(stream(), columns)
    texts = zip(*([hash(text) for text in example.texts] for example in stream()), strict=True)
    named = {name: list(map(str, values)) for name, values in zip(inputs, texts, strict=False)} | features
    targets = kind.columns([example.target for example in stream()])
    for name, values in named.items():
        is_id = name in features and _is_id(name, values)
        if _gives_away(values, targets):
            what = "is an id, and the rows are sorted, so it" if is_id else "alone"
            yield (
                f'The column "{name}" {what} gives the label away, and the scores will mean little. '
                "Leave it out, unless new rows will truly have it before their label is known."
            )
        elif is_id:
            yield f'The column "{name}" looks like an id: every row has its own value. Leave it out of the inputs.'


def _gives_away(values: Sequence[Any], targets: list[np.ndarray]) -> bool:
    """Whether rows that are neighbours in a column nearly always share a target, though others do not."""
    ordered = isinstance(values[0], int | float)
    column = np.nan_to_num(np.array(values, float), nan=np.finfo(float).max) if ordered else numbered(values)
    shuffled = np.random.default_rng(0).permutation(len(column))  # The order of the file must not break ties.
    order = shuffled[np.argsort(column[shuffled], kind="stable")]
    same = column[order][1:] == column[order][:-1]
    for target in targets:
        is_class = target.dtype.kind != "f"
        steps = (np.abs(np.diff(rows)) for rows in (target[order], target[shuffled], np.sort(target)))
        found, chance, least = (np.minimum(step, 1) if is_class else step for step in steps)
        if np.count_nonzero(chance) - is_class * least.sum() < _FEWEST_ROWS / 2:
            continue
        if ordered and found.sum() - least.sum() <= _NEARLY_NONE * (chance.sum() - least.sum()):
            return True
        few_values = np.count_nonzero(~same) <= max(is_class * least.sum(), len(column) / 10)
        if few_values and found[same].sum() <= _NEARLY_NONE * chance.sum():
            return True
    return False
