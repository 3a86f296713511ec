"""Whether the top of a ranking leads by more than chance would give it."""

import math
import statistics
from collections.abc import Sequence

from framework.reports.comparison import Ranking

_LEVEL = 0.975  # Of a two-sided test at 95%.
_LONGEST_NAME = 30
_SHARES_OF_EXAMPLES = ("val/accuracy", "val/exact_match")


def seed_margin(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The smallest difference of means that Welch's t-test accepts at 95%. None without two seeds on each side."""
    if min(len(first), len(second)) < 2:
        return None
    shares = [(statistics.variance(values) / len(values), len(values) - 1) for values in (first, second)]
    variance = sum(share for share, _ in shares)
    if not variance:
        return 0.0
    freedom = 1 / sum((share / variance) ** 2 / degrees for share, degrees in shares)
    from scipy.special import stdtrit  # The quantile of Student's t; `scipy.stats` is slower to import.

    return float(stdtrit(freedom, _LEVEL)) * math.sqrt(variance)


def sample_margin(first: float, second: float, examples: int) -> float:
    """The same for two accuracies on a validation set of this size, from the binomial's variance."""
    variance = max(0.0, first * (1 - first) + second * (1 - second)) / examples
    return statistics.NormalDist().inv_cdf(_LEVEL) * math.sqrt(variance)


def verdict(ranking: Ranking) -> str:
    """A sentence on the top two; empty if there is only one."""
    if len(ranking.entries) < 2:
        return ""
    top = ranking.entries[:2]
    first, second = (entry.values(ranking.monitor) for entry in top)
    means = statistics.fmean(first), statistics.fmean(second)
    gap, (leader, follower) = abs(means[0] - means[1]), map(ranking.name, top)
    if max(len(leader), len(follower)) > _LONGEST_NAME:
        leader, follower = "row 1", "row 2"
    if gap < 1e-12:
        return f"Too close to call: {leader} and {follower} have the same {ranking.monitor}."
    margins = {}
    if (by_seeds := seed_margin(first, second)) is not None:
        margins["the variation between seeds"] = by_seeds
    examples = ranking.first.record.get("val_examples")
    # A tagger is scored by the word, and its record counts sentences.
    if examples and ranking.monitor in _SHARES_OF_EXAMPLES and ranking.first.settings.get("task") != "tag":
        margins[f"a validation set of {examples:,} examples"] = sample_margin(*means, examples)
    lead = f"{leader} leads {follower} by {gap:.2g}"
    if margins:
        cause = max(margins, key=margins.__getitem__)
        if gap <= margins[cause]:
            return f"Too close to call: {lead}, and {cause} can explain {margins[cause]:.2g}."
    if by_seeds is None:
        return f"Too few seeds to call: {lead}, which may be luck. Train both with seed=1,2,3."
    return f"A clear lead: {lead}, and chance can explain only {max(margins.values()):.2g}."
