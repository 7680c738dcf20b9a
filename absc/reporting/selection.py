"""A finding, and the reviews that it is about."""

from typing import Literal, NamedTuple

from absc.reporting.tally import Group, Kind
from absc.reporting.timeline import PeriodRange
from absc.reporting.topics import ReportTopic


class Selection(NamedTuple):
    """The reviews with a mention of one kind. Each field that is not None narrows them."""

    kind: Kind
    topic: ReportTopic | None = None
    group: Group | None = None
    periods: PeriodRange | None = None


class Finding(NamedTuple):
    """One of the report's answers.

    Args:
        selection: The reviews that it opens. They are the first share in `text`, among the reviews of the selection's
            group and periods.
    """

    section: Literal["fix", "requests", "totals", "praise", "groups", "trends"]
    text: str
    selection: Selection | None = None
