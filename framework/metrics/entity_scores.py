"""Precision, recall and F1 of whole entities: one is right only if its type and both of its ends are."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from framework.text.entities import find_entities

Tally = dict[str, Any]

NAMES = ("entity_f1", "entity_precision", "entity_recall")
WRONG_ENDS, NO_ENTITY = "(wrong ends)", "(no entity)"
_COUNTS = ("right_entities", "true_entities", "predicted_entities")


def count(true: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]) -> Tally:
    """The entities of some sentences, by type."""
    wanted, found = (
        {(number, entity) for number, tags in enumerate(side) for entity in find_entities(tags)}
        for side in (true, predicted)
    )
    groups = zip(_COUNTS, (wanted & found, wanted, found), strict=True)
    return {name: Counter(entity.label for _, entity in group) for name, group in groups}


def _scores(right: int, true: int, predicted: int) -> dict[str, float]:
    f1 = 2 * right / max(1, true + predicted)
    return {"precision": right / max(1, predicted), "recall": right / max(1, true), "f1": f1}


def overall(tally: Tally) -> dict[str, float]:
    """Over all entities, whatever their type."""
    scores = _scores(*(tally[name].total() for name in _COUNTS))
    return {name: scores[name.removeprefix("entity_")] for name in NAMES}


def by_type(tally: Tally) -> list[dict[str, Any]]:
    """For each type that occurs or is predicted."""
    right, true, predicted = (tally[name] for name in _COUNTS)
    return [
        {"label": label, **_scores(right[label], true[label], predicted[label]), "support": true[label]}
        for label in sorted({*true, *predicted})
    ]


def confusions(true: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]) -> Counter[tuple[str, str]]:
    """What became of each true entity, by type. A predicted one that touches no true one is counted too."""
    pairs: Counter[tuple[str, str]] = Counter()
    for sides in zip(true, predicted, strict=True):
        wanted, found = map(find_entities, sides)
        types = {(entity.start, entity.end): entity.label for entity in found}
        in_wanted, in_found = ({word for e in side for word in range(e.start, e.end)} for side in (wanted, found))
        for start, end, label in wanted:
            otherwise = NO_ENTITY if in_found.isdisjoint(range(start, end)) else WRONG_ENDS
            pairs[label, types.get((start, end), otherwise)] += 1
        pairs.update((NO_ENTITY, label) for start, end, label in found if in_wanted.isdisjoint(range(start, end)))
    return pairs
