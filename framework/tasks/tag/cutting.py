"""How the training sentences were cut into words."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from framework.data.example import Example
from framework.text.cutting import WordCutter


class Cutting:
    """`cutter` is None in a model that never saw its training data here: an imported one, or one of release 1."""

    def __init__(self) -> None:
        self.cutter: WordCutter | None = None

    def fit(self, examples: Iterable[Example]) -> None:
        """Learn the rules."""
        self.cutter = WordCutter.learn(example.words for example in examples)

    def state(self) -> Any:
        """What was learned."""
        return asdict(self.cutter) if self.cutter else {}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.cutter = WordCutter(**state) if state else None
