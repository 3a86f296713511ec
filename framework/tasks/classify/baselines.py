"""The majority class, a linear model on text, and trees on columns."""

import numpy as np

from framework.data import Reader
from framework.data.example import label_key
from framework.tasks.baselines import MOST_CLASSES, STRENGTHS, Baselines, Metrics, read_splits


def fit_baselines(reader: Reader) -> dict[str, Metrics]:
    """Those that suit the data."""
    from sklearn import dummy, ensemble, metrics, svm

    def scores(true: np.ndarray, predicted: np.ndarray) -> Metrics:
        f1 = metrics.f1_score(true, predicted, average="macro")
        return {"accuracy": float((true == predicted).mean()), "f1": float(f1)}

    splits = read_splits(reader)
    true = {name: np.array([label_key(example.target) for example in own]) for name, own in splits.items()}
    baselines = Baselines(splits, true, scores, higher=True)
    found = {"majority class": baselines.constant(dummy.DummyClassifier())}
    if len(set(true["train"])) > MOST_CLASSES:
        return found
    linear = [svm.LinearSVC(C=strength, random_state=0) for strength in STRENGTHS]
    return found | baselines.learned(linear, ensemble.HistGradientBoostingClassifier)
