"""The arithmetic of forecasts, without a network: smoothing, quantiles and the shares of a blend."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel

from framework.tasks.forecast import smoothing
from framework.tasks.forecast.blending import choose_shares
from framework.tasks.forecast.intervals import Interval, sampled_errors
from framework.tasks.forecast.scores import naive_errors

seeds = st.integers(0, 10**6)


def seasonal(shift=0.0):
    steps = np.arange(120)
    return (100 + steps) * (1 + 0.3 * np.sin(steps * np.pi / 6)) + np.random.default_rng(0).normal(0, 4, 120) + shift


def smoothed(method, values, first, origin, season=12, horizon=14):
    states = smoothing.states(method, values, first, season)[origin - first :][:season]
    return smoothing.extrapolated(states[None, :, None], horizon)[0, :, 0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("shift", "kind"), [(0, "mul"), (-150, "add")])
def test_ets_and_theta_forecast_as_statsmodels_does(shift, kind):
    values = seasonal(shift)
    unit = abs(values[:100]).mean()
    form = {"error": kind, "trend": "add", "damped_trend": True, "seasonal": kind, "seasonal_periods": 12}
    form |= {"initialization_method": "heuristic"}
    fitted = ETSModel(values[:100] / unit, bounds={"smoothing_trend": (1e-4, 0.1)}, **form).fit(disp=False)
    assert smoothed("ets", values, 100, 100) == pytest.approx(unit * fitted.forecast(14))
    later = ETSModel(values[:107] / unit, **form).smooth(fitted.params)
    assert smoothed("ets", values, 100, 107) == pytest.approx(unit * later.forecast(14))
    theta = ThetaModel(values[:100], period=12, method=kind).fit()
    assert smoothed("theta", values, 100, 100) == pytest.approx(theta.forecast(14).to_numpy(), rel=1e-4)


def test_theta_follows_a_jump_after_it_was_fitted():
    values = 100 + np.random.default_rng(0).normal(size=120).cumsum() + 50 * (np.arange(120) >= 100)
    assert smoothed("theta", values, 100, 115, season=1) == pytest.approx(np.full(14, values[114]), abs=3)


@settings(max_examples=25)
@given(seeds, st.sampled_from(list(smoothing.METHODS)), st.integers(1, 60), st.sampled_from([1, 4, 12]))
def test_smoothing_is_finite_and_never_looks_ahead(seed, method, first, season):
    rng = np.random.default_rng(seed)
    values = rng.poisson(10.0 ** rng.integers(-1, 4), first + 20) * np.where(rng.random(first + 20) < 0.1, np.nan, 1)
    values[0], origin = 1, first + int(rng.integers(10))
    changed = np.append(values[:origin], -1000 * values[origin:])
    with warnings.catch_warnings(action="error"):
        found = [smoothed(method, own, first, origin, season) for own in (values, changed)]
    assert np.isfinite(found[0]).all() and found[0] == pytest.approx(found[1])


def test_errors_are_scaled_by_the_last_season_or_else_by_the_last_value():
    history = np.array([[1, 5], [2, 5], [4, 5], [np.nan, 5], [7, 5]])
    assert naive_errors(history, 2).tolist() == [[3, 0], [9, 0]]
    assert naive_errors(history, 5).tolist() == [[1.5, 0], [2.5, 0]]
    assert naive_errors(history[:1], 2).tolist() == [[0, 0], [0, 0]]


def windows(rng, count, horizon, noise):
    """Forecasts of zero for series of many sizes. The smaller are noisier, and the errors double after three steps."""
    size = 10 ** rng.uniform(0, 5, (count, 1, 1))
    spread = size**0.8 * np.where(np.arange(horizon) < 3, 1, 2)[:, None]
    habits = np.stack([size, size, 0 * size], -1)
    batch = {"scale": size, "habits": habits, "zero": -10 * size, "floor": -np.inf * size, "sampled": np.ones(count)}
    return np.zeros_like(spread), batch | {"future": spread * noise.rvs(spread.shape, random_state=rng)}


@pytest.mark.parametrize("noise", [stats.norm(), stats.t(3), stats.expon(-1)])
def test_quantiles_hold_for_every_size_and_step(noise):
    rng, interval, levels = np.random.default_rng(0), Interval(1), [0.05, 0.1, 0.5, 0.9, 0.99]
    interval.calibrate(sampled_errors(*windows(rng, 3000, 6, noise)), 3000, 100)
    forecast, batch = windows(rng, 4000, 6, noise)
    below = (batch["future"] <= interval.quantiles(levels, forecast, batch))[..., 0]
    assert below.mean((1, 2)) == pytest.approx(levels, abs=0.03)
    inside = (below[3] & ~below[1])[np.argsort(batch["scale"].ravel())]
    assert [*inside.mean(0), *inside.reshape(4, -1).mean(1)] == pytest.approx([0.8] * 10, abs=0.05)


@given(seeds, st.lists(st.floats(1e-9, 1 - 1e-9), max_size=8), st.integers(1, 40), st.booleans())
def test_quantiles_never_cross_and_the_interval_holds_the_forecast(seed, levels, count, signed):
    rng, interval, levels = np.random.default_rng(seed), Interval(1), sorted([0.1, 0.9, *levels])
    forecast, batch = windows(rng, count, 4, stats.poisson(rng.uniform(0, 2), rng.integers(-3, 3)))
    batch["habits"][..., 2] = rng.random((count, 1, 1))
    batch["floor"] = batch["floor"] if signed else -batch["scale"] * rng.random()
    interval.calibrate(sampled_errors(forecast, batch), count, 1)
    found = interval.quantiles(levels, forecast, batch)
    assert np.isfinite(found).all() and (np.diff(found, axis=0) >= 0).all() and (found >= batch["floor"]).all()
    assert (found[levels.index(0.1)] <= forecast).all() and (forecast <= found[levels.index(0.9)]).all()


@given(seeds, st.integers(1, 6))
def test_a_blend_is_never_worse_than_a_member(seed, count):
    rng = np.random.default_rng(seed)
    forecasts = list(rng.normal(rng.normal(size=(count, 1)), rng.uniform(0.1, 3, (count, 1)), (count, 30)))
    shares = choose_shares(forecasts, lambda forecast: abs(forecast).mean(), rng.uniform(1, 9))
    assert sum(shares) == pytest.approx(1) and min(shares) >= 0
    assert abs(np.dot(shares, forecasts)).mean() <= abs(np.array(forecasts)).mean(1).min() + 1e-12


def test_opposite_errors_are_blended_away():
    forecasts = [np.full(3, 1.0), np.full(3, -2.0), np.full(3, 50.0)]
    assert choose_shares(forecasts, lambda forecast: abs(forecast).mean(), 20) == pytest.approx([2 / 3, 1 / 3, 0])


def test_a_short_validation_keeps_the_shares_of_good_forecasts_even():
    forecasts = list(np.random.default_rng(0).normal(size=(4, 5000)) * [[1], [1.05], [1.1], [9]])
    short, long = (choose_shares(forecasts, lambda forecast: (forecast**2).mean() ** 0.5, n) for n in (1, 10**6))
    assert short == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0]) and long[0] > long[2] > long[3] == 0
