"""What a run's folder says, as part of a page. It loads no model and draws no figure, so a sweep need not wait."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from framework.config.comparable import task_of
from framework.core.errors import DataError
from framework.core.messages import printable
from framework.pages.blocks import Link
from framework.pages.chart import Chart, Line
from framework.reports.commands import command, plugin_flags, training_command, typeable
from framework.reports.leaderboard import duration, with_margin
from framework.reports.page import Page
from framework.reports.results import Result
from framework.tasks import Task
from framework.tasks.scoring import in_words, is_added


def summary_page(result: Result, back: Link) -> Page:
    """A run's page without its predictions, with the command that adds them."""
    page = Page(printable(result.run.dir.name), back)
    add_summary(page, result)
    _add_curves(page, result)
    if result.status == "done":
        page.add("heading", "Predictions")
        page.add("aside", "This command writes a fuller report, with the model's predictions and its worst mistakes:")
        page.add("command", command("report", typeable(result.run.dir), *plugin_flags(result.run)))
    add_config(page, result.run.config)
    return page


def add_summary(page: Page, result: Result) -> None:
    """How the run was started, its warnings and its scores."""
    page.add("command", training_command(result))
    for warning in result.warnings:
        page.add("warning", printable(warning))
    if result.status != "done":
        page.add("warning", printable(f"This run is not done. {result.reason}"))
        return
    metrics = result.metrics
    page.add("heading", "Scores")
    page.add("aside", f"{metrics['parameters']:,.0f} parameters, trained for {duration(metrics['train_seconds'])}.")
    names = dict.fromkeys(name.partition("/")[2] for name in own_scores(task_of(result.settings), metrics))
    splits = dict.fromkeys(name.partition("/")[0] for name in metrics if "/" in name)
    rows = [[n, *(with_margin(metrics[f"{s}/{n}"]) if f"{s}/{n}" in metrics else "" for s in splits)] for n in names]
    page.table("metrics", ["metric", *splits], rows)
    for line in in_words(metrics):
        page.add("aside", line)
    page.terms(meanings_of(result.settings, names))


def own_scores(task: type[Task], metrics: Mapping[str, float]) -> dict[str, float]:
    """Without the intervals, the costs, and any baselines' scores, which all have places of their own."""
    scores = {name: value for name, value in metrics.items() if "/" in name and not is_added(name)}
    return {name: value for name, value in scores.items() if not task.baselines_in({name: value})}


def meanings_of(settings: Mapping[str, Any], metrics: Iterable[str]) -> dict[str, str]:
    """A line for each metric that a run's task can explain, and for the splits."""
    view = task_of(settings).view
    lines = {name: line for name in metrics if (line := view.meaning(name))}
    return lines | {"val, test": "Data that was held out of training. Validation chose the model; the test did not."}


def add_config(page: Page, config: Mapping[str, Any]) -> None:
    """Every option."""
    page.add("heading", "Config")
    page.folded("Every option", yaml.safe_dump(dict(config), allow_unicode=True, sort_keys=False))


def _add_curves(page: Page, result: Result) -> None:
    try:
        history = result.run.history
    except DataError:  # The sweep's page has said so.
        return
    steps, charts = [point["step"] for point in history], []
    for name in dict.fromkeys([result.record.get("monitor", "val/loss"), "val/loss", "train/loss"]):
        if any(name in point for point in history):
            line = Line(name, steps, [point.get(name, math.nan) for point in history])
            charts.append(Chart(name, [line], across="step"))
    if charts:
        page.add("heading", "Learning curves")
        page.charts(charts)
