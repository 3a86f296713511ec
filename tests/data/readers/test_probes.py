"""The generated tagging sets, each against a plain reading of its rows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework import ConfigError
from framework.config.composition import plan
from framework.data.readers.probes import Associations, Parity


@given(st.integers(1, 30))
def test_parity_counts_the_ones_so_far(length):
    for row in Parity("tags", length=length, examples=5).generate():
        assert list(row.target) == ["odd" if row.words[: n + 1].count("1") % 2 else "even" for n in range(length)]


@given(st.integers(1, 8))
def test_each_key_is_asked_once_and_tagged_with_the_word_that_followed_it(pairs):
    for row in Associations("tags", pairs=pairs, symbols=8, examples=5).generate():
        asked = row.words[2 * pairs :]
        assert len(set(asked)) == pairs
        assert list(row.target) == ["-"] * 2 * pairs + [row.words[row.words.index(key) + 1] for key in asked]


def test_more_pairs_than_keys_are_refused():
    with pytest.raises(ConfigError, match=r"data\.pairs: 9 pairs"):
        plan(["model=mamba", "data=associations", "data.pairs=9", "data.symbols=8"])
