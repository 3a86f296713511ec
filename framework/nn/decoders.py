"""The recurrent decoder, with or without attention."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from framework.core.options import Count, Rate
from framework.core.registry import Part, register
from framework.nn.attention import Attention, Source
from framework.nn.cells import Cell, CellState
from framework.nn.contracts import Decoder, Encoding, Score
from framework.nn.dropout import Dropout
from framework.nn.encoders import LSTM, SCALED_DOT, cell_stack


class RecurrentState(NamedTuple):
    """All that the decoder carries from one step to the next."""

    layers: list[CellState]
    source: Source | None
    summary: Tensor | None  # (batch, 1, encoder width), if it is an input at every step
    output: Tensor | None  # (batch, 1, width), the last output, if it is fed back


@register("decoder", "recurrent")
class RecurrentDecoder(Decoder):
    """Layers of any cell, started from the encoder's summary through a learned bridge.

    With a score, each output is `tanh(W [h; context])`, where the context attends over the encoder's states.

    Options:
        cell: The recurrent cell.
        score: How the state is scored against the encoder's states; null for no attention.
        width: The state width.
        layers: Each layer reads the outputs of the one below.
        dropout: Applied between layers and to the output.
        query: Attend with the `previous` state and feed the context to the cell (Bahdanau et al., 2015), or
            with the `new` state (Luong et al., 2015).
        feed_context: With `query: new`, feed each output, which holds the context, to the next step. Without
            it the whole sequence runs in one fused kernel.
        feed_summary: Make the encoder's summary an input at every step (Cho et al., 2014).
        projections: Whether attention has Wq, Wk and Wv; null means only with `scaled_dot`.
        heads: Attention heads.
    """

    def __init__(
        self,
        input_width: int,
        encoder_width: int,
        *,
        cell: Part[Cell] = LSTM,
        score: Part[Score] | None = SCALED_DOT,
        width: Count = 128,
        layers: Count = 1,
        dropout: Rate = 0.1,
        query: Literal["previous", "new"] = "new",
        feed_context: bool = True,
        feed_summary: bool = False,
        projections: bool | None = None,
        heads: Count = 1,
    ) -> None:
        super().__init__()
        self.output_width, self.feed_summary = width, feed_summary
        self.attends_first = score is not None and query == "previous"
        self.feeds_output = score is not None and query == "new" and feed_context
        self.attention = None
        if score:
            project = score.component.wants_projections if projections is None else projections
            inner = width if project else None
            self.attention = Attention(width, encoder_width, score, "cross", width=inner, heads=heads)
            self.combine = nn.Linear(width + self.attention.output_width, width)
            input_width += self.attends_first * self.attention.output_width + self.feeds_output * width
        input_width += feed_summary * encoder_width
        self.cells = cell_stack(cell, [input_width] + [width] * (layers - 1), width)
        self.state_shapes = [part.shape[1:] for part in self.cells[0].initial_state(1)]
        self.state_widths = [shape.numel() for shape in self.state_shapes]
        self.bridge = nn.Linear(encoder_width, layers * sum(self.state_widths))
        self.dropout = Dropout(dropout)

    def start(self, encoding: Encoding) -> RecurrentState:
        bridged = torch.tanh(self.bridge(encoding.summary)).chunk(len(self.cells), -1)
        return RecurrentState(
            layers=[self._as_state(layer) for layer in bridged],
            source=Source(*self.attention.remember(encoding.states, encoding.mask)) if self.attention else None,
            summary=encoding.summary.unsqueeze(1) if self.feed_summary else None,
            output=bridged[0].new_zeros(bridged[0].size(0), 1, self.output_width) if self.feeds_output else None,
        )

    def _as_state(self, numbers: Tensor) -> CellState:
        parts = zip(numbers.split(self.state_widths, -1), self.state_shapes, strict=True)
        return tuple(part.reshape(-1, *shape) for part, shape in parts)

    def forward(self, x: Tensor, state: Any, mask: Tensor | None = None) -> tuple[Tensor, Any]:
        if self.feed_summary:
            x = torch.cat([x, state.summary.expand(-1, x.size(1), -1)], -1)
        return (self.loop if self.attends_first or self.feeds_output else self._advance)(x, state)

    def loop(self, x: Tensor, state: RecurrentState) -> tuple[Tensor, RecurrentState]:
        """One step after the other, where each needs the attention of the one before."""
        outputs = []
        for item in x.split(1, dim=1):
            output, state = self._advance(item, state)
            outputs.append(output)
        return torch.cat(outputs, 1), state

    def _advance(self, x: Tensor, state: RecurrentState) -> tuple[Tensor, RecurrentState]:
        layers = list(state.layers)
        if self.attention and self.attends_first:
            context = self.attention(layers[-1][0].unsqueeze(1), state.source)
            x = torch.cat([x, context], -1)
        if state.output is not None:
            x = torch.cat([x, state.output], -1)
        for depth, cell in enumerate(self.cells):
            x, layers[depth] = cell(self.dropout(x) if depth else x, layers[depth])
        if self.attention:
            if not self.attends_first:
                context = self.attention(x, state.source)
            x = torch.tanh(self.combine(torch.cat([x, context], -1)))
        x = self.dropout(x)
        return x, state._replace(layers=layers, output=x if self.feeds_output else None)

    @classmethod
    def idle_options(cls, options: Mapping[str, Any]) -> dict[str, str]:
        """The options that change nothing beside the others, each with the reason."""
        if not options.get("score", True):
            return dict.fromkeys(("query", "feed_context", "projections", "heads"), "this decoder has no attention")
        return {"feed_context": "it needs query=new"} if options.get("query") == "previous" else {}
