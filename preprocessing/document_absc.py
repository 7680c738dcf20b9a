"""`Document`, the one record of a text and its labels, and how it is read from JSON and written to it."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from .errors_absc import InputError, excerpt, located
from .text_absc import Span, check_text, compose, find_mentions
from .trees_absc import NO_PARSE, Parse

AspectName = str | Mapping[str, Any]  # any of the ways in which a caller names an aspect

MAX_ASPECTS = 1_000
PART_OF_WORD = "Give the whole word, or offsets if the part is meant."
NAMING_KEYS = ("aspect", "start", "end", "spans", "occurrence")
CARRIED_KEYS = ("text", "parse", "label", "score", "scores", "windowed")  # so that a row or a result can be passed back


ASPECTS, OPINIONS, TOPICS = "aspects", "opinions", "topics"
LAYERS = (ASPECTS, OPINIONS, TOPICS)
EXPLICIT_OPINIONS = "explicit_opinions"  # a source that marks every opinion with an aspect, and no other
COMPLETIONS = (ASPECTS, OPINIONS, EXPLICIT_OPINIONS, TOPICS)
REJECTED = ("not_aspects", "not_opinions")
CLASSIFIER = "classifier"  # its name among the heads that a document teaches
TEACHABLE = (CLASSIFIER, "tagger", "opinions", "topics", "requests")
MAX_TOPICS = 1_000
MAX_TOPIC_CHARACTERS = 100
MAX_DESCRIPTION_CHARACTERS = 200
MENTIONED = 0.5  # the probability above which a topic counts as mentioned
NO_TOPICS = (
    "This checkpoint has no topics head, so it cannot be asked about topics. Get one that has with `absc train "
    "general`, or train a one-pass model on your own topics with the setting topics=true."
)


class Aspect(NamedTuple):
    """The mentions of one aspect. It has no label where its source gives none, or several."""

    spans: tuple[Span, ...]
    label: str | None = None
    scores: Sequence[float] = ()  # in a prediction, one for each class
    windowed: bool = False  # in a prediction, the model saw only a part of the text


class Opinion(NamedTuple):
    """The words that judge. `aspects` numbers those of the document that it is about, and may be empty."""

    span: Span
    label: str | None = None
    aspects: tuple[int, ...] = ()
    request: bool | None = None  # whether it asks for a change, if that is known
    topics: tuple[str, ...] = ()  # the names of what it is about
    scores: Sequence[float] = ()


class Topic(NamedTuple):
    """A name that need not be in the text. `passage` is the part that this is said of, if not the whole text."""

    name: str
    label: str | None = None
    mentioned: bool = True
    passage: Span | None = None
    scores: Sequence[float] = ()
    probability: float | None = None  # in a prediction, that it is mentioned
    description: str = ""

    @property
    def query(self) -> str:
        """Return the text that the model reads for this topic."""
        return f"{self.name}: {self.description}" if self.description else self.name


class Document(NamedTuple):
    """A text with its labels: those of a data set, those that a request asks for, or those that a model predicts.

    Args:
        complete: The layers that are annotated completely, from `COMPLETIONS`. Only there does an unmarked word, or an
            unlisted topic of the same source, count as a negative. A model finds the aspects of a document unless
            they are complete.
        place: Its file and line, for messages.
        conllu: The parse that came with the text, as CoNLL-U.
        not_aspects: Words that are known to be no aspect, even where that layer is not complete.
        not_opinions: The same for opinions.
        teaches: The names of the only heads that learn from it, from `TEACHABLE`. By default, all do.
        parse: Its words and its tree, once a processor has parsed it.
        windowed: In a prediction, the text took several windows.
    """

    text: str
    aspects: tuple[Aspect, ...] = ()
    opinions: tuple[Opinion, ...] = ()
    topics: tuple[Topic, ...] = ()
    complete: frozenset[str] = frozenset()
    place: str = ""
    conllu: str | None = None
    not_aspects: tuple[Span, ...] = ()
    not_opinions: tuple[Span, ...] = ()
    teaches: frozenset[str] | None = None
    parse: Parse = NO_PARSE
    windowed: bool = False

    def can_teach(self, head: str) -> bool:
        return self.teaches is None or head in self.teaches

    def without_labels(self) -> "Document":
        """Return the text alone, with its place and its parse."""
        return Document(self.text, place=self.place, conllu=self.conllu, parse=self.parse)

    def asking(self, aspects: Iterable[tuple[Span, ...]] = (), topics: Iterable[str | Topic] = ()) -> "Document":
        """Return the document that asks a model about just these aspects and topics of the text."""
        asked = (Topic(t) if isinstance(t, str) else Topic(t.name, description=t.description) for t in topics)
        return self.without_labels()._replace(
            aspects=tuple(map(Aspect, aspects)), topics=tuple(asked), complete=frozenset([ASPECTS])
        )


def describe_word_part(text: str, span: Span) -> str:
    """Describe a span that cuts a word, for a message."""
    start, end = span
    around = text[max(start - 20, 0) : start].rpartition(" ")[2] + text[start:end] + text[end : end + 20].split(" ")[0]
    return f"{excerpt(text[start:end])} is only a part of {excerpt(around)}"


def same_words(first: str, second: str) -> bool:
    return compose(first).text.casefold().split() == compose(second).text.casefold().split()


def is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_span(text: str, span: Any) -> Span:
    if not isinstance(span, Sequence) or len(span) != 2 or not all(is_whole_number(offset) for offset in span):
        raise InputError(f"the offsets {excerpt(span)} are not two whole numbers. Give both start and end.")
    start, end = int(span[0]), int(span[1])
    if not 0 <= start < end <= len(text):
        raise InputError(f"the offsets ({start}, {end}) are no span of the text. Use 0 <= start < end <= {len(text)}.")
    if text[start:end].isspace():
        raise InputError(f"the offsets ({start}, {end}) cover only whitespace. Point them at the aspect.")
    return start, end


def find_by_name(text: str, name: object, occurrence: Any, in_words: bool) -> Span:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"the aspect is {excerpt(name)}. Give words from the text, or their start and end offsets.")
    if not is_whole_number(occurrence) or occurrence < 0:
        raise InputError(f"the occurrence of {excerpt(name)} is {excerpt(occurrence)}. Give a whole number from 0.")
    mentions = find_mentions(text, name, in_words=in_words)
    if not mentions:
        if parts := find_mentions(text, name, in_words=True):
            raise InputError(
                f"the aspect {excerpt(name)} is not in the text as a whole word: {describe_word_part(text, parts[0])}. "
                f"{PART_OF_WORD}"
            )
        raise InputError(
            f"the aspect {excerpt(name)} is not in the text {excerpt(text)}. Use words that the text has, or give it "
            "as a topic to a model with the topics head."
        )
    if occurrence >= len(mentions):
        raise InputError(
            f"the aspect {excerpt(name)} has no occurrence {occurrence} in the text {excerpt(text)}. "
            f"They count from 0, in exact case if any match has it, and the last is {len(mentions) - 1}. "
            "For another mention, give its start and end."
        )
    return mentions[occurrence]


def resolve_aspect(text: str, aspect: AspectName, in_words: bool = True) -> tuple[Span, ...]:
    """Return the mentions that `aspect` stands for, in the text's order. `in_words` is as in `find_mentions`."""
    # A null is the same as no entry: tables fill the keys that a row lacks with nulls.
    given = {key: value for key, value in aspect.items() if value is not None} if isinstance(aspect, Mapping) else {}
    name = given.get("aspect") if given else aspect
    if "spans" in given:
        if not isinstance(given["spans"], Sequence) or not given["spans"]:
            raise InputError(f"spans is {excerpt(given['spans'])}. Give a list of [start, end] pairs.")
        spans = sorted({check_span(text, span) for span in given["spans"]})
    elif "start" in given or "end" in given:
        spans = [check_span(text, (given.get("start"), given.get("end")))]
    elif unknown := [key for key in given if key not in (*NAMING_KEYS, *CARRIED_KEYS)]:
        # It may be meant to pick a mention, and the first would be answered in silence.
        raise InputError(f"the aspect has the unknown key {excerpt(unknown[0])}. Use {', '.join(NAMING_KEYS)}.")
    else:
        return (find_by_name(text, name, given.get("occurrence", 0), in_words),)
    if name is not None and not any(same_words(text[start:end], str(name)) for start, end in spans):
        raise InputError(
            f"the offsets {spans[0]} give {excerpt(text[slice(*spans[0])])}, not the aspect {excerpt(name)}. "
            "Correct them, or leave them out."
        )
    return tuple(spans)


def check_count(aspects: int) -> None:
    if aspects > MAX_ASPECTS:
        raise InputError(f"the text has {aspects:,} aspects, over the limit of {MAX_ASPECTS:,}. Split it.")


def resolve_aspects(text: str, aspects: AspectName | Sequence[AspectName]) -> list[tuple[Span, ...]]:
    """Apply `resolve_aspect` to one aspect or to a list of them."""
    listed: Sequence[Any] = aspects if isinstance(aspects, list | tuple) else [aspects]
    check_count(len(listed))
    return [resolve_aspect(text, aspect, in_words=False) for aspect in listed]


def describe_aspect(text: str, spans: Sequence[Span]) -> dict[str, Any]:
    """Return the fields that name an aspect in results and converted rows."""
    start, end = spans[0]
    fields = {"aspect": text[start:end], "start": start, "end": end}
    return fields if len(spans) == 1 else {**fields, "spans": [list(span) for span in spans]}


def taggable_aspects(document: Document) -> list[Span]:
    """Return the mentions that a tagger should find. An aspect among `not_aspects` is only for the classifier."""
    return [span for aspect in document.aspects for span in aspect.spans if span not in document.not_aspects]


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


def check_topics(topics: object) -> list[str]:
    """Check the topic names in a request, which gives one or a list of them."""
    names = [topics] if isinstance(topics, str) else topics
    if not isinstance(names, list | tuple):
        raise InputError(f"topics is {excerpt(topics)}. Give a list of names.")
    if len(names) > MAX_TOPICS:
        raise InputError(f"there are {len(names):,} topics, over the limit of {MAX_TOPICS:,}. Ask fewer at a time.")
    return [check_topic_name(name) for name in names]


def read_entries(row: Mapping[str, Any], layer: str, name_key: str) -> list[dict[str, Any]]:
    """Return a layer's entries without their nulls. A plain string stands for an entry with that name."""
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
    if not isinstance(request := entry.get("request"), bool | None):
        raise InputError(f"request is {excerpt(request)}. Give true or false.")
    return Opinion(span, entry.get("label"), tuple(aspects), request, tuple(check_topics(entry.get("topics", []))))


def read_topic(entry: Mapping[str, Any]) -> Topic:
    mentioned = entry.get("mentioned", True)
    if not isinstance(mentioned, bool):
        raise InputError(f"mentioned is {excerpt(mentioned)}. Give true or false.")
    if not mentioned and "label" in entry:
        raise InputError("it is not mentioned, and has a label. Drop one of the two.")
    name, description = check_topic_name(entry.get("topic")), entry.get("description", "")
    if not isinstance(description, str) or len(description) > MAX_DESCRIPTION_CHARACTERS:
        raise InputError(
            f"the description of {excerpt(name)} is {excerpt(description)}. "
            f"Give a text of up to {MAX_DESCRIPTION_CHARACTERS} characters."
        )
    return Topic(name, entry.get("label"), mentioned, description=description.strip() and check_text(description))


def read_asked_topics(topics: object) -> list[Topic]:
    """Check the topics of a request. Each is a name, or an object with a `topic` and its `description`."""
    if not isinstance(topics, list | tuple):
        return list(map(Topic, check_topics(topics)))
    entries = [topic if isinstance(topic, Mapping) else {"topic": topic} for topic in topics]
    names = check_topics([entry.get("topic") for entry in entries])
    if unknown := [key for entry in entries for key in entry if key not in ("topic", "description")]:
        raise InputError(f"a topic has the unknown key {excerpt(unknown[0])}. Use topic and description.")
    return [
        Topic(name) if entry.get("description") is None else read_topic(entry)
        for name, entry in zip(names, entries, strict=True)
    ]


def read_rejected(text: str, row: Mapping[str, Any], key: str) -> tuple[Span, ...]:
    entries = read_entries(row, key, "text")
    with located(key):
        return tuple(read_opinion(text, entry, 0).span for entry in entries)


def batch_rows(batch: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of a dict of columns."""
    columns = {name: batch[name] for name in batch}
    if not all(isinstance(column, list) for column in columns.values()) or len(set(map(len, columns.values()))) > 1:
        raise InputError("The documents are one dict, and no batch. Give a list, or call `map` with batched=True.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def check_document_row(row: object) -> Mapping[str, Any]:
    """Refuse what is no document. A row with one `aspect` would pass for a text that has no labels."""
    if not isinstance(row, Mapping):
        raise InputError(f"the document is {excerpt(row)}. Give an object with a text and its layers.")
    if row.get("aspect") is not None and row.get(ASPECTS) is None:
        raise InputError(
            "the row has one `aspect`, and a document has a list of `aspects`. Call the processor itself on such rows."
        )
    return row


def read_document(row: Mapping[str, Any]) -> Document:
    """Read a document from its JSON form, which `describe_document` writes.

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
        Aspect(resolve_aspect(text, entry, in_words=True), entry.get("label"))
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
    not_aspects, not_opinions = (read_rejected(text, row, key) for key in REJECTED)
    return Document(text, *layers, frozenset(complete), "", row.get("parse"), not_aspects, not_opinions)


def describe_opinion(text: str, span: Span) -> dict[str, Any]:
    """Return the fields that name an opinion in results and documents."""
    start, end = span
    return {"text": text[start:end], "start": start, "end": end}


def describe_document(document: Document) -> dict[str, Any]:
    """Return the JSON form of a document."""
    text = document.text
    row: dict[str, str | Sequence[object]] = {
        "text": text,
        ASPECTS: [{**describe_aspect(text, aspect.spans), "label": aspect.label} for aspect in document.aspects],
        OPINIONS: [
            {**describe_opinion(text, opinion.span), "label": opinion.label, "aspects": list(opinion.aspects)}
            | ({} if opinion.request is None else {"request": opinion.request})
            | ({"topics": list(opinion.topics)} if opinion.topics else {})
            for opinion in document.opinions
        ],
        TOPICS: [
            {"topic": topic.name, "mentioned": topic.mentioned, "label": topic.label}
            | ({"description": topic.description} if topic.description else {})
            for topic in document.topics
        ],
        "complete": [layer for layer in COMPLETIONS if layer in document.complete],
    }
    for key in REJECTED:
        if spans := getattr(document, key):
            row[key] = [describe_opinion(text, span) for span in spans]
    return row if document.conllu is None else {**row, "parse": document.conllu}
