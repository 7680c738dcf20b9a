"""The report's page: the data that its scripts draw, cut to a size that a browser opens at once."""

import base64
import hashlib
import heapq
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np

from absc.reporting.cells import isolated
from absc.reporting.group_names import OTHER_GROUPS
from absc.reporting.groups import Ranking
from absc.reporting.mentions import Mention
from absc.reporting.phrases import common_phrases, phrase_key
from absc.reporting.significance import MIN_REVIEWS
from absc.reporting.summary import Summary
from absc.reporting.tally import Grouping, Tally, split
from absc.reporting.topics import ReportTopic, count_spellings
from absc.reporting.trends import Trends
from absc.reporting.wording import MAX_NAMED, name_complaints

NO_ASPECT = "All with no aspect word"
SCRIPTS = ("parts", "topics", "groups", "trends", "page")
PAGE_BYTES = 9_000_000
GROUPS_PER_PAGE = 100
LINES_PER_PAGE = 16_000
SENTENCES_PER_PAGE = 16_000  # among all reviews, and as many again in the groups
SENTENCES_PER_LABEL = 20
SPELLINGS = 50
PHRASES = 8
EXAMPLES = 3
MAIN_TOPICS = 8
COMPARED_TOPICS = 8
CHARTED_TOPICS = 24
CHARTED_COMPLAINTS = 5  # the fewest
CHARTED_GROUPS = 5

Sentence = tuple[str, str, str]


class GroupView(NamedTuple):
    """All reviews, or one group's, with each topic's mentions. The most mentioned come first."""

    column: str | None
    name: str
    reviews: int
    lines: list[tuple[ReportTopic, list[Mention]]]
    is_cut: bool = False  # its rarest topics are left out

    def cut(self, lines: int) -> "GroupView":
        return self._replace(lines=self.lines[:lines], is_cut=len(self.lines) > lines)


def sample_sentences(mentions: Sequence[Mention], most: int, phrases: Sequence[tuple[str, int]]) -> list[Sentence]:
    """The surest for each of the first `phrases` that recur. Then those with the lowest hashes: a sample that favours
    neither early rows nor sure answers."""
    if len(mentions) < 2:  # as for most labels of a rare aspect
        return [mention.sentence() for mention in mentions]
    examples = []
    for key in [phrase_key(phrase) for phrase, count in phrases[:EXAMPLES] if count > 1]:
        having = [mention for mention in mentions if key in map(phrase_key, mention.opinions)]
        examples += heapq.nlargest(1, having, key=lambda mention: mention.score or 0)
    drawn = heapq.nsmallest(2 * most, mentions, key=lambda m: zlib.crc32(b"%d %d" % (m.review, m.start)))
    sentences: dict[Sentence, None] = {}
    for mention in examples + drawn:
        if len(sentences) < most:
            sentences[mention.sentence()] = None
    return list(sentences)


def list_main(ranked: dict[ReportTopic, list[int]], most: int) -> list[ReportTopic]:
    """The first topics. One that a single review raises is shown only where hardly any recurs."""
    return [topic for place, topic in enumerate(list(ranked)[:most]) if place < MAX_NAMED or len(ranked[topic]) > 1]


def as_json(data: dict[str, Any]) -> str:
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


@dataclass
class Page:
    tally: Tally

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.tally)

    @cached_property
    def groupings(self) -> list[Grouping]:
        return self.summary.groupings

    @cached_property
    def rankings(self) -> list[Ranking]:
        return self.summary.rankings

    @cached_property
    def trends(self) -> Trends | None:
        return self.summary.trends

    @cached_property
    def findings(self) -> list[str]:
        return [finding.text for finding in self.summary.findings]

    def list_views(self) -> list[GroupView]:
        topics = self.tally.topics
        views = [GroupView(None, "All", self.tally.size, [(topic, topic.mentions) for topic in topics])]
        for grouping in self.groupings:
            own = [
                GroupView(grouping.column, *group, []) for group in zip(grouping.names, grouping.sizes(), strict=True)
            ]
            for topic in topics:
                for group, mentions in split(topic.mentions, grouping.of_review).items():
                    own[group].lines.append((topic, mentions))
            views += [view._replace(lines=sorted(view.lines, key=lambda line: -len(line[1]))) for view in own]
        return views

    def describe_line(self, mentions: Sequence[Mention], sentences: int) -> dict[str, Any]:
        count = self.tally.count(mentions)
        by_label = [[mention for mention in mentions if mention.label == name] for name in self.tally.classes]
        phrases = [common_phrases(some, PHRASES) for some in by_label]
        return {
            "mentions": count.mentions,
            "reviews": count.reviews,
            "complaints": count.complaints,
            "praise": count.praise,
            "stars": count.stars,
            "negativity": self.tally.negativity(mentions),
            "phrases": phrases,
            "sentences": [
                sample_sentences(some, sentences, said) for some, said in zip(by_label, phrases, strict=True)
            ],
        }

    def describe_main(self, ranked: dict[ReportTopic, list[int]], label: str) -> list[dict[str, Any]]:
        """The first topics, and then all the opinions with no aspect word as one."""
        topics = list_main(ranked, MAIN_TOPICS)
        implicit = [mention for topic in self.tally.topics for mention in topic.mentions if mention.implicit]
        is_sum = any(mention.label == label for mention in implicit)
        return [
            {"name": topic.name, "implicit": topic.implicit, "isSum": topic not in topics}
            | self.describe_line(topic.mentions, SENTENCES_PER_LABEL)
            for topic in topics + [ReportTopic(NO_ASPECT, implicit, is_given=True)] * is_sum
        ]

    def describe_views(self, views: Sequence[GroupView], budget: int) -> dict[str, Any]:
        """In a large report each label of a line keeps fewer sentences, but always one."""
        topics = list(dict.fromkeys(topic for view in views for topic, _ in view.lines))
        numbers = {topic: number for number, topic in enumerate(topics)}

        def limit(part: Sequence[GroupView]) -> int:
            counts = (self.tally.count(mentions).mentions for view in part for _, mentions in view.lines)
            sizes = np.array([size for labels in counts for size in labels])
            return next((n for n in range(SENTENCES_PER_LABEL, 1, -1) if np.minimum(sizes, n).sum() <= budget), 1)

        def describe(view: GroupView, sentences: int) -> dict[str, Any]:
            lines = [{"topic": numbers[topic], **self.describe_line(some, sentences)} for topic, some in view.lines]
            return {
                "column": view.column,
                "name": view.name,
                "reviews": view.reviews,
                "isCut": view.is_cut,
                "lines": lines,
            }

        group_limit = limit(views[1:])
        return {
            "topics": [
                {
                    "name": topic.name,
                    "implicit": topic.implicit,
                    "spellings": count_spellings(topic.mentions)[:SPELLINGS],
                }
                for topic in topics
            ],
            "views": [describe(views[0], limit(views[:1])), *(describe(view, group_limit) for view in views[1:])],
        }

    def fit_views(self) -> tuple[dict[str, Any], list[str]]:
        """Return the views, with notes on what they leave to the table: small groups, and then rare aspects."""
        notes = [
            f"By {isolated(column)}: the {GROUPS_PER_PAGE} largest of {len(names):,} groups are shown, "
            f"and the rest as {OTHER_GROUPS}."
            for column, names, _ in self.tally.groupings
            if len(names) > GROUPS_PER_PAGE
        ]
        views = self.list_views()
        most = lines = max(len(view.lines) for view in views)
        while lines > 1 and sum(min(len(view.lines), lines) for view in views) > LINES_PER_PAGE:
            lines //= 2
        budget = SENTENCES_PER_PAGE
        while True:
            data = self.describe_views([view.cut(lines) for view in views], budget)
            if len(as_json(data)) <= PAGE_BYTES or lines == 1:
                break
            budget //= 2
            lines = lines if budget >= SENTENCES_PER_PAGE // 2 else max(lines // 2, 1)
        if lines < most:
            notes.append(f"Each view has its {lines:,} most mentioned aspects.")
        return data, [*notes, "The table beside the page has them all."] if notes else []

    def describe_groups(self, ranking: Ranking) -> dict[str, Any]:
        """With a column for the most common topics, and for those in which a group stands out."""
        complaints = self.tally.complaints
        more = [found for found in ranking.differences if found.is_more and found.kind == "complaint"]
        standing = {(s.group, s.topic): "talk" if s.is_talked_of else "complaints" for s in more}
        main = list_main(complaints, COMPARED_TOPICS)
        standouts = [standout.topic for standout in more if not standout.is_talked_of]
        chosen = list(dict.fromkeys([*main[: COMPARED_TOPICS // 2], *standouts, *main]))
        topics = sorted(chosen[:COMPARED_TOPICS], key=lambda topic: -len(complaints[topic]))
        column, names, of_review = ranking.grouping
        counts = [np.bincount(np.array(of_review)[complaints[topic]], minlength=len(names)) for topic in topics]
        rows = [
            score._asdict()
            | {"name": names[score.group], "counts": [int(count[score.group]) for count in counts]}
            | {"standsOut": [standing.get((score.group, topic)) for topic in topics]}
            for score in ranking.scores
        ]
        headings = [{"name": topic.name, "implicit": topic.implicit} for topic in topics]
        return {
            "column": column,
            "verdict": " ".join(finding.text for finding in self.summary.group_findings(ranking)),
            "topics": headings,
            "rows": rows,
        }

    def describe_trends(self, trends: Trends) -> dict[str, Any]:
        """A chart has the counts of all reviews, and of each of the largest groups of each column."""
        common = [topic for topic, reviews in self.tally.complaints.items() if len(reviews) >= CHARTED_COMPLAINTS]
        changed = [change.topic for change in trends.changes + trends.from_mix]
        topics = list(dict.fromkeys([None, *changed, *common[:MAIN_TOPICS]]))[:CHARTED_TOPICS]
        dated = trends.periods >= 0
        series: list[tuple[str | None, str, Any]] = [(None, "All", dated)]
        for grouping in self.tally.groupings:
            column, names, of_review = grouping.largest(CHARTED_GROUPS, OTHER_GROUPS)
            series += [(column, name, dated & (np.array(of_review) == group)) for group, name in enumerate(names)]

        def describe(topic: ReportTopic | None) -> dict[str, Any]:
            reviews = trends.reviews_of(topic)
            return {
                "title": name_complaints(topic),
                "counts": [trends.count_by_period(reviews[chosen[reviews]]).tolist() for _, _, chosen in series],
                "expected": trends.expected(topic).round(2).tolist() if self.tally.groupings else None,
            }

        return {
            "period": trends.timeline.period,
            "periods": trends.timeline.names,
            "tested": len(self.tally.tested("complaint")),
            "changes": [finding.text for finding in self.summary.trend_findings],
            "fromMix": [],
            "series": [
                {"column": column, "name": name, "reviews": trends.count_by_period(chosen).tolist()}
                for column, name, chosen in series
            ],
            "charts": list(map(describe, topics)),
        }

    def describe(self) -> dict[str, Any]:
        tally = self.tally
        views, notes = self.fit_views()
        return {
            "notes": notes,
            "reviews": tally.size,
            "stars": tally.mean_stars(range(tally.size)),
            "thin": MIN_REVIEWS,
            "classes": tally.classes,
            "negative": tally.classes.index(tally.negative),
            "positive": tally.classes.index(tally.positive),
            "findings": self.findings,
            "complaints": self.describe_main(tally.complaints, tally.negative),
            "praise": self.describe_main(tally.praise, tally.positive),
            "groups": list(map(self.describe_groups, self.rankings)),
            "trends": self.describe_trends(self.trends) if self.trends else None,
            **views,
        }


def render(data: dict[str, Any]) -> str:
    """Return the web page. Users' words are in it only as JSON, and its policy lets only its own script run."""
    folder = files(__package__).joinpath("web")
    parts = {
        "css": folder.joinpath("page.css").read_text("utf-8"),
        "js": '"use strict";\n' + "\n".join(folder.joinpath(f"{name}.js").read_text("utf-8") for name in SCRIPTS),
    }
    digests = {
        f"{kind}_digest": base64.b64encode(hashlib.sha256(part.encode()).digest()).decode()
        for kind, part in parts.items()
    }
    return Template(folder.joinpath("page.html").read_text("utf-8")).substitute(parts | digests, data=as_json(data))
