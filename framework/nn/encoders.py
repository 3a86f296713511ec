"""Encoders without Transformer blocks: recurrent, self-attending recurrent, convolutional, and position-wise."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.options import Count, Natural, Rate
from framework.core.registry import Part, register
from framework.nn.attention import Attention
from framework.nn.cells import Cell
from framework.nn.contracts import Encoder, Encoding, Score, last_real, max_real, mean_real, reverse_real
from framework.nn.dispatch import has_fast_path
from framework.nn.dropout import Dropout

LSTM: Part[Cell] = Part("cell", "lstm")
SCALED_DOT: Part[Score] = Part("score", "scaled_dot")


def cell_stack(cell: Part[Cell], input_widths: list[int], width: int) -> Any:
    """One cell for each input width."""
    return nn.ModuleList(cell(input_width, width) for input_width in input_widths)


def _dropout_between_layers(_: Any, options: Mapping[str, Any]) -> dict[str, str]:
    reason = "it acts between layers, and there is only one. See embedding.dropout and head.dropout"
    return {"dropout": reason} if options.get("layers") == 1 else {}


@register("encoder", "recurrent")
class RecurrentEncoder(Encoder):
    """Layers of any cell, in one direction or both. The summary joins each direction's final state.

    Options:
        cell: The recurrent cell.
        width: The state width of one direction.
        layers: Each layer reads the outputs of the one below.
        bidirectional: Add an independent pass that starts at the last real token.
        dropout: Applied between layers.
    """

    fixed_state = True

    def __init__(
        self,
        input_width: int,
        *,
        cell: Part[Cell] = LSTM,
        width: Count = 128,
        layers: Count = 1,
        bidirectional: bool = False,
        dropout: Rate = 0.1,
    ) -> None:
        super().__init__()
        self.causal = not bidirectional
        self.output_width = 2 * width if bidirectional else width
        input_widths = [input_width] + [self.output_width] * (layers - 1)
        self.cells = cell_stack(cell, input_widths, width)
        self.backward_cells = cell_stack(cell, input_widths if bidirectional else [], width)
        self.dropout = Dropout(dropout)

    def initial_state(self, batch_size: int) -> Any:
        return [cell.initial_state(batch_size) for cell in self.cells]

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        state = list(state or self.initial_state(x.size(0)))
        for depth, cell in enumerate(self.cells):
            inputs = self.dropout(x) if depth else x
            x, state[depth] = cell(inputs, state[depth])
            summary = last_real(x, mask)
            if self.backward_cells:
                backward_cell = self.backward_cells[depth]  # It starts at each row's last real position.
                backward, _ = backward_cell(reverse_real(inputs, mask), backward_cell.initial_state(x.size(0)))
                backward = reverse_real(backward, mask)
                summary, x = torch.cat([summary, backward[:, 0]], -1), torch.cat([x, backward], -1)
        return Encoding(x, mask, summary, state if self.causal else None, final=summary)

    idle_options = classmethod(_dropout_between_layers)


@register("encoder", "self_attention_rnn")
class SelfAttentionRNN(Encoder):
    """The state attends over all states so far, and that context stands in for it in the next update.

    `a(t) = attend(h(t), h(1..t))` and `h(t+1) = cell(x(t+1), a(t))`, after Cheng et al. (2016).

    Options:
        cell: The recurrent cell. An LSTM's memory is carried as usual.
        score: How a state is scored against earlier ones.
        width: The state width.
        projections: Whether attention has Wq, Wk and Wv; null means only with `scaled_dot`.
    """

    causal = True

    def __init__(
        self,
        input_width: int,
        *,
        cell: Part[Cell] = LSTM,
        score: Part[Score] = SCALED_DOT,
        width: Count = 128,
        projections: bool | None = None,
    ) -> None:
        super().__init__()
        self.output_width = width
        self.cell = cell(input_width, width)
        project = score.component.wants_projections if projections is None else projections
        self.attention = Attention(width, width, score, "self", width=width if project else None)

    def initial_state(self, batch_size: int) -> Any:
        return self.cell.initial_state(batch_size), None

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        states, state = self.loop(x, *(state or self.initial_state(x.size(0))))
        return Encoding(states, mask, last_real(states, mask), state)

    @has_fast_path
    def loop(self, x: Tensor, cell_state: Any, memory: Any) -> tuple[Tensor, Any]:
        """Every `h`, and the state to go on from."""
        outputs = []
        for item in x.unbind(1):
            _, (h, *rest) = self.cell(item.unsqueeze(1), cell_state)
            outputs.append(h)
            memory = self.attention.remember(h.unsqueeze(1)).after(memory)
            cell_state = (self.attention(h.unsqueeze(1), memory).squeeze(1), *rest)
        return torch.stack(outputs, 1), (cell_state, memory)


@register("encoder", "convolutional")
class ConvolutionalEncoder(Encoder):
    """ReLU filters over each position and its neighbours. The summary is each filter's maximum (Kim, 2014).

    Options:
        width: The number of filters.
        window: How many positions a filter spans. An even window reaches one further ahead than back.
        layers: Each layer filters the outputs of the one below, and so sees further.
        dropout: Applied between layers.
    """

    def __init__(
        self, input_width: int, *, width: Count = 128, window: Count = 3, layers: Count = 1, dropout: Rate = 0.1
    ) -> None:
        super().__init__()
        self.output_width, self.window = width, window
        input_widths = [input_width] + [width] * (layers - 1)
        self.filters = nn.ModuleList(nn.Linear(window * below, width) for below in input_widths)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        for depth, filters in enumerate(self.filters):
            inputs = self.dropout(x) if depth else x
            x = self.apply_filters(filters, self._windows(inputs * mask.unsqueeze(-1)))
        return Encoding(x, mask, max_real(x, mask))

    @has_fast_path
    def apply_filters(self, filters: nn.Module, windows: Tensor) -> Tensor:
        """One layer."""
        return F.relu(filters(windows))

    idle_options = classmethod(_dropout_between_layers)

    def _windows(self, x: Tensor) -> Tensor:
        """(batch, time, width) to (batch, time, window * width), with zeros beyond either end."""
        padded = F.pad(x, (0, 0, (self.window - 1) // 2, self.window // 2))
        return torch.cat([padded[:, start : start + x.size(1)] for start in range(self.window)], -1)


@register("encoder", "feed_forward")
class FeedForwardEncoder(Encoder):
    """The same ReLU layers at every position, which never see each other. The summary is their mean.

    Options:
        width: The width of each layer.
        layers: With 0 the vectors pass unchanged.
        dropout: Applied after each layer.
    """

    def __init__(self, input_width: int, *, width: Count = 128, layers: Natural = 2, dropout: Rate = 0.1) -> None:
        super().__init__()
        self.output_width = width if layers else input_width
        self.layers = nn.Sequential()
        for depth in range(layers):
            self.layers.extend([nn.Linear(width if depth else input_width, width), nn.ReLU(), Dropout(dropout)])

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        states = self.layers(x)
        return Encoding(states, mask, mean_real(states, mask))

    @classmethod
    def idle_options(cls, options: Mapping[str, Any]) -> dict[str, str]:
        """The options that change nothing beside the others, each with the reason."""
        return dict.fromkeys(("width", "dropout") if options.get("layers") == 0 else (), "there are no layers")


@register("encoder", "bag")
class BagEncoder(Encoder):
    """The vectors pass unchanged. The summary is their sum over the root of their number, whatever their order."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.output_width = input_width

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        return Encoding(x, mask, mean_real(x, mask) * mask.sum(1, keepdim=True) ** 0.5)
