"""Makes the report's page: the findings and statistics as JSON, the packed reviews, and the scripts that draw them."""

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from string import Template
from typing import Any

from absc.reporting.cells import isolated, visible_words, without_invisible
from absc.reporting.groups import Ranking
from absc.reporting.mentions import Review
from absc.reporting.page_reviews import MAIN_TOPICS, PackedReviews
from absc.reporting.selection import Finding
from absc.reporting.sentences import typical_mention
from absc.reporting.significance import MIN_REVIEWS
from absc.reporting.summary import Summary
from absc.reporting.tally import KINDS, Kind, Tally
from absc.reporting.topics import ReportTopic
from absc.reporting.trends import Trends
from absc.reporting.wording import stars

SCRIPTS = ("store", "search", "address", "elements", "reviews", "findings", "themes", "groups", "trends", "page")
DATA_BYTES = 9_000_000  # with its scripts, the page stays under the 10 MB that mail servers commonly take
TEXTS_SHARE = 0.1  # of DATA_BYTES, which the texts get even if the counts of a huge report need it all
NO_GROUP = -1


def as_json(data: dict[str, Any]) -> str:
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


@dataclass
class Page:
    """The data of a report's page. The scripts make every count themselves, and get only what needs statistics."""

    summary: Summary
    reviews: Sequence[Review]

    @property
    def tally(self) -> Tally:
        return self.summary.tally

    @cached_property
    def packed(self) -> PackedReviews:
        return PackedReviews(self.summary, self.reviews)

    def refer_to_topic(self, topic: ReportTopic | None) -> int | str | None:
        """Return the topic's number, or its name among the `MENTION_SETS` of `web/store.js`."""
        sets = {self.tally.bare_verdicts: "verdict", self.tally.unthemed: "unthemed"}
        return None if topic is None else sets.get(topic) or self.packed.topic_numbers[topic]

    def refer_to_group(self, group: tuple[str, str] | None) -> list[int]:
        """Return the group's number in its own column, and `NO_GROUP` for each other column."""
        return [
            grouping.names.index(group[1]) if group and group[0] == grouping.column else NO_GROUP
            for grouping in self.summary.groupings
        ]

    def describe_findings(self, findings: Sequence[Finding]) -> list[dict[str, Any]]:
        return [
            {
                "section": section,
                "text": text,
                "selection": selection
                and {
                    "kind": selection.kind,
                    "topic": self.refer_to_topic(selection.topic),
                    "groups": self.refer_to_group(selection.group),
                    "periods": selection.periods,
                },
            }
            for section, text, selection in findings
        ]

    def describe_costs(self) -> dict[int, Any]:
        return {
            self.packed.topic_numbers[topic]: {
                "stars": round(cost.stars, 4),
                "range": [round(cost.low, 4), round(cost.high, 4)],
                "text": stars(cost.stars),
                "rangeText": f"{stars(cost.low)} to {stars(cost.high)}",
            }
            for topic, cost in self.tally.star_costs.items()
        }

    def describe_typical(self, kind: Kind) -> dict[Any, tuple[int, str]]:
        """Return the typical passage of each main topic, with the number of its review."""
        typical = {}
        for topic in [*list(self.tally.by_kind(kind))[:MAIN_TOPICS], self.tally.bare_verdicts]:
            if mentions := self.tally.of_kind(topic.mentions, kind):
                mention = typical_mention(mentions)
                passage = visible_words(mention.text[slice(*mention.passage())])
                typical[self.refer_to_topic(topic)] = mention.review, passage
        return typical

    def describe_verdicts(self, ranking: Ranking, kind: Kind) -> dict[int, list[str]]:
        """Return each group's verdict on each tested topic. "talked more" and "talked less" are `is_talked_of`."""
        talked_of = {(found.kind, found.topic, found.group) for found in ranking.differences if found.is_talked_of}
        return {
            self.packed.topic_numbers[topic]: [
                ("talked " if (kind, topic, group) in talked_of else "") + ranking.verdict(kind, topic, group)
                for group in range(len(ranking.grouping.names))
            ]
            for topic in self.tally.tested(kind)
        }

    def describe_groups(self, ranking: Ranking) -> dict[str, Any]:
        return {
            "column": ranking.grouping.column,
            "names": ranking.grouping.names,
            "order": [score.group for score in ranking.scores],
            "findings": self.describe_findings(self.summary.group_findings(ranking)),
            "verdicts": {kind: self.describe_verdicts(ranking, kind) for kind in KINDS},
        }

    def describe_trends(self, trends: Trends) -> dict[str, Any]:
        changes = [
            {
                "topic": self.refer_to_topic(change.topic),
                "groups": self.refer_to_group(change.group),
                "direction": change.direction,
                "periods": change.periods,
                "isLasting": change.is_lasting,
                "restsOnFew": change.rests_on_few,
            }
            for change in trends.changes
        ]
        return {
            "period": trends.timeline.period,
            "periods": trends.timeline.names,
            "findings": self.describe_findings(self.summary.trend_findings),
            "changes": changes,
        }

    def note_groups(self) -> list[str]:
        return [
            f"By {isolated(shown.column)}: the {len(shown.names) - 1} largest of {len(whole.names):,} groups are "
            f"shown, and the rest as {shown.names[-1]}. The table beside the page has them all."
            for whole, shown in zip(self.tally.groupings, self.summary.groupings, strict=True)
            if shown.names != whole.names
        ]

    def describe(self) -> dict[str, Any]:
        """Return the page's data. The texts get the room that the rest leaves, and a note says if some are left out."""
        summary, tally = self.summary, self.tally
        data: dict[str, Any] = {
            "notes": self.note_groups(),
            "reviews": tally.size,
            "stars": tally.mean_stars(range(tally.size)),
            "minReviews": MIN_REVIEWS,
            "hasThemes": tally.has_themes,
            "hasRequests": any(mention.request for mention in tally.mentions),
            "textColumns": list(map(without_invisible, self.packed.text_columns)),
            "findings": self.describe_findings(summary.findings),
            "priorities": list(map(self.refer_to_topic, tally.priorities)),
            "costs": self.describe_costs(),
            "typical": {kind: self.describe_typical(kind) for kind in KINDS},
            "groups": list(map(self.describe_groups, summary.rankings)),
            "trends": summary.trends and self.describe_trends(summary.trends),
            "counts": self.packed.pack_counts(),
        }
        room = max(DATA_BYTES - len(as_json(data)), int(TEXTS_SHARE * DATA_BYTES))
        data["texts"], held = self.packed.pack_texts(room)
        if held < tally.size:
            data["notes"].append(
                f"The page has room for the text of {held:,} of the {tally.size:,} reviews. Its figures count all "
                "reviews, but its search covers only those."
            )
        return data


def render(data: dict[str, Any]) -> str:
    """Return the web page. Users' words are in it only as data, and its policy lets only its own script run."""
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
