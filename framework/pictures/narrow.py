"""Any figure of plots, laid out again for a phone."""

import textwrap

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from framework.pictures.canvas import style

_WIDTH, _PANEL_HEIGHT, _LINE_HEIGHT = 3.7, 2.3, 0.2  # In inches.
_CHARACTERS = 44  # That fit across.


def make_narrow(figure: Figure) -> bool:
    """Put the panels in one column, with the legend below. False if that is needless, or would spoil an image."""
    places = [axes.get_subplotspec() for axes in figure.axes]
    is_plain = places and None not in places and not (figure.subfigs or any(axes.images for axes in figure.axes))
    if figure.get_figwidth() < 1.2 * _WIDTH or not is_plain:
        return False
    panels = list(dict.fromkeys(places))  # Twin axes share one.
    grid, lines = figure.add_gridspec(len(panels), 1), 0
    for axes, place in zip(figure.axes, places, strict=True):
        axes.set_subplotspec(grid[panels.index(place)])
    with style():
        for legend in list(figure.legends):
            names = [textwrap.fill(text.get_text(), _CHARACTERS) for text in legend.get_texts()]
            across = max(1, _CHARACTERS // (max(map(len, names), default=0) + 7))
            title, handles = (
                legend.get_title().get_text(),
                [handle or Line2D([], []) for handle in legend.legend_handles],
            )
            legend.remove()
            figure.legend(handles, names, loc="outside lower center", ncols=across, frameon=False, title=title)
            lines += 1 + bool(title) + sum(name.count("\n") + 1 for name in names) // across
    figure.set_layout_engine("constrained")
    figure.set_size_inches(_WIDTH, _PANEL_HEIGHT * len(panels) + _LINE_HEIGHT * lines)
    return True
