"""Time series in a table: to forecast, or to classify whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from framework.core.errors import DataError, OptionError
from framework.core.inputs import DataKind
from framework.core.messages import collected_notices, notice
from framework.core.options import Count, Natural, Positive, Rate, Share
from framework.core.registry import register
from framework.data.example import Example, Stream
from framework.data.formats.word_columns import WordColumn, find_words, flag_names
from framework.data.reader import Reader
from framework.data.readers.tabular import Names, TabularReader, listed, ranges
from framework.data.series import Series
from framework.io.tables import Table, open_grid

CalendarPart = Literal["minute", "hour", "weekday", "day", "month"]


@register("data", "series")
@dataclass(eq=False, kw_only=True)
class SeriesReader(TabularReader):
    """Time series in CSV, TSV, JSON Lines, Parquet or xlsx.

    Options:
        layout: Null is a row for each step. With `rows` each row is a series, and `id` or `label` names a column, or
            counts it from 0. With `columns` each column is one, or each of those in `target`.
        time: The column of dates or numbers that orders the rows; with none they are taken as they stand. A list
            joins several, such as a date and an hour.
        target: The columns to forecast, or those to classify a series by.
        past: Further columns whose past values help.
        known: Columns that are known in advance, such as a price or the kind of holiday.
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
    """

    offers = ("future", "label")

    layout: Literal["rows", "columns"] | None = None
    time: Names = None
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

    @property
    def gives(self) -> DataKind:
        return "series"

    @property
    def target_columns(self) -> list[str]:
        """With a `layout`, every series has one column of this name."""
        return ["value"] if self.layout else listed(self.target)

    @property
    def time_columns(self) -> list[str]:
        return listed(self.time)

    @property
    def number_columns(self) -> list[str]:
        return listed(self.target)

    @property
    def value_columns(self) -> list[str]:
        """The columns of a series' values, in order."""
        return [*self.target_columns, *listed(self.past), *listed(self.known)]

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads."""
        values = listed(self.target) if self.layout else self.value_columns
        return list(dict.fromkeys([*listed(self.id), *self.time_columns, *values]))

    def read_as(self, trained: dict[str, Any]) -> None:
        """Go by what a saved model knows of its training file. Splits that were read otherwise are read again."""
        if any(self.trained.get(name, value) != value for name, value in trained.items()):
            for cached in ("_parts", "_earlier", "undivided"):
                vars(self).pop(cached, None)
        self.trained = trained

    def as_numbers(self, columns: Sequence[str]) -> list[str]:
        """The names of the numbers that some columns give: a column of words has one for each."""
        words = self.trained.get("words", {})
        return [name for one in columns for name in (flag_names(one, words[one]) if one in words else [one])]

    def check(self) -> None:
        forecasts = self.targets == "future"
        shares: Any = {name: 0.0 for name in ("val_share", "test_share") if isinstance(vars(self)[name], int)}
        Reader.check(replace(self, **shares))
        self._check_layout(forecasts)
        if forecasts and self.label:
            raise OptionError("label", "to classify whole series, add task=classify. To forecast, use data.target.")
        if not (self.target_columns if forecasts else self.value_columns):
            raise OptionError("target", "name the columns of numbers, as in data.target=COLUMN.")
        if not (forecasts or ((self.id or self.layout) and self.label)):
            raise OptionError(
                "label" if self.id or self.layout else "id", "to classify series, name both data.id and data.label."
            )
        for column in set(listed(self.known)) & set(listed(self.target)) | {self.label} & set(self.value_columns):
            raise OptionError("known" if forecasts else "label", f'the model would see the answer in "{column}".')
        if forecasts and self.val and self.test_share and not self.test:
            raise OptionError("test_share", "the test must come after data.val. Give it as a file, with data.test.")
        if forecasts and self.val and self.folds:
            raise OptionError("folds", "each fold validates on the steps just before its test. Leave out data.val.")
        self._check_idle(forecasts)
        if isinstance(self.frequency, str):
            from framework.data.frequencies import is_valid

            if not is_valid(self.frequency):
                raise OptionError("frequency", f'"{self.frequency}" is none, such as 15min, h, D, B, W or MS.')

    def _check_layout(self, forecasts: bool) -> None:
        if self.layout == "columns" and not forecasts:
            raise OptionError("layout", "a series in a column has no place for its class. Give each a row.")
        idle = {"rows": ("time", "target", "past", "known", "columns", "footer"), "columns": ("id", "past", "known")}
        for name in idle.get(self.layout or "", ()):
            if vars(self)[name]:
                raise OptionError(name, f"it does not go with data.layout={self.layout}.")

    def _check_idle(self, forecasts: bool) -> None:
        given = {name for name, value in vars(self).items() if value} - {"calendar"} | (
            {"calendar"} if isinstance(self.calendar, list) and self.calendar else set()
        )
        for name in sorted(given & {"calendar", "frequency", "repeats", "day_first", "time_format"}):
            if not (self.time or self.layout == "rows"):
                raise OptionError(name, "it needs data.time.")
        only_other = {"label_map"} if forecasts else {"horizon", "season", "calendar", "frequency", "repeats", "steps"}
        for name in sorted(given & only_other):
            raise OptionError(name, f"it is for task={'classify' if forecasts else 'forecast'} only.")

    def identity(self) -> str:
        if self.val and self.targets == "future":  # The lookback may decide where its first window starts.
            return Reader.identity(replace(self, past=None, known=None, calendar=True, season=None))
        return Reader.identity(replace(self, past=None, known=None, calendar=True, season=None, lookback=None))

    def open(self, path: Path, wanted: list[str]) -> Table:
        if self.layout == "rows":
            return open_grid(path, self.encoding, self.delimiter, self.quoted)
        return super().open(path, wanted)

    def read(self, *paths: Path) -> Iterator[Example]:
        return self.examples_in(self.open(paths[0], self.input_columns + listed(self.label)), self.label)

    def _steps_in(self, table: Table, label: str | None) -> tuple[Table, list[str], str | None, str | None]:
        """A table with a row for each step, whatever the layout, and its columns of times, of ids and of labels."""
        from framework.data.formats import wide

        if self.layout == "columns":
            return wide.from_columns(table, self.time_columns, listed(self.target)), self.time_columns, wide.ID, None
        if self.layout == "rows":
            table = wide.from_rows(table, self.id, self.label, None if label else self.trained.get("classes", []))
            return table, [wide.TIME] if wide.TIME in table.header else [], wide.ID, label and wide.LABEL
        return table, self.time_columns, self.id, label

    def examples_in(self, table: Table, label: str | None = None) -> Iterator[Example]:
        """The series of a table."""
        from framework.data.formats.series_tables import SeriesTable

        table, times, id, label = self._steps_in(table, label)
        if "words" not in self.trained:
            self.trained["words"] = find_words(table, [*listed(self.past), *listed(self.known)])
        words = {name: WordColumn(table, name, known) for name, known in self.trained["words"].items()}
        numeric = [name for name in self.value_columns if name not in words]
        numbers = {name: self.numbers(table, name, numeric) for name in numeric}
        rows = SeriesTable(table, times)
        rows.read([words.get(name) or numbers[name] for name in self.value_columns], id, label)
        self.learn_decimals(table, list(numbers.values()))
        rows.sort(self.time_format, self.day_first, self.trained.get("order"))
        self.trained.setdefault("order", rows.order)
        if self.targets == "future":
            rows.merge_repeats(self.repeats)
            frequency = rows.frequency(self.frequency, self.trained.get("frequency"))
            self.trained.setdefault("frequency", frequency)
            found: list[tuple[Series, Any]] = [(series, None) for series in rows.evenly_spaced(frequency)]
        else:
            found = [(series, label and rows.label(label, own)) for series, own in rows.as_recorded()]
            self.trained.setdefault("classes", sorted({target for _, target in found if target and self.layout}))
        for series, target in found:
            origin = f'{table.name}, series "{series.id}"' if id else table.name
            yield Example(value=series, target=target, origin=origin)

    @cached_property
    def undivided(self) -> Stream:
        """A table is read whole before it gives its first series, so those to forecast are kept, with their notices."""
        whole = self._whole("train")

        @cache
        def read() -> tuple[list[Example], dict[str, None]]:
            with collected_notices() as notices:
                return list(whole()), notices

        def again() -> Iterator[Example]:
            examples, notices = read()
            for text in notices:
                notice(text)
            return iter(examples)

        return again if self.targets == "future" else whole

    def split(self, name: str) -> Stream | None:
        if self.targets != "future" or name == "train" or not self.sources[name]:
            return super().split(name)
        return partial(iter, self._continuing(name))

    def train_with_val(self) -> Stream:
        """A series that validation continues is one series again, so that windows may lie across the cut."""
        if self.targets != "future":
            return super().train_with_val()
        joined, apart = {example.value.id: example for example in self._parts["train"]()}, []
        for example in self.read_split("val"):
            new, old = example.value, joined.get(example.value.id)
            if old and new.first == len(old.value) and new.times[0] == old.value.times[0]:
                joined[new.id] = replace(example, value=replace(new, first=old.value.first))
            else:
                apart.append(example)
        return partial(iter, [*joined.values(), *apart])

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

    def overview(self, split: str) -> dict[str, Any]:
        series: list[Series] = [example.value for example in self.read_split(split)]
        values = np.concatenate([one.values[one.first :] for one in series])
        first, last = min(series, key=lambda one: one.times[one.first]), max(series, key=lambda one: one.times[-1])
        times = {"series": len(series), "first": first.period()[0], "last": last.period()[1]}
        if self.targets == "future":
            gaps = np.isnan(values[:, : len(self.target_columns)]).all(1).sum()
            times |= {"frequency": first.frequency, "gaps": int(gaps)}
        return {"times": times, "ranges": ranges(self.as_numbers(self.value_columns), values)}

    def observed_steps(self, series: Series) -> int:
        """How many steps there are up to the last that has a target. Any later ones are the future."""
        return len(np.trim_zeros(~np.isnan(series.values[:, : len(self.target_columns)]).all(1), "b"))

    def _observed(self, examples: list[Example]) -> list[Example]:
        return [replace(e, value=e.value.until(end)) for e in examples if (end := self.observed_steps(e.value))]

    @cached_property
    def _earlier(self) -> list[Example]:
        try:
            self._paths("train")
        except DataError:  # A saved model may be far from its training data.
            return []
        return self._observed(list(self.undivided())) if self.time and (self.train or self.generated) else []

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
