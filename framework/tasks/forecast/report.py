"""A forecast with its interval, after the history that it continues."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from framework.core.messages import in_digits, notice
from framework.data.series import Series
from framework.pictures.canvas import label, style
from framework.pictures.dates import dates_across
from framework.tasks.reporting import Outcome, Section, short

_MOST_PANELS, _WORST_SERIES = 12, 10


def add_forecasts(page: Section, outcomes: Sequence[Outcome], shown: int) -> None:
    """A typical one and the worst, beside what really came."""
    ranked = sorted(outcomes, key=lambda outcome: outcome.error)
    for name, outcome in {"typical": ranked[len(ranked) // 2], "worst": ranked[-1]}.items():
        window, steps = outcome.example.value, outcome.prediction["steps"]
        figure = forecast_figure([window.until(window.first)], steps, shown, [outcome.example.target])
        page.figure(f"forecast_{name}", figure, f"{'A' if name == 'typical' else 'The'} {name} forecast.")


def add_worst_series(page: Section, outcomes: Sequence[Outcome]) -> None:
    """The series with the highest MASE."""
    by_id = defaultdict(list)
    for outcome in outcomes:
        by_id[outcome.example.value.id].append(outcome)
    ranked = sorted(((np.mean([o.error for o in own]), name) for name, own in by_id.items()), key=lambda pair: -pair[0])
    rows = []
    for mase, name in ranked[:_WORST_SERIES]:
        true, predicted = np.array([(outcome.true, outcome.predicted) for outcome in by_id[name]]).swapaxes(0, 1)
        means = (np.nanmean(values) for values in (abs(predicted - true), true, predicted[~np.isnan(true)]))
        rows.append([short(name), f"{mase:.3g}", *map(in_digits, means)])
    page.add("heading", "The worst series")
    page.add(
        "aside",
        f"Of {len(ranked):,} series, these have the highest MASE in forecasts that do not overlap. Above 1, the errors "
        "are larger than repeating the last season gave in the series' own history.",
    )
    page.table("worst_series", ["series", "MASE", "MAE", "mean value", "mean forecast"], rows)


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
                dates_across(axes)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    return figure
