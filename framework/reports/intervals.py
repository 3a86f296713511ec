"""How far chance can move a mean score, or the difference of two.

Scores come as a table of (seeds, parts). A part is a fold, or a block of the held-out examples, and two contenders
share their parts. A table of one row has no seeds' noise: it is a baseline's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FALSE_LEADS = 0.05  # The share of comparisons among equals in which any lead may be called clear.


class Variance(NamedTuple):
    """An estimate, and its degrees of freedom."""

    size: float
    freedom: float


class Margins(NamedTuple):
    """Half the width of an interval."""

    total: float
    data: float  # What would remain with any number of seeds.


def margins(
    first: np.ndarray,
    second: np.ndarray,
    comparisons: int = 1,
    folds: int | None = None,
    unpaired: Sequence[Variance] = (),
) -> Margins:
    """For the difference of two tables' means, as one of so many `comparisons` (Bonferroni's correction).

    `folds` is given if the parts are folds. `unpaired` is noise of the data that the tables do not show.
    """
    repeated, parts = [table for table in (first, second) if len(table) > 1], first.shape[1]
    seeds = [_of_mean(table.mean(1)) for table in repeated]
    scatter, data = [], list(unpaired)
    if parts > 1:
        # The parts also differ because each run is lucky on some. That is in the seeds' variance already.
        scatter = [_scatter(table) for table in repeated]
        lasting = max(0.0, _of_mean(first.mean(0) - second.mean(0)).size - sum(size for size, _ in scatter))
        # Folds share their training rows, and so vary less than new data would (Nadeau and Bengio, 2003).
        data.append(Variance(lasting * (1 + parts / (folds - 1) if folds else 1), parts - 1))
    # A few seeds may agree by luck, so their variance is taken to be at least the scatter. And a sum of variances has
    # more degrees of freedom than its terms, which must not make the interval narrower than that of the seeds alone.
    total = max(_margin(variances, comparisons) for variances in (seeds + data, scatter + data, seeds))
    return Margins(total, _margin(data, comparisons))


def margin_of_mean(table: np.ndarray, folds: int | None = None) -> float | None:
    """For one table's mean; None if it has a single score."""
    return margins(table, np.zeros((1, table.shape[1])), folds=folds).total if table.size > 1 else None


def variance_of_parts(table: np.ndarray) -> Variance:
    """What the choice of parts gives a table's mean."""
    return _of_mean(table.mean(0))


def variance_of_share(share: float, examples: int) -> Variance:
    """The binomial's, by Agresti and Caffo's rule, which leaves some noise to a share of 0 or 1."""
    adjusted = (share * examples + 1) / (examples + 2)
    return Variance(adjusted * (1 - adjusted) / (examples + 2), max(1, examples - 1))


def _of_mean(values: np.ndarray) -> Variance:
    return Variance(float(values.var(ddof=1)) / len(values), len(values) - 1)


def _scatter(table: np.ndarray) -> Variance:
    """The variance of a table's mean from what neither its seeds nor its parts explain."""
    residuals = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    return Variance(float((residuals**2).sum()) / freedom / table.size, freedom)


def _margin(variances: Sequence[Variance], comparisons: int) -> float:
    """Student's t for a sum of variances, with Welch and Satterthwaite's degrees of freedom."""
    from scipy.special import stdtrit  # `scipy.stats` is slower to import.

    if not (total := sum(size for size, _ in variances)):
        return 0.0
    freedom = 1 / sum((size / total) ** 2 / degrees for size, degrees in variances)
    return float(stdtrit(freedom, 1 - _FALSE_LEADS / 2 / comparisons)) * math.sqrt(total)
