"""Runs the report's statistics once, for the page, the findings and the JSON output."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from absc.reporting.findings import list_main_findings
from absc.reporting.group_findings import list_group_findings
from absc.reporting.group_names import OTHER_GROUPS
from absc.reporting.groups import Ranking, rank_groups
from absc.reporting.selection import Finding
from absc.reporting.table import COST_COLUMNS, describe_cost, describe_share
from absc.reporting.tally import KINDS, Grouping, Kind, Tally
from absc.reporting.timeline import Timeline
from absc.reporting.topics import ReportTopic
from absc.reporting.trend_findings import list_trend_findings
from absc.reporting.trends import Change, Trends

MAX_GROUPS = 100  # of a column, beyond which the smallest count as one
DIFFERENCES_IN_FINDINGS: dict[Kind, int] = {"complaint": 3, "praise": 2}
DIFFERENCES_IN_SECTION: dict[Kind, int] = {"complaint": 10, "praise": 5, "request": 5}


def change_as_dict(change: Change, timeline: Timeline) -> dict[str, Any]:
    column, group = change.group or (None, None)
    return {
        "topic": change.topic.name if change.topic else None,
        "group": group,
        "group_by": column,
        "direction": change.direction,
        "from": timeline.names[change.periods.first],
        "until": None if change.is_lasting else timeline.names[change.periods.last],
        "share": round(change.during.share, 4),
        "baseline_share": round(change.before.share, 4),
        "reviews": change.during.reviews,
        "baseline_reviews": change.before.reviews,
        "rests_on_few": change.rests_on_few,
    }


@dataclass
class Summary:
    """Everything that the report concludes from a `Tally`."""

    tally: Tally

    @cached_property
    def groupings(self) -> list[Grouping]:
        return [grouping.largest(MAX_GROUPS, OTHER_GROUPS) for grouping in self.tally.groupings]

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [rank_groups(self.tally, grouping) for grouping in self.groupings]

    @cached_property
    def trends(self) -> Trends | None:
        return Trends(self.tally, self.tally.timeline, self.groupings) if self.tally.timeline else None

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings that the page opens with."""
        findings = list_main_findings(self.tally)
        for ranking in self.rankings:
            findings += list_group_findings(ranking, DIFFERENCES_IN_FINDINGS, names_column=True)
        return findings + (list_trend_findings(self.trends, is_brief=True) if self.trends else [])

    def group_findings(self, ranking: Ranking) -> list[Finding]:
        """Return the longer list that stands under the column's heading."""
        return list_group_findings(ranking, DIFFERENCES_IN_SECTION, names_column=False)

    @cached_property
    def trend_findings(self) -> list[Finding]:
        return list_trend_findings(self.trends, is_brief=False) if self.trends else []

    def topic_as_dict(self, topic: ReportTopic) -> dict[str, Any]:
        tally = self.tally
        shares = {f"{k}_share": describe_share(len(tally.by_kind(k).get(topic, ())), tally.size)[1] for k in KINDS}
        cost = dict(zip(COST_COLUMNS, describe_cost(tally.star_costs.get(topic)), strict=True))
        return {"topic": topic.name, **shares, **cost}

    def as_dict(self) -> dict[str, Any]:
        """Return what `absc report --json` prints."""
        tally, trends = self.tally, self.trends
        return {
            "reviews": tally.size,
            "findings": [finding.text for finding in self.findings],
            "coverage": None if tally.coverage is None else round(tally.coverage, 4),
            "topics": list(map(self.topic_as_dict, dict.fromkeys([*tally.priorities, *tally.topics]))),
            "changes": [change_as_dict(change, trends.timeline) for change in trends.changes] if trends else [],
            "mix_changes": [change_as_dict(change, trends.timeline) for change in trends.from_mix] if trends else [],
        }
