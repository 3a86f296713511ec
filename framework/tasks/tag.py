"""One tag for each word, and the entities that the tags mark."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, notice
from framework.core.registry import register
from framework.data import Example
from framework.data.fields import Labels
from framework.data.fields.cutting import Cutting
from framework.data.fields.scheme import TagScheme
from framework.data.store import Row, Split
from framework.models import EncoderModel
from framework.nn import Batch
from framework.nn.crf import CrfHead, viterbi
from framework.nn.embeddings.spelling import spell
from framework.tasks import confusion, entity_scores
from framework.tasks.batches import Parts, Rng
from framework.tasks.task import Loss, Prediction, Tally, Task
from framework.text.cutting import WordCutter, find_words
from framework.text.entities import OUTSIDE, find_entities, forbidden_pairs, marks_entities

# Stored tags count from 1, so that padding is 0. This stands for one that training never had.
_UNSEEN = -1
_FORBIDDEN = -1e4  # The score of a transition that the scheme forbids.
_ROWS_AT_ONCE = 64  # Bounds the memory that one long text takes.


@register("task", "tag")
class Tag(Task):
    """Predict a tag for each word, from the mean of the logits of its tokens. Tags like `B-PER` mark entities."""

    targets = "tags"
    needs = "a tag for each word"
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
        embedding, encoder, _ = self.build_reader()
        head = self.build_head("head", "token", encoder.output_width, len(self.labels.names), None)
        model = EncoderModel(embedding, encoder, head)
        if isinstance(head, CrfHead):
            model.crf = head.chain()
        return model

    def _logits(self, model: Any, batch: Batch, words: int) -> Tensor:
        """(batch, word, tag)."""
        numbers = torch.arange(1, words + 1, device=batch["word"].device)
        owns = (batch["word"].unsqueeze(1) == numbers.unsqueeze(1)).float()  # (batch, word, token)
        return owns / owns.sum(-1, keepdim=True).clamp(min=1) @ model(batch).float()

    def _sentence_logits(self, model: Any, batch: Batch) -> tuple[Tensor, Tensor]:
        """(sentence, word, tag) and its mask, with the rows of each long sentence joined again."""
        counts, words = batch["word"].amax(1), []
        for first in range(0, len(counts), _ROWS_AT_ONCE):
            rows = {name: values[first : first + _ROWS_AT_ONCE] for name, values in batch.items()}
            real = _prefixes(rows["word"].amax(1))
            words.append(self._logits(model, rows, real.size(1))[real])
        lengths: list[int] = []
        for count, follows in zip(counts.tolist(), batch["follows"].flatten().tolist(), strict=True):
            lengths.append(count + (lengths.pop() if follows and lengths else 0))
        mask = _prefixes(counts.new_tensor(lengths))
        return _unflattened(torch.cat(words), mask), mask

    def _summed_loss(self, model: Any, logits: Tensor, tags: Tensor) -> Tensor:
        if hasattr(model, "crf"):  # It needs a whole path, so its own choice stands in for an unseen tag.
            return model.crf(logits.float(), torch.where(tags > 0, tags - 1, logits.argmax(-1)), tags != 0).sum()
        targets = (tags - 1).clamp(min=-1).flatten()
        return F.cross_entropy(logits.flatten(0, 1), targets, ignore_index=-1, reduction="sum")

    def _decode(self, model: Any, logits: Tensor, mask: Tensor) -> list[list[str]]:
        """Each sentence's best tags that the scheme allows."""
        transitions = model.crf.transitions if hasattr(model, "crf") else 0
        if self.scheme.name:
            forbidden = logits.new_tensor(forbidden_pairs(self.scheme.name, (*self.labels.names, OUTSIDE)))
            transitions = transitions + _FORBIDDEN * forbidden
        best = viterbi(logits, mask, transitions) if isinstance(transitions, Tensor) else logits.argmax(-1)
        paths = zip(best.tolist(), mask.sum(1).tolist(), strict=True)
        return [[self.labels.names[tag] for tag in path[:length]] for path, length in paths]

    def loss(self, model: Any, batch: Batch, state: Any = None) -> Loss:
        tags = batch["tags"]
        total = self._summed_loss(model, self._logits(model, batch, tags.size(1)), tags)
        return Loss(total, tags.count_nonzero(), self.count_tokens(batch))

    def tally(self, model: Any, batch: Batch, quick: bool) -> Tally:
        logits, mask = self._sentence_logits(model, batch)
        tags, names = _unflattened(batch["tags"][batch["tags"] != 0], mask), self.labels.names
        unseen = (tag for row in batch["unseen"].tolist() for tag in json.loads(bytes(filter(None, row))))
        true = [[next(unseen) if tag == _UNSEEN else names[tag - 1] for tag in row if tag] for row in tags.tolist()]
        predicted, numbers = self._decode(model, logits, mask), {name: number for number, name in enumerate(names)}
        pairs = zip(chain(*true), chain(*predicted), strict=True)
        return {
            "loss": self._summed_loss(model, logits, tags).item(),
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
        paths = self._decode(model, *self._sentence_logits(model, self.batch_for(model, rows)))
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


def _prefixes(lengths: Tensor) -> Tensor:
    """A mask for rows of these lengths, at least one place wide."""
    return torch.arange(max(1, int(lengths.max())), device=lengths.device) < lengths.unsqueeze(1)


def _unflattened(values: Tensor, mask: Tensor) -> Tensor:
    """The inverse of `padded[mask]`, with zeros elsewhere."""
    padded = values.new_zeros(*mask.shape, *values.shape[1:])
    padded[mask] = values
    return padded
