"""Generated tagging sets, each of which needs one skill of a sequence model."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from framework.core.errors import OptionError
from framework.core.options import Count
from framework.core.registry import register
from framework.data.example import Example
from framework.data.formats.tagged import tagged
from framework.data.readers.conll import ConllReader


@register("data", "parity")
@dataclass(eq=False, kw_only=True)
class Parity(ConllReader):
    """Generated: random bits, each tagged with whether the ones up to it are `even` or `odd` in number.

    Options:
        length: How many bits a row has.
        examples: How many rows to generate.
    """

    generated = True

    length: Count = 40
    examples: Count = 4000

    def generate(self) -> Iterator[Example]:
        rng = random.Random(0)
        for number in range(self.examples):
            bits = rng.choices((0, 1), k=self.length)
            yield tagged(
                list(map(str, bits)), [("even", "odd")[ones % 2] for ones in accumulate(bits)], f"row {number}"
            )


@register("data", "associations")
@dataclass(eq=False, kw_only=True)
class Associations(ConllReader):
    """Generated: keys with values, then the keys again in another order, each now tagged with its value.

    A row is `k3 v1 k0 v7 k0 k3`, and its tags are `- - - - v7 v1` (after Arora et al., 2024).

    Options:
        pairs: How many pairs a row has.
        symbols: How many different keys there are, and how many values.
        examples: How many rows to generate.
    """

    generated = True

    pairs: Count = 16
    symbols: Count = 32
    examples: Count = 8000

    def check(self) -> None:
        super().check()
        if self.pairs > self.symbols:
            raise OptionError("pairs", f"{self.pairs} pairs need as many different keys. Raise data.symbols.")

    def generate(self) -> Iterator[Example]:
        rng = random.Random(0)
        for number in range(self.examples):
            keys = rng.sample(range(self.symbols), self.pairs)
            values = {f"k{key}": f"v{rng.randrange(self.symbols)}" for key in keys}
            stated, asked = [word for pair in values.items() for word in pair], rng.sample(list(values), self.pairs)
            yield tagged(stated + asked, ["-"] * len(stated) + [values[key] for key in asked], f"row {number}")
