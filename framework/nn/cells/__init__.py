"""Recurrent cells. Each file's `step` is the definition; `nn/fast/cells.py` runs whole sequences faster."""

from framework.nn.cells import gru, lstm, simple
from framework.nn.cells.cell import Cell, CellState

__all__ = ["Cell", "CellState", "gru", "lstm", "simple"]
