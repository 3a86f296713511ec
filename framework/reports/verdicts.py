"""Whether the top of a ranking leads by more than chance would give it."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from framework.reports.comparison import Entry, Ranking
from framework.reports.evidence import errors_of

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
    return _margin(variance, freedom=1 / sum((share / variance) ** 2 / degrees for share, degrees in shares))


def paired_margin(differences: np.ndarray) -> float:
    """The smallest mean that a paired t-test accepts at 95%, from two models' difference on each example."""
    return _margin(float(differences.var(ddof=1)) / len(differences), len(differences) - 1)


def _margin(variance: float, freedom: float) -> float:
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
    names = [ranking.name(entry) for entry in ranking.entries[:2]]
    if max(map(len, names)) > _LONGEST_NAME:
        names = ["row 1", "row 2"]
    return _by_examples(ranking, names) or _by_scores(ranking, names)


def _by_examples(ranking: Ranking, names: list[str]) -> str:
    """Two models mostly fail on the same examples, so their differences say more than their two scores do."""
    top = ranking.entries[:2]
    folds = [fold for fold in top[0].by_fold if fold in top[1].by_fold]
    split, kind = ("val", "validation") if folds == [None] else ("test", "held-out")
    found = [_errors(entry, folds, split) for entry in top] if folds else [None]
    if not all(found):
        return ""
    (unit, first), (_, second) = filter(None, found)
    if first.shape[1] != second.shape[1] or first.shape[1] < 2:
        return ""
    if first.mean() > second.mean():
        first, second, names = second, first, names[::-1]
    shared = f"on the same {first.shape[1]:,} {kind} examples"
    if not (gap := second.mean() - first.mean()):
        return f"Too close to call: {shared}, {names[0]} and {names[1]} are level in {unit} ({first.mean():.4g})."
    margins = {"the choice of examples": paired_margin(second.mean(0) - first.mean(0))}
    if (by_seeds := seed_margin(first.mean(1).tolist(), second.mean(1).tolist())) is not None:
        margins["the variation between seeds"] = by_seeds
    lead = (
        f"{shared}, {names[0]} leads {names[1]} by {gap:.2g} in {unit} ({first.mean():.4g} against {second.mean():.4g})"
    )
    return _judged(lead, gap, margins, repeated=by_seeds is not None or len(folds) > 1)


def _errors(entry: Entry, folds: Sequence[int | None], split: str) -> tuple[str, np.ndarray] | None:
    """The error's unit, and its values as (seed, example), for the seeds that have all of these folds."""
    runs = {(result.settings.get("seed"), result.fold): result for result in entry.results}
    unit, rows = "", []
    for seed in {seed: None for seed, _ in runs if all((seed, fold) in runs for fold in folds)}:
        row: list[float] = []
        for fold in folds:
            if not (found := errors_of(runs[seed, fold], split)):
                return None
            unit, row = found[0], row + found[1]
        rows.append(row)
    return (unit, np.array(rows)) if rows else None


def _by_scores(ranking: Ranking, names: list[str]) -> str:
    first, second = (entry.values(ranking.monitor) for entry in ranking.entries[:2])
    means = statistics.fmean(first), statistics.fmean(second)
    if (gap := abs(means[0] - means[1])) < 1e-12:
        return f"Too close to call: {names[0]} and {names[1]} have the same {ranking.monitor}."
    margins = {}
    if (by_seeds := seed_margin(first, second)) is not None:
        margins["the variation between " + ("folds" if ranking.first.fold else "seeds")] = by_seeds
    examples = ranking.first.record.get("val_examples")
    if examples and ranking.monitor in _SHARES_OF_EXAMPLES:  # Where words are scored, it errs on the wide side.
        margins[f"a validation set of {examples:,} examples"] = sample_margin(*means, examples)
    return _judged(f"{names[0]} leads {names[1]} by {gap:.2g}", gap, margins, repeated=by_seeds is not None)


def _judged(lead: str, gap: float, margins: dict[str, float], repeated: bool) -> str:
    """`margins` is how much each cause can explain, and `repeated` whether both were trained more than once."""
    if margins:
        cause = max(margins, key=margins.__getitem__)
        if gap <= margins[cause]:
            return f"Too close to call: {lead}, and {cause} can explain {margins[cause]:.2g}."
    if not repeated:
        return f"Too few seeds to call: {lead}, which may be luck. Train both with seed=1,2,3."
    return f"A clear lead: {lead}, and chance can explain only {max(margins.values()):.2g}."
