"""How far a score, or the difference between two, can be trusted. Every function gives the same result each time."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 10_000
COVERAGE = 0.95
ALPHA = 0.01  # as in SIR-ABSC's Appendix E
# Of two equal models, one wins with all its seeds once in 20 times with three each, 70 with four, and 252 with five.
# No result of fewer than five is rarer than ALPHA.
MIN_SEEDS = 5
# Whatever alpha promises, five normal scores get an epsilon under 0.5 against five of their own kind 11 times in 100,
# and one under this 4 times.
MAX_EPSILON = 0.2

Interval = tuple[float, float]


def bootstrap(counts: ArrayLike, statistic: Callable[[NDArray], NDArray]) -> Interval:
    """The percentile interval of a statistic of examples that fall into kinds, such as a confusion matrix's cells.

    Drawing the examples again is drawing the counts from a multinomial, which costs the same for any number of them.
    `statistic` takes the counts of all the resamples, along a new first axis.
    """
    counts = np.asarray(counts)
    total = counts.sum()
    draws = np.random.default_rng(0).multinomial(total, counts.ravel() / total, RESAMPLES)
    low, high = np.quantile(statistic(draws.reshape(-1, *counts.shape)), [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    return float(low), float(high)


def mean_interval(values: ArrayLike) -> Interval:
    kinds, counts = np.unique(np.asarray(values, float), return_counts=True)
    return bootstrap(counts, lambda drawn: drawn @ kinds / counts.sum())


def paired_difference(first: Sequence[Sequence[bool]], second: Sequence[Sequence[bool]]) -> tuple[float, Interval]:
    """By how much the first model's accuracy is higher, from (seeds, examples) hits. Both get the same resamples."""
    differences = np.mean(first, 0) - np.mean(second, 0)
    return float(differences.mean()), mean_interval(differences)


def violation_ratio(first: ArrayLike, second: ArrayLike) -> NDArray:
    """The share of the squared Wasserstein distance that comes from the quantiles at which `first` is the lower.

    The samples lie along the last axis. Equal distributions give 0.5, which favours neither.
    """
    first, second = np.sort(first), np.sort(second)
    n, m = first.shape[-1], second.shape[-1]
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
