"""The built-in cells over a whole sequence at once."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from framework.nn.cells import Cell, CellState
from framework.nn.cells.cell import GatedCell
from framework.nn.cells.gru import GRUCell
from framework.nn.cells.lstm import CoupledCell, LSTMCell, PeepholeCell
from framework.nn.cells.simple import SimpleCell
from framework.nn.dispatch import Exactly, fast_path, is_plain_linear
from framework.nn.fast import kernels, scans


def _simple(cell: SimpleCell, x: Tensor, state: CellState) -> Any:
    return kernels.run(torch.rnn_tanh, x, state, cell.input.weight, cell.recurrent.weight, cell.input.bias)


def _lstm(cell: LSTMCell, x: Tensor, state: CellState) -> Any:
    return kernels.run(torch.lstm, x, state, cell.input.weight, cell.recurrent.weight, cell.input.bias)


def _peephole(cell: PeepholeCell, x: Tensor, state: CellState) -> Any:
    weights = (cell.input.weight, cell.input.bias, cell.recurrent.weight, cell.peepholes)
    return scans.run(scans.PeepholeScan, x, state, *weights)


def _coupled(cell: CoupledCell, x: Tensor, state: CellState) -> Any:
    # 1 - sigmoid(a) = sigmoid(-a), so this is an LSTM whose input gate has the forget gate's weights, negated.
    weights = (cell.input.weight, cell.recurrent.weight, cell.input.bias)
    return kernels.run(torch.lstm, x, state, *(torch.cat([-w[: cell.width], w]) for w in weights))


def _gru(cell: GRUCell, x: Tensor, state: CellState) -> Any:
    if cell.state_bias is None:
        return _gru_reset_before(cell, x, state)
    if x.is_cpu:
        weights = (cell.input.weight, cell.input.bias, cell.recurrent.weight, cell.state_bias)
        return scans.run(scans.GRUScan, x, state, *weights)
    biases = (cell.input.bias, F.pad(cell.state_bias, (2 * cell.width, 0)))
    return kernels.run(torch.gru, x, state, cell.input.weight, cell.recurrent.weight, *biases)


def _gru_reset_before(cell: GRUCell, x: Tensor, state: CellState) -> Any:
    """No kernel has this form. Each product here uses only the rows of `U` that it needs."""
    (h,), outputs, sizes = state, [], [2 * cell.width, cell.width]
    u_gates, u_candidate = cell.recurrent.weight.split(sizes)
    for x_gates, x_candidate in zip(*(part.unbind(1) for part in cell.input(x).split(sizes, -1)), strict=True):
        r, z = torch.sigmoid(x_gates + F.linear(h, u_gates)).chunk(2, -1)
        h = z * h + (1 - z) * torch.tanh(x_candidate + F.linear(r * h, u_candidate))
        outputs.append(h)
    return torch.stack(outputs, 1), (h,)


_RUNS: dict[type, Callable[..., Any]] = {
    SimpleCell: _simple,
    LSTMCell: _lstm,
    PeepholeCell: _peephole,
    CoupledCell: _coupled,
    GRUCell: _gru,
}
_is_built_in: Exactly[GatedCell] = Exactly(*_RUNS)


def _is_plain(cell: Cell) -> bool:
    if not (_is_built_in(cell) and is_plain_linear(cell.input) and is_plain_linear(cell.recurrent)):
        return False
    return cell.recurrent.bias is None and (cell.input.bias is not None or type(cell) is SimpleCell)


@fast_path(Cell.run)
def _run(cell: Cell, x: Tensor, state: CellState) -> Any:
    return _RUNS[type(cell)](cell, x, state) if x.size(1) > 1 and _is_plain(cell) else NotImplemented
