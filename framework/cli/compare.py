"""`seqlab compare`."""

import json
import math
import os
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from framework.cli.arguments import add_plugins
from framework.cli.output import print_table
from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice

if TYPE_CHECKING:
    from framework.reports.comparison import Comparison, Ranking
    from framework.store.run_folder import Run

_REPORT, _CSV, _VERDICT = "report.html", "leaderboard.csv", "verdict.json"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  seqlab compare outputs\n  seqlab compare runs/lstm runs/gru --against lstm"
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, a sweep, or a folder with runs in it")
    parser.add_argument(
        "--output",
        "-o",
        metavar="DIR",
        help="the folder for the report; by default the one DIR, or else a new one under outputs/",
    )
    parser.add_argument(
        "--against", metavar="NAME", help="the contender to hold the others against; by default the best"
    )
    parser.add_argument("--no-baselines", action="store_true", help="do not fit the cheap models")
    add_plugins(parser)
    parser.add_argument("--json", action="store_true", help="print an object for each run; files need --output")


def run(arguments: Namespace) -> int:
    from framework.core.plugins import load_plugins
    from framework.reports.comparison import Comparison
    from framework.reports.files import write_files

    load_plugins(arguments.plugins)
    folders = [Path(name).expanduser() for name in arguments.folders]
    output = Path(arguments.output).expanduser() if arguments.output else None
    if output and (output.is_file() or output.suffix.lower() in (".html", ".csv")):
        raise ConfigError(f"--output: {output} should be a folder. It gets {_REPORT}, {_CSV} and {_VERDICT}.")
    runs = _runs_in(folders)
    if not arguments.json:
        inside = len(folders) == 1 and os.access(folders[0], os.W_OK)
        fresh = Path("outputs", time.strftime("%Y-%m-%d_%H-%M-%S_comparison"))
        show_leaderboard(
            runs, output or (folders[0] if inside else fresh), not arguments.no_baselines, arguments.against
        )
        return 0
    if arguments.against and not output:
        raise ConfigError(f"--against: --json lists single runs. The pairs are in {_VERDICT}, which --output writes.")
    comparison = Comparison(runs, not arguments.no_baselines, arguments.against)
    listed = [
        {
            "dir": str(result.run.dir.absolute()),
            "status": "pruned" if result.record["status"] == "pruned" else result.status,
            "role": result.record.get("role"),
            "overrides": result.record.get("overrides", []),
            "metrics": {name: value if math.isfinite(value) else None for name, value in result.metrics.items()},
            "reason": result.reason or None,
            "warnings": result.warnings,
        }
        for result in comparison.trials
    ]
    print(json.dumps(listed, ensure_ascii=False, indent=1))
    if output:
        write_files(comparison, output)
    return 0


def _runs_in(folders: Sequence[Path]) -> list["Run"]:
    from framework.store.run_folder import RECORD, find_runs

    found: dict[Path, Run] = {}
    for folder in folders:
        if not folder.exists():
            raise DataError(f"There is no folder {folder}.")
        if runs := find_runs(folder.resolve()) if folder.is_dir() else []:
            found |= {run.dir: run for run in runs}
        elif len(folders) > 1:  # A shell's * also finds files and earlier reports.
            notice(f"{folder} holds no run.")
    if not found:
        raise DataError(f"There is no run in {', '.join(map(str, folders))}. A run's folder has a {RECORD}.")
    return list(found.values())


def show_leaderboard(runs: Sequence["Run"], output: Path, baselines: bool = True, against: str | None = None) -> None:
    """Print the rankings with their verdicts and the runs that are not done, and write the files into a folder."""
    from framework.reports.comparison import Comparison
    from framework.reports.files import write_files
    from framework.reports.leaderboard import unfinished_table, warning_lines

    comparison = Comparison(runs, baselines, against)
    if len(comparison.rankings) > 1:
        notice("These runs differ in their data or in how they were measured, so they are ranked apart.")
    for ranking in comparison.rankings:
        _show_ranking(comparison, ranking)
    figures = [figure for ranking in comparison.rankings if (figure := _show_axis(comparison, ranking))]
    if comparison.unfinished:
        print_table(*unfinished_table(comparison), title="Not done")
    if lines := warning_lines(comparison):
        print("Warnings", *lines, "", sep="\n")
    write_files(comparison, output, figures[0] if figures else "curves")


def _show_axis(comparison: "Comparison", ranking: "Ranking") -> str | None:
    """The verdicts along the main swept number, if there are any. Returns the name of its figure."""
    from framework.reports.axes import axes_of

    for axis in axes_of(comparison, ranking)[:1]:
        if verdicts := axis.verdicts():
            print_table(*axis.table(), title=f"By {axis.key}")
            print(*verdicts, "", sep="\n")
        return axis.name
    return None


def _show_ranking(comparison: "Comparison", ranking: "Ranking") -> None:
    from framework.reports.baseline_table import baseline_table
    from framework.reports.leaderboard import differences_table, ranked_table, settings_table
    from framework.reports.more_seeds import MORE_SEEDS, seed_commands
    from framework.reports.verdicts import verdict

    print_table(*ranked_table(comparison, ranking), title=ranking.title)
    if sentence := verdict(ranking):
        print(sentence + "\n")
    if commands := seed_commands(ranking):
        print(MORE_SEEDS, *(f"  {command}" for command in commands), "", sep="\n")
    if differences := differences_table(ranking):
        print_table(*differences, title="The contenders also differ in")
    if settings := settings_table(comparison, ranking):
        print_table(*settings, title="Every setting")
    if comparison.baselines and (cheap := baseline_table(ranking)):
        print_table(*cheap.table, title="Baselines on the same rows")
        print(cheap.sentence + "\n")
