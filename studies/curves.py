"""A study's result: lines over places, as a table and as a figure."""

from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import Any, Literal

from matplotlib.figure import Figure


@dataclass
class Curves:
    """One panel: for each line and each place on it, a value for every seed.

    The places are `steps` at equal distances, numbers on a `log` scale, or `names`, which no line joins.
    """

    across: str
    up: str
    title: str = ""
    places: Literal["steps", "log", "names"] = "steps"
    digits: int = 1
    lines: dict[str, dict[Any, list[float]]] = field(default_factory=dict)

    def add(self, line: str, place: object, value: float) -> None:
        """Record one run. Places keep the order in which they first come."""
        self.lines.setdefault(line, {}).setdefault(place if self.places == "log" else str(place), []).append(value)


def tabulate(curves: Curves) -> str:
    """Markdown, with every seed's value."""
    places = list(dict.fromkeys(place for line in curves.lines.values() for place in line))
    places = sorted(places) if curves.places == "log" else places
    corner = ", ".join(filter(None, (curves.title, curves.across)))
    rows = [[corner, *(str(place).replace("\n", ", ") for place in places)], ["---"] * (1 + len(places))]
    for name, line in curves.lines.items():
        rows.append([name, *(" / ".join(f"{v:.{curves.digits}f}" for v in line.get(place, ())) for place in places)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(panels: list[Curves], path: Path) -> None:
    """The mean of the seeds, in a band from the lowest to the highest. Panels share their lines' names."""
    figure = Figure((5.2 + 2.2 * len(panels), 3.6), dpi=110, layout="constrained")
    for axes, curves in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
        for (name, line), marker in zip(curves.lines.items(), cycle("os^vDx")):
            places, (means, lows, highs) = list(line), (list(map(of, line.values())) for of in (mean, min, max))
            style = "none" if curves.places == "names" else "solid"
            (drawn,) = axes.plot(places, means, marker=marker, fillstyle="none", linestyle=style, label=name)
            if curves.places == "names":
                axes.vlines(places, lows, highs, color=drawn.get_color())
                axes.tick_params("x", labelsize=8)
            else:
                axes.fill_between(places, lows, highs, color=drawn.get_color(), alpha=0.1, linewidth=0)
        if curves.places == "log":
            axes.set_xscale("log")
        axes.set(xlabel=curves.across, ylabel=curves.up, title=curves.title)
        axes.label_outer()
        axes.grid(alpha=0.3)
    place: Any = "outside upper center" if panels[0].places == "names" else "outside right upper"
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc=place, frameon=False, ncols=1 + 2 * ("center" in place)
    )
    figure.savefig(path)
