"""Counts the reviews that complain of each topic, praise it, or ask for it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from absc.data.readers.merging import meaning_of
from absc.reporting.group_names import UNNAMED, VERSION, natural_order
from absc.reporting.mentions import Mention
from absc.reporting.significance import MIN_TOPIC_REVIEWS, wilson
from absc.reporting.star_costs import StarCost, estimate_costs
from absc.reporting.timeline import Timeline
from absc.reporting.topics import ReportTopic

MAX_TESTED_TOPICS = 100

Kind = Literal["complaint", "praise", "request"]
Group = tuple[str, str]  # a column, and the name of one of its groups

KINDS: tuple[Kind, ...] = ("complaint", "praise", "request")


def find_class(classes: Sequence[str], sentiment: str) -> str:
    """Return the class that means "negative" or "positive". A user's own classes run from bad to good."""
    end = classes[0] if sentiment == "negative" else classes[-1]
    return next((name for name in classes if meaning_of(name) == sentiment), end)


class Grouping(NamedTuple):
    """The group of each review by one column, as an index of `names`."""

    column: str
    names: list[str]
    of_review: list[int]

    @classmethod
    def from_cells(cls, column: str, cells: Sequence[str]) -> "Grouping":
        names = sorted(set(cells), key=lambda name: (natural_order(name), name))
        numbers = {name: number for number, name in enumerate(names)}
        return cls(column, names, [numbers[cell] for cell in cells])

    @property
    def is_versions(self) -> bool:
        """Whether most of the groups are versions, such as 4.10 or v2.0-beta."""
        named = [name for name in self.names if name.casefold() not in UNNAMED]
        return 2 * sum(bool(VERSION.match(name)) for name in named) > len(named)

    def sizes(self) -> list[int]:
        return np.bincount(self.of_review, minlength=len(self.names)).tolist()

    def largest(self, most: int, rest: str) -> "Grouping":
        """Keep the `most` largest groups, and merge the others into a last one that is named `rest`."""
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


class Count(NamedTuple):
    """The counts of one topic among some reviews."""

    mentions: list[int]  # for each class
    reviews: int  # those that mention it
    complaints: int  # this and the next two count reviews as well
    praise: int
    requests: int
    stars: float | None  # the mean rating of the reviews that complain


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
        asking = {mention.review for mention in mentions if mention.request}
        by_class = list(map(labels.count, self.classes))
        return Count(by_class, reviews, len(complaining), len(praising), len(asking), stars)

    def negativity(self, mentions: Sequence[Mention]) -> float:
        """Return the lower end of the interval of the negative share, so that 1 of 1 ranks below 80 of 100."""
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

    def tested(self, kind: Kind) -> list[ReportTopic]:
        """Return the topics that are common enough to compare groups and periods on."""
        common = islice(self.by_kind(kind).items(), MAX_TESTED_TOPICS)
        return [topic for topic, reviews in common if len(reviews) >= MIN_TOPIC_REVIEWS]

    def reviews_outside(self, kind: Kind, topics: Iterable[ReportTopic]) -> list[int]:
        """Return the reviews with a mention of this kind that is in none of `topics`, and is no bare verdict."""
        excluded = set(topics)
        others = [reviews for topic, reviews in self.by_kind(kind).items() if topic not in excluded]
        return sorted(set(self.reviews_of(kind, self.unthemed)).union(*others))

    @cached_property
    def star_costs(self) -> dict[ReportTopic, StarCost]:
        """How much the mean rating would rise without each topic's complaints.

        The estimate allows for all other complaints and for praise. A bare verdict is the rating put into words, so
        allowing for it would hide a part of each cost. It counts only in a review that gives no reason, where it stands
        for an unknown complaint.
        """
        topics = [
            topic
            for topic in self.tested("complaint")
            if sum(self.ratings[review] is not None for review in self.complaints[topic]) >= MIN_TOPIC_REVIEWS
        ]
        if not topics:
            return {}
        complaints, others = [self.complaints[topic] for topic in topics], self.reviews_outside("complaint", topics)
        unexplained = sorted(set(self.reviews_of("complaint", self.bare_verdicts)).difference(others, *complaints))
        praised = self.tested("praise")
        controls = [unexplained, *(self.praise[topic] for topic in praised), self.reviews_outside("praise", praised)]
        costs = estimate_costs(self.ratings, complaints, others, controls)
        return {topic: cost for topic, cost in zip(topics, costs, strict=True) if cost}

    @cached_property
    def priorities(self) -> list[ReportTopic]:
        """The topics of the complaints in the order to fix them: those with a clear cost by cost, then by share.

        Among a few hundred reviews most costs are within chance of none, and their order would be that of the noise.
        """
        costs = {topic: cost.stars for topic, cost in self.star_costs.items() if cost.is_clear}
        return sorted(self.complaints, key=lambda topic: -costs.get(topic, 0))
