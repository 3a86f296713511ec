"""Readers, the preparation of inputs, and batching. Importing the package registers the readers."""

from framework.data import readers
from framework.data.example import Example, Stream, Targets
from framework.data.reader import Reader, TextReader

__all__ = ["Example", "Reader", "Stream", "Targets", "TextReader", "readers"]
