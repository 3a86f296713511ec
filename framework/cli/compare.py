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
from framework.core.messages import notice, say
from framework.io.storage import is_foreign

if TYPE_CHECKING:
    from framework.reports.comparison import Comparison
    from framework.store.run_folder import Run

_REPORT, _CSV = "report.html", "leaderboard.csv"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  seqlab compare outputs\n  seqlab compare runs/lstm runs/gru --output comparison"
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, a sweep, or a folder with runs in it")
    parser.add_argument(
        "--output",
        "-o",
        metavar="DIR",
        help=f"the folder for {_REPORT} and {_CSV}; by default the one DIR, or else a new one under outputs/",
    )
    parser.add_argument("--no-baselines", action="store_true", help="do not fit the cheap models")
    add_plugins(parser)
    parser.add_argument("--json", action="store_true", help="print an object for each run; files need --output")


def run(arguments: Namespace) -> int:
    from framework.core.plugins import load_plugins
    from framework.reports.comparison import Comparison

    load_plugins(arguments.plugins)
    folders = [Path(name).expanduser() for name in arguments.folders]
    output = Path(arguments.output).expanduser() if arguments.output else None
    if output and (output.is_file() or output.suffix.lower() in (".html", ".csv")):
        raise ConfigError(f"--output: {output} should be a folder. It gets {_REPORT} and {_CSV}.")
    runs = _runs_in(folders)
    if not arguments.json:
        inside = len(folders) == 1 and os.access(folders[0], os.W_OK)
        fresh = Path("outputs", time.strftime("%Y-%m-%d_%H-%M-%S_comparison"))
        show_leaderboard(runs, output or (folders[0] if inside else fresh), not arguments.no_baselines)
        return 0
    comparison = Comparison(runs, not arguments.no_baselines)
    listed = [
        {
            "dir": str(result.run.dir.absolute()),
            "status": result.status,
            "overrides": result.record.get("overrides", []),
            "metrics": {name: value if math.isfinite(value) else None for name, value in result.metrics.items()},
            "reason": result.reason or None,
            "warnings": result.warnings,
        }
        for result in comparison.results
    ]
    print(json.dumps(listed, ensure_ascii=False, indent=1))
    if output:
        _write_files(comparison, output)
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


def show_leaderboard(runs: Sequence["Run"], output: Path, baselines: bool = True) -> None:
    """Print the rankings and the runs that are not done, and write the report and the CSV into a folder."""
    from framework.reports.baseline_table import baseline_table
    from framework.reports.comparison import Comparison
    from framework.reports.leaderboard import common_folder, ranked_table, unfinished_table, warning_lines
    from framework.reports.verdicts import verdict

    comparison = Comparison(runs, baselines)
    base = common_folder(comparison)
    if len(comparison.rankings) > 1:
        notice("These runs differ in their data or in how they were measured, so they are ranked apart.")
    for ranking in comparison.rankings:
        print_table(*ranked_table(ranking, base), title=ranking.title)
        if sentence := verdict(ranking):
            print(sentence + "\n")
        if baselines and (cheap := baseline_table(ranking)):
            print_table(*cheap.table, title="Baselines on the same rows")
            print(cheap.sentence + "\n")
    if comparison.unfinished:
        print_table(*unfinished_table(comparison, base), title="Not done")
    if lines := warning_lines(comparison, base):
        print("Warnings", *lines, "", sep="\n")
    _write_files(comparison, output)


def _write_files(comparison: "Comparison", output: Path) -> None:
    from framework.reports.leaderboard import CSV_START, write_csv
    from framework.reports.report import REPORT_START, write_report

    files = (("Report", _REPORT, REPORT_START, write_report), ("Table", _CSV, ",".join(CSV_START), write_csv))
    for word, name, start, write in files:
        path = output / name
        if is_foreign(path, start):
            notice(f"{path} was not written by seqlab, and is left as it is. Name another folder with --output.")
            continue
        write(comparison, path)
        say(f"{word}: {os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else path}")
