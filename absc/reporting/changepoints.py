"""Finds the periods at which a share of reviews changes, by circular binary segmentation of counts.

No library's method fits. `ruptures` segments a signal of equally precise values under a penalty that the caller picks.
Here a period may hold one review or thousands, reviews may only be compared within their stratum, and the rate of false
alarms must be bounded over thousands of series, which takes a p-value for each.
"""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import norm

from absc.reporting.significance import ALPHA, TINY, Counted, TwoShares, two_sided_p
from absc.reporting.timeline import PeriodRange

BLOCKS = 24  # the most blocks of periods whose edges are tried as the two ends of a temporary change
MAX_CHANGE_POINTS = 4  # a series with this many is not searched further
FOLLOW_UP_ALPHA = 0.001  # the level for a further change point in a series that has one
SECOND_POINT_PENALTY = float(norm.isf(FOLLOW_UP_ALPHA / 2) ** 2)  # what a second change point must add to G
LOCATION_MARGIN = -2 * math.log(1 - math.sqrt(1 - ALPHA))  # the drop in G that bounds a change point's 95% interval
POWER = 0.8  # a change that is found less often than this counts as one that could be missed
MAX_ELEMENTS = 2_000_000  # in a (cells, ranges) array


@dataclass
class Series:
    """Counts of reviews in cells, sorted by stratum and then by period. A cell is one period of one stratum.

    Args:
        hits: The reviews that complain, as (topics, cells), or as (cells,) for a single topic.
    """

    strata: Any
    periods: Any
    reviews: Any
    hits: Any

    def where(self, is_kept: Any) -> "Series":
        return Series(self.strata[is_kept], self.periods[is_kept], self.reviews[is_kept], self.hits[..., is_kept])

    def between(self, first: int, last: int) -> "Series":
        return self.where((first <= self.periods) & (self.periods <= last))

    def of_topics(self, rows: Any) -> "Series":
        return Series(self.strata, self.periods, self.reviews, self.hits[rows])

    def unstratified(self) -> "Series":
        order = self.periods.argsort()
        periods, starts = np.unique(self.periods[order], return_index=True)
        reviews, hits = (np.add.reduceat(counts[..., order], starts, axis=-1) for counts in (self.reviews, self.hits))
        return Series(np.zeros_like(periods), periods, reviews, hits)

    @property
    def span(self) -> PeriodRange:
        return PeriodRange(int(self.periods.min()), int(self.periods.max()))

    @property
    def total(self) -> Counted:
        """The plain counts of a single topic."""
        return Counted(int(self.hits.sum()), int(self.reviews.sum()))

    def expected_by_period(self) -> Any:
        """Return the hits that one topic would have in each period if every stratum kept its own steady share."""
        shares = np.bincount(self.strata, self.hits) / np.maximum(np.bincount(self.strata, self.reviews), 1)
        return np.bincount(self.periods, shares[self.strata] * self.reviews)

    def compare(self, firsts: Any, lasts: Any) -> TwoShares:
        """Compare each range of periods with all the other periods, within strata.

        Both shares weigh the strata as Mantel and Haenszel do, so they have the same mix. The sizes are those of one
        table that holds as much information as the strata together. With a single stratum, all four are the plain ones.
        """
        if len(self.strata) and self.strata[0] == self.strata[-1]:
            return self.compare_in_one_stratum(firsts, lasts)
        if len(firsts) > 1 and len(firsts) * len(self.periods) > MAX_ELEMENTS:
            halves = map(self.compare, np.array_split(firsts, 2), np.array_split(lasts, 2))
            return TwoShares(*(np.concatenate(parts, axis=-1) for parts in zip(*halves, strict=True)))
        _, starts, stratum = np.unique(self.strata, return_index=True, return_inverse=True)
        is_inside = (firsts <= self.periods[:, None]) & (self.periods[:, None] <= lasts)  # (cells, ranges)
        sizes = np.add.reduceat(self.reviews, starts)[:, None]  # (strata, 1)
        inside = np.add.reduceat(is_inside * self.reviews[:, None], starts) / sizes  # (strata, ranges), as fractions
        weights = sizes * inside * (1 - inside)
        weight = np.maximum(weights.sum(0), TINY)
        mean_inside = (weights * inside).sum(0) / weight
        return TwoShares(
            self.hits @ (is_inside * (1 - inside[stratum])) / weight,
            weight / (1 - mean_inside),
            self.hits @ (~is_inside * inside[stratum]) / weight,
            weight / np.maximum(mean_inside, 1e-6),
        )

    def compare_in_one_stratum(self, firsts: Any, lasts: Any) -> TwoShares:
        """Do the work of `compare` with cumulative sums, which is much faster."""
        starts, stops = self.periods.searchsorted(firsts), self.periods.searchsorted(lasts, "right")

        def inside_and_outside(counts: Any) -> tuple[Any, Any]:
            sums = np.concatenate([np.zeros_like(counts[..., :1]), counts.cumsum(-1)], axis=-1)
            inside = sums[..., stops] - sums[..., starts]
            return inside, sums[..., -1:] - inside

        (hits, other_hits), (size, other_size) = inside_and_outside(self.hits), inside_and_outside(self.reviews)
        return TwoShares(hits / np.maximum(size, 1), size, other_hits / np.maximum(other_size, 1), other_size)

    def compare_steps(self, starts: Any) -> TwoShares:
        """Compare the periods from each start on with those before it."""
        return self.compare(starts, np.full(len(starts), self.periods.max(initial=0)))

    def compare_step(self, start: int) -> TwoShares:
        return TwoShares(*(float(field[0]) for field in self.compare_steps(np.array([start]))))

    def possible_starts(self) -> Any:
        return np.unique(self.periods)[1:]

    def block_edges(self) -> Any:
        """Return the possible starts, thinned out if there are many so that the blocks are about equally large."""
        starts = self.possible_starts()
        if len(starts) < BLOCKS:
            return starts
        earlier = np.bincount(self.periods, self.reviews).cumsum()[starts - 1]
        return starts[np.unique(np.searchsorted(earlier, np.linspace(0, earlier[-1], BLOCKS)))]


class Scan(NamedTuple):
    """The clearest change of one topic.

    Args:
        p_value: It has Bonferroni's correction for all the changes that were tried.
        points: The first period of a lasting change, or that of a temporary one and the first period after it.
    """

    p_value: float
    points: list[int]


def scan(series: Series) -> list[Scan]:
    """Try a step at every period and a temporary change between any two block edges, for each topic.

    The few steps get as much of the error rate as the many temporary changes do. A step is also the simpler account, so
    it is chosen unless a temporary change fits much better. A rise after a thin start would otherwise read as a dip.
    """
    starts = series.possible_starts()
    if not len(starts):
        return [Scan(1.0, [])] * len(np.atleast_2d(series.hits))
    pairs = np.array(list(combinations(series.block_edges(), 2)), dtype=int).reshape(-1, 2)
    step_scores = np.atleast_2d(series.compare_steps(starts).z_score())
    pair_scores = np.atleast_2d(series.compare(pairs[:, 0], pairs[:, 1] - 1).z_score())
    scans = []
    for steps, temporary in zip(step_scores, pair_scores, strict=True):
        p_value = min(2 * len(z) * two_sided_p(z.max()) for z in (steps, temporary) if len(z))
        is_temporary = temporary.max(initial=0) ** 2 > steps.max() ** 2 + SECOND_POINT_PENALTY
        points = pairs[temporary.argmax()].tolist() if is_temporary else [int(starts[steps.argmax()])]
        scans.append(Scan(float(p_value), points))
    return scans


def locate(series: Series) -> tuple[int, PeriodRange]:
    """Return the most likely first period of a single step, and its 95% likelihood interval."""
    starts = series.possible_starts()
    fits = series.compare_steps(starts).g_statistic()
    likely = starts[fits >= fits.max() - LOCATION_MARGIN]
    return int(starts[fits.argmax()]), PeriodRange(int(likely[0]), int(likely[-1]))


def list_segments(series: Series, points: list[int]) -> list[PeriodRange]:
    first, last = series.span
    return [PeriodRange(start, stop - 1) for start, stop in pairwise([first, *points, last + 1])]


def around(series: Series, points: list[int], index: int) -> Series:
    """Return the two segments that meet at one of the change points."""
    before, after = list_segments(series, points)[index : index + 2]
    return series.between(before.first, after.last)


def relocate(series: Series, points: list[int]) -> list[int]:
    """Move each change point to its most likely period between its neighbours."""
    points = sorted(points)
    for index in range(len(points)):
        points[index], _ = locate(around(series, points, index))
    return points


def find_change_points(series: Series, points: list[int]) -> list[int]:
    """Return all change points of one topic, given the `points` of its significant scan."""
    points = relocate(series, points)
    while len(points) < MAX_CHANGE_POINTS:
        further = min(scan(series.between(*segment))[0] for segment in list_segments(series, points))
        if further.p_value >= FOLLOW_UP_ALPHA:
            break
        points = relocate(series, points + further.points)
    while points:  # the segments on the two sides of each point must differ
        p_values = [around(series, points, index).compare_step(point).p_value() for index, point in enumerate(points)]
        if max(p_values) < (FOLLOW_UP_ALPHA if len(points) > 1 else ALPHA):
            break
        del points[np.argmax(p_values)]
        points = relocate(series, points)
    return points


def smallest_detectable_rise(series: Series, alpha: float) -> float | None:
    """Return the least rise of one topic's share that `scan` finds with `POWER`, if it starts at the best period.

    That period has about half of the reviews before it. The result is None if no rise at all would be found.
    """
    starts = series.possible_starts()
    if not len(starts):
        return None
    _, sizes, _, other_sizes = series.compare_steps(starts)
    best = np.argmax(sizes * other_sizes / (sizes + other_sizes))
    usual = series.total.share
    shares = np.linspace(usual, 1, 2001)
    scores = TwoShares(shares, sizes[best], usual, other_sizes[best]).z_score()
    found = shares[scores >= norm.isf(alpha / (4 * len(starts))) + norm.ppf(POWER)]
    return float(found[0] - usual) if len(found) else None
