"""What the tasks with labels share: finding the one to explain, doubts about a split's, and a teacher's."""

from collections.abc import Collection, Mapping

import numpy as np

from framework.core.errors import ConfigError, DataError, suggest
from framework.data.example import Example, alike_labels, label_key
from framework.data.fields import Labels
from framework.data.store import Row
from framework.tasks.reporting import Prediction


def explained_label(labels: Labels, prediction: Prediction, target: str | None) -> tuple[str, int]:
    """The `target` or else the likeliest label, and its number."""
    name = target or max(prediction["probabilities"], key=prediction["probabilities"].get)
    if (index := labels.find(name)) is None:
        raise ConfigError(f'--target: the model has no label "{name}". {suggest(name, labels.names)}')
    return name, index


def imbalance(counts: Mapping[str, int], remedies: str) -> list[str]:
    """A warning if one label has nearly all rows."""
    commonest = max(counts, key=counts.__getitem__)
    if (share := counts[commonest] / sum(counts.values())) <= 0.9:
        return []
    return [f"The labels are unbalanced: always answering {commonest!r} is {share:.0%} accurate. Consider {remedies}."]


def odd_labels(counts: Mapping[str, int], all_distinct: bool = False) -> list[str]:
    """A warning if there are too many for the rows, or if two seem to be one."""
    total = sum(counts.values())
    if len(counts) > max(20, total / 2) or all_distinct:
        like_id = ", so the label looks like an id" if len(counts) > 0.95 * total else ""
        return [
            f"There are {len(counts):,} classes for {total:,} examples{like_id}. Check that data.label is the column "
            "to predict. If it is a number, use task=regress; if it is a text, task=translate."
        ]
    if alike := alike_labels(counts):
        return [f"The labels {alike} are separate classes. If they mean the same, join them with data.label_map."]
    return []


def taught_probabilities(example: Example, given: Collection[str], prediction: Prediction) -> dict[str, float]:
    """A teacher's probabilities. For a labelled row they move half-way to the labels that it was `given`."""
    theirs: dict[str, float] = {label_key(name): p for name, p in prediction["probabilities"].items()}
    if example.target is None:
        return theirs
    true = set(map(label_key, given))
    for label in true - theirs.keys():
        raise DataError(f"{example.origin}: the teacher has no label {label!r}. Rename it with data.label_map.")
    return {name: (p + (name in true)) / 2 for name, p in theirs.items()}


def taught_row(labels: Labels, example: Example) -> Row:
    """Those probabilities in the order of the student's labels, if the example has any."""
    if (known := example.probabilities) is None:
        return {}
    return {"taught": np.array([known.get(label_key(name), 0.0) for name in labels.names], np.float32)}
