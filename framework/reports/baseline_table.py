"""A ranking's baselines as a table, with a sentence on whether its best model beats them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from framework.reports.comparison import Ranking
from framework.reports.evidence import baselines_of
from framework.reports.leaderboard import TextTable, mean_and_spread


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
    sign = 1 if val.endswith(("accuracy", "f1", "precision", "recall")) else -1
    metrics = [metric for metric in (val, val.replace("val/", "test/")) if best.values(metric)]
    names = sorted(values, key=lambda name: -sign * np.mean(values[name][val]))
    rows: list[list[str | int]] = [[name, *(mean_and_spread(values[name][m]) for m in metrics)] for name in names]
    judged = metrics[-1] if ranking.first.fold else val
    lead = sign * (np.mean(best.values(judged)) - np.mean(values[names[0]][judged]))
    if lead > 0:
        sentence = f"The best model leads the best baseline ({names[0]}) by {lead:.2g} in {judged}."
    else:
        sentence = f"A baseline ({names[0]}) does as well as the best model in {judged}, or better, for far less work."
    return BaselineTable(TextTable(["baseline", *metrics], rows), sentence)
