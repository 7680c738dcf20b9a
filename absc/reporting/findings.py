"""The report's answers, as sentences."""

from collections.abc import Iterable, Sequence

from absc.reporting.cells import isolated
from absc.reporting.chance import THIN
from absc.reporting.groups import Ranking
from absc.reporting.phrases import JUDGEMENTS, common_phrases, phrase_key
from absc.reporting.tally import FEWEST_COMPLAINTS, Tally
from absc.reporting.topics import ReportTopic
from absc.reporting.trends import Change, Trends

NAMED = 3  # the most entries of a list in one sentence
REASONS = 5


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def quoted(name: str) -> str:
    return f"\u201c{isolated(name)}\u201d"


def name_of(topic: ReportTopic) -> str:
    return quoted(topic.name) if topic.implicit else isolated(topic.name)


def list_names(names: Sequence[str], most: int = NAMED) -> str:
    shown = list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def describe_main(tally: Tally, ranked: dict[ReportTopic, list[int]], label: str) -> str:
    """The first topics with their shares of reviews, and with the phrases that recur."""
    parts = []
    for topic in list(ranked)[:NAMED]:
        mentions = [] if topic.implicit else [mention for mention in topic.mentions if mention.label == label]
        phrases = ", ".join(quoted(phrase) for phrase, count in common_phrases(mentions, 2) if count > 1)
        share = percent(len(ranked[topic]) / tally.size)
        parts.append(f"{name_of(topic)} ({share}: {phrases})" if phrases else f"{name_of(topic)} ({share})")
    return list_names(parts)


def list_reasons(tally: Tally) -> list[str]:
    """The phrases that recur in complaints, and that do more than judge."""
    negative = [mention for topic in tally.complaints for mention in topic.mentions if mention.label == tally.negative]
    vague = set(map(phrase_key, JUDGEMENTS))
    said = common_phrases(negative, REASONS + len(vague))
    telling = [(phrase, count) for phrase, count in said if count > 1 and phrase_key(phrase) not in vague]
    return [f"{quoted(phrase)} ({percent(count / tally.size)})" for phrase, count in telling[:REASONS]]


def describe_totals(tally: Tally) -> Iterable[str]:
    complaining = percent((tally.complaint_counts > 0).mean())
    if tally.complaints:
        main = describe_main(tally, tally.complaints, tally.negative)
        yield f"{complaining} of the reviews have a complaint. The most common: {main}."
        if reasons := list_reasons(tally):
            yield f"Whatever they are about, complaints most often say {', '.join(reasons)}."
    else:
        yield "No complaint was found."
    if tally.praise:
        yield f"The most common praise: {describe_main(tally, tally.praise, tally.positive)}."


def describe_ranking(ranking: Ranking, most: int = NAMED) -> str:
    column, names = isolated(ranking.grouping.column), list(map(isolated, ranking.grouping.names))
    if len(names) == 1:
        return f"By {column}: all reviews are in one group."
    if all(score.reviews < THIN for score in ranking.scores):
        return f"By {column}: no group has {THIN} reviews, so they are too thin to rank."
    if not ranking.worst:
        text = f"By {column}: no group has more complaints per review than the rest, beyond chance."
    else:
        worst, *close = ranking.worst
        text = (
            f"By {column}: {names[worst.group]} has the most complaints, {worst.mean:.2f} per review against "
            f"{ranking.mean_elsewhere:.2f} for the rest."
        )
        if close:
            text += f" Within chance of it: {list_names([names[score.group] for score in close])}."
    standouts = [
        f"{name_of(topic)} for {names[group]} ({percent(share)} of its reviews against {percent(elsewhere)})"
        for group, topic, share, elsewhere, is_talked_of in ranking.standouts
        if not is_talked_of
    ]
    return f"{text} Complained of more than elsewhere: {list_names(standouts, most)}." if standouts else text


def name_complaints(topic: ReportTopic | None) -> str:
    if topic is None:
        return "Reviews with any complaint"
    return f"Complaints {'that say' if topic.implicit else 'about'} {name_of(topic)}"


def describe_change(change: Change, trends: Trends) -> str:
    period, names, _ = trends.timeline

    def name(index: int) -> str:
        return f"the week of {names[index]}" if period == "week" else names[index]

    first, last = map(name, change.window)
    subject = name_complaints(change.topic)
    if change.group:
        subject += ", where {} is {},".format(*map(isolated, change.group))
    inside, outside = percent(change.inside), percent(change.outside)
    is_up = change.is_up
    is_lasting = change.window.last == len(names) - 1
    if is_lasting:
        verb, when = "rose" if is_up else "fell", f"from {first} on"
    else:
        verb, when = "peaked" if is_up else "dipped", f"from {first} to {last}"
    when = f"in {first}" if first == last else when
    others = "before" if is_lasting else "otherwise"
    if change.since is not None:
        verb, others = f"then {verb}", f"otherwise since {name(change.since)}"
    return f"{subject} {verb} {when}: {inside} of reviews, against {outside} {others}."


def is_part_of(change: Change, whole: Change) -> bool:
    """Whether a change within a group goes the same way as one among all reviews, at about the same time."""
    overlaps = change.window.first <= whole.window.last and whole.window.first <= change.window.last
    return change.topic is whole.topic and change.is_up == whole.is_up and overlaps


def in_order(changes: Sequence[Change]) -> list[Change]:
    """The clearest comes first, with any later turn after it. A topic says more than their sum does."""
    firsts = {(change.topic, change.group): change.p_value for change in changes if change.since is None}
    return sorted(changes, key=lambda c: (c.topic is None, firsts.get((c.topic, c.group), c.p_value), c.since or 0))


def list_changes(trends: Trends) -> list[str]:
    alone = [change for change in trends.within_groups if not any(is_part_of(change, c) for c in trends.overall)]
    sentences = []
    for change in in_order(trends.overall + alone):
        sentence = describe_change(change, trends)
        parts = [] if change.group else [part.group for part in trends.within_groups if is_part_of(part, change)]
        if parts:
            groups = [" ".join(map(isolated, group)) for group in parts if group]
            sentence += f" It shows clearly for {list_names(groups)}."
        sentences.append(sentence)
    return sentences


def describe_mix(trends: Trends) -> list[str]:
    columns = list_names([isolated(grouping.column) for grouping in trends.tally.groupings])
    return [
        f"{describe_change(change, trends)} The changing mix of {columns} can account for that."
        for change in trends.from_mix
    ]


def describe_no_change(trends: Trends) -> str:
    if trends.from_mix:
        return "No complaint rose or fell by more than chance within the groups."
    if trends.tally.tested:
        return "No complaint rose or fell by more than chance."
    return f"No topic has the {FEWEST_COMPLAINTS} complaints that it takes to test for a rise or a fall."


def describe_trends(trends: Trends) -> list[str]:
    if len(trends.timeline.names) == 1:
        return [f"All dated reviews are from one {trends.timeline.period}, so there is no trend to show."]
    if not (changes := list_changes(trends)):
        return [describe_no_change(trends), *describe_mix(trends)[:NAMED]]
    more = [f"{len(changes) - NAMED} more changes are under Trends."] if len(changes) > NAMED + 1 else []
    return changes[:NAMED] + more if more else changes


def list_findings(tally: Tally, rankings: Sequence[Ranking], trends: Trends | None) -> list[str]:
    return [*describe_totals(tally), *map(describe_ranking, rankings), *(describe_trends(trends) if trends else ())]
