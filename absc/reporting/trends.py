"""Finds the complaints that rose or fell by more than chance, at the same mix of groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from absc.reporting.chance import FALSE_ALARMS, THIN, compare
from absc.reporting.tally import Grouping, Tally, cross
from absc.reporting.timeline import Timeline
from absc.reporting.topics import ReportTopic

BLOCKS = 24  # the most parts that the timeline is cut into for the tests
SMALLEST_STRATUM = 5  # smaller groups count as one, or a column of ids would leave nothing to compare


class PeriodRange(NamedTuple):
    """Some periods in a row, which are compared with all the others."""

    first: int
    last: int


class Change(NamedTuple):
    """`topic` is None for the reviews with any complaint. The shares are at the same mix of groups."""

    topic: ReportTopic | None
    window: PeriodRange
    inside: float
    outside: float
    p_value: float
    group: tuple[str, str] | None = None  # the column and the group, for a change within one
    since: int | None = None  # the period of an earlier change, from which on this one was looked for

    @property
    def is_up(self) -> bool:
        return self.inside > self.outside


def list_windows(periods: Sequence[int]) -> list[PeriodRange]:
    """Each stretch of the periods that have reviews. Any from the very start would only mirror another."""
    count = len(periods)
    edges = np.linspace(0, count, min(count, BLOCKS) + 1).round().astype(int).tolist()
    inner = sorted({*edges, count - 1} - {0})
    return [PeriodRange(periods[first], periods[stop - 1]) for first, stop in combinations(inner, 2)]


@dataclass
class Trends:
    """`groupings` are those whose largest groups are each tested by themselves too."""

    tally: Tally
    timeline: Timeline
    groupings: Sequence[Grouping]

    @cached_property
    def periods(self) -> Any:
        return np.array(self.timeline.of_review)

    @cached_property
    def strata(self) -> Any:
        """A number for each review, the same for those that share their group in every column."""
        groups = [np.zeros(self.tally.size, int)]
        for grouping in self.tally.groupings:
            is_large = np.array(grouping.sizes())[grouping.of_review] >= SMALLEST_STRATUM
            groups.append(np.where(is_large, grouping.of_review, -1))
        return np.unique(groups, axis=1, return_inverse=True)[1].ravel()

    def reviews_of(self, topic: ReportTopic | None) -> Any:
        """Those with a date that complain of the topic, or of anything."""
        reviews = (
            np.flatnonzero(self.tally.complaint_counts) if topic is None else np.array(self.tally.complaints[topic])
        )
        return reviews[self.periods[reviews] >= 0]

    def test(self, chosen: Any, strata: Any, level: float) -> list[Change]:
        """The changes among the `chosen` reviews. Where nothing changed, there is one with the chance `level`.

        After a lasting change, its own stretch is searched again, so that a late turn is not hidden by an earlier one.
        """
        topics = [None, *self.tally.tested]
        changes = []
        for change in self.find_clearest(topics, chosen, strata, level / len(topics)):
            changes.append(change)
            first, last = change.window
            if last == self.periods[chosen].max():
                later = self.find_clearest(
                    [change.topic], chosen & (self.periods >= first), strata, level / len(topics)
                )
                changes += [turn._replace(since=first) for turn in later]
        return changes

    def find_clearest(
        self, topics: Sequence[ReportTopic | None], chosen: Any, strata: Any, level: float
    ) -> list[Change]:
        """The clearest change of each topic that has one at this `level`."""
        chosen = chosen & (self.periods >= 0)
        if not chosen.any() or not (stretches := list_windows(np.unique(self.periods[chosen]).tolist())):
            return []
        numbers = np.zeros_like(strata)
        numbers[chosen] = np.unique(strata[chosen], return_inverse=True)[1]
        shape = numbers.max() + 1, len(self.timeline.names)

        def count(reviews: Any) -> Any:
            reviews = reviews[chosen[reviews]]
            return cross(numbers[reviews], self.periods[reviews], shape)

        periods = np.arange(shape[1])[:, None]
        first, last = np.array(stretches).T
        windows = ((first <= periods) & (periods <= last)).astype(float)
        found = compare([count(self.reviews_of(topic)) for topic in topics], count(np.flatnonzero(chosen)), windows)
        changes = []
        for topic, inside, outside, p_values in zip(topics, *found, strict=True):
            best = p_values.argmin()
            if p_values[best] < level / len(stretches):
                changes.append(Change(topic, stretches[best], inside[best], outside[best], p_values[best]))
        return changes

    @cached_property
    def tested_groups(self) -> list[tuple[Grouping, int]]:
        sized = ((grouping, *entry) for grouping in self.groupings for entry in enumerate(grouping.sizes()))
        return [(grouping, group) for grouping, group, size in sized if THIN <= size < self.tally.size]

    @property
    def level(self) -> float:
        """That of the tests on all reviews. The tests within groups share as much again."""
        return FALSE_ALARMS / 2 if self.tested_groups else FALSE_ALARMS

    @cached_property
    def overall(self) -> list[Change]:
        return self.test(np.ones(self.tally.size, bool), self.strata, self.level)

    @cached_property
    def within_groups(self) -> list[Change]:
        changes = []
        for grouping, group in self.tested_groups:
            found = self.test(np.array(grouping.of_review) == group, self.strata, self.level / len(self.tested_groups))
            changes += [change._replace(group=(grouping.column, grouping.names[group])) for change in found]
        return sorted(changes, key=lambda change: change.p_value)

    @cached_property
    def from_mix(self) -> list[Change]:
        """The changes that show only as long as the groups are ignored."""
        if not self.tally.groupings:
            return []
        real = {change.topic for change in self.overall + self.within_groups}
        raw = self.test(np.ones(self.tally.size, bool), np.zeros(self.tally.size, int), FALSE_ALARMS)
        return [
            change
            for change in sorted(raw, key=lambda c: c.p_value)
            if change.topic not in real and change.since is None
        ]

    def count_by_period(self, reviews: Any, weights: Any = None) -> Any:
        return np.bincount(self.periods[reviews], weights, len(self.timeline.names))

    def expected(self, topic: ReportTopic | None) -> Any:
        """The complaints of each period, had every group complained at its own steady rate."""
        dated = np.flatnonzero(self.periods >= 0)
        sizes = np.bincount(self.strata[dated], minlength=self.strata.max() + 1)
        rates = np.bincount(self.strata[self.reviews_of(topic)], minlength=len(sizes)) / np.maximum(sizes, 1)
        return self.count_by_period(dated, rates[self.strata[dated]])
