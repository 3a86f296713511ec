"""The benchmark of the fast paths: its switches switch, and its memory is right. No time is asserted."""

from unittest import mock

import numpy as np
import pytest
import torch

from benchmarks import paths
from benchmarks.bench import Bench
from benchmarks.switches import SWITCHES


@pytest.mark.parametrize(
    ("overrides", "operations"),
    [
        ("model=lstm data=digits", {"whole sequences": "aten::lstm"}),
        (
            "model=t5 data=dates",
            {"RMSNorm": "_RMSNorm", "packed stack": "_Move", "fused attention": "aten::scaled_dot_product_attention"},
        ),
    ],
)
def test_a_switch_takes_out_its_own_path_and_puts_it_back(overrides, operations):
    step, _ = paths.training(f"{overrides} data.limit=200", "cpu")

    def ran():
        with torch.profiler.profile() as profile:
            step(0)
        return {event.name for event in profile.events()}

    for path, operation in operations.items():
        with SWITCHES[path]():
            assert operation not in ran()
        assert operation in ran()


def test_the_peak_counts_what_is_held_at_once_in_torch_and_in_numpy():
    def work():
        mask = np.ones(1 << 20, np.float32)
        for _ in range(3):
            torch.empty(1 << 21)
        return mask

    assert paths.peak_bytes(work, "cpu") / 2**20 == pytest.approx(4 + 8, abs=0.5)


def test_a_gain_is_a_share_of_the_work_without_the_path(tmp_path, monkeypatch):
    state = {"cost": 3, "clock": 0}

    def work(number):
        state["clock"] += state["cost"]
        return torch.empty(state["cost"] << 20, dtype=torch.uint8)

    monkeypatch.setitem(SWITCHES, "mine", lambda: mock.patch.dict(state, cost=4))
    monkeypatch.setattr(paths.time, "perf_counter", lambda: state["clock"])
    (found,) = paths.gains(Bench(tmp_path, rounds=1), "Work", work, 6 << 20, ["mine"])
    assert found.notes == "saves 25% of the time, and 10% of 10 MiB"
