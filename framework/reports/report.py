"""The page of a comparison."""

from collections.abc import Callable
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.pictures.comparison import COLOURS, Contender, axis_figure, cost_figure, curves_figure
from framework.reports.axes import Axis, axes_of
from framework.reports.baseline_table import baseline_table
from framework.reports.comparison import Comparison, Ranking
from framework.reports.leaderboard import (
    TextTable,
    differences_table,
    margin_of,
    ranked_table,
    settings_table,
    unfinished_table,
    warning_lines,
)
from framework.reports.links import RunPages
from framework.reports.more_seeds import MORE_SEEDS, seed_commands
from framework.reports.page import Page
from framework.reports.results import Entry
from framework.reports.run_summary import meanings_of
from framework.reports.verdicts import verdict

_WITHOUT_RUN = slice(-1)
_COLUMNS = {
    "clear": "Whether the difference is larger than chance would make it.",
    "FLOPs/token": "The arithmetic operations that the model does for each token. Fewer are cheaper.",
}

Linker = Callable[[str], object]  # Makes a cell of a run's name.


def write_report(comparison: Comparison, path: Path) -> None:
    """Write the page, with its figures and tables beside it, and a page for each run that it names."""
    comparison_page(comparison, path).write(path)


def comparison_page(comparison: Comparison, path: Path | None = None) -> Page:
    """Without the `path` that it will have, it has no links."""
    page, several = Page("Comparison"), len(comparison.rankings) > 1
    link: Linker = RunPages(comparison, page, path).link if path else str
    for ranking in comparison.rankings:
        if sentence := verdict(ranking):
            page.add("verdict", f"{ranking.title}. {sentence}" if several else sentence)
    if commands := [command for ranking in comparison.rankings for command in seed_commands(ranking)]:
        page.add("aside", MORE_SEEDS)
        page.add("command", "\n".join(dict.fromkeys(commands)))
    for line in warning_lines(comparison):
        page.add("warning", line)
    for number, ranking in enumerate(comparison.rankings, 1):
        _add_ranking(page, comparison, ranking, f"_{number}" if number > 1 else "", link)
    if comparison.unfinished:
        page.add("heading", "Not done")
        page.table("not_done", *_linked(unfinished_table(comparison), 0, link))
    done, tuning = (
        len(comparison.results) - len(comparison.unfinished),
        len(comparison.trials) - len(comparison.results),
    )
    page.add(
        "aside",
        f"{done:,} of {counted(len(comparison.results), 'run')} done"
        + (f", beside {counted(tuning, 'trial')} that only chose settings" if tuning else "")
        + ". Runs are ranked together only if they were measured alike, on the same data.",
    )
    return page


def _linked(table: TextTable, column: int, link: Linker) -> tuple[list[str], list[list[object]]]:
    """With a link in the column that names runs."""
    rows: list[list[object]] = [list(row) for row in table.rows]
    for row in rows:
        row[column] = link(str(row[column]))
    return table.header, rows


def _add_ranking(page: Page, comparison: Comparison, ranking: Ranking, suffix: str, link: Linker) -> None:
    page.add("heading", ranking.title)
    table = ranked_table(comparison, ranking)
    page.table(f"ranking{suffix}", *_linked(table, -1, link), colours=COLOURS, typeset=_WITHOUT_RUN)
    metrics = dict.fromkeys(name.partition("/")[2] for name in (ranking.metric, "val/loss"))
    columns = {name: line for name, line in _COLUMNS.items() if name in table.header}
    page.terms(meanings_of(ranking.first.settings, metrics) | columns)
    page.add(
        "aside",
        "A score is a mean with its 95% interval over the seeds and folds. The interval of a difference also counts "
        "the choice of examples, and allows for the number of comparisons.",
    )
    if differences := differences_table(ranking):
        page.add("aside", "The contenders also differ in:")
        page.table(f"differences{suffix}", *differences)
    for axis in axes_of(comparison, ranking):
        _add_axis(page, axis, suffix)
    _add_figures(page, ranking, suffix)
    if settings := settings_table(comparison, ranking):
        page.add("heading", "Every setting")
        page.table(f"settings{suffix}", *_linked(settings, -1, link), colours=["transparent"], typeset=_WITHOUT_RUN)
    if comparison.baselines:
        add_baselines(page, ranking, f"baselines{suffix}")


def add_baselines(page: Page, ranking: Ranking, name: str) -> None:
    """Their table and its sentence, if there are any."""
    if cheap := baseline_table(ranking):
        page.add("aside", "Baselines on the same rows:")
        page.table(name, *cheap.table)
        page.add("verdict", cheap.sentence)


def _add_axis(page: Page, axis: Axis, suffix: str) -> None:
    caption = f"{axis.metric} against {axis.key}, at the best of any other settings. Bands are 95% intervals."
    page.figure(axis.name + suffix, axis_figure(axis.lines, axis.key, axis.metric), caption)
    if verdicts := axis.verdicts():
        page.table(f"{axis.name}{suffix}_scores", *axis.table())
        for sentence in verdicts:
            page.add("verdict", sentence)


def _add_figures(page: Page, ranking: Ranking, suffix: str) -> None:
    contenders = [contender(ranking, entry, rank) for rank, entry in enumerate(ranking.contenders, 1)]
    which = f" of the best {len(COLOURS)}" if len(contenders) > len(COLOURS) else ""
    curves = curves_figure(contenders, ranking.monitor)
    page.figure(f"curves{suffix}", curves, f"Learning curves{which}, with a line for each run.")
    page.figure(
        f"cost{suffix}",
        cost_figure(contenders, ranking.metric),
        "Quality against size and against training time. Numbers are ranks, and bars are 95% intervals.",
    )


def contender(ranking: Ranking, entry: Entry, rank: int) -> Contender:
    """An entry as the figures take it."""
    histories = []
    for result in entry.results if rank <= len(COLOURS) else ():
        try:
            histories.append(result.run.history)
        except DataError as error:
            notice(f"A learning curve is left out: {error}")
    score, parameters, seconds = map(entry.score, (ranking.metric, "parameters", "train_seconds"))
    margin = margin_of(entry, ranking.metric, ranking.folds) or 0.0
    return Contender(ranking.name(entry), histories, score, margin, parameters, seconds)
