"""The residuals of predicted numbers."""

import numpy as np
from matplotlib.figure import Figure

from framework.pictures.canvas import plain_axes, style
from framework.pictures.comparison import COLOURS

_MOST_POINTS = 3000


def residuals_figure(true: np.ndarray, predicted: np.ndarray) -> Figure:
    """Predictions against the truth, residuals against predictions, and the residuals' distribution."""
    shown, residuals = slice(None, None, 1 + len(true) // _MOST_POINTS), true - predicted
    with style():
        figure = Figure((10, 3.2), layout="constrained")
        fit, spread, histogram = figure.subplots(1, 3)
        fit.plot(*[[true.min(), true.max()]] * 2, color="0.6", linestyle="--", linewidth=1)
        fit.plot(true[shown], predicted[shown], ".", color=COLOURS[0], alpha=0.4, markersize=4)
        spread.axhline(0, color="0.6", linestyle="--", linewidth=1)
        spread.plot(predicted[shown], residuals[shown], ".", color=COLOURS[0], alpha=0.4, markersize=4)
        histogram.hist(residuals, 30, color=COLOURS[0])
        plain_axes(fit, "true", "predicted")
        plain_axes(spread, "predicted", "true - predicted")
        plain_axes(histogram, "true - predicted", "examples")
    return figure
