"""An axis of dates whose labels never overlap, however narrow the figure is made."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

_LEAST_INCHES = 0.5  # From one label to the next.


class _SpacedDates(AutoDateLocator):
    """matplotlib's own ticks ignore the width, and may fall on both the 29th and the 1st. The later one stays."""

    def __init__(self, axes: Axes) -> None:
        super().__init__()
        self._axes = axes

    def __call__(self) -> Sequence[float]:
        start, end = self._axes.get_xlim()
        least = _LEAST_INCHES * self._axes.figure.dpi / self._axes.bbox.width * (end - start)
        kept: list[float] = []
        for tick in reversed(super().__call__()):
            if start <= tick <= end and (not kept or kept[-1] - tick >= least):
                kept.append(tick)
        return kept[::-1]


def dates_across(axes: Axes) -> None:
    """Label the horizontal axis briefly, with the year and the month in its corner."""
    axes.xaxis.set_major_locator(locator := _SpacedDates(axes))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
