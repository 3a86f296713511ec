"""Schedules against their formulas and against torch's."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from framework.core.registry import components
from framework.training.schedules import Constant, Cosine, InverseSqrt, Linear


def factors(make, steps):
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
    scheduler = make(optimizer)
    for _ in range(steps):
        yield scheduler.get_last_lr()[0]
        optimizer.step()
        scheduler.step()


def test_the_decays_equal_torchs():
    cosine = factors(lambda optimizer: torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 40, 0.1), 40)
    linear = factors(lambda optimizer: torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.1, 40), 40)
    assert [Cosine(warmup=10, floor=0.1)(step, 50) for step in range(10, 50)] == pytest.approx(list(cosine))
    assert [Linear(warmup=0.2, floor=0.1)(step, 50) for step in range(10, 50)] == pytest.approx(list(linear))


def test_the_inverse_root_is_the_transformers_formula_over_its_peak():
    for number in (1, 100, 3999, 4000, 4001, 100_000):
        published = min(number**-0.5, number * 4000**-1.5)
        assert InverseSqrt(warmup=4000)(number - 1, 1e6) == pytest.approx(published / 4000**-0.5)


def test_a_constant_rate_still_warms_up():
    assert [Constant(warmup=4)(step, 6) for step in range(6)] == [0.25, 0.5, 0.75, 1, 1, 1]


@given(
    st.sampled_from(sorted(components("schedule"))),
    st.floats(0, 0.99) | st.integers(1, 300),
    st.integers(1, 200),
)
def test_every_step_learns_and_the_rate_has_one_peak(name, warmup, horizon):
    rates = [components("schedule")[name](warmup=warmup)(step, horizon) for step in range(horizon)]
    peak = rates.index(max(rates))
    assert all(0 < rate <= 1 for rate in rates)
    assert rates[:peak] == sorted(rates[:peak]) and rates[peak:] == sorted(rates[peak:], reverse=True)
