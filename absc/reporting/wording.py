"""Writes figures and names for the report's sentences."""

import math
from collections.abc import Sequence

from absc.reporting.cells import isolated
from absc.reporting.significance import Counted
from absc.reporting.tally import Group
from absc.reporting.topics import ReportTopic

MAX_NAMED = 3  # the most entries of a list that the findings spell out


def percent(share: float) -> str:
    """Write a share with halves rounded up, as the page's scripts do."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0 < share < 0.0995:
        return f"{math.floor(share * 1000 + 0.5) / 10:.1f}%"
    return f"{math.floor(share * 100 + 0.5)}%"


def points(difference: float) -> str:
    """Write the size of a difference between two shares."""
    return percent(abs(difference)).replace("%", " percentage points")


def stars(value: float) -> str:
    """Write a cost in stars. Most costs are a few hundredths, which take a third decimal to tell apart."""
    return f"{value:z.3f}" if abs(value) < 0.0995 else f"{value:z.2f}"


def say_few(*sides: Counted) -> str:
    """Say that a comparison rests on few reviews, and give its counts."""
    return f"That rests on few reviews: {', against '.join(f'{hits:,} of {reviews:,}' for hits, reviews in sides)}."


def quoted(name: str) -> str:
    return f"\u201c{isolated(name)}\u201d"


def name_of(topic: ReportTopic) -> str:
    """Name a topic. A theme's name and an opinion are the reviewers' words, so they stand in quotation marks."""
    return quoted(topic.name) if topic.is_theme or topic.implicit else isolated(topic.name)


def name_complaints(topic: ReportTopic | None) -> str:
    if topic is None:
        return "Reviews with any complaint"
    return f"Complaints {'that say' if topic.implicit else 'about'} {name_of(topic)}"


def name_group(group: Group) -> str:
    return "where {} is {}".format(*map(isolated, group))


def list_names(names: Sequence[str], most: int = MAX_NAMED) -> str:
    shown = list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
