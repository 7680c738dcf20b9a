"""Merges all the annotations that a file has for one text into one document."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from absc_preprocessing.document_absc import Aspect, Document, Opinion, Topic
from absc_preprocessing.text_absc import Span

SENTIMENTS = ("negative", "neutral", "positive")
SPELLINGS = {spelling: name for name in SENTIMENTS for spelling in (name, name[:3])}


def meaning_of(label: str | None) -> str | None:
    """Normalise a label's spelling, so that `POS` and `Positive` are equal."""
    return None if label is None else SPELLINGS.get(label.casefold(), label.casefold())


def agreed_label(labels: Iterable[str | None]) -> str | None:
    """Return the label that all agree on, in its first spelling. Return None if there are several labels, or none."""
    given = [label for label in labels if label is not None]
    meanings = set(map(meaning_of, given))
    return given[0] if len(meanings) == 1 else None


def overall_label(labels: Sequence[str | None]) -> str | None:
    """Return a topic's label from those of its opinions, where neutral gives way. None means that they conflict."""
    return agreed_label(labels) or agreed_label(label for label in labels if label != "neutral")


def merge_aspects(parts: Sequence[Document]) -> tuple[Aspect, ...]:
    labels: dict[tuple[Span, ...], list[str | None]] = {}
    for part in parts:
        for aspect in part.aspects:
            labels.setdefault(aspect.spans, []).append(aspect.label)
    return tuple(Aspect(spans, agreed_label(given)) for spans, given in labels.items())


def merge_opinions(parts: Sequence[Document], aspects: Sequence[Aspect]) -> tuple[Opinion, ...]:
    """Merge the opinions that have the same span.

    A span stays two opinions if it has two labels, or if it is annotated both with an aspect and without one.
    """
    numbers = {aspect.spans: number for number, aspect in enumerate(aspects)}
    merged: dict[tuple[Span, str | None, bool], Opinion] = {}
    spellings: dict[str | None, str | None] = {}
    for part in parts:
        for opinion in part.opinions:
            label = spellings.setdefault(meaning_of(opinion.label), opinion.label)
            key = (opinion.span, label, bool(opinion.aspects))
            known = merged.get(key, Opinion(opinion.span, label))
            merged[key] = known._replace(
                aspects=tuple(sorted({*known.aspects, *(numbers[part.aspects[own].spans] for own in opinion.aspects)})),
                request=known.request if opinion.request is None else opinion.request or bool(known.request),
                topics=tuple(dict.fromkeys(known.topics + opinion.topics)),
            )
    return tuple(merged.values())


def merge_topics(parts: Sequence[Document]) -> tuple[Topic, ...]:
    """Merge the topics that have the same name. A topic is mentioned if any part says so."""
    entries: dict[str, list[Topic]] = {}
    for part in parts:
        for topic in part.topics:
            entries.setdefault(topic.name.casefold(), []).append(topic)
    return tuple(
        Topic(
            same[0].name,
            agreed_label(topic.label for topic in same),
            any(topic.mentioned for topic in same),
            description=same[0].description,
        )
        for same in entries.values()
    )


def merge_parts(parts: Sequence[Document]) -> Document:
    """Merge the partial documents of one text. A layer is complete only if it is complete in every part."""
    aspects = merge_aspects(parts)
    return Document(
        text=parts[0].text,
        aspects=aspects,
        opinions=merge_opinions(parts, aspects),
        topics=merge_topics(parts),
        complete=frozenset.intersection(*(part.complete for part in parts)),
        place=parts[0].place,
        conllu=next((part.conllu for part in parts if part.conllu is not None), None),
        not_aspects=tuple(dict.fromkeys(span for part in parts for span in part.not_aspects)),
        not_opinions=tuple(dict.fromkeys(span for part in parts for span in part.not_opinions)),
    )


def count_disagreements(parts: Iterable[Document]) -> int:
    """Count the aspects and topics that lose their labels in a merge, because the parts disagree."""
    meanings: defaultdict[tuple[str, object], set[str | None]] = defaultdict(set)
    for part in parts:
        for aspect in part.aspects:
            meanings[part.text, aspect.spans].add(meaning_of(aspect.label))
        for topic in part.topics:
            meanings[part.text, topic.name.casefold()].add(meaning_of(topic.label))
    return sum(len(given - {None}) > 1 for given in meanings.values())


def merge_documents(parts: Iterable[Document]) -> list[Document]:
    """Return one document for each distinct text, in order of first appearance."""
    by_text: dict[str, list[Document]] = {}
    for part in parts:
        by_text.setdefault(part.text, []).append(part)
    return [merge_parts(same) for same in by_text.values()]
