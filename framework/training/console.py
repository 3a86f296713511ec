"""Progress on standard error: a bar in a terminal, and an occasional line anywhere else."""

import sys
import time
from types import TracebackType

from rich.console import Console as RichConsole
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from framework.core.messages import log, say
from framework.tasks.task import Tally
from framework.training.module import Learner

_QUIET_SECONDS = 15


class Console:
    """Every validation goes to the run's log; the screen gets a line only now and then."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.shown = learner, learner.job.options.enable_progress_bar
        columns = (TextColumn("{task.description}", markup=False), BarColumn(24), TimeRemainingColumn())
        live = self.shown and sys.stderr.isatty()
        self.bar = Progress(*columns, console=RichConsole(stderr=True), transient=True, refresh_per_second=4)
        self.row = self.bar.add_task("starting", total=1.0) if live else None
        self._validation, self._spoke = "", time.monotonic()

    def __enter__(self) -> "Console":
        if self.row is not None:
            self.bar.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self.row is not None:
            self.bar.stop()

    def _place(self) -> str:
        progress, budget = self.learner.progress, self.learner.budget
        total = f"/{budget.steps:,}" if budget.steps else ""
        return f"epoch {progress.step / budget.steps_per_epoch:.1f}  step {progress.step:,}{total}"

    def stepped(self, loss: float) -> None:
        """Move the bar."""
        progress, budget = self.learner.progress, self.learner.budget
        text = f"{self._place()}  loss {loss:.4f}"
        if self.row is not None:
            done = max(progress.step / (budget.steps or 1e18), progress.wall_seconds / (budget.seconds or 1e18))
            self.bar.update(self.row, completed=done, description=text + self._validation)
        elif self.shown and time.monotonic() - self._spoke > 4 * _QUIET_SECONDS:
            self._say(text)

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Report a validation."""
        monitor, progress = self.learner.job.monitor, self.learner.progress
        self._validation = f"  {monitor} {metrics[monitor]:.4f}"
        values = "  ".join(f"{name} {metrics[name]:.4f}" for name in dict.fromkeys([monitor, "val/loss"]))
        line = f"{self._place()}  loss {progress.history[-1]['train/loss']:.4f}  {values}{'  best' * improved}"
        if self.shown and (progress.ended or time.monotonic() - self._spoke > _QUIET_SECONDS):
            self._say(line)
        else:
            log.debug(line)

    def _say(self, line: str) -> None:
        say(f"  {line}")
        self._spoke = time.monotonic()
