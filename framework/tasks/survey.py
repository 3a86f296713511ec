"""What the model will see: facts about each split, and warnings where they look harmful."""

from array import array
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from framework.core.messages import counted
from framework.data import Example
from framework.data.example import fingerprint
from framework.data.store import Row
from framework.tasks.task import Task
from framework.text import Usage

PERCENTILES = (5, 50, 95, 100)
_SHOWN_CHARACTERS, _SHOWN_TOKENS = 160, 40


class SplitSurvey:
    """Encodes the examples of a split, and takes notes."""

    def __init__(self, task: Task, scored: bool) -> None:
        self.task, self.scored = task, scored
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
        stored = self.task.rows_to_score(example, rows) if self.scored else rows
        if any(row.get("cut", [0])[0] for row in stored):
            self.cut += 1
            self.first_cut = self.first_cut or example.origin
        for row in rows:
            cut = int(row.get("cut", [0])[0])
            self.lengths.append(len(row.get("tokens", ())) + cut)
            if "tokens" in row:
                self.tokens += len(row["tokens"])
                self.unknown += int(np.count_nonzero(row["tokens"] == self.task.text.tokenizer.special.unknown))
        self.words.update(example.words)
        if self.task.rows_are_examples and _is_empty(example):
            self.empty.append(example.origin)
        self.labels.update(self.task.labels_of(example))
        if rows and self.task.usage is not Usage.STREAM and (key := _fingerprint(example, rows[0])):
            self.inputs.append(key)
        if rows and self.examples in (1, 2, 3):
            self.samples.append(self._sample(example, rows[0]))
        return [{name: values for name, values in row.items() if name != "cut"} for row in stored]

    def _sample(self, example: Example, row: Row) -> dict[str, Any]:
        cells = [*example.texts, *map(str, example.numbers), *map(str, example.categories)]
        sample: dict[str, Any] = {"input": " | ".join(cells)[:_SHOWN_CHARACTERS] or example.origin}
        if "tokens" in row:
            sample["tokens"] = [self.task.text.tokenizer.tokens[i] for i in row["tokens"][:_SHOWN_TOKENS]]
        if example.target is not None:
            gap = " " if example.words else "; "
            target = gap.join(example.target) if isinstance(example.target, tuple) else str(example.target)
            sample["target"] = target[:_SHOWN_CHARACTERS]
        return sample

    def summary(self, train: "SplitSurvey | None") -> dict[str, Any]:
        """The notes as JSON values. `overlap` counts inputs that the training split has too."""
        facts: dict[str, Any] = {"rows": len(self.lengths), "labels": dict(self.labels), "samples": self.samples}
        if self.tokens:
            facts |= {"tokens": self.tokens, "unknown": self.unknown, "cut": self.cut, "first_cut": self.first_cut}
        if self.task.usage is Usage.STREAM:
            del facts["rows"]
        elif self.tokens:
            facts["lengths"] = np.percentile(self.lengths, PERCENTILES, method="nearest").tolist()
        if self.empty:
            facts |= {"empty": len(self.empty), "first_empty": self.empty[0]}
        if self.words:
            facts["words"] = len(self.words)
        if self.labels and train is self:
            facts["concerns"] = self.task.label_concerns(self.labels, len(self.words))
        if train and train is not self and self.inputs:
            facts |= {"overlap": int(np.isin(self.inputs, train.inputs).sum()), "examples": len(self.inputs)}
        return facts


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
    return found + surveys.get("train", {}).get("concerns", [])
