"""Time series in a table: to forecast, or to classify whole."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from framework.core.errors import DataError, OptionError
from framework.core.inputs import DataKind
from framework.core.messages import notice
from framework.core.options import Count, Natural, Positive, Rate, Share
from framework.core.registry import register
from framework.data.example import Example, Stream
from framework.data.reader import Reader
from framework.data.readers.table import Names, listed
from framework.data.series import Series
from framework.io.tables import Table, open_table

CalendarPart = Literal["minute", "hour", "weekday", "day", "month"]


@register("data", "series")
@dataclass(eq=False, kw_only=True)
class SeriesReader(Reader):
    """Time series in CSV, TSV, JSON Lines, Parquet or xlsx, with a row for each step.

    Options:
        time: The column of dates or numbers that orders the rows; with none they are taken as they stand.
        target: The columns to forecast, or those to classify a series by.
        past: Further columns whose past values help.
        known: Columns that are known in advance, such as a price or a holiday.
        id: The column that tells several series apart.
        label: With `task=classify`, the column with each series' class.
        horizon: How many steps to forecast; null is one season, or one step if the times are not dates.
        lookback: How many steps the model reads. Null is three horizons or two seasons, if the data is long
            enough; to classify, it is the longest training series.
        season: The steps after which the series repeats. Null is a day, a week or a year, as the dates suggest;
            without dates it is sought in the training rows.
        calendar: The parts of each future date that the model is told: any of `minute`, `hour`, `weekday`, `day`
            and `month`. True chooses by the frequency, and false gives none.
        val_share: The end of the series that is held out when there is no `val`: a share, or a number of steps.
            Null is a tenth. To classify, whole series are held out, and null is up to a quarter of a few.
        test_share: The same for a missing `test`. It comes after the validation steps.
        folds: Cross-validate by rolling origin: the later half of the steps is cut into this many stretches, and
            each is the test split of a model that has seen only what came before it.
        limit: Learn to forecast only the last so many training steps of each series, or classify so many series.
        steps: Use only the first so many steps of each series in `train`.
        frequency: The time between steps, as pandas names it (`h`, `D`, `B`, `MS`) or as a number; null detects it.
        repeats: How to merge rows of one time: by their `mean`, their `sum` or the `last`. Null refuses them.
        day_first: Whether 01/02/2024 is in February; null detects it, or asks.
        time_format: The spelling of the times, such as `%d.%m.%Y`; null detects it.
        columns: The names of the columns, for a file with no header.
        encoding: The files' encoding; null detects it.
        delimiter: What separates the fields; null detects it.
        quoted: Whether a quote that opens a field is quoting, not text; null detects it.
        decimal: The decimal mark of a number like 1,234; null detects it.
    """

    offers = ("future", "label")

    time: str | None = None
    target: Names = None
    past: Names = None
    known: Names = None
    id: str | None = None
    label: str | None = None
    horizon: Count | None = None
    lookback: Count | None = None
    season: Count | None = None
    calendar: bool | list[CalendarPart] = True
    val_share: Count | Share | None = None
    test_share: Natural | Rate = 0.0
    steps: Count | None = None
    frequency: str | Positive | None = None
    repeats: Literal["mean", "sum", "last"] | None = None
    day_first: bool | None = None
    time_format: str | None = None
    columns: list[str] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    decimal: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        # The `frequency`, `horizon` and `day_first` of the training data, which hold for every other file.
        self.trained: dict[str, Any] = {}

    @property
    def gives(self) -> DataKind:
        return "series"

    @property
    def value_columns(self) -> list[str]:
        """The columns of a series' values, in order."""
        return [*listed(self.target), *listed(self.past), *listed(self.known)]

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads."""
        return list(dict.fromkeys(filter(None, [self.id, self.time, *self.value_columns])))

    def check(self) -> None:
        forecasts = self.targets == "future"
        shares: Any = {name: 0.0 for name in ("val_share", "test_share") if isinstance(getattr(self, name), int)}
        Reader.check(replace(self, **shares))
        if forecasts and self.label:
            raise OptionError("label", "to classify whole series, add task=classify. To forecast, use data.target.")
        if not (self.target if forecasts else self.value_columns):
            raise OptionError("target", "name the columns of numbers, as in data.target=COLUMN.")
        if not (forecasts or (self.id and self.label)):
            raise OptionError("label" if self.id else "id", "to classify series, name both data.id and data.label.")
        for column in set(listed(self.known)) & set(listed(self.target)) | {self.label} & set(self.value_columns):
            raise OptionError("known" if forecasts else "label", f'the model would see the answer in "{column}".')
        if forecasts and self.val and self.test_share and not self.test:
            raise OptionError("test_share", "the test must come after data.val. Give it as a file, with data.test.")
        if forecasts and self.val and self.folds:
            raise OptionError("folds", "each fold validates on the steps just before its test. Leave out data.val.")
        self._check_idle(forecasts)
        if isinstance(self.frequency, str):
            from framework.data.frequencies import duration

            try:
                if duration(self.frequency) <= 0:
                    raise ValueError
            except ValueError:
                raise OptionError(
                    "frequency", f'"{self.frequency}" is none, such as 15min, h, D, B, W or MS.'
                ) from None

    def _check_idle(self, forecasts: bool) -> None:
        given = {name for name, value in vars(self).items() if value} - {"calendar"} | (
            {"calendar"} if isinstance(self.calendar, list) and self.calendar else set()
        )
        for name in sorted(given & {"calendar", "frequency", "repeats", "day_first", "time_format"}):
            if not self.time:
                raise OptionError(name, "it needs data.time.")
        only_other = {"label_map"} if forecasts else {"horizon", "season", "calendar", "frequency", "repeats", "steps"}
        for name in sorted(given & only_other):
            raise OptionError(name, f"it is for task={'classify' if forecasts else 'forecast'} only.")

    def identity(self) -> str:
        if self.val and self.targets == "future":  # The lookback may decide where its first window starts.
            return Reader.identity(replace(self, past=None, known=None, calendar=True, season=None))
        return Reader.identity(replace(self, past=None, known=None, calendar=True, season=None, lookback=None))

    def open(self, path: Path, wanted: list[str]) -> Table:
        """A file as a table, read with this reader's options."""
        return open_table(
            path, wanted, columns=self.columns, encoding=self.encoding, delimiter=self.delimiter, quoted=self.quoted
        )

    def read(self, *paths: Path) -> Iterator[Example]:
        return self.examples_in(self.open(paths[0], self.input_columns + listed(self.label)), self.label)

    def examples_in(self, table: Table, label: str | None = None) -> Iterator[Example]:
        """The series of a table."""
        from framework.data.formats.series_tables import SeriesTable

        rows = SeriesTable(table, self.time)
        rows.read(self.value_columns, self.id, label, self.decimal)
        rows.sort(self.time_format, self.day_first, self.trained.get("day_first"))
        self.trained.setdefault("day_first", rows.day_first)
        if self.targets == "future":
            rows.merge_repeats(self.repeats)
            frequency = rows.frequency(self.frequency, self.trained.get("frequency"))
            self.trained.setdefault("frequency", frequency)
            found: list[tuple[Series, Any]] = [(series, None) for series in rows.evenly_spaced(frequency)]
        else:
            found = [(series, label and rows.label(label, own)) for series, own in rows.as_recorded()]
        for series, target in found:
            origin = f'{table.name}, series "{series.id}"' if self.id else table.name
            yield Example(value=series, target=target, origin=origin)

    def split(self, name: str) -> Stream | None:
        if self.targets != "future" or name == "train" or not getattr(self, name):
            return super().split(name)
        return partial(iter, self._continuing(name))

    def divide(self, stream: Stream, val_share: float, test_share: float) -> dict[str, Stream]:
        """Cut all series at the same two times. A later split keeps what precedes it, as history."""
        examples = list(stream())
        if self.targets != "future":
            shares = (share / len(examples) if isinstance(share, int) else share for share in (val_share, test_share))
            return super().divide(partial(iter, examples), *shares)
        return self._divide_in_time(examples, val_share, test_share)

    def divide_fold(self, stream: Stream, val_share: float, folds: int, fold: int) -> dict[str, Stream]:
        if self.targets != "future":
            return super().divide_fold(partial(iter, list(stream())), val_share, folds, fold)
        return self._divide_in_time(list(stream()), val_share, 0.5 / folds, later_tests=folds - fold)

    def _divide_in_time(
        self, examples: list[Example], val_share: float, test_share: float, later_tests: int = 0
    ) -> dict[str, Stream]:
        from framework.data.frequencies import grid, season_of

        examples = [replace(e, value=e.value.until(self.steps or len(e.value))) for e in examples]
        examples = self._observed(examples)
        longest, frequency = max(len(e.value) for e in examples), examples[0].value.frequency
        horizon = self.trained.setdefault("horizon", self.horizon or min(season_of(frequency) or 1, longest // 8 or 1))
        val, test = self._held("val_share", val_share, longest), self._held("test_share", test_share, longest)
        unused = later_tests * test
        tails = (val + test + unused, test + unused, unused)  # The steps that follow each split.
        if longest - tails[0] <= horizon:
            raise DataError(
                f"The series has {longest:,} steps, of which {tails[0]:,} are held out. That leaves too few to learn "
                f"a horizon of {horizon:,}. Lower data.horizon, data.val_share or "
                f"data.{'folds' if self.folds else 'test_share'}, or add rows."
            )
        latest = max(e.value.times[-1] for e in examples)
        last_times = [grid(latest, frequency, -held - 1)[0] for held in tails]
        splits: dict[str, list[Example]] = {"train": [], "val": [], "test": []}
        for example in examples:
            series = example.value
            ends = [max(0, len(series) - held) for held in tails]
            if self.time:
                margin = 0 if isinstance(frequency, str) else frequency / 10  # Sums of fractions are not exact.
                ends = [int(series.times.searchsorted(t + margin if margin else t, "right")) for t in last_times]
            firsts = [max(0, ends[0] - (self.limit or ends[0])), *ends[:2]]
            for name, first, end in zip(splits, firsts, ends, strict=True):
                if end > first:
                    splits[name].append(replace(example, value=series.until(end, first)))
        return {name: partial(iter, found) for name, found in splits.items()}

    def _held(self, option: str, share: float, steps: int) -> int:
        horizon: int = self.trained["horizon"]
        if isinstance(share, int) and 0 < share < horizon:
            raise DataError(
                f"data.{option}: {share} steps cannot hold a forecast of {horizon}. Hold out at least that."
            )
        return share if isinstance(share, int) else max(horizon, round(share * steps)) if share else 0

    def observed_steps(self, series: Series) -> int:
        """How many steps there are up to the last that has a target. Any later ones are the future."""
        return len(np.trim_zeros(~np.isnan(series.values[:, : len(listed(self.target))]).all(1), "b"))

    def _observed(self, examples: list[Example]) -> list[Example]:
        return [replace(e, value=e.value.until(end)) for e in examples if (end := self.observed_steps(e.value))]

    @cached_property
    def _earlier(self) -> list[Example]:
        try:
            self._paths("train")
        except DataError:  # A saved model may be far from its training data.
            return []
        return self._observed(list(self._whole("train")())) if self.time and (self.train or self.generated) else []

    def _continuing(self, name: str) -> list[Example]:
        """A file that goes on from the earlier splits has those as its history, and only later steps are scored."""
        earlier = self._continuing("val") if name == "test" and self.val and self._earlier else []
        before = {example.value.id: example.value for example in self._earlier + earlier}
        examples = self._observed(list(self._whole(name)()))
        for example in examples:
            new, old = example.value, before.get(example.value.id)
            if old is None or new.times[-1] < old.times[0]:
                continue
            seen = int(new.times.searchsorted(old.times[-1], "right"))
            if seen == len(new):
                notice(
                    f"data.{name} has times of an earlier split. If it is the same series, its metrics are flattered."
                )
            elif seen:
                notice(f"data.{name} overlaps an earlier split, so only its later steps are scored.")
                example.value = replace(new, first=seen)
            elif old.continued(1).times[-1] == new.times[0]:
                values, times = np.concatenate([old.values, new.values]), old.times.append(new.times)
                example.value = replace(new, values=values, times=times, first=len(old))
        return examples


@register("data", "sales")
@dataclass(eq=False, kw_only=True)
class Sales(SeriesReader):
    """Generated: two years of daily sales in three shops, with a trend, a weekly season and promotions."""

    generated = True

    def generate(self) -> Iterator[Example]:
        rng, rows = np.random.default_rng(0), []
        for shop, size in {"north": 200, "centre": 900, "south": 60}.items():
            week = rng.uniform(0.8, 1.3, 7)
            for day in range(730):
                promotion = int(rng.random() < 0.1)
                level = size * (1 + day / 1000 + 0.1 * math.sin(day / 58))
                sales = level * week[day % 7] * (1 + 0.4 * promotion) * rng.normal(1, 0.04)
                rows.append([shop, str(np.datetime64("2023-01-01") + day), str(promotion), f"{sales:.0f}"])
        return self.examples_in(Table("sales", ["shop", "date", "promotion", "sales"], lambda: enumerate(rows, 1)))
