"""Scores the optional heads, each on the documents that mark its layer completely."""

import warnings
from collections.abc import Iterable, Sequence, Set
from statistics import fmean

from tqdm.auto import tqdm

from absc.evaluation.metrics import set_f1
from absc.models.heads import OPINIONS_HEAD, TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc_preprocessing.documents_absc import ASPECTS, EXPLICIT_OPINIONS, OPINIONS, Document
from absc_preprocessing.pipeline_absc import AbscPipeline, Prediction
from absc_preprocessing.text_absc import Span
from absc_preprocessing.topics_absc import MENTIONED
from absc_preprocessing.trees_absc import Parse

COMPLAINT = "negative"

Answered = Sequence[tuple[Document, list[Prediction]]]
Item = tuple[object, str | None]  # what was marked or found, and its label


def span_of(result: Prediction) -> Span:
    return result["start"], result["end"]


def labelled_f1(found: Set[Item], marked: Set[Item]) -> float:
    """What is marked without a label is left out on both sides."""
    unjudged = {place for place, label in marked if label is None}
    return set_f1(*({item for item in items if item[0] not in unjudged} for items in (found, marked)))


def score_spans(answered: Answered) -> dict[str, float]:
    """How well the model finds aspects by itself. An aspect with no label counts for its span alone."""
    found: set[Item] = set()
    marked: set[Item] = set()
    for number, (document, results) in enumerate(answered):
        found |= {((number, span_of(result)), result["label"]) for result in results if not result.get("implicit")}
        marked |= {((number, span), aspect.label) for aspect in document.aspects for span in aspect.spans}
    span_f1 = set_f1({place for place, _ in found}, {place for place, _ in marked})
    return {"span_f1": span_f1, "span_sentiment_f1": labelled_f1(found, marked)}


def score_triplets(answered: Answered) -> dict[str, float]:
    """A triplet is an opinion, its aspect or none, and its label. Those with none count only where they are marked."""
    found: set[Item] = set()
    marked: set[Item] = set()
    for number, (document, results) in enumerate(answered):
        counts_implicit = OPINIONS in document.complete
        for result in results:
            aspect = None if result["implicit"] else span_of(result)
            if aspect or counts_implicit:
                found |= {((number, span_of(opinion), aspect), opinion["label"]) for opinion in result["opinions"]}
        for span, label, numbers in document.opinions:
            marked |= {((number, span, document.aspects[own].spans[0]), label) for own in numbers}
            if counts_implicit and not numbers:
                marked.add(((number, span, None), label))
    if marked and all(label is None for _, label in marked):
        warnings.warn("No opinion in the data has a label, so triplets are not scored.", stacklevel=1)
        return {}
    return {"triplet_f1": labelled_f1(found, marked)}


def sentences_of(spans: Iterable[Span], parse: Parse) -> set[int]:
    return {parse.sentences[parse.covering(span).start] for span in spans}


def score_complaints(answered: Answered, parses: Sequence[Parse]) -> dict[str, float]:
    """A complaint is a sentence in which a negative opinion starts."""
    marked_count = found_count = hits = 0
    for (document, results), parse in zip(answered, parses, strict=True):
        opinions = [opinion for result in results for opinion in result["opinions"]]
        found = sentences_of((span_of(opinion) for opinion in opinions if opinion["label"] == COMPLAINT), parse)
        marked = sentences_of((opinion.span for opinion in document.opinions if opinion.label == COMPLAINT), parse)
        marked_count += len(marked)
        found_count += len(found)
        hits += len(found & marked)
    if not marked_count:
        return {}
    return {"complaint_recall": hits / marked_count, "complaint_precision": hits / max(found_count, 1)}


def score_topics(answered: Answered) -> dict[str, float]:
    """Accuracy on the topics that have a label and, if some are known to be absent, the F1 of telling which."""
    pairs = [pair for document, results in answered for pair in zip(document.topics, results, strict=True)]
    scores = {}
    if hits := [result["label"] == topic.label for topic, result in pairs if topic.label is not None]:
        scores["topic_accuracy"] = fmean(hits)
    marked = {number for number, (topic, _) in enumerate(pairs) if topic.mentioned}
    found = {number for number, (_, result) in enumerate(pairs) if result["mentioned"] > MENTIONED}
    if len(marked) < len(pairs):
        scores["topic_detection_f1"] = set_f1(found, marked)
    return scores


def answer(pipe: AbscPipeline, documents: Sequence[Document], with_topics: bool = False) -> Answered:
    """Each document with the aspects that are found in it or, `with_topics`, with the answers about its topics."""
    if not documents:
        return []
    requests = (
        {"text": doc.text, "parse": doc.parse, "topics": [topic.name for topic in doc.topics] if with_topics else None}
        for doc in documents
    )
    title = "Asking about topics" if with_topics else "Finding"
    return list(zip(documents, tqdm(pipe(requests), title, len(documents)), strict=True))


def marking(answered: Answered, *layers: str) -> Answered:
    return [(document, results) for document, results in answered if not document.complete.isdisjoint(layers)]


def score_finding(pipe: AbscPipeline, documents: Sequence[Document]) -> dict[str, float]:
    """The scores of the tagger and of the opinions head, which come from the same answers."""
    heads = heads_of(pipe.model.config)
    if TAGGER_HEAD not in heads:
        return {}
    answered = answer(pipe, [doc for doc in documents if doc.complete & {ASPECTS, OPINIONS, EXPLICIT_OPINIONS}])
    scores: dict[str, float] = {}
    if with_aspects := marking(answered, ASPECTS):
        scores |= score_spans(with_aspects)
    if OPINIONS_HEAD in heads and (with_triplets := marking(answered, OPINIONS, EXPLICIT_OPINIONS)):
        scores |= score_triplets(with_triplets)
        with_complaints = marking(answered, OPINIONS)
        texts = pipe.preprocess([{"text": doc.text, "parse": doc.parse} for doc, _ in with_complaints])
        scores |= score_complaints(with_complaints, [text.parse for text, _ in texts])
    return scores


def score_asking(pipe: AbscPipeline, documents: Sequence[Document]) -> dict[str, float]:
    """The scores of the topics head. Each document is asked about the topics that it lists."""
    if TOPICS_HEAD not in heads_of(pipe.model.config):
        return {}
    return score_topics(answer(pipe, [document for document in documents if document.topics], with_topics=True))


def score_heads(pipe: AbscPipeline, documents: Sequence[Document]) -> dict[str, float]:
    """Every score for which the model has the head, and the documents have the layer."""
    return score_finding(pipe, documents) | score_asking(pipe, documents)
