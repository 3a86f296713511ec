"""BERT's two losses: masked tokens and the next sentence (Devlin et al., 2019)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

import numpy as np

from framework.core.arrays import Arrays, as_array, cross_entropy, log_softmax
from framework.core.errors import ConfigError, DataError
from framework.core.options import Effect, Share
from framework.core.registry import register
from framework.data import Example, Reader, TextReader
from framework.data.buckets import COUNTED, IGNORED, moved_places
from framework.data.store import Row, Split, padded
from framework.decoding.arrays import top
from framework.tasks.assembly import Slot
from framework.tasks.backends import Network
from framework.tasks.batches import Parts, Rng
from framework.tasks.generation import tokenizing
from framework.tasks.pretrain.view import PretrainView
from framework.tasks.reporting import Prediction
from framework.tasks.task import Loss, Tally, Task
from framework.text.scripts import split_sentences

if TYPE_CHECKING:
    from torch import Tensor

    from framework.models import EncoderModel, SequenceModel
    from framework.nn import Batch

MASK = "[MASK]"
FOLLOWS, UNRELATED = 0, 1  # The order of BERT's published head.
_CANDIDATES = 5
_ALONE = -1


@register("task", "pretrain")
class Pretrain(Task):
    """Recover masked tokens, and tell whether a second sentence follows the first. Needs no labels.

    Options:
        mask_rate: The share of tokens to recover. Of those 80% are masked, 10% replaced and 10% kept.
        next_sentence: Also learn whether two sentences are neighbours; without it, sentences come singly.
    """

    view = PretrainView
    targets = "sentences"
    needs = "running text"
    predicts = "token"
    usual_steps = 3000
    usual_models: ClassVar = {"text": "bert"}
    flat = ("chosen", "hidden")
    rows_are_examples, needs_tensors = False, False
    reader: TextReader

    def __init__(
        self, parts: Parts, *, mask_rate: Annotated[Share, Effect.TRAINING] = 0.15, next_sentence: bool = True
    ) -> None:
        super().__init__(parts)
        self.mask_rate, self.next_sentence = mask_rate, next_sentence
        self.reports = {"loss": False, "mlm_loss": False, "mlm_accuracy": True}
        if next_sentence:
            self.reports["nsp_accuracy"] = True

    @classmethod
    def slots(cls, reader: Reader, options: Mapping[str, Any]) -> dict[str, Slot]:
        second = {"sentence_head": Slot("head", "sequence")} if options["next_sentence"] else {}
        return super().slots(reader, options) | second

    @classmethod
    def scoring(cls, settings: Mapping[str, Any], monitor: str) -> dict[str, Any]:
        own = {key: settings[key] for key in ("task", "task.mask_rate")}
        if monitor == "val/nsp_accuracy":
            return own
        return own | {"task.next_sentence": settings["task.next_sentence"]} | tokenizing(settings)

    def encode(self, example: Example) -> list[Row]:
        """A row for each sentence. One that could not share a sequence with another is cut into several."""
        for_two = self.text.max_length - sum(map(len, self.text.framing))
        room = max(1, for_two // 2) if self.next_sentence else self.text.max_length - 2
        sentences = [self.text.tokenizer.encode(s) for text in example.texts for s in split_sentences(text)]
        pieces = [ids[start : start + room] for ids in sentences for start in range(0, len(ids), room)]
        alone = example.document is None
        return [
            {
                "tokens": self.text.compact(ids),
                "document": np.array([example.document or 0], np.int64),
                "opens": np.array([alone and not index], np.uint8),
            }
            for index, ids in enumerate(pieces)
        ]

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """Each batch is an array of (first sentence, second sentence)."""
        if self.next_sentence:
            pairs = _sentence_pairs(split, rng or np.random.default_rng(0))
        else:
            pairs = np.stack([np.arange(len(split)), np.full(len(split), _ALONE)], 1)
        lengths = split.lengths("tokens")
        # Token budgets must give the same number of batches each epoch, whichever second sentences are drawn.
        second = lengths.max() if self.reader.batch_tokens else lengths[pairs[:, 1]]
        sizes = lengths[pairs[:, 0]] + 2 + self.next_sentence * (second + 1)
        return [pairs[rows] for rows in self.group(sizes[:, None], rng)]

    def collate(self, split: Split, item: Any, rng: Rng) -> Arrays:
        rows, originals = [], []
        for first, second in item.tolist():
            row = self.text.frame([split.get("tokens", i).tolist() for i in (first, second) if i != _ALONE])
            # Validation masks come from the sentence's number, so they are the same in any epoch and batch.
            row["tokens"], hidden = self.mask(row["tokens"], rng or np.random.default_rng(first))
            rows.append(row)
            originals.append(hidden)
        batch = self.stack(rows)
        hidden = padded(originals, batch["tokens"].shape[1], fill=-1).ravel()
        chosen = np.flatnonzero(hidden >= 0)
        relation = np.where(item[:, 1] == item[:, 0] + 1, FOLLOWS, UNRELATED).astype(np.int64)
        return batch | {"chosen": chosen, "hidden": hidden[chosen], "relation": relation}

    def bucketed(self, batch: Arrays) -> Arrays:
        longer = super().bucketed(batch)
        if "chosen" in batch:
            moved = moved_places(batch["chosen"], batch["hidden"], batch["tokens"], longer["tokens"])
            longer["chosen"], longer["hidden"] = moved
        if COUNTED in batch:
            longer["relation"] = np.where(batch[COUNTED], batch["relation"], IGNORED)
        return longer

    def mask(self, ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The ids as the model sees them, and the originals at the chosen places, with -1 elsewhere."""
        special = self.text.tokenizer.special
        eligible = np.flatnonzero((ids != special.start) & (ids != special.end) & (ids != special.pad))
        count = max(1, int(self.mask_rate * len(eligible) + rng.random()))
        chosen = rng.permutation(eligible)[:count]
        shown, hidden = ids.copy(), np.full(len(ids), -1)
        hidden[chosen] = ids[chosen]
        fate = rng.random(len(chosen))
        shown[chosen[fate < 0.8]] = special.mask
        for place in chosen[fate >= 0.9]:
            other = int(rng.integers(len(self.text.tokenizer.tokens)))
            shown[place] = ids[place] if other in special else other
        return shown, hidden

    def build(self) -> SequenceModel:
        from framework.models import EncoderModel

        if self.text.tokenizer.special.mask < 0:
            raise ConfigError("task: pretrain needs a mask token, and this model's tokenizer has none.")
        embedding, encoder, _ = self.build_reader()
        width, vocabulary = encoder.output_width, len(self.text.tokenizer.tokens)
        head = self.build_head("head", "token", width, vocabulary, embedding.token_table())
        second = self.build_head("sentence_head", "sequence", width, 2, 0) if self.next_sentence else None
        return EncoderModel(embedding, encoder, head, sentence_head=second)

    def _outputs(self, model: SequenceModel, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The states at the chosen places, and the logits of the sentences' relation."""
        model = cast("EncoderModel", model)
        encoding = model.encode_for(model.sentence_head, batch, batch["chosen"])
        relation = model.sentence_head(encoding) if self.next_sentence and model.sentence_head else None
        return encoding.states.flatten(0, 1).index_select(0, batch["chosen"]), relation

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        from torch.nn import functional as F

        states, relation = self._outputs(model, batch)
        mean = model.head.loss(states, batch["hidden"]) / (batch["hidden"] != IGNORED).sum().clamp(min=1)
        if relation is not None:
            mean = mean + F.cross_entropy(relation, batch["relation"])
        return Loss(mean, 1, self.count_tokens(batch))

    def forward(self, model: SequenceModel, batch: Batch) -> Batch:
        states, relation = self._outputs(model, batch)
        return {"logits": model.head(states)} | ({} if relation is None else {"relation": relation})

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        outputs = self.outputs(model, batch)
        tally = _scored("mlm", outputs["logits"], as_array(batch["hidden"]))
        return tally | (_scored("nsp", outputs["relation"], as_array(batch["relation"])) if self.next_sentence else {})

    def metrics(self, tally: Tally) -> dict[str, float]:
        mlm_loss = tally["mlm_loss"] / tally["mlm_count"]
        metrics = {"loss": mlm_loss, "mlm_loss": mlm_loss, "mlm_accuracy": tally["mlm_right"] / tally["mlm_count"]}
        if self.next_sentence:
            metrics["loss"] += tally["nsp_loss"] / tally["nsp_count"]
            metrics["nsp_accuracy"] = tally["nsp_right"] / tally["nsp_count"]
        return metrics

    def _between_masks(self, text: str) -> list[str]:
        """The stretches of a text round each `[MASK]`, which may also be spelled as its tokenizer does."""
        tokenizer = self.text.tokenizer
        return text.replace(tokenizer.tokens[tokenizer.special.mask], MASK).split(MASK)

    def _with_masks(self, text: str) -> list[int]:
        """The ids of a text."""
        tokenizer, special = self.text.tokenizer, self.text.tokenizer.special
        *before_masks, last = self._between_masks(text)
        texts = [*map(str.rstrip, before_masks), last]  # A mask stands for a word with the space before it.
        parts = ([special.unknown if i == special.mask else i for i in tokenizer.encode(part)] for part in texts)
        return [i for ids in parts for i in (special.mask, *ids)][1:]

    def _windows(self, example: Example) -> list[Row]:
        """One row if the texts fit. Otherwise several, so that no mask is cut off."""
        parts, room = [self._with_masks(text) for text in example.texts], self.text.max_length - 2
        rows = [self.text.frame(parts)]
        if rows[0]["cut"][0]:
            rows = [self.text.frame([ids[i : i + room]]) for ids in parts for i in range(0, len(ids), room)]
        return [{"segments": np.zeros(len(row["tokens"]), np.uint8)} | row for row in rows]

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        tokenizer = self.text.tokenizer
        texts = [" ".join(example.texts) for example in examples]
        batch = self.stack([row for example in examples for row in self._windows(example)])
        masks = np.flatnonzero(batch["tokens"] == tokenizer.special.mask)
        batch["chosen"] = masks if len(masks) else np.zeros(1, np.int64)
        if (backend := self.backend(model)).needs_few_shapes:
            batch = self.in_few_shapes(batch | {"hidden": np.zeros_like(batch["chosen"])}, filler=False)
        probabilities = np.exp(log_softmax(backend.outputs(backend.place(batch))["logits"]))
        probabilities[:, [token for token in tokenizer.special if token >= 0]] = -1
        best, tokens = top(probabilities, max(1, min(_CANDIDATES, len(tokenizer.tokens) - len(tokenizer.special))))
        offers = (
            [{"token": self._spelled(i), "probability": p} for p, i in zip(*found, strict=True)]
            for found in zip(best.tolist(), tokens.tolist(), strict=True)
        )
        predictions = []
        for text in texts:
            filled, *rest = self._between_masks(text)
            candidates = [next(offers) for _ in rest]
            for offer, after in zip(candidates, rest, strict=True):
                token = offer[0]["token"]
                filled = (filled.rstrip() + token[2:] if token.startswith("##") else filled + token) + after
            predictions.append({"prediction": filled, "candidates": candidates})
        return predictions

    def _spelled(self, token: int) -> str:
        """A token as text, which is not how a byte-level vocabulary lists it. A word piece keeps its `##`."""
        listed = self.text.tokenizer.tokens[token].strip()
        return listed if listed.startswith("##") else self.text.tokenizer.decode([token]).strip() or listed

    def notices(self, example: Example) -> list[str]:
        return []  # It reads all of a text, and a mask is no unknown word.

    def inspected(self, example: Example) -> Arrays:
        return self.stack([self.text.frame([self._with_masks(text) for text in example.texts])])

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        batch = super().sample(rows, length, rng)
        return batch | {"chosen": np.flatnonzero(batch["tokens"] != self.text.pad)[::2]}

    def free_sizes(self, name: str) -> dict[int, str]:
        return {0: "chosen"} if name == "chosen" else super().free_sizes(name)


def _scored(name: str, logits: np.ndarray, targets: np.ndarray) -> Tally:
    logits, targets = logits[targets != IGNORED], targets[targets != IGNORED]
    return {
        f"{name}_loss": cross_entropy(logits, targets),
        f"{name}_right": int((logits.argmax(-1) == targets).sum()),
        f"{name}_count": len(targets),
    }


def _sentence_pairs(split: Split, rng: np.random.Generator) -> np.ndarray:
    """Each sentence that has a next one in its document, with that one or, half of the time, a stranger.

    Strangers are drawn from the second sentences of other documents, so that nothing about a sentence by
    itself tells which kind it is.
    """
    opens = split.values["opens"].astype(bool) | (np.diff(split.values["document"], prepend=-1) != 0)
    seconds = np.flatnonzero(~opens)
    if len(seconds) < 2:
        raise DataError(
            "Next-sentence prediction needs documents of several sentences, in every split. "
            "Check data.documents, or set task.next_sentence=false."
        )
    document = np.cumsum(opens)[seconds]
    start, end = np.searchsorted(document, document), np.searchsorted(document, document, side="right")
    if document[0] == document[-1]:  # With one document, any other sentence of it has to do.
        start = np.arange(len(seconds))
        end = start + 1
    drawn = rng.integers(len(seconds) - (end - start))
    strangers = seconds[np.where(drawn < start, drawn, drawn + end - start)]
    return np.stack([seconds - 1, np.where(rng.random(len(seconds)) < 0.5, seconds, strangers)], 1)
