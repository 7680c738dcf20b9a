"""Compares the groups of one column: on their complaints as a whole, and on each topic."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import stats

from absc.reporting.group_names import UNNAMED
from absc.reporting.significance import ALPHA, MIN_REVIEWS, Counted, TwoShares, rests_on_few
from absc.reporting.tally import KINDS, Grouping, Kind, Tally
from absc.reporting.topics import ReportTopic

Verdict = Literal["more", "less", "same", "untested"]


class GroupScore(NamedTuple):
    group: int
    reviews: int
    mean: float  # the complaints per review, with each topic counted once


class GroupDifference(NamedTuple):
    """A topic whose share in one group differs significantly from its share in the other groups.

    Args:
        is_talked_of: Whether the group's complaints and praise of the topic differ in the same direction. Then it may
            only be discussed more or less there, as mail is in the reviews of a mail app.
    """

    group: int
    kind: Kind
    topic: ReportTopic
    inside: Counted
    elsewhere: Counted
    is_talked_of: bool

    @property
    def is_more(self) -> bool:
        return self.inside.share > self.elsewhere.share

    @property
    def rests_on_few(self) -> bool:
        return rests_on_few(self.inside, self.elsewhere)

    @property
    def rank(self) -> tuple[bool, float]:
        """The largest difference has the least rank, but those that rest on few reviews come last."""
        return self.rests_on_few, -abs(self.inside.share - self.elsewhere.share)


class Ranking(NamedTuple):
    """The comparison of one column's groups.

    Args:
        scores: From most complaints to fewest, and then the groups that are too small. Versions keep their own order.
        tested: The groups that were compared with the rest.
        worst: The group with the most complaints, and any within chance of it. It is empty if that group has no more
            than the rest, beyond chance.
        mean_elsewhere: The complaints per review outside the worst group.
        differences: In the order of their `rank`.
        verdicts: The verdict on each kind, topic and group that was tested.
    """

    grouping: Grouping
    scores: list[GroupScore]
    tested: list[int]
    worst: list[GroupScore]
    mean_elsewhere: float
    differences: list[GroupDifference]
    verdicts: Mapping[tuple[Kind, ReportTopic, int], Verdict]

    def verdict(self, kind: Kind, topic: ReportTopic, group: int) -> Verdict:
        return self.verdicts.get((kind, topic, group), "untested")


def is_above(counts: Any, others: Any, tests: int) -> bool:
    """Return whether `counts` has the higher mean, with Bonferroni's correction for so many tests.

    Welch's and Student's test must agree. Welch's alone takes a few reviews that all have no complaint for certainty.
    """
    if counts.mean() <= others.mean():
        return False
    summaries = [value for side in (counts, others) for value in (side.mean(), side.std(ddof=1) + 1e-9, len(side))]
    return all(stats.ttest_ind_from_stats(*summaries, equal_var=same).pvalue < ALPHA / tests for same in (False, True))


def find_differences(tally: Tally, grouping: Grouping, groups: list[int]) -> list[GroupDifference]:
    """Test each of `groups` against all other reviews, on the complaints, praise and requests of each tested topic."""
    of_review = np.array(grouping.of_review)
    sizes = np.array(grouping.sizes())[groups]
    tested = [(kind, topic) for kind in KINDS for topic in tally.tested(kind)]
    tests = len(tested) * (1 if len(grouping.names) == 2 else len(groups))  # two groups mirror each other

    def compare(kind: Kind, topic: ReportTopic) -> TwoShares:
        reviews = tally.by_kind(kind).get(topic, [])
        counts = np.bincount(of_review[reviews], minlength=len(grouping.names))[groups]
        return TwoShares(counts / sizes, sizes, (len(reviews) - counts) / (tally.size - sizes), tally.size - sizes)

    def log_ratio(shares: TwoShares) -> Any:
        return np.log((shares.share + 1 / tally.size) / (shares.other_share + 1 / tally.size))

    differences = []
    for kind, topic in tested if groups else ():
        shares, opposite = compare(kind, topic), compare("complaint" if kind == "praise" else "praise", topic)
        ratio = log_ratio(shares)
        is_talked_of = (opposite.p_value() < ALPHA) & (np.sign(ratio) * log_ratio(opposite) > abs(ratio) / 2)
        for index in np.flatnonzero(shares.p_value() < ALPHA / tests):
            sides = (shares.share, shares.size), (shares.other_share, shares.other_size)
            inside, elsewhere = (Counted(round(share[index] * size[index]), int(size[index])) for share, size in sides)
            is_mirrored = kind != "request" and bool(is_talked_of[index])
            differences.append(GroupDifference(groups[index], kind, topic, inside, elsewhere, is_mirrored))
    return sorted(differences, key=lambda found: (found.rank, not found.is_more))


def find_worst(tally: Tally, of_review: Any, candidates: list[GroupScore]) -> tuple[list[GroupScore], float]:
    """Return `Ranking.worst` and `Ranking.mean_elsewhere`. The first of the candidates has the most complaints."""
    if not candidates:
        return [], 0.0
    counts = tally.complaint_counts
    first, elsewhere = counts[of_review == candidates[0].group], counts[of_review != candidates[0].group]
    if not is_above(first, elsewhere, len(candidates)):
        return [], 0.0
    close = [score for score in candidates[1:] if not is_above(first, counts[of_review == score.group], 1)]
    return [candidates[0], *close], float(elsewhere.mean())


def rank_groups(tally: Tally, grouping: Grouping) -> Ranking:
    """Compare the groups. A group is tested only if it has a name, and both it and the rest have enough reviews."""
    of_review = np.array(grouping.of_review)
    complaints = np.bincount(of_review, tally.complaint_counts).tolist()
    scores = [GroupScore(group, size, complaints[group] / size) for group, size in enumerate(grouping.sizes())]
    ranked = sorted(scores, key=lambda score: (score.reviews < MIN_REVIEWS, -score.mean))
    tested = [
        score
        for score in ranked
        if min(score.reviews, tally.size - score.reviews) >= MIN_REVIEWS
        and grouping.names[score.group].casefold() not in UNNAMED
    ]
    groups = [score.group for score in tested]
    differences = find_differences(tally, grouping, groups)
    verdicts: dict[tuple[Kind, ReportTopic, int], Verdict] = {
        (kind, topic, group): "same" for kind in KINDS for topic in tally.tested(kind) for group in groups
    }
    for found in differences:
        verdicts[found.kind, found.topic, found.group] = "more" if found.is_more else "less"
    worst, mean_elsewhere = find_worst(tally, of_review, tested)
    listed = scores if grouping.is_versions else ranked
    return Ranking(grouping, listed, groups, worst, mean_elsewhere, differences, verdicts)
