"""Attention weights as heat maps, or laid over the image that was attended to."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from framework.core.traces import AttentionMap
from framework.pictures.canvas import label, style

_PARTS = {
    "encoder": "self-attention",
    "decoder": "decoder self-attention",
    "cross": "attention to the source",
    "pooling": "pooling",
}
_INCHES_PER_TOKEN, _LARGEST_PANEL, _MOST_LABELS, _PANELS_ACROSS = 0.2, 14.0, 70, 4


def attention_figure(maps: Sequence[AttentionMap], heads: Sequence[int | None] | None = None) -> Figure:
    """A panel for each head of each map. Heads count from 1, and None stands for their mean."""
    panels = [(found, head) for found in maps for head in heads or range(1, len(found.weights) + 1)]
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    width, height = np.max([_panel_size(found) for found in maps], 0)
    with style():
        figure = Figure((across * width + 0.7, down * height), dpi=110, layout="constrained")
        for number, (found, head) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, number)
            weights = found.weights.mean(0) if head is None else found.weights[head - 1]
            which = ", mean of heads" if head is None else f", head {head}"
            axes.set_title(f"{_PARTS[found.part]}\nlayer {found.layer}{which * (len(found.weights) > 1)}", size=9)
            (_heat_map if found.image is None else _overlay)(axes, found, weights)
        if maps[0].image is None:
            figure.colorbar(figure.axes[0].images[0], ax=figure.axes, shrink=0.7 / down**0.5, label="weight")
    return figure


def _panel_size(found: AttentionMap) -> tuple[float, float]:
    if found.image is not None:
        return 2.6, 3.0
    width, height = (min(_LARGEST_PANEL, _INCHES_PER_TOKEN * len(side)) for side in (found.keys, found.queries))
    return max(2.4, width + 1.0), height + 1.5


def _heat_map(axes: Axes, found: AttentionMap, weights: np.ndarray) -> None:
    # The root spreads the colours over small weights, which is all that a long sequence has.
    axes.imshow(weights, cmap="Blues", norm=PowerNorm(0.6, 0, 1), aspect="auto", interpolation="nearest")
    for names, set_ticks in ((found.keys, axes.set_xticks), (found.queries, axes.set_yticks)):
        places = range(0, len(names), math.ceil(len(names) / _MOST_LABELS))
        set_ticks(places, [label(names[place]) for place in places])
    for tick in axes.get_xticklabels():
        tick.set_rotation(90 if len(tick.get_text()) > 1 else 0)


def _overlay(axes: Axes, found: AttentionMap, weights: np.ndarray) -> None:
    """Where the class token looks or, if there is none, where all queries look on average."""
    assert found.image is not None and found.grid is not None
    extra = weights.shape[1] - math.prod(found.grid)
    heat = (weights[0] if extra else weights.mean(0))[extra:].reshape(found.grid)
    height, width, channels = found.image.shape
    extent = (0.0, float(width), float(height), 0.0)
    axes.imshow(found.image if channels == 3 else found.image[..., 0], cmap="gray", extent=extent)
    axes.imshow(heat, cmap="inferno", alpha=0.55, vmin=0, extent=extent, interpolation="bilinear")
    axes.set_axis_off()
