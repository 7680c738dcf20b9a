"""What a review holds: its aspects, their opinions, and its topics."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .errors_absc import InputError, excerpt, located
from .spans_absc import check_count, describe_aspect, is_whole_number, resolve_aspect
from .text_absc import Span, check_text

ASPECTS, OPINIONS, TOPICS = "aspects", "opinions", "topics"
LAYERS = (ASPECTS, OPINIONS, TOPICS)
EXPLICIT_OPINIONS = "explicit_opinions"  # a source that marks every opinion with an aspect, and no other
COMPLETIONS = (ASPECTS, OPINIONS, EXPLICIT_OPINIONS, TOPICS)
STRUCK = ("not_aspects", "not_opinions")
MAX_TOPIC_CHARACTERS = 100


class MarkedAspect(NamedTuple):
    """The mentions of one aspect. It has no label where its source gives none, or several."""

    spans: tuple[Span, ...]
    label: str | None = None


class Opinion(NamedTuple):
    """The words that judge. `aspects` numbers those of the document that it is about, and may be empty."""

    span: Span
    label: str | None = None
    aspects: tuple[int, ...] = ()


class Topic(NamedTuple):
    """A name that need not be in the text. `passage` is the part that this is said of, if not the whole text."""

    name: str
    label: str | None = None
    mentioned: bool = True
    passage: Span | None = None


class Document(NamedTuple):
    """A text with all that its source marks in it.

    Args:
        complete: The layers that the source marks completely, from `COMPLETIONS`. Only there does an unmarked word, or
            an unlisted topic of the same source, count as a negative.
        place: Its file and line, for messages.
        parse: The file's own parse, as CoNLL-U.
        not_aspects: Words that are known to be no aspect, even where that layer is not complete.
        not_opinions: The same for opinions.
    """

    text: str
    aspects: tuple[MarkedAspect, ...] = ()
    opinions: tuple[Opinion, ...] = ()
    topics: tuple[Topic, ...] = ()
    complete: frozenset[str] = frozenset()
    place: str = ""
    parse: str | None = None
    not_aspects: tuple[Span, ...] = ()
    not_opinions: tuple[Span, ...] = ()


def with_absent_topics(document: Document, names: Sequence[str]) -> Document:
    """If the document's topics are complete, add those of the names that it lacks as not mentioned."""
    if TOPICS not in document.complete:
        return document
    listed = {topic.name.casefold() for topic in document.topics}
    absent = [Topic(name, mentioned=False) for name in names if name.casefold() not in listed]
    return document._replace(topics=(*document.topics, *absent))


def check_topic_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"the topic is {excerpt(name)}. Give a name, such as 'price'.")
    if len(name) > MAX_TOPIC_CHARACTERS:
        raise InputError(f"the topic {excerpt(name)} has over {MAX_TOPIC_CHARACTERS} characters. Use a few words.")
    return check_text(name)


def read_entries(row: Mapping[str, Any], layer: str, name_key: str) -> list[dict[str, Any]]:
    """A layer's entries without their nulls. A plain string stands for an entry with that name."""
    entries = row.get(layer)
    if entries is None:
        return []
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str | Mapping) for entry in entries):
        raise InputError(f"{layer} is {excerpt(entries)}. Give a list of objects.")
    check_count(len(entries))
    named = [{name_key: entry} if isinstance(entry, str) else entry for entry in entries]
    return [{key: value for key, value in entry.items() if value is not None} for entry in named]


def read_opinion(text: str, entry: Mapping[str, Any], aspect_count: int) -> Opinion:
    place = {key: entry.get(key) for key in ("start", "end", "occurrence")}
    try:
        [span] = resolve_aspect(text, {"aspect": entry.get("text"), **place}, in_words=True)
    except InputError as error:
        raise InputError(str(error).replace("the aspect", "the opinion", 1)) from None
    aspects = entry.get("aspects", [])
    if not isinstance(aspects, list | tuple) or not all(is_whole_number(n) and 0 <= n < aspect_count for n in aspects):
        raise InputError(
            f"its aspects are {excerpt(aspects)}, and the text has {aspect_count}. "
            "Give a list of their numbers, counted from 0, or [] for an opinion with no aspect word."
        )
    return Opinion(span, entry.get("label"), tuple(aspects))


def read_topic(entry: Mapping[str, Any]) -> Topic:
    mentioned = entry.get("mentioned", True)
    if not isinstance(mentioned, bool):
        raise InputError(f"mentioned is {excerpt(mentioned)}. Give true or false.")
    if not mentioned and "label" in entry:
        raise InputError("it is not mentioned, and has a label. Drop one of the two.")
    return Topic(check_topic_name(entry.get("topic")), entry.get("label"), mentioned)


def read_struck(text: str, row: Mapping[str, Any], key: str) -> tuple[Span, ...]:
    entries = read_entries(row, key, "text")
    with located(key):
        return tuple(read_opinion(text, entry, 0).span for entry in entries)


def read_document(row: Mapping[str, Any]) -> Document:
    """A document from its JSON form, which `describe_document` writes.

    Without `complete`, each layer that the row has counts as complete.

    Example:
        >>> read_document({
        ...     "text": "Crashes, but the camera is superb.",
        ...     "aspects": [{"aspect": "camera", "label": "positive"}],
        ...     "opinions": [{"text": "Crashes", "label": "negative"},
        ...                  {"text": "superb", "label": "positive", "aspects": [0]}],
        ...     "topics": [{"topic": "stability", "label": "negative"}, {"topic": "price", "mentioned": False}],
        ... })
    """
    text = check_text(row.get("text"))
    aspects = [
        MarkedAspect(resolve_aspect(text, entry, in_words=True), entry.get("label"))
        for entry in read_entries(row, ASPECTS, "aspect")
    ]
    opinions, topics = [], []
    for number, entry in enumerate(read_entries(row, OPINIONS, "text")):
        with located(f"opinion {number}"):
            opinions.append(read_opinion(text, entry, len(aspects)))
    for number, entry in enumerate(read_entries(row, TOPICS, "topic")):
        with located(f"topic {number}"):
            topics.append(read_topic(entry))
    complete = row.get("complete")
    if complete is None:
        complete = [layer for layer in LAYERS if row.get(layer) is not None]
    if not isinstance(complete, list | tuple) or not all(layer in COMPLETIONS for layer in complete):
        raise InputError(f"complete is {excerpt(complete)}. Give a list of some of {', '.join(COMPLETIONS)}.")
    layers = tuple(aspects), tuple(opinions), tuple(topics)
    not_aspects, not_opinions = (read_struck(text, row, key) for key in STRUCK)
    return Document(text, *layers, frozenset(complete), "", row.get("parse"), not_aspects, not_opinions)


def describe_opinion(text: str, span: Span) -> dict[str, Any]:
    """The fields that name an opinion in results and documents."""
    start, end = span
    return {"text": text[start:end], "start": start, "end": end}


def describe_document(document: Document) -> dict[str, Any]:
    """The JSON form of a document."""
    text = document.text
    row: dict[str, str | Sequence[object]] = {
        "text": text,
        ASPECTS: [{**describe_aspect(text, aspect.spans), "label": aspect.label} for aspect in document.aspects],
        OPINIONS: [
            {**describe_opinion(text, opinion.span), "label": opinion.label, "aspects": list(opinion.aspects)}
            for opinion in document.opinions
        ],
        TOPICS: [
            {"topic": topic.name, "mentioned": topic.mentioned, "label": topic.label} for topic in document.topics
        ],
        "complete": [layer for layer in COMPLETIONS if layer in document.complete],
    }
    for key in STRUCK:
        if spans := getattr(document, key):
            row[key] = [describe_opinion(text, span) for span in spans]
    return row if document.parse is None else {**row, "parse": document.parse}
