"""What the model will see: facts about each split, and warnings where they look harmful."""

import re
from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from framework.core.messages import counted
from framework.data import Example
from framework.data.example import alike_labels, fingerprint
from framework.data.formats.label_lists import SEPARATORS
from framework.data.store import Row
from framework.tasks.task import Task

PERCENTILES = (5, 50, 95, 100)
_SHOWN_CHARACTERS, _SHOWN_TOKENS = 160, 40


class SplitSurvey:
    """Encodes the examples of a split, and takes notes."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.lengths, self.inputs = array("q"), array("q")
        self.labels: Counter[str] = Counter()
        self.examples = self.tokens = self.unknown = self.cut = 0
        self.first_cut = ""
        self.words: set[str] = set()
        self.empty: list[str] = []
        self.samples: list[dict[str, Any]] = []

    def encode(self, example: Example) -> list[Row]:
        """The rows of an example."""
        rows = self.task.encode(example)
        self.examples += 1
        for row in rows:
            cut = int(row.pop("cut", [0])[0])
            self.cut += bool(cut)
            self.first_cut = self.first_cut or (example.origin if cut else "")
            self.lengths.append(len(row.get("tokens", ())) + cut)
            if "tokens" in row:
                self.tokens += len(row["tokens"])
                self.unknown += int(np.count_nonzero(row["tokens"] == self.task.text.tokenizer.special.unknown))
            if "label" in row and self.task.targets != "labels":
                self.labels[self.task.fields["labels"].names[row["label"][0]]] += 1
        self.words.update(example.words)
        if self.task.targets not in ("stream", "sentences") and _is_empty(example):
            self.empty.append(example.origin)
        if self.task.targets in ("tags", "labels"):
            self.labels.update(example.target)
        if rows and self.task.targets != "stream" and (key := _fingerprint(example, rows[0])):
            self.inputs.append(key)
        if rows and self.examples in (1, 2, 3):
            self.samples.append(self._sample(example, rows[0]))
        return rows

    def _sample(self, example: Example, row: Row) -> dict[str, Any]:
        cells = [*example.texts, *map(str, example.numbers), *map(str, example.categories)]
        sample: dict[str, Any] = {"input": " | ".join(cells)[:_SHOWN_CHARACTERS] or example.origin}
        if "tokens" in row:
            sample["tokens"] = [self.task.text.tokenizer.tokens[i] for i in row["tokens"][:_SHOWN_TOKENS]]
        if example.target is not None:
            gap = "; " if self.task.targets == "labels" else " "
            target = gap.join(example.target) if isinstance(example.target, tuple) else str(example.target)
            sample["target"] = target[:_SHOWN_CHARACTERS]
        return sample

    def summary(self, train: "SplitSurvey | None") -> dict[str, Any]:
        """The notes as JSON values. `overlap` counts inputs that the training split has too."""
        facts: dict[str, Any] = {"rows": len(self.lengths), "labels": dict(self.labels), "samples": self.samples}
        if self.tokens:
            facts |= {"tokens": self.tokens, "unknown": self.unknown, "cut": self.cut, "first_cut": self.first_cut}
        if self.task.targets == "stream":
            del facts["rows"]
        elif self.tokens:
            facts["lengths"] = np.percentile(self.lengths, PERCENTILES, method="nearest").tolist()
        if self.empty:
            facts |= {"empty": len(self.empty), "first_empty": self.empty[0]}
        if self.words:
            facts["words"] = len(self.words)
        if self.labels and train is self:
            facts |= {"targets": self.task.targets, "remedies": self._remedies()}
        if train and train is not self and self.inputs:
            facts |= {"overlap": int(np.isin(self.inputs, train.inputs).sum()), "examples": len(self.inputs)}
        return facts

    def _remedies(self) -> list[str]:
        """What this task offers against unbalanced labels."""
        monitors = [f"monitor={name}" for name in self.task.reports if name.endswith("f1")][:1]
        return monitors + ["task.class_weights=balanced"] * ("class_weights" in self.task.parts["task"].options)


def _is_empty(example: Example) -> bool:
    return bool(example.texts) and not ("".join(example.texts).strip() or example.numbers or example.categories)


def _fingerprint(example: Example, row: Row) -> int | None:
    """An image counts as the model sees it, whatever its file's format."""
    return fingerprint(replace(example, image=row["image"].tobytes()) if "image" in row else example)


def concerns(surveys: dict[str, dict[str, Any]]) -> list[str]:
    """What a user should hear before trusting a result."""
    found = []
    for name, facts in surveys.items():
        if facts.get("cut"):
            share = facts["cut"] / facts["rows"]
            advice = " A larger data.max_length would keep more." if share > 0.2 else ""
            rows = counted(facts["cut"], f"{name} row")
            found.append(f"Cut {rows} ({share:.1%}) to data.max_length, first {facts['first_cut']}.{advice}")
        if facts.get("empty"):
            found.append(
                f"The text is empty in {counted(facts['empty'], f'{name} row')}, first {facts['first_empty']}."
            )
        if (share := facts.get("unknown", 0) / facts.get("tokens", 1)) > 0.15:
            found.append(f"{share:.0%} of the {name} tokens are unknown. Try tokenizer=bpe or a larger vocabulary.")
        if (share := facts.get("overlap", 0) / facts.get("examples", 1)) > 0.05:
            found.append(f"{share:.0%} of the {name} inputs overlap with training, which flatters their metrics.")
    return found + label_concerns(surveys.get("train", {}))


def label_concerns(train: dict[str, Any]) -> list[str]:
    """What looks wrong about the labels of the training split."""
    found, counts, targets = [], train.get("labels", {}), train.get("targets", "label")
    total = sum(counts.values())
    if counts and targets != "labels" and (share := max(counts.values()) / total) > 0.9:
        remedies = " and ".join(train.get("remedies", ()))
        found.append(
            f"The labels are unbalanced: always answering {max(counts, key=counts.get)!r} is {share:.0%} accurate."
            + (f" Consider {remedies}." if remedies else "")
        )
    if targets == "label" and (example := _list_among(counts)):
        found.append(
            f"Each list of labels, such as {example!r}, is one class. To predict its labels one by one, name the "
            "column with data.labels instead of data.label."
        )
    elif targets == "tags" and len(counts) > train.get("words", total):
        found.append(f"There are {len(counts):,} tags for only {train['words']:,} words. Are the two columns swapped?")
    elif len(counts) > max(20, total / 2) or (len(counts) == total > 2 and targets == "label"):
        like_id = ", so the label looks like an id" if len(counts) > 0.95 * total else ""
        found.append(
            f"There are {len(counts):,} classes for {total:,} examples{like_id}. Check that data.label is the column "
            "to predict. If it is a number, use task=regress; if it is a text, task=translate."
        )
    elif alike := alike_labels(counts):
        found.append(f"The labels {alike} are separate classes. If they mean the same, join them with data.label_map.")
    return found


def _list_among(labels: Collection[str]) -> str:
    """A label that looks like several: it is in brackets, or has a `;` or `|`, or a part that another has too."""
    parts = {label: set(map(str.strip, re.split(f"[{SEPARATORS}]", label))) - {""} for label in labels}
    uses = Counter(part for found in parts.values() for part in found if not part.isdecimal())
    for label, found in parts.items():
        if len(found) > 1 and (re.search("^\\[|[;|]", label) or any(uses[part] > 1 for part in found)):
            return label
    return ""
