"""Choosing and running a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from framework.core.errors import ConfigError
from framework.core.options import Count, Natural, NonNegative, Share, check_value, options_of
from framework.decoding.beam import beam_search
from framework.decoding.problem import Hypothesis, Problem
from framework.decoding.single import draw, follow, likeliest

__all__ = ["Hypothesis", "Problem", "Search"]


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to generate. A temperature above 0 samples; otherwise a beam of 1 is greedy."""

    beam: Count = 1
    n_best: Count = 1
    length_penalty: NonNegative = 1.0
    temperature: NonNegative = 0.0
    top_k: Count | None = None
    top_p: Share = 1.0
    seed: Natural = 0
    max_tokens: Count | None = None

    def __post_init__(self) -> None:
        for name, option in options_of(Search).items():
            if getattr(self, name) != option.default:
                check_value(name, option.annotation, getattr(self, name))
        if self.temperature and self.beam > 1:
            raise ConfigError("A beam and sampling exclude each other. Set beam to 1, or temperature to 0.")
        if self.n_best > self.beam:
            raise ConfigError(f"n_best: {self.n_best} hypotheses need a beam of at least {self.n_best}.")

    def run(self, problem: Problem, numbers: Sequence[int]) -> list[list[Hypothesis]]:
        """The hypotheses of each row, best first.

        A row's random numbers come from the seed and its number in the input, so that a sample does not
        depend on which batch it is in.
        """
        if self.beam > 1:
            return beam_search(problem, self.beam, self.n_best, self.length_penalty)
        if not self.temperature:
            return [[found] for found in follow(problem, likeliest)]
        generators = [np.random.default_rng([self.seed, number]) for number in numbers]

        def sample(scores: Any, live: list[int]) -> Any:
            uniform = np.array([generators[row].random() for row in live], np.float32)
            return draw(scores, uniform, self.temperature, self.top_k, self.top_p)

        return [[found] for found in follow(problem, sample)]
