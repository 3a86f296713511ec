"""The links between a comparison's page and those of its runs."""

import html
import os
from pathlib import Path
from urllib.parse import quote

from framework.core.errors import Interrupted
from framework.pages.blocks import Link
from framework.reports.comparison import Comparison
from framework.reports.page import Page
from framework.reports.results import Result
from framework.reports.run_summary import summary_page
from framework.store.run_folder import REPORT_START, SWEEP_RECORD, files_folder

REPORT = "report.html"
_BACK = "The comparison"


def link_to_sweep(folder: Path, path: Path) -> Link | None:
    """From a run's page at `path` to that of the sweep that its folder is in, if there is one."""
    sweep = folder.resolve().parent
    if (sweep / SWEEP_RECORD).exists() and (sweep / REPORT).exists():
        return Link(_BACK, _address(sweep / REPORT, path))
    return None


class RunPages:
    """Gives each run that the comparison's page at `path` names a page of its own, which leads back.

    A sweep's trial has it in its own folder, where `seqlab report` may have put a fuller one. Any other run's goes
    among the comparison's files, so nothing is written where it was not asked for.
    """

    def __init__(self, comparison: Comparison, page: Page, path: Path) -> None:
        self.page, self.path = page, path
        self._results = {comparison.place(result.run): result for result in comparison.results}
        self._links: dict[str, Link] = {}

    def link(self, place: str) -> Link:
        """To the run that tables call `place`."""
        if place not in self._links:
            result = self._results[place]
            if not (target := self._in_its_folder(result)):
                target = files_folder(self.path) / f"run_{len(self._links) + 1}.html"
                self.page.attach(target.name, summary_page(result, Link(_BACK, _address(self.path, target))))
            self._links[place] = Link(place, _address(target, self.path))
        return self._links[place]

    def _in_its_folder(self, result: Result) -> Path | None:
        sweep, target = result.run.dir.resolve().parent, result.run.dir / REPORT
        if not (sweep / SWEEP_RECORD).exists() or self.path.resolve() != sweep / REPORT:
            return None
        back = Link(_BACK, _address(self.path, target))
        if target.is_file():
            text = target.read_text("utf-8", "replace")
            return target if text.startswith(REPORT_START) and f'"{html.escape(back.address)}"' in text else None
        if result.status != "done":  # It may be training, and the page would outlast that.
            return None
        try:
            summary_page(result, back).write(target, with_files=False)
        except Interrupted:
            return None
        return target


def _address(target: Path, page: Path) -> str:
    try:
        return quote(os.fsencode(Path(os.path.relpath(target.resolve(), page.resolve().parent)).as_posix()))
    except ValueError:  # They are on different drives.
        return target.resolve().as_uri()
