"""How far a score, or the difference between two, can be trusted. Every function gives the same result each time."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 10_000
COVERAGE = 0.95
ALPHA = 0.01  # as in SIR-ABSC's Appendix E
# By chance, every seed of one model beats every seed of an equal one once in 20 times with three seeds each, in 70 with
# four, and in 252 with five. So no result with fewer than five seeds can be significant at ALPHA.
MIN_SEEDS = 5
# With five seeds the test errs more often than ALPHA: two samples of one normal distribution get an epsilon under 0.5
# in 11% of cases. Under this stricter limit it is 4%.
MAX_EPSILON = 0.2

Interval = tuple[float, float]


def bootstrap(counts: ArrayLike, statistic: Callable[[NDArray], NDArray]) -> Interval:
    """Return the percentile bootstrap interval of a statistic of counts, such as a confusion matrix's cells.

    Resampling the examples is drawing the counts from a multinomial, which costs the same for any number of them.
    `statistic` takes the counts of all the resamples, along a new first axis.
    """
    counts = np.asarray(counts)
    total = counts.sum()
    draws = np.random.default_rng(0).multinomial(total, counts.ravel() / total, RESAMPLES)
    low, high = np.quantile(statistic(draws.reshape(-1, *counts.shape)), [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    return float(low), float(high)


def mean_interval(values: ArrayLike) -> Interval:
    """Return the bootstrap interval of the mean of values that have few distinct levels, such as right and wrong."""
    levels, counts = np.unique(np.asarray(values, float), return_counts=True)
    return bootstrap(counts, lambda drawn: drawn @ levels / counts.sum())


def paired_difference(first: Sequence[Sequence[bool]], second: Sequence[Sequence[bool]]) -> tuple[float, Interval]:
    """Return by how much the first model's accuracy is higher, with its interval by a paired bootstrap.

    Each argument says, for each seed and each example, whether the model was right.
    """
    differences = np.mean(first, 0) - np.mean(second, 0)
    return float(differences.mean()), mean_interval(differences)


def violation_ratio(first: ArrayLike, second: ArrayLike) -> NDArray:
    """The share of the squared Wasserstein distance that comes from the quantiles at which `first` is the lower.

    The samples lie along the last axis. Equal distributions give 0.5, which favours neither.
    """
    first = np.sort(first)
    second = np.sort(second)
    n = first.shape[-1]
    m = second.shape[-1]
    steps = np.union1d(np.arange(n) * m, np.arange(m) * n)  # where a quantile function jumps, in units of 1 / (n m)
    gaps = first[..., steps // m] - second[..., steps // n]
    areas = gaps**2 * np.diff(steps, append=n * m)
    total = areas.sum(-1)
    return np.divide((areas * (gaps < 0)).sum(-1), total, out=np.full(np.shape(total), 0.5), where=total > 0)


def almost_stochastic_order(first: Sequence[float], second: Sequence[float], alpha: float = ALPHA) -> float:
    """The least epsilon for which `first` is almost stochastically greater than `second`, at confidence 1 - alpha.

    This is the test of Dror, Shlomov and Reichart (2019): the violation ratio, plus the normal quantile times the
    ratio's deviation under the bootstrap. Their factors of sqrt(n m / (n + m)) cancel. Below 0.5 `first` is the
    greater, and at 0 it is so at every quantile.
    """
    rng = np.random.default_rng(0)
    resampled = violation_ratio(*(rng.choice(sorted(scores), (RESAMPLES, len(scores))) for scores in (first, second)))
    return min(1.0, float(violation_ratio(first, second) + NormalDist().inv_cdf(1 - alpha) * resampled.std()))
