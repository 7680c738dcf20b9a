"""Joins a data set's single sentences into longer reviews, for `--join`."""

import random
from collections.abc import Sequence

from absc_preprocessing.document_absc import Aspect, Document, Opinion, Topic
from absc_preprocessing.text_absc import Span
from absc_preprocessing.trees_absc import Parse

ORDER_SEED = 0  # apart from --seed, so that runs with different seeds share their parses


def shifted(span: Span, offset: int) -> Span:
    return span[0] + offset, span[1] + offset


def join_documents(parts: Sequence[Document]) -> Document:
    """Concatenate several documents into one.

    Each topic keeps the span of its own part as its passage. A layer is complete only if it is complete in every part.
    """
    aspects: list[Aspect] = []
    opinions: list[Opinion] = []
    topics: list[Topic] = []
    not_aspects: list[Span] = []
    not_opinions: list[Span] = []
    offset = 0
    for part in parts:
        for opinion in part.opinions:
            numbers = tuple(len(aspects) + number for number in opinion.aspects)
            opinions.append(opinion._replace(span=shifted(opinion.span, offset), aspects=numbers))
        for aspect in part.aspects:
            aspects.append(aspect._replace(spans=tuple(shifted(span, offset) for span in aspect.spans)))
        for topic in part.topics:
            topics.append(topic._replace(passage=shifted(topic.passage or (0, len(part.text)), offset)))
        not_aspects += [shifted(span, offset) for span in part.not_aspects]
        not_opinions += [shifted(span, offset) for span in part.not_opinions]
        offset += len(part.text) + 1
    supplied = [part.conllu for part in parts if part.conllu is not None]
    return parts[0]._replace(
        text=" ".join(part.text for part in parts),
        aspects=tuple(aspects),
        opinions=tuple(opinions),
        topics=tuple(topics),
        complete=frozenset.intersection(*(part.complete for part in parts)),
        conllu="\n\n".join(supplied) if len(supplied) == len(parts) else None,
        not_aspects=tuple(not_aspects),
        not_opinions=tuple(not_opinions),
        parse=join_parses(parts),
    )


def join_at_random(documents: Sequence[Document], count: int, generator: random.Random) -> list[Document]:
    """Join random groups of up to `count` documents that have the same complete layers and train the same heads.

    The groups are random because neighbours in a file tend to share their sentiment. Joining those would not teach a
    model to tell the words about an aspect from the rest of the review.
    """
    alike: dict[object, list[Document]] = {}
    for document in generator.sample(documents, len(documents)):
        alike.setdefault((document.complete, document.teaches), []).append(document)
    return [
        join_documents(members[first : first + count])
        for members in alike.values()
        for first in range(0, len(members) - 1, count)
    ]


def join_examples(examples: Sequence[Document], texts: Sequence[Document], count: int) -> list[Document]:
    """Return the same examples, each inside a review of `count` neighbours among the distinct `texts`."""
    distinct = list({text.text: text.without_labels() for text in (*texts, *examples)}.values())
    groups = {
        text.text: distinct[index // count * count : (index // count + 1) * count]
        for index, text in enumerate(distinct)
    }
    reviews = (
        [example if text.text == example.text else text for text in groups[example.text]] for example in examples
    )
    return [join_documents(parts)._replace(place=e.place) for parts, e in zip(reviews, examples, strict=True)]


def join_parses(parts: Sequence[Document]) -> Parse:
    """Return the parse of the joined text, from those of its parts. It has no noun phrases."""
    joined = Parse([], [], [], [], [], [], [])
    offset = 0
    for part in parts:
        parse = part.parse
        first_word = len(joined.words)
        first_sentence = joined.sentences[-1] + 1 if joined.sentences else 0
        joined.words.extend(parse.words)
        joined.starts.extend(offset + start for start in parse.starts)
        joined.ends.extend(offset + end for end in parse.ends)
        joined.heads.extend(head if head < 0 else first_word + head for head in parse.heads)
        joined.relations.extend(parse.relations)
        joined.tags.extend(parse.tags)
        joined.sentences.extend(first_sentence + number for number in parse.sentences)
        offset += len(part.text) + 1
    return joined
