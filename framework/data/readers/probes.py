"""Generated sets, each of which needs one skill of a sequence model. The words of a row, unordered, say nothing."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

from annotated_types import Interval

from framework.core.errors import OptionError
from framework.core.options import Count, Natural
from framework.core.registry import register
from framework.data.example import Example
from framework.data.formats.tagged import tagged
from framework.data.readers.conll import ConllReader
from framework.data.readers.pairs import PairsReader
from framework.data.readers.table import TableReader

_COLOURS = "red green blue yellow black white brown pink".split()
_LETTERS = "abcdefghijklmnop"


@register("data", "recall")
@dataclass(eq=False, kw_only=True)
class Recall(TableReader):
    """Generated: the label is the last colour word in a row of letters, a fixed distance from the end.

    Options:
        distance: How many letters follow that colour.
        classes: How many colours there are.
        distractors: Whether all the other colours come before it. If not, a bag of words finds the answer.
        examples: How many to generate.
    """

    generated, usual_model = True, "gru"

    distance: Natural = 10
    classes: Annotated[int, Interval(ge=2, le=8)] = 4
    distractors: bool | None = True
    examples: Count = 4000

    def generate(self) -> Iterator[Example]:
        rng, colours = random.Random(0), _COLOURS[: self.classes]
        for number in range(self.examples):
            words = []
            for colour in rng.sample(colours, self.classes) if self.distractors else [rng.choice(colours)]:
                words += [
                    *rng.choices(_LETTERS, k=rng.randint(1, 3) if self.distractors else rng.randint(3, 8)),
                    colour,
                ]
            words += rng.choices(_LETTERS, k=self.distance)
            yield Example((" ".join(words),), target=colour, origin=f"row {number}")


@register("data", "copy")
@dataclass(eq=False, kw_only=True)
class Copy(PairsReader):
    """Generated: a row of random letters, to be written again as it is.

    Options:
        length: The most letters in a row. The fewest are half as many.
        examples: How many rows to generate.
    """

    generated = True

    length: Count = 12
    examples: Count = 8000

    def generate(self) -> Iterator[Example]:
        rng = random.Random(0)
        for number in range(self.examples):
            text = " ".join(rng.choices(_LETTERS, k=rng.randint((self.length + 1) // 2, self.length)))
            yield Example((text,), target=text, origin=f"row {number}")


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

    A row is `k3 v1 k0 v0 k0 k3`, and its tags are `- - - - v0 v1` (after Arora et al., 2024).

    Options:
        pairs: How many pairs a row has.
        symbols: How many different keys there are.
        same_values: Whether every row has the same values, each once, so that a guess is right one time in `pairs`. If
            not, they are drawn from as many as there are keys, and the commonest in a row is a better guess.
        examples: How many rows to generate.
    """

    generated = True

    pairs: Count = 16
    symbols: Count = 32
    same_values: bool | None = True
    examples: Count = 8000

    def check(self) -> None:
        super().check()
        if self.pairs > self.symbols:
            raise OptionError("pairs", f"{self.pairs} pairs need as many different keys. Raise data.symbols.")

    def generate(self) -> Iterator[Example]:
        rng = random.Random(0)
        for number in range(self.examples):
            keys = rng.sample(range(self.symbols), self.pairs)
            if self.same_values:
                drawn = rng.sample(range(self.pairs), self.pairs)
            else:
                drawn = [rng.randrange(self.symbols) for _ in keys]
            values = {f"k{key}": f"v{value}" for key, value in zip(keys, drawn, strict=True)}
            stated, asked = [word for pair in values.items() for word in pair], rng.sample(list(values), self.pairs)
            yield tagged(stated + asked, ["-"] * len(stated) + [values[key] for key in asked], f"row {number}")
