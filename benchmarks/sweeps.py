"""The wait for a comparison: whole commands, from an empty cache to the verdict."""

import json
from collections.abc import Iterator, Sequence
from statistics import mean

import numpy as np
import torch

from benchmarks.bench import Bench
from benchmarks.report import Comparison
from benchmarks.subject import Subject
from framework.core.arrays import as_tensors
from framework.store.run_folder import Run, find_runs

_DEMO = ["data=digits", "model=simple_rnn,lstm,gru,vit", "seed=1,2,3"]
_TUNED = ["data=digits", "model=simple_rnn,lstm,gru", "hydra/sweeper=fair"]


def _sweep(bench: Bench, overrides: Sequence[str]) -> tuple[float, list[Run]]:
    folder = bench.scratch() / "sweep"
    command = ["-m", "framework", "train", "-m", *overrides, f"trainer.accelerator={bench.device}", f"run_dir={folder}"]
    seconds, _ = bench.command(*command, SEQLAB_CACHE=str(bench.scratch()))
    return seconds, find_runs(folder)


def sweep(bench: Bench) -> Iterator[Comparison]:
    """The twelve trials of `make demo`, beside the sum of their training steps."""
    for name, more in (("Twelve small trials", []), ("The same, one after the other", ["hydra/launcher=basic"])):
        rounds = [_sweep(bench, [*_DEMO, *more]) for _ in range(bench.rounds)]
        training = [sum(run.metrics["train_seconds"] for run in runs) for _, runs in rounds]
        yield Comparison(name, "s", [seconds for seconds, _ in rounds], "their training", training, at_most=1.2)


def tuning(bench: Bench) -> Iterator[Comparison]:
    """A fair comparison of three cells on the digits, beside a script in PyTorch and Optuna on the same rows."""
    subject, folder = Subject(["data=digits", "model=lstm"]), bench.scratch()
    splits = subject.prepared.splits
    whole = {name: subject.task.collate(split, np.arange(len(split)), None) for name, split in splits.items()}
    torch.save({name: as_tensors(arrays) for name, arrays in whole.items()}, folder / "digits.pt")
    ours, theirs = [], []
    for _ in range(bench.rounds):
        seconds, runs = _sweep(bench, _TUNED)
        ours.append(seconds)
        theirs.append(bench.command("-m", "benchmarks.workers.with_optuna", str(folder), bench.device)[0])
    judged = [run.metrics for run in runs if run.record.get("role") != "tuning"]
    sides = judged, json.loads((folder / "scores.json").read_text(encoding="utf-8"))
    notes = "; ".join(
        f"mean {key} " + " and ".join(f"{mean(scores[key] for scores in side):.4f}" for side in sides)
        for key in ("val/accuracy", "test/accuracy")
    )
    yield Comparison("Tuning three cells, and three seeds", "s", ours, "Optuna", theirs, at_most=0.5, notes=notes)
