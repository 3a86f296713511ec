"""How good predicted probabilities are, and what abstaining would gain."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from framework.data.fields import Labels
from framework.pictures.canvas import label, plain_axes, style
from framework.pictures.comparison import COLOURS
from framework.tasks.reporting import Outcome, Section

_BINS = 10
_THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95)


def add_probability_figures(
    page: Section, labels: Labels, outcomes: Sequence[Outcome], several: bool, advice: str = ""
) -> None:
    """With `several` labels in a row every probability is judged, and otherwise that of the prediction."""
    probabilities = np.array([list(outcome.prediction["probabilities"].values()) for outcome in outcomes])
    true = np.zeros(probabilities.shape, bool)
    for row, outcome in zip(true, outcomes, strict=True):
        indices = map(labels.find, outcome.true if several else [outcome.true])
        row[[index for index in indices if index is not None]] = True
    page.figure(
        "precision_recall",
        precision_recall_figure(true, probabilities, labels.names),
        "Precision against recall for the commonest labels, as the threshold moves.",
    )
    stated = np.ones_like(true) if several else np.eye(len(labels.names), dtype=bool)[probabilities.argmax(1)]
    page.figure(
        "calibration",
        calibration_figure(true[stated], probabilities[stated]),
        f"Calibration. Below the diagonal, the model is surer than it should be.{advice}",
    )


def add_abstention(page: Section, outcomes: Sequence[Outcome], confidence: Sequence[float]) -> None:
    """What is gained by answering only where the model is sure."""
    sure, right = np.array(confidence), np.array([not outcome.error for outcome in outcomes])
    caption = "Accuracy against the share of the rows that is answered. The marks are values of --min-probability."
    page.figure("abstention", abstention_figure(right, sure), caption)
    kept = {level: sure >= level for level in _THRESHOLDS}
    rows = [[str(p), f"{own.mean():.1%}", f"{right[own].mean():.1%}"] for p, own in kept.items() if own.any()]
    page.table(
        "abstention", ["--min-probability", "answered", "accuracy"], [["0", "100%", f"{right.mean():.1%}"], *rows]
    )


def abstention_figure(right: np.ndarray, confidence: np.ndarray) -> Figure:
    """From the surest prediction to all."""
    order, counts = np.argsort(-confidence, kind="stable"), np.arange(1, len(right) + 1)
    answered, accuracy = counts / len(right), right[order].cumsum() / counts
    with style():
        figure = Figure((7, 3.2), layout="constrained")
        axes = figure.subplots()
        axes.plot(answered, accuracy, color=COLOURS[0])
        marks = {int((confidence >= level).sum()): level for level in _THRESHOLDS}
        for count, level in marks.items():
            if count:
                place = answered[count - 1], accuracy[count - 1]
                axes.plot(*place, "o", color=COLOURS[0])
                axes.annotate(f"{level:g}", place, (-3, -12), textcoords="offset points", ha="right", size=8)
        axes.set(xlim=(0, 1.01))
        axes.margins(y=0.12)
        plain_axes(axes, "share that is answered", "accuracy")
    return figure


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
