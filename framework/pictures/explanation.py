"""The weights of an explanation: red speaks for what is explained, and blue against it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from framework.pictures.canvas import label, plain_axes, style

_COLOURS = colormaps["RdBu_r"]
_LINE = 96  # The width of a line of text, in Latin letters.
_MOST_COLUMNS = 30


def explanation_figure(explanation: Mapping[str, Any], image: np.ndarray | None = None) -> Figure:
    """A panel for each kind of part that has weights. `image` is (channel, height, width), as the model saw it."""
    lines = _wrapped(explanation.get("tokens", ()))
    columns = sorted(explanation.get("columns", ()), key=lambda column: abs(column["weight"]))[-_MOST_COLUMNS:]
    heights = {
        "tokens": 0.3 * len(lines),
        "columns": 0.6 + 0.22 * len(columns),
        "pixels": 3.2,
        "steps": 3,
        "positions": 3,
    }
    heights = {kind: height for kind, height in heights.items() if kind in explanation}
    with style():
        figure = Figure((8, 0.6 + sum(heights.values())), layout="constrained")
        figure.suptitle(label(f"What moves {explanation['target']}: red up, blue down", 120), size=9)
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=list(heights.values()))[:, 0]
        for axes, kind in zip(panels, heights, strict=True):
            if kind == "tokens":
                _text(axes, lines)
            elif kind == "columns":
                _bars(axes, columns)
            elif kind == "pixels":
                _pixels(axes, np.array(explanation["pixels"]), image)
            else:
                _over_time(axes, explanation[kind], kind.removesuffix("s"))
    return figure


def _wrapped(tokens: Sequence[Mapping[str, Any]]) -> list[list[tuple[float, str, float]]]:
    """Lines of tokens, each with its middle, its text and its weight."""
    lines: list[list[tuple[float, str, float]]] = [[]]
    used = 0.0
    for token in tokens:
        text = label(token["token"])
        width = 1.4 + sum(1.7 if ord(character) > 0x2E7F else 1 for character in text)
        if used + width > _LINE:
            lines.append([])
            used = 0
        lines[-1].append((used + width / 2, text, token["weight"]))
        used += width
    return lines


def _text(axes: Axes, lines: list[list[tuple[float, str, float]]]) -> None:
    largest = max((abs(weight) for line in lines for *_, weight in line), default=0) or 1
    for number, line in enumerate(lines):
        for middle, text, weight in line:
            box = {"facecolor": _COLOURS(0.5 + 0.3 * weight / largest), "linewidth": 0, "pad": 2}
            axes.text(middle, number, text, ha="center", va="center", bbox=box)
    axes.set(xlim=(0, _LINE), ylim=(len(lines) - 0.5, -0.5))
    axes.set_axis_off()


def _bars(axes: Axes, columns: Sequence[Mapping[str, Any]]) -> None:
    weights = [column["weight"] for column in columns]
    values = [f"{c['value']:g}" if isinstance(c["value"], float) else c["value"] or "missing" for c in columns]
    axes.barh(range(len(columns)), weights, color=[_COLOURS(0.85 if weight > 0 else 0.15) for weight in weights])
    axes.set_yticks(
        range(len(columns)), [label(f"{c['column']} = {v}", 44) for c, v in zip(columns, values, strict=True)]
    )
    plain_axes(axes, "weight", "")


def _pixels(axes: Axes, weights: np.ndarray, image: np.ndarray | None) -> None:
    largest = float(np.quantile(abs(weights), 0.995)) or 1
    left, right = axes.inset_axes((0, 0, 0.5, 1)), axes.inset_axes((0.5, 0, 0.5, 1))
    if image is not None:
        pixels = ((image - image.min()) / (np.ptp(image) or 1)).transpose(1, 2, 0)
        left.imshow(pixels if len(image) == 3 else pixels[..., 0], cmap="gray")
    right.imshow(weights, cmap=_COLOURS, vmin=-largest, vmax=largest)
    for panel in (axes, left, right):
        panel.set_axis_off()


def _over_time(axes: Axes, parts: Sequence[Mapping[str, Any]], across: str) -> None:
    names = list(dict.fromkeys(part.get("column", "") for part in parts))
    weights = np.array([part["weight"] for part in parts]).reshape(-1, len(names)).T
    largest, extent = abs(weights).max() or 1, (parts[0][across] - 0.5, parts[-1][across] + 0.5, len(names) - 0.5, -0.5)
    shown = axes.imshow(
        weights, cmap=_COLOURS, vmin=-largest, vmax=largest, aspect="auto", extent=extent, interpolation="none"
    )
    axes.set_yticks(range(len(names)), list(map(label, names)))
    axes.set_xlabel(across)
    axes.figure.colorbar(shown, ax=axes, label="weight")
