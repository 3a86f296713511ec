"""The time to a good model: whole training commands, beside the first release's own code and recipes."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import CHECKOUT, Bench, BenchmarkError
from benchmarks.report import Comparison
from benchmarks.subject import Subject
from framework.store.run_folder import Run

_FIRST_RELEASE = "4a569be"


class Target(NamedTuple):
    """A test score, and the quickest recipe for it of today and of the first release."""

    name: str
    metric: str
    good: tuple[float, float]  # The least and the most that counts as reached.
    ours: str
    theirs: str


_TARGETS = [
    Target("36 BLEU on Multi30k", "test/bleu", (36, 100), "multi30k_quick", "multi30k_attention"),
    Target("1.81 nats on Shakespeare", "test/loss", (0, 1.81), "shakespeare_quick", "shakespeare_transformer"),
]


def _first_release(bench: Bench) -> Path:
    folder = bench.scratch()
    archive = folder / "release.tar"
    command = ["git", "-C", str(CHECKOUT), "archive", f"--output={archive}", _FIRST_RELEASE]
    if subprocess.run(command).returncode:
        raise BenchmarkError(f"This row needs a clone whose history has the commit {_FIRST_RELEASE}.")
    shutil.unpack_archive(archive, folder, filter="data")
    bench.command("-m", "compileall", "-q", str(folder / "framework"))
    return folder


def _train(bench: Bench, checkout: Path, recipe: str, metric: str, data: str | None) -> tuple[float, float]:
    """The minutes and the score. The cache is empty, so that preparing the data counts too."""
    run = bench.scratch() / "run"
    overrides = [f"experiment={recipe}", f"trainer.accelerator={bench.device}", f"run_dir={run}", f"data_dir={data}"]
    variables = {"PYTHONPATH": str(checkout), "SEQLAB_CACHE": str(bench.scratch())}
    seconds, _ = bench.command("-P", "-m", "framework", "train", *overrides, **variables)
    return seconds / 60, Run(run).metrics[metric]


def recipes(bench: Bench) -> Iterator[Comparison]:
    """The minutes of `seqlab train` to a good model, once for each side."""
    release = _first_release(bench)
    for name, metric, (least, most), recipe, old_recipe in _TARGETS:
        data = Subject([f"experiment={recipe}"]).job.settings.data_dir  # Downloads what is missing.
        ours, score = _train(bench, CHECKOUT, recipe, metric, data)
        theirs, old_score = _train(bench, release, old_recipe, metric, data)
        other, notes = f"the first release's {old_recipe}", f"{metric} {score:.4g} and {old_score:.4g}"
        goal, notes = (0.5, notes) if least <= score <= most else (None, f"NOT REACHED: {notes}")
        yield Comparison(f"{name}, {recipe}", "min", [ours], other, [theirs], at_most=goal, notes=notes)
