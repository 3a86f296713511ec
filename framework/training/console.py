"""Progress on standard error: a bar in a terminal, and an occasional line anywhere else."""

import math
import sys
import time
from types import TracebackType

import lightning
from rich.console import Console as RichConsole
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from framework.core.messages import in_decimals, log, say
from framework.tasks.task import Tally
from framework.training.module import Learner

_QUIET_SECONDS = 15
_REFRESH_SECONDS = 0.25


class Console(lightning.Callback):
    """Every validation goes to the run's log; the screen gets a line only now and then."""

    def __init__(self, learner: Learner) -> None:
        assert learner.budget
        self.budget = learner.budget
        self.learner, self.shown = learner, learner.job.options.enable_progress_bar
        columns = (TextColumn("{task.description}", markup=False), BarColumn(24), TimeRemainingColumn())
        live = self.shown and sys.stderr.isatty()
        self.bar = Progress(
            *columns, console=RichConsole(stderr=True), transient=True, refresh_per_second=1 / _REFRESH_SECONDS
        )
        self.row = self.bar.add_task("starting", total=1.0) if live else None
        if self.row is not None:
            self.bar.update(self.row, completed=self._done())
        self._validation, self._spoke, self._moved = "", time.monotonic(), 0.0
        self._loss: float | None = None

    def __enter__(self) -> "Console":
        if self.row is not None:
            self.bar.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self.row is not None:
            self.bar.stop()

    def _place(self) -> str:
        progress, budget = self.learner.progress, self.budget
        total = f"/{budget.steps:,}" if budget.steps else ""
        return f"epoch {progress.step / budget.steps_per_epoch:.1f}  step {progress.step:,}{total}"

    def _done(self) -> float:
        progress, budget = self.learner.progress, self.budget
        return max(progress.step / (budget.steps or math.inf), progress.wall_seconds / (budget.seconds or math.inf))

    def on_train_batch_end(self, *_: object) -> None:
        """Move the bar by the clock, because the steps between two points of a curve can take minutes."""
        now = time.monotonic()
        if not self.shown or now - self._moved < _REFRESH_SECONDS:
            return
        self._moved, loss = now, self.learner.last_loss if self._loss is None else self._loss
        text = f"{self._place()}  loss {in_decimals(loss)}" if math.isfinite(loss) else self._place()
        if self.row is not None:
            self.bar.update(self.row, completed=self._done(), description=text + self._validation)
        elif now - self._spoke > 4 * _QUIET_SECONDS:
            self._say(text)

    def stepped(self, loss: float) -> None:
        """Show the mean of some steps' losses, which is steadier than the last one."""
        self._loss = loss

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Report a validation."""
        monitor, progress = self.learner.job.monitor, self.learner.progress
        self._validation = f"  {monitor} {in_decimals(metrics[monitor])}"
        values = "  ".join(
            f"{name} {in_decimals(metrics[name])}" for name in dict.fromkeys([monitor, "val/loss"]) if name in metrics
        )
        line = f"{self._place()}  loss {in_decimals(progress.history[-1]['train/loss'])}  {values}"
        if improved:
            line += "  best"
        if self.shown and (progress.ended or time.monotonic() - self._spoke > _QUIET_SECONDS):
            self._say(line)
        else:
            log.debug(line)

    def _say(self, line: str) -> None:
        say(f"  {line}")
        self._spoke = time.monotonic()
