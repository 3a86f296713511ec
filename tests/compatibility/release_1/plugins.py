"""Components as a user of the first release wrote them. They must keep working as they stand."""

from dataclasses import dataclass

import torch
from torch import nn

from framework import Part, register
from framework.data import Example, TextReader
from framework.data.fields import Labels
from framework.nn import Cell, Decoder, Embedding, Encoder, Encoding, Head, Score
from framework.nn.attention import Attention, Source
from framework.nn.contracts import mean_real
from framework.nn.positions import added_positions
from framework.nn.stack import TransformerEncoder
from framework.tasks.classify import Classify
from framework.text import SplittingTokenizer
from framework.training.schedules import Schedule


@register("cell", "leaky")
class Leaky(Cell):
    def __init__(self, input_width: int, width: int, *, leak: float = 0.5):
        super().__init__(input_width, width)
        self.leak, self.layer = leak, nn.Linear(input_width + width, width)

    def step(self, x, state):
        return (self.leak * state[0] + torch.tanh(self.layer(torch.cat([x, state[0]], -1))),)


@register("score", "cosine")
class Cosine(Score):
    def __init__(self, heads: int, width: int):
        super().__init__()

    def prepare(self, keys):
        return nn.functional.normalize(keys, dim=-1)

    def forward(self, queries, keys):
        return 3 * nn.functional.normalize(queries, dim=-1) @ keys.mT


@register("embedding", "table")
class Table(Embedding):
    reads = "text"

    def __init__(self, text, needs_positions, *, width: int = 4):
        super().__init__()
        self.output_width, self.rows = width, nn.Embedding(len(text.tokens), width)
        self.positions = added_positions("learned", needs_positions, text.max_length, width, 0.1)

    def forward(self, batch, offset=0):
        return self.positions(self.rows(batch["tokens"]), offset), batch["tokens"] != 0


@register("encoder", "one_look")
class OneLook(Encoder):
    needs_positions = True

    def __init__(self, input_width: int, *, score: Part[Score] = Part("score", "dot")):  # noqa: B008
        super().__init__()
        self.output_width = input_width
        self.attention = Attention(input_width, input_width, score, "self", width=input_width)

    def forward(self, x, mask, state=None):
        states = x + self.attention(x, self.attention.remember(x, mask))
        return Encoding(states, mask, mean_real(states, mask))


@register("encoder", "doubled")
class Doubled(TransformerEncoder):
    def __init__(self, input_width: int):
        super().__init__(input_width, width=4, layers=1, heads=2)
        self.blocks[0].feed_forward.mlp.activation = nn.Tanh()

    def forward(self, x, mask, state=None):
        return super().forward(2 * x, mask, state)


@register("decoder", "looking")
class Looking(Decoder):
    needs_positions = True

    def __init__(self, input_width: int, encoder_width: int):
        super().__init__()
        self.output_width = input_width
        self.attention = Attention(input_width, encoder_width, Part("score", "dot"), "cross", width=input_width)

    def start(self, encoding):
        return {"source": Source(*self.attention.remember(encoding.states, encoding.mask))}

    def forward(self, x, state, mask=None):
        return x + self.attention(x, state["source"]), state


@register("head", "summed")
class Summed(Head):
    predicts = "sequence"

    def __init__(self, input_width: int, outputs: int, side_width: int = 0):
        super().__init__()
        self.output = nn.Linear(input_width, outputs)

    def forward(self, encoding, side=None):
        return self.output(encoding.summary + encoding.states[:, 0])


@register("tokenizer", "spaces")
class Spaces(SplittingTokenizer):
    def split(self, text):
        return text.split()

    def join(self, tokens):
        return " ".join(tokens)


@register("data", "counting")
@dataclass(eq=False, kw_only=True)
class Counting(TextReader):
    generated = True

    def generate(self):
        for number in range(60):
            yield Example(texts=(" ".join(f"{number:03}"),), target=f"r{number % 2}")


@register("task", "loud")
class Loud(Classify):
    def __init__(self, parts):
        super().__init__(parts)
        self.fields["initials"] = Labels()

    def training_data(self, name, examples):
        return (e.target[-1] for e in examples) if name == "initials" else super().training_data(name, examples)

    def predict(self, model, examples, search, numbers):
        extra = {"initials": self.fields["initials"].names}
        return [found | extra for found in super().predict(model, examples, search, numbers)]


@register("schedule", "half")
class Half(Schedule):
    def after_warmup(self, step, warmup, done):
        return 0.5
