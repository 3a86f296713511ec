"""The next steps of a time series."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from framework.core.arrays import Arrays, as_array
from framework.core.errors import DataError
from framework.core.messages import counted
from framework.core.registry import register
from framework.data import Example
from framework.data.fields.series import SeriesField, carried_forward
from framework.data.readers.series import SeriesReader
from framework.data.series import Series
from framework.data.store import Row, Split
from framework.tasks.backends import Network
from framework.tasks.batches import Parts, Rng
from framework.tasks.forecast.intervals import Interval
from framework.tasks.questions import Question, place_of
from framework.tasks.reporting import Outcome, Prediction, Section
from framework.tasks.task import Loss, Metrics, Tally, Task

if TYPE_CHECKING:
    from torch import nn

    from framework.models import SequenceModel
    from framework.nn import Batch

_NAIVE = {"last_value_": "last value", "last_season_": "last season"}
_KEPT_ERRORS = 20_000  # Of a batch, for the interval.


@register("task", "forecast")
class Forecast(Task):
    """Predict the next `data.horizon` steps of a series, with an 80% interval.

    `mse` and `mae` are in the data's units, and the `scaled` ones in deviations of the training rows.

    Options:
        error: Train on the `squared` error, which aims at the mean; or on the `absolute` one, which aims at the
            median and minds outliers less.
    """

    targets = "future"
    needs = "a series to continue"
    error_unit: str = "scaled absolute error"
    predicts = "horizon"
    rows_are_examples, needs_tensors, answers_in_rows = False, False, True
    reader: SeriesReader

    def __init__(self, parts: Parts, *, error: Literal["squared", "absolute"] = "squared") -> None:
        super().__init__(parts)
        self.reports = dict.fromkeys(("scaled_mse", "scaled_mae", "mse", "mae", "loss"), False)
        self.series: SeriesField = self.fields["series"]
        self.interval = self.fields["interval"] = Interval(len(self.series.targets))
        self.power = 2 if error == "squared" else 1

    def encode(self, example: Example) -> list[Row]:
        """A series is stored once. `origins` marks each step that a forecast can start at."""
        field, series = self.series, example.value
        row = self.encode_inputs(example)
        targets = np.ma.masked_invalid(field.steps_of(row["series"])[:, : len(field.targets)])
        last = len(series) - field.horizon
        # A short series starts before its first window is full, or it would have few windows or none.
        steps = np.arange(series.first or max(1, min(field.lookback, (last + 1) // 2)), last + 1)
        seen = np.append(0, np.cumsum(targets.count(1)))
        usable = (seen[steps + field.horizon] > seen[steps]) & (seen[steps] > seen[(steps - field.lookback).clip(0)])
        origins = np.zeros(len(series), bool)
        origins[steps[usable]] = True
        # In the loss each series counts in its own deviation, so that a large one does not drown the others.
        deviation = targets.std(0).filled(0)
        return (
            [row | {"origins": origins, "deviation": np.where(deviation > 1e-12, deviation, 1)}] if usable.any() else []
        )

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """Each batch is an array of origins, as places among the steps of all series."""
        origins, size = np.flatnonzero(split.values["origins"]), self.reader.batch_size
        return np.split(rng.permutation(origins) if rng else origins, range(size, len(origins), size))

    def collate(self, split: Split, item: Any, rng: Rng) -> Arrays:
        field, count = self.series, len(self.series.targets)
        steps, starts = field.steps_of(split.values["series"]), split.offsets["origins"]
        owners = np.searchsorted(starts, item, "right") - 1
        past = self._past(steps, item, starts[owners])
        future = steps[item[:, None] + np.arange(field.horizon)]
        batch, level, scale = field.standardized(past, future)
        batch |= {"scale": scale, "future": future[..., :count] - level}
        batch["deviation"] = split.values["deviation"].reshape(-1, 1, count)[owners]
        if rng is None:
            history = carried_forward(past[..., :count] - level)
            batch["floor"], batch["last_value"] = field.floor(past) - level, history[:, -1:]
            batch["last_season"] = history[:, np.arange(field.horizon) % field.season - field.season]
        return _floats(batch)

    def _past(self, steps: np.ndarray, origins: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The steps before each origin. Those before the start of its series are missing."""
        places = origins[:, None] + np.arange(-max(self.series.lookback, self.series.season), 0)
        past = steps.take(places.clip(0), 0)
        past[places < starts[:, None]] = np.nan
        return past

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

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        scale, future = _exact(batch["scale"]), _exact(batch["future"])
        forecast = np.maximum(self.outputs(model, batch)["logits"] * scale, _exact(batch["floor"]))
        real = ~np.isnan(future)
        losses = (abs(forecast - future) / _exact(batch["deviation"]))[real] ** self.power
        tally: Tally = {"loss": float(losses.sum()), "terms": len(losses), "windows": len(future)}
        naive = () if quick else ("last_value", "last_season")[: 1 + (self.series.season > 1)]
        forecasts = {"": forecast} | {f"{name}_": _exact(batch[name]) for name in naive}
        errors = {name: abs(values - future) for name, values in forecasts.items()}
        for name, own in errors.items():  # A sum for each target.
            tally |= {f"{name}mse": np.nansum(own**2, (0, 1)), f"{name}mae": np.nansum(own, (0, 1))}
        if not quick:
            own = errors[""]
            tally["covered"] = int((own <= scale * self.interval.half_widths(self.series.horizon)).sum())
            tally["errors"] = [(own / np.where(scale > 1e-12, scale, np.nan))[:: 1 + own.size // _KEPT_ERRORS]]
        return tally

    def metrics(self, tally: Tally) -> dict[str, float]:
        deviation, metrics = self.series.deviation[: len(self.series.targets)], {}
        for scaled, unit in (("", deviation), ("scaled_", 1)):
            for metric, power in (("mse", 2), ("mae", 1)):
                for name in (name for name in ("", "last_value_", "last_season_") if name + metric in tally):
                    metrics[name + scaled + metric] = float((tally[name + metric] * unit**power).sum() / tally["terms"])
        coverage = {"coverage": tally["covered"] / tally["terms"]} if "covered" in tally else {}
        return metrics | coverage | {"loss": tally["loss"] / tally["terms"]}

    def calibrate(self, tally: Tally) -> bool:
        self.interval.calibrate(np.concatenate(tally["errors"]), tally["windows"])
        return True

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

    def _window(self, example: Example) -> tuple[Series, np.ndarray, np.ndarray]:
        series = self._with_future(example)
        steps = self.series.steps_of(self.encode_inputs(replace(example, value=series))["series"])
        return series, self._past(steps, np.array([series.first]), np.array([0]))[0], steps[series.first :]

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        """For each series its `steps`, which a model hands out one by one."""
        field, count = self.series, len(self.series.targets)
        series, past, future = zip(*map(self._window, examples), strict=True)
        inputs, level, scale = field.standardized(np.stack(past), np.stack(future))
        middle = level + scale * self.outputs(model, self.backend(model).place(_floats(inputs)))["logits"]
        floor = field.floor(np.stack(past))
        middle, margin = np.maximum(middle, floor), scale * self.interval.half_widths(field.horizon)
        bands = field.mean[:count] + field.deviation[:count] * np.stack([middle, middle - margin, middle + margin], 2)
        bands = np.maximum(bands, np.where(np.isfinite(floor), 0, -np.inf)[:, :, None])
        return [{"steps": self._steps(one, band.tolist())} for one, band in zip(series, bands, strict=True)]

    def _steps(self, series: Series, bands: list[list[list[float]]]) -> list[Prediction]:
        steps = []
        for time, band in zip(series.written_times()[series.first :], bands, strict=True):
            step = {"time": time} if series.id is None else {"id": series.id, "time": time}
            for name, values in zip(("prediction", "lower", "upper"), band, strict=True):
                step[name] = dict(zip(self.series.targets, values, strict=True))
            steps.append(step)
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
        for origin in range(series.first or field.lookback, len(series) - field.horizon + 1, field.horizon):
            steps = slice(max(0, origin - max(field.lookback, field.season)), origin + field.horizon)
            values, true = series.values[steps].copy(), series.values[origin : steps.stop, :count]
            values[-field.horizon :, :count] = np.nan
            known = values[-field.horizon :, field.width - len(field.known) :]
            if not (np.isnan(true).all() or np.isnan(series.values[origin - 1, :count]).all() or np.isnan(known).any()):
                window = replace(series, values=values, times=series.times[steps], first=len(values) - field.horizon)
                yield Example(value=window, target=true, origin=f"{example.origin}, from {window.period()[0]}")

    def error(self, example: Example, prediction: Prediction) -> float:
        forecast = np.array(self.answers(example, prediction)[1])
        return float(np.nanmean(abs(forecast - example.target) / self.series.deviation[: forecast.shape[1]]))

    def answers(self, example: Example, prediction: Prediction) -> tuple[Any, Any]:
        return example.target.tolist(), [list(step["prediction"].values()) for step in prediction["steps"]]

    @classmethod
    def baselines_in(cls, metrics: Metrics) -> dict[str, Metrics]:
        found = {
            name: {key.replace(prefix, ""): value for key, value in metrics.items() if prefix in key}
            for prefix, name in _NAIVE.items()
        }
        return {name: own for name, own in found.items() if own}

    def report(self, page: Section, outcomes: Sequence[Outcome]) -> None:
        from framework.tasks.forecast.report import add_forecasts

        add_forecasts(page, outcomes)

    def mistake(self, outcome: Outcome) -> dict[str, object]:
        return {"forecast": outcome.place, self.error_unit: f"{outcome.error:.3g}"}

    def inspected(self, example: Example) -> Arrays:
        _, past, future = self._window(example)
        return _floats(self.series.standardized(past[None], future[None])[0])

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        steps = [place_of(target, self.series.horizon, "step")] if target else slice(None)
        which = f"step {target} of the forecast" if target else "the mean of the forecast"
        name = f'{which} of "{self.series.targets[0]}", in deviations of its window'
        return Question(name, self.inspected_windows(example), lambda forecast: forecast[:, steps, 0].mean(1))


def _floats(arrays: Arrays) -> Arrays:
    return {name: values.astype(np.float32) for name, values in arrays.items()}


def _exact(values: Any) -> np.ndarray:
    return as_array(values).astype(np.float64)
