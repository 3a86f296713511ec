"""How good predictions are, beyond one score: precision and recall, calibration, and residuals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from framework.pictures.canvas import label, plain_axes, style
from framework.pictures.comparison import COLOURS

_BINS = 10
_MOST_POINTS = 3000


def precision_recall_figure(true: np.ndarray, probabilities: np.ndarray, names: Sequence[str]) -> Figure:
    """A curve for each of the commonest labels. Both arrays are (example, label)."""
    from sklearn.metrics import average_precision_score, precision_recall_curve

    commonest = [index for index in np.argsort(-true.sum(0), kind="stable") if true[:, index].any()]
    with style():
        figure = Figure((7, 3.6), layout="constrained")
        axes = figure.subplots()
        lines, legends = [], []
        for index, colour in zip(commonest, COLOURS, strict=False):
            precision, recall, _ = precision_recall_curve(true[:, index], probabilities[:, index])
            lines += axes.plot(recall, precision, color=colour, linewidth=1.3, drawstyle="steps-post")
            area = average_precision_score(true[:, index], probabilities[:, index])
            legends.append(f"{label(names[index])}: {area:.3f}")
        axes.set(xlim=(0, 1.01), ylim=(0, 1.03))
        plain_axes(axes, "recall", "precision")
        figure.legend(lines, legends, loc="outside right upper", title="average precision", frameon=False)
    return figure


def calibration_bins(right: np.ndarray, confidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the probabilities that occurs: their mean, the share that came true, and their number."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    stated, observed = (np.bincount(bins, weights)[counts > 0] / counts[counts > 0] for weights in (confidence, right))
    return stated, observed, counts[counts > 0]


def calibration_figure(right: np.ndarray, confidence: np.ndarray) -> Figure:
    """How often a prediction is right against how sure it was, beside how many there are of each."""
    stated, observed, counts = calibration_bins(right, confidence)
    with style():
        figure = Figure((7, 3.2), layout="constrained")
        curve, sizes = figure.subplots(1, 2)
        curve.plot([0, 1], [0, 1], color="0.6", linestyle="--", linewidth=1)
        curve.plot(stated, observed, "o-", color=COLOURS[0])
        curve.set_title(f"expected calibration error {np.average(abs(stated - observed), weights=counts):.3f}", size=9)
        sizes.hist(confidence, _BINS, range=(0, 1), color=COLOURS[0], rwidth=0.9)
        plain_axes(curve, "stated probability", "share that is right")
        plain_axes(sizes, "stated probability", "predictions")
    return figure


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
