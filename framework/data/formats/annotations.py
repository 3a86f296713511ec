"""Labelled stretches of a text, as doccano, Label Studio, CLUENER, Prodigy and spaCy write them in JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from framework.core.errors import DataError
from framework.text.entities import Entity

_STARTS = ("start", "start_offset", "start_idx", "begin")
_ENDS = ("end", "end_offset", "end_idx")
_LABELS = ("label", "labels", "type", "tag")


class Annotation(NamedTuple):
    """A span as it is written. Some layouts also `quote` its text."""

    start: object
    end: object
    label: object
    quote: object = None


def first_of(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """The value of the first of these keys that is set."""
    return next((item[key] for key in keys if item.get(key) is not None), None)


def annotations_in(value: Any) -> Iterator[Annotation]:
    """The spans of one text. Another layout raises a TypeError, a ValueError or an AttributeError."""
    if isinstance(value, dict) and isinstance(value.get("entities"), list):  # spaCy
        value = value["entities"]
    if isinstance(value, dict):  # CLUENER: {label: {quote: [[start, end]]}}. A data frame fills it up with nulls.
        for label, quotes in value.items():
            for quote, places in (quotes or {}).items():
                yield from (Annotation(start, end, label, quote) for start, end in places or ())
        return
    for item in value:
        if isinstance(item, list):  # doccano
            start, end, label = item
            yield Annotation(start, end, label)
        elif not item.get("from_id") and "start" in item.get("value", _STARTS):  # Neither a relation nor a rating.
            item = item.get("value", item)
            labels = first_of(item, _LABELS)
            for label in labels if labels and isinstance(labels, list) else [labels]:
                yield Annotation(first_of(item, _STARTS), first_of(item, _ENDS), label, item.get("text"))


def locate_span(annotation: Annotation, text: str, inclusive: bool | None, utf16: bool, origin: str) -> Entity:
    """A span in characters, without spaces round it. Where it is not said, a quote tells how its end is meant."""
    start, end, label, quote = annotation
    shown = f"{origin}: the span {json.dumps([start, end, label], ensure_ascii=False)[:100]}"
    whole = all(re.fullmatch(r"\d{1,9}(\.0)?", str(offset)) for offset in (start, end))  # A frame may retype them.
    if not whole or type(label) not in (str, int) or not str(label).strip():
        raise DataError(f"{shown} should have a start and an end that count characters from 0, and a label.")
    start, end = int(float(str(start))), int(float(str(end)))
    readings = [(start, end + extra) for extra in ([0, 1] if inclusive is None else [inclusive])]
    if utf16 and not quote:
        readings = [(_from_utf16(text, first), _from_utf16(text, last)) for first, last in readings]
    elif quote:
        readings += [(_from_utf16(text, first), _from_utf16(text, last)) for first, last in readings]
        wanted = _visible(str(quote))
        if not (readings := [(first, last) for first, last in readings if _visible(text[first:last]) == wanted]):
            found = text[start : start + len(str(quote))]
            raise DataError(
                f'{shown} should be "{quote!s:.60}", but the text there is "{found:.60}". Mend its offsets.'
            )
    start, end = readings[0]
    if end > len(text):
        raise DataError(f"{shown} ends beyond the text, which has {len(text):,} characters. Mend its offsets.")
    if not (inside := text[start:end]).strip():
        advice = (
            "If an end is the last character itself, set data.ends=inclusive." if start == end else "Mend or remove it."
        )
        raise DataError(f"{shown} holds no text. {advice}")
    return Entity(end - len(inside.lstrip()), start + len(inside.rstrip()), str(label).strip())


def _from_utf16(text: str, offset: int) -> int:
    """A browser counts an emoji as two."""
    units = text.encode("utf-16-le", "replace")
    return len(units[: 2 * offset].decode("utf-16-le", "replace")) + max(0, offset - len(units) // 2)


def _visible(text: str) -> str:
    return "".join(text.replace("\\n", "").split())  # Label Studio spells out a line break in a quote.
