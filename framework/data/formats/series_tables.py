"""A table's rows as series: grouped by id, sorted by time, and evenly spaced."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.data import frequencies
from framework.data.example import alike_labels, label_key
from framework.data.formats.word_columns import FLAGS, WordColumn
from framework.data.frequencies import Frequency, duration
from framework.data.series import Series
from framework.io.numbers import NumberColumn
from framework.io.tables import Table
from framework.io.time_spellings import join_time
from framework.io.times import Order, looks_like_date, read_times

_EXCEL_DAYS = (25_569, 55_153)  # The years 1970 to 2050, as a spreadsheet counts days.
_SPARSEST = 10  # A series is refused if filling its gaps would make it so many times longer.
_UNEVEN = "Mend the time, set data.frequency, or leave data.time out to take the rows as evenly spaced."


@dataclass
class SeriesTable:
    """The cells that a series is made of, for all rows. `groups` has the rows of each id, sorted by time."""

    table: Table
    time_columns: Sequence[str]
    lines: list[int] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)  # Those of the time, the id and the label.

    @property
    def time(self) -> str:
        """What the time's column or columns are called; empty if there are none."""
        return '" and "'.join(self.time_columns)

    def read(self, columns: Sequence[NumberColumn | WordColumn], id: str | None, label: str | None) -> None:
        """Go through the table once."""
        table, numbers = self.table, array("d")
        positions = {name: table.position(name) for name in (*self.time_columns, id, label) if name}
        self.cells = {name: [] for name in positions}
        for line, cells in table.rows():
            if not (self.lines or self.time):
                self._notice_dates(cells)
            self.lines.append(line)
            for column in columns:
                cell = cells[column.position]
                if isinstance(column, WordColumn):
                    numbers.extend(column.read(cell, line))
                else:
                    numbers.append(FLAGS[flag] if (flag := cell.strip().lower()) in FLAGS else column.read(cell, line))
            for name, position in positions.items():
                self.cells[name].append(cells[position].strip())
        if not self.lines:
            raise DataError(f"{table.name} has no rows.")
        for name, own in self.cells.items():
            if name != label and "" in own:
                raise DataError(f'{table.name}, line {self.lines[own.index("")]} has no "{name}". Fill or remove it.')
        if len(self.time_columns) > 1:
            parts = zip(*(self.cells[name] for name in self.time_columns), strict=True)
            self.cells[self.time] = [join_time(own, self.time_columns) for own in parts]
        self.numeric = [name for one in columns for name in (one.names if isinstance(one, WordColumn) else [one.name])]
        self.values = np.array(numbers).reshape(len(self.lines), -1)
        ids = pd.Series(self.cells[id] if id else [""] * len(self.lines), dtype=object).str.normalize("NFC")
        if alike := alike_labels(ids.unique()):
            notice(f"{table.name}: the ids {alike} are separate series. If they mean the same, spell them alike.")
        rows_of = ids.groupby(ids).indices
        self.groups = {name if id else None: rows_of[name] for name in ids.unique()}  # In the order of the file.
        self.times, self.zone = pd.Index(ids.groupby(ids).cumcount() + 1), ""
        self.order: Order | None = None
        self._notice_missing()

    def _notice_dates(self, cells: list[str]) -> None:
        if names := [name for name, cell in zip(self.table.header, cells, strict=True) if looks_like_date(cell)]:
            notice(
                f'{self.table.name}: the rows are taken in the order of the file. To use "{names[0]}", set data.time.'
            )

    def _notice_missing(self) -> None:
        for name, missing in zip(self.numeric, np.isnan(self.values).T, strict=True):
            if missing.all():
                raise DataError(f'{self.table.name}: the column "{name}" is empty.')
            # Empty cells at the end of a series are the future, not holes.
            holes = np.concatenate([rows[: len(np.trim_zeros(~missing[rows], "b"))] for rows in self.groups.values()])
            if len(holes := holes[missing[holes]]):
                count, line = counted(len(holes), "value"), self.lines[holes.min()]
                notice(f'{self.table.name}: "{name}" lacks {count}, first at line {line}. The last value stands in.')

    def where(self, row: int) -> str:
        """A row's time, for messages."""
        return f'{self.table.name}, line {self.lines[row]}: "{self.cells[self.time][row][:60]}" in column "{self.time}"'

    def sort(self, form: str | None, day_first: bool | None, usual: Order | None) -> None:
        """Read the times, and put each group's rows in their order."""
        if not self.time:
            return
        self.times, self.zone, self.order = read_times(self.cells[self.time], self.where, form, day_first, usual)
        times = self.times.to_numpy()
        if times.dtype.kind != "M" and _EXCEL_DAYS[0] < times.min() <= times.max() < _EXCEL_DAYS[1]:
            notice(f"{self.where(0)} is read as a number. If it is a date of Excel's, save the column as dates.")
        early = [row for rows in self.groups.values() for row in rows[1:][times[rows[1:]] < times[rows[:-1]]][:1]]
        if early:
            notice(f"{self.where(min(early))} is earlier than the row before it, so the rows are sorted by time.")
            self.groups = {name: rows[np.argsort(times[rows], kind="stable")] for name, rows in self.groups.items()}

    def label(self, column: str, rows: np.ndarray) -> str:
        """The one label of a series, which may stand in any or all of its rows."""
        found = {label_key(self.cells[column][row]): row for row in rows[::-1] if self.cells[column][row]}
        if len(found) != 1:
            problem = "a second label" if found else "no label"
            line = self.lines[max(found.values(), default=rows[0])]
            raise DataError(f'{self.table.name}, line {line}: this series has {problem} in "{column}". It needs one.')
        return self.cells[column][found.popitem()[1]]

    def merge_repeats(self, how: str | None) -> None:
        """Leave one row for each time of a series."""
        times, dropped = self.times.to_numpy(), []
        for name, rows in self.groups.items():
            again = np.append(False, times[rows[1:]] == times[rows[:-1]])
            if not again.any():
                continue
            if how:
                grouped = pd.DataFrame(self.values[rows]).groupby(np.cumsum(~again))
                self.values[rows[~again]] = grouped.agg(how).where(grouped.count() > 0)
            for before, row in () if how else zip(rows[np.roll(again, -1)], rows[again], strict=True):
                if not np.array_equal(self.values[before], self.values[row], equal_nan=True):
                    raise DataError(
                        f"{self.where(row)} repeats the time of line {self.lines[before]}, with other values. If the "
                        "file has several series, name their column with data.id. Otherwise set data.repeats to "
                        "mean, sum or last."
                    )
            self.groups[name] = rows[~again]
            dropped += rows[again].tolist()
        if dropped:
            what = f"merged by their {how}" if how else "dropped as copies"
            notice(f"{self.where(min(dropped))} is repeated. Such rows are {what}: {len(dropped):,} in all.")

    def frequency(self, given: Frequency | None, trained: Frequency | None) -> Frequency:
        """The frequency that was given, or the one that most times fit. It must be like the one in training."""
        series = [self.times[rows] for rows in self.groups.values()]
        if (known := given or trained) and isinstance(known, str) != (self.times.dtype.kind == "M"):
            kind = "dates" if isinstance(known, str) else "numbers"
            raise DataError(f"{self.where(0)} does not go with the frequency {known}, which is for {kind}.")
        if given:
            return given
        found = frequencies.candidates(series)
        if trained and found and not any(0.8 < duration(one) / duration(trained) < 1.25 for one in found):
            raise DataError(f"{self.table.name} has the frequency {found[0]}, but the training data has {trained}.")
        found = [trained, *found] if trained else found or ["D" if self.times.dtype.kind == "M" else 1]
        best = found[0]
        if len(set(found)) > 1:
            self._refuse_sparse(best)
            best = min(found, key=lambda one: sum((frequencies.places(times, one) < 0).sum() for times in series[:100]))
        if best != trained and (hours := frequencies.hours_of(best)):
            notice(
                f"{self.table.name} has rows only on {hours}, and so will its forecasts. To count the other times as "
                f"missing, set data.frequency={str(best).split()[0]}."
            )
        return best

    def _refuse_sparse(self, frequency: Frequency) -> None:
        for rows in self.groups.values():
            if frequencies.span(self.times[rows], frequency) > _SPARSEST * len(rows) + 100:
                after = np.diff(self.times[rows].to_numpy()).argmax() + 1
                raise DataError(
                    f"{self.where(rows[after])} is far later than the time before it, at line "
                    f"{self.lines[rows[after - 1]]}: at the frequency {frequency}, nearly all steps are missing. "
                    f"{_UNEVEN}"
                )

    def evenly_spaced(self, frequency: Frequency) -> list[Series]:
        """Each series, with missing values for the steps that have no row."""
        self._refuse_sparse(frequency)
        series, gaps, added = [], [], 0
        for name, rows in self.groups.items():
            places = frequencies.places(self.times[rows], frequency)
            if (wrong := (places < 0) | (np.diff(places, prepend=-1) == 0)).any():
                odd = 0 if len(rows) > 2 and wrong[1:].all() else wrong.argmax()
                raise DataError(f"{self.where(rows[odd])} lies between two steps of frequency {frequency}. {_UNEVEN}")
            values = np.full((places[-1] + 1, self.values.shape[1]), np.nan)
            values[places] = self.values[rows]
            gaps += rows[1:][np.diff(places) > 1][:1].tolist()
            added += len(values) - len(rows)
            times = frequencies.grid(self.times[rows[0]], frequency, len(values))
            series.append(Series(values, times, frequency, name, self.zone))
        if gaps:
            notice(
                f"{self.where(min(gaps))} follows a gap. At the frequency {frequency}, no row stands for "
                f"{counted(added, 'step')}. They count as missing values; if they mean zero, add rows that say so."
            )
        return series

    def as_recorded(self) -> list[tuple[Series, np.ndarray]]:
        """Each series with its rows, whatever the time between them."""
        return [
            (Series(self.values[rows], self.times[rows], id=name, zone=self.zone), rows)
            for name, rows in self.groups.items()
        ]
