"""The report's table: a row for each topic among all reviews, in each group, and in each period."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from absc.prediction.merging import free_names
from absc.reporting.mentions import Mention
from absc.reporting.phrases import common_phrases
from absc.reporting.significance import wilson
from absc.reporting.star_costs import StarCost
from absc.reporting.tally import Grouping, Tally, split
from absc.reporting.topics import ReportTopic, count_spellings

ALL_GROUPS = "(all)"
NO_DATE = "(no date)"
PHRASES = 5
COST_COLUMNS = ("star_cost", "star_cost_low", "star_cost_high")
REVIEW_COLUMNS = (
    "reviews",
    *(f"complaint_{part}" for part in ("reviews", "share", "low", "high", "stars", "phrases")),
    *(f"praise_{part}" for part in ("reviews", "share", "low", "high", "phrases")),
    *(f"request_{part}" for part in ("reviews", "share", "low", "high")),
    *COST_COLUMNS,
)


@lru_cache(maxsize=1 << 16)
def describe_share(reviews: int, size: int) -> tuple[float, ...]:
    """Return the count, the share, and the ends of its interval."""
    return reviews, *(round(value, 4) for value in (reviews / size, *wilson(reviews, size)))


def describe_cost(cost: StarCost | None) -> list[float | None]:
    return [round(value, 4) + 0.0 for value in cost] if cost else [None] * len(COST_COLUMNS)


def join_phrases(mentions: Sequence[Mention], label: str) -> str:
    chosen = [mention for mention in mentions if mention.label == label]
    return "; ".join([phrase for phrase, _ in common_phrases(chosen, PHRASES)])


class Table:
    """The rows of the table. `date_column` names the column of the periods, and `sort` orders each part's topics."""

    def __init__(self, tally: Tally, date_column: str | None, sort: str) -> None:
        self.tally = tally
        self.sort = sort
        self.cuts: list[list[Grouping]] = [[], *([grouping] for grouping in tally.groupings)]
        self.keys = [grouping.column for grouping in tally.groupings]
        if date_column is not None and tally.timeline is not None:
            names = [*tally.timeline.names, NO_DATE]
            periods = Grouping(date_column, names, [period % len(names) for period in tally.timeline.of_review])
            self.cuts += [[*cut, periods] for cut in self.cuts]
            self.keys.append(date_column)
        shares = [f"{name}_{kind}" for kind in ("mentions", "share") for name in tally.classes]
        own = ["aspect", "mentions", "rows", *shares, "spellings"]
        self.columns = [*self.keys, *free_names(own, self.keys).values()]
        self.columns += free_names(REVIEW_COLUMNS, self.columns).values()

    def rank(self, line: tuple[ReportTopic, list[Mention]]) -> tuple[float, int, str]:
        topic, mentions = line
        return -self.tally.negativity(mentions) if self.sort == "negative" else 0, -len(mentions), topic.name

    def describe(self, topic: ReportTopic, mentions: Sequence[Mention], size: int) -> list[Any]:
        """Return the cells of a topic among `size` reviews, up to its cost."""
        tally = self.tally
        count = tally.count(mentions)
        shares = [round(number / len(mentions), 4) for number in count.mentions]
        return [
            *(topic.name, len(mentions), count.reviews, *count.mentions, *shares, "; ".join(count_spellings(mentions))),
            size,
            *describe_share(count.complaints, size),
            count.stars,
            join_phrases(mentions, tally.negative) if count.complaints else "",
            *describe_share(count.praise, size),
            join_phrases(mentions, tally.positive) if count.praise else "",
            *describe_share(count.requests, size),
        ]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for cut in self.cuts:
            of_review = list(zip(*(grouping.of_review for grouping in cut), strict=True)) or [()] * self.tally.size
            sizes = Counter(of_review)
            parts = defaultdict(list)
            for topic in self.tally.topics:
                for part, mentions in split(topic.mentions, of_review).items():
                    parts[part].append((topic, mentions))
            for part in sorted(parts):
                named = {grouping.column: grouping.names[group] for grouping, group in zip(cut, part, strict=True)}
                keys = [named.get(column, ALL_GROUPS) for column in self.keys]
                for topic, mentions in sorted(parts[part], key=self.rank):
                    cost = describe_cost(None if cut else self.tally.star_costs.get(topic))
                    yield dict(
                        zip(self.columns, keys + self.describe(topic, mentions, sizes[part]) + cost, strict=True)
                    )
