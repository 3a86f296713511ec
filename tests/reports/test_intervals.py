import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.verdicts import simulated_rates
from framework.reports.intervals import margin_of_mean, margins

SCORES = st.lists(st.integers(0, 1000), min_size=2, max_size=30, unique=True).map(lambda v: np.array(v, float))


def half(result, level=0.95):
    low, high = result.confidence_interval(level)
    return (high - low) / 2


@given(SCORES, SCORES, st.integers(1, 50))
def test_over_seeds_alone_it_is_welchs_test_with_bonferronis_correction(first, second, comparisons):
    expected = half(stats.ttest_ind(first, second, equal_var=False), 1 - 0.05 / comparisons)
    assert margins(first[:, None], second[:, None], comparisons).total == pytest.approx(expected, rel=1e-6)
    assert margin_of_mean(first[:, None]) == pytest.approx(half(stats.ttest_1samp(first, 0)))


@given(SCORES)
def test_where_seeds_do_not_matter_it_is_the_paired_test_with_nadeau_and_bengios_variance_for_folds(scores):
    first, second, count = np.tile(scores, (3, 1)), np.tile(-scores, (2, 1)), len(scores)
    assert margins(first, second).total == pytest.approx(half(stats.ttest_rel(scores, -scores)))
    variance = (1 / count + 1 / (count - 1)) * np.var(2 * scores, ddof=1)
    assert margins(first, second, folds=count).total == pytest.approx(stats.t.ppf(0.975, count - 1) * variance**0.5)


def test_seeds_that_agree_by_luck_are_no_proof():
    rng = np.random.default_rng(0)
    first, second = (np.array([rng.permutation(np.arange(20) < right) for _ in range(3)], float) for right in (11, 10))
    assert first.mean(1).std() < 1e-12 and margins(first, second).total > 0.1


@pytest.mark.parametrize("examples", [0.0, 1.0, 3.0])
def test_equal_models_are_seldom_told_apart(examples):
    ours, welchs = simulated_rates(examples, lead=0, draws=500)
    assert ours <= 0.06 and (welchs > 0.1) == bool(examples)


def test_a_real_lead_is_found_about_as_often_as_by_welchs_test():
    ours, welchs = simulated_rates(examples=0, lead=3, draws=400)
    assert welchs >= ours > 0.9 * welchs > 0.6


def test_the_best_of_many_equal_models_is_seldom_ahead_of_any():
    rng, found = np.random.default_rng(0), {1: 0, 15: 0}
    for _ in range(300):
        best, *others = sorted(rng.normal(size=(6, 3, 1)), key=lambda table: -table.mean())
        for count in found:
            found[count] += any(best.mean() - other.mean() > margins(best, other, count).total for other in others)
    assert found[15] <= 15 < found[1]
