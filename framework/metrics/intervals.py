"""95% intervals of one model's score: how far it could move on other rows of the same kind."""

import math
from collections.abc import Sequence

import numpy as np

_NORMAL = 1.959964
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)  # An export runs without scipy.
MOST_BLOCKS = len(_STUDENT) + 1


def wilson(share: float, rows: float) -> tuple[float, float]:
    """Wilson's interval, which is still wide when every one of a few rows is right."""
    pull = _NORMAL**2 / rows
    centre, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (centre - half) / (1 + pull)), min(1.0, (centre + half) / (1 + pull))


def jackknife(value: float, without: Sequence[float], share_of: int | None = None) -> tuple[float, float]:
    """From the score `without` each block of the rows. A share of so many rows stays between 0 and 1."""
    half = _STUDENT[len(without) - 2] * math.sqrt((len(without) - 1) * float(np.var(without)))
    if share_of:  # As many independent rows as would give this spread (Korn and Graubard, 1998).
        spread = value * (1 - value)
        return wilson(value, spread * (_NORMAL / half) ** 2 if spread > 0 and half > 1e-9 else share_of)
    return max(value - half, 0.0 if min(value, *without) >= 0 else -math.inf), value + half
