"""Quicker ways to compute what the plain definitions say. Importing the package offers them; see `nn/dispatch.py`."""

from framework.core.discovery import import_all
from framework.nn.fast import attention, cells, cross_entropy, dropout, linear, stack

__all__ = ["attention", "cells", "cross_entropy", "dropout", "linear", "stack"]

import_all(__name__)
