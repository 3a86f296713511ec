"""A text for each example: translation, and writing from a row of columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import numpy as np

from framework.core.arrays import Arrays
from framework.core.messages import notice
from framework.core.options import Count, Effect, NonNegative, Rate
from framework.core.registry import register
from framework.core.traces import AttentionMap
from framework.data import Example, Reader
from framework.data.buckets import IGNORED, counted_rows, moved_places, to_bucket
from framework.data.fields import TextField
from framework.data.store import Row, padded
from framework.decoding import Hypothesis, Search
from framework.tasks.assembly import Slot
from framework.tasks.attention import collect_maps
from framework.tasks.backends import Network
from framework.tasks.batches import Parts, Rng
from framework.tasks.generation import published_search, tokenizing, written
from framework.tasks.questions import Question, place_of
from framework.tasks.reporting import Prediction
from framework.tasks.task import Loss, Tally, Task
from framework.tasks.translate.view import TranslateView
from framework.text import Usage
from framework.text.scripts import chinese_share, unspaced_shares

if TYPE_CHECKING:
    from torch import Tensor, nn

    from framework.models import EncoderDecoder, SequenceModel
    from framework.nn import Batch

BleuTokenizer = Literal["13a", "zh", "intl", "char", "none"]

_SPARE_TOKENS = 10
_SAMPLED = 5000


class TargetStatistics:
    """What the training targets are like: their language, and how long they get for a source's length."""

    def __init__(self, task: Translate) -> None:
        self.task, self.ratio, self.chinese = task, 2.0, False

    def fit(self, examples: Iterable[Example]) -> None:
        """Measure a sample that is spread over the whole split."""
        sample, stride = [], 1
        for number, example in enumerate(examples):
            if number % stride == 0:
                sample.append(example)
            if len(sample) == 2 * _SAMPLED:
                sample, stride = sample[::2], 2 * stride
        rows = [self.task.encode(example)[0] for example in sample]
        ratios = [(len(r["target_tokens"]) - _SPARE_TOKENS / 2) / len(r.get("tokens", [0])) for r in rows]
        self.ratio = max(1.0, float(np.quantile(ratios, 0.999)))
        self.chinese = chinese_share("".join(example.target for example in sample)) > 0.3
        ids = np.concatenate([row["target_tokens"][1:-1] for row in rows])
        if (unknown := np.count_nonzero(ids == self.task.target.tokenizer.special.unknown)) > 0.15 * len(ids):
            notice(f"{unknown / len(ids):.0%} of the target tokens are unknown, so the model cannot write them.")

    def state(self) -> Any:
        """The measures."""
        return {"length_ratio": self.ratio, "chinese": self.chinese}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.ratio, self.chinese = state["length_ratio"], state["chinese"]


@register("task", "translate")
class Translate(Task):
    """Write a target text for a source text, or for a row of columns.

    Options:
        vocabulary: One `joint` vocabulary and embedding table for both sides, or `separate` ones.
        label_smoothing: The share of the target that is spread over all tokens in training.
        beam: The beam width for the final metrics and for `predict`. Between epochs the search is greedy.
            Null takes the whole search from the published checkpoint, and is greedy without one.
        length_penalty: A beam ranks by log-probability over the length to this power.
        bleu_tokenizer: sacreBLEU's tokenizer; null is `zh` for Chinese targets, `char` for other scripts without
            spaces, such as Japanese and Thai, and `13a` for the rest.
    """

    view = TranslateView
    targets = "text"
    needs = "a target text for each example"
    error_unit = "100 - chrF"
    usage = Usage.WRITE
    predicts = "token"
    usual_steps = 4000
    ragged, flat = ("reference",), ("real", "following")
    needs_tensors, libraries = False, ("sacrebleu",)
    search: Search

    def __init__(
        self,
        parts: Parts,
        *,
        vocabulary: Literal["joint", "separate"] = "joint",
        label_smoothing: Annotated[Rate, Effect.TRAINING] = 0.1,
        beam: Annotated[Count | None, Effect.TRAINING] = 5,
        length_penalty: Annotated[NonNegative, Effect.TRAINING] = 1.0,
        bleu_tokenizer: Annotated[BleuTokenizer | None, Effect.TRAINING] = None,
    ) -> None:
        super().__init__(parts)
        self.reports = {"bleu": True, "chrf": True, "exact_match": True, "loss": False}
        self.label_smoothing, self.bleu_tokenizer = label_smoothing, bleu_tokenizer
        self.beam, self.search = beam, Search(beam=beam or 1, length_penalty=length_penalty)
        self.joint = vocabulary == "joint" and "tokenizer" in self.fields
        if not self.joint:
            self.fields["target_tokenizer"] = TextField(parts["tokenizer"](self.usage), self.reader, self.usage)
        self.target: TextField = self.fields["tokenizer" if self.joint else "target_tokenizer"]
        self.statistics = self.fields["target_habits"] = TargetStatistics(self)  # The name of its file in saved models.

    def adopt(self, states: Mapping[str, Any]) -> None:
        super().adopt(states)
        if self.beam is None:
            self.search = published_search(self.target.tokenizer, self.search)

    @classmethod
    def slots(cls, reader: Reader, options: Mapping[str, Any]) -> dict[str, Slot]:
        slots = super().slots(reader, options) | {"tokenizer": Slot("tokenizer"), "decoder": Slot("decoder")}
        return slots if reader.gives == "text" else slots | {"target_embedding": Slot("embedding", "text")}

    @classmethod
    def without_decoder(cls) -> str | None:
        return "complete"

    @classmethod
    def scoring(cls, settings: Mapping[str, Any], monitor: str) -> dict[str, Any]:
        """A model with no decoder does the same job, and is scored the same way."""
        own = {"task": "translate"}
        if monitor == "val/loss":
            return own | {"task.vocabulary": settings.get("task.vocabulary", "joint")} | tokenizing(settings)
        return own | {"task.bleu_tokenizer": settings.get("task.bleu_tokenizer")} if monitor == "val/bleu" else own

    def output_meaning(self) -> str:
        """Tasks that write predict the same tokens, however they are prompted."""
        return "tokens" if self.joint or self.parts["tokenizer"].name == "published" else super().output_meaning()

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        if self.fields[name] is self.target:
            return (Example(texts=(*(e.texts if self.joint else ()), e.target)) for e in examples)
        return examples

    def encode(self, example: Example) -> list[Row]:
        row, tokenizer = self.encode_inputs(example), self.target.tokenizer
        ids = tokenizer.encode(example.target)
        kept = ids[: self.target.max_length - 2]  # A target always keeps its head.
        row["cut"] = row.get("cut", np.zeros(1, np.int32)) + np.int32(len(ids) - len(kept))
        row["target_tokens"] = self.target.compact([tokenizer.special.start, *kept, tokenizer.special.end])
        row["reference"] = np.frombuffer(example.target.encode("utf-8", "replace"), np.uint8)
        return [row]

    def stack(self, rows: Sequence[Row], rng: Rng = None) -> Arrays:
        unused = ("target_tokens", "reference") if rng else ("target_tokens",)
        batch = super().stack([{k: v for k, v in row.items() if k not in unused} for row in rows], rng)
        if "target_tokens" in rows[0]:
            read, predicted = zip(*map(self.teacher_forcing, rows), strict=True)
            following = padded(predicted, fill=-1).ravel()
            real = np.flatnonzero(following >= 0)
            previous = padded(read, fill=self.target.pad)
            batch |= {"previous": previous, "real": real, "following": following[real]}
        return batch

    def bucketed(self, batch: Arrays) -> Arrays:
        longer = super().bucketed(batch)
        if "previous" not in batch:
            return longer
        previous = to_bucket(batch["previous"], self.target.pad, self.target.describe().max_length)
        real, following = moved_places(batch["real"], batch["following"], batch["previous"], previous)
        return longer | {"previous": previous, "real": real, "following": following}

    def teacher_forcing(self, row: Row) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that the decoder reads, and the one to predict after each, or -1 for none."""
        return row["target_tokens"][:-1], row["target_tokens"][1:]

    def build(self) -> SequenceModel:
        from framework.models import EncoderDecoder

        embedding, encoder, columns = self.build_reader()
        key = "target_embedding" if "target_embedding" in self.parts else "embedding"
        target_embedding = self.build_embedding(key, self.target, "text", "decoder")
        if self.joint and (shared := embedding.token_table()) is not None:
            target_embedding.table = shared
        decoder = self.parts["decoder"](target_embedding.output_width, encoder.output_width)
        table = target_embedding.token_table()
        head = self.build_head("head", "token", decoder.output_width, len(self.target.tokenizer.tokens), table)
        return EncoderDecoder(embedding, encoder, target_embedding, decoder, head, columns)

    def decoded(self, model: SequenceModel, batch: Batch) -> Tensor:
        """The state after each of the `previous` tokens."""
        return cast("EncoderDecoder", model).decode(batch, batch["previous"])

    def before_target(self, batch: Batch) -> Any:
        """What a back end starts from, to read the `previous` tokens one by one."""
        return batch

    def token_loss(self, model: SequenceModel, batch: Batch) -> Tensor:
        return self._summed_loss(model, batch, 0.0)

    def _summed_loss(self, model: SequenceModel, batch: Batch, smoothing: float) -> Tensor:
        states = self.decoded(model, batch).flatten(0, 1).index_select(0, batch["real"])
        return model.head.loss(states, batch["following"], smoothing)

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        tokens = (batch["following"] != IGNORED).sum()
        return Loss(self._summed_loss(model, batch, self.label_smoothing), tokens, tokens)

    def generate(self, model: Network, batch: Batch, search: Search, numbers: Sequence[int]) -> list[list[Hypothesis]]:
        """Search for each row's target. A blank source gets a blank one."""
        lengths = (batch["tokens"] != self.text.pad).sum(1).tolist() if "tokens" in batch else [1] * len(numbers)
        limits = [search.max_tokens or math.ceil(self.statistics.ratio * n) + _SPARE_TOKENS for n in lengths]
        found = self.write(model, batch, [min(limit, self.target.max_length - 1) for limit in limits], search, numbers)
        text_alone = "tokens" in batch and "numbers" not in batch
        blank = [text_alone and length == self.text.before + self.text.after for length in lengths]
        return [[Hypothesis([], 0.0)] if empty else best for empty, best in zip(blank, found, strict=True)]

    def write(
        self, model: Network, batch: Batch, limits: list[int], search: Search, numbers: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """Each row's hypotheses, of at most its limit of tokens."""
        return self.backend(model).translate(self.target.tokenizer, batch, limits, search, numbers)

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        references = [bytes(row).rstrip(b"\0").decode() for row in batch["reference"].tolist()]
        search = Search() if quick else replace(self.search, temperature=0.0)  # A score does not hang on chance.
        found = self.generate(model, batch, search, range(len(references)))
        sources = batch["tokens"].tolist() if "tokens" in batch else [[] for _ in references]
        outputs = [self.target.tokenizer.decode(best[0].tokens) for best in found]
        return {
            "loss": self.backend(model).token_loss(self.before_target(batch), batch["previous"], batch),
            "tokens": int((batch["following"] != IGNORED).sum()),
            "sentences": list(zip(sources, outputs, references, strict=True))[counted_rows(batch)],
        }

    def _scorers(self, tally: Tally) -> tuple[Any, Any]:
        from sacrebleu.metrics import BLEU, CHRF

        chinese, other = unspaced_shares("".join(reference for *_, reference in tally["sentences"]))
        if chinese + other > 0.3 and other > 0.1 * chinese:  # Japanese has Chinese characters too.
            usual = "char"
        else:
            usual = "zh" if self.statistics.chinese or chinese > 0.3 else "13a"
        return BLEU(tokenize=self.bleu_tokenizer or usual, force=True), CHRF()

    def metrics(self, tally: Tally) -> dict[str, float]:
        _, outputs, references = zip(*tally["sentences"], strict=True)
        bleu, chrf = (scorer.corpus_score(outputs, [references]).score for scorer in self._scorers(tally))
        exact = sum(ours.split() == theirs.split() for ours, theirs in zip(outputs, references, strict=True))
        loss = tally["loss"] / tally["tokens"]
        return {"bleu": bleu, "chrf": chrf, "exact_match": exact / len(outputs), "loss": loss}

    def details(self, model: Network, tally: Tally) -> dict[str, Any]:
        signatures = []
        for name, scorer in zip(("BLEU", "chrF"), self._scorers(tally), strict=True):
            scorer.corpus_score(["a"], [["a"]])  # A signature needs the number of references.
            signatures.append(f"{name}|{scorer.get_signature()}")
        sampled = tally["sentences"][len(tally["sentences"]) // 10 :: max(1, len(tally["sentences"]) // 5)][:5]
        samples = [(self.text.tokenizer.decode(ids) if ids else "(columns)", *rest) for ids, *rest in sampled]
        return {"signature": " ".join(signatures), "samples": samples}

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        batch = self.batch_for(model, [self.encode_inputs(example) for example in examples])
        decode = self.target.tokenizer.decode
        return [
            written([(decode(tokens), score) for tokens, score in found], search)
            for found in self.generate(model, batch, search, numbers)
        ]

    def error(self, example: Example, prediction: Prediction) -> float:
        from sacrebleu.metrics import CHRF

        ours, theirs = prediction["prediction"], example.target
        return 0.0 if ours.split() == theirs.split() else 100 - CHRF().sentence_score(ours, [theirs]).score

    def with_output(self, batch: Arrays, output: list[int]) -> tuple[Arrays, int | None]:
        """A batch that reads an output too, and how many of its tokens are the input, if the output is among them."""
        return batch | {"previous": np.array([[self.target.tokenizer.special.start, *output]])}, None

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        inputs, tokenizer = self.inspected(example), self.target.tokenizer
        output = self.generate(model, self.backend(model).place(inputs), self.search, [0])[0][0].tokens
        ids = [*output, tokenizer.special.end]
        chosen = [place_of(target, len(ids), "token")] if target else list(range(len(ids)))
        name = f'token {target}, "{tokenizer.tokens[ids[chosen[0]]]}"' if target else "the output"
        batch, read = self.with_output(inputs, output)
        first = read - 1 if read else 0

        def score(logits: Tensor) -> Tensor:
            return logits.log_softmax(-1)[:, [first + n for n in chosen], [ids[n] for n in chosen]].sum(1)

        return Question(f"the log-probability of {name}", [(batch, 1.0)], score, read)

    def attend(self, model: SequenceModel, batch: Batch) -> list[AttentionMap]:
        tokenizer = self.target.tokenizer
        output = self.generate(model, batch, self.search, [0])[0][0].tokens
        ids = [tokenizer.special.start, *output, tokenizer.special.end]
        batch["previous"] = self.backend(model).ids([ids[:-1]])
        names = [tokenizer.tokens[i] for i in ids]
        return collect_maps(model, batch, self.input_labels(batch), names[:-1], names[1:])
