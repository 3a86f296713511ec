"""Which rows go together. A plan has the same number of batches in every epoch, which schedules rely on."""

import numpy as np

_POOL = 50  # Batches that are sorted together: enough to cut the padding, few enough to stay random.


def by_count(lengths: np.ndarray, size: int, random: np.random.Generator | None) -> list[np.ndarray]:
    """Batches of `size` rows of similar length; with `random`, shuffled."""
    if random is None:
        order = np.argsort(lengths, kind="stable")
    else:
        pools = np.split(random.permutation(len(lengths)), range(size * _POOL, len(lengths), size * _POOL))
        order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
    return _shuffled(np.split(order, range(size, len(order), size)), random)


def by_tokens(lengths: np.ndarray, budget: int, random: np.random.Generator | None) -> list[np.ndarray]:
    """Batches of at most `budget` tokens, padding included.

    `lengths` is (rows, sides): a source and a target each have to fit. Chance only orders rows of the same
    lengths, so the batches have the same shapes in every epoch.
    """
    longest = lengths.max(1)
    ties = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    order = np.lexsort((ties, *lengths.T, longest))
    cuts, start = [], 0
    for position, length in enumerate(longest[order].tolist()):
        if position > start and (position + 1 - start) * length > budget:
            cuts.append(start := position)
    return _shuffled(np.split(order, cuts), random)


def _shuffled(batches: list[np.ndarray], random: np.random.Generator | None) -> list[np.ndarray]:
    return batches if random is None else [batches[index] for index in random.permutation(len(batches))]
