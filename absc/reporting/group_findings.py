"""The findings on the groups of one column."""

from collections.abc import Mapping

from absc.reporting.cells import isolated
from absc.reporting.groups import GroupDifference, Ranking
from absc.reporting.selection import Finding, Selection
from absc.reporting.significance import MIN_REVIEWS
from absc.reporting.tally import Grouping, Kind
from absc.reporting.topics import ReportTopic
from absc.reporting.wording import list_names, name_of, percent, say_few

DIFFERENCE_WORDS = {
    "complaint": ("more complaints about", "fewer complaints about"),
    "praise": ("more praise for", "less praise for"),
    "request": ("more requests about", "fewer requests about"),
}


def describe_ranking(ranking: Ranking, lead: str) -> Finding:
    grouping = ranking.grouping
    names = list(map(isolated, grouping.names))

    def without_worst(text: str) -> Finding:
        return Finding("groups", f"{lead}{text}" if lead else text.capitalize())

    if len(names) == 1:
        return without_worst("all reviews are in one group.")
    if all(score.reviews < MIN_REVIEWS for score in ranking.scores):
        return without_worst(f"no group has the {MIN_REVIEWS} reviews that it takes to compare them.")
    if not ranking.tested:
        return without_worst(f"no named group has {MIN_REVIEWS} reviews and as many others to compare them with.")
    if not ranking.worst:
        return without_worst("no group has more complaints per review than the rest, beyond chance.")
    worst, *close = ranking.worst
    text = (
        f"{lead}{names[worst.group]} has the most complaints, {worst.mean:.2f} per review against "
        f"{ranking.mean_elsewhere:.2f} for the rest."
    )
    if close:
        text += f" Within chance of it: {list_names([names[score.group] for score in close])}."
    return Finding("groups", text, Selection("complaint", group=(grouping.column, grouping.names[worst.group])))


def describe_difference(difference: GroupDifference, grouping: Grouping, lead: str) -> Finding:
    group, kind, topic, inside, elsewhere, is_talked_of = difference
    more, less = DIFFERENCE_WORDS[kind]
    others = isolated(grouping.names[1 - group]) if len(grouping.names) == 2 else "the rest"
    text = (
        f"{lead}{isolated(grouping.names[group])} has {more if difference.is_more else less} "
        f"{name_of(topic)}, in {percent(inside.share)} of its reviews against {percent(elsewhere.share)} for {others}."
    )
    if difference.rests_on_few:
        text += f" {say_few(inside, elsewhere)}"
    if is_talked_of:
        opposite = "complaints go" if kind == "praise" else "praise goes"
        often = "more often" if difference.is_more else "less often"
        text += f" Its {opposite} the same way, so the subject may just come up {often}."
    return Finding("groups", text, Selection(kind, topic, (grouping.column, grouping.names[group])))


def list_group_findings(ranking: Ranking, most: Mapping[Kind, int], *, names_column: bool) -> list[Finding]:
    """Name the worst group, and then the largest differences of each kind, with one for each topic."""
    largest: dict[tuple[Kind, ReportTopic], GroupDifference] = {}
    for difference in sorted(ranking.differences, key=lambda found: not found.is_more):  # "more" is the plainer telling
        largest.setdefault((difference.kind, difference.topic), difference)
    chosen = sorted(largest.values(), key=lambda found: found.rank)
    lead = f"By {isolated(ranking.grouping.column)}: " if names_column else ""
    findings = [describe_ranking(ranking, lead)]
    for kind, count in most.items():
        of_kind = [found for found in chosen if found.kind == kind]
        findings += [describe_difference(found, ranking.grouping, lead) for found in of_kind[:count]]
    return findings
