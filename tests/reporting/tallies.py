"""Builds the input of the report's statistics straight from arrays, which is fast enough for simulations."""

import csv

import numpy as np
from helpers import CASES

from absc.reporting.mentions import Mention
from absc.reporting.summary import Summary
from absc.reporting.tally import Grouping, Tally
from absc.reporting.timeline import Timeline
from absc.reporting.topics import gather

QUARTERS = [f"{year}-Q{quarter}" for year in range(2014, 2026) for quarter in range(1, 5)]
VERDICT = "worst app"


def summarize(complaints, *, praise=(), requests=(), ratings=None, groups=(), periods=None):
    """Summarize reviews with themes.

    `complaints`, `praise` and `requests` give each theme a truth value for each review. The theme None stands for
    mentions with no theme, and VERDICT for bare verdicts. `periods` are indices of QUARTERS.
    """
    mentions = []
    for label, themes in (("negative", complaints), ("positive", praise), ("neutral", requests)):
        for name, is_said in dict(themes).items():
            size, text, is_verdict = len(is_said), name or "odd", name == VERDICT
            fields = {"theme": None if is_verdict else name, "is_verdict": is_verdict, "request": label == "neutral"}
            mentions += [Mention(review, label, text, 0, 3, **fields) for review in np.flatnonzero(is_said).tolist()]
    tally = Tally(
        gather(mentions),
        ["negative", "neutral", "positive"],
        [None] * size if ratings is None else list(ratings),
        [Grouping.from_cells(column, list(map(str, cells))) for column, cells in dict(groups).items()],
        None if periods is None else Timeline("quarter", QUARTERS[: max(periods) + 1], list(periods)),
        mentions=mentions,
        has_themes=True,
    )
    return Summary(tally)


def expand(cells):
    """Turn (group, period, complaints, reviews) into the group, the period and the complaint of each review."""
    rows = [(group, period, number < count) for group, period, count, size in cells for number in range(size)]
    return [np.array(column) for column in zip(*rows, strict=True)]


def read_case(name):
    """Return the cells of a file of counts in tests/cases."""
    with (CASES / name).open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [(r["group"], QUARTERS.index(r["quarter"]), int(r["complaints"]), int(r["reviews"])) for r in rows]


def texts(summary, section):
    return [finding.text for finding in summary.findings if finding.section == section]
