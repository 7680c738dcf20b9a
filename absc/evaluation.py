"""`absc evaluate`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm.auto import tqdm

from absc import robustness
from absc.bulk.writers import WRITERS
from absc.joining import join_texts
from absc.loading import load_for_command
from absc.metrics import SCORES, class_scores, confusion_matrix, set_f1
from absc.overlap import read_seen, warn_of_overlap
from absc.paths import check_output_file
from absc.significance import COVERAGE, bootstrap, mean_interval
from absc.splits import read_labelled, read_source, unlabelled
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline, Prediction
from absc_preprocessing.readers import Example
from absc_preprocessing.readers.labels import Labeller

ERROR_COLUMNS = {
    **dict.fromkeys(("text", "aspect"), str),
    **dict.fromkeys(("start", "end"), int),
    **dict.fromkeys(("label", "predicted"), str),
    "probability": float,
    "place": str,
}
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


def classify(pipe: AbscPipeline, examples: Sequence[Example]) -> list[Prediction]:
    return [result for [result] in tqdm(pipe(e.to_request() for e in examples), "Predicting", len(examples))]


def robust_hits(examples: Sequence[Example], results: Sequence[Prediction]) -> list[bool]:
    hits = [result["label"] == example.label for example, result in zip(examples, results, strict=True)]
    return robustness.robust_hits([example.place for example in examples], hits)


def write_errors(path: Path, examples: Sequence[Example], results: Sequence[Prediction]) -> None:
    """The most confident mistakes come first."""
    wrong = [(e, result) for e, result in zip(examples, results, strict=True) if result["label"] != e.label]
    rows = (
        {name: example.to_row()[name] for name in ("text", "aspect", "start", "end", "label")}
        | {"predicted": result["label"], "probability": result["score"], "place": example.place}
        for example, result in sorted(wrong, key=lambda pair: -pair[1]["score"])
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[path.suffix.lower()](path, {name: {kind} for name, kind in ERROR_COLUMNS.items()}, rows)


def evaluate(options: Namespace) -> dict[str, Any]:
    errors = Path(options.errors_file) if options.errors_file else None
    if errors is not None:
        if errors.suffix.lower() not in WRITERS:
            raise InputError(f"--errors_file {errors} names no format. End it in one of {', '.join(WRITERS)}.")
        check_output_file(errors, [options.test_file, options.dataset], "--errors_file")
    reading = read_source(options, options.dataset or options.test_file, "test")
    pipe = load_for_command(options.checkpoint, options.device, options.dtype, options.batch_size)
    classes = [name for _, name in sorted(pipe.model.config.id2label.items())]
    examples = read_labelled(reading, Labeller(classes, options.label_map))
    warn_of_overlap(read_seen(options.checkpoint), examples, "test")
    everything = join_texts([*examples, *unlabelled(reading, examples)], options.join, [e.text for e in reading.texts])
    examples = everything[: len(examples)]
    results = classify(pipe, examples)
    if errors is not None:
        write_errors(errors, examples, results)

    guesses, truths = [classes.index(r["label"]) for r in results], [classes.index(e.label) for e in examples]
    matrix = confusion_matrix(guesses, truths, len(classes))
    scores = {name: float(function(matrix)) for name, function in SCORES.items()} | {"num_examples": len(examples)}
    intervals = {name: bootstrap(matrix, function) for name, function in SCORES.items()}
    if options.dataset in robustness.SETS:  # which marks only one aspect of a text, and so cannot judge a tagger
        solved = robust_hits(examples, results)
        scores["ars"], intervals["ars"] = fmean(solved), mean_interval(solved)
    elif getattr(pipe.model.config, "tagger", False):
        scores |= score_spans(pipe, everything)
    columns = {name: values.tolist() for name, values in class_scores(matrix).items()}
    return scores | {
        "intervals": intervals,
        "classes": {label: {name: columns[name][row] for name in columns} for row, label in enumerate(classes)},
        "confusion": {a: dict(zip(classes, row, strict=True)) for a, row in zip(classes, matrix.tolist(), strict=True)},
    }


def format_scores(scores: dict[str, Any]) -> str:
    """The single figures a line each, and then a table for each group of figures."""

    def align(rows: Sequence[Sequence[Any]]) -> str:
        cells = [[f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)

    def table(corner: str, rows: dict[str, dict[str, Any]]) -> str:
        return align([[corner, *next(iter(rows.values()))], *([name, *row.values()] for name, row in rows.items())])

    intervals = {name: {"from": low, "to": high} for name, (low, high) in scores["intervals"].items()}
    parts = [
        align([pair for pair in scores.items() if not isinstance(pair[1], dict)]),
        table(f"{COVERAGE:.0%} interval", intervals),
        table("class", scores["classes"]),
        table("true \\ predicted", scores["confusion"]),
    ]
    return "\n".join(parts)
