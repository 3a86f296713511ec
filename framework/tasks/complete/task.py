"""A target text from a model that has no decoder: it reads the source, and goes on with the target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError
from framework.core.inputs import TextInput
from framework.core.options import Count, Effect, NonNegative, Rate
from framework.core.registry import register
from framework.core.traces import AttentionMap
from framework.data import Reader
from framework.data.fields import InputField, TextField
from framework.data.store import Row
from framework.decoding import Hypothesis, Search
from framework.tasks.assembly import NO_DECODER, Slot
from framework.tasks.attention import collect_maps
from framework.tasks.backends import Network
from framework.tasks.batches import Parts
from framework.tasks.generation import continue_prompts
from framework.tasks.translate.task import BleuTokenizer, Translate
from framework.text.tokenizer import Framing

if TYPE_CHECKING:
    from torch import Tensor

    from framework.models import SequenceModel
    from framework.nn import Batch


class PromptField(TextField):
    """A source that its target will follow in the same sequence. Each may have `max_length` tokens."""

    @property
    def framing(self) -> Framing:
        """Where a published tokenizer closes a text with no token, a line break does."""
        before, _, after = framing = self.tokenizer.framing
        if after:
            return framing
        line_break = self.tokenizer.encode("\n")
        return Framing(before, line_break, line_break)

    def describe(self) -> TextInput:
        return replace(super().describe(), max_length=2 * self.max_length)


@register("task", "complete")
class Complete(Translate):
    """`translate` for a decoder-only model, with the loss on the target alone. Such a model chooses it by itself.

    Options:
        label_smoothing: The share of the target that is spread over all tokens in training.
        beam: The beam width for the final metrics and for `predict`. Between epochs the search is greedy.
            Null takes the whole search from the published checkpoint, and is greedy without one.
        length_penalty: A beam ranks by log-probability over the length to this power.
        bleu_tokenizer: sacreBLEU's tokenizer; null chooses it by the targets' script.
    """

    needs_causal = True
    usual_models: ClassVar = {"text": "llama"}

    def __init__(
        self,
        parts: Parts,
        *,
        label_smoothing: Annotated[Rate, Effect.TRAINING] = 0.1,
        beam: Annotated[Count | None, Effect.TRAINING] = 5,
        length_penalty: Annotated[NonNegative, Effect.TRAINING] = 1.0,
        bleu_tokenizer: Annotated[BleuTokenizer | None, Effect.TRAINING] = None,
    ) -> None:
        super().__init__(
            parts,
            label_smoothing=label_smoothing,
            beam=beam,
            length_penalty=length_penalty,
            bleu_tokenizer=bleu_tokenizer,
        )

    @classmethod
    def without_decoder(cls) -> str | None:
        return None

    @classmethod
    def input_kinds(cls, reader: Reader) -> dict[str, type[InputField]]:
        if list(super().input_kinds(reader)) != ["text"]:  # Only text can share a sequence with the target.
            raise ConfigError(NO_DECODER)
        return {"text": PromptField}

    @classmethod
    def slots(cls, reader: Reader, options: Mapping[str, Any]) -> dict[str, Slot]:
        return {key: slot for key, slot in super().slots(reader, options).items() if key != "decoder"}

    def teacher_forcing(self, row: Row) -> tuple[np.ndarray, np.ndarray]:
        prompt, target = row["tokens"], row["target_tokens"][1:]  # The prompt's last token serves as the start.
        return np.concatenate([prompt, target[:-1]]), np.concatenate([np.full(len(prompt) - 1, -1), target])

    def build(self) -> SequenceModel:
        from framework.models import LanguageModel

        embedding, encoder, _ = self.build_reader()
        if not encoder.causal:
            raise ConfigError(NO_DECODER)
        vocabulary, table = len(self.text.tokenizer.tokens), embedding.token_table()
        head = self.build_head("head", "token", encoder.output_width, vocabulary, table)
        return LanguageModel(embedding, encoder, head, None)

    def decoded(self, model: SequenceModel, batch: Batch) -> Tensor:
        return model.encode({"tokens": batch["previous"]}).states

    def before_target(self, batch: Batch) -> Any:
        return batch["previous"][:, :0]

    def source_of(self, batch: Batch) -> Any:
        return batch["tokens"][:, : self.text.max_length // 2].clip(1)

    def write(
        self, model: Network, batch: Batch, limits: list[int], search: Search, numbers: Sequence[int]
    ) -> list[list[Hypothesis]]:
        prompts = [[token for token in row if token != self.text.pad] for row in batch["tokens"].tolist()]
        return continue_prompts(self.backend(model), self.text.tokenizer, prompts, limits, search, numbers)

    def with_output(self, batch: Arrays, output: list[int]) -> tuple[Arrays, int | None]:
        return {"tokens": np.array([batch["tokens"][0].tolist() + output])}, batch["tokens"].shape[1]

    def attend(self, model: SequenceModel, batch: Batch) -> list[AttentionMap]:
        output = self.generate(model, batch, self.search, [0])[0][0].tokens
        whole = {"tokens": self.backend(model).ids([batch["tokens"][0].tolist() + output])}
        return collect_maps(model, whole, self.input_labels(whole))
