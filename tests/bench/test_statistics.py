import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from domainlm.bench.statistics import compare, estimate, holm


def paired(wins, losses, ties, repeats=1):
    first, second = np.repeat([[0] * wins + [1] * (losses + ties), [1] * wins + [0] * losses + [1] * ties], repeats, 1)
    return compare(first, second, np.ones(len(first)), np.arange(len(first)) // repeats, "binary")


@given(st.integers(1, 60), st.integers(0, 60), st.integers(1, 60))
def test_single_items_get_mcnemars_exact_test_and_an_interval_that_agrees(wins, losses, ties):
    found = paired(wins, losses, ties)
    assert found.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert found.difference == pytest.approx((wins - losses) / (wins + losses + ties))
    assert -1 <= found.low <= found.difference <= found.high <= 1
    assert found.p <= 0.05 or not found.excludes_zero


def test_very_many_items_come_near_the_exact_test():
    assert paired(1050, 950, 100).p == pytest.approx(stats.binomtest(1050, 2000).pvalue, abs=0.002)


def test_amounts_get_no_lower_a_p_than_the_permutation_test():
    gaps = np.array([9, 10, 11, 10, 12, 8, 9, 11, 10, 10]) / 100
    expected = stats.permutation_test((gaps,), np.mean, permutation_type="samples").pvalue
    assert compare(np.ones(10), 1 + gaps, np.ones(10), range(10), "unbounded").p == pytest.approx(expected)


def test_very_many_amounts_come_near_the_t_test():
    gaps = np.random.default_rng(0).normal(0.08, 1, 2000)
    found, expected = compare(np.zeros(2000), gaps, np.ones(2000), range(2000), "unbounded"), stats.ttest_1samp(gaps, 0)
    assert found.p == pytest.approx(expected.pvalue, rel=0.1)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=0.001)


@given(st.lists(st.integers(-20, 60), min_size=2, max_size=40))
def test_the_interval_of_amounts_excludes_zero_just_when_p_is_small(gaps):
    found = compare(np.zeros(len(gaps)), gaps, np.ones(len(gaps)), range(len(gaps)), "unbounded")
    assert found.excludes_zero == (found.p <= 0.05)


def test_repeating_an_item_within_its_cluster_adds_no_evidence():
    once, tenfold = paired(7, 2, 11), paired(7, 2, 11, repeats=10)
    assert tenfold.p == pytest.approx(once.p)
    assert tenfold.high - tenfold.low > 0.8 * (once.high - once.low)


def test_agreeing_on_a_few_items_leaves_doubt():
    found = paired(0, 0, 20)
    assert (found.difference, found.p) == (0, 1)
    assert found.low < -0.1 < 0.1 < found.high


def test_one_cluster_says_nothing():
    found = compare([0] * 50, [1] * 50, [1] * 50, [0] * 50, "binary")
    assert (found.difference, found.low, found.high, found.p) == (1, -1, 1, 1)
    assert estimate([1.5, 1.0], [1, 3], [0, 0], "unbounded").value == 1.125


def test_an_accuracys_interval_is_near_wilsons():
    found = estimate([1] * 70 + [0] * 30, np.ones(100), range(100), "binary")
    assert (found.low, found.high) == pytest.approx(stats.binomtest(70, 100).proportion_ci(method="wilson"), abs=0.015)


def test_holm_raises_each_p_by_its_rank():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("clusters", [8, 40])
def test_equal_models_with_their_own_good_clusters_are_seldom_called_different(clusters):
    random, owners = np.random.default_rng(1), np.arange(clusters).repeat(8)

    def answers():
        return (random.random(len(owners)) < random.random(clusters)[owners]).astype(float)

    trials = [compare(answers(), answers(), np.ones(len(owners)), owners, "binary") for _ in range(600)]
    assert np.mean([trial.p <= 0.05 for trial in trials]) <= 0.05 + 2 * 0.009  # Two standard errors of 600 trials.


def test_a_long_tail_that_a_small_sample_may_miss_seldom_makes_equal_models_differ():
    random, zeros = np.random.default_rng(2), np.zeros(8)
    gaps, lengths = random.exponential(1, (3000, 8)) - 1, random.integers(1, 21, (3000, 8))
    trials = [compare(zeros, *pair, range(8), "unbounded") for pair in zip(gaps, lengths, strict=True)]
    assert np.mean([trial.p <= 0.05 for trial in trials]) <= 0.05 + 2 * 0.004  # Two standard errors of 3,000 trials.


def test_a_steady_gain_on_a_few_documents_is_still_found():
    gains = np.array([31, 44, 52, 27, 38, 61, 35, 47]) / 1000
    assert compare(np.ones(8), 1 - gains, np.ones(8), range(8), "unbounded").excludes_zero
