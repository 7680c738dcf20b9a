"""Scores the optional heads, each on the documents that mark its layer completely."""

import warnings
from collections.abc import Callable, Container, Iterator, Sequence, Set
from statistics import fmean

from absc.evaluation.metrics import set_f1
from absc.models.heads import HEADS, OPINIONS_HEAD, REQUESTS_HEAD, TAGGER_HEAD, TOPICS_HEAD, Head, heads_of
from absc.utils.progress import transient_bar
from absc_preprocessing.document_absc import ASPECTS, EXPLICIT_OPINIONS, OPINIONS, TOPICS, Document, Opinion
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.text_absc import Span

COMPLAINT = "negative"

Pairs = Sequence[tuple[Document, Document]]  # of gold labels and predictions
Item = tuple[object, str | None]  # what was marked or found, and its label


def labelled_f1(found: Set[Item], marked: Set[Item]) -> float:
    """What is marked without a label is left out on both sides."""
    unjudged = {place for place, label in marked if label is None}
    return set_f1(*({item for item in items if item[0] not in unjudged} for items in (found, marked)))


def score_spans(pairs: Pairs) -> dict[str, float]:
    """Score the aspects that the model finds by itself. An aspect with no label counts for its span alone."""
    marked, found = (
        {((n, span), aspect.label) for n, doc in enumerate(side) for aspect in doc.aspects for span in aspect.spans}
        for side in zip(*pairs, strict=True)
    )
    span_f1 = set_f1({place for place, _ in found}, {place for place, _ in marked})
    return {"span_f1": span_f1, "span_sentiment_f1": labelled_f1(found, marked)}


def list_triplets(document: Document, with_implicit: bool) -> Iterator[tuple[Span, Span | None, str | None]]:
    for opinion in document.opinions:
        yield from ((opinion.span, document.aspects[number].spans[0], opinion.label) for number in opinion.aspects)
        if with_implicit and not opinion.aspects:
            yield opinion.span, None, opinion.label


def score_triplets(pairs: Pairs) -> dict[str, float]:
    """A triplet is an opinion, its aspect or none, and its label. Those with none count only where they are marked."""
    marked: set[Item] = set()
    found: set[Item] = set()
    for number, (gold, predicted) in enumerate(pairs):
        for items, document in ((marked, gold), (found, predicted)):
            triplets = list_triplets(document, with_implicit=OPINIONS in gold.complete)
            items.update(((number, opinion, aspect), label) for opinion, aspect, label in triplets)
    if marked and all(label is None for _, label in marked):
        warnings.warn("No opinion in the data has a label, so triplets are not scored.", stacklevel=1)
        return {}
    return {"triplet_f1": labelled_f1(found, marked)}


def score_sentences(pairs: Pairs, name: str, counts: Callable[[Opinion], object]) -> dict[str, float]:
    """Return the recall and the precision on the sentences in which an opinion of some kind starts."""
    marked: set[tuple[int, int]] = set()
    found: set[tuple[int, int]] = set()
    for number, (gold, predicted) in enumerate(pairs):
        parse = predicted.parse
        for sentences, document in ((marked, gold), (found, predicted)):
            words = (parse.covering(opinion.span).start for opinion in document.opinions if counts(opinion))
            sentences.update((number, parse.sentences[word]) for word in words)
    if not marked:
        return {}
    hits = len(found & marked)
    return {f"{name}_recall": hits / len(marked), f"{name}_precision": hits / max(len(found), 1)}


def score_topics(pairs: Pairs) -> dict[str, float]:
    """Return the accuracy on labelled topics and, if some are known to be absent, the F1 of telling which."""
    topics = [both for gold, predicted in pairs for both in zip(gold.topics, predicted.topics, strict=True)]
    scores = {}
    if hits := [predicted.label == gold.label for gold, predicted in topics if gold.label is not None]:
        scores["topic_accuracy"] = fmean(hits)
    marked = {number for number, (gold, _) in enumerate(topics) if gold.mentioned}
    found = {number for number, (_, predicted) in enumerate(topics) if predicted.mentioned}
    if len(marked) < len(topics):
        scores["topic_detection_f1"] = set_f1(found, marked)
    return scores


def score(gold: Sequence[Document], predicted: Sequence[Document], heads: Container[Head]) -> dict[str, float]:
    """Return every score for which the model has the head, and the gold documents have the layer."""
    pairs = list(zip(gold, predicted, strict=True))

    def pairs_for(head: Head, *complete: str) -> Pairs:
        own = [pair for pair in pairs if head in heads and pair[0].can_teach(head.name)]
        return [pair for pair in own if not complete or not pair[0].complete.isdisjoint(complete)]

    scores: dict[str, float] = {}
    if with_aspects := pairs_for(TAGGER_HEAD, ASPECTS):
        scores |= score_spans(with_aspects)
    if with_triplets := pairs_for(OPINIONS_HEAD, OPINIONS, EXPLICIT_OPINIONS):
        scores |= score_triplets(with_triplets)
        with_opinions = pairs_for(OPINIONS_HEAD, OPINIONS)
        scores |= score_sentences(with_opinions, "complaint", lambda opinion: opinion.label == COMPLAINT)
    known = [
        pair for pair in pairs_for(REQUESTS_HEAD, OPINIONS) if all(o.request is not None for o in pair[0].opinions)
    ]
    scores |= score_sentences(known, "request", lambda opinion: opinion.request)
    return scores | score_topics(pairs_for(TOPICS_HEAD))


def predict_layers(pipe: AbscPipeline, documents: Sequence[Document], heads: Container[Head]) -> list[Document]:
    """Return the aspects and opinions that the model finds in each text, and its answers about the listed topics."""
    requests = []
    for document in documents:
        request = document.asking(topics=document.topics if TOPICS_HEAD in heads else ())
        requests.append(request._replace(complete=frozenset()) if TAGGER_HEAD in heads else request)
    return list(transient_bar(pipe.predict_documents(requests), "Predicting", len(requests)))


def score_finding(pipe: AbscPipeline, documents: Sequence[Document]) -> dict[str, float]:
    """Score the heads that find aspects, opinions and requests."""
    return score_heads(pipe, documents, [TAGGER_HEAD, OPINIONS_HEAD, REQUESTS_HEAD])


def score_asking(pipe: AbscPipeline, documents: Sequence[Document]) -> dict[str, float]:
    """Score the topics head alone. Each document is asked about the topics that it lists."""
    return score_heads(pipe, documents, [TOPICS_HEAD])


def score_heads(pipe: AbscPipeline, documents: Sequence[Document], only: Container[Head] = HEADS) -> dict[str, float]:
    """Predict and score the documents that mark something for one of the model's heads."""
    heads = [head for head in heads_of(pipe.model.config) if head in only]
    gold = [
        document
        for document in documents
        if (TAGGER_HEAD in heads and document.complete - {TOPICS}) or (TOPICS_HEAD in heads and document.topics)
    ]
    return score(gold, predict_layers(pipe, gold, heads), heads)
