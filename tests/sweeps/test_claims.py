"""Two that want one folder at the same instant."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from framework.core.errors import ConfigError
from framework.io.storage import read_json
from framework.store import run_folder
from framework.store.run_folder import Run
from framework.sweeps.trials import create_sweep


def run(folder, seed):
    Run.create(folder, {"seed": seed}, {"seed": seed})


def sweep(folder, seed):
    create_sweep(folder, seed=seed)


@pytest.mark.parametrize("claims", [(run, run), (sweep, sweep), (run, sweep)])
def test_the_one_that_is_refused_writes_nothing(claims, monkeypatch):
    refuse_used, both, folder = run_folder.refuse_used, threading.Barrier(2), Path("run")

    def find_it_free_together(place):
        refuse_used(place)
        with suppress(threading.BrokenBarrierError):  # Where only one can be at a time, it goes on alone.
            both.wait(0.2)

    monkeypatch.setattr(run_folder, "refuse_used", find_it_free_together)
    with ThreadPoolExecutor(2) as threads:
        errors = [threads.submit(claim, folder, seed) for seed, claim in enumerate(claims)]
    errors = [future.exception() for future in errors]
    winner = errors.index(None)
    assert isinstance(errors[1 - winner], ConfigError) and "already holds a run" in str(errors[1 - winner])
    names = sorted(path.name for path in folder.iterdir())
    assert names == (["config.yaml", "run.json"] if claims[winner] is run else ["sweep.json"])
    assert read_json(folder / names[-1])["seed"] == winner
    assert claims[winner] is sweep or Run(folder).config == {"seed": winner}
