"""Forecasts that need no network, and the shares that they have in a blend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from framework.core.arrays import Arrays
from framework.data.fields.series import carried_forward

NAMES = {"last_value": "last value", "last_season": "last season", "ets": "ETS", "theta": "Theta"}


def naive(past: np.ndarray, season: int, horizon: int) -> Arrays:
    """The last value repeated, and the last season if there is one. `past` is (window, step, target)."""
    history = carried_forward(past)
    found = {"last_value": history[:, -1:].repeat(horizon, 1)}
    return found | ({"last_season": history[:, np.arange(horizon) % season - season]} if season > 1 else {})


def scored_in(metrics: Mapping[str, float]) -> dict[str, dict[str, float]]:
    """Each baseline's own metrics, from those of a run: `val/ets_mae` is the `val/mae` of ETS."""
    found: dict[str, dict[str, float]] = {}
    for key, value in metrics.items():
        split, slash, metric = key.rpartition("/")
        for prefix in (prefix for prefix in NAMES if metric.startswith(f"{prefix}_")):
            found.setdefault(NAMES[prefix], {})[split + slash + metric.removeprefix(f"{prefix}_")] = value
    return found


class Blend:
    """The `shares` of baselines in a model's forecasts. The network has the rest."""

    def __init__(self) -> None:
        self.shares: dict[str, float] = {}

    def fit(self, examples: Any) -> None:
        """Only `auto` gives them any."""

    def __call__(self, network: np.ndarray, baselines: Arrays) -> np.ndarray:
        parts = (share * baselines[name] for name, share in self.shares.items())
        return sum(parts, (1 - sum(self.shares.values())) * network)

    def state(self) -> Any:
        """The shares."""
        return dict(self.shares)

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        if not set(state) <= set(NAMES):
            raise ValueError(f"it names other baselines than {', '.join(NAMES)}")
        self.shares = {name: float(share) for name, share in state.items()}
