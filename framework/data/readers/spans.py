"""Texts whose entities are given by offsets."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.options import Effect
from framework.core.registry import register
from framework.data.example import Example
from framework.data.formats.annotations import annotations_in, locate_span
from framework.data.input_readers import TextReader
from framework.io.tables import Table, open_table
from framework.io.typed_tables import as_cell, parse_literal
from framework.text.cutting import WordCutter
from framework.text.entities import Entity, bio_tags

_SPAN_KEYS = ("entities", "spans", "label", "labels", "annotations", "ents")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_WORDS, _CHARACTERS = WordCutter(["unspaced"]), WordCutter(["unspaced", "letter", "digit", "space"])
_NOTICES = {
    "empty": "skipped {} with no text",
    "open": "skipped {} that nobody has annotated",
    "several": "took only the first annotation of {} with several",
    "overlap": "dropped the shorter of overlapping spans in {}",
    "inside": "in {} a span starts or ends inside a word, where predict finds none unless data.characters=true",
}


@register("data", "spans")
@dataclass(eq=False, kw_only=True)
class SpansReader(TextReader):
    """Texts with the offsets of their entities, as doccano, Label Studio, spaCy and CLUENER write them.

    Options:
        text: The key of the text. For Label Studio it is also sought inside `data`.
        label: The key of the spans; null is the first of `entities`, `spans`, `label`, `labels`, `annotations`
            and `ents`.
        ends: Whether an end offset is just after the entity (`exclusive`) or its last character (`inclusive`).
            Null goes by the entity's text where the file quotes it, and is otherwise `exclusive`.
        offsets: Whether they count `characters`, or `utf16` units, of which an emoji has two. Null goes by which
            fits the words.
        overlaps: `refuse` spans that overlap, or keep only the `longest`.
        characters: Tag each character of any script. Otherwise only scripts without spaces, such as Chinese, are
            tagged so, and the others by words and punctuation marks.
    """

    offers = ("tags",)
    slow_to_read = True

    text: Annotated[str, Effect.VIEW] = "text"
    label: str | None = None
    ends: Literal["exclusive", "inclusive"] | None = None
    offsets: Literal["characters", "utf16"] | None = None
    overlaps: Literal["refuse", "longest"] = "refuse"
    characters: bool = False

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads."""
        return [self.text]

    def inputs(self, table: Table) -> Iterator[tuple[int, list[str], Example]]:
        """Each row's line, its cells and its text."""
        nested = self.text not in table.header and "data" in table.header
        position = table.position("data" if nested else self.text)
        for line, cells in table.rows():
            origin, text = f"{table.name}, line {line}", cells[position]
            if nested and text.startswith('{"'):  # Otherwise it is the text itself, as in early doccano.
                if self.text not in (data := _parsed(text, origin)):
                    raise DataError(
                        f'{origin}: "data" has no "{self.text}". Set data.text to one of {", ".join(data)}.'
                    )
                text = as_cell(data[self.text])
            yield line, cells, Example((text,), origin=origin)

    def read(self, *paths: Path) -> Iterator[Example]:
        table = open_table(paths[0], [self.label] if self.label else [], encoding=self.encoding, footer=0)
        utf16 = self.offsets == "utf16" if self.offsets else self._counts_utf16(table)
        noted: dict[str, list[int]] = defaultdict(list)
        spans = one_short = 0
        for line, example, value in self._annotated(table, noted):
            text = example.texts[0]
            entities = self._entities(value, text, utf16, example.origin)
            if len(kept := self._separate(entities, text, example.origin)) < len(entities):
                noted["overlap"].append(line)
            words = (_CHARACTERS if self.characters else _WORDS).cut(text)
            if not text.strip():
                noted["empty"].append(line)
                continue
            edges, ends = {edge for word in words for edge in word}, {end for _, end in words}
            if inner := {edge for entity in kept for edge in entity[:2]} - edges:
                noted["inside"].append(line)
                words = [piece for word in words for piece in _pieces(word, inner)]
            spans += len(kept)
            one_short += sum(entity.end in inner and entity.end + 1 in ends for entity in kept)
            yield _tagged(text, words, kept, example.origin)
        if self.ends is None and one_short > spans / 2:
            raise DataError(
                f"{table.name}: most spans end one character before their word does. Set data.ends=inclusive if an "
                "end is the last character itself, or data.ends=exclusive if they are right as they are."
            )
        for kind, lines in noted.items():
            notice(f"{table.name}: {_NOTICES[kind].format(counted(len(lines), 'row'))}, first at line {lines[0]}.")

    def _annotated(self, table: Table, noted: dict[str, list[int]]) -> Iterator[tuple[int, Example, object]]:
        """Each text's line, and its spans as they are written."""
        position = table.position(self.label or _span_column(table))
        for line, cells, example in self.inputs(table):
            value = _parsed(cells[position].strip() or "[]", example.origin)
            if table.header[position] == "annotations" and "data" in table.header and _has_results(value):
                results = [item["result"] for item in value if not item.get("was_cancelled")]
                if len(results) != 1:
                    noted["several" if results else "open"].append(line)
                if not results:
                    continue
                value = results[0]
            yield line, example, value

    def _counts_utf16(self, table: Table) -> bool:
        """A browser counts an emoji as two. That shows where spans then fit words, or the entities of other texts."""
        if not any(_TWO_UNITS.search(example.texts[0]) for _, _, example in self.inputs(table)):
            return False
        known: set[str] = set()
        doubtful = []
        for line, example, value in self._annotated(table, defaultdict(list)):
            text, readings = example.texts[0], []
            for utf16 in (False, True):
                try:
                    readings.append(self._entities(value, text, utf16, example.origin))
                except DataError:  # It is raised again if this is the reading that is chosen.
                    readings.append(set())
            if readings[0] == readings[1]:
                known.update(text[start:end] for start, end, _ in readings[0])
            else:
                doubtful.append((line, text, readings))
        fits = [sum(_fit(text, readings[utf16], known) for _, text, readings in doubtful) for utf16 in (False, True)]
        if doubtful and fits[1] >= fits[0]:
            unit, other = ("UTF-16 units", "characters") if fits[1] > fits[0] else ("characters", "utf16")
            notice(
                f"{table.name}: the offsets are taken to count {unit}, which matters after an emoji, first at line "
                f"{doubtful[0][0]}. If that is wrong, set data.offsets={other}."
            )
        return fits[1] > fits[0]

    def _entities(self, value: object, text: str, utf16: bool, origin: str) -> set[Entity]:
        try:
            annotations = list(annotations_in(value))
        except (TypeError, ValueError, AttributeError):
            raise DataError(
                f'{origin}: expected spans such as [[0, 4, "PER"]] or [{{"start": 0, "end": 4, "label": "PER"}}], but '
                f"found {json.dumps(value, ensure_ascii=False):.80}. If they are under another key, set data.label."
            ) from None
        inclusive = None if self.ends is None else self.ends == "inclusive"
        return {locate_span(annotation, text, inclusive, utf16, origin) for annotation in annotations}

    def _separate(self, entities: set[Entity], text: str, origin: str) -> list[Entity]:
        """A word has one tag, so it can be part of only one entity."""
        kept: list[Entity] = []
        for entity in sorted(entities, key=lambda entity: (entity.start - entity.end, entity)):
            clash = next((other for other in kept if other.start < entity.end and entity.start < other.end), None)
            if clash is None:
                kept.append(entity)
            elif self.overlaps == "refuse":
                both = (f'"{text[start:end]:.60}" ({label}, from {start})' for start, end, label in (clash, entity))
                raise DataError(
                    f"{origin}: the spans {' and '.join(both)} overlap, but a word can have only one tag. "
                    "Remove one, or set data.overlaps=longest to keep the longer."
                )
        return kept


def _fit(text: str, entities: set[Entity], known: set[str]) -> int:
    """How many of the entities start a word, end one, and are known."""
    starts, ends = ({word[side] for word in _WORDS.cut(text)} for side in (0, 1))
    return sum((start in starts) + (end in ends) + (text[start:end] in known) for start, end, _ in entities)


def _span_column(table: Table) -> str:
    for key in _SPAN_KEYS:
        if key in table.header and any(cells[table.position(key)] not in ("", "[]") for _, cells in table.rows()):
            return key
    if present := [key for key in _SPAN_KEYS if key in table.header]:
        return present[0]
    names = ", ".join(f'"{name:.60}"' for name in table.header[:100])
    raise DataError(f"{table.name} has {names}, none of which is a usual key for spans. Name theirs with data.label.")


def _has_results(value: object) -> bool:
    """Label Studio's full export holds each annotator's spans under `result`."""
    return isinstance(value, list) and all(isinstance(item, dict) and "result" in item for item in value)


def _parsed(cell: str, origin: str) -> Any:
    if (value := parse_literal(cell)) is None:
        raise DataError(f'{origin}: expected JSON, but found "{cell:.80}". Check data.text and data.label.')
    return value


def _pieces(word: tuple[int, int], cuts: set[int]) -> Iterator[tuple[int, int]]:
    return pairwise([word[0], *sorted(cut for cut in cuts if word[0] < cut < word[1]), word[1]])


def _tagged(text: str, spans: list[tuple[int, int]], entities: list[Entity], origin: str) -> Example:
    starts, words = [start for start, _ in spans], tuple(text[start:end] for start, end in spans)
    by_words = [Entity(bisect_left(starts, start), bisect_left(starts, end), label) for start, end, label in entities]
    return Example((" ".join(words),), words, target=tuple(bio_tags(len(words), by_words)), origin=origin)
