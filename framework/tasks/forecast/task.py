"""The next steps of a time series."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Gt, Lt, MinLen

from framework.core.arrays import Arrays, as_array
from framework.core.errors import DataError
from framework.core.inputs import member_prefix
from framework.core.messages import collected_notices, counted, notice
from framework.core.options import Effect
from framework.core.registry import register
from framework.data import Example
from framework.data.fields.series import SeriesField
from framework.data.readers.series import SeriesReader
from framework.data.series import Series
from framework.data.store import Row, Split
from framework.tasks.backends import Network
from framework.tasks.batches import Parts, Rng
from framework.tasks.forecast import baselines, scores, smoothing
from framework.tasks.forecast.blending import choose_shares
from framework.tasks.forecast.intervals import LOWER, UPPER, Interval, sampled_errors
from framework.tasks.forecast.view import ForecastView
from framework.tasks.forecast.windows import Windows
from framework.tasks.questions import Question, place_of
from framework.tasks.reporting import Outcome, Prediction, Section
from framework.tasks.task import Loss, Metrics, Tally, Task

if TYPE_CHECKING:
    from torch import nn

    from framework.models import SequenceModel
    from framework.nn import Batch

Levels = Annotated[list[Annotated[float, Gt(0), Lt(1)]], MinLen(1)]

_INPUTS = ("series", "ahead")  # What the network reads of a batch.


@dataclass(slots=True)
class Case(Example):
    """One forecast of a split, with what MASE divides each target's errors by."""

    naive_error: np.ndarray = field(default_factory=lambda: np.zeros(0))


@register("task", "forecast")
class Forecast(Task):
    """Predict the next `data.horizon` steps of a series, with an 80% interval.

    `mse`, `mae` and `pinball` are in the data's units, and the `scaled` ones in deviations of the training rows.
    `mase`, `msse` and `smape` give each series the same weight.

    Options:
        error: Train on the `squared` error, which aims at the mean; or on the `absolute` one, which aims at the
            median and minds outliers less.
        quantiles: Levels between 0 and 1 to forecast as well, such as `[0.05,0.5,0.95]`.
    """

    view = ForecastView
    targets = "future"
    needs = "a series to continue"
    error_unit: str = "scaled absolute error"
    predicts = "horizon"
    usual_models: ClassVar = {"series": "linear"}
    libraries = ("statsmodels",)
    calibrated = ("interval", "blend")
    rows_are_examples, needs_tensors, answers_in_rows = False, False, True
    reader: SeriesReader

    def __init__(
        self,
        parts: Parts,
        *,
        error: Annotated[Literal["squared", "absolute"], Effect.TRAINING] = "squared",
        quantiles: Annotated[Levels | None, Effect.TRAINING] = None,
    ) -> None:
        super().__init__(parts)
        self.has_many = bool(self.reader.id or self.reader.layout)
        first = "mase" if self.has_many else "scaled_mse"
        self.reports = dict.fromkeys((first, *"scaled_mse scaled_mae mse mae mase msse smape loss".split()), False)
        self.series: SeriesField = self.fields["series"]
        self.interval = self.fields["interval"] = Interval(len(self.series.targets))
        self.blend = self.fields["blend"] = baselines.Blend()
        self.cutter = Windows(self.series)
        self.power, self.levels = 2 if error == "squared" else 1, sorted(set(quantiles or ()))

    def monitored_on_data(self, name: str | None) -> tuple[str, bool]:
        """Where most values are zero, MASE is best if every forecast is zero. Squared errors aim at the mean."""
        if name is None and self.has_many:
            with suppress(DataError), collected_notices():  # Preparing the data will say all that.
                own = [e.value.values[:, : len(self.series.targets)] for e in self.reader.undivided()]
                zeros = [(values == 0).sum() > (~np.isnan(values)).sum() / 2 for values in own]
                name = "msse" if sum(zeros) > len(zeros) / 4 else None
        return self.monitored(name)

    def target_state(self) -> dict[str, Any]:
        """A series is its own target, so a refit keeps the units and the window that the interval was measured with."""
        return self.state()

    def encode(self, example: Example) -> list[Row]:
        """A series is stored once. `origins` marks each step that a forecast can start at."""
        row = self.series.encode(example)
        origins = self.cutter.origins(row, example.value.first)
        # In the loss each series counts in its own deviation, so that a large one does not drown the others.
        deviation = np.ma.masked_invalid(self.cutter.targets_of(row)).std(0).filled(0)
        deviation = np.where(deviation > scores.ROUNDING, deviation, 1)
        return [row | {"origins": origins, "deviation": deviation}] if origins.any() else []

    def rows_to_score(self, example: Example, rows: list[Row]) -> list[Row]:
        return [row | self.cutter.to_score(example.value, row) for row in rows]

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """Each batch is an array of origins, as places among the steps of all series."""
        origins = np.flatnonzero(split.values["origins"])
        return self._in_batches(rng.permutation(origins) if rng else origins)

    def _in_batches(self, origins: np.ndarray) -> list[np.ndarray]:
        size = self.reader.rows_in_a_batch()
        return np.split(origins, range(size, len(origins), size))

    def collate(self, split: Split, item: Any, rng: Rng) -> Arrays:
        return self._for_network(self.cutter.stored(split, item, scored=rng is None))

    def _for_network(self, arrays: Arrays) -> Arrays:
        """The members of a blend all read the same window."""
        batch = {name: values.astype(np.float32) for name, values in arrays.items()}
        numbers = range(1, len(self.members) + 1)
        return batch | {member_prefix(number) + name: batch[name] for number in numbers for name in _INPUTS}

    def build(self) -> SequenceModel:
        from framework.models.forecaster import Forecaster

        embedding, encoder, _ = self.build_reader()
        series = self.series.describe()
        positions = embedding.output_length() or series.lookback
        head = self.build_head("head", "horizon", encoder.output_width, series, positions)
        return Forecaster(embedding, encoder, head, series.targets)

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        real = ~batch["future"].isnan()
        errors = (model(batch).float() * batch["scale"] - batch["future"].nan_to_num()) * real / batch["deviation"]
        return Loss(errors.abs().pow(self.power).sum(), real.sum(), len(errors))

    def _forecast(self, outputs: np.ndarray, arrays: Arrays) -> np.ndarray:
        return np.maximum(self.blend(outputs * arrays["scale"], arrays), arrays["floor"])

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        arrays = _exact(batch)
        forecast, future = self._forecast(self.outputs(model, batch)["logits"], arrays), arrays["future"]
        tally = self._sums(forecast, arrays) | {"windows": len(future)}
        if quick:
            return tally
        for name in (name for name in baselines.NAMES if name in arrays):
            tally |= scores.error_sums(arrays[name], arrays, f"{name}_")
        levels = self.levels or [LOWER, 0.5, UPPER]
        lower, upper, *others = self.interval.quantiles([LOWER, UPPER, *levels], forecast, arrays)
        tally["covered"] = int(((lower - scores.ROUNDING <= future) & (future <= upper + scores.ROUNDING)).sum())
        tally["pinball"] = scores.pinball(np.stack(others), levels, future)
        return tally | {"errors": [sampled_errors(forecast, arrays)]}

    def _sums(self, forecast: np.ndarray, arrays: Arrays) -> Tally:
        losses = (abs(forecast - arrays["future"]) / arrays["deviation"])[~np.isnan(arrays["future"])] ** self.power
        sums = scores.error_sums(forecast, arrays) | scores.weight_sums(arrays)
        return sums | {"loss": float(losses.sum()), "terms": len(losses)}

    def metrics(self, tally: Tally) -> Metrics:
        return scores.metrics_of(tally, self.series.deviation[: len(self.series.targets)])

    def calibrate(self, tally: Tally) -> bool:
        if "errors" in tally:
            series = tally["series"] / len(self.series.targets)
            self.interval.calibrate(np.concatenate(tally["errors"]), tally["windows"], series)
        return "errors" in tally

    def _sample(self, split: Split) -> np.ndarray:
        origins = np.flatnonzero(split.values["origins"])
        return origins[self.cutter.sampled(split, origins)]

    def outputs_to_blend(self, model: Network, split: Split) -> np.ndarray:
        """A network's outputs for those validation windows that a blend is chosen on."""
        batches = (self.collate(split, item, None) for item in self._in_batches(self._sample(split)))
        return np.concatenate([self.outputs(model, self.backend(model).place(batch))["logits"] for batch in batches])

    def choose_blend(self, outputs: Sequence[np.ndarray], split: Split, metric: str) -> tuple[list[float], Metrics]:
        """The share of each network, and of each baseline that has any."""
        batches = [_exact(self.collate(split, item, None)) for item in self._in_batches(self._sample(split))]
        arrays = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        names = [name for name in baselines.NAMES if name in arrays]
        shares = choose_shares(
            [*(arrays[name] for name in names), *(own * arrays["scale"] for own in outputs)],
            lambda forecast: self.metrics(self._sums(np.maximum(forecast, arrays["floor"]), arrays))[metric],
            1 + (split.values["windows"].mean() - 1) / self.series.horizon,
        )
        return shares[len(names) :], {name: share for name, share in zip(names, shares, strict=False) if share}

    def blend_in(self, shares: Metrics) -> None:
        """Give baselines these shares of each forecast."""
        self.blend.restore(shares)

    def better_baseline(self, metrics: Metrics, metric: str) -> str | None:
        """The best baseline, if it beats the model."""
        own = {name: metrics[f"{name}_{metric}"] for name in baselines.NAMES if f"{name}_{metric}" in metrics}
        return min((name for name in own if own[name] < metrics[metric]), key=own.__getitem__, default=None)

    def _with_future(self, example: Example) -> Series:
        """A series up to the end of its horizon, which starts after its last target."""
        field, series = self.series, example.value
        if not (end := self.reader.observed_steps(series)):
            raise DataError(f"{example.origin} has no value of {', '.join(field.targets)} to go on from.")
        series = series.continued(field.horizon).until(end + field.horizon, end)
        unknown = np.argwhere(np.isnan(series.values[end:, field.width - len(field.known) :]))
        for step, column in unknown[:1]:
            raise DataError(
                f'{example.origin} has no "{field.known[column]}" for {series.written_times()[end + step]}. It is '
                f"known in advance, so the series must end in {counted(field.horizon, 'row')} with it and no target."
            )
        return series

    def _window(self, example: Example) -> tuple[Series, Arrays]:
        series = self._with_future(example)
        row = self.series.encode(replace(example, value=series))
        return series, self.cutter.latest(series, row, self.blend.shares.keys() & smoothing.METHODS)

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        """For each series its `steps`, which a model hands out one by one."""
        series, windows = zip(*map(self._window, examples), strict=True)
        arrays = {name: np.concatenate([window[name] for window in windows]) for name in windows[0]}
        inputs = self.backend(model).place(self._for_network({name: arrays[name] for name in _INPUTS}))
        forecast = self._forecast(self.outputs(model, inputs)["logits"], arrays)
        bands = np.stack([forecast, *self.interval.quantiles([LOWER, UPPER, *self.levels], forecast, arrays)])
        bands = np.where(abs(bands - arrays["zero"]) > scores.ROUNDING, bands - arrays["zero"], 0)
        bands = np.moveaxis(bands * self.series.deviation[: len(self.series.targets)], 0, 2)
        return [{"steps": self._steps(one, band.tolist())} for one, band in zip(series, bands, strict=True)]

    def _steps(self, series: Series, bands: list[list[list[float]]]) -> list[Prediction]:
        steps = []
        for time, band in zip(series.written_times()[series.first :], bands, strict=True):
            step = {"time": time} if series.id is None else {"id": series.id, "time": time}
            middle, lower, upper, *others = (dict(zip(self.series.targets, values, strict=True)) for values in band)
            step |= {"prediction": middle, "lower": lower, "upper": upper}
            steps.append(
                step | {"quantiles": dict(zip(map(str, self.levels), others, strict=True))} if others else step
            )
        return steps

    def notices(self, example: Example) -> list[str]:
        steps, lookback = self.reader.observed_steps(example.value), self.series.lookback
        if steps >= lookback:
            return []
        return [f"{example.origin} is shorter than the {lookback:,} steps that the model reads. Expect less of it."]

    def lines(self, prediction: Prediction) -> list[Prediction]:
        shared = {name: value for name, value in prediction.items() if name != "steps"}
        return [step | shared for step in prediction["steps"]]

    def plot(self, examples: Sequence[Example], lines: Sequence[Prediction]) -> Any:
        from framework.tasks.forecast.report import forecast_figure

        histories = [example.value.until(self.reader.observed_steps(example.value)) for example in examples]
        return forecast_figure(histories, lines, max(self.series.lookback, 4 * self.series.horizon))

    def cases(self, example: Example) -> Iterator[Example]:
        """Forecasts that do not overlap. Each has the steps that it reads, and then a horizon with no targets."""
        field, series, count = self.series, example.value, len(self.series.targets)
        reach = max(4 * field.lookback, smoothing.fitted_steps(field.season))
        naive = self.cutter.naive_errors(series)[0] * field.deviation[:count]
        for origin in range(series.first or field.lookback, len(series) - field.horizon + 1, field.horizon):
            steps = slice(max(0, origin - reach), origin + field.horizon)
            values, true = series.values[steps].copy(), series.values[origin : steps.stop, :count]
            values[-field.horizon :, :count] = np.nan
            known = values[-field.horizon :, field.width - len(field.known) :]
            if not (np.isnan(true).all() or np.isnan(series.values[origin - 1, :count]).all() or np.isnan(known).any()):
                window = replace(series, values=values, times=series.times[steps], first=len(values) - field.horizon)
                place = f"{example.origin}, from {window.period()[0]}"
                yield Case(value=window, target=true, origin=place, naive_error=naive)

    def error(self, example: Example, prediction: Prediction) -> float:
        forecast = np.array(self.answers(example, prediction)[1])
        unit = self.series.deviation[: forecast.shape[1]]
        if self.has_many and isinstance(example, Case):  # As in MASE, or the worst would always be the largest.
            unit = np.where(example.naive_error > 0, example.naive_error, unit)
        return float(np.nanmean(abs(forecast - example.target) / unit))

    def answers(self, example: Example, prediction: Prediction) -> tuple[Any, Any]:
        return example.target.tolist(), [list(step["prediction"].values()) for step in prediction["steps"]]

    @classmethod
    def baselines_in(cls, metrics: Metrics) -> dict[str, Metrics]:
        return baselines.scored_in(metrics)

    def report(self, page: Section, outcomes: Sequence[Outcome]) -> None:
        from framework.tasks.forecast.report import add_forecasts, add_worst_series

        add_forecasts(page, outcomes, max(self.series.lookback, self.series.season))
        if self.has_many:
            add_worst_series(page, outcomes)

    def mistake(self, outcome: Outcome) -> dict[str, object]:
        return {"forecast": outcome.place, self.error_unit: f"{outcome.error:.3g}"}

    def inspected(self, example: Example) -> Arrays:
        window = self._window(example)[1]
        return {name: window[name].astype(np.float32) for name in _INPUTS}

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        if share := sum(self.blend.shares.values()):
            notice(f"Baselines make {share:.0%} of this forecast. The weights explain only the network's part.")
        steps = [place_of(target, self.series.horizon, "step")] if target else slice(None)
        which = f"step {target} of the forecast" if target else "the mean of the forecast"
        name = f'{which} of "{self.series.targets[0]}", in deviations of its window'
        return Question(name, self.inspected_windows(example), lambda forecast: forecast[:, steps, 0].mean(1))


def _exact(batch: Batch | Arrays) -> Arrays:
    """A batch without the network's inputs, in 64 bits."""
    return {name: as_array(values).astype(np.float64) for name, values in batch.items() if not name.endswith(_INPUTS)}
