"""One tag for each word."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.messages import notice
from framework.core.registry import register
from framework.data import Example
from framework.data.fields import Labels
from framework.data.store import Row
from framework.models import EncoderModel
from framework.nn import Batch
from framework.tasks import confusion
from framework.tasks.batches import Parts
from framework.tasks.task import Loss, Prediction, Tally, Task
from framework.text.scripts import chinese_share, split_words

# Stored tags count from 1, so that padding is 0. This stands for one that training never had.
_UNSEEN = -1


@register("task", "tag")
class Tag(Task):
    """Predict a tag for each word, from the mean of the logits of its tokens."""

    targets = "tags"
    needs = "a tag for each word"
    predicts = "token"
    per_token = ("segments", "word")

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.reports = {"accuracy": True, "loss": False}
        self.labels = self.fields["labels"] = Labels()

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        return (tag for example in examples for tag in example.target) if name == "labels" else examples

    @cached_property
    def _gap(self) -> list[int]:
        """The tokens between two words, if the tokenizer has any: a character model needs its spaces."""
        one, two = self.text.tokenizer.encode("a"), self.text.tokenizer.encode("a a")
        return two[len(one) : len(two) - len(one)]

    def _windows(self, words: Sequence[str]) -> list[Row]:
        """`tokens`, and the `word` of each, from 1. A long sentence takes several rows, so no word is lost."""
        room = self.text.max_length - 2
        windows: list[tuple[list[int], list[int]]] = [([], [])]
        for word in words:
            pieces = ((self.text.tokenizer.encode(word) or [self.text.tokenizer.special.unknown]) + self._gap)[:room]
            if len(windows[-1][0]) + len(pieces) > room:
                windows.append(([], []))
            ids, owners = windows[-1]
            ids.extend(pieces)
            owners.extend([owners[-1] + 1 if owners else 1] * len(pieces))
        return [self.text.frame([ids]) | {"word": np.array([0, *owners, 0], np.int32)} for ids, owners in windows]

    def encode(self, example: Example) -> list[Row]:
        tags = []
        for tag in example.target:
            if (index := self.labels.find(tag)) is None:
                notice(f"The tag {tag!r} never occurs in the training data, so it always counts as wrong.")
            tags.append(_UNSEEN if index is None else index + 1)
        rows = self._windows(example.words)
        ends = np.cumsum([row["word"].max() for row in rows])
        shares = np.split(np.array(tags, np.int32), ends[:-1])
        return [row | {"tags": share} for row, share in zip(rows, shares, strict=True)]

    def build(self) -> nn.Module:
        embedding, encoder, _ = self.build_reader()
        head = self.build_head("head", "token", encoder.output_width, len(self.labels.names), None)
        return EncoderModel(embedding, encoder, head)

    def _logits(self, model: Any, batch: Batch, words: int) -> Tensor:
        """(batch, word, tag)."""
        numbers = torch.arange(1, words + 1, device=batch["word"].device)
        owns = (batch["word"].unsqueeze(1) == numbers.unsqueeze(1)).float()  # (batch, word, token)
        return owns / owns.sum(-1, keepdim=True).clamp(min=1) @ model(batch).float()

    def _summed_loss(self, logits: Tensor, tags: Tensor) -> Tensor:
        targets = (tags - 1).clamp(min=-1).flatten()
        return F.cross_entropy(logits.flatten(0, 1), targets, ignore_index=-1, reduction="sum")

    def loss(self, model: Any, batch: Batch, state: Any = None) -> Loss:
        tags = batch["tags"]
        total = self._summed_loss(self._logits(model, batch, tags.size(1)), tags)
        return Loss(total, tags.count_nonzero(), self.count_tokens(batch))

    def tally(self, model: Any, batch: Batch, quick: bool) -> Tally:
        tags = batch["tags"]
        logits, real = self._logits(model, batch, tags.size(1)), tags != 0
        true = (tags[real] - 1).masked_fill(tags[real] == _UNSEEN, len(self.labels.names))
        pairs = Counter(zip(true.tolist(), logits.argmax(-1)[real].tolist(), strict=True))
        return {"loss": self._summed_loss(logits, tags).item(), "known": int((tags > 0).sum()), "confusion": pairs}

    def metrics(self, tally: Tally) -> dict[str, float]:
        return {"accuracy": confusion.accuracy(tally["confusion"]), "loss": tally["loss"] / max(1, tally["known"])}

    def details(self, model: Any, tally: Tally) -> dict[str, Any]:
        return {"confusion": tally["confusion"], "labels": [*self.labels.names, "(unseen)"]}

    def predict(self, model: Any, examples: Sequence[Example], search: Any, numbers: Sequence[int]) -> list[Prediction]:
        sentences = [list(example.words) or _words(example.texts[0]) for example in examples]
        windows = [self._windows(words) for words in sentences]
        batch = self.batch_for(model, [row for rows in windows for row in rows])
        best = iter(self._logits(model, batch, int(batch["word"].max())).argmax(-1).tolist())
        predictions = []
        for words, rows in zip(sentences, windows, strict=True):
            tags = [self.labels.names[tag] for row in rows for tag in next(best)[: row["word"].max()]]
            predictions.append({"prediction": " ".join(tags), "words": words, "tags": tags})
        return predictions


def _words(text: str) -> list[str]:
    """Spaces part the words; only Chinese that has none is segmented."""
    words = text.split()
    return split_words(text) if len(words) == 1 and chinese_share(text) > 0.5 else words
