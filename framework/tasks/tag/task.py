"""One tag for each word, and the entities that the tags mark."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from framework.core.arrays import Arrays, as_array, cross_entropy
from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, notice
from framework.core.registry import register
from framework.data import Example, Reader
from framework.data.buckets import COUNTED, widened
from framework.data.fields import Labels
from framework.data.fields.rows import RowConverter
from framework.data.store import Row
from framework.metrics import confusion, entity_scores
from framework.tasks.backends import Network
from framework.tasks.batches import Parts
from framework.tasks.labels import imbalance, odd_labels
from framework.tasks.questions import Question, log_odds, place_of
from framework.tasks.reporting import Outcome, Prediction
from framework.tasks.tag.baselines import fit_baselines
from framework.tasks.tag.cutting import Cutting
from framework.tasks.tag.paths import path_loss, viterbi
from framework.tasks.tag.report import marked_sentences
from framework.tasks.tag.scheme import TagScheme
from framework.tasks.tag.sentences import Sentences, text_of
from framework.tasks.tag.view import TagView
from framework.tasks.tag.windows import sentence_rows
from framework.tasks.task import Loss, Metrics, Tally, Task
from framework.text.cutting import Span, WordCutter, find_words
from framework.text.entities import OUTSIDE, find_entities, forbidden_pairs, marks_entities
from framework.text.letters import LETTERS, ROWS

if TYPE_CHECKING:
    from torch import nn

    from framework.models import SequenceModel
    from framework.nn import Batch
    from framework.nn.crf import Crf

# Stored tags count from 1, so that padding is 0. This stands for one that training never had.
_UNSEEN = -1
_FORBIDDEN = -1e4  # The score of a transition that the scheme forbids.
_ROWS_AT_ONCE = 64  # Bounds the memory that one long text takes.


@register("task", "tag")
class Tag(Task):
    """Predict a tag for each word, from the mean of the logits of its tokens. Tags like `B-PER` mark entities."""

    view = TagView
    targets = "tags"
    needs = "a tag for each word"
    error_unit = "wrong entities or tags"
    predicts = "token"
    per_token, ragged = ("segments", "word"), ("tags", "unseen")
    reads_all, needs_tensors = True, False
    usual_models: ClassVar = {"text": "bilstm_crf"}

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.reports = {"accuracy": True, "loss": False} | dict.fromkeys(entity_scores.NAMES, True)
        self.labels = self.fields["labels"] = Labels()
        self.scheme = self.fields["scheme"] = TagScheme()
        self.cutting = self.fields["cutting"] = Cutting()
        self.sentences = self.fields["sentences"] = Sentences()
        self.converter = RowConverter(self.reader, words=True)

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        return (tag for example in examples for tag in example.target) if name == "labels" else examples

    @property
    def finds_entities(self) -> bool:
        """Whether the tags that it learned mark entities."""
        return marks_entities(dict(zip(self.labels.names, self.labels.counts, strict=True)))

    @property
    def main_metric(self) -> str:
        return "entity_f1" if self.finds_entities else "accuracy"

    def monitored_on_data(self, name: str | None) -> tuple[str, bool]:
        """Entity F1 is the default if the training data has entities."""
        if name is None or "entity_" in name:
            with suppress(DataError), collected_notices():  # Preparing the data will say all that.
                if marks_entities(Counter(self.training_data("labels", self.reader.read_split("train")))):
                    name = name or "entity_f1"
                elif name:
                    raise ConfigError(
                        f"monitor: there is no {name}, because the training tags are not like B-PER, I-PER and O. "
                        "Monitor accuracy, or choose the tags' column with data.tag."
                    )
        return self.monitored(name)

    def _whole_rows(self, text: str, spans: Sequence[Span], words: Sequence[str], overlap: bool) -> list[Row]:
        """The rows of a text, as it is scored and predicted: sentence by sentence, if that is how it was learned."""
        sentences, longest = (words[own] for own in self.sentences.cut(text, spans)), self.sentences.longest
        return _following([row for own in sentences for row in sentence_rows(self.text, own, overlap, longest)])

    def encode(self, example: Example) -> list[Row]:
        rows = sentence_rows(self.text, example.words, self.cutting.cutter is not None)
        return self._with_tags(example, _following(rows))

    def rows_to_score(self, example: Example, rows: list[Row]) -> list[Row]:
        text, overlap = text_of(example), self.cutting.cutter is not None
        return self._with_tags(example, self._whole_rows(text, find_words(text, example.words), example.words, overlap))

    def _with_tags(self, example: Example, rows: list[Row]) -> list[Row]:
        found, first = [self.labels.find(tag) for tag in example.target], 0
        for row in rows:
            own = slice(first, first := first + int(row["word"].max()))
            unseen = [tag for tag, index in zip(example.target[own], found[own], strict=True) if index is None]
            for tag in unseen:
                notice(f"The tag {tag!r} never occurs in the training data, so it always counts as wrong.")
            row["tags"] = np.array([_UNSEEN if index is None else index + 1 for index in found[own]], np.int32)
            row["unseen"] = np.frombuffer(json.dumps(unseen).encode(), np.uint8)  # They may be part of an entity.
        return rows

    def bucketed(self, batch: Arrays) -> Arrays:
        if COUNTED in batch:  # A filler row goes on with the last sentence, and adds no word to it.
            batch = batch | {name: batch[name] * batch[COUNTED][:, None] for name in ("word", "tags", "opens")}
        longer = super().bucketed(batch)
        return longer | {"spelling": widened(batch["spelling"], longer["tokens"].shape[1] * LETTERS)}

    def build(self) -> SequenceModel:
        from framework.models import EncoderModel
        from framework.nn.crf import CrfHead

        embedding, encoder, _ = self.build_reader()
        head = self.build_head("head", "token", encoder.output_width, len(self.labels.names), None)
        model = EncoderModel(embedding, encoder, head)
        model.crf = head.chain() if isinstance(head, CrfHead) else None  # type: ignore[assignment]
        return model

    def forward(self, model: SequenceModel, batch: Batch) -> Batch:
        return {"logits": model(batch)} | ({"transitions": crf.transitions.clone()} if (crf := _crf(model)) else {})

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        import torch

        tags = batch["tags"]
        logits = _by_word(model(batch).float(), batch["word"], torch.arange(1, tags.size(1) + 1, device=tags.device))
        if crf := _crf(model):
            total = crf(logits.float(), (tags - 1).clamp(min=0), tags != 0).where(tags[:, 0] != 0, 0).sum()
        else:
            tags = self._without_filler(tags)
            targets = (tags - 1).clamp(min=-1).flatten()
            total = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets, ignore_index=-1, reduction="sum")
        return Loss(total, tags.count_nonzero(), self.count_tokens(batch))

    def _without_filler(self, tags: Any) -> Any:
        """Stored tags, with padding in place of those that are not scored. A CRF needs them, for its whole path."""
        for number, name in enumerate(self.labels.names, 1):
            tags = tags if self.reader.is_scored(name) else tags * (tags != number)
        return tags

    def _sentences(self, model: Network, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Logits (sentence, word, tag) with the rows of a long sentence joined, their mask, and any transitions."""
        owners, words = as_array(batch["word"]), []
        for first in range(0, len(owners), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            outputs = self.outputs(model, {name: values[rows] for name, values in batch.items()})
            real = _prefixes(owners[rows].max(1))
            words.append(_by_word(outputs["logits"], owners[rows], np.arange(1, real.shape[1] + 1))[real])
        lengths: list[int] = []
        for count, opens in zip(owners.max(1).tolist(), batch["opens"].flatten().tolist(), strict=True):
            lengths.append(count + (lengths.pop() if lengths and not opens else 0))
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

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        logits, mask, transitions = self._sentences(model, batch)
        stored, names = as_array(batch["tags"]), self.labels.names
        tags = _unflattened(stored[stored != 0], mask)
        known = (self._without_filler(tags) if transitions is None else tags) > 0
        if transitions is None:
            loss = cross_entropy(logits[known], tags[known] - 1)
        else:  # It needs a whole path, so the model's own choice stands in for an unseen tag.
            loss = path_loss(logits, np.where(tags > 0, tags - 1, logits.argmax(-1)), mask, transitions)
        unseen = (tag for row in batch["unseen"].tolist() for tag in json.loads(bytes(filter(None, row))))
        true = [[next(unseen) if tag == _UNSEEN else names[tag - 1] for tag in row if tag] for row in tags.tolist()]
        true, predicted = _by_example(batch, true), _by_example(batch, self._decode(logits, mask, transitions))
        numbers = {name: number for number, name in enumerate(names)}
        pairs = (pair for pair in zip(chain(*true), chain(*predicted), strict=True) if self.reader.is_scored(pair[0]))
        entities = entity_scores.count(true, predicted) if self.finds_entities else {}
        if entities and not quick:
            entities["types"] = entity_scores.confusions(true, predicted)
        return {
            "loss": loss,
            "known": int(known.sum()),
            "confusion": Counter((numbers.get(right, len(names)), numbers[chosen]) for right, chosen in pairs),
        } | entities

    def metrics(self, tally: Tally) -> dict[str, float]:
        scores = {"accuracy": confusion.accuracy(tally["confusion"]), "loss": tally["loss"] / max(1, tally["known"])}
        return (entity_scores.overall(tally) if self.finds_entities else {}) | scores

    def details(self, model: Network, tally: Tally) -> dict[str, Any]:
        by_type = {"by_class": entity_scores.by_type(tally)} if self.finds_entities else {}
        if not tally.get("types"):
            return {"confusion": tally["confusion"], "labels": [*self.labels.names, "(unseen)"]} | by_type
        names = [*(row["label"] for row in by_type["by_class"]), entity_scores.WRONG_ENDS, entity_scores.NO_ENTITY]
        pairs = {(names.index(true), names.index(said)): count for (true, said), count in tally["types"].items()}
        return {"confusion": Counter(pairs), "labels": names} | by_type

    @cached_property
    def _cutter(self) -> WordCutter:
        return self.cutting.cutter or WordCutter.from_vocabulary(self.text.tokenizer, self.finds_entities)

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        sentences, rows = [], []
        for example in examples:
            text = text_of(example)
            spans = find_words(text, example.words) if example.words else self._cutter.cut(text)
            words = [text[start:end] for start, end in spans]
            sentences.append((text, spans, words))
            rows += self._whole_rows(text, spans, words, self.cutting.cutter is not None or not example.words)
        batch = self.batch_for(model, rows)
        paths = _by_example(batch, self._decode(*self._sentences(model, batch)))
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

    def notices(self, example: Example) -> list[str]:
        return []  # It reads every word, and names that it never saw are what it is for.

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        batch = super().sample(rows, length, rng)
        real = (batch["tokens"] != self.text.pad).repeat(LETTERS, 1)
        return batch | {"spelling": rng.integers(ROWS + 1, size=real.shape) * real}

    def free_sizes(self, name: str) -> dict[int, str]:
        return {0: "batch", 1: "letters"} if name == "spelling" else super().free_sizes(name)

    def checked_outputs(self, batch: Arrays, outputs: Arrays) -> Arrays:
        return outputs | {"logits": outputs["logits"][batch["tokens"] != self.text.pad]}

    def error(self, example: Example, prediction: Prediction) -> float:
        if self.finds_entities:  # A missed one and a false one each count.
            return len(set(find_entities(example.target)) ^ set(find_entities(prediction["tags"])))
        pairs = zip(example.target, prediction["tags"], strict=True)
        return sum(self.labels.find(a) != self.labels.find(b) for a, b in pairs if self.reader.is_scored(a))

    def answers(self, example: Example, prediction: Prediction) -> tuple[Any, Any]:
        return " ".join(example.target), prediction["prediction"]

    def labels_of(self, example: Example) -> Sequence[str]:
        return example.target

    def label_concerns(self, counts: Mapping[str, int], words: int) -> list[str]:
        found = imbalance(counts, "monitor=entity_f1")
        if len(counts) > words:
            return [*found, f"There are {len(counts):,} tags for only {words:,} words. Are the two columns swapped?"]
        return found + odd_labels(counts)

    @classmethod
    def baselines(cls, reader: Reader) -> dict[str, Metrics]:
        return fit_baselines(reader)

    def mistake(self, outcome: Outcome) -> dict[str, object]:
        true, predicted = marked_sentences(outcome, self.finds_entities)
        return {"true": true, "predicted": predicted, "where": outcome.place}

    def inspected(self, example: Example) -> Arrays:
        text = text_of(example)
        words = example.words or [text[start:end] for start, end in self._cutter.cut(text)]
        return self.stack(sentence_rows(self.text, words, overlap=True)[:1])

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        words, tags = prediction["words"], prediction["tags"]
        if not words:
            raise ConfigError("The text has no word to explain.")
        first_entity = next((number for number, tag in enumerate(tags) if tag != OUTSIDE), 0)
        word = place_of(target, len(words), "word") if target else first_entity
        text, place = text_of(example), word + 1
        for row in self._whole_rows(text, find_words(text, words), words, overlap=True):
            if place <= row["word"].max():
                break
            place -= int(row["word"].max())
        own, index = np.flatnonzero(row["word"] == place).tolist(), self.labels.index(tags[word], example.origin)
        name = f'the log-odds of "{tags[word]}" for word {word + 1}, "{words[word]}"'
        return Question(name, [(self.stack([row]), 1.0)], lambda logits: log_odds(logits[:, own].mean(1), index))


def _following(rows: list[Row]) -> list[Row]:
    """The rows of one example, of which each but the first `follows`."""
    return [row | {"follows": np.array([number > 0], np.uint8)} for number, row in enumerate(rows)]


def _by_example(batch: Batch, sentences: list[list[str]]) -> list[list[str]]:
    """The tags of a batch's sentences, joined for each example."""
    follows, opens = (as_array(batch[name]).ravel() for name in ("follows", "opens"))
    examples: list[list[str]] = []
    for tags, later in zip(sentences, [False, *follows[1:][opens[1:] > 0]], strict=True):
        examples.append((examples.pop() if later else []) + tags)
    return examples


def _crf(model: SequenceModel) -> Crf | None:
    return cast("Crf | None", model.crf)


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
