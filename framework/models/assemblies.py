"""An encoder with heads, the same as a language model, and an encoder with a decoder."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from framework.nn import Batch, Decoder, Embedding, Encoder, Encoding, Head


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

    def encode_for(self, head: Head | None, batch: Batch, places: Tensor | None = None) -> Encoding:
        """An encoding that need only serve `head`, and hold the states at `places` of the flattened batch.

        In training the encoder may then skip the other positions. Outside it, all are kept for inspection.
        """
        if not self.training or (head is not None and not head.reads_first_only):
            return self.encode(batch)
        x, mask = self.embedding(batch)
        wanted = mask.new_zeros(len(mask), 1 if places is None else mask.size(1))
        if places is not None:
            wanted.view(-1)[places] = True
        wanted[:, 0] = True
        states = self.encoder.states_at(x, mask, wanted)
        return Encoding(states, wanted, states[:, 0])

    def side(self, batch: Batch) -> Tensor | None:
        """The columns beside the input, as one vector a row."""
        return self.columns(batch)[0].mean(1) if self.columns else None

    def forward(self, batch: Batch) -> Tensor:
        """The logits of each sequence, or of each position."""
        encoding = self.encode_for(self.head, batch)
        if self.head.predicts == "token":
            return self.head(encoding.states)
        return self.head(encoding, self.side(batch))


class Progress(NamedTuple):
    """A search's state: the stack's own, and the tokens that it has read."""

    stack: Any
    tokens: Tensor  # (batch, time)


class LanguageModel(EncoderModel):
    """A causal encoder that predicts the next token. With a `context`, it sees at most that many."""

    def __init__(self, embedding: Embedding, encoder: Encoder, head: Head, context: int | None) -> None:
        super().__init__(embedding, encoder, head)
        self.context = context

    def start(self, prompts: Tensor) -> Progress:
        """Read prompts of equal length, which may be empty."""
        if self.context:
            prompts = prompts[:, max(0, prompts.size(1) - self.context + 1) :]
        state = self.encoder.initial_state(len(prompts))
        if prompts.size(1):
            state = self.encoder(*self.embedding({"tokens": prompts}), state).state
        return Progress(state, prompts)

    def step(self, tokens: Tensor, state: Progress) -> tuple[Tensor, Progress]:
        """Read one more token a row, and give the logits of the next."""
        if self.context and state.tokens.size(1) >= self.context:
            # Cached keys belong to their positions, so a full window is read again without its first quarter.
            state = self.start(state.tokens[:, max(1, self.context // 4) :])
        tokens = tokens.unsqueeze(1)
        encoding = self.encoder(*self.embedding({"tokens": tokens}, state.tokens.size(1)), state.stack)
        return self.head(encoding.states[:, 0]), Progress(encoding.state, torch.cat([state.tokens, tokens], 1))


class EncoderDecoder(nn.Module):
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
        self.target_embedding, self.decoder, self.head = target_embedding, decoder, head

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
        return self.decoder(x, self.decoder.start(self.encode(batch)), mask)[0]

    def forward(self, batch: Batch) -> Tensor:
        """The logits of each next target token."""
        return self.head(self.decode(batch, batch["previous"]))

    def start(self, batch: Batch) -> Progress:
        """Read the sources."""
        encoding = self.encode(batch)
        return Progress(self.decoder.start(encoding), encoding.mask.new_zeros(len(encoding.mask), 0))

    def step(self, tokens: Tensor, state: Progress) -> tuple[Tensor, Progress]:
        """Read one more target token a row, and give the logits of the next."""
        tokens = tokens.unsqueeze(1)
        x, _ = self.target_embedding({"tokens": tokens}, state.tokens.size(1))
        outputs, stack = self.decoder(x, state.stack)
        return self.head(outputs[:, 0]), Progress(stack, torch.cat([state.tokens, tokens], 1))
