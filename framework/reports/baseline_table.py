"""A ranking's baselines as a table, with a sentence on whether its best model beats them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from framework.config.comparable import task_of
from framework.reports.comparison import Ranking
from framework.reports.evidence import baselines_of, block_effects_of
from framework.reports.intervals import Margins, margin_of_mean, margins, variance_of_parts, variance_of_share
from framework.reports.leaderboard import TextTable, with_margin
from framework.reports.results import Result
from framework.reports.verdicts import Lead, by_block, describe_lead


class BaselineTable(NamedTuple):
    """The baselines of one ranking."""

    table: TextTable
    sentence: str


def baseline_table(ranking: Ranking) -> BaselineTable | None:
    """Fitted on each fold of the best entry, and ranked as the models are; None if the task or the data has none."""
    best = ranking.entries[0]
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for results in best.by_fold.values():
        for name, scores in baselines_of(results[0]).items():
            for metric, value in scores.items():
                values[name][metric].append(value)
    shared = [metric for metric in next(iter(values.values()), ()) if metric.startswith("val/") and best.values(metric)]
    if not shared:
        return None
    val = ranking.monitor if ranking.monitor in shared else shared[0]  # Baselines have no loss, for one.
    higher = ranking.higher if val == ranking.monitor else val.endswith(("accuracy", "f1", "precision", "recall"))
    sign = 1 if higher else -1
    metrics = [metric for metric in (val, val.replace("val/", "test/")) if best.values(metric)]
    names = sorted(values, key=lambda name: -sign * np.mean(values[name][val]))
    rows: list[list[str | int]] = [[name, *(_cell(values[name][m], ranking) for m in metrics)] for name in names]
    judged = metrics[-1] if ranking.metric != ranking.monitor else val
    theirs, baseline = np.array([values[names[0]][judged]]), f"the best baseline ({names[0]})"
    if (gap := sign * (best.score(judged) - float(theirs.mean()))) > 0:
        lead = Lead(gap, _noise(ranking, judged, names[0], theirs), best.seeds > 1)
        sentence = describe_lead("the best model", baseline, judged, lead)
    else:
        sentence = f"A baseline ({names[0]}) does as well as the best model in {judged}, or better, for far less work."
    return BaselineTable(TextTable(["baseline", *metrics], rows), sentence)


def _cell(by_fold: list[float], ranking: Ranking) -> str:
    return with_margin(float(np.mean(by_fold)), margin_of_mean(np.array([by_fold]), ranking.folds)) if by_fold else ""


def _noise(ranking: Ranking, metric: str, name: str, theirs: np.ndarray) -> Margins | None:
    """Of the lead of the best entry, which was picked from all of them."""
    best, picked_from = ranking.entries[0], len(ranking.entries)
    folds = list(best.by_fold)
    if len(ours := best.table(metric, folds)) < 2 or theirs.shape[1] != len(folds):
        return None
    if len(folds) > 1:
        return margins(ours, theirs, picked_from, ranking.folds)
    if (blocks := by_block(best, metric, folds[0])) is None:
        return None
    if (paired := _scored_along(best.results[0], name, metric)) is not None:
        return margins(blocks, paired, picked_from)
    # Any other baseline has no scores by block. It is taken to vary on its own, as the model or a share would.
    variances, examples = [variance_of_parts(blocks)], ranking.first.record.get("val_examples")
    if examples and theirs.item() < ours.mean() <= 1:
        variances.append(variance_of_share(max(0.0, theirs.item()), examples))
    return margins(blocks, np.zeros((1, blocks.shape[1])), picked_from, unpaired=[max(variances)])


def _scored_along(result: Result, name: str, metric: str) -> np.ndarray | None:
    """The block effects of a baseline that is among a run's own metrics, as (1, blocks)."""
    effects, task = block_effects_of(result), task_of(result.settings)
    blocks = (dict(zip(effects, block, strict=True)) for block in zip(*effects.values(), strict=True))
    own = [task.baselines_in(block).get(name, {}).get(metric.removeprefix("val/")) for block in blocks]
    return None if None in own else np.array([own])
