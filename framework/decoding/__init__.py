"""One batched search for every model that can step: greedy, beam and sampling."""

from framework.decoding.search import Hypothesis, Problem, Search

__all__ = ["Hypothesis", "Problem", "Search"]
