"""Lightning's own callbacks as components. A plug-in registers a `lightning.Callback` subclass itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from framework.core.errors import ConfigError, suggest
from framework.core.options import Count, Natural, NonNegative, Rate
from framework.core.registry import Part, register
from framework.training.stock import Stock

if TYPE_CHECKING:
    from lightning import Callback
    from torch import Tensor


class StockCallback(Stock):
    """Stands for a callback of Lightning's."""

    kind: ClassVar[str] = "callback"

    def build(self, monitor: str, reports: Mapping[str, bool]) -> "Callback":
        """The callback, given the run's monitored metric, and for each metric whether higher is better."""
        raise NotImplementedError

    @classmethod
    def check(cls, options: Mapping[str, Any], reports: Mapping[str, bool]) -> None:
        """Refuse a metric that the task lacks, before any data is read."""
        if (metric := options.get("monitor")) and metric.removeprefix("val/") not in reports:
            raise ConfigError(f'callbacks.monitor: the task reports no "{metric}". {suggest(metric, reports)}')


def build_callback(part: Part[Any], monitor: str, reports: Mapping[str, bool]) -> "Callback":
    """A `lightning.Callback`."""
    made = part()
    return made.build(monitor, reports) if isinstance(made, StockCallback) else made


def _watching(metric: str, reports: Mapping[str, bool]) -> dict[str, Any]:
    name = metric.removeprefix("val/")
    return {"monitor": f"val/{name}", "mode": "max" if reports[name] else "min"}


@register("callback", "ema")
@dataclass(kw_only=True)
class ExponentialMovingAverage(StockCallback):
    """Lightning's `WeightAveraging`: a moving average of the weights is what is validated and saved.

    Options:
        decay: The share of the average that a step keeps. After `n` steps it is at most `(n + 1) / (n + 10)`, so
            that a short run is not held back by its first weights.
    """

    decay: Rate = 0.999

    def build(self, monitor: str, reports: Mapping[str, bool]) -> "Callback":
        from lightning.pytorch.callbacks import WeightAveraging

        return WeightAveraging(multi_avg_fn=self._update)

    def _update(self, averages: "list[Tensor]", weights: "list[Tensor]", count: "Tensor") -> None:
        kept = min(self.decay, (int(count) + 1) / (int(count) + 10))
        for average, weight in zip(averages, weights, strict=True):
            if average.is_floating_point():
                average.lerp_(weight, 1 - kept)
            else:  # A counter.
                average.copy_(weight)


@register("callback", "early_stopping")
@dataclass(kw_only=True)
class EarlyStopping(StockCallback):
    """Lightning's `EarlyStopping`, for more than the top-level `patience` can say.

    Options:
        monitor: The validation metric to watch; null is the run's.
        patience: Stop after this many validations without a gain.
        min_delta: A smaller change is no gain.
        stopping_threshold: Stop as soon as the metric is this good.
    """

    monitor: str | None = None
    patience: Natural = 3
    min_delta: NonNegative = 0.0
    stopping_threshold: float | None = None

    def build(self, monitor: str, reports: Mapping[str, bool]) -> "Callback":
        from lightning.pytorch import callbacks

        return callbacks.EarlyStopping(**vars(self) | _watching(self.monitor or monitor, reports))


@register("callback", "model_checkpoint")
@dataclass(kw_only=True)
class ModelCheckpoint(StockCallback):
    """Lightning's `ModelCheckpoint`: the best few states in Lightning's format, in the run's `lightning/`.

    Options:
        monitor: The validation metric that ranks them; null is the run's.
        save_top_k: How many to keep.
    """

    monitor: str | None = None
    save_top_k: Count = 3

    def build(self, monitor: str, reports: Mapping[str, bool]) -> "Callback":
        from lightning.pytorch import callbacks

        return callbacks.ModelCheckpoint(**vars(self) | _watching(self.monitor or monitor, reports))


@register("callback", "learning_rate_monitor")
class LearningRateMonitor(StockCallback):
    """Lightning's `LearningRateMonitor`: a curve of the rate for each group of parameters."""

    def build(self, monitor: str, reports: Mapping[str, bool]) -> "Callback":
        from lightning.pytorch import callbacks

        return callbacks.LearningRateMonitor()
