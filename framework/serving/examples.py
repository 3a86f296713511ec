"""The examples that the page offers. It may be shared, so they come from a user's rows only on request."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from framework.core.errors import DataError, UserError
from framework.core.messages import collected_notices
from framework.data import Example
from framework.data.fields.form import Entries
from framework.data.fields.source import Reading, open_source
from framework.inference.model import Model
from framework.serving.requests import Limits
from framework.serving.submissions import Submission, receive
from framework.tasks.view import View

_MOST_GIVEN, _MOST_GENERATED = 6, 3
_LONGEST_NAME = 60


class Offer(NamedTuple):
    """A button that fills in the form."""

    name: str
    entries: Entries
    picture: str


def examples_in(model: Model, name: str) -> list[Example]:
    """The first inputs of a file or folder, read as `predict --input` reads it."""
    try:
        with open_source([], name, Reading()) as source:
            items = islice(model.task.converter.from_command(source).items, _MOST_GIVEN)
            examples = [replace(model.example(item), origin="") for item, _ in items]
    except UserError as error:
        raise DataError(f"--examples: {str(error).removeprefix('--input: ')}") from None
    if not examples:
        raise DataError(f"--examples: {name} holds no input.")
    return examples


def given_offers(view: View, examples: Sequence[Example], limits: Limits) -> list[Offer]:
    """A UserError if one of them would not work on the page."""
    try:
        return [_offer(view, example, number, limits) for number, example in enumerate(examples, 1)]
    except UserError as error:
        raise DataError(f"--examples: {error}") from None


def usual_offers(view: View, limits: Limits) -> list[Offer]:
    """Those that work, of a data set that seqlab makes up itself, or else of the view's own."""
    offers = []
    for number, example in enumerate(_generated(view) or view.examples(), 1):
        with suppress(UserError):
            offers.append(_offer(view, example, number, limits))
    return offers


def _generated(view: View) -> list[Example]:
    reader = view.task.reader
    if not reader.generated or any(reader.sources.values()) or reader.targets in ("stream", "sentences"):
        return []
    with suppress(UserError, ImportError), collected_notices():  # An export may lack the library that has the set.
        return [replace(example, origin="") for example in islice(reader.read_split("val"), _MOST_GENERATED)]
    return []


def _offer(view: View, example: Example, number: int, limits: Limits) -> Offer:
    form = view.form
    entries = form.entries(example)
    receive(form, Submission(entries=dict(entries)), limits)
    text = " ".join(" ".join(example.texts or example.words).split())
    name = example.origin or (text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…")
    pictures = [entries[control.name] for control in form.controls() if control.kind == "image"]
    return Offer(name or f"Example {number}", entries, pictures[0] if pictures else "")
