"""A study's result: lines over common places, as a table and as a figure."""

from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure


@dataclass
class Curves:
    """For each line and each place on it, a value for every seed."""

    across: str
    up: str
    lines: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, line: str, place: object, value: float) -> None:
        """Record one run. Places keep the order in which they first come."""
        self.lines.setdefault(line, {}).setdefault(str(place), []).append(value)


def tabulate(curves: Curves) -> str:
    """Markdown, with every seed's value."""
    places = list(next(iter(curves.lines.values())))
    rows = [[curves.across, *places], ["---"] * (1 + len(places))]
    for name, line in curves.lines.items():
        rows.append([name, *(" / ".join(f"{value:.1f}" for value in line[place]) for place in places)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(curves: Curves, path: Path) -> None:
    """The mean of the seeds, in a band from the lowest to the highest."""
    figure = Figure((6.8, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for (name, line), marker in zip(curves.lines.items(), cycle("os^vDx")):
        places, values = list(line), line.values()
        (drawn,) = axes.plot(places, list(map(mean, values)), marker=marker, fillstyle="none", label=name)
        axes.fill_between(places, list(map(min, values)), list(map(max, values)), color=drawn.get_color(), alpha=0.1)
    axes.set(xlabel=curves.across, ylabel=curves.up)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path)
