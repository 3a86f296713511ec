"""The files that a sweep or a comparison leaves in its folder."""

import os
from pathlib import Path

from framework.core.messages import notice, say
from framework.io.storage import is_foreign
from framework.reports import report
from framework.reports.comparison import Comparison
from framework.reports.leaderboard import CSV_START, write_csv
from framework.reports.verdicts import VERDICT_START, write_verdict
from framework.store.run_folder import REPORT_START, SWEEP_RECORD, files_folder


def write_files(comparison: Comparison, output: Path, figure: str = "") -> None:
    """A file that seqlab did not write is left alone. The report's `figure` of this name is pointed out."""
    files = (
        ("Report", "report.html", REPORT_START, report.write_report),
        ("Table", "leaderboard.csv", ",".join(CSV_START), write_csv),
        ("Verdict", "verdict.json", VERDICT_START, write_verdict),
    )
    for word, name, start, write in files:
        path = output / name
        if is_foreign(path, start):
            notice(f"{path} was not written by seqlab, and is left as it is. Name another folder with --output.")
            continue
        write(comparison, path)
        _point_to(word, path)
        if word == "Report" and (picture := files_folder(path) / f"{figure}.png").is_file():
            _point_to("Figure", picture)
    if (output / SWEEP_RECORD).exists():
        from framework.reports.bands import write_bands

        write_bands(comparison, output)


def _point_to(word: str, path: Path) -> None:
    say(f"{word}: {os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else path}")
