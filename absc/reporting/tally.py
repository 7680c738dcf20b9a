"""Counts the reviews that complain of each topic, or praise it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from absc.data.readers.merging import meaning_of
from absc.reporting.chance import wilson
from absc.reporting.mentions import Mention
from absc.reporting.timeline import Timeline
from absc.reporting.topics import ReportTopic

TESTED_TOPICS = 100
FEWEST_COMPLAINTS = 10  # of a topic that is tested


def natural_order(name: str) -> list[str | tuple[int, str]]:
    """Return a sort key under which "store 2" comes before "store 10"."""
    return [(len(part), part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def find_class(classes: Sequence[str], sentiment: str) -> str:
    """The class that is "negative" or "positive". A user's own classes are taken to run from bad to good."""
    end = classes[0] if sentiment == "negative" else classes[-1]
    return next((name for name in classes if meaning_of(name) == sentiment), end)


class Grouping(NamedTuple):
    """The reviews by one column."""

    column: str
    names: list[str]
    of_review: list[int]

    @classmethod
    def from_cells(cls, column: str, cells: Sequence[str]) -> "Grouping":
        names = sorted(set(cells), key=lambda name: (natural_order(name), name))
        numbers = {name: number for number, name in enumerate(names)}
        return cls(column, names, [numbers[cell] for cell in cells])

    def sizes(self) -> list[int]:
        return np.bincount(self.of_review, minlength=len(self.names)).tolist()

    def largest(self, most: int, rest: str) -> "Grouping":
        """With all but the `most` largest groups as one, which comes last."""
        if len(self.names) <= most:
            return self
        sizes = self.sizes()
        kept = sorted(sorted(range(len(sizes)), key=lambda group: -sizes[group])[:most])
        numbers = {group: number for number, group in enumerate(kept)}
        names = [*(self.names[group] for group in kept), rest]
        return Grouping(self.column, names, [numbers.get(group, most) for group in self.of_review])


def split(mentions: Iterable[Mention], of_review: Sequence[Any]) -> dict[Any, list[Mention]]:
    parts = defaultdict(list)
    for mention in mentions:
        parts[of_review[mention.review]].append(mention)
    return parts


def cross(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    """A sparse matrix that counts the pairs of a row and a column."""
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


class Count(NamedTuple):
    """One topic among some reviews."""

    mentions: list[int]  # of each class
    reviews: int  # that mention it
    complaints: int  # reviews too
    praise: int
    stars: float | None  # the mean rating of those that complain


@dataclass
class Tally:
    """All that a report is made from."""

    topics: list[ReportTopic]
    classes: list[str]
    ratings: list[float | None]  # of each review
    groupings: Sequence[Grouping] = ()
    timeline: Timeline | None = None

    @property
    def size(self) -> int:
        return len(self.ratings)

    @cached_property
    def negative(self) -> str:
        return find_class(self.classes, "negative")

    @cached_property
    def positive(self) -> str:
        return find_class(self.classes, "positive")

    def mean_stars(self, reviews: Iterable[int]) -> float | None:
        ratings = [rating for review in reviews if (rating := self.ratings[review]) is not None]
        return round(fmean(ratings), 2) if ratings else None

    def count(self, mentions: Sequence[Mention]) -> Count:
        complaining = {mention.review for mention in mentions if mention.label == self.negative}
        praising = {mention.review for mention in mentions if mention.label == self.positive}
        reviews = len({mention.review for mention in mentions})
        labels = [mention.label for mention in mentions]
        stars = self.mean_stars(complaining) if complaining else None
        return Count(list(map(labels.count, self.classes)), reviews, len(complaining), len(praising), stars)

    def negativity(self, mentions: Sequence[Mention]) -> float:
        """The lower end of the negative share of the mentions, so that 1 of 1 ranks below 80 of 100."""
        return wilson(sum(mention.label == self.negative for mention in mentions), len(mentions))[0]

    def reviews_by_topic(self, label: str) -> dict[ReportTopic, list[int]]:
        """The reviews that give each topic this label. The topic with the most comes first."""
        found = {topic: sorted({m.review for m in topic.mentions if m.label == label}) for topic in self.topics}
        return dict(sorted(((t, reviews) for t, reviews in found.items() if reviews), key=lambda pair: -len(pair[1])))

    @cached_property
    def complaints(self) -> dict[ReportTopic, list[int]]:
        return self.reviews_by_topic(self.negative)

    @cached_property
    def praise(self) -> dict[ReportTopic, list[int]]:
        return self.reviews_by_topic(self.positive)

    @cached_property
    def complaint_counts(self) -> Any:
        """For each review, the number of topics that it complains of."""
        reviews = [review for reviews in self.complaints.values() for review in reviews]
        return np.bincount(np.array(reviews, dtype=int), minlength=self.size)

    @cached_property
    def tested(self) -> list[ReportTopic]:
        """The topics that groups and periods are compared on."""
        common = [topic for topic, reviews in self.complaints.items() if len(reviews) >= FEWEST_COMPLAINTS]
        return common[:TESTED_TOPICS]
