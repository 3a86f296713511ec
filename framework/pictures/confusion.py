"""The confusion matrix."""

import numpy as np
from matplotlib.figure import Figure

from framework.metrics.confusion import Confusion, by_class
from framework.pictures.canvas import label, style

_MOST_CLASSES, _MOST_WITH_COUNTS = 40, 20


def confusion_figure(confusion: Confusion, names: list[str], title: str = "Validation") -> Figure:
    """True classes down, predicted ones across, shaded by the share of the row."""
    scores = by_class(confusion)
    shown = sorted(sorted(scores, key=lambda index: -scores[index].support)[:_MOST_CLASSES])
    rows = [index for index in shown if scores[index].support]  # A class may occur only as a prediction.
    counts = np.array([[confusion[true, predicted] for predicted in shown] for true in rows])
    shares = counts / np.array([[scores[true].support] for true in rows])
    with style():
        # As small as its numbers allow, because TensorBoard shrinks a picture to about 350 pixels.
        labels = [label(names[index]) for index in shown]
        cell = max(0.24, 0.08 * len(str(counts.max()))) if len(shown) <= _MOST_WITH_COUNTS else 0.18
        side = max(2.4, cell * len(shown)) + 0.7 + 0.075 * max(map(len, labels))
        figure = Figure((side, side), layout="constrained")
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(shown)), labels, rotation=90 if max(map(len, labels)) > 3 else 0)
        axes.set_yticks(range(len(rows)), [label(names[index]) for index in rows])
        subset = f", the {len(shown)} commonest classes" if len(shown) < len(scores) else ""
        axes.set(xlabel="predicted", ylabel="true", title=f"{title}{subset}")
        for row, column in np.argwhere(counts) if len(shown) <= _MOST_WITH_COUNTS else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=8)
    return figure
