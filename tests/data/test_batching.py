import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from framework.data.batching import by_count, by_tokens
from framework.data.store import Split, pad, write_split

lengths = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=200).map(np.array)


@given(lengths, st.integers(1, 9))
def test_by_count(sizes, size):
    for chance in (None, np.random.default_rng(0)):
        batches = by_count(sizes[:, 0], size, chance)
        assert sorted(np.concatenate(batches)) == list(range(len(sizes)))
        assert len(batches) == -(-len(sizes) // size) and max(map(len, batches)) <= size


@given(lengths, st.integers(1, 200))
def test_by_tokens(sizes, budget):
    plans = [by_tokens(sizes, budget, chance) for chance in (None, np.random.default_rng(0))]
    assert len(plans[0]) == len(plans[1])
    for batches in plans:
        assert sorted(np.concatenate(batches)) == list(range(len(sizes)))
        assert all(len(batch) == 1 or len(batch) * sizes[batch].max() <= budget for batch in batches)


def test_batches_are_random_yet_need_little_padding():
    sizes = np.random.default_rng(0).integers(1, 500, 5000)
    first, again, second = (by_count(sizes, 32, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(np.concatenate(first), np.concatenate(again))
    assert not {frozenset(batch) for batch in first} & {frozenset(batch) for batch in second}
    assert sum(len(batch) * sizes[batch].max() for batch in first) < 1.1 * sizes.sum()


def test_rows_come_back_from_the_store(tmp_path):
    rows = [{"tokens": np.array(ids, np.uint16), "none": np.empty(0, np.float32)} for ids in ([7, 300], [], [1])]
    write_split(tmp_path / "train", rows)
    split = Split(tmp_path / "train")
    assert pad([split[i]["tokens"] for i in range(len(split))]).tolist() == [[7, 300], [0, 0], [1, 0]]
    assert split.lengths("none").tolist() == [0, 0, 0] and isinstance(split.values["tokens"].base, np.memmap)
