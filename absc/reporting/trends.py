"""Finds the complaints that rose or fell by more than chance, among all reviews and within each group."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from absc.reporting.changepoints import (
    FOLLOW_UP_ALPHA,
    Series,
    around,
    find_change_points,
    list_segments,
    locate,
    scan,
    smallest_detectable_rise,
)
from absc.reporting.group_names import OTHER_GROUPS
from absc.reporting.significance import ALPHA, MIN_REVIEWS, Counted, rests_on_few, two_sided_p
from absc.reporting.tally import Group, Grouping, Tally
from absc.reporting.timeline import PeriodRange, Timeline
from absc.reporting.topics import ReportTopic

MIN_STRATUM = 5  # smaller groups count as one, or a column of ids would leave nothing to compare
MIN_GROUP_COMPLAINTS = 5  # a topic with fewer in a group is not tested there


class Change(NamedTuple):
    """A rise or a fall of the share of reviews that complain of a topic. Its counts are plain ones.

    Args:
        topic: None stands for any complaint.
        group: The group that changed, or None for all reviews.
        periods: From the change to its end. One that lasts runs to the last period in which its group has reviews.
        likely_starts: The 95% interval of its first period.
        baseline: The periods that it is compared with, which go back to the previous change point or to the start.
        is_first: Whether it is the earliest change of its topic and group.
        during: The counts in `periods`.
        before: The counts in `baseline`.
        after: The counts in the segment that ended it, or None if it lasts.
        adjusted_difference: The difference between `periods` and `baseline` at the same mix of groups.
        p_value: That of the scan of its topic and group, which all their changes share.
    """

    topic: ReportTopic | None
    group: Group | None
    direction: Literal["rose", "fell"]
    periods: PeriodRange
    likely_starts: PeriodRange
    baseline: PeriodRange
    is_first: bool
    during: Counted
    before: Counted
    after: Counted | None
    adjusted_difference: float
    p_value: float

    @property
    def is_lasting(self) -> bool:
        return self.after is None

    @property
    def rests_on_few(self) -> bool:
        return rests_on_few(self.during, self.before)

    @property
    def difference(self) -> float:
        return self.during.share - self.before.share

    @property
    def sign(self) -> int:
        return 1 if self.direction == "rose" else -1

    def follows(self, other: "Change") -> bool:
        """Return whether it is a later change of the same topic and group."""
        return self.topic is other.topic and self.group == other.group and self.periods.first > other.periods.first

    def coincides_with(self, other: "Change") -> bool:
        """Return whether both are of one topic, go the same way, and overlap in time."""
        overlaps = self.periods.first <= other.periods.last and other.periods.first <= self.periods.last
        return self.topic is other.topic and self.direction == other.direction and overlaps


class Sensitivity(NamedTuple):
    """The least rise of a topic's share that would probably have been found. It is None if none would have been."""

    topic: ReportTopic | None
    group: Group | None
    rise: float | None


def read_changes(
    series: Series, points: list[int], topic: ReportTopic | None, group: Group | None, p_value: float
) -> Iterator[Change]:
    """Turn one topic's change points into changes.

    A change ends where the share has gone over half of the way back. If the share is then near its old level, that
    point only ends the change, and is no change of its own.
    """
    segments = list_segments(series, points)
    steps = [around(series, points, index).compare_step(point).difference for index, point in enumerate(points)]
    returns = set()
    for index, step in enumerate(steps):
        if index in returns:
            continue
        remaining = {later: sum(steps[index : later + 1]) / step for later in range(index + 1, len(steps))}
        end = next((later for later, part in remaining.items() if part < 0.5), None)
        if end is not None and remaining[end] > -0.5:
            returns.add(end)
        baseline = segments[index]
        periods = series.between(points[index], segments[-1 if end is None else end].last).span
        yield Change(
            topic,
            group,
            "rose" if step > 0 else "fell",
            periods,
            likely_starts=locate(around(series, points, index))[1],
            baseline=series.between(*baseline).span,
            is_first=index == 0,
            during=series.between(*periods).total,
            before=series.between(*baseline).total,
            after=None if end is None else series.between(*segments[end + 1]).total,
            adjusted_difference=series.between(baseline.first, periods.last).compare_step(periods.first).difference,
            p_value=p_value,
        )


def clearest_first(changes: Iterable[Change]) -> list[Change]:
    """Sort by the p-value, which keeps the changes of one topic and group in the order of time.

    Topics precede their sum, and the changes that rest on few reviews come last.
    """
    return sorted(changes, key=lambda change: (change.rests_on_few, change.topic is None, change.p_value))


@dataclass
class Trends:
    """The changes over time. Each group of `groupings` that is large enough is tested by itself too."""

    tally: Tally
    timeline: Timeline
    groupings: Sequence[Grouping]

    @cached_property
    def periods(self) -> Any:
        return np.array(self.timeline.of_review)

    @cached_property
    def strata(self) -> Any:
        """A number for each review, which is the same for those that share their group in every column."""
        strata = np.zeros(self.tally.size, int)
        for grouping in self.tally.groupings:
            is_large = np.array(grouping.sizes())[grouping.of_review] >= MIN_STRATUM
            groups = np.where(is_large, grouping.of_review, len(grouping.names))
            strata = np.unique(strata * (len(grouping.names) + 1) + groups, return_inverse=True)[1]
        return strata

    @cached_property
    def topics(self) -> list[ReportTopic | None]:
        """The tested topics, and then None for any complaint, unless one topic has all the complaining reviews."""
        tested = self.tally.tested("complaint")
        is_redundant = tested and self.tally.complaints[tested[0]] == self.tally.reviews_of("complaint")
        return [*tested] if is_redundant else [*tested, None]

    def reviews_of(self, topic: ReportTopic | None) -> Any:
        """Return the dated reviews that complain of the topic, or of anything."""
        reviews = np.array(self.tally.reviews_of("complaint", topic), dtype=int)
        return reviews[self.periods[reviews] >= 0]

    @cached_property
    def series(self) -> Series:
        """The counts of all dated reviews, with a row for each of `topics`."""
        length = len(self.timeline.names)
        keys = self.strata * length + self.periods
        cells, reviews = np.unique(keys[self.periods >= 0], return_counts=True)
        hits = [np.bincount(cells.searchsorted(keys[self.reviews_of(t)]), minlength=len(cells)) for t in self.topics]
        return Series(cells // length, cells % length, reviews, np.array(hits, dtype=float))

    def series_of(self, topic: ReportTopic | None) -> Series:
        return self.series.of_topics(self.topics.index(topic))

    @cached_property
    def group_cells(self) -> dict[Group, Any]:
        """Which cells of `series` belong to each group that is tested."""
        review_of_stratum = np.unique(self.strata, return_index=True)[1]
        found = {}
        for grouping in self.groupings:
            group_of_cell = np.array(grouping.of_review)[review_of_stratum[self.series.strata]]
            for number, name in enumerate(grouping.names):
                cells = group_of_cell == number
                is_large = self.series.reviews[cells].sum() >= MIN_REVIEWS
                if is_large and name != OTHER_GROUPS and not cells.all() and np.ptp(self.series.periods[cells]):
                    found[grouping.column, name] = cells
        return found

    @cached_property
    def group_topics(self) -> dict[Group, Any]:
        """The rows of `series` that are tested in each group."""
        return {
            group: np.flatnonzero(self.series.hits[:, cells].sum(1) >= MIN_GROUP_COMPLAINTS)
            for group, cells in self.group_cells.items()
        }

    @property
    def overall_alpha(self) -> float:
        """The level for one topic among all reviews. If groups are tested, they get half of the error rate."""
        return ALPHA / (2 if self.group_cells else 1) / len(self.topics)

    @cached_property
    def group_alpha(self) -> float:
        return ALPHA / 2 / max(sum(map(len, self.group_topics.values())), 1)

    def find(self, series: Series, rows: Any, alpha: float, group: Group | None = None) -> list[Change]:
        """Return the changes of the topics in these `rows` of `series`, each of which is tested at `alpha`."""
        changes: list[Change] = []
        for row, found in zip(rows, scan(series.of_topics(rows)), strict=True):
            if found.p_value < alpha:
                own = series.of_topics(row)
                changes += read_changes(
                    own, find_change_points(own, found.points), self.topics[row], group, found.p_value
                )
        return changes

    def exceeds_other_groups(self, change: Change, cells: Any) -> bool:
        """Return whether a change of the group in `cells` is significantly larger than that of the other groups."""
        series = self.series_of(change.topic)
        inside, outside = (
            series.where(part).between(change.baseline.first, change.periods.last) for part in (cells, ~cells)
        )
        own, others = (part.compare_step(change.periods.first) for part in (inside, outside))
        if min(others.size, others.other_size) < 1:  # no other group spans the change, so they share its baseline
            later = outside.between(*change.periods).total
            others = own._replace(share=later.share, size=later.reviews)
        (ratio, variance), (other_ratio, other_variance) = own.log_odds_ratio(), others.log_odds_ratio()
        z_score = change.sign * (ratio - other_ratio) / math.sqrt(variance + other_variance)
        return others.size >= 1 and z_score > 0 and two_sided_p(z_score) < ALPHA / len(self.group_cells)

    def shows_without(self, change: Change, groups: Sequence[Group]) -> bool:
        """Return whether a change among all reviews is still there when these groups are left out."""
        rest = self.series.where(~np.any([self.group_cells[group] for group in groups], axis=0))
        return any(map(change.coincides_with, self.find(rest, [self.topics.index(change.topic)], FOLLOW_UP_ALPHA)))

    @cached_property
    def changes(self) -> list[Change]:
        """Each change once, as that of all reviews or as that of the group that it is peculiar to."""
        overall = self.find(self.series, np.arange(len(self.topics)), self.overall_alpha)
        in_groups = [
            change
            for group, cells in self.group_cells.items()
            for change in self.find(self.series.where(cells), self.group_topics[group], self.group_alpha, group)
            if not any(map(change.coincides_with, overall)) or self.exceeds_other_groups(change, cells)
        ]
        changes = []
        for change in overall:
            groups = [other.group for other in in_groups if other.group and other.topic is change.topic]
            if not groups or self.shows_without(change, groups):
                changes.append(change)
        return clearest_first(changes + in_groups)

    @cached_property
    def from_mix(self) -> list[Change]:
        """The changes that show only if groups are ignored, and of which the mix of groups explains at least half."""
        if not self.tally.groupings:
            return []

        reviews = np.bincount(self.series.periods, self.series.reviews)

        def is_explained(change: Change) -> bool:
            expected = self.series_of(change.topic).expected_by_period()
            after, before = (
                expected[first : last + 1].sum() / reviews[first : last + 1].sum()
                for first, last in (change.periods, change.baseline)
            )
            return change.sign * (after - before) >= abs(change.difference) / 2

        changed = {change.topic for change in self.changes}
        rows = [row for row, topic in enumerate(self.topics) if topic not in changed]
        found = self.find(self.series.unstratified(), rows, self.overall_alpha)
        return clearest_first(filter(is_explained, found))

    @cached_property
    def sensitivities(self) -> list[Sensitivity]:
        """What could be found of the most common complaint, among all reviews and in the smallest tested group."""
        topic = self.topics[0]
        series = self.series_of(topic)
        found = [Sensitivity(topic, None, smallest_detectable_rise(series, self.overall_alpha))]
        if self.group_cells:
            group, cells = min(self.group_cells.items(), key=lambda entry: series.reviews[entry[1]].sum())
            found.append(Sensitivity(topic, group, smallest_detectable_rise(series.where(cells), self.group_alpha)))
        return found
