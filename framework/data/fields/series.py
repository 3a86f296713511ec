"""Series to numbers: whole ones to classify, or windows to forecast from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import DataError
from framework.core.messages import notice
from framework.core.registry import Part, register
from framework.core.series_input import SeriesInput
from framework.data.buckets import to_bucket
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.field import Attribution, InputField, Windows, ragged_mask
from framework.data.fields.series_form import SeriesForm
from framework.data.fields.series_rows import SeriesConverter
from framework.data.reader import Reader
from framework.data.readers.series import SeriesReader
from framework.data.readers.tabular import listed
from framework.data.series import Series
from framework.data.store import Row, padded
from framework.text import Usage

_CALENDAR = {"minute": 60, "hour": 24, "weekday": 7, "day": 31, "month": 12}  # How many values each part takes.
# What the reader keeps of the training file, and what stands for nothing.
_TRAINED: dict[str, Any] = {"frequency": None, "order": None, "decimals": {}, "words": {}, "classes": []}
_IN_PANDAS = {"weekday": "day_of_week"}


@register("input", "series")
class SeriesField(InputField):
    """Learns each column's mean and deviation from the training steps, and settles the sizes of a window."""

    libraries = ("pandas",)

    def __init__(self, reader: SeriesReader) -> None:
        self.reader, self.forecasts = reader, reader.targets == "future"
        self.targets = reader.target_columns
        self.mean, self.deviation = np.zeros(self.width), np.ones(self.width)
        self.lookback, self.horizon, self.season = reader.lookback or 64, reader.horizon or 1, 1
        self.calendar: list[str] = []
        self.signed = True  # Whether training had a target below zero.

    @property
    def names(self) -> list[str]:
        """The numbers of a step."""
        return self.reader.as_numbers(self.reader.value_columns)

    @property
    def known(self) -> list[str]:
        """The last of those, which are known in advance."""
        return self.reader.as_numbers(listed(self.reader.known))

    @property
    def width(self) -> int:
        """How many numbers a step has."""
        return len(self.names)

    @classmethod
    def for_task(cls, reader: Reader, parts: Mapping[str, Part[Any]], usage: Usage) -> "SeriesField":
        return cls(cast(SeriesReader, reader))

    def describe(self) -> SeriesInput:
        """What the embedding and the head need to know."""
        if not self.forecasts:
            return SeriesInput(self.lookback, self.width)
        ahead = len(self.known) + sum(_CALENDAR[part] for part in self.calendar)
        columns = 1 + self.width - len(self.targets)
        return SeriesInput(self.lookback, columns, self.horizon, len(self.targets), ahead, self.season, self.calendar)

    def fit(self, examples: Iterable[Example]) -> None:
        """Gather the statistics, and choose what the config leaves open."""
        from framework.data.frequencies import calendar_of, season_of

        reader, series = self.reader, [example.value for example in examples]
        values, longest = np.concatenate([one.values for one in series]), max(series, key=len)
        for name in np.array(self.names)[np.isnan(values).all(0)]:
            raise DataError(f'The column "{name}" has no value in the training rows.')
        self.mean, self.deviation = np.nanmean(values, 0), np.nanstd(values, 0)
        self.deviation[self.deviation <= 1e-12 * abs(self.mean)] = 1
        if not self.forecasts:
            self.lookback = reader.lookback or len(longest)
            return
        self.horizon, self.signed = reader.trained["horizon"], bool((values[:, : len(self.targets)] < 0).any())
        self.season = reader.season or season_of(longest.frequency) or _season_in(longest)
        wanted = max(3 * self.horizon, 2 * self.season, 16)
        self.lookback = reader.lookback or max(1, min(wanted, (len(longest) - self.horizon) // 2))
        if self.lookback + self.horizon > len(longest):
            raise DataError(
                f"data.lookback: {self.lookback:,} steps and a horizon of {self.horizon:,} do not fit in the "
                f"{len(longest):,} training steps. Lower it, or leave it out."
            )
        chosen = calendar_of(longest.frequency, len(longest)) if reader.calendar is True else reader.calendar
        self.calendar = list(chosen or ())
        if self.calendar and not isinstance(longest.frequency, str):
            raise DataError("data.calendar: the times are numbers, not dates.")

    def state(self) -> Any:
        """The statistics and the sizes."""
        sizes = {name: getattr(self, name) for name in ("lookback", "horizon", "season", "calendar", "signed")}
        statistics = {"mean": self.mean.tolist(), "deviation": self.deviation.tolist()}
        return sizes | statistics | {name: self.reader.trained.get(name, none) for name, none in _TRAINED.items()}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave. The reader then reads other files as it did the training data."""
        for name in ("lookback", "horizon"):
            if getattr(self.reader, name) not in (None, state[name]):
                raise DataError(f"data.{name}: this model was built for {state[name]}. Train another to change it.")
        self.reader.read_as({name: state[name] for name in ("horizon", *_TRAINED)})
        if len(state["mean"]) != self.width:
            raise DataError(f"This model reads {len(state['mean'])} columns, but the data names {self.width}.")
        self.lookback, self.horizon, self.calendar = state["lookback"], state["horizon"], state["calendar"]
        self.season, self.signed = self.reader.season or state["season"], state["signed"]
        self.mean, self.deviation = np.array(state["mean"]), np.array(state["deviation"])
        self.reader.trained["means"] = dict(zip(self.names, state["mean"], strict=True))

    def encode(self, example: Example) -> Row:
        """The standardized `series`, step after step. To forecast, the parts of its date follow each step's values."""
        series = example.value
        values = (series.values - self.mean) / self.deviation
        if self.forecasts:  # In 64 bits, because a small series may vary little beside the deviation of all.
            parts = [
                getattr(series.times, _IN_PANDAS.get(part, part)).to_numpy() % _CALENDAR[part] for part in self.calendar
            ]
            return {"series": np.column_stack([values, *parts]).ravel()}
        return {"series": carried_forward(values[None, -self.lookback :]).astype(np.float32).ravel()}

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> Row:
        values = padded([row["series"] for row in rows]).reshape(len(rows), -1, self.width)
        return {"series": values, "steps": np.array([len(row["series"]) // self.width for row in rows], np.int64)}

    def bucketed(self, batch: Arrays) -> Arrays:
        return {} if self.forecasts else {"series": to_bucket(batch["series"], longest=self.lookback)}

    def converter(self, reader: Reader) -> SeriesConverter:
        return SeriesConverter(self.reader)

    def form(self, converter: Converter, columns: Mapping[str, Any]) -> SeriesForm:
        return SeriesForm(self.converter(self.reader), self.state())

    def windows(self, example: Example) -> Windows:
        """They overlap, so that each is as long as training's. With `data.lookback`, only the end was asked for."""
        series = example.value
        if self.reader.lookback or len(series) <= self.lookback:
            return [(example, 1.0)]
        starts = np.linspace(0, len(series) - self.lookback, math.ceil(len(series) / self.lookback)).round().astype(int)
        stretches = (slice(start, start + self.lookback) for start in starts)
        pieces = (replace(series, values=series.values[steps], times=series.times[steps]) for steps in stretches)
        return [(replace(example, value=piece), 1 / len(starts)) for piece in pieces]

    def is_empty(self, example: Example) -> bool:
        return bool(np.isnan(example.value.values).all())

    def left_out(self, example: Example) -> str:
        length = len(example.value)
        return f"The model read only the last {self.lookback:,} of {length:,} steps." if length > self.lookback else ""

    def explain(self, example: Example, windows: Sequence[Attribution]) -> dict[str, Any]:
        """A forecast's steps count back from -1, the last that it read, and those of a whole series from 1."""
        found = [window.of_values("series") for window in windows]
        length = len(found[0]) if len(found) == 1 else len(example.value)
        weights = np.zeros((length, self.width))
        for start, own in zip(
            np.linspace(0, length - len(found[0]), len(found)).round().astype(int), found, strict=True
        ):
            weights[start : start + len(own)] += own
        steps = enumerate(weights.tolist(), -length if self.forecasts else 1)
        return {
            "steps": [
                {"step": step, "column": column, "weight": weight}
                for step, row in steps
                for column, weight in zip(self.names, row, strict=True)
            ]
        }

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        if self.forecasts:
            shapes = {"ahead": (self.horizon, self.describe().ahead), "series": (self.lookback, self.width)}
            return {name: rng.standard_normal((rows, *shape), np.float32) for name, shape in shapes.items()}
        real = ragged_mask(rows, min(self.lookback, length * max(1, self.lookback // 16)), rng)
        values = rng.standard_normal((*real.shape, self.width), np.float32)
        return {"series": values * real[..., None], "steps": real.sum(1)}

    def free_lengths(self) -> dict[str, str]:
        return {} if self.forecasts else {"series": "length"}

    def steps_of(self, stored: np.ndarray) -> np.ndarray:
        """A view of encoded values as (step, column)."""
        return stored.reshape(-1, self.width + len(self.calendar))

    def floor(self, past: np.ndarray) -> np.ndarray:
        """The least forecast for steps (window, step, column): zero, encoded, unless anything was ever below it."""
        count = len(self.targets)
        zero = -self.mean[:count] / self.deviation[:count]
        below = (past[..., :count] < zero - 1e-9).any(1, keepdims=True)
        return np.where(self.signed | below, -np.inf, zero)

    def standardized(
        self, past: np.ndarray, future: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        """A model's inputs from steps (window, step, column), and each target's level and scale in each window.

        Taking those out makes a window late in a trend look like an early one (Kim et al., 2022). A known column
        keeps its own scale, since it may be constant until the day that matters.
        """
        # With the steps last in memory, the sums below are several times quicker.
        past = np.ascontiguousarray(past[:, -self.lookback :, : self.width].swapaxes(1, 2)).swapaxes(1, 2)
        seen = ~np.isnan(past)
        count = seen.sum(1, keepdims=True)
        level = past.sum(1, keepdims=True, where=seen) / count.clip(1)
        centred = past - level
        scale = np.where(count, (np.square(centred).sum(1, keepdims=True, where=seen) / count.clip(1)) ** 0.5, 1)
        known = slice(self.width - len(self.known), self.width)
        scale[..., known] = 1
        series = carried_forward(centred / scale.clip(1e-12))
        dates = future[..., self.width :].astype(int)
        ahead = [future[..., known] - level[..., known]]
        ahead += [np.eye(_CALENDAR[part])[dates[..., index]] for index, part in enumerate(self.calendar)]
        inputs = {"series": series, "ahead": np.nan_to_num(np.concatenate(ahead, -1))}
        return inputs, level[..., : len(self.targets)], scale[..., : len(self.targets)]


def carried_forward(values: np.ndarray) -> np.ndarray:
    """In (window, step, column), the last value stands in for a missing one, and before any, zero does."""
    if not (missing := np.isnan(values)).any():
        return values
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(values.shape[1])[:, None]), 1)
    return np.nan_to_num(np.take_along_axis(values, latest, 1))


def _season_in(series: Series) -> int:
    """The lag at which the first target's changes repeat best, if they clearly do; otherwise 1."""
    changes = np.nan_to_num(np.diff(series.values[-5000:, 0]))
    changes -= changes.mean()
    likeness = np.correlate(changes, changes, "full")[len(changes) - 1 :][: len(changes) // 3 + 1]
    # A smooth series is like itself at every short lag. A season comes after the likeness has once been lost.
    likeness[1 : np.argmax(likeness <= 0)] = 0
    if len(likeness) < 3 or likeness[2:].max() <= likeness[0] * max(0.2, 3 / len(changes) ** 0.5):
        return 1
    season = 2 + int(likeness[2:].argmax())
    notice(f"The series seems to repeat every {season} steps. If it does not, set data.season.")
    return season
