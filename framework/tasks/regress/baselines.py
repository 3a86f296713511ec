"""The training mean, a linear model on text, and trees on columns."""

import numpy as np

from framework.data import Reader
from framework.tasks.baselines import STRENGTHS, Baselines, Metrics, read_splits


def fit_baselines(reader: Reader) -> dict[str, Metrics]:
    """Those that suit the data."""
    from sklearn import dummy, ensemble, linear_model

    def scores(true: np.ndarray, predicted: np.ndarray) -> Metrics:
        return {"rmse": float(np.mean((true - predicted) ** 2) ** 0.5), "mae": float(abs(true - predicted).mean())}

    splits = read_splits(reader)
    true = {name: np.array([example.target for example in own]) for name, own in splits.items()}
    baselines = Baselines(splits, true, scores, higher=False)
    linear = [linear_model.Ridge(alpha=1 / strength) for strength in STRENGTHS]
    found = {"training mean": baselines.constant(dummy.DummyRegressor())}
    return found | baselines.learned(linear, ensemble.HistGradientBoostingRegressor)
