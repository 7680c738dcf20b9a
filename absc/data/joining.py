"""Reviews made of a data set's single sentences."""

import random
from collections.abc import Sequence

from absc.data.readers import Example
from absc_preprocessing.documents_absc import Document, MarkedAspect, Opinion, Topic
from absc_preprocessing.text_absc import Span
from absc_preprocessing.trees_absc import Parse

ORDER_SEED = 0  # apart from --seed, so that runs with different seeds share their parses


def join_texts(examples: Sequence[Example], count: int, order: Sequence[str] = ()) -> list[Example]:
    """The same aspects, in texts that each join `count` of the distinct texts, taken in `order`."""
    if count == 1:
        return list(examples)
    parses = dict.fromkeys(order) | {example.text: example.parse for example in examples}
    present = {example.text for example in examples}
    texts, places = [text for text in parses if text in present], {}
    for first in range(0, len(texts), count):
        group, offset = texts[first : first + count], 0
        supplied = [parse for text in group if (parse := parses[text]) is not None]
        joined = " ".join(group), "\n\n".join(supplied) if len(supplied) == len(group) else None
        for text in group:
            places[text] = (*joined, offset)
            offset += len(text) + 1

    def move(example: Example) -> Example:
        text, parse, shift = places[example.text]
        return example._replace(text=text, parse=parse, spans=tuple((a + shift, b + shift) for a, b in example.spans))

    return [move(example) for example in examples]


def with_joined(examples: Sequence[Example], count: int) -> list[Example]:
    """The examples, and then each again in a review of `count` texts drawn at random. Neighbours in a file tend to
    share their sentiment, and would not teach a model to tell an aspect's own words from the rest."""
    texts = list(dict.fromkeys(example.text for example in examples))
    joined = join_texts(examples, count, random.Random(ORDER_SEED).sample(texts, len(texts)))
    return [*examples, *(new for old, new in zip(examples, joined, strict=True) if new.text != old.text)]


def shifted(span: Span, offset: int) -> Span:
    return span[0] + offset, span[1] + offset


def join_documents(parts: Sequence[Document]) -> Document:
    """One document for several. A topic stays with its own part, and a layer is complete if it is so in all."""
    aspects: list[MarkedAspect] = []
    opinions: list[Opinion] = []
    topics: list[Topic] = []
    not_aspects: list[Span] = []
    not_opinions: list[Span] = []
    offset = 0
    for part in parts:
        for span, label, numbers in part.opinions:
            opinions.append(Opinion(shifted(span, offset), label, tuple(len(aspects) + number for number in numbers)))
        for spans, label in part.aspects:
            aspects.append(MarkedAspect(tuple(shifted(span, offset) for span in spans), label))
        for topic in part.topics:
            topics.append(topic._replace(passage=shifted(topic.passage or (0, len(part.text)), offset)))
        not_aspects += [shifted(span, offset) for span in part.not_aspects]
        not_opinions += [shifted(span, offset) for span in part.not_opinions]
        offset += len(part.text) + 1
    supplied = [part.parse for part in parts if part.parse is not None]
    return Document(
        " ".join(part.text for part in parts),
        tuple(aspects),
        tuple(opinions),
        tuple(topics),
        frozenset.intersection(*(part.complete for part in parts)),
        parts[0].place,
        "\n\n".join(supplied) if len(supplied) == len(parts) else None,
        tuple(not_aspects),
        tuple(not_opinions),
    )


def join_parses(parts: Sequence[Document], parses: Sequence[Parse]) -> Parse:
    """The parse of `join_documents(parts)`, from those of the parts. It has no noun phrases."""
    joined = Parse([], [], [], [], [], [], [])
    offset = 0
    for part, parse in zip(parts, parses, strict=True):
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
