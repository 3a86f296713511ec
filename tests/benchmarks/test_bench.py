"""The benchmark's book-keeping. The peers are not installed for this, and no time is asserted."""

import json
import sys

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attention

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.report import Comparison, memory, profile, shares, throughput
from benchmarks.workers.meter import Meter
from benchmarks.workers.profile import Profile


def test_a_ratio_is_the_median_of_the_rounds_own_ratios():
    comparison = Comparison("Work", "tokens/s", [200, 3000, 90], "peer", [100, 1000, 90], at_least=1.5)
    assert str(comparison) == (
        "| Work | 200 tokens/s | peer | 100 tokens/s | 2.00 (1.00 to 3.00) | at least 1.5: met |  |"
    )


@pytest.mark.parametrize(
    ("goal", "verdict"), [({"at_least": 2.5}, "MISSED"), ({"at_most": 1.5}, "MISSED"), ({"at_most": 2}, "met")]
)
def test_a_goal_is_judged(goal, verdict):
    assert Comparison("Work", "s", [2], "peer", [1], **goal).goal.endswith(verdict)


def test_rates_memory_and_shares_come_from_the_right_sides():
    results = {
        "seqlab": [{"work": 60, "seconds": 2, "peak_bytes": 2**20}],
        "peer": [{"work": 10, "seconds": 1, "peak_bytes": 2**22}],
    }
    (speed,) = throughput("Work", "tokens/s", results, {"peer": 2}, shares(results, operations=2, limit=100))
    assert (speed.ratios, speed.notes) == ([3], "60% and 20% of the limit")
    assert memory("Work", results, "peer").ratios == [0.25]


def test_a_round_leaves_out_the_warm_up_and_the_wait(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["worker", json.dumps({"device": "cpu", "warm_up": 2, "steps": 3})])
    meter, clock, rates = Meter(), [1.0], []

    def answer(figures):
        rates.append(figures["work"] / figures["seconds"])
        clock[0] += 1000

    monkeypatch.setattr(meter, "now", lambda: clock[0])
    monkeypatch.setattr(meter, "answer", answer)
    for work, seconds in [(1, 50), (1, 50), (10, 1), (20, 1), (30, 1), (8, 2), (8, 2), (8, 2), (1, 1)]:
        meter.step(work)
        clock[0] += seconds
    assert rates[1:] == [20, 4]


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmark hands pipes to its workers as Unix does")
def test_a_worker_answers_each_round_and_a_failure_shows_its_log(tmp_path):
    bench = Bench(tmp_path, rounds=2)
    rounds = bench.race({"side": {"worker": "layers", "do": "products", "sides": [4], "steps": 1}}, turns=2)["side"]
    assert [sorted(figures) for figures in rounds] == [["4", "peak_bytes"]] * 2
    with pytest.raises(BenchmarkError, match=r"(?s)side ended early.*No module named"):
        bench.race({"side": {"worker": "missing"}})


def test_a_profile_is_in_hundredths_of_the_peers_time():
    ours = {"products": 2, "attention": 0, "other operations": 1, "all": 4}
    results = {"seqlab": [{}, ours], "peer": [{}, ours | {"other operations": 4, "all": 8}]}
    rows = {row.work: (*row.ours, *row.theirs) for row in profile("Work", results, "peer")}
    assert rows == {
        "Work, time in products": (25, 25),
        "Work, time in other operations": (12.5, 50),
        "Work, time in the rest": (12.5, 25),
    }
    results["seqlab"][-1] = ours | {"attention": 1}  # A kind of work that only one side has gets no ratio.
    assert "| Work, time in attention | 12.5 % | peer | 0 % |  |  |  |" in map(str, profile("Work", results, "peer"))
    assert not list(profile("Work", {"seqlab": [{}], "peer": [{}]}, "peer"))


@pytest.mark.parametrize(
    ("operation", "kind"), [(torch.matmul, "products"), (lambda x, y: attention(x, y, y), "attention")]
)
def test_the_profiler_tells_the_kinds_of_work_apart(operation, kind):
    x, watching = torch.ones(1, 1, 4, 4), Profile()
    operation(x, x)
    assert {name for name, seconds in watching.stop().items() if seconds} == {kind, "other operations"}
