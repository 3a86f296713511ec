import math
import statistics
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.config.overrides import parse
from framework.core.errors import Stopped
from framework.store.run_folder import find_runs
from framework.sweeps.planning import Candidate

pytest.importorskip("optuna", reason="needs the sweeps extra")

from framework.sweeps.adaptive import AdaptiveSearch
from framework.sweeps.search_space import Dimension

SEARCH = ["train", "-m", "hydra/sweeper=optuna", "model=lstm"]
RATE = "optimizer.lr=tag(log,interval(1e-6,1))"


def rates(folder):
    return [run.config["optimizer"]["lr"] for run in find_runs(Path(folder))]


def test_a_search_trains_and_ends_with_a_leaderboard(seqlab, listed, tiny, no_report):
    result = seqlab(*SEARCH, *tiny, RATE, "encoder.width=range(8,32,8)", "hydra.sweeper.n_trials=2", "run_dir=s")
    assert [trial["metrics"]["steps"] for trial in listed("s")] == [2, 2] and "optimizer.lr" in result.out
    assert {run.config["encoder"]["width"] for run in find_runs(Path("s"))} <= {8, 16, 24}


@pytest.mark.parametrize("higher", [True, False])
def test_it_closes_in_on_the_best_value_and_keeps_away_from_failures(higher):
    options = {
        "higher": higher,
        "n_trials": 40,
        "overrides": [RATE],
        "sampler": {"name": "tpe", "seed": 0, "n_startup_trials": 8},
    }
    search, past, distances = AdaptiveSearch(options, None, lambda lines: Candidate(lines, None)), [], []
    for number in range(40):
        (point,) = search._propose(past, 1)
        distances.append(distance := abs(math.log10(point["optimizer.lr"]) + 4))
        value = None if point["optimizer.lr"] > 0.01 else -distance if higher else distance
        past.append(({"point": point, "fingerprint": number}, value))
    # A random proposal is 1.67 decades away on average, and one in three fails.
    assert statistics.fmean(distances[20:]) < 0.8 and [value for _, value in past[20:]].count(None) <= 2


def test_a_search_goes_on_after_a_failure_and_knows_its_direction(seqlab, listed, tiny, mock_training):
    mock_training.score = lambda config: 1 / (len(mock_training.order) - 1)
    result = seqlab(*SEARCH, *tiny, RATE, "hydra.sweeper.n_trials=2", "monitor=loss", "run_dir=s", status=1)
    assert [trial["status"] for trial in listed("s")] == ["failed", "done"] and "lowest val/loss" in result.err


def test_a_resumed_search_proposes_what_an_unbroken_one_does(seqlab, tiny, mock_training, monkeypatch):
    def score(config):
        if len(mock_training.order) == 5:
            raise Stopped("Stopped.")
        return -abs(config["optimizer"]["lr"] - 0.01)

    mock_training.score = score
    Path("t.csv").write_text("t,l\nx,1\ny,2\n")
    data = ["data=table", "data.train=t.csv", "data.text=t", "data.label=l"]
    search = [*SEARCH, *data, RATE, "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.n_startup_trials=2"]
    seqlab(*search, "run_dir=whole")
    seqlab(*search, "run_dir=broken", status=130)
    monkeypatch.chdir("whole")
    seqlab("resume", "../broken")
    assert rates("../broken") == rates(".") and mock_training.order[5:] == mock_training.order[1:3]
    assert all(Path(run.config["data"]["train"]).exists() for run in find_runs(Path("../broken")))
    seqlab("resume", "../broken", "hydra.sweeper.n_trials=4")
    assert len(rates("../broken")) == 4 and len(mock_training.order) == 8


def test_seeds_are_repeats_and_no_point_is_tried_twice(seqlab, listed, tiny, mock_training):
    result = seqlab(*SEARCH, *tiny, "cell=lstm,gru", "seed=1,2", "hydra.sweeper.n_jobs=3", "run_dir=s")
    tried = sorted((run.config["cell"]["name"], run.config["seed"]) for run in find_runs(Path("s")))
    assert tried == [("gru", 1), ("gru", 2), ("lstm", 1), ("lstm", 2)] and "no other to try" in result.err


@pytest.mark.parametrize(
    ("overrides", "word"),
    [
        ("seed=1,2", "nothing to search"),
        ("data.val_share=interval(0.1,0.5)", "the data"),
        ("monitor=loss,accuracy", "monitor"),
        ("optimizer.lr=tag(log,interval(0,1))", "above 0"),
        ("encoder.width=interval(8,64)", "encoder.width"),
        ("encoder.heads=1,2", "encoder.heads"),
        ("cell=lstm,gru hydra.sweeper.n_trials=0", "n_trials"),
    ],
)
def test_a_search_that_cannot_work_is_refused(seqlab, overrides, word):
    assert word in seqlab(*SEARCH, *overrides.split(), status=2).err and not Path("outputs").exists()


@given(st.floats(1e-8, 1e3), st.floats(1e-4, 1e3), st.floats(0, 1))
def test_rounding_keeps_a_proposal_near_and_inside_its_interval(low, stretch, share):
    high = low * (1 + stretch)
    dimension, value = Dimension(parse(f"key=interval({low!r},{high!r})")), low + share * (high - low)
    typed = parse(dimension.override(dimension.rounded(value))).value()
    assert low <= typed <= high and abs(typed - value) <= 0.02 * (high - low)
