"""`seqlab report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.cli.arguments import add_model
from framework.core.errors import ConfigError, UserError
from framework.core.messages import notice, say
from framework.io.storage import is_foreign

_MOST_FULL_REPORTS = 8


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "RUN may also be a sweep. "
        "Each figure is also written as SVG and PNG, and each table as CSV and LaTeX, in a folder beside it."
    )
    add_model(parser)
    parser.add_argument("--output", "-o", metavar="FILE", help="the page; by default report.html in RUN")
    parser.add_argument("--split", choices=["train", "val", "test"], help="the default is test, if there is one")
    parser.add_argument("--no-baselines", action="store_true", help="do not fit the cheap models")


def run(arguments: Namespace) -> None:
    from framework.core.plugins import load_plugins
    from framework.store.run_folder import REPORT_START, SWEEP_RECORD, files_folder

    load_plugins(arguments.plugins)
    folder = Path(arguments.run).expanduser()
    path = Path(arguments.output).expanduser() if arguments.output else folder / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"--output: {path} should end in .html.")
    if is_foreign(path, REPORT_START):
        raise ConfigError(f"{path} was not written by seqlab. Name another file with --output.")
    if (folder / SWEEP_RECORD).exists():
        _report_sweep(folder, path, arguments)
    else:
        from framework.reports.run_report import write_run_report

        write_run_report(folder, path, arguments.split, arguments.device, not arguments.no_baselines)
    say(f"Report: {path}\nFigures and tables: {files_folder(path)}")


def _report_sweep(folder: Path, path: Path, arguments: Namespace) -> None:
    """The best run of each contender gets its full report too."""
    from framework.reports.comparison import Comparison
    from framework.reports.links import REPORT
    from framework.reports.report import write_report
    from framework.reports.run_report import write_run_report
    from framework.store.run_folder import REPORT_START, find_runs

    if arguments.split or arguments.device != "auto":
        raise ConfigError(f"--split and --device are for one run, and {folder} is a sweep. Name one of its trials.")
    comparison = Comparison(find_runs(folder), not arguments.no_baselines)
    write_report(comparison, path)
    if arguments.output:
        return
    for ranking in comparison.rankings:
        for best in map(ranking.best_run, ranking.contenders[:_MOST_FULL_REPORTS]):
            try:
                if not is_foreign(best.dir / REPORT, REPORT_START):
                    write_run_report(best.dir, best.dir / REPORT, baselines=comparison.baselines)
            except UserError as error:
                notice(f"The page of {best.dir.name} shows no predictions. {error}")
