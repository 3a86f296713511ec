"""An encoder with heads, the same as a language model, and an encoder with a decoder."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from framework.core.errors import ConfigError
from framework.decoding.context import last_in_context, past_to_keep
from framework.models.stepping import can_cache
from framework.nn import Batch, Decoder, Embedding, Encoder, Encoding, Head
from framework.nn.dispatch import has_fast_path
from framework.nn.state import take_rows


class EncoderModel(nn.Module):
    """An embedding, an encoder and a head; perhaps columns beside the input, and a second head."""

    def __init__(
        self,
        embedding: Embedding,
        encoder: Encoder,
        head: Head,
        columns: Embedding | None = None,
        sentence_head: Head | None = None,
    ) -> None:
        super().__init__()
        self.embedding, self.columns, self.encoder = embedding, columns, encoder
        self.head, self.sentence_head = head, sentence_head

    def encode(self, batch: Batch) -> Encoding:
        """The encoder's states and summary."""
        return self.encoder(*self.embedding(batch))

    @has_fast_path
    def encode_for(self, head: Head | None, batch: Batch, places: Tensor | None = None) -> Encoding:
        """An encoding that need only serve `head`, and hold the states at `places` of the flattened batch."""
        return self.encode(batch)

    def side(self, batch: Batch) -> Tensor | None:
        """The columns beside the input, as one vector a row."""
        return self.columns(batch)[0].mean(1) if self.columns else None

    def forward(self, batch: Batch) -> Tensor:
        """The logits of each sequence, or of each position."""
        encoding = self.encode_for(self.head, batch)
        if self.head.predicts == "token":
            return self.head(encoding.states)
        return self.head(encoding, self.side(batch))


class SearchState(NamedTuple):
    """What a model carries from one generated token to the next."""

    stack: Any  # The stack's state after the tokens or, if it is not `cached`, before them.
    tokens: Tensor  # (batch, time), all that it has read
    cached: bool = True


class Generator(nn.Module):
    """A model that a search can step."""

    @has_fast_path
    def row_selector(self) -> Callable[..., Any]:
        """How a search keeps some rows of this model's state."""
        return take_rows

    def step(self, tokens: Tensor, state: SearchState) -> tuple[Tensor, SearchState]:
        """Read one more token a row, and give the logits of the next."""
        read = torch.cat([state.tokens, tokens.unsqueeze(1)], 1)
        offset = state.tokens.size(1) if state.cached else 0
        logits, stack = self.advance(read[:, offset:], offset, state.stack)
        return logits, SearchState(stack if state.cached else state.stack, read, state.cached)

    def advance(self, tokens: Tensor, offset: int, stack: Any) -> tuple[Tensor, Any]:
        """The logits after some tokens, of which the first stands at `offset`, and the stack's next state."""
        raise NotImplementedError


class LanguageModel(EncoderModel, Generator):
    """A causal encoder that predicts the next token. With a `context`, it sees at most that many."""

    def __init__(self, embedding: Embedding, encoder: Encoder, head: Head, context: int | None) -> None:
        super().__init__(_tokenwise(embedding, "embedding"), encoder, head)
        self.context = context

    def start(self, prompts: Tensor) -> SearchState:
        """Read prompts of equal length, which may be empty."""
        prompts = last_in_context(prompts, self.context)
        state, cached = self.encoder.initial_state(len(prompts)), can_cache(self.encoder)
        if prompts.size(1) and cached:
            state = self._read(prompts, 0, state).state
        return SearchState(state, prompts, cached)

    def step(self, tokens: Tensor, state: SearchState) -> tuple[Tensor, SearchState]:
        if (kept := past_to_keep(state.tokens, self.context)) is not None:
            state = self.start(kept)
        return super().step(tokens, state)

    def advance(self, tokens: Tensor, offset: int, stack: Any) -> tuple[Tensor, Any]:
        encoding = self._read(tokens, offset, stack)
        return self.head(encoding.states[:, -1]), encoding.state

    def _read(self, tokens: Tensor, offset: int, stack: Any) -> Encoding:
        x, mask = self.embedding({"tokens": tokens}, offset)
        return self.encoder(x, torch.ones_like(mask), stack)  # Here even a padding token is part of the text.


class EncoderDecoder(Generator):
    """An encoder reads the source, and a decoder writes the target."""

    def __init__(
        self,
        embedding: Embedding,
        encoder: Encoder,
        target_embedding: Embedding,
        decoder: Decoder,
        head: Head,
        columns: Embedding | None = None,
    ) -> None:
        super().__init__()
        self.embedding, self.columns, self.encoder = embedding, columns, encoder
        self.join = nn.Linear(columns.output_width, encoder.output_width) if columns else None
        self.target_embedding = _tokenwise(target_embedding, "target_embedding")
        self.decoder, self.head = decoder, head

    def encode(self, batch: Batch) -> Encoding:
        """The encoder's states and summary. Columns are added to all, so that any decoder sees them."""
        encoding = self.encoder(*self.embedding(batch))
        if self.columns and self.join:
            side = self.join(self.columns(batch)[0].mean(1))
            return Encoding(encoding.states + side.unsqueeze(1), encoding.mask, encoding.summary + side)
        return encoding

    def decode(self, batch: Batch, previous: Tensor) -> Tensor:
        """Teacher forcing: the decoder's output after each of the `previous` target tokens."""
        x, mask = self.target_embedding({"tokens": previous})
        mask = torch.cat([torch.ones_like(mask[:, :1]), mask[:, 1:]], 1)  # T5 starts a target with its padding token.
        return self.decoder(x, self.decoder.start(self.encode(batch)), mask)[0]

    def forward(self, batch: Batch) -> Tensor:
        """The logits of each next target token."""
        return self.head(self.decode(batch, batch["previous"]))

    def start(self, batch: Batch) -> SearchState:
        """Read the sources."""
        encoding = self.encode(batch)
        nothing = encoding.mask.new_zeros(len(encoding.mask), 0, dtype=torch.long)
        return SearchState(self.decoder.start(encoding), nothing, can_cache(self.decoder))

    def advance(self, tokens: Tensor, offset: int, stack: Any) -> tuple[Tensor, Any]:
        outputs, stack = self.decoder(self.target_embedding({"tokens": tokens}, offset)[0], stack)
        return self.head(outputs[:, -1]), stack


SequenceModel = EncoderModel | EncoderDecoder  # What a task builds.


def _tokenwise(embedding: Embedding, key: str) -> Embedding:
    if not embedding.is_tokenwise:
        raise ConfigError(
            f"{key}: this one looks at other tokens too, and text is written one token at a time. Try {key}=learned."
        )
    return embedding
