"""The accuracy and robustness that the project aims at with roberta-base, against what is measured."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from absc.studies.comparing import Row
from absc.studies.writing import difference, mean

HEADER = ("Score", "Best syntax model", "Measured", "From our baseline", "Target", "Published", "Outcome")


class Goal(NamedTuple):
    dataset: str
    metric: str
    published: float
    target: float | None = None  # None asks for more than the published score


GOALS = (
    Goal("laptop14", "accuracy", 85.0, 84.0),
    Goal("rest14", "accuracy", 89.7, 88.0),
    Goal("twitter", "accuracy", 77.5, 75.0),
    Goal("mams", "accuracy", 85.0, 84.5),
    Goal("laptop14", "ars", 60.8),
    Goal("rest14", "ars", 66.2),
)


def outcome(goal: Goal, score: float) -> str:
    """Judged at the one decimal that the goals have."""
    gap = round(round(100 * score, 1) - (goal.published if goal.target is None else goal.target), 1)
    return "Met" if gap > 0 or (gap == 0 and goal.target is not None) else f"**Missed** by {abs(gap):.1f}"


def goal_rows(rows: Sequence[Row], goals: Sequence[Goal] = GOALS) -> Iterator[tuple[str, ...]]:
    """From a study's rows. Runs with extra data do not count."""
    syntax = [row for row in rows if row["variant"] != "baseline" and not row.get("extra_data")]
    for goal in goals:
        name = goal.dataset + ", ARS" * (goal.metric == "ars")
        aims = f"above {goal.published}" if goal.target is None else str(goal.target), str(goal.published)
        if measured := [row for row in syntax if row["dataset"] == goal.dataset and goal.metric in row]:
            best = max(measured, key=lambda row: row[goal.metric])
            ours = best["variant"], mean(best, goal.metric), difference(best, goal.metric)
            yield name, *ours, *aims, outcome(goal, best[goal.metric])
        else:
            yield name, "", "", "", *aims, "Not measured"
