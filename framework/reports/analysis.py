"""The part of a run's page that looks at its predictions, with what suits each kind of target."""

import io
from collections.abc import Callable, Sequence

import numpy as np

from framework.core.messages import printable
from framework.inference.outcomes import Outcome, mistakes
from framework.io.images import open_image
from framework.io.spreadsheets import flat
from framework.pictures.forecast import forecast_figure
from framework.pictures.judging import calibration_figure, precision_recall_figure, residuals_figure
from framework.reports.page import Marked, Page, Thumbnail, data_url
from framework.tasks.task import Task
from framework.text.cutting import find_words
from framework.text.entities import Entity, find_entities

_WORST, _LONGEST_TEXT, _THUMBNAIL_SIDE = 20, 400, 96


def add_analysis(page: Page, task: Task, found: Sequence[Outcome]) -> None:
    """The figures for this kind of target, and then the worst mistakes."""
    if draw := _FIGURES.get(task.targets):
        draw(page, task, found)
    wrong = mistakes(list(found))
    page.add("heading", "The worst mistakes")
    page.add("aside", f"{len(wrong):,} of {len(found):,} examples have an error. For all, see evaluate --errors.")
    if wrong and task.targets == "tags":
        page.table("mistakes", ["true", "predicted", "where"], [_tagged_row(task, o) for o in wrong[:_WORST]])
    elif wrong and task.targets == "future":
        page.table(
            "mistakes", ["forecast", str(task.error_unit)], [[_place(o), f"{o.error:.3g}"] for o in wrong[:_WORST]]
        )
    elif wrong:
        size = "probability" if task.targets == "label" else str(task.error_unit)
        page.table("mistakes", ["input", "true", "predicted", size, "where"], [_row(task, o) for o in wrong[:_WORST]])


def _probabilities(page: Page, task: Task, found: Sequence[Outcome]) -> None:
    labels, several = task.fields["labels"], task.targets == "labels"
    probabilities = np.array([list(outcome.prediction["probabilities"].values()) for outcome in found])
    true = np.zeros(probabilities.shape, bool)
    for row, outcome in zip(true, found, strict=True):
        indices = map(labels.find, outcome.example.target if several else [outcome.example.target])
        row[[index for index in indices if index is not None]] = True
    page.figure(
        "precision_recall",
        precision_recall_figure(true, probabilities, labels.names),
        "Precision against recall for the commonest labels, as the threshold moves.",
    )
    stated = np.ones_like(true) if several else np.eye(len(labels.names), dtype=bool)[probabilities.argmax(1)]
    advice = "" if several or "temperature" in task.fields else " task.temperature_scaling=true can mend a gap."
    page.figure(
        "calibration",
        calibration_figure(true[stated], probabilities[stated]),
        f"Calibration. Below the diagonal, the model is surer than it should be.{advice}",
    )


def _residuals(page: Page, task: Task, found: Sequence[Outcome]) -> None:
    true, predicted = np.array([outcome.answers for outcome in found]).T
    page.figure("residuals", residuals_figure(true, predicted), "Residuals. Those of a good model show no pattern.")


def _forecasts(page: Page, task: Task, found: Sequence[Outcome]) -> None:
    ranked = sorted(found, key=lambda outcome: outcome.error)
    for name, outcome in {"typical": ranked[len(ranked) // 2], "worst": ranked[-1]}.items():
        window, steps = outcome.example.value, outcome.prediction["steps"]
        figure = forecast_figure([window.until(window.first)], steps, window.first, [outcome.example.target])
        page.figure(f"forecast_{name}", figure, f"{'A' if name == 'typical' else 'The'} {name} forecast.")


_FIGURES: dict[str, Callable[[Page, Task, Sequence[Outcome]], None]] = {
    "label": _probabilities,
    "labels": _probabilities,
    "number": _residuals,
    "future": _forecasts,
}


def _short(value: object) -> str:
    text = printable(f"{value:.6g}" if isinstance(value, float) else str(flat(value)))
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _place(outcome: Outcome) -> str:
    """The example's origin, with only the last folder of a file."""
    return _short("/".join(outcome.example.origin.split("/")[-2:]))


def _row(task: Task, outcome: Outcome) -> list[object]:
    shown: object = _short(outcome.input)
    if outcome.example.image is not None:
        image, content = open_image(outcome.example.image).convert("RGB"), io.BytesIO()
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        image.save(content, "png")
        shown = Thumbnail(data_url(content.getvalue(), "png"), _place(outcome))
    size = outcome.confidence if task.targets == "label" else outcome.error
    return [shown, *map(_short, outcome.answers), f"{size:.3g}", _place(outcome)]


def _tagged_row(task: Task, outcome: Outcome) -> list[object]:
    """The sentence twice: with its entities, or with the tags that differ."""
    example = outcome.example
    text = example.texts[0] if example.texts else " ".join(example.words)
    places, sides = find_words(text, example.words), (example.target, outcome.prediction["tags"])
    if getattr(task, "finds_entities", False):
        true, predicted = map(find_entities, sides)
    else:
        differing = [n for n, (ours, theirs) in enumerate(zip(*sides, strict=True)) if ours != theirs]
        true, predicted = ([Entity(n, n + 1, tags[n]) for n in differing] for tags in sides)

    def marked(entities: list[Entity], others: list[Entity]) -> Marked:
        spans, done = [], 0
        for entity in entities:
            start, end = places[entity.start][0], places[entity.end - 1][1]
            spans += [(text[done:start], "", False), (text[start:end], entity.label, entity not in others)]
            done = end
        return Marked([*spans, (text[done:], "", False)])

    return [marked(true, predicted), marked(predicted, true), _place(outcome)]
