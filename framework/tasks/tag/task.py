"""One tag for each word, and the entities that the tags mark."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from framework.core.arrays import as_array, cross_entropy
from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, notice
from framework.core.registry import register
from framework.data import Example
from framework.data.fields import Labels
from framework.data.store import Row, Split
from framework.metrics import confusion, entity_scores
from framework.tasks.batches import Parts, Rng
from framework.tasks.tag.cutting import Cutting
from framework.tasks.tag.paths import path_loss, viterbi
from framework.tasks.tag.scheme import TagScheme
from framework.tasks.task import Loss, Prediction, Tally, Task
from framework.text.cutting import WordCutter, find_words
from framework.text.entities import OUTSIDE, find_entities, forbidden_pairs, marks_entities
from framework.text.letters import spell

if TYPE_CHECKING:
    from torch import nn

    from framework.nn import Batch

# Stored tags count from 1, so that padding is 0. This stands for one that training never had.
_UNSEEN = -1
_FORBIDDEN = -1e4  # The score of a transition that the scheme forbids.
_ROWS_AT_ONCE = 64  # Bounds the memory that one long text takes.


@register("task", "tag")
class Tag(Task):
    """Predict a tag for each word, from the mean of the logits of its tokens. Tags like `B-PER` mark entities."""

    targets = "tags"
    needs = "a tag for each word"
    error_unit = "wrong entities or tags"
    predicts = "token"
    per_token = ("segments", "word")

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.reports = {"accuracy": True, "loss": False} | dict.fromkeys(entity_scores.NAMES, True)
        self.labels = self.fields["labels"] = Labels()
        self.scheme = self.fields["scheme"] = TagScheme()
        self.cutting = self.fields["cutting"] = Cutting()

    def adopt(self, states: Mapping[str, Any]) -> None:
        """A run that began without a scheme and a cutting goes on without them."""
        super().adopt({"scheme": {}, "cutting": {}, **states} if "labels" in states else states)

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        return (tag for example in examples for tag in example.target) if name == "labels" else examples

    @property
    def finds_entities(self) -> bool:
        """Whether the tags that it learned mark entities."""
        return marks_entities(dict(zip(self.labels.names, self.labels.counts, strict=True)))

    def monitored_on_data(self, name: str | None) -> tuple[str, bool]:
        """Entity F1 is the default if the training data has entities."""
        if name is None or "entity_" in name:
            with suppress(DataError), collected_notices():  # Preparing the data will say all that.
                if marks_entities(Counter(self.training_data("labels", self.reader.split("train")()))):
                    name = name or "entity_f1"
                elif name:
                    raise ConfigError(
                        f"monitor: there is no {name}, because the training tags are not like B-PER, I-PER and O. "
                        "Monitor accuracy, or choose the tags' column with data.tag."
                    )
        return self.monitored(name)

    @cached_property
    def _gap(self) -> list[int]:
        """The tokens between two words, if the tokenizer has any: a character model needs its spaces."""
        one, two = self.text.tokenizer.encode("a"), self.text.tokenizer.encode("a a")
        return two[len(one) : len(two) - len(one)]

    def _windows(self, words: Sequence[str], overlap: bool) -> list[Row]:
        """`tokens`, and the `word` of each, from 1. A long sentence takes several rows, so no word is lost.

        With `overlap`, such a row also reads the tokens round its own words, for which `word` is 0.
        """
        text, unknown = self.text, [self.text.tokenizer.special.unknown]
        room = text.max_length - text.before - text.after
        encoded = [(text.tokenizer.encode_word(word, not n) or unknown) + self._gap for n, word in enumerate(words)]
        margin = room // 8 if overlap and sum(map(len, encoded)) > room else 0
        encoded = [pieces[: room - 2 * margin] for pieces in encoded]
        ids = [token for pieces in encoded for token in pieces]
        owners = np.repeat(np.arange(len(words), dtype=np.int32), list(map(len, encoded)))
        starts, firsts = [0, *accumulate(map(len, encoded))], [0]
        for number in range(len(words)):
            if starts[number + 1] - starts[firsts[-1]] > room - 2 * margin:
                firsts.append(number)
        spellings, frame, rows = spell(words), (text.before, text.after), []
        for first, end in pairwise([*firsts, len(words)]):
            shown = slice(max(0, starts[first] - margin), starts[end] + margin)
            owner = owners[shown]
            row = {
                "word": np.pad((owner - first + 1) * ((owner >= first) & (owner < end)), frame),
                "spelling": np.pad(spellings[owner], (frame, (0, 0))).ravel(),
                "follows": np.array([first > 0], np.uint8),  # Whether it goes on with the sentence of the row before.
            }
            rows.append(text.frame([ids[shown]]) | row)
        return rows

    def encode(self, example: Example) -> list[Row]:
        found = [self.labels.find(tag) for tag in example.target]
        rows, first = self._windows(example.words, self.cutting.cutter is not None), 0
        for row in rows:
            own = slice(first, first := first + int(row["word"].max()))
            unseen = [tag for tag, index in zip(example.target[own], found[own], strict=True) if index is None]
            for tag in unseen:
                notice(f"The tag {tag!r} never occurs in the training data, so it always counts as wrong.")
            row["tags"] = np.array([_UNSEEN if index is None else index + 1 for index in found[own]], np.int32)
            row["unseen"] = np.frombuffer(json.dumps(unseen).encode(), np.uint8)  # They may be part of an entity.
        return rows

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """In scoring, the rows of a long sentence are one batch, so that an entity may span two of them."""
        if rng or not split.values["follows"].any():
            return super().plan(split, rng)
        sentences = np.split(np.arange(len(split)), np.flatnonzero(split.values["follows"] == 0)[1:])
        short = np.array([rows[0] for rows in sentences if len(rows) == 1], np.int64)
        batches = self.group(split.lengths("tokens")[short, None], None) if len(short) else []
        return [short[batch] for batch in batches] + [rows for rows in sentences if len(rows) > 1]

    def build(self) -> nn.Module:
        from framework.models import EncoderModel
        from framework.nn.crf import CrfHead

        embedding, encoder, _ = self.build_reader()
        head = self.build_head("head", "token", encoder.output_width, len(self.labels.names), None)
        model = EncoderModel(embedding, encoder, head)
        if isinstance(head, CrfHead):
            model.crf = head.chain()
        return model

    def forward(self, model: Any, batch: Batch) -> Batch:
        crf = {"transitions": model.crf.transitions.clone()} if hasattr(model, "crf") else {}
        return {"logits": model(batch)} | crf

    def loss(self, model: Any, batch: Batch, state: Any = None) -> Loss:
        import torch

        tags = batch["tags"]
        logits = _by_word(model(batch).float(), batch["word"], torch.arange(1, tags.size(1) + 1, device=tags.device))
        if hasattr(model, "crf"):
            total = model.crf(logits.float(), (tags - 1).clamp(min=0), tags != 0).sum()
        else:
            targets = (tags - 1).clamp(min=-1).flatten()
            total = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets, ignore_index=-1, reduction="sum")
        return Loss(total, tags.count_nonzero(), self.count_tokens(batch))

    def _sentences(self, model: Any, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Logits (sentence, word, tag) with the rows of a long sentence joined, their mask, and any transitions."""
        owners, words = as_array(batch["word"]), []
        for first in range(0, len(owners), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            outputs = self.outputs(model, {name: values[rows] for name, values in batch.items()})
            real = _prefixes(owners[rows].max(1))
            words.append(_by_word(outputs["logits"], owners[rows], np.arange(1, real.shape[1] + 1))[real])
        lengths: list[int] = []
        for count, follows in zip(owners.max(1).tolist(), batch["follows"].flatten().tolist(), strict=True):
            lengths.append(count + (lengths.pop() if follows and lengths else 0))
        mask = _prefixes(np.array(lengths))
        return _unflattened(np.concatenate(words), mask), mask, outputs.get("transitions")

    def _decode(self, logits: np.ndarray, mask: np.ndarray, transitions: np.ndarray | None) -> list[list[str]]:
        """Each sentence's best tags that the scheme allows."""
        if self.scheme.name:
            forbidden = _FORBIDDEN * np.array(forbidden_pairs(self.scheme.name, (*self.labels.names, OUTSIDE)))
            transitions = forbidden if transitions is None else transitions + forbidden
        best = logits.argmax(-1) if transitions is None else viterbi(logits, mask, transitions)
        paths = zip(best.tolist(), mask.sum(1).tolist(), strict=True)
        return [[self.labels.names[tag] for tag in path[:length]] for path, length in paths]

    def tally(self, model: Any, batch: Batch, quick: bool) -> Tally:
        logits, mask, transitions = self._sentences(model, batch)
        stored, names = as_array(batch["tags"]), self.labels.names
        tags = _unflattened(stored[stored != 0], mask)
        if transitions is None:
            loss = cross_entropy(logits[tags > 0], tags[tags > 0] - 1)
        else:  # It needs a whole path, so the model's own choice stands in for an unseen tag.
            loss = path_loss(logits, np.where(tags > 0, tags - 1, logits.argmax(-1)), mask, transitions)
        unseen = (tag for row in batch["unseen"].tolist() for tag in json.loads(bytes(filter(None, row))))
        true = [[next(unseen) if tag == _UNSEEN else names[tag - 1] for tag in row if tag] for row in tags.tolist()]
        predicted, numbers = self._decode(logits, mask, transitions), {name: n for n, name in enumerate(names)}
        pairs = zip(chain(*true), chain(*predicted), strict=True)
        return {
            "loss": loss,
            "known": int((tags > 0).sum()),
            "confusion": Counter((numbers.get(right, len(names)), numbers[chosen]) for right, chosen in pairs),
        } | (entity_scores.count(true, predicted) if self.finds_entities else {})

    def metrics(self, tally: Tally) -> dict[str, float]:
        scores = {"accuracy": confusion.accuracy(tally["confusion"]), "loss": tally["loss"] / max(1, tally["known"])}
        return (entity_scores.overall(tally) if self.finds_entities else {}) | scores

    def details(self, model: Any, tally: Tally) -> dict[str, Any]:
        by_type = {"by_class": entity_scores.by_type(tally)} if self.finds_entities else {}
        return {"confusion": tally["confusion"], "labels": [*self.labels.names, "(unseen)"]} | by_type

    @cached_property
    def _cutter(self) -> WordCutter:
        return self.cutting.cutter or WordCutter.from_vocabulary(self.text.tokenizer, self.finds_entities)

    def predict(self, model: Any, examples: Sequence[Example], search: Any, numbers: Sequence[int]) -> list[Prediction]:
        sentences, rows = [], []
        for example in examples:
            text = example.texts[0] if example.texts else " ".join(example.words)
            spans = find_words(text, example.words) if example.words else self._cutter.cut(text)
            words = [text[start:end] for start, end in spans]
            sentences.append((text, spans, words))
            rows += self._windows(words, self.cutting.cutter is not None or not example.words)
        paths = self._decode(*self._sentences(model, self.batch_for(model, rows)))
        predictions, with_entities = [], self.finds_entities
        for (text, spans, words), tags in zip(sentences, paths, strict=True):
            prediction: Prediction = {"prediction": " ".join(tags), "words": words, "tags": tags}
            if with_entities:
                places = ((spans[first][0], spans[end - 1][1], label) for first, end, label in find_entities(tags))
                prediction["entities"] = [
                    {"text": text[start:end], "label": label, "start": start, "end": end}
                    for start, end, label in places
                ]
            predictions.append(prediction)
        return predictions

    def error(self, example: Example, prediction: Prediction) -> float:
        if self.finds_entities:  # A missed one and a false one each count.
            return len(set(find_entities(example.target)) ^ set(find_entities(prediction["tags"])))
        return sum(
            self.labels.find(a) != self.labels.find(b) for a, b in zip(example.target, prediction["tags"], strict=True)
        )


def _by_word(logits: Any, owners: Any, numbers: Any) -> Any:
    """The mean of each numbered word's tokens, (batch, word, tag), for tensors and arrays alike."""
    owns = owners[:, None] == numbers[:, None]  # (batch, word, token)
    return owns / owns.sum(-1)[..., None].clip(1, None) @ logits


def _prefixes(lengths: np.ndarray) -> np.ndarray:
    """A mask for rows of these lengths, at least one place wide."""
    return np.arange(max(1, lengths.max())) < lengths[:, None]


def _unflattened(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The inverse of `padded[mask]`, with zeros elsewhere."""
    padded = np.zeros((*mask.shape, *values.shape[1:]), values.dtype)
    padded[mask] = values
    return padded
