"""Each word's commonest tag."""

from collections import Counter, defaultdict
from itertools import chain
from typing import Any

from framework.data import Reader
from framework.metrics import confusion, entity_scores
from framework.tasks.baselines import Metrics, read_splits
from framework.text.entities import marks_entities


def fit_baselines(reader: Reader) -> dict[str, Metrics]:
    """A word that training never had gets the commonest tag of all."""
    splits = read_splits(reader)
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for example in splits["train"]:
        for word, tag in zip(example.words, example.target, strict=True):
            seen[word][tag] += 1
    overall = Counter(tag for example in splits.pop("train") for tag in example.target)
    metrics: Metrics = {}
    for split, examples in splits.items():
        true = [list(example.target) for example in examples]
        predicted = [[seen.get(word, overall).most_common(1)[0][0] for word in e.words] for e in examples]
        both = zip(chain(*true), chain(*predicted), strict=True)
        pairs: Any = Counter(pair for pair in both if reader.is_scored(pair[0]))
        scores = entity_scores.overall(entity_scores.count(true, predicted)) if marks_entities(overall) else {}
        metrics |= {f"{split}/{n}": v for n, v in (scores | {"accuracy": confusion.accuracy(pairs)}).items()}
    return {"each word's commonest tag": metrics}
