"""A line chart that the browser draws. It needs no plotting library, and its text keeps its size at any width."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from framework.core.messages import in_digits

_MOST_DOTS = 40


class Line(NamedTuple):
    """Values along the chart. NaN leaves a gap."""

    name: str
    places: Sequence[float]
    values: Sequence[float]


class Band(NamedTuple):
    """An interval along the chart."""

    name: str
    places: Sequence[float]
    lower: Sequence[float]
    upper: Sequence[float]


class Chart:
    """All positions are percentages, from the left and from the top. `ticks` name places; by default round ones."""

    def __init__(
        self,
        title: str,
        lines: Sequence[Line],
        band: Band | None = None,
        ticks: Mapping[float, str] | None = None,
        across: str = "",
    ) -> None:
        self.title, self.lines, self.band, self.across = title, lines, band, across
        values = [value for line in lines for value in line.values] + ([*band.lower, *band.upper] if band else [])
        self._left, self._right = _extent([place for line in lines for place in line.places], 0.02)
        self._bottom, self._top = _extent(values, 0.06)
        ticks = ticks or _round_ticks(self._left, self._right, whole=True)
        self.ticks = [(self._x(place), text) for place, text in ticks.items()]
        self.levels = [(self._y(value), text) for value, text in _round_ticks(self._bottom, self._top).items()]

    def _x(self, place: float) -> float:
        return round(100 * (place - self._left) / (self._right - self._left), 2)

    def _y(self, value: float) -> float:
        return round(100 * (self._top - value) / (self._top - self._bottom), 2)

    def _points(self, places: Sequence[float], values: Sequence[float]) -> list[str | None]:
        pairs = zip(places, values, strict=True)
        return [f"{self._x(place)},{self._y(value)}" if math.isfinite(value) else None for place, value in pairs]

    def path(self, line: Line) -> str:
        """A line as SVG."""
        stretches = groupby(self._points(line.places, line.values), bool)
        return "".join(f"M{' '.join(map(str, points))}h0" for is_known, points in stretches if is_known)

    def dots(self, line: Line) -> str:
        """Its points as SVG, if they are few."""
        points = self._points(line.places, line.values)
        return "".join(f"M{point}h0" for point in points if point and len(points) <= _MOST_DOTS)

    def outline(self, band: Band) -> str:
        """A band as SVG."""
        points = self._points(band.places, band.upper) + self._points(band.places, band.lower)[::-1]
        return f"M{' '.join(filter(None, points))}Z"


def _extent(values: Sequence[float], margin: float) -> tuple[float, float]:
    known = [value for value in values if math.isfinite(value)] or [0.0]
    low, high = min(known), max(known)
    room = margin * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1.0
    return low - room, high + room


def _round_ticks(low: float, high: float, whole: bool = False) -> dict[float, str]:
    """Two to five multiples of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if 5 * factor * power >= high - low)
    step = max(step, 1.0) if whole else step
    ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return {tick: in_digits(tick, step, 1) for tick in ticks}
