"""Cheap models on the same split as a run, which tell whether a neural one is worth its cost."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from framework.data import Example, Reader
from framework.text.scripts import split_words

Metrics = dict[str, float]
Splits = dict[str, list[Example]]
Features = dict[str, Any]  # A matrix for each split.

MOST_ROWS = 100_000  # A baseline learns from an even sample of at most so many rows, so that it stays cheap.
MOST_CLASSES = 200
_MOST_CATEGORIES = 250  # Trees take no more in one column.
STRENGTHS = (0.1, 0.3, 1.0)  # Of a linear model's fit against its penalty. Validation chooses.


def read_splits(reader: Reader) -> Splits:
    """The examples of each split."""
    splits = {name: list(stream()) for name in ("train", "val", "test") if (stream := reader.split(name))}
    return splits | {"train": splits["train"][:: 1 + len(splits["train"]) // (MOST_ROWS + 1)]}


@dataclass(frozen=True)
class Baselines:
    """Those that give one answer for a whole example, from scikit-learn's estimators."""

    splits: Splits
    true: dict[str, np.ndarray]
    metrics: Callable[[np.ndarray, np.ndarray], Metrics]  # From the truth and predictions. The first one chooses.
    higher: bool

    def constant(self, estimator: Any) -> Metrics:
        """The metrics of one that reads nothing."""
        return self._best({name: np.zeros((len(true), 1)) for name, true in self.true.items()}, [estimator])

    def learned(self, linear: Iterable[Any], trees: Callable[..., Any]) -> dict[str, Metrics]:
        """The best of some linear models on any text, and boosted trees on any columns."""
        found, train = {}, self.splits["train"]
        if any(_words(" ".join(example.texts)) for example in train):
            found["TF-IDF, linear"] = self._best(_tf_idf(self.splits), linear)
        if train[0].numbers or train[0].categories:
            categorical = [False] * len(train[0].numbers) + [True] * len(train[0].categories)
            boosted = trees(categorical_features=categorical, early_stopping=False, random_state=0)
            found["boosted trees on the columns"] = self._best(_columns(self.splits), [boosted])
        return found

    def _best(self, features: Features, models: Iterable[Any]) -> Metrics:
        """The metrics of the model that is best on the validation split."""

        def scores(model: Any, split: str) -> Metrics:
            return self.metrics(self.true[split], model.predict(features[split]))

        with warnings.catch_warnings(action="ignore"):  # Of labels that are constant, and of fits that are cut short.
            fitted = [model.fit(features["train"], self.true["train"]) for model in models]
            best = (max if self.higher else min)(fitted, key=lambda model: next(iter(scores(model, "val").values())))
            return {f"{s}/{name}": value for s in features if s != "train" for name, value in scores(best, s).items()}


def _words(text: str) -> list[str]:
    return split_words(re.sub(r"<br\s*/?>", " ", text.lower()), segment_chinese=False)


def _tf_idf(splits: Splits) -> Features:
    """Single words and pairs of them. In Chinese each character is a word."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = {name: [" ".join(example.texts) for example in examples] for name, examples in splits.items()}
    vectorizer = TfidfVectorizer(
        tokenizer=_words, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True, max_features=500_000
    )
    return {"train": vectorizer.fit_transform(texts.pop("train"))} | {n: vectorizer.transform(texts[n]) for n in texts}


def _columns(splits: Splits) -> Features:
    """The numbers, and then each category's rank by frequency. A rare or missing one is NaN."""
    columns = zip(*(example.categories for example in splits["train"]), strict=True)
    commonest = (Counter(filter(None, column)).most_common(_MOST_CATEGORIES) for column in columns)
    ranks = [{value: rank for rank, (value, _) in enumerate(counts)} for counts in commonest]

    def row(example: Example) -> list[float]:
        return [*example.numbers, *(r.get(c or "", np.nan) for r, c in zip(ranks, example.categories, strict=True))]

    return {name: np.array(list(map(row, examples))) for name, examples in splits.items()}
