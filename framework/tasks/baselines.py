"""Cheap models on the same split as a run, which tell whether a neural one is worth its cost."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from framework.data import Example, Reader
from framework.io.images import open_image
from framework.text.scripts import split_words

Metrics = dict[str, float]
Splits = dict[str, list[Example]]
Features = dict[str, Any]  # A matrix for each split.

MOST_ROWS = 100_000  # A baseline learns from an even sample of at most so many rows, so that it stays cheap.
MOST_CLASSES = 200
_MOST_CHARACTERS = 300_000  # In more text, runs of characters add little and take long.
_MOST_IMAGES, _SIDE, _COMPONENTS = 5000, 16, 64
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

    def learned(self, linear: Sequence[Any], trees: Callable[..., Any]) -> dict[str, Metrics]:
        """The best of some linear models on any text or pixels, and boosted trees on any columns."""
        found, train = {}, self.splits["train"]
        if any(_words(" ".join(example.texts)) for example in train):
            found["TF-IDF, linear"] = self._best(tf_idf(self.splits), linear)
        if train[0].image is not None:
            sample = self._sample(_MOST_IMAGES)
            found["pixels, linear"] = sample._best(_pixels(sample.splits), linear)
        if train[0].numbers or train[0].categories:
            categorical = [False] * len(train[0].numbers) + [True] * len(train[0].categories)
            boosted = trees(categorical_features=categorical, early_stopping=False, random_state=0)
            found["boosted trees on the columns"] = self._best(_columns(self.splits), [boosted])
        return found

    def _sample(self, rows: int) -> "Baselines":
        step = 1 + len(self.true["train"]) // (rows + 1)
        splits, true = self.splits | {"train": self.splits["train"][::step]}, self.true["train"][::step]
        return replace(self, splits=splits, true=self.true | {"train": true})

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


def tf_idf(splits: Splits) -> Features:
    """Words and pairs of them, and in a small set runs of characters. In Chinese each character is a word."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    texts = {name: [" ".join(example.texts) for example in examples] for name, examples in splits.items()}
    vectorizer = TfidfVectorizer(
        tokenizer=_words, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True, max_features=500_000
    )
    if sum(map(len, texts["train"])) <= _MOST_CHARACTERS:
        vectorizer = make_union(vectorizer, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True))
    return {"train": vectorizer.fit_transform(texts.pop("train"))} | {n: vectorizer.transform(texts[n]) for n in texts}


def _pixels(splits: Splits) -> Features:
    """Each image at a small size, along the principal components of the training images."""
    from sklearn.decomposition import PCA

    def thumbnail(example: Example) -> np.ndarray:
        return np.asarray(open_image(example.image).convert("RGB").resize((_SIDE, _SIDE))).ravel() / np.float32(255)

    pixels = {name: np.array(list(map(thumbnail, examples))) for name, examples in splits.items()}
    with warnings.catch_warnings(action="ignore"):  # Of images that are all alike.
        components = PCA(min(_COMPONENTS, len(pixels["train"])), random_state=0).fit(pixels["train"])
    spread = float(np.sqrt(np.nan_to_num(components.explained_variance_).sum())) or 1.0
    return {name: 3 * components.transform(own) / spread for name, own in pixels.items()}


def _columns(splits: Splits) -> Features:
    """The numbers, and then each category's rank by frequency. A rare or missing one is NaN."""
    columns = zip(*(example.categories for example in splits["train"]), strict=True)
    commonest = (Counter(filter(None, column)).most_common(_MOST_CATEGORIES) for column in columns)
    ranks = [{value: rank for rank, (value, _) in enumerate(counts)} for counts in commonest]

    def row(example: Example) -> list[float]:
        return [*example.numbers, *(r.get(c or "", np.nan) for r, c in zip(ranks, example.categories, strict=True))]

    return {name: np.array(list(map(row, examples))) for name, examples in splits.items()}
