"""The errors of forecasts as sums, and the metrics that follow from them.

`mase`, `msse` and `smape` are means over series of each series' own mean. They still add up over batches, because each
error carries a weight: one over the number of errors that its series has in the split.
"""

from typing import Any

import numpy as np

from framework.core.arrays import Arrays
from framework.tasks.forecast.baselines import NAMES

ROUNDING = 1e-12  # In deviations of the training rows, anything less is zero.


def naive_errors(history: np.ndarray, season: int) -> np.ndarray:
    """The mean absolute and squared error of repeating the last season, (2, target), or 0 if there are none.

    In a history of one season or less, it is the last value that is repeated.
    """
    found = np.ma.masked_all((2, history.shape[1]))
    for lag in (lag for lag in (season, 1) if lag < len(history)):
        changes = np.ma.masked_invalid(abs(history[lag:] - history[:-lag]))
        found = np.ma.where(np.ma.getmaskarray(found), np.ma.stack([changes.mean(0), (changes**2).mean(0)]), found)
    return np.where(found.filled(0)[0] > ROUNDING, found.filled(0), 0)


def weights(targets: np.ndarray, origins: np.ndarray, horizon: int, naive: np.ndarray) -> np.ndarray:
    """What a series' errors are multiplied by for `smape`, `mase` and `msse`, (3, target)."""
    seen = np.cumsum(np.pad(~np.isnan(targets), ((1, 0), (0, 0))), 0)
    divisors = (seen[origins + horizon] - seen[origins]).sum(0) * np.vstack([np.ones(targets.shape[1]), naive])
    return np.divide(1, divisors, out=np.zeros_like(divisors), where=divisors > 0)


def weight_sums(batch: Arrays) -> dict[str, float]:
    """How many series a batch stands for: in all, and of those whose history has naive errors to scale by."""
    shares = (~np.isnan(batch["future"])).sum(1) * batch["weights"][:, 0]
    return {"series": float(shares.sum()), "scaled_series": float(shares[batch["weights"][:, 1] > 0].sum())}


def error_sums(forecast: np.ndarray, batch: Arrays, prefix: str = "") -> dict[str, Any]:
    """Those of a forecast, (window, step, target). `mse` and `mae` have a sum for each target."""
    errors = np.nan_to_num(abs(forecast - batch["future"]))
    sizes = abs(forecast - batch["zero"]) + abs(batch["future"] - batch["zero"])
    relative = np.divide(200 * errors, sizes, out=np.zeros_like(errors), where=sizes > ROUNDING)
    own = np.stack([relative.sum(1), errors.sum(1), np.square(errors).sum(1)], 1)  # (window, 3, target)
    sums = dict(zip(("smape", "mase", "msse"), (own * batch["weights"]).sum((0, 2)).tolist(), strict=True))
    return {prefix + name: value for name, value in ({"mse": own[:, 2].sum(0), "mae": own[:, 1].sum(0)} | sums).items()}


def pinball(quantiles: np.ndarray, levels: list[float], future: np.ndarray) -> np.ndarray:
    """For each target the summed loss of quantiles, (level, window, step, target), as a mean over the levels."""
    above, weight = future - quantiles, np.reshape(levels, (-1, 1, 1, 1))
    return np.nansum(np.maximum(weight * above, (weight - 1) * above), (1, 2)).mean(0)


def metrics_of(tally: dict[str, Any], deviation: np.ndarray) -> dict[str, float]:
    """The model's metrics, and then each baseline's. `deviation` takes each target back to its own units."""

    def mean(name: str, unit: Any = 1) -> float:
        return float(np.sum(tally[name] * unit) / tally["terms"])

    metrics: dict[str, float] = {}
    for prefix in (prefix for prefix in ("", *(f"{name}_" for name in NAMES)) if f"{prefix}mse" in tally):
        mse, mae = f"{prefix}mse", f"{prefix}mae"
        own = {"mse": mean(mse, deviation**2), "mae": mean(mae, deviation)}
        own |= {"scaled_mse": mean(mse), "scaled_mae": mean(mae), "smape": tally[f"{prefix}smape"] / tally["series"]}
        for name, stand_in in (("mase", "scaled_mae"), ("msse", "scaled_mse")):  # If no history ever changed.
            own[name] = tally[prefix + name] / tally["scaled_series"] if tally["scaled_series"] else own[stand_in]
        if not prefix:
            own |= {"pinball": mean("pinball", deviation), "coverage": mean("covered")} if "covered" in tally else {}
            own |= {"loss": mean("loss")} if "loss" in tally else {}
        metrics |= {prefix + name: value for name, value in own.items()}
    return metrics
