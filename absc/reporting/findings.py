"""The findings on all reviews: what to fix first, what people ask for, how many complain, and what they praise."""

from collections import Counter
from collections.abc import Iterator

from absc.reporting.phrases import common_phrases
from absc.reporting.selection import Finding, Selection
from absc.reporting.significance import MIN_TOPIC_REVIEWS
from absc.reporting.tally import Kind, Tally
from absc.reporting.topics import ReportTopic
from absc.reporting.wording import name_of, percent, quoted, stars

FIX_LEADS = ("Fix first", "Fix second", "Fix third")
REQUEST_LEADS = ("Most asked for", "Also asked for")
PRAISE_LEADS = ("Most praised", "Also praised")
PHRASES = 2
MAX_EXAMPLE_LENGTH = 40  # in characters


def describe_topic(tally: Tally, kind: Kind, topic: ReportTopic) -> str:
    """Name a topic with its share. An aspect such as "app" says little alone, so its recurring phrases go with it."""
    is_self_explaining = tally.has_themes or topic.implicit or kind == "request"
    mentions = [] if is_self_explaining else tally.of_kind(topic.mentions, kind)
    phrases = ", ".join(quoted(phrase) for phrase, count in common_phrases(mentions, PHRASES) if count > 1)
    name = f"{name_of(topic)} ({phrases})" if phrases else name_of(topic)
    count = len(tally.by_kind(kind)[topic])
    few = f" (only {count} of {tally.size:,})" if count < MIN_TOPIC_REVIEWS else ""
    return f"{name}, in {percent(count / tally.size)} of the reviews{few}."


def describe_priorities(tally: Tally) -> Iterator[Finding]:
    for lead, topic in zip(FIX_LEADS, tally.priorities, strict=False):
        text = f"{lead}: {describe_topic(tally, 'complaint', topic)}"
        if cost := tally.star_costs.get(topic):
            interval = f"95% interval: {stars(cost.low)} to {stars(cost.high)}"
            if cost.is_clear:
                text += f" It costs the mean rating {stars(cost.stars)} stars ({interval})."
            else:
                text += f" It has no clear cost in stars ({interval})."
        yield Finding("fix", text, Selection("complaint", topic))


def describe_requests(tally: Tally) -> Iterator[Finding]:
    for lead, topic in zip(REQUEST_LEADS, tally.requests, strict=False):
        yield Finding("requests", f"{lead}: {describe_topic(tally, 'request', topic)}", Selection("request", topic))
    if not tally.requests and (asking := tally.reviews_of("request")):
        text = f"{percent(len(asking) / tally.size)} of the reviews ask for something, but no request has a theme."
        yield Finding("requests", text, Selection("request"))


def describe_bare_verdicts(tally: Tally) -> Iterator[Finding]:
    if not (reviews := tally.reviews_of("complaint", tally.bare_verdicts)):
        return
    mentions = tally.of_kind(tally.bare_verdicts.mentions, "complaint")
    texts = Counter(mention.text.strip(" .!\n").lower() for mention in mentions)
    example = next((text for text, count in texts.most_common(1) if count > 1 and len(text) <= MAX_EXAMPLE_LENGTH), "")
    text = f"Counted apart: {percent(len(reviews) / tally.size)} of the reviews have a bare negative verdict"
    text += f", such as {quoted(example)}." if example else "."
    yield Finding("totals", text, Selection("complaint", tally.bare_verdicts))


def describe_totals(tally: Tally) -> Iterator[Finding]:
    if not (complaining := tally.reviews_of("complaint")):
        yield Finding("totals", "No complaint was found.")
        return
    text = f"{percent(len(complaining) / tally.size)} of the reviews have a complaint"
    text += "." if tally.coverage is None else f", and the themes cover {percent(tally.coverage)} of those."
    yield Finding("totals", text, Selection("complaint"))
    yield from describe_bare_verdicts(tally)


def describe_praise(tally: Tally) -> Iterator[Finding]:
    for lead, topic in zip(PRAISE_LEADS, tally.praise, strict=False):
        yield Finding("praise", f"{lead}: {describe_topic(tally, 'praise', topic)}", Selection("praise", topic))


def list_main_findings(tally: Tally) -> list[Finding]:
    return [*describe_priorities(tally), *describe_requests(tally), *describe_totals(tally), *describe_praise(tally)]
