"""Measures how far an export's answers are from those of its source model, on whole reviews."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import binom

from absc.data.readers import Reading
from absc.models.heads import TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc_preprocessing.document_absc import MENTIONED

# Model-written reviews that no recipe trains on. A model is so sure of its training texts that rounding changes few.
CHECK_REVIEWS = Path(__file__).with_name("check_reviews.jsonl")
MOST_REVIEWS = 1000
ALPHA = 0.01  # of the test that more results change than a task allows
EXAMPLE_TOPICS = ["price", "ease of use"]

Request = dict[str, Any]
Predictions = Sequence[dict[str, Any]]  # the pipeline's answer to one request
Answers = Sequence[Predictions]


def list_labels(predictions: Predictions) -> set[tuple[Any, ...]]:
    """Return the label of each named aspect and topic. A topic that is not mentioned has the label None."""
    return {
        (p["topic"], p["label"] if p["mentioned"] > MENTIONED else None)
        if "topic" in p
        else (p["start"], p["end"], p["label"])
        for p in predictions
    }


def list_spans(predictions: Predictions) -> set[tuple[Any, ...]]:
    """Return the span and the label of each aspect, and of each opinion with its aspect's span and its `request`."""
    aspects = {(p["start"], p["end"], p["label"]) for p in predictions}
    return aspects | {
        (p["start"], p["end"], opinion["start"], opinion["end"], opinion["label"], opinion.get("request"))
        for p in predictions
        for opinion in p.get("opinions", ())
    }


class AgreementTask(NamedTuple):
    """Describes one kind of request: which results are compared, and the share that an int8 export may change."""

    name: str
    list_results: Callable[[Predictions], set[tuple[Any, ...]]]
    max_changed_share: float

    def count_changes(self, expected: Predictions, actual: Predictions) -> int:
        """Count the results that are missing, added or replaced. One with another label or span counts once."""
        before, after = self.list_results(expected), self.list_results(actual)
        return max(len(before - after), len(after - before))


CLASSIFYING = AgreementTask("named aspects and topics", list_labels, 0.05)
# The limit is wider, as a span that moves by a word is a changed result, and so is each opinion about it.
FINDING = AgreementTask("found aspects and opinions", list_spans, 0.15)


class Agreement(NamedTuple):
    """Counts how an export's predictions on one task differ from those of its source model."""

    reviews: int
    reviews_changed: int
    reviews_changed_by_batching: int  # between the export in batches and the export on one review at a time
    results: int  # of the source
    results_changed: int
    largest_difference: float  # in a probability

    @property
    def changed_share(self) -> float:
        return self.results_changed / max(self.results, 1)

    def clearly_exceeds(self, share: float) -> bool:
        """Return whether the share of changed results is significantly above `share`, by a binomial test."""
        return bool(binom.sf(self.results_changed - 1, max(self.results, 1), share) < ALPHA)


def list_probabilities(predictions: Predictions) -> dict[object, float]:
    """Return each probability in the answer to one request, keyed by what it is about."""
    found: dict[object, float] = {}
    for prediction in predictions:
        place = prediction.get("topic"), prediction["start"], prediction["end"]
        found |= {(place, label): score for label, score in prediction["scores"].items()}
        found |= {(place, o["start"], o["end"], o["label"]): o["score"] for o in prediction.get("opinions", ())}
        if "topic" in prediction:
            found[prediction["topic"]] = prediction["mentioned"]
    return found


def largest_difference(first: Answers, second: Answers) -> float:
    pairs = zip(map(list_probabilities, first), map(list_probabilities, second), strict=True)
    return max((abs(one[key] - other[key]) for one, other in pairs for key in one.keys() & other.keys()), default=0.0)


def measure_agreement(task: AgreementTask, expected: Answers, batched: Answers, alone: Answers) -> Agreement:
    """Compare the source's answers with the export's in batches, and with the export's on one review at a time."""
    changes = [task.count_changes(*pair) for pair in zip(expected, batched, strict=True)]
    return Agreement(
        reviews=len(expected),
        reviews_changed=sum(map(bool, changes)),
        reviews_changed_by_batching=sum(bool(task.count_changes(*pair)) for pair in zip(batched, alone, strict=True)),
        results=sum(len(task.list_results(predictions)) for predictions in expected),
        results_changed=sum(changes),
        largest_difference=max(largest_difference(expected, batched), largest_difference(expected, alone)),
    )


def make_requests(reviews: Reading, config: Any) -> dict[AgreementTask, list[Request]]:
    """Return the requests of each task that the model and the file allow, for reviews spread evenly over the file."""
    heads = heads_of(config)
    aspects = defaultdict(list)
    for example in reviews.examples:
        aspects[example.text].append({"spans": example.aspects[0].spans})
    parses = {text.text: text.conllu for text in reviews.texts}
    texts, count = list(parses), min(len(parses), MOST_REVIEWS)
    chosen = [texts[index * len(texts) // count] for index in range(count)]
    bare: list[Request] = [{"text": text, "parse": parses[text]} for text in chosen]
    topics = EXAMPLE_TOPICS if TOPICS_HEAD in heads else None
    named = [request | {"aspects": aspects[request["text"]], "topics": topics} for request in bare]
    requests = {
        CLASSIFYING: [request for request in named if request["aspects"] or topics],
        # Without a tagging head, the pipeline takes the parser's noun phrases for the aspects of a bare text.
        FINDING: bare if TAGGER_HEAD in heads or not reviews.examples else [],
    }
    return {task: some for task, some in requests.items() if some}
