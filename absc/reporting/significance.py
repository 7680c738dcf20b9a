"""Confidence intervals for shares of reviews, and the test of whether two shares differ."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erfc, rel_entr

Z_95 = 1.96  # the normal quantile of a 95% interval
ALPHA = 0.05  # the family-wise error rate of each list of findings
MIN_REVIEWS = 30  # a smaller group is not tested, and its shares are marked as uncertain
MIN_TOPIC_REVIEWS = 10  # a topic with fewer is not tested, and has no star cost
TINY = 1e-12  # keeps an empty table from dividing by zero


def wilson(count: int, total: int) -> tuple[float, float]:
    """Return Wilson's 95% interval of a share."""
    share = count / total
    middle = share + Z_95**2 / (2 * total)
    spread = Z_95 * math.sqrt(share * (1 - share) / total + Z_95**2 / (4 * total**2))
    ends = (middle - spread, middle + spread)
    low, high = (round(end / (1 + Z_95**2 / total), 6) + 0.0 for end in ends)  # never -0.0
    return low, high


class Counted(NamedTuple):
    """Some reviews, and how many of them say a thing."""

    hits: int
    reviews: int

    @property
    def share(self) -> float:
        return self.hits / max(self.reviews, 1)


def rests_on_few(*sides: Counted) -> bool:
    """Return whether a few reviews, such as copies of one or those that the model misread, could make a difference."""
    higher = max(sides, key=lambda side: side.share)
    return higher.hits < MIN_TOPIC_REVIEWS or any(side.reviews < MIN_REVIEWS for side in sides)


class TwoShares(NamedTuple):
    """A 2 x 2 table, as two shares with the number of reviews behind each. The fields may be arrays that broadcast.

    SciPy's tests take one table at a time, and a report tests millions of them.
    """

    share: Any
    size: Any
    other_share: Any
    other_size: Any

    @property
    def difference(self) -> Any:
        return self.share - self.other_share

    def g_statistic(self, correction: float = 0.0) -> Any:
        """Return twice the log likelihood ratio, after moving the counts by `correction` towards equal shares."""
        total = np.maximum(self.size + self.other_size, TINY)
        pooled = (self.share * self.size + self.other_share * self.other_size) / total
        excess = (self.share - pooled) * self.size
        excess = np.sign(excess) * np.maximum(abs(excess) - correction, 0)
        cells = (
            (pooled * self.size, excess),
            ((1 - pooled) * self.size, -excess),
            (pooled * self.other_size, -excess),
            ((1 - pooled) * self.other_size, excess),
        )
        terms = (rel_entr(np.maximum(expected + shift, TINY), np.maximum(expected, TINY)) for expected, shift in cells)
        return np.maximum(2 * sum(terms), 0)

    def z_score(self) -> Any:
        """Return the root of the G-test's statistic with Yates's correction, which is never negative.

        Unlike Pearson's statistic, it follows Fisher's exact test far into the tail, even for rare topics.
        """
        return np.sqrt(self.g_statistic(correction=0.5))

    def p_value(self) -> Any:
        return two_sided_p(self.z_score())

    def log_odds_ratio(self) -> tuple[float, float]:
        """Return the log odds ratio of a single table and its variance, with half a review added to each cell."""
        sides = (self.share, self.size), (self.other_share, self.other_size)
        counts = np.array([[share * size, (1 - share) * size] for share, size in sides]) + 0.5
        return math.log(counts[0, 0] * counts[1, 1] / (counts[0, 1] * counts[1, 0])), float((1 / counts).sum())


def two_sided_p(z_score: Any) -> Any:
    return erfc(abs(z_score) / math.sqrt(2))
