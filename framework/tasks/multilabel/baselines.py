"""For each label its majority, a linear model on text, and trees on columns."""

from typing import Any

import numpy as np

from framework.data import Reader
from framework.data.example import label_key
from framework.tasks.baselines import MOST_CLASSES, STRENGTHS, Baselines, Metrics, read_splits


def fit_baselines(reader: Reader) -> dict[str, Metrics]:
    """Those that suit the data."""
    from sklearn import dummy, ensemble, metrics, multiclass, svm

    def scores(true: np.ndarray, predicted: np.ndarray) -> Metrics:
        return {f"{way}_f1": float(metrics.f1_score(true, predicted, average=way)) for way in ("macro", "micro")}

    def trees(**options: Any) -> Any:
        return multiclass.OneVsRestClassifier(ensemble.HistGradientBoostingClassifier(**options))

    splits = read_splits(reader)
    labels = sorted({label_key(label) for example in splits["train"] for label in example.target})
    true = {
        name: np.array([np.isin(labels, list(map(label_key, example.target))) for example in own])
        for name, own in splits.items()
    }
    baselines = Baselines(splits, true, scores, higher=True)
    found = {"majority class": baselines.constant(dummy.DummyClassifier())}
    if len(labels) > MOST_CLASSES:
        return found
    linear = [svm.LinearSVC(C=strength, class_weight="balanced", random_state=0) for strength in STRENGTHS]
    return found | baselines.learned([*map(multiclass.OneVsRestClassifier, linear)], trees)
