"""Cheap models on the same split as a run, which tell whether a neural one is worth its cost."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from framework.data import Example, Reader
from framework.data.example import label_key
from framework.metrics import confusion, entity_scores
from framework.text.entities import marks_entities
from framework.text.scripts import split_words

Metrics = dict[str, float]
Splits = dict[str, list[Example]]
Features = dict[str, Any]  # A matrix for each split.

MOST_ROWS = 100_000  # A baseline learns from an even sample of at most so many rows, so that it stays cheap.
_MOST_CLASSES = 200
_MOST_CATEGORIES = 250  # Trees take no more in one column.
_STRENGTHS = (0.1, 0.3, 1.0)  # Of a linear model's fit against its penalty. Validation chooses.


def fit_baselines(reader: Reader) -> dict[str, Metrics]:
    """Each baseline that suits the data, with its `val/` and `test/` metrics."""
    if reader.targets not in ("label", "labels", "number", "tags"):
        return {}
    splits = {name: list(stream()) for name in ("train", "val", "test") if (stream := reader.split(name))}
    splits["train"] = splits["train"][:: 1 + len(splits["train"]) // (MOST_ROWS + 1)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of labels that are constant, and of fits that are cut short.
        return dict(_for_tags(splits) if reader.targets == "tags" else _Pooled(reader.targets, splits).baselines())


class _Pooled:
    """The baselines that give one answer for a whole example."""

    def __init__(self, targets: str, splits: Splits) -> None:
        self.targets, self.splits = targets, splits
        self.true = {name: self._target_array(examples) for name, examples in splits.items()}

    def _target_array(self, examples: Sequence[Example]) -> np.ndarray:
        if self.targets != "labels":
            return np.array([label_key(e.target) if self.targets == "label" else e.target for e in examples])
        labels = sorted({label_key(label) for example in self.splits["train"] for label in example.target})
        return np.array([np.isin(labels, list(map(label_key, example.target))) for example in examples])

    def baselines(self) -> Iterator[tuple[str, Metrics]]:
        from sklearn import dummy, ensemble, linear_model, multiclass, svm

        train, true = self.splits["train"], self.true["train"]
        nothing = {name: np.zeros((len(examples), 1)) for name, examples in self.splits.items()}
        if self.targets == "number":
            yield "training mean", self._best(nothing, [dummy.DummyRegressor()])
            linear = [linear_model.Ridge(alpha=1 / strength) for strength in _STRENGTHS]
            trees: Callable[..., Any] = ensemble.HistGradientBoostingRegressor
        else:
            yield "majority class", self._best(nothing, [dummy.DummyClassifier()])
            if (true.shape[1] if self.targets == "labels" else len(set(true))) > _MOST_CLASSES:
                return
            balance = "balanced" if self.targets == "labels" else None
            linear = [svm.LinearSVC(C=strength, class_weight=balance, random_state=0) for strength in _STRENGTHS]
            trees = ensemble.HistGradientBoostingClassifier
        one_by_one = multiclass.OneVsRestClassifier if self.targets == "labels" else lambda model: model
        if any(_words(" ".join(example.texts)) for example in train):
            yield "TF-IDF, linear", self._best(_tf_idf(self.splits), map(one_by_one, linear))
        if train[0].numbers or train[0].categories:
            categorical = [False] * len(train[0].numbers) + [True] * len(train[0].categories)
            boosted = trees(categorical_features=categorical, early_stopping=False, random_state=0)
            yield "boosted trees on the columns", self._best(_columns(self.splits), [one_by_one(boosted)])

    def _best(self, features: Features, models: Iterable[Any]) -> Metrics:
        """The metrics of the model that is best on the validation split."""

        def scores(model: Any, split: str) -> Metrics:
            return self._metrics(self.true[split], model.predict(features[split]))

        fitted = [model.fit(features["train"], self.true["train"]) for model in models]
        best = (min if self.targets == "number" else max)(fitted, key=lambda m: next(iter(scores(m, "val").values())))
        return {f"{s}/{name}": value for s in features if s != "train" for name, value in scores(best, s).items()}

    def _metrics(self, true: np.ndarray, predicted: np.ndarray) -> Metrics:
        from sklearn.metrics import f1_score

        if self.targets == "number":
            return {"rmse": float(np.mean((true - predicted) ** 2) ** 0.5), "mae": float(abs(true - predicted).mean())}
        if self.targets == "labels":
            return {f"{way}_f1": float(f1_score(true, predicted, average=way)) for way in ("macro", "micro")}
        return {"accuracy": float((true == predicted).mean()), "f1": float(f1_score(true, predicted, average="macro"))}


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


def _for_tags(splits: Splits) -> Iterator[tuple[str, Metrics]]:
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for example in splits["train"]:
        for word, tag in zip(example.words, example.target, strict=True):
            seen[word][tag] += 1
    overall = Counter(tag for example in splits.pop("train") for tag in example.target)
    metrics: Metrics = {}
    for split, examples in splits.items():
        true = [list(example.target) for example in examples]
        predicted = [[seen.get(word, overall).most_common(1)[0][0] for word in e.words] for e in examples]
        pairs: Any = Counter(zip(chain(*true), chain(*predicted), strict=True))
        scores = entity_scores.overall(entity_scores.count(true, predicted)) if marks_entities(overall) else {}
        metrics |= {f"{split}/{n}": v for n, v in (scores | {"accuracy": confusion.accuracy(pairs)}).items()}
    yield "each word's commonest tag", metrics
