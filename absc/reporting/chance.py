"""How far a share of reviews can be trusted, and whether two differ by more than chance."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainc

Z = 1.96  # the normal quantile of a 95% interval
FALSE_ALARMS = 0.05  # the chance that a list of findings has an entry where nothing differs
THIN = 30  # a share of fewer reviews is marked as unsure


def wilson(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    share = count / total
    middle = share + Z**2 / (2 * total)
    spread = Z * math.sqrt(share * (1 - share) / total + Z**2 / (4 * total**2))
    low, high = (round(end / (1 + Z**2 / total), 6) + 0.0 for end in (middle - spread, middle + spread))  # never -0.0
    return low, high


class Comparison(NamedTuple):
    """Each field is (topics, windows). The shares are those at the same mix of strata on both sides."""

    inside: Any
    outside: Any
    p_value: Any


def compare(hits: Any, reviews: Any, windows: Any) -> Comparison:
    """Compare the reviews inside each window with those outside it, within strata, as Mantel and Haenszel do.

    The count inside a window is a sum of hypergeometric counts. Its tail is taken from a Poisson distribution of the
    same variance, which is more skewed than any such sum, where a normal tail would raise false alarms for rare topics.

    Args:
        hits: For each topic, a sparse (strata, bins) matrix of the reviews that complain of it.
        reviews: The sparse (strata, bins) matrix of all reviews.
        windows: (bins, windows), 1 where a bin is in a window.
    """
    sizes = np.maximum(np.asarray(reviews.sum(axis=1)).reshape(-1, 1), 1)  # (strata, 1)
    inside = reviews @ windows  # (strata, windows)
    outside = sizes - inside
    weights = inside * outside / sizes
    total_weight = np.maximum(weights.sum(0), 1e-12)
    rows = []
    for matrix in hits:
        totals = np.asarray(matrix.sum(axis=1)).reshape(-1, 1)
        some = np.flatnonzero(totals)  # the other strata add nothing
        count, size, found = totals[some], sizes[some], matrix[some] @ windows
        share_inside = (found * outside[some] / size).sum(0) / total_weight
        share_outside = ((count - found) * inside[some] / size).sum(0) / total_weight
        variance = (weights[some] * count * (size - count) / (size * np.maximum(size - 1, 1))).sum(0)
        excess = abs(share_inside - share_outside) * total_weight
        tail = gammainc(np.maximum(variance + excess, 1e-12), variance)
        rows.append((share_inside, share_outside, np.where(variance > 0, np.minimum(2 * tail, 1), 1)))
    return Comparison(*map(np.array, zip(*rows, strict=True)))
