"""Cutting series into the windows that a forecast is made from."""

from collections.abc import Iterable

import numpy as np

from framework.core.arrays import Arrays
from framework.data.fields.series import SeriesField
from framework.data.series import Series
from framework.data.store import Row, Split
from framework.tasks.forecast import baselines, intervals, scores, smoothing

_SAMPLED_ERRORS, _FEWEST_SAMPLED = 300_000, 200  # So many errors and windows are enough for an interval or a blend.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fall in step with no season.


class Windows:
    """A series is stored once, and a window is known by its *origin*: the first step that it forecasts.

    A window's targets and forecasts are all relative to its level, in deviations of the training rows.
    """

    def __init__(self, field: SeriesField) -> None:
        self.field, self.count = field, len(field.targets)

    @property
    def zero(self) -> np.ndarray:
        """Where each target is zero in its own units."""
        return -self.field.mean[: self.count] / self.field.deviation[: self.count]

    def targets_of(self, row: Row) -> np.ndarray:
        """(step, target)."""
        return self.field.steps_of(row["series"])[:, : self.count]

    def origins(self, row: Row, first: int) -> np.ndarray:
        """For each step, whether a forecast from it has something to read and something to be compared with."""
        field, targets = self.field, self.targets_of(row)
        last = len(targets) - field.horizon
        # A short series starts before its first window is full, or it would have few windows or none.
        steps = np.arange(first or max(1, min(field.lookback, (last + 1) // 2)), last + 1)
        seen = np.append(0, np.cumsum((~np.isnan(targets)).sum(1)))
        usable = (seen[steps + field.horizon] > seen[steps]) & (seen[steps] > seen[(steps - field.lookback).clip(0)])
        origins = np.zeros(len(targets), bool)
        origins[steps[usable]] = True
        return origins

    def naive_errors(self, series: Series) -> np.ndarray:
        """What scales a series' errors comes from its history or, if none is set apart, from all of it."""
        history = series.values[: series.first or len(series), : self.count]
        return scores.naive_errors(history / self.field.deviation[: self.count], self.field.season)

    def to_score(self, series: Series, row: Row) -> Row:
        """What scoring needs beside a stored row."""
        origins, targets = np.flatnonzero(row["origins"]), self.targets_of(row)
        summaries = self._summaries(series, targets, int(origins[0]), smoothing.METHODS)
        weights = scores.weights(targets, origins, self.field.horizon, self.naive_errors(series))
        added = summaries | {"weights": weights, "windows": np.array([len(origins)])}
        return {name: values.ravel() for name, values in added.items()}

    def _summaries(self, series: Series, targets: np.ndarray, first: int, methods: Iterable[str]) -> Arrays:
        """What is known after each step of all before it, as (step, target, ...). They run to the series' end."""
        season, columns = self.field.season, series.values[:, : self.count].T
        found = {name: np.stack([smoothing.states(name, own, first, season) for own in columns], 1) for name in methods}
        return found | {"habits": intervals.habits(targets, self.zero, season, self.field.lookback)[first - 1 :]}

    def stored(self, split: Split, origins: np.ndarray, scored: bool) -> Arrays:
        """A batch of windows, whose origins are places among the steps of all series."""
        field, count = self.field, self.count
        steps, starts = field.steps_of(split.values["series"]), split.offsets["origins"]
        owners = np.searchsorted(starts, origins, "right") - 1
        past, future = self._past(steps, origins, starts[owners]), steps[origins[:, None] + np.arange(field.horizon)]
        batch, level, scale = field.standardized(past, future)
        batch |= {"scale": scale, "future": future[..., :count] - level}
        batch["deviation"] = split.values["deviation"].reshape(-1, 1, count)[owners]
        if not (scored and "weights" in split.values):
            return batch
        recent, ahead = {}, starts[owners + 1] - origins
        for name, reach in (dict.fromkeys(smoothing.METHODS, field.season) | {"habits": 1}).items():
            width = len(smoothing.STATE) if name in smoothing.METHODS else 3
            ends = split.offsets[name][owners + 1] // (count * width)
            recent[name] = split.values[name].reshape(-1, count, width)[(ends - ahead)[:, None] + np.arange(-reach, 0)]
        batch["sampled"] = self.sampled(split, origins)
        batch["weights"] = split.values["weights"].reshape(-1, 3, count)[owners]
        return batch | self._beside(past, level, recent)

    def sampled(self, split: Split, origins: np.ndarray) -> np.ndarray:
        """Which windows are among those that stand for a large split."""
        wanted = max(_FEWEST_SAMPLED, _SAMPLED_ERRORS / (self.field.horizon * self.count))
        return origins * _GOLDEN % 1 < wanted / split.values["windows"].sum()

    def latest(self, series: Series, row: Row, methods: Iterable[str]) -> Arrays:
        """The batch of one window that goes on from step `first` of a series, with only these methods of smoothing."""
        steps, first = self.field.steps_of(row["series"]), series.first
        past = self._past(steps, np.array([first]), np.array([0]))
        batch, level, scale = self.field.standardized(past, steps[None, first:])
        summaries = self._summaries(series.until(first), steps[:first, : self.count], first, methods)
        recent = {name: values[None] for name, values in summaries.items()}
        return batch | {"scale": scale} | self._beside(past, level, recent)

    def _past(self, steps: np.ndarray, origins: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The steps before each origin. Those before the start of its series are missing."""
        places = origins[:, None] + np.arange(-max(self.field.lookback, self.field.season), 0)
        past = steps.take(places.clip(0), 0)
        past[places < starts[:, None]] = np.nan
        return past

    def _beside(self, past: np.ndarray, level: np.ndarray, recent: Arrays) -> Arrays:
        """All that a forecast is made of, other than the network's outputs."""
        field, zero = self.field, self.zero - level
        found = {"zero": zero, "floor": field.floor(past) - level, "habits": recent["habits"]}
        for name in recent.keys() & smoothing.METHODS:
            forecast = zero + smoothing.extrapolated(recent[name], field.horizon) / field.deviation[: self.count]
            found[name] = np.maximum(forecast, found["floor"])
        return found | baselines.naive(past[..., : self.count] - level, field.season, field.horizon)
