"""Turns a model's own predictions into training data, which limit forgetting while it learns a few corrections."""

import random
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

from tqdm.auto import tqdm

from absc.data.joining import ORDER_SEED
from absc.data.mixing import list_topics
from absc.data.readers.merging import meaning_of
from absc.data.topic_sampling import OTHER_NAMES
from absc.models.heads import OPINIONS_HEAD, TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc_preprocessing.decoding_absc import PRAISE
from absc_preprocessing.document_absc import OPINIONS, Aspect, Document, Opinion, Topic
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.text_absc import Span, spelling_key

PLACE = "the model's own answer"
TOPICS_A_TEXT = 4


def find_aspects(pipe: AbscPipeline, documents: Sequence[Document]) -> list[Document]:
    """Return the model's predictions as labels. A model without a tagger classifies each text's annotated aspects."""
    heads = heads_of(pipe.model.config)
    complete = frozenset(head.layer for head in heads if head in (TAGGER_HEAD, OPINIONS_HEAD))

    def ask(document: Document) -> Document:
        bare = Document(document.text, place=PLACE)
        return bare if complete or not document.aspects else bare.asking(aspect.spans for aspect in document.aspects)

    with warnings.catch_warnings(action="ignore"):  # that noun phrases stand in for aspects
        answers = pipe.predict_documents(map(ask, documents), skip_errors=True)
        answers = tqdm(answers, "Asking the model", len(documents), delay=2)
        return [
            as_labels(answer)._replace(complete=complete) if answer.text else Document(document.text)
            for document, answer in zip(documents, answers, strict=True)
        ]


def as_labels(answer: Document) -> Document:
    """Drop a prediction's scores, so that it compares with gold labels."""
    aspects = tuple(Aspect(aspect.spans, aspect.label) for aspect in answer.aspects)
    return Document(answer.text, aspects, tuple(o._replace(scores=()) for o in answer.opinions), place=PLACE)


def add_topics(pipe: AbscPipeline, documents: Sequence[Document], corrections: Sequence[Document]) -> list[Document]:
    """Add the model's predictions for a few topics to each text: common names, and one from the corrections."""
    if TOPICS_HEAD not in heads_of(pipe.model.config):
        return list(documents)
    generator = random.Random(ORDER_SEED)
    own = list_topics(corrections)
    requests = []
    for document in documents:
        names = generator.sample(list(OTHER_NAMES), TOPICS_A_TEXT) + generator.sample(own, min(len(own), 1))
        requests.append(document.asking(topics=names))

    def as_label(topic: Topic) -> Topic:
        return Topic(topic.name, topic.label if topic.mentioned else None, topic.mentioned, topic.passage)

    answers = zip(documents, pipe.predict_documents(requests), strict=True)
    return [document._replace(topics=tuple(map(as_label, answer.topics))) for document, answer in answers]


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)


def keep_request(opinion: Opinion, aspects: Sequence[Aspect], answer: Document) -> Opinion:
    """Where a correction does not say whether it is a request, take the model's answer. Praise is never one."""
    said = [own.request for own in answer.opinions if own.request is not None and overlaps(own.span, [opinion.span])]
    if opinion.request is not None or not said:
        return opinion
    labels = [opinion.label] if opinion.label else [aspects[number].label for number in opinion.aspects]
    return opinion._replace(request=any(said) and PRAISE not in map(meaning_of, labels))


def fill_in(corrected: Document, answer: Document) -> Document:
    """Return a text's corrections, completed with the model's prediction wherever they say nothing."""
    marked = [span for aspect in corrected.aspects for span in aspect.spans]
    aspects = list(corrected.aspects)
    aspects += [aspect for aspect in answer.aspects if not overlaps(aspect.spans[0], [*marked, *corrected.not_aspects])]
    numbers = {aspect.spans: number for number, aspect in enumerate(aspects)}

    judged = [*(opinion.span for opinion in corrected.opinions), *corrected.not_opinions]
    opinions = list(corrected.opinions)
    complete = answer.complete
    for opinion in answer.opinions:
        if overlaps(opinion.span, judged):
            continue
        own = [answer.aspects[number] for number in opinion.aspects]
        if all(aspect.spans in numbers for aspect in own):
            label = opinion.label if all(aspect in aspects for aspect in own) else None  # which is now in doubt
            opinions.append(Opinion(opinion.span, label, tuple(numbers[aspect.spans] for aspect in own)))
        else:  # its aspect was rejected or redrawn, so it is not known whether these words judge
            complete -= {OPINIONS}
    opinions = [keep_request(opinion, aspects, answer) for opinion in opinions]
    return corrected._replace(aspects=tuple(aspects), opinions=tuple(opinions), complete=complete)


def without_rejected(answers: Iterable[Document], corrections: Iterable[Document]) -> list[Document]:
    """Drop the predictions that contain words which the corrections reject more often than they confirm."""

    def words(document: Document, spans: Iterable[Span]) -> list[str]:
        return [spelling_key(document.text[slice(*span)]) for span in spans]

    def found(document: Document) -> list[str]:
        aspects = (aspect.spans[0] for aspect in document.aspects)
        return words(document, [*aspects, *(opinion.span for opinion in document.opinions if not opinion.aspects)])

    votes: Counter[str] = Counter()
    for document in corrections:
        votes.update(words(document, [*document.not_aspects, *document.not_opinions]))
        votes.subtract(found(document))
    return [answer for answer in answers if all(votes[key] <= 0 for key in found(answer))]
