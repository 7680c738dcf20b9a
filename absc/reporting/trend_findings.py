"""The findings on changes over time."""

from collections.abc import Sequence

from absc.reporting.cells import isolated
from absc.reporting.selection import Finding, Selection
from absc.reporting.significance import MIN_REVIEWS, MIN_TOPIC_REVIEWS
from absc.reporting.timeline import PeriodRange, Timeline
from absc.reporting.trends import Change, Trends
from absc.reporting.wording import MAX_NAMED, list_names, name_complaints, name_group, name_of, percent, points, say_few

MAX_USEFUL_RISE = 0.5  # a group in which only a larger rise would show is too small to give a figure for


def name_period(timeline: Timeline, index: int) -> str:
    return f"the week of {timeline.names[index]}" if timeline.period == "week" else timeline.names[index]


def name_range(timeline: Timeline, periods: PeriodRange) -> str:
    first, last = (name_period(timeline, index) for index in periods)
    return f"in {first}" if first == last else f"from {first} to {last}"


def list_caveats(change: Change, timeline: Timeline) -> list[str]:
    caveats = []
    if change.rests_on_few:
        caveats.append(say_few(change.during, change.before))
    if change.after and change.after.reviews < MIN_REVIEWS:
        caveats.append(f"Its end rests on few reviews: {change.after.hits} of {change.after.reviews}.")
    if change.likely_starts.first < change.likely_starts.last:
        caveats.append(f"It may have begun at any time {name_range(timeline, change.likely_starts)}.")
    if change.group and change.is_lasting and change.periods.last < len(timeline.names) - 1:
        caveats.append(f"That group's reviews end in {name_period(timeline, change.periods.last)}.")
    adjusted = change.adjusted_difference
    if not abs(adjusted) / 2 <= change.sign * change.difference <= 2 * abs(adjusted):
        caveats.append(f"At the same mix of groups, it is {'up' if adjusted > 0 else 'down'} by {points(adjusted)}.")
    return caveats


def describe_change(change: Change, previous: Change | None, timeline: Timeline, *remarks: str) -> Finding:
    """Describe a change that is listed after `previous`."""
    then = "then " if previous and change.follows(previous) else ""
    subject = name_complaints(change.topic) + (f", {name_group(change.group)}," if change.group else "")
    verb = change.direction if change.is_lasting else {"rose": "peaked", "fell": "dipped"}[change.direction]
    when = name_range(timeline, change.periods)
    if change.is_lasting and change.periods.first < change.periods.last:
        when = f"from {name_period(timeline, change.periods.first)} on"
    baseline = "before" if change.is_first else name_range(timeline, change.baseline)
    text = (
        f"{subject} {then}{verb} {when}: {percent(change.during.share)} of "
        f"{'its ' if change.group else ''}reviews, against {percent(change.before.share)} {baseline}"
    )
    text += "." if change.after is None else f" and {percent(change.after.share)} after."
    selection = Selection("complaint", change.topic, change.group, change.periods)
    return Finding("trends", " ".join([text, *list_caveats(change, timeline), *remarks]), selection)


def describe_changes(changes: Sequence[Change], timeline: Timeline, *remarks: str) -> list[Finding]:
    pairs = zip(changes, [None, *changes], strict=False)
    return [describe_change(change, previous, timeline, *remarks) for change, previous in pairs]


def describe_mix(trends: Trends) -> list[Finding]:
    columns = list_names([isolated(grouping.column) for grouping in trends.tally.groupings])
    remark = f"The changing mix of {columns} can account for that."
    return describe_changes(trends.from_mix, trends.timeline, remark)


def describe_no_change(trends: Trends) -> Finding:
    if trends.changes:
        return Finding("trends", "No rise or fall rests on enough reviews to rely on.")
    if trends.from_mix:
        return Finding("trends", "No complaint rose or fell by more than chance within the groups.")
    if trends.tally.tested("complaint"):
        return Finding("trends", "No complaint rose or fell by more than chance.")
    noun = "theme" if trends.tally.has_themes else "topic"
    text = f"No {noun} has the {MIN_TOPIC_REVIEWS} complaints that it takes to test for a rise or a fall."
    return Finding("trends", text)


def describe_sensitivity(trends: Trends) -> Finding:
    """Say how large a change could have been missed."""
    overall, *in_groups = trends.sensitivities
    if overall.rise is None:
        return Finding("trends", "Too few reviews can be compared over time, so even a large change could be missed.")
    subject = f"complaints about {name_of(overall.topic)}" if overall.topic else "reviews with any complaint"
    text = f"For {subject}, a rise of under {points(overall.rise)} could have been missed"
    for _, group, rise in in_groups:
        if group and rise is not None and rise <= MAX_USEFUL_RISE:
            text += f", and so could one of under {points(rise)} {name_group(group)}, the smallest group tested"
        else:
            text += ", and so could almost any within the smallest groups"
    return Finding("trends", f"{text}. A change near the first or last period must be larger still to show.")


def list_trend_findings(trends: Trends, *, is_brief: bool) -> list[Finding]:
    """Describe the changes. The brief list, for the top of the page, has only the clearest."""
    if len(trends.timeline.names) == 1:
        return [
            Finding("trends", f"All dated reviews are from one {trends.timeline.period}, so there is no trend to show.")
        ]
    changes = describe_changes(trends.changes, trends.timeline)
    if is_brief and len(changes) > MAX_NAMED + 1:
        changes[MAX_NAMED:] = [Finding("trends", f"{len(changes) - MAX_NAMED} more changes are under Trends.")]
    if all(change.rests_on_few for change in trends.changes):
        changes.insert(0, describe_no_change(trends))
    elif is_brief:
        return changes
    return [*changes, *describe_mix(trends)[: MAX_NAMED if is_brief else None], describe_sensitivity(trends)]
