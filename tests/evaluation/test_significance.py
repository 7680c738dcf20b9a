import math
from statistics import NormalDist

import numpy as np
import pytest

from absc.evaluation.significance import (
    ALPHA,
    MAX_EPSILON,
    MIN_SEEDS,
    almost_stochastic_order,
    mean_interval,
    paired_difference,
    violation_ratio,
)


@pytest.mark.parametrize(
    ("first", "second", "ratio"),
    [
        ([3, 2], [1, 2], 0),
        ([0, 2], [1, 1], 1 / 2),
        ([4, 1], [2, 2], 1 / 5),  # gaps of -1 and 2
        ([0, 3], [1, 1, 2], 1 / 3),  # gaps of -1, 2 and 1, over a half, a sixth and a third
        ([1, 2], [2, 1, 1, 2], 1 / 2),  # the same distribution
    ],
)
def test_the_violation_ratio_of_cases_worked_by_hand(first, second, ratio):
    assert violation_ratio(first, second) == pytest.approx(ratio)
    assert violation_ratio(second, first) == pytest.approx(1 - ratio)


def test_the_violation_ratio_of_two_normal_distributions():
    """N(1, 2) lies 1 + z above N(0, 1) at each quantile. Below z = -1, its square has the mean 2 cdf(-1) - pdf(1)."""
    normal = NormalDist()
    first, second = (
        [NormalDist(m, s).inv_cdf((i + 0.5) / n) for i in range(n)] for m, s, n in ((1, 2, 9000), (0, 1, 7001))
    )
    assert violation_ratio(first, second) == pytest.approx((2 * normal.cdf(-1) - normal.pdf(1)) / 2, abs=1e-3)


def test_epsilon_adds_the_bootstraps_deviation_to_the_ratio():
    """The resamples of [0, 2] give the ratios 1, 1/2, 1/2 and 0, whose variance is 1/8."""
    expected = 0.5 + NormalDist().inv_cdf(0.8) * math.sqrt(1 / 8)
    assert almost_stochastic_order([0, 2], [1, 1], alpha=0.2) == pytest.approx(expected, abs=0.005)


def test_epsilon_is_0_for_a_model_that_always_wins_and_1_for_its_rival():
    high, low = [0.85, 0.86, 0.84, 0.85, 0.87], [0.82, 0.83, 0.81, 0.80, 0.82]
    assert (almost_stochastic_order(high, low), almost_stochastic_order(low, high)) == (0, 1)
    assert almost_stochastic_order(high, high) >= 0.5


@pytest.mark.slow
def test_equal_models_seldom_pass_and_fewer_seeds_could_not_reach_alpha():
    samples = np.random.default_rng(0).normal(size=(400, 2, MIN_SEEDS))
    assert np.mean([almost_stochastic_order(*pair) < MAX_EPSILON for pair in samples]) < 0.06
    assert 1 / math.comb(2 * MIN_SEEDS, MIN_SEEDS) < ALPHA < 1 / math.comb(2 * MIN_SEEDS - 2, MIN_SEEDS - 1)


def test_the_interval_of_a_share_is_the_binomial_one():
    half = 1.96 * math.sqrt(0.8 * 0.2 / 2500)
    assert mean_interval([True] * 2000 + [False] * 500) == pytest.approx((0.8 - half, 0.8 + half), abs=1e-3)


def test_pairing_sees_a_small_gain_on_shared_examples_and_not_on_different_ones():
    worse = [True] * 500 + [False] * 500
    better = [True] * 510 + [False] * 490
    gain, (low, high) = paired_difference([better], [worse])
    assert (gain, low, high) == pytest.approx((0.01, 0.004, 0.016), abs=0.0011)
    gain, (low, high) = paired_difference([better[::-1]], [worse])
    assert gain == pytest.approx(0.01)
    assert low < -0.04 < 0.06 < high
    assert paired_difference([better, worse], [worse, better]) == (0, (0, 0))
