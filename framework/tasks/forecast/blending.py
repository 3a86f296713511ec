"""Choosing the shares of a blend of networks and baselines, by their validation forecasts."""

from collections.abc import Callable, Sequence

import numpy as np

_ROUNDS = 12
_LEAST_GAIN = 0.002  # The share of its score that a blend must save, to be preferred to its best member.
_NEARLY_AS_GOOD = 1.15  # Up to this many times the best score, a forecast might well be the best next year.

Score = Callable[[np.ndarray], float]


def choose_shares(forecasts: Sequence[np.ndarray], score: Score, stretches: float) -> list[float]:
    """A blend that scores no worse than any one forecast. Validation is so many `stretches` of one horizon long.

    The best shares for a few stretches owe much to the booms and slumps in them, and equal shares often do better
    later. So the fewer the stretches, the more of the gain is given up to be nearer to those.
    """
    alone = np.array([score(forecast) for forecast in forecasts])
    shares, lowest = _greedy(forecasts, score)
    if lowest >= alone.min() * (1 - _LEAST_GAIN):
        return [float(number == alone.argmin()) for number in range(len(alone))]
    good = alone <= _NEARLY_AS_GOOD * alone.min()
    allowed = lowest + (alone.min() - lowest) / max(1.25, stretches)
    mixes = (part * good / good.sum() + (1 - part) * shares for part in (1, 0.75, 0.5))
    return next((mix for mix in mixes if score(np.tensordot(mix, forecasts, 1)) <= allowed), shares).tolist()


def _greedy(forecasts: Sequence[np.ndarray], score: Score) -> tuple[np.ndarray, float]:
    """Add the forecast that makes the mean best, again and again, and keep the best mean (Caruana et al., 2004)."""
    chosen: list[int] = []
    scores, total = [], np.zeros_like(forecasts[0])
    for count in range(1, _ROUNDS + 1):
        lowest, best = min((score((total + forecast) / count), number) for number, forecast in enumerate(forecasts))
        chosen.append(best)
        scores.append(lowest)
        total = total + forecasts[best]
    kept = int(np.argmin(scores)) + 1
    return np.bincount(chosen[:kept], minlength=len(forecasts)) / kept, min(scores)
