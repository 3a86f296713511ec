"""`python -m benchmarks.verdicts FOLDER`: how often the verdict calls a lead clear, on real runs and simulated ones.

Pools of seeds are trained once into FOLDER, and every comparison is drawn from them. Simulated scores add what a pool
cannot: two different models that are equally good on average, but not on the examples at hand.
"""

import csv
import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

import framework
from framework.core.messages import silenced
from framework.reports.comparison import Ranking
from framework.reports.intervals import margins
from framework.reports.results import Entry, Result, grouped
from framework.reports.verdicts import leads
from framework.store.run_folder import Run

_QUICK = "trainer.logger=false trainer.enable_checkpointing=false trainer.accelerator=cpu"
_DIGITS = "model=gru data=digits encoder.width=24"
_GROUPS = "model=ngrams data=table data.train={}/groups.csv data.text=text data.label=label data.group=author"
# For each pool: its overrides, its seeds and its folds.
_POOLS = {
    "digits": (f"{_DIGITS} trainer.max_steps=80 optimizer.lr=0.02", 20, 0),
    "digits_worse": (f"{_DIGITS} trainer.max_steps=80 optimizer.lr=0.012", 20, 0),
    "undertrained": (f"{_DIGITS} trainer.max_steps=5", 20, 0),
    "folds": (f"{_DIGITS} trainer.max_steps=50 optimizer.lr=0.02", 12, 5),
    "folds_worse": (f"{_DIGITS} trainer.max_steps=50 optimizer.lr=0.015", 8, 5),
    "undertrained_folds": (f"{_DIGITS} trainer.max_steps=5", 12, 5),
    "groups": (f"{_GROUPS} data.val_share=0.4 trainer.max_steps=40", 20, 0),
}

# For each case: the pool of each contender, and how many seeds each draws.
_REAL = {
    "One seed": (["digits"] * 2, 1),
    "Two seeds": (["digits"] * 2, 2),
    "Three seeds": (["digits"] * 2, 3),
    "Three seeds, the best of five": (["digits"] * 5, 3),
    "Five folds, one seed": (["folds"] * 2, 1),
    "Five folds, three seeds": (["folds"] * 2, 3),
    "Groups, three seeds": (["groups"] * 2, 3),
    "Undertrained, two seeds": (["undertrained"] * 2, 2),
    "Undertrained, three seeds": (["undertrained"] * 2, 3),
    "Undertrained, five folds, three seeds": (["undertrained_folds"] * 2, 3),
    "A lower rate, three seeds": (["digits", "digits_worse"], 3),
    "A lower rate, five seeds": (["digits", "digits_worse"], 5),
    "A lower rate, five folds, three seeds": (["folds", "folds_worse"], 3),
}
# For each case: the noise that a mean gets from the examples, in deviations of a seed, and the true lead.
_SIMULATED = {
    "Equal; the examples favour neither": (0.0, 0.0),
    "Equal; the examples matter as much as a seed": (1.0, 0.0),
    "Equal; the examples matter three times as much": (3.0, 0.0),
    "A lead of three deviations; the examples favour neither": (0.0, 3.0),
    "A lead of three deviations; the examples matter as much as a seed": (1.0, 3.0),
}


def _write_groups(path: Path) -> None:
    """40 authors with 25 texts each. An author's label mostly follows from their habitual words."""
    chance = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["author", "text", "label"])
        for author in range(40):
            habits = [f"w{chance.randrange(40) + 20 * (author % 2)}" for _ in range(4)]
            for _ in range(25):
                words = [*chance.choices(habits, k=4), *(f"w{chance.randrange(200)}" for _ in range(4))]
                writer.writerow([author, " ".join(words), "ab"[author % 2]])


def _pool(folder: Path, name: str) -> Iterator[Run]:
    overrides, seeds, folds = _POOLS[name]
    for seed in range(seeds):
        for fold in range(1, folds + 1) if folds else [0]:
            place = folder / name / f"{seed}_{fold}"
            own = [f"seed={seed}", f"run_dir={place}", *([f"data.folds={folds}", f"data.fold={fold}"] if fold else [])]
            if not place.exists():
                with silenced():
                    framework.train([*(word.format(folder) for word in overrides.split()), *_QUICK.split(), *own])
            yield Run(place)


def _welch(first: np.ndarray, second: np.ndarray) -> bool:
    return len(first) > 1 and bool(stats.ttest_ind(first.mean(1), second.mean(1), equal_var=False).pvalue < 0.05)


def real_rates(pools: list[list[list[Result]]], seeds: int, draws: int) -> np.ndarray:
    """How often the verdict, and Welch's test, call any lead. Each contender has a pool: the runs of each seed."""
    chance, calls = random.Random(0), []
    folds = [result.fold for result in pools[0][0]]
    metric = "test/accuracy" if len(folds) > 1 else "val/accuracy"
    for _ in range(draws):
        left, entries = {id(pool): chance.sample(pool, len(pool)) for pool in pools}, []  # No seed is drawn twice.
        for number, pool in enumerate(pools):
            drawn = [left[id(pool)].pop() for _ in range(seeds)]
            entries.append(Entry([replace(r, settings=r.settings | {"model": number}) for runs in drawn for r in runs]))
        best, *others = entries = sorted(entries, key=lambda entry: -entry.score(metric))
        found = leads(Ranking(entries, "val/accuracy", metric, higher=True, columns=["model"]))
        by_welch = any(_welch(best.table(metric, folds), other.table(metric, folds)) for other in others)
        calls.append((any(lead.clear for lead in found.values()), by_welch))
    return np.mean(calls, 0)


def simulated_rates(examples: float, lead: float, draws: int, seeds: int = 3, blocks: int = 20) -> np.ndarray:
    """The same for normal scores. Half of a seed's variance moves all blocks together, and half each on its own."""
    rng, calls = np.random.default_rng(0), []
    for _ in range(draws):
        first, second = rng.normal(0, 0.5**0.5, (2, seeds, 1)) + rng.normal(0, (blocks / 2) ** 0.5, (2, seeds, blocks))
        first = first + lead + rng.normal(0, examples * blocks**0.5, blocks)
        calls.append((abs(first.mean() - second.mean()) > margins(first, second).total, _welch(first, second)))
    return np.mean(calls, 0)


def main(folder: Path, draws: int = 400) -> None:
    """Print a Markdown table."""
    folder.mkdir(parents=True, exist_ok=True)
    _write_groups(folder / "groups.csv")
    pools = {name: grouped(map(Result.read, _pool(folder, name)), lambda r: r.settings["seed"]) for name in _POOLS}
    row = "| {} | {} | {:.1%} | {:.1%} |"
    print("| Case | Scores | The verdict | Welch's test |\n|---|---|---|---|")
    for case, (names, seeds) in _REAL.items():
        print(row.format(case, "Real", *real_rates([pools[name] for name in names], seeds, draws)), flush=True)
    for case, (examples, lead) in _SIMULATED.items():
        print(row.format(case, "Simulated", *simulated_rates(examples, lead, 5 * draws)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
