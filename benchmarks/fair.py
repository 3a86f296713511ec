"""How near `hydra/sweeper=fair` comes to a full grid of learning rates, and for what share of its steps.

    python -m benchmarks.fair [digits] [waimai] [shakespeare]

The sweeper's own rules of tuning and pruning are replayed on learning curves. Each curve is trained once and kept in
`outputs/fair_curves.jsonl`, so a changed rule is checked in moments. Each contender is tuned three times: from its
default rate, and from one that is 32 times lower and higher.

The grid has seven rates around the default, a factor of √10 apart, with three seeds each. To save time, one other
seed trains all seven, and the three are trained only from its best rate on, until both neighbours are worse.
"""

import json
import statistics
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import framework
from framework.config.composition import plan
from framework.core.errors import TrainingError
from framework.core.messages import silenced
from framework.store.run_folder import Run
from framework.sweeps.pruning import Pace
from framework.sweeps.tuning import FAILED, RATE, RATE_STEP, SHORTER, Probe, Scale, Standing, Tuner, best_of

STEPS, TUNING_SEED, SEEDS, GRID, FULL_TRIALS = 400, 1, (2, 3, 4), range(-3, 4), 3
DATA = {
    "digits": "data=digits",
    "waimai": "data=waimai data.limit=3200 data.max_length=40",
    "shakespeare": "data=shakespeare data.max_length=32 data.batch_size=16 trainer.val_check_interval=100 "
    "trainer.limit_val_batches=30",
}
_NARROW = "embedding.width=32 encoder.width=32"
_ADAMW = "optimizer=adamw ~tuned/rate"
MODELS = {
    "digits": {
        "lstm": "encoder.width=48",
        "text_cnn": "encoder.width=48",
        "vit": f"{_NARROW} {_ADAMW} encoder.layers=1 encoder.feed_forward=64",
    },
    "waimai": {"ngrams": "", "text_cnn": _NARROW, "lstm": _NARROW},
    "shakespeare": {
        "lstm": f"{_ADAMW} embedding.width=32 encoder.width=64",
        "llama": f"{_NARROW} {_ADAMW} encoder.layers=1",
        "mamba": f"{_NARROW} {_ADAMW} encoder.layers=1",
    },
}
_QUIET = "logger=false enable_checkpointing=false enable_progress_bar=false limit_test_batches=0".split()

Curve = dict[str, Any]


class Curves:
    """Trains a run only if the file does not have it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        self.known = {curve["overrides"]: curve for curve in map(json.loads, lines)}

    def __call__(self, contender: str, rate: float, seed: int, steps: int = STEPS) -> Curve:
        key = f"{contender} optimizer.lr={rate:.3g} seed={seed} trainer.max_steps={steps}"
        if key not in self.known:
            self.known[key] = self.train(key)
            self.path.parent.mkdir(exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(self.known[key]) + "\n")
        return self.known[key]

    def train(self, overrides: str) -> Curve:
        """What the sweeper would find in the run's folder."""
        with tempfile.TemporaryDirectory() as folder, silenced():
            with suppress(TrainingError):
                framework.train([*overrides.split(), f"run_dir={folder}", *(f"trainer.{flag}" for flag in _QUIET)])
            run = Run(Path(folder))
            goal = {name: run.record[name] for name in ("monitor", "higher")}
            return {"overrides": overrides, "status": run.status, "history": run.history, "metrics": run.metrics} | goal


def standing(curve: Curve, short: bool = False) -> Standing:
    """As the sweeper ranks a trial."""
    if curve["status"] != "done":
        return FAILED
    score, loss = curve["metrics"][curve["monitor"]], curve["metrics"]["val/loss"]
    least = min([loss, *(point["val/loss"] for point in curve["history"])])
    return (least,) if short else (-score if curve["higher"] else score, loss)


def pruned_at(curve: Curve, leader: Curve) -> int | None:
    """The step at which the sweeper would end a run."""
    pace, history = Pace.of(leader["history"], leader["monitor"], leader["higher"]), curve["history"]
    points = enumerate(history, 1)
    ends = (p["step"] for n, p in points if p["step"] < STEPS and pace.is_hopeless(history[:n], p["step"] / STEPS))
    return next(ends, None)


def tune(curves: Curves, contender: str, start: float) -> tuple[float, int]:
    """The rate that the sweeper chooses, and the steps that it spends on that."""
    tuner, spent = Tuner({RATE: Scale(start, RATE_STEP, log=True)}, FULL_TRIALS), 0
    tried: list[tuple[Probe, Standing]] = []
    finished: list[Curve] = []
    while probe := tuner.next(tried):
        steps = STEPS // SHORTER if probe.short else STEPS
        curve = curves(contender, tuner.values(probe)[RATE], TUNING_SEED, steps)
        pruned = pruned_at(curve, min(finished, key=standing)) if finished else None
        tried.append((probe, FAILED if pruned else standing(curve, probe.short)))
        spent += pruned or steps
        if not (probe.short or pruned) and curve["status"] == "done":
            finished.append(curve)
    best = best_of([pair for pair in tried if not pair[0].short])
    return tuner.values(best)[RATE] if best else start, spent


def scores(curves: Curves, contender: str, rate: float) -> list[float]:
    """For each judged seed; less is better."""
    return [standing(curves(contender, rate, seed))[0] for seed in SEEDS]


def grid_best(curves: Curves, contender: str, rates: list[float]) -> float:
    """The rate with the best mean."""
    place, before = min(range(len(rates)), key=lambda n: standing(curves(contender, rates[n], TUNING_SEED))), None
    while place != before:
        near, before = range(max(0, place - 1), min(len(rates), place + 2)), place
        place = min(near, key=lambda n: statistics.fmean(scores(curves, contender, rates[n])))
    return rates[place]


def report(curves: Curves, data: str, model: str) -> None:
    """Print one row of the table."""
    contender = f"model={model} {DATA[data]} {MODELS[data][model]}".strip()
    default = plan(contender.split()).config["optimizer"]["lr"]
    rates = [default * RATE_STEP**place for place in GRID]
    best_rate = grid_best(curves, contender, rates)
    best = scores(curves, contender, best_rate)
    cells = [data, model, f"{abs(statistics.fmean(best)):.3f} ± {statistics.stdev(best):.3f} at {best_rate:.2g}"]
    for start in (rates[0], default, rates[-1]):
        rate, spent = tune(curves, contender, start)
        behind = statistics.fmean(scores(curves, contender, rate)) - statistics.fmean(best)
        share = (spent + len(SEEDS) * STEPS) / (len(rates) * len(SEEDS) * STEPS)
        cells.append(f"{behind:+.3f} at {rate:.2g}, {share:.0%}")
    ladder = [curve for rate in rates if (curve := curves(contender, rate, TUNING_SEED))["status"] == "done"]
    pairs = [(curve, leader) for curve in ladder for leader in ladder if pruned_at(curve, leader)]
    cells.append(f"{sum(standing(curve) < standing(leader) for curve, leader in pairs)} of {len(pairs)}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main(curves: Curves, names: list[str]) -> None:
    """Under each start: how far the chosen rate is behind the grid's best, that rate, and the share of the steps."""
    print("| Data | Model | The grid's best | Start too low | Default | Start too high | Wrongly pruned |")
    print("|---|---|---|---|---|---|---|")
    for data in names or DATA:
        for model in MODELS[data]:
            report(curves, data, model)


if __name__ == "__main__":
    main(Curves(Path("outputs/fair_curves.jsonl")), sys.argv[1:])
