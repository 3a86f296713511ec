"""Quantiles round a forecast, from the errors on validation data (split conformal prediction).

An error is divided by a *spread*, which follows the series and the step. What is left has one distribution.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from framework.core.arrays import Arrays
from framework.tasks.forecast.scores import ROUNDING

LOWER, UPPER = 0.1, 0.9
_COVERAGE = UPPER - LOWER
_END = NormalDist().inv_cdf(UPPER)
_KNOTS = np.arange(-20, 21) / 8  # Where the distribution is kept: normal scores, with the interval's ends at -1 and 1.
_USUAL_POWERS = np.array(
    [0, 0.7, 0.15, 0.15, 0.5]
)  # Of the `_measures`, where the errors are too few to say otherwise.
_HALF_TRUSTED = 20  # So many errors that do not overlap count as much as what is usual.


def habits(targets: np.ndarray, zero: np.ndarray, season: int, lookback: int) -> np.ndarray:
    """Running means up to each step, (step, target, 3): of the change in a season, that in a step, and being zero."""
    import pandas as pd

    changes = np.full((2, *targets.shape), np.nan)
    changes[0, season:] = targets[season:] - targets[:-season]
    changes[1, 1:] = targets[1:] - pd.DataFrame(targets).ffill().to_numpy()[:-1]
    measures = np.hstack([*abs(changes), np.where(np.isnan(targets), np.nan, abs(targets - zero) <= ROUNDING)])
    seasonal, stepwise, zeros = np.hsplit(pd.DataFrame(measures).ewm(halflife=lookback).mean().to_numpy(), 3)
    stepwise = np.where(np.isnan(stepwise), abs(targets - zero), stepwise)  # One value says nothing but its size.
    return np.nan_to_num(np.stack([np.where(np.isnan(seasonal), stepwise, seasonal), stepwise, zeros], -1))


def _measures(forecast: np.ndarray, batch: Arrays) -> np.ndarray:
    """What the size of an error goes with, (window, step, target, 5). The last is the forecast over its level."""
    seasonal, stepwise = batch["habits"][..., 0], batch["habits"][..., 1]
    level, size = (abs(values - batch["zero"]) + stepwise / 2 + ROUNDING for values in (0, forecast))
    measures = batch["scale"], np.maximum(seasonal, stepwise / 100), stepwise, level, size / level
    return np.stack(np.broadcast_arrays(*measures), -1)


def sampled_errors(forecast: np.ndarray, batch: Arrays) -> np.ndarray:
    """Of a batch's `sampled` windows, what `calibrate` needs: each error, and then its measures."""
    both = np.concatenate([(batch["future"] - forecast)[..., None], _measures(forecast, batch)], -1)
    return both[batch["sampled"] > 0].astype(np.float32)


class Interval:
    """For each target, the spread is `width * step ** growth`, times each measure to its power and any `steps`.

    `shape` has the errors' quantiles in spreads. Uncalibrated, the interval is as wide as the window's values.
    """

    def __init__(self, targets: int) -> None:
        self._reset(targets, 1)

    def _reset(self, targets: int, horizon: int) -> None:
        plain = {"width": _END, "growth": 0, "powers": [1, 0, 0, 0, 0], "steps": [1] * horizon, "shape": _KNOTS}
        self.restore({name: [one] * targets for name, one in plain.items()})

    def fit(self, examples: Any) -> None:
        """The training data says nothing about it."""

    def calibrate(self, errors: np.ndarray, windows: int, series: float) -> None:
        """Fit `sampled_errors`, which stand for so many windows of so many series."""
        horizon = errors.shape[1]
        apart = (windows + series * (horizon - 1)) / horizon  # The forecasts that would fit without overlapping.
        self._reset(len(self.width), horizon)
        for target, own in enumerate(np.moveaxis(errors, 2, 0)):
            usable = ~np.isnan(own[..., 0]) & (own[..., 3] > ROUNDING)
            if usable.any():
                self._calibrate(target, own[usable].astype(float), np.nonzero(usable)[1], apart, apart / series)

    def _calibrate(self, target: int, rows: np.ndarray, steps: np.ndarray, apart: float, stretches: float) -> None:
        errors, logs = rows[:, 0], np.log(np.column_stack([rows[:, 2:], steps + 1]))
        sizes = np.log(np.maximum(abs(errors), 1e-4 * rows[:, 2]))
        slopes = _quantile_regression(logs, sizes, np.append(_USUAL_POWERS[1:], 0.2), apart)
        slopes[-1] = slopes[-1].clip(0, 1)
        left, trust = sizes - logs @ slopes, apart / (apart + _HALF_TRUSTED)
        usual, bumps = np.quantile(left, _COVERAGE), np.zeros(self.steps.shape[1])
        for step in np.unique(steps):  # Errors need not grow smoothly: they may jump after a season.
            bumps[step] = trust * (np.quantile(left[steps == step], _COVERAGE) - usual)
        share = min(1, _COVERAGE * (len(errors) + 1) / len(errors))
        width = np.exp(np.quantile(left - bumps[steps], share, method="higher"))
        scores = errors / (width * np.exp(logs @ slopes + bumps[steps]))
        self.powers[target], self.growth[target] = np.append(0, slopes[:-1]), slopes[-1]
        # The model was also chosen on these windows, so the fewer they are, the more the interval is widened.
        self.width[target], self.steps[target] = width * (1 + 1 / apart) ** 0.5, np.exp(bumps)
        self.shape[target] = _shape(scores, trust, stretches)

    def quantiles(self, levels: Sequence[float], forecast: np.ndarray, batch: Arrays) -> np.ndarray:
        """(level, window, step, target). They rise with the level, and never go below the `floor`."""
        steps = np.arange(1, forecast.shape[1] + 1)[:, None]
        spread = self.width * steps**self.growth * self.steps.T * (_measures(forecast, batch) ** self.powers).prod(-1)
        scores = np.array([NormalDist().inv_cdf(level) / _END for level in levels])
        beyond = scores - scores.clip(_KNOTS[0], _KNOTS[-1])
        knots = np.linspace(_KNOTS[0], _KNOTS[-1], self.shape.shape[1])
        offsets = np.stack([np.interp(scores, knots, shape) + beyond for shape in self.shape], -1)
        found = forecast + offsets[:, None, None] * spread
        # Where sales are often none, and none is within reach, the lower quantiles are exactly that.
        zeros = np.where(forecast - 2 * spread <= batch["floor"], batch["habits"][..., 2], 0)
        at_zero = np.array([(level <= zeros) & (level < UPPER) for level in levels])
        return np.where(at_zero, batch["floor"], np.maximum(found, batch["floor"]))

    def state(self) -> Any:
        """The curves of each target."""
        return {name: getattr(self, name).tolist() for name in ("width", "growth", "powers", "steps", "shape")}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.width, self.growth = np.array(state["width"], float), np.array(state["growth"], float)
        self.powers, self.steps, self.shape = (np.array(state[name], float) for name in ("powers", "steps", "shape"))


def _quantile_regression(inputs: np.ndarray, outputs: np.ndarray, usual: np.ndarray, count: float) -> np.ndarray:
    """The slopes, none below zero, of the line that `_COVERAGE` of the outputs lie under.

    The rows are worth `count` separate ones, and the fewer those are, the nearer the slopes stay to the `usual` ones.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    inputs = inputs - inputs.mean(0)
    left, penalty, corner = outputs - inputs @ usual, 2 / count, 0.05

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        above, change = left - values[0] - inputs @ values[1:], values[1:]
        loss = np.mean(_COVERAGE * above + corner * np.logaddexp(0, -above / corner)) + penalty * change @ change / 2
        slope = (expit(-above / corner) - _COVERAGE) / len(above)
        return loss, np.append(slope.sum(), slope @ inputs + penalty * change)

    start, bounds = np.append(np.quantile(left, _COVERAGE), 0 * usual), [(None, None), *((-one, None) for one in usual)]
    return usual + minimize(loss_and_gradient, start, jac=True, bounds=bounds).x[1:]


def _shape(scores: np.ndarray, trust: float, stretches: float) -> np.ndarray:
    """The quantiles of errors at the `_KNOTS`. The fewer the errors, the nearer they are to normal ones.

    All series may run high or low together for a while, so a bias is believed only over several stretches of time.
    """
    bias = np.median([0, np.mean(scores), np.median(scores)])  # A forecast may aim at the mean or at the median.
    shape = np.quantile(scores, [NormalDist().cdf(knot * _END) for knot in _KNOTS]) - bias * 2 / (max(1, stretches) + 1)
    shape = trust * shape + (1 - trust) * _KNOTS
    shape[_KNOTS <= -1], shape[_KNOTS >= 1] = shape[_KNOTS <= -1].clip(None, -0.01), shape[_KNOTS >= 1].clip(0.01)
    lower, upper = np.interp([-1, 1], _KNOTS, shape)
    needed = np.quantile(np.maximum(scores / lower, scores / upper), _COVERAGE, method="higher")
    return shape * np.clip(needed, 1, 2)
