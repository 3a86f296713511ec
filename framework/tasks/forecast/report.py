"""A forecast with its interval, after the history that it continues."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from framework.core.messages import notice
from framework.data.series import Series
from framework.pictures.canvas import label, style
from framework.tasks.reporting import Outcome, Section

_MOST_PANELS = 12


def add_forecasts(page: Section, outcomes: Sequence[Outcome]) -> None:
    """A typical one and the worst, beside what really came."""
    ranked = sorted(outcomes, key=lambda outcome: outcome.error)
    for name, outcome in {"typical": ranked[len(ranked) // 2], "worst": ranked[-1]}.items():
        window, steps = outcome.example.value, outcome.prediction["steps"]
        figure = forecast_figure([window.until(window.first)], steps, window.first, [outcome.example.target])
        page.figure(f"forecast_{name}", figure, f"{'A' if name == 'typical' else 'The'} {name} forecast.")


def forecast_figure(
    histories: Sequence[Series], steps: Sequence[Mapping[str, Any]], shown: int, truths: Sequence[np.ndarray] = ()
) -> Figure:
    """A panel for each target of each series, with its last `shown` steps. `steps` are as `predict` gives them.

    `truths` has for each series what really came, as (step, target).
    """
    horizon, targets = len(steps) // len(histories), list(steps[0]["prediction"])
    panels = [(number, column) for number in range(len(histories)) for column in range(len(targets))]
    if len(panels) > _MOST_PANELS:
        notice(f"The picture shows the first {_MOST_PANELS} of {len(panels):,} forecasts.")
        panels = panels[:_MOST_PANELS]
    with style():
        figure = Figure((8, 1 + 1.8 * len(panels)), dpi=120, layout="constrained")
        for axes, (number, column) in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
            series, target = histories[number], targets[column]
            own = steps[number * horizon : (number + 1) * horizon]
            past, future = np.split(series.continued(horizon).times.to_numpy(), [len(series)])
            middle, lower, upper = ([step[name][target] for step in own] for name in ("prediction", "lower", "upper"))
            axes.plot(past[-shown:], series.values[-shown:, column], color="0.25", linewidth=1, label="history")
            axes.plot(future, middle, color="C0", marker="." if horizon < 30 else "", label="forecast")
            if truths:
                axes.plot(future, truths[number][:, column], ".", color="C1", markersize=4, label="true")
            axes.fill_between(
                future, lower, upper, color="C0", alpha=0.25, linewidth=horizon == 1, label="80% interval"
            )
            axes.set_title(label(target if series.id is None else f"{series.id}: {target}", 60), loc="left")
            if past.dtype.kind == "M":
                axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    return figure
