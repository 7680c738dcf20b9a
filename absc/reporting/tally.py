"""Counts the reviews that complain of each topic, praise it, or ask for it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from absc.data.readers.merging import meaning_of
from absc.reporting.chance import wilson
from absc.reporting.mentions import Mention
from absc.reporting.timeline import Timeline
from absc.reporting.topics import ReportTopic

TESTED_TOPICS = 100
FEWEST_COMPLAINTS = 10  # of a topic that is tested

Kind = Literal["complaint", "praise", "request"]
KINDS: tuple[Kind, ...] = ("complaint", "praise", "request")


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
    """Everything that a report is made from.

    Args:
        topics: The themes, or the aspects if the predictions have no themes.
        ratings: Each review's rating, or None.
        mentions: All mentions, including those that belong to no theme. By default, they are those of `topics`.
    """

    topics: list[ReportTopic]
    classes: list[str]
    ratings: list[float | None]
    groupings: Sequence[Grouping] = ()
    timeline: Timeline | None = None
    mentions: Sequence[Mention] = ()
    has_themes: bool = False

    def __post_init__(self) -> None:
        self.mentions = self.mentions or [mention for topic in self.topics for mention in topic.mentions]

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

    def kinds_of(self, mention: Mention) -> tuple[Kind, ...]:
        """Return what a mention counts as. A request with a negative label is a complaint too."""
        return tuple(kind for kind in KINDS if self.of_kind([mention], kind))

    def of_kind(self, mentions: Iterable[Mention], kind: Kind) -> list[Mention]:
        if kind == "request":
            return [mention for mention in mentions if mention.request]
        label = self.negative if kind == "complaint" else self.positive
        return [mention for mention in mentions if mention.label == label]

    def reviews_of(self, kind: Kind, topic: ReportTopic | None = None) -> list[int]:
        """Return the reviews with a mention of this kind in `topic`, or anywhere if `topic` is None."""
        return sorted({mention.review for mention in self.of_kind(topic.mentions if topic else self.mentions, kind)})

    def reviews_by_topic(self, kind: Kind) -> dict[ReportTopic, list[int]]:
        found = [(topic, reviews) for topic in self.topics if (reviews := self.reviews_of(kind, topic))]
        return dict(sorted(found, key=lambda pair: -len(pair[1])))

    @cached_property
    def complaints(self) -> dict[ReportTopic, list[int]]:
        return self.reviews_by_topic("complaint")

    @cached_property
    def praise(self) -> dict[ReportTopic, list[int]]:
        return self.reviews_by_topic("praise")

    @cached_property
    def requests(self) -> dict[ReportTopic, list[int]]:
        return self.reviews_by_topic("request")

    def by_kind(self, kind: Kind) -> dict[ReportTopic, list[int]]:
        """Return each topic's reviews of this kind. The topic with the most comes first."""
        return self.complaints if kind == "complaint" else self.praise if kind == "praise" else self.requests

    @cached_property
    def bare_verdicts(self) -> ReportTopic:
        """The mentions such as "worst app", which judge and give no reason. They are in none of `topics`."""
        mentions = [mention for mention in self.mentions if mention.is_verdict and not mention.theme]
        return ReportTopic("Bare verdicts", mentions if self.has_themes else [], is_given=True)

    @cached_property
    def unthemed(self) -> ReportTopic:
        """The mentions that give a reason and fit no theme. They are in none of `topics`."""
        mentions = [mention for mention in self.mentions if not (mention.is_verdict or mention.theme)]
        return ReportTopic("No theme", mentions if self.has_themes else [], is_given=True)

    @cached_property
    def coverage(self) -> float | None:
        """The share of the complaining reviews that complain of a theme."""
        complaining = self.reviews_of("complaint")
        if not (self.has_themes and complaining):
            return None
        return len(set().union(*self.complaints.values())) / len(complaining)

    @cached_property
    def complaint_counts(self) -> Any:
        """The number of topics that each review complains of. It is 1 if none of its complaints has a theme."""
        reviews = [review for reviews in self.complaints.values() for review in reviews]
        counts = np.bincount(np.array(reviews, dtype=int), minlength=self.size)
        complaining = self.reviews_of("complaint")
        counts[complaining] = np.maximum(counts[complaining], 1)
        return counts

    @cached_property
    def tested(self) -> list[ReportTopic]:
        """The topics that groups and periods are compared on."""
        common = [topic for topic, reviews in self.complaints.items() if len(reviews) >= FEWEST_COMPLAINTS]
        return common[:TESTED_TOPICS]
