"""Packs the reviews into the report's page, whose scripts count and search them.

The page holds the counts of all reviews, so that every figure is exact under a filter, and as many of their texts as it
has room for. Each packed part is JSON, deflated and then in Base64. `web/store.js` unpacks them.
"""

import base64
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from absc.reporting.mentions import Mention, Review
from absc.reporting.phrases import name_phrases, phrase_key
from absc.reporting.summary import Summary
from absc.reporting.tally import KINDS
from absc.reporting.timeline import CALENDARS
from absc.reporting.topics import ReportTopic, count_spellings

FLAGS = {"complaint": 1, "praise": 2, "request": 4, "implicit": 8, "verdict": 16}
NO_TOPIC = -1
SPELLINGS = 20
PHRASES = 2_000
MAIN_TOPICS = 50  # of each kind
RESERVED_TEXTS = 20  # of each main topic, which are the last to be left out
BATCHES = 32  # a batch of texts has at most this fraction of the room, counted in characters

Texts = tuple[tuple[str, str], ...]


def pack(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(errors="replace"))).decode()


def shuffled(reviews: Iterable[int]) -> list[int]:
    """Return the reviews in an order that favours no part of the file, and is the same on every run."""
    return sorted(reviews, key=lambda review: zlib.crc32(b"%d" % review))


@dataclass
class PackedReviews:
    """The reviews of a report, with the numbers by which the page refers to their topics and text columns."""

    summary: Summary
    reviews: Sequence[Review]

    @cached_property
    def topic_numbers(self) -> dict[ReportTopic, int]:
        return {topic: number for number, topic in enumerate(self.summary.tally.topics)}

    @cached_property
    def text_columns(self) -> list[str]:
        return list(dict.fromkeys(column for review in self.reviews for column, _ in review.texts))

    @cached_property
    def mentions(self) -> list[list[tuple[int, Mention]]]:
        """Each review's mentions, with the numbers of their topics."""
        tally = self.summary.tally
        mentions: list[list[tuple[int, Mention]]] = [[] for _ in self.reviews]
        for topic in (*tally.topics, tally.bare_verdicts, tally.unthemed):
            for mention in topic.mentions:
                mentions[mention.review].append((self.topic_numbers.get(topic, NO_TOPIC), mention))
        return mentions

    def flag_mentions(self, mentions: Sequence[Mention]) -> list[int]:
        """Return the sum of each mention's `FLAGS`, which is worked out once for all that are alike."""
        traits = list(map(attrgetter("label", "request", "implicit", "is_verdict"), mentions))
        flags = {
            own: sum(FLAGS[kind] for kind in self.summary.tally.kinds_of(mention))
            + FLAGS["implicit"] * mention.implicit
            + FLAGS["verdict"] * mention.is_verdict
            for own, mention in dict(zip(traits, mentions, strict=True)).items()
        }
        return [flags[own] for own in traits]

    def describe_topic(self, topic: ReportTopic) -> dict[str, Any]:
        spellings = [] if self.summary.tally.has_themes else count_spellings(topic.mentions)[:SPELLINGS]
        return {"name": topic.name, "implicit": topic.implicit, "spellings": spellings if len(spellings) > 1 else []}

    def number_phrases(self, mentions: Sequence[Mention]) -> tuple[list[str], list[list[int]]]:
        """Return the opinion phrases that recur, and each mention's among them. Themes are shown without phrases."""
        if self.summary.tally.has_themes:
            return [], []
        said = [[" ".join(phrase.lower().split()) for phrase in mention.opinions] for mention in mentions]
        names = name_phrases(phrase for phrases in said for phrase in phrases)
        counts = Counter(phrase_key(phrase) for phrases in said for phrase in phrases)
        numbers = {key: number for number, (key, count) in enumerate(counts.most_common(PHRASES)) if count > 1}
        own = [sorted({numbers[key] for key in map(phrase_key, phrases) if key in numbers}) for phrases in said]
        return [names[key] for key in numbers], own

    def pack_counts(self) -> str:
        """Pack an array for each field of the reviews, and of their mentions in the order of the reviews."""
        tally = self.summary.tally
        mentions = [mention for own in self.mentions for _, mention in own]
        phrases, phrases_of_mention = self.number_phrases(mentions)
        review_fields = {
            "mentions": list(map(len, self.mentions)),
            "stars": tally.ratings,
            "period": tally.timeline.of_review if tally.timeline else [],
            "group": [grouping.of_review for grouping in self.summary.groupings],
        }
        mention_fields = {
            "topic": [topic for own in self.mentions for topic, _ in own],
            "flags": self.flag_mentions(mentions),
            "phrases": phrases_of_mention,
        }
        topics = list(map(self.describe_topic, tally.topics))
        return pack({"reviews": review_fields, "mentions": mention_fields, "topics": topics, "phrases": phrases})

    def name_date(self, review: int) -> str | None:
        """Return the review's date as exactly as the file gave it, and never more so."""
        timeline = self.summary.tally.timeline
        if not (timeline and (dated := timeline.dates[review])):
            return None
        calendar = CALENDARS[dated.precision]
        return calendar.name(calendar.number(dated.day))

    def describe_review(self, review: int) -> list[Any]:
        """Return the review's number, date, groups and passages. A passage is a text's number and two offsets."""
        texts = [text for _, text in self.reviews[review].texts]
        places = {id(text): place for place, text in enumerate(texts)}  # as two columns may hold the same words
        passages = [[places[id(mention.text)], *mention.passage()] for _, mention in self.mentions[review]]
        groups = [grouping.names[grouping.of_review[review]] for grouping in self.summary.tally.groupings]
        return [review, self.name_date(review), groups, passages]

    def batch_texts(self, characters: int) -> Iterator[dict[Texts, list[int]]]:
        """Yield the distinct texts with their reviews: first some of each main topic, and then the rest at random."""
        tally = self.summary.tally
        main = [reviews for kind in KINDS for reviews in list(tally.by_kind(kind).values())[:MAIN_TOPICS]]
        reserved = [review for reviews in main for review in shuffled(reviews)[:RESERVED_TEXTS]]
        copies = defaultdict(list)
        for review in dict.fromkeys(reserved + shuffled(range(tally.size))):
            copies[self.reviews[review].texts].append(review)
        batch: dict[Texts, list[int]] = {}
        size = 0
        for texts, reviews in copies.items():
            length = sum(len(text) for _, text in texts) + len(reviews)
            if batch and size + length > characters:
                yield batch
                batch, size = {}, 0
            batch[texts] = reviews
            size += length
        yield batch

    def pack_texts(self, room: int) -> tuple[list[str], int]:
        """Return the packed batches of texts that fit into `room` bytes, and the number of reviews in them."""
        columns = {column: number for number, column in enumerate(self.text_columns)}
        characters = room // BATCHES
        packed, held = [], 0
        for batch in self.batch_texts(characters):
            entries = [
                [[(columns[column], text) for column, text in texts], list(map(self.describe_review, sorted(reviews)))]
                for texts, reviews in batch.items()
            ]
            part = pack(entries)
            if (size := len(f'"{part}",')) <= room:
                packed.append(part)
                room -= size
                held += sum(map(len, batch.values()))
            elif room < characters:  # otherwise this was one huge text, and others may still fit
                break
        return packed, held
