"""A model as boxes and arrows, with each part's shape and size."""

from collections.abc import Sequence
from itertools import pairwise

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from framework.core.traces import Layer
from framework.pictures.canvas import label, style

# The parts that stand beside the main line, each with those that it may feed.
_BESIDE = {"columns": ("join", "head"), "join": ("decoder",), "target_embedding": ("decoder",), "sentence_head": ()}
_MOST_LINES, _GAP, _WIDTH, _INCHES_PER_LINE = 14, 2, 4.6, 0.19


def diagram_figure(layers: Sequence[Layer]) -> Figure:
    """A box for each top-level part, which lists the layers in it. Data flows down."""
    boxes: dict[str, list[Layer]] = {}
    for layer in layers:
        boxes.setdefault(layer.name.strip().partition(".")[0], []).append(layer)
    places: dict[str, tuple[int, int, int]] = {}  # Each box's column, top and bottom, in lines.
    ends = [0, 0]  # Where each column is free.
    for name, inside in boxes.items():
        column = int(name in _BESIDE)
        feeders = [places[other][2] + _GAP for other in places if name in _BESIDE.get(other, ())]
        top = max([ends[column], *feeders, *[places["head"][1] if name == "sentence_head" else 0]])
        places[name] = (column, top, top + 1 + min(len(inside), _MOST_LINES + 1))
        ends[column] = places[name][2] + _GAP
    main = [name for name in boxes if name not in _BESIDE]
    arrows = [*pairwise(main), *[("encoder", "sentence_head")] * ("sentence_head" in boxes)]
    arrows += [(name, fed) for name in boxes for fed in [f for f in _BESIDE.get(name, ()) if f in boxes][:1]]
    columns = 1 + bool(ends[1])
    with style():
        figure = Figure((_WIDTH * columns, _INCHES_PER_LINE * (max(ends) + 1)))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, columns), ylim=(max(ends) - 1, -2))
        axes.set_axis_off()
        total = sum(inside[0].parameters for inside in boxes.values())
        axes.text(columns / 2, -1, f"{total:,} parameters", ha="center", va="center")
        for name, (column, top, bottom) in places.items():
            axes.add_patch(
                Rectangle((column + 0.04, top), 0.92, bottom - top, facecolor="#eaf2fa", edgecolor="#0072b2")
            )
            inside = boxes[name]
            for line, layer in enumerate(inside[:_MOST_LINES], 1):
                font = {"va": "center", "size": 9 if line == 1 else 7.5, "color": "#005085" if line == 1 else "black"}
                own = layer.name.strip().removeprefix(f"{name}.")
                axes.text(column + 0.06 + 0.02 * (line > 1), top + line, label(f"{own}: {layer.kind}", 48), font)
                axes.text(column + 0.94, top + line, f"{layer.parameters:,}", font, ha="right")
            if len(inside) > _MOST_LINES:
                axes.text(column + 0.08, bottom - 1, f"and {len(inside) - _MOST_LINES} more", va="center", size=7.5)
            axes.text(column + 0.52, bottom + 0.7, inside[0].shape, va="center", size=8, color="0.3")
        for source, fed in arrows:
            (column, _, bottom), (other, top, _) = places[source], places[fed]
            end, bend = (
                ((0.96, top + 1), "angle,angleA=90,angleB=0") if column > other else ((other + 0.5, top), "arc3")
            )
            arrow = {"arrowstyle": "->", "color": "0.3", "connectionstyle": bend}
            axes.annotate("", end, (column + 0.5, bottom), arrowprops=arrow)
    return figure
