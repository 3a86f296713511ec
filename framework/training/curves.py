"""The numbers that every logger of a run gets."""

from collections.abc import Mapping, Sequence

from lightning.pytorch.loggers import Logger

from framework.store.run_folder import SWEEP_RECORD, Run, flat_settings
from framework.tasks.scoring import is_added
from framework.tasks.task import Tally
from framework.training.module import Learner


def hyperparameters(run: Run) -> dict[str, bool | int | float | str]:
    """A run's columns in HParams. A single run has all its settings, and a trial those that were typed.

    HParams opens with the first five that differ, and across architectures dozens differ that nobody swept.
    """
    record = run.record
    settings = flat_settings(run.config, record["names"])
    if (run.dir.parent / SWEEP_RECORD).exists():
        typed = dict(override.partition("=")[::2] for override in record["overrides"])
        settings = record["names"] | {key: settings.get(key, text) for key, text in typed.items() if key != "plugins"}
    # One null would turn a column of numbers into text, which sorts wrongly. An empty cell does not.
    return {key: v if isinstance(v, int | float | str) else str(v) for key, v in settings.items() if v is not None}


class Curves:
    """Sends the training curves, each validation and the final scores to the loggers."""

    def __init__(self, learner: Learner, loggers: Sequence[Logger], processes: int) -> None:
        self.learner, self.loggers, self.processes, self.progress = learner, loggers, processes, learner.progress
        self._since = (self.progress.tokens, self.progress.train_seconds)

    def _log(self, values: Mapping[str, float]) -> None:
        for logger in self.loggers if values else ():
            logger.log_metrics(dict(values), self.progress.step)

    def stepped(self, loss: float) -> None:
        """Add to the training curves."""
        (tokens, seconds), self._since = self._since, (self.progress.tokens, self.progress.train_seconds)
        speed = self.processes * (self._since[0] - tokens) / max(self._since[1] - seconds, 1e-9)
        curves = {"loss": loss, "learning_rate": self.learner.learning_rate, "tokens_per_second": speed}
        curves["gradient_norm"] = self.learner.gradient_norm.item()
        self._log({f"train/{name}": value for name, value in curves.items()})

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Add to the validation curves."""
        self._log(metrics)

    def finish(self, metrics: Mapping[str, float]) -> None:
        """The saved model's scores. A table of runs shows a tag's last value, so these get tags of their own."""
        own = {name: value for name, value in metrics.items() if name.startswith("val/") and not is_added(name)}
        self._log({f"best/{name.replace('/', '_')}": value for name, value in own.items()})
        self._log({f"cost/{name}": metrics[name] for name in ("parameters", "train_seconds")})
        self._log({name: value for name, value in metrics.items() if name.startswith("test/")})
