"""The pictures of a comparison: learning curves, and quality against cost or a swept number."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from framework.pictures.canvas import label, plain_axes, style

# Okabe and Ito's colours, which colour-blind readers can tell apart, with a brown for their yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a4b1e", "#000000")
_GREY = "#a0a7ae"


class Contender(NamedTuple):
    """One row of a leaderboard."""

    name: str
    histories: Sequence[Sequence[Mapping[str, float]]]  # For each seed, its validations.
    score: float
    margin: float  # Half of its interval.
    parameters: float
    seconds: float


class Point(NamedTuple):
    """A contender's score at one value of a swept number."""

    value: float
    score: float
    margin: float


def curves_figure(contenders: Sequence[Contender], monitor: str) -> Figure:
    """The monitored metric and the losses against steps, for the best few."""
    shown = list(zip(contenders, COLOURS, strict=False))
    metrics = list(dict.fromkeys([monitor, "val/loss", "train/loss"]))
    names = [f"{rank}. {label(contender.name, 110)}" for rank, (contender, _) in enumerate(shown, 1)]
    across = max(1, min(len(names), 130 // (max(map(len, names)) + 8)))
    with style():
        figure = Figure((10, 3.2 + 0.2 * math.ceil(len(names) / across)), layout="constrained")
        for axes, metric in zip(figure.subplots(1, len(metrics)), metrics, strict=True):
            for contender, colour in reversed(shown):  # The best is drawn last, on top.
                for history in contender.histories:
                    steps, values = ([point.get(key, math.nan) for point in history] for key in ("step", metric))
                    marker = "o" if len(history) < 4 else None
                    axes.plot(steps, values, color=colour, linewidth=1.1, alpha=0.8, marker=marker, markersize=3)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            _finish(axes, "step", metric)
            _zoom(axes)
        lines = [Line2D([], [], color=colour, linewidth=2) for _, colour in shown]
        figure.legend(lines, names, loc="outside lower center", ncols=across, frameon=False)
    return figure


def _zoom(axes: Axes) -> None:
    """Let the first tenth of each curve leave the picture: its steep part would flatten where they differ."""
    curves = [np.asarray(line.get_ydata(), float) for line in axes.lines]
    settled = [value for curve in curves for value in curve[len(curve) // 10 :] if math.isfinite(value)]
    if settled and (room := 0.06 * (max(settled) - min(settled))):
        axes.set_ylim(min(settled) - room, max(settled) + room)


def cost_figure(contenders: Sequence[Contender], monitor: str) -> Figure:
    """The monitored metric against parameters and against training time."""
    with style():
        figure = Figure((10, 3.2), layout="constrained")
        panels = {
            "parameters": [contender.parameters for contender in contenders],
            "training seconds": [contender.seconds for contender in contenders],
        }
        for axes, (title, costs) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for index, contender in reversed(list(enumerate(contenders))):
                colour, place = COLOURS[index] if index < len(COLOURS) else _GREY, (costs[index], contender.score)
                axes.errorbar(*place, contender.margin or None, fmt="o", color=colour, capsize=3, linewidth=1)
                if index < len(COLOURS):
                    axes.annotate(str(index + 1), place, (6, 3), textcoords="offset points", color=colour)
            if max(costs) > 10 * min(costs) > 0:
                axes.set_xscale("log")
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
                axes.xaxis.set_minor_formatter(NullFormatter())
            plain = StrMethodFormatter("{x:g}")
            axes.xaxis.set_major_formatter(EngFormatter(sep="") if title == "parameters" else plain)
            axes.margins(0.1)
            _finish(axes, title, monitor)
    return figure


def axis_figure(lines: Mapping[str, Sequence[Point]], across: str, metric: str) -> Figure:
    """A metric against a swept number, with a line and a band for each of the first few contenders."""
    with style():
        figure = Figure((7, 3.6), layout="constrained")
        axes, drawn = figure.subplots(), []
        for points, colour in zip(lines.values(), COLOURS, strict=False):
            values, scores, margins = np.array(sorted(points), float).T
            drawn += axes.plot(values, scores, "o-", color=colour, linewidth=1.4, markersize=4)
            axes.fill_between(values, scores - margins, scores + margins, color=colour, alpha=0.15, linewidth=0)
            axes.vlines(values, scores - margins, scores + margins, color=colour, alpha=0.4, linewidth=1)
        if metric.endswith(("accuracy", "f1", "exact_match")):  # An interval from few seeds may pass what is possible.
            axes.set_ylim(*np.clip(axes.get_ylim(), -0.02, 1.02))
        ticks = sorted({point.value for points in lines.values() for point in points})
        if ticks[-1] >= 8 * ticks[0] > 0:
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
        if len(ticks) <= 8:
            axes.set_xticks(ticks)
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if ticks[-1] >= 10_000 else StrMethodFormatter("{x:.4g}"))
        _finish(axes, label(across, 60), metric)
        names = [label(name, 36) for name in lines]
        figure.legend(drawn, names[: len(drawn)], loc="outside right upper", frameon=False)
    return figure


def _finish(axes: Axes, across: str, up: str) -> None:
    plain_axes(axes, across, up)
    axes.ticklabel_format(axis="y", useOffset=False)
