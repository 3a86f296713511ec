"""Recurrences as ONNX's own LSTM, GRU and RNN where those fit, and as a `Scan` of their step elsewhere."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from framework.nn import Cell, CellState, torch_private
from framework.nn.attention import Memory
from framework.nn.cells.cell import GatedCell
from framework.nn.cells.gru import GRUCell
from framework.nn.cells.lstm import LSTMCell, PeepholeCell
from framework.nn.cells.simple import SimpleCell
from framework.nn.dispatch import Exactly, is_plain_linear, onnx_form
from framework.nn.encoders import SelfAttentionRNN
from framework.nn.mixers.recurrent import RecurrentMixer
from framework.nn.state import map_state, state_tensors

# Each cell's operator, and which of our gates is its first, second and so on.
_OPERATORS: dict[type[GatedCell], tuple[str, tuple[int, ...]]] = {
    LSTMCell: ("LSTM", (0, 3, 1, 2)),
    PeepholeCell: ("LSTM", (0, 3, 1, 2)),
    GRUCell: ("GRU", (1, 0, 2)),
    SimpleCell: ("RNN", (0,)),
}
_has_operator = Exactly(*_OPERATORS)


def _is_one_step(x: Tensor) -> bool:
    return isinstance(x.size(1), int) and x.size(1) == 1


def _scanned(module: nn.Module, step: Callable[..., Any], state: Any, *inputs: Tensor) -> tuple[Tensor, Any]:
    """`step` takes the state and one position's inputs, and gives its output and the next state."""

    def shaped(tensors: Any) -> Any:
        parts = iter(tensors)
        return map_state(lambda _: next(parts), state)

    def own(tensor: Tensor) -> Tensor:  # A scan wants tensors of one layout that share no memory.
        return tensor.clone(memory_format=torch.contiguous_format)

    def body(carried: list[Tensor], items: list[Tensor]) -> list[Tensor]:
        output, following = step(shaped(carried), *items)
        return [own(part) for part in (*state_tensors(following), output)]

    sequences = [own(sequence.transpose(0, 1)) for sequence in inputs]
    *last, outputs = torch_private.scan(body, module, [own(part) for part in state_tensors(state)], sequences)
    return outputs.transpose(0, 1), shaped(last)


@onnx_form(Cell.run)
def _cell_loop(cell: Cell, x: Tensor, state: CellState) -> Any:
    if _is_one_step(x):
        return NotImplemented
    if isinstance(cell, GatedCell) and _has_operator(cell) and all(map(is_plain_linear, (cell.input, cell.recurrent))):
        return _operator(cell, x, state)

    def step(state: CellState, item: Tensor) -> tuple[Tensor, CellState]:
        following = cell.step(item, state)
        return following[0], following

    return _scanned(cell, step, tuple(state), x)


def _operator(cell: GatedCell, x: Tensor, state: CellState) -> tuple[Tensor, CellState]:
    name, order = _OPERATORS[type(cell)]
    batch, time, width = x.size(0), x.size(1), cell.width

    def arranged(gates: Tensor, order: tuple[int, ...] = order) -> Tensor:
        return torch.cat([gates[gate * width : (gate + 1) * width] for gate in order]).unsqueeze(0)

    zeros = x.new_zeros(len(order) * width)
    state_bias = cell.state_bias if isinstance(cell, GRUCell) else None
    biases = (
        zeros if cell.input.bias is None else cell.input.bias,
        zeros if state_bias is None else torch.cat([zeros[:-width], state_bias]),
    )
    inputs: list[Any] = [x.transpose(0, 1), arranged(cell.input.weight), arranged(cell.recurrent.weight)]
    inputs += [torch.cat(list(map(arranged, biases)), 1), None, *(part.unsqueeze(0) for part in state)]
    inputs += [arranged(cell.peepholes.flatten(), (0, 2, 1))] if isinstance(cell, PeepholeCell) else []
    options: dict[str, Any] = {"hidden_size": width}
    if name == "GRU":
        options["linear_before_reset"] = int(state_bias is not None)
    shapes = [(time, 1, batch, width), *[(1, batch, width)] * len(state)]
    outputs, *last = torch.onnx.ops.symbolic_multi_out(
        name, inputs, options, dtypes=[x.dtype] * len(shapes), shapes=shapes
    )
    return outputs.squeeze(1).transpose(0, 1), tuple(part.squeeze(0) for part in last)


@onnx_form(RecurrentMixer.scan)
def _mixer_loop(mixer: RecurrentMixer, state: Any, *inputs: Tensor) -> Any:
    return NotImplemented if _is_one_step(inputs[0]) else _scanned(mixer, mixer.step, state, *inputs)


@onnx_form(SelfAttentionRNN.loop)
def _attending_loop(encoder: SelfAttentionRNN, x: Tensor, cell_state: Any, memory: Any) -> Any:
    """A scan's state keeps its size. So the memory has all its places from the start, and those ahead are masked."""
    if _is_one_step(x):
        return NotImplemented

    def step(state: Any, item: Tensor, place: Tensor) -> tuple[Tensor, Any]:
        places = torch.arange(state[1].size(2))
        _, (h, *rest) = encoder.cell(item.unsqueeze(1), state[0])
        new, here = encoder.attention.remember(h.unsqueeze(1)), (places == place[:, None])[:, None, :, None]
        keys, values = torch.where(here, new.keys, state[1]), torch.where(here, new.values, state[2])
        context = encoder.attention(h.unsqueeze(1), Memory(keys, values, places <= place[:, None]))
        return h, ((context.squeeze(1), *rest), keys, values)

    empty = encoder.attention.remember(x.new_zeros(*x.shape[:2], encoder.output_width))
    steps = torch.arange(x.size(1)).expand(x.size(0), -1)
    return _scanned(encoder, step, (tuple(cell_state), empty.keys, empty.values), x, steps)[0], None
