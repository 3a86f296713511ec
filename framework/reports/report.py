"""The page of a comparison."""

from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.pictures.comparison import COLOURS, Contender, cost_figure, curves_figure
from framework.reports.baseline_table import baseline_table
from framework.reports.comparison import Comparison, Entry, Ranking
from framework.reports.leaderboard import common_folder, ranked_table, unfinished_table, warning_lines
from framework.reports.page import REPORT_START, Page
from framework.reports.verdicts import verdict

__all__ = ["REPORT_START", "add_baselines", "contender", "write_report"]


def write_report(comparison: Comparison, path: Path) -> None:
    """Write the page, with its figures and tables beside it."""
    base, page = common_folder(comparison), Page("Comparison")
    done = len(comparison.results) - len(comparison.unfinished)
    page.add(
        "aside",
        f"{done:,} of {counted(len(comparison.results), 'run')} done. A score is the mean ± the standard deviation "
        "over seeds and folds. Runs are ranked together only if they were measured alike, on the same data.",
    )
    for line in warning_lines(comparison, base):
        page.add("warning", line)
    for number, ranking in enumerate(comparison.rankings, 1):
        suffix = f"_{number}" if number > 1 else ""
        page.add("heading", ranking.title)
        page.table(f"ranking{suffix}", *ranked_table(ranking, base), colours=COLOURS)
        if sentence := verdict(ranking):
            page.add("verdict", sentence)
        if comparison.baselines:
            add_baselines(page, ranking, f"baselines{suffix}")
        _add_figures(page, ranking, suffix)
    if comparison.unfinished:
        page.add("heading", "Not done")
        page.table("not_done", *unfinished_table(comparison, base))
    page.write(path)


def add_baselines(page: Page, ranking: Ranking, name: str) -> None:
    """Their table and its sentence, if there are any."""
    if cheap := baseline_table(ranking):
        page.table(name, *cheap.table)
        page.add("verdict", cheap.sentence)


def _add_figures(page: Page, ranking: Ranking, suffix: str) -> None:
    contenders = [contender(ranking, entry, rank) for rank, entry in enumerate(ranking.entries, 1)]
    which = f" of the best {len(COLOURS)}" if len(contenders) > len(COLOURS) else ""
    curves = curves_figure(contenders, ranking.monitor)
    page.figure(f"curves{suffix}", curves, f"Learning curves{which}, with a line for each run.")
    page.figure(
        f"cost{suffix}",
        cost_figure(contenders, ranking.monitor),
        "Quality against size and against training time. Numbers are ranks, and bars are one standard deviation.",
    )


def contender(ranking: Ranking, entry: Entry, rank: int) -> Contender:
    """An entry as the figures take it."""
    histories = []
    for result in entry.results if rank <= len(COLOURS) else ():
        try:
            histories.append(result.run.history)
        except DataError as error:
            notice(f"A learning curve is left out: {error}")
    score, parameters, seconds = (entry.mean(name) or 0.0 for name in (ranking.monitor, "parameters", "train_seconds"))
    return Contender(ranking.name(entry), histories, score, entry.std(ranking.monitor) or 0.0, parameters, seconds)
