"""Inside a model: a cell's gates over an input, and the gradient against distance."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from framework.core.traces import CellTrace
from framework.pictures.canvas import label, plain_axes, style
from framework.pictures.comparison import COLOURS

_UNITS, _MOST_LABELS = 24, 70


def gates_figure(trace: CellTrace, names: Sequence[str]) -> Figure:
    """A heat map for each gate and each part of the state, over the units whose state changes the most."""
    panels, memory = trace.gates | trace.state, list(trace.state.values())[-1]
    length, busiest = len(memory), np.argsort(-memory.std(0), kind="stable")[:_UNITS]
    with style():
        figure = Figure((min(15, max(5, 1.8 + 0.2 * length)), 1.2 + 1.25 * len(panels)), layout="constrained")
        figure.suptitle(f"encoder.{trace.layer}: the {len(busiest)} units that change the most", size=9)
        rows = figure.subplots(len(panels), squeeze=False, sharex=True)[:, 0]
        for axes, (name, values) in zip(rows, panels.items(), strict=True):
            shown = values[:, busiest] if values.shape == memory.shape else values[:, :_UNITS]
            largest = abs(shown).max() or 1
            colours, low, high = ("viridis", 0, 1) if name in trace.gates else ("RdBu_r", -largest, largest)
            image = axes.imshow(shown.T, cmap=colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
            axes.set(ylabel=name, yticks=[])
            figure.colorbar(image, ax=axes, pad=0.01)
        if len(names) == length:
            places = range(0, length, math.ceil(length / _MOST_LABELS))
            rows[-1].set_xticks(places, [label(names[place]) for place in places])
            for tick in rows[-1].get_xticklabels():
                tick.set_rotation(90 if len(tick.get_text()) > 1 else 0)
    return figure


def gradients_figure(curves: Mapping[str, np.ndarray]) -> Figure:
    """A line for each run, on a logarithmic scale. Where it ends early, the gradient is exactly zero."""
    with style():
        figure = Figure((7, 3.6 + 0.2 * math.ceil(len(curves) / 2)), layout="constrained")
        axes = figure.subplots()
        lines = []
        for norms, colour in zip(curves.values(), cycle(COLOURS), strict=False):
            lines += axes.plot(np.where(norms > 0, norms, np.nan), ".-", color=colour, linewidth=1.3, markersize=3)
        if any((norms > 0).any() for norms in curves.values()):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        plain_axes(axes, "positions back from the last", "size of the last state's gradient")
        figure.legend(lines, [label(name, 50) for name in curves], loc="outside lower center", ncols=2, frameon=False)
    return figure
