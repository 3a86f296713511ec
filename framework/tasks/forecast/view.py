"""A forecaster on the served page and in reports."""

from collections.abc import Sequence

from framework.core.messages import counted, in_digits
from framework.data import Example
from framework.data.series import Series
from framework.pages.blocks import Blocks
from framework.pages.chart import Band, Chart, Line
from framework.tasks.reporting import Prediction
from framework.tasks.view import View, in_a_list

_MOST_CHARTS = 8
_RANGE = "80% range"


class ForecastView(View):
    """A chart that goes on from the history, and a table of every step with its range."""

    title, action = "Try the forecaster", "Forecast"
    meanings = {  # noqa: RUF012
        "scaled_mse": "Mean squared error, with each column in units of its standard deviation. Lower is better.",
        "scaled_mae": "Mean absolute error, with each column in units of its standard deviation. Lower is better.",
        "mase": "Mean absolute scaled error: each series' error over that of repeating the last season in its own "
        "history. Below 1 beats that rule; lower is better.",
        "msse": "Mean squared scaled error: as mase, but with squared errors, so large misses count most. Lower is "
        "better.",
        "smape": "Symmetric mean absolute percentage error: the error relative to the size of the true and the "
        "forecast value. Lower is better.",
        "pinball": "The error of the forecast's quantiles. It grows if a range is too wide or too narrow. Lower is "
        "better.",
        "coverage": "The share of true values that fell within the 80% range. It should be near 0.8.",
    }

    def purpose(self) -> str:
        field = self.task.fields["series"]
        what = "a series" if field.reader.layout else in_a_list(field.targets)
        return (
            f"This model forecasts {what} for the next {counted(field.horizon, 'step')}, from the last "
            f"{field.lookback:,}. Each value has a range, in which it should lie eight times in ten."
        )

    def show(self, page: Blocks, example: Example, lines: Sequence[Prediction]) -> None:
        field, series = self.task.fields["series"], example.value
        if series.id is not None:
            page.add("subheading", series.id)
        end = field.reader.observed_steps(series)
        first = max(0, end - max(field.lookback, 4 * field.horizon))
        page.charts([_chart(series, range(first, end), lines, *own) for own in enumerate(field.targets[:_MOST_CHARTS])])
        cells = [(" ".join(field.reader.time_columns) or "time", [str(step["time"]) for step in lines])]
        for target in field.targets:
            size = max(abs(step[name][target]) for step in lines for name in ("lower", "upper"))
            middle, lower, upper = (
                [in_digits(step[name][target], size) for step in lines] for name in ("prediction", "lower", "upper")
            )
            cells += [(target, middle), (_RANGE, [f"{low} to {high}" for low, high in zip(lower, upper, strict=True)])]
            for level in lines[0].get("quantiles", ()):
                own = [in_digits(step["quantiles"][level][target], size) for step in lines]
                cells.append((f"{100 * float(level):g}% quantile", own))
        page.table("forecast", [name for name, _ in cells], list(zip(*(own for _, own in cells), strict=True)))


def _chart(series: Series, past: range, steps: Sequence[Prediction], column: int, target: str) -> Chart:
    future = range(past.stop, past.stop + len(steps))
    middle, lower, upper = ([step[name][target] for step in steps] for name in ("prediction", "lower", "upper"))
    lines = [Line("history", past, series.values[past, column].tolist()), Line("forecast", future, middle)]
    times = [*series.until(past.stop).written_times(), *(step["time"] for step in steps)]
    places = (past.start, (past.start + future.stop) // 2, future.stop - 1)
    # Three dates fit a phone, but three with their hours do not.
    ticks = {float(place): str(times[place])[:16] for place in places[:: 1 if len(str(times[-1])) <= 10 else 2]}
    return Chart(target, lines, Band(_RANGE, future, lower, upper), ticks)
