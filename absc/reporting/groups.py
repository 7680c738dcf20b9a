"""Compares the groups of one column on their complaints."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from absc.reporting.chance import FALSE_ALARMS, THIN, Comparison, compare
from absc.reporting.tally import Grouping, Tally, cross
from absc.reporting.topics import ReportTopic


class GroupScore(NamedTuple):
    group: int
    reviews: int
    complaining: int  # the reviews with any complaint
    mean: float  # of the complaints in a review, each topic counted once
    margin: float  # half of its 95% interval
    stars: float | None


class Standout(NamedTuple):
    """A topic that a group complains of more than the other groups do."""

    group: int
    topic: ReportTopic
    share: float
    share_elsewhere: float
    is_talked_of: bool  # it is praised more too, as mail is in the reviews of a mail app


class Ranking(NamedTuple):
    """The scores run from most complaints to fewest, and then through the thin groups.

    Args:
        worst: The groups that have more complaints than the rest: the first, and any within chance of it. Empty where
            the groups differ by no more than chance.
        mean_elsewhere: The complaints in a review outside the first group.
    """

    grouping: Grouping
    scores: list[GroupScore]
    worst: list[GroupScore]
    mean_elsewhere: float
    standouts: list[Standout]


def score_group(tally: Tally, group: int, reviews: Any) -> GroupScore:
    counts = tally.complaint_counts[reviews]
    margin = stats.t.ppf(0.975, len(counts) - 1) * stats.sem(counts) if len(counts) > 1 else 0
    stars = tally.mean_stars(reviews.tolist())
    return GroupScore(group, len(counts), int(np.count_nonzero(counts)), float(counts.mean()), float(margin), stars)


def is_above(counts: Any, others: Any, tests: int) -> bool:
    """By Welch's test, as one of so many."""
    if len(others) < 2 or counts.mean() <= others.mean():
        return False
    summaries = [value for side in (counts, others) for value in (side.mean(), side.std(ddof=1) + 1e-9, len(side))]
    return stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue < FALSE_ALARMS / tests


def find_standouts(tally: Tally, grouping: Grouping, groups: list[int]) -> list[Standout]:
    """The largest excess comes first."""
    if not (tally.tested and groups):
        return []
    of_review = np.array(grouping.of_review)
    shape = 1, len(grouping.names)

    def by_group(reviews: Any) -> Any:
        return cross(np.zeros(len(reviews), int), of_review[reviews], shape)

    def compare_groups(reviews: dict[ReportTopic, list[int]]) -> Comparison:
        hits = [by_group(reviews.get(topic, [])) for topic in tally.tested]
        return compare(hits, by_group(np.arange(tally.size)), np.eye(shape[1])[:, groups])

    def ratio(found: Comparison) -> Any:
        return (found.inside + 1 / tally.size) / (found.outside + 1 / tally.size)

    complaints, praise = compare_groups(tally.complaints), compare_groups(tally.praise)
    inside, outside, p_values = complaints
    is_more = (p_values < FALSE_ALARMS / p_values.size) & (inside > outside)
    is_talked_of = (praise.p_value < FALSE_ALARMS) & (ratio(praise) ** 2 > ratio(complaints))
    standouts = []
    for row, column in np.argwhere(is_more):
        shares = float(inside[row, column]), float(outside[row, column])
        standouts.append(Standout(groups[column], tally.tested[row], *shares, bool(is_talked_of[row, column])))
    return sorted(standouts, key=lambda standout: standout.share_elsewhere - standout.share)


def rank_groups(tally: Tally, grouping: Grouping, unnamed: tuple[str, ...]) -> Ranking:
    """Groups that are thin, or have one of the `unnamed` names, are listed and are never called the worst."""
    of_review = np.array(grouping.of_review)
    counts = tally.complaint_counts
    scores = [score_group(tally, group, np.flatnonzero(of_review == group)) for group in range(len(grouping.names))]
    scores.sort(key=lambda score: (score.reviews < THIN, -score.mean))
    solid = [
        score for score in scores if score.reviews >= THIN and grouping.names[score.group].casefold() not in unnamed
    ]
    standouts = find_standouts(tally, grouping, [score.group for score in solid])
    if not solid:
        return Ranking(grouping, scores, [], 0.0, standouts)
    first, elsewhere = counts[of_review == solid[0].group], counts[of_review != solid[0].group]
    if not is_above(first, elsewhere, len(solid)):
        return Ranking(grouping, scores, [], 0.0, standouts)
    close = [score for score in solid[1:] if not is_above(first, counts[of_review == score.group], 1)]
    return Ranking(grouping, scores, [solid[0], *close], float(elsewhere.mean()), standouts)
