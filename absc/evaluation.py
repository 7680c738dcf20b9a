"""`absc evaluate`."""

from argparse import Namespace
from collections.abc import Sequence

from tqdm.auto import tqdm

from absc.joining import join_texts
from absc.loading import load
from absc.metrics import score, set_f1
from absc.splits import read_labelled, read_source, unlabelled
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.readers import Example
from absc_preprocessing.readers.labels import Labeller

SPAN_METRICS = ("span_f1", "span_sentiment_f1")


def score_spans(pipe: AbscPipeline, examples: Sequence[Example]) -> dict[str, float]:
    """How well the model finds aspects by itself. An aspect with no label counts for its span alone."""
    parses = {example.text: example.parse for example in examples}
    results = tqdm(pipe({"text": text, "parse": parse} for text, parse in parses.items()), "Finding", len(parses))
    found = {
        (text, (r["start"], r["end"])): r["label"] for text, some in zip(parses, results, strict=True) for r in some
    }
    spans = {(example.text, span) for example in examples for span in example.spans}
    labelled = {((e.text, span), e.label) for e in examples for span in e.spans if e.label is not None}
    unjudged = spans - {place for place, _ in labelled}
    judged = {(place, label) for place, label in found.items() if place not in unjudged}
    return dict(zip(SPAN_METRICS, (set_f1(found.keys(), spans), set_f1(judged, labelled)), strict=True))


def evaluate(options: Namespace) -> dict[str, float]:
    reading = read_source(options, options.dataset or options.test_file, "test")
    pipe = load(options.checkpoint, batch_size=options.batch_size)
    ids = pipe.model.config.label2id
    examples = read_labelled(reading, Labeller(list(ids), options.label_map))
    everything = join_texts([*examples, *unlabelled(reading, examples)], options.join, [e.text for e in reading.texts])
    examples = everything[: len(examples)]
    results = pipe(example.to_request() for example in examples)
    guesses = [ids[result["label"]] for [result] in tqdm(results, "Predicting", len(examples))]
    scores = {**score(guesses, [ids[example.label] for example in examples]), "num_examples": len(examples)}
    return scores | score_spans(pipe, everything) if getattr(pipe.model.config, "tagger", False) else scores
