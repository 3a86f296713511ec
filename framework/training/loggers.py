"""Lightning's own loggers as components. A plug-in registers a `Logger` subclass, and is passed the run's folder.

No option names a server, since a stored config may be someone else's. The libraries read that from the environment.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from framework.core.errors import ConfigError
from framework.core.extras import install_hint
from framework.core.registry import Part, register
from framework.training.stock import Stock

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger


@dataclass
class StockLogger(Stock):
    """Stands for a logger of Lightning's."""

    kind: ClassVar[str] = "logger"
    needs: ClassVar[str | None] = None  # A module of the `loggers` extra.

    folder: Path

    def build(self, earlier: str | None, step: int) -> "Logger":
        """The logger. A run that resumes at a `step` has the `version` that its `earlier` logger had."""
        raise NotImplementedError

    @classmethod
    def check(cls, options: Mapping[str, Any], reports: Mapping[str, bool]) -> None:
        """Refuse a logger whose library is missing, before any data is read."""
        if cls.needs and not find_spec(cls.needs):
            raise ConfigError(f"logger: {cls.needs} is not installed. {install_hint('loggers')}.")


def build_logger(part: Part[Any], folder: Path, earlier: str | None, step: int) -> "Logger":
    """A Lightning `Logger`."""
    made = part(folder)
    return made.build(earlier, step) if isinstance(made, StockLogger) else made


@register("logger", "tensorboard")
class TensorBoard(StockLogger):
    """Events in the run's folder: curves, samples, pictures and hyperparameters."""

    def build(self, earlier: str | None, step: int) -> "Logger":
        from framework.training.board import RunEvents

        # Events that a killed run wrote after its last checkpoint are dropped.
        purge_step = step + 1 if any(self.folder.glob("events.out.tfevents.*")) else None
        return RunEvents(self.folder, name="", version="", default_hp_metric=False, purge_step=purge_step)


@register("logger", "csv")
class CSV(StockLogger):
    """Lightning's `CSVLogger`: `csv/version_0/metrics.csv` in the run's folder, and a new version for each resume."""

    def build(self, earlier: str | None, step: int) -> "Logger":
        from lightning.pytorch.loggers import CSVLogger

        return CSVLogger(self.folder, name="csv")


@register("logger", "wandb")
@dataclass(kw_only=True)
class WeightsAndBiases(StockLogger):
    """Lightning's `WandbLogger`, under the account of `wandb login`.

    Options:
        project: The project that the run joins.
        offline: Only write to `wandb/` in the run's folder, for a later `wandb sync`.
    """

    needs = "wandb"

    project: str = "seqlab"
    offline: bool = False

    def build(self, earlier: str | None, step: int) -> "Logger":
        from lightning.pytorch.loggers import WandbLogger

        return WandbLogger(self.folder.name, self.folder, earlier, self.offline, project=self.project)


@register("logger", "mlflow")
@dataclass(kw_only=True)
class MLflow(StockLogger):
    """Lightning's `MLFlowLogger`, to the server or database in `MLFLOW_TRACKING_URI`, or else to MLflow's default.

    Options:
        experiment: The experiment that the run joins.
    """

    needs = "mlflow"

    experiment: str = "seqlab"

    def build(self, earlier: str | None, step: int) -> "Logger":
        import mlflow
        from lightning.pytorch.loggers import MLFlowLogger

        known = earlier and mlflow.search_runs(
            search_all_experiments=True, filter_string=f"attributes.run_id = {earlier!r}", output_format="list"
        )
        place = mlflow.get_tracking_uri()
        return MLFlowLogger(self.experiment, self.folder.name, place, run_id=earlier if known else None)
