"""Readers, the preparation of inputs, and batching. Importing the package registers the readers."""

from framework.data import readers
from framework.data.example import Example, Stream, Targets
from framework.data.input_readers import TextReader
from framework.data.reader import Reader

__all__ = ["Example", "Reader", "Stream", "Targets", "TextReader", "readers"]
