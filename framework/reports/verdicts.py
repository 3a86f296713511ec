"""Whether one contender leads another by more than chance would give it."""

import itertools
import math
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from framework.io.storage import write_json
from framework.reports.comparison import Comparison, Ranking
from framework.reports.evidence import block_effects_of
from framework.reports.intervals import Margins, margins, variance_of_share
from framework.reports.results import Entry

VERDICT_START = '{\n "rankings"'
_LONGEST_NAME = 40
_MOST_NAMED = 4
_SHARES_OF_EXAMPLES = ("val/accuracy", "val/exact_match")


class Lead(NamedTuple):
    """By how much one is better than another; negative if it is worse. There is no `noise` where it cannot be known."""

    size: float
    noise: Margins | None
    repeated: bool  # Whether whatever depends on a seed was trained with two or more.

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.noise is not None and abs(self.size) > self.noise.total + 1e-12

    @property
    def needs_seeds(self) -> bool:
        """Whether it is open, and more seeds could decide it."""
        return not self.repeated or (not self.clear and self.noise is not None and abs(self.size) > self.noise.data)


def leads(ranking: Ranking) -> dict[Entry, Lead]:
    """The reference's lead over each other contender, best first."""
    # The best was picked from all, and each contender's setting from its own, so any two entries might have met.
    settings = Counter(map(ranking.identity, ranking.entries)).values()
    comparisons = sum(first * second for first, second in itertools.combinations(settings, 2))
    others = (entry for entry in ranking.contenders if entry is not ranking.reference)
    return {other: _lead(ranking, ranking.reference, other, comparisons) for other in others}


def _lead(ranking: Ranking, first: Entry, second: Entry, comparisons: int) -> Lead:
    metric, sign = ranking.metric, 1 if ranking.higher else -1
    folds = [fold for fold in first.by_fold if fold in second.by_fold]
    ours, theirs = first.table(metric, folds), second.table(metric, folds)
    if min(len(ours), len(theirs)) < 2:
        return Lead(sign * (first.score(metric) - second.score(metric)), None, repeated=False)
    size = sign * float(ours.mean() - theirs.mean())
    if len(folds) > 1:
        return Lead(size, margins(ours, theirs, comparisons, ranking.folds), repeated=True)
    our_blocks, their_blocks = by_block(first, metric, folds[0]), by_block(second, metric, folds[0])
    if our_blocks is not None and their_blocks is not None and our_blocks.shape[1] == their_blocks.shape[1]:
        return Lead(size, margins(our_blocks, their_blocks, comparisons), repeated=True)
    examples = ranking.first.record.get("val_examples")
    if examples and metric in _SHARES_OF_EXAMPLES and not ranking.first.settings.get("data.group"):
        unpaired = [variance_of_share(table.mean(), examples) for table in (ours, theirs)]
        return Lead(size, margins(ours, theirs, comparisons, unpaired=unpaired), repeated=True)
    return Lead(size, None, repeated=True)


def by_block(entry: Entry, metric: str, fold: int | None) -> np.ndarray | None:
    """A validation metric as (seeds, blocks), whose rows have the runs' own scores as their means."""
    split, _, name = metric.partition("/")
    rows = []
    for seed in entry.complete_seeds(metric, [fold]):
        result = entry.repeats[seed, fold][0]
        if split != "val" or not (effects := block_effects_of(result).get(name)):
            return None
        rows.append(effects)
    if len(set(map(len, rows))) != 1 or not np.isfinite(rows).all():
        return None
    return entry.table(metric, [fold]) + np.array(rows)


def verdict(ranking: Ranking) -> str:
    """A few sentences on the reference and the others; empty if there is only one contender."""
    if not (found := leads(ranking)):
        return ""
    long = max(len(ranking.name(entry)) for entry in ranking.contenders) > _LONGEST_NAME

    def name(entry: Entry) -> str:
        return f"row {ranking.contenders.index(entry) + 1}" if long else ranking.name(entry)

    reference, ((nearest, top), *rest) = name(ranking.reference), found.items()
    ahead, behind = (reference, name(nearest)) if top.size >= 0 else (name(nearest), reference)
    sentences = [describe_lead(ahead, behind, ranking.metric, top)]
    standings = {
        "is clearly ahead of": [entry for entry, lead in rest if lead.clear and lead.size > 0],
        "is clearly behind": [entry for entry, lead in rest if lead.clear and lead.size < 0],
        "cannot be told from": [entry for entry, lead in rest if not lead.clear and (lead.noise or top.noise)],
    }
    for standing, entries in standings.items():
        if entries:
            listed = ", ".join(map(name, entries)) if len(entries) <= _MOST_NAMED else f"{len(entries)} others"
            sentences.append(f"{reference} {standing} {listed}.")
    return " ".join(sentences)


def describe_lead(ahead: str, behind: str, metric: str, lead: Lead) -> str:
    """One sentence, which opens with what may be concluded."""
    gap = abs(lead.size)
    fact = f"{ahead} leads {behind} by {gap:.2g}" if gap > 1e-12 else f"{ahead} and {behind} are level"
    if not lead.repeated:
        return f"Too few seeds to call: {fact} in {metric}, which may be luck."
    if not lead.noise:
        return (
            f"Cannot be called: {fact} in {metric}, but the noise of the examples is unknown. Measuring it takes the "
            "runs' models and plug-ins, their unchanged data, and two validation examples or groups."
        )
    fact += f" in {metric} (95% interval {gap - lead.noise.total:.2g} to {gap + lead.noise.total:.2g})"
    if lead.clear:
        return f"A clear lead: {fact}."
    return f"Too close to call: {fact}." + ("" if lead.needs_seeds else " More seeds are unlikely to settle it.")


def write_verdict(comparison: Comparison, path: Path) -> None:
    """Write `verdict.json`."""
    rankings = [
        {
            "title": ranking.title,
            "metric": ranking.metric,
            "higher": ranking.higher,
            "verdict": verdict(ranking),
            "rows": [_row_record(comparison, ranking, entry) for entry in ranking.contenders],
            "pairs": [_pair_record(ranking, other, lead) for other, lead in leads(ranking).items()],
        }
        for ranking in comparison.rankings
    ]
    write_json(path, {"rankings": rankings, "steps": sum(trial.steps for trial in comparison.trials)})


def _row_record(comparison: Comparison, ranking: Ranking, entry: Entry) -> dict[str, Any]:
    metrics = {metric: entry.score(metric) for result in entry.results for metric in result.metrics}
    return {
        "name": ranking.name(entry),
        "overrides": ranking.overrides(entry),
        "tuned": ranking.tuned(entry),
        "parameters": round(entry.score("parameters")),
        "metrics": {metric: value if math.isfinite(value) else None for metric, value in metrics.items()},
        "runs": [comparison.place(result.run) for result in entry.results],
    }


def _pair_record(ranking: Ranking, other: Entry, lead: Lead) -> dict[str, Any]:
    return {
        "first": ranking.name(ranking.reference),
        "second": ranking.name(other),
        "difference": lead.size if math.isfinite(lead.size) else None,
        "low": lead.size - lead.noise.total if lead.noise else None,
        "high": lead.size + lead.noise.total if lead.noise else None,
        "clear": lead.clear,
    }
