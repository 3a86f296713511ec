"""The rules of tuning and pruning, on functions whose best point is known."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.sweeps.pruning import Pace
from framework.sweeps.tuning import FAILED, RATE, RATE_STEP, SHORT_TRIALS, Scale, Tuner, best_of


def tune(tuner, loss):
    tried = []
    while probe := tuner.next(tried):
        tried.append((probe, loss(tuner.values(probe), probe.short)))
    return tuner.values(best_of([pair for pair in tried if not pair[0].short])), tried


@given(st.floats(-2, 2), st.floats(0, 0.6))
def test_the_rate_is_found_from_a_hundred_times_off_though_short_runs_favour_high_rates(offset, bias):
    def loss(values, short):
        decades = math.log10(values[RATE] / 0.01) - (bias if short else 0)
        return FAILED if decades > 1 else (decades**2,)

    found, tried = tune(Tuner({RATE: Scale(0.01 * 10**offset, RATE_STEP, log=True)}, 3), loss)
    assert abs(math.log10(found[RATE] / 0.01)) <= 0.3
    assert [probe.short for probe, _ in tried] == [True] * SHORT_TRIALS + [False] * 3


@pytest.mark.parametrize(("ideal", "expected"), [(0.0, 0.0), (0.16, 0.15), (0.5, 0.45)])
def test_an_interval_is_widened_only_where_values_are_allowed(ideal, expected):
    tuner = Tuner({"dropout": Scale.across(0, 0.3, False)}, 4, lambda values: values["dropout"] >= 0)
    found, tried = tune(tuner, lambda values, _: (abs(values["dropout"] - ideal),))
    assert found == {"dropout": expected} and len(tried) == 4
    assert tuner.on_edge(tried) == (["dropout"] if ideal > 0.3 else [])


def test_whole_numbers_are_tried_once_each():
    tuner = Tuner({"layers": Scale.across(1, 3, False)}, 9, lambda values: values["layers"] > 0)
    found, tried = tune(tuner, lambda values, _: (abs(values["layers"] - 2),))
    assert found == {"layers": 2} and sorted(tuner.values(probe)["layers"] for probe, _ in tried) == [1, 2, 3]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slow_start_is_spared_and_a_stalled_run_is_pruned(sign):
    def history(speed, steps):
        return [{"step": step, "val/x": sign / (1 + speed * step)} for step in range(1, steps + 1)]

    pace = Pace.of(history(1, 12), "val/x", higher=sign < 0)
    assert not any(pace.is_hopeless(history(0.5, step), step / 12) for step in range(1, 12))
    assert [pace.is_hopeless(history(0.1, step), step / 12) for step in (1, 2, 3)] == [False, False, True]


@given(st.floats(-1.5, 1.5))
def test_short_runs_that_learn_nothing_do_not_lead_to_a_useless_rate(offset):
    def loss(values, short):
        decades = math.log10(values[RATE] / 0.01)
        if short:  # The less a model has moved, the nearer it is to guessing. A high rate does harm.
            return (math.log(2) + 0.001 * 10**decades + (decades > 0.7),)
        return (min(math.log(2), decades**2),)

    found, _ = tune(Tuner({RATE: Scale(0.01 * 10**offset, RATE_STEP, log=True)}, 3), loss)
    assert abs(math.log10(found[RATE] / 0.01)) <= 0.3


def test_of_rates_with_a_perfect_score_the_least_extreme_is_chosen():
    def loss(values, short):
        return FAILED if values[RATE] > 1 else (1 / values[RATE],) if short else (-1.0, 1 / values[RATE])

    found, tried = tune(tuner := Tuner({RATE: Scale(0.003, RATE_STEP, log=True)}, 3), loss)
    rates = [tuner.values(probe)[RATE] for probe, _ in tried if not probe.short]
    assert found[RATE] == min(rates) > 0.003


def test_if_no_run_learns_anything_the_default_rate_is_tried():
    def loss(values, short):
        return (0.693,) if short or values[RATE] > 0.01 else (0.5 + abs(math.log10(values[RATE] / 0.001)) / 20,)

    assert tune(Tuner({RATE: Scale(0.001, RATE_STEP, log=True)}, 3), loss)[0] == {RATE: 0.001}
