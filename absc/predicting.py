"""`absc predict`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from absc.bulk.answers import Question, ask_for_terms
from absc.bulk.job import predict_file
from absc.bulk.merging import NO_ASPECT_FOUND, rejects_path
from absc.terms_file import gather_terms
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.readers import ReadOptions
from absc_preprocessing.spans_absc import resolve_aspects
from absc_preprocessing.text_absc import check_text


def predict(options: Namespace) -> str | None:
    """What to print."""
    if options.input_file is None:
        for name, value in {"output_file": options.output_file, **asdict(ReadOptions.from_flags(options))}.items():
            if value is not None:
                raise InputError(f"--{name} goes with --input_file, not with --text. Drop it.")
        results = predict_text(options)
        return json.dumps(results, ensure_ascii=False) if options.json else format_results(results)
    if options.output_file is None:
        raise InputError("--input_file needs a place for the results. Add one, as in --output_file predictions.csv.")
    if (counts := predict_file(options)) is None:
        return None
    return json.dumps(counts) if options.json else format_counts(counts, Path(options.output_file))


def predict_text(options: Namespace) -> list[dict[str, Any]]:
    text = check_text(options.text)
    if options.terms_file:
        question = ask_for_terms(text, gather_terms(options.aspect, options.terms_file))
    else:
        resolve_aspects(text, options.aspect)  # before the slow imports
        question = Question({"text": text, "aspects": options.aspect or None})
    from absc.loading import load_for_command

    pipe = load_for_command(options.checkpoint, options.device, options.dtype, options.batch_size)
    return question.label(pipe(question.request))


def format_results(results: Sequence[dict[str, Any]]) -> str:
    if not results:
        return NO_ASPECT_FOUND
    width = max(len(result["aspect"]) for result in results)
    return "\n".join(
        f"{result['aspect']:{width}}  {result['label']:8}  {result['score']:.2f}"
        + (f"  {result['topic']}" if "topic" in result else "")
        + ("  (from a window of the text)" if result["windowed"] else "")
        for result in results
    )


def format_counts(counts: dict[str, int], output: Path) -> str:
    rows, answered, aspects, empty, rejected = (f"{count:,}" for count in counts.values())
    line = (
        f"{rows} rows: {answered} with results ({aspects} aspects), {empty} with no aspect found, {rejected} rejected."
    )
    return f"{line} Wrote {output}" + (f" and {rejects_path(output)}" if counts["rejected"] else "")
