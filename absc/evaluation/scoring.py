"""Scores a checkpoint on labelled data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import fspath
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from absc.data import robustness
from absc.data.flags import read_options
from absc.data.joining import join_documents, join_examples
from absc.data.mixing import with_all_topics
from absc.data.overlap import read_seen, warn_of_overlap
from absc.data.readers import ReadOptions
from absc.data.readers.examples import Reading, describe_example, label_of
from absc.data.readers.frames import naming_tables
from absc.data.readers.labels import Labeller
from absc.data.splits import DataOptions, dataset_name, read_labelled, read_source
from absc.data.writers import WRITERS
from absc.evaluation.comparison import compare_hits, compare_labels
from absc.evaluation.heads import score_asking, score_finding
from absc.evaluation.metrics import SCORES, class_scores, confusion_matrix
from absc.evaluation.scores import Scores
from absc.evaluation.significance import bootstrap, mean_interval
from absc.models.heads import heads_of
from absc.models.loading import load_for_command, stock_labels
from absc.utils import values
from absc.utils.keywords import keep_verbatim, public
from absc.utils.outputs import OutputFile
from absc.utils.progress import transient_bar
from absc.utils.types import Data, Dtype, LabelMap, StrPath
from absc_preprocessing.document_absc import Aspect, Document
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.pipeline_absc import AbscPipeline

ERROR_COLUMNS = {
    **dict.fromkeys(("text", "aspect"), str),
    **dict.fromkeys(("start", "end"), int),
    **dict.fromkeys(("label", "predicted"), str),
    "probability": float,
    "place": str,
}


def classify(pipe: AbscPipeline, examples: Sequence[Document]) -> list[Aspect]:
    """Return the predicted aspect of each example."""
    predicted = pipe.predict_documents(example.asking([example.aspects[0].spans]) for example in examples)
    return [document.aspects[0] for document in transient_bar(predicted, "Predicting", len(examples))]


def robust_hits(examples: Sequence[Document], results: Sequence[Aspect]) -> list[bool]:
    hits = [result.label == label_of(example) for example, result in zip(examples, results, strict=True)]
    return robustness.robust_hits([example.place for example in examples], hits)


def write_errors(output: OutputFile, examples: Sequence[Document], results: Sequence[Aspect]) -> None:
    """Write the wrong predictions, with the most confident first."""
    wrong = [(e, result) for e, result in zip(examples, results, strict=True) if result.label != label_of(e)]
    rows = (
        {name: describe_example(example)[name] for name in ("text", "aspect", "start", "end", "label")}
        | {"predicted": result.label, "probability": max(result.scores), "place": example.place}
        for example, result in sorted(wrong, key=lambda pair: -max(pair[1].scores))
    )
    with output.writing() as draft:
        WRITERS[output.path.suffix.lower()](draft, {name: {kind} for name, kind in ERROR_COLUMNS.items()}, rows)


def in_reviews(documents: Sequence[Document], count: int) -> list[Document]:
    return [join_documents(documents[first : first + count]) for first in range(0, len(documents), count)]


def score_aspects(
    examples: Sequence[Document],
    results: Sequence[Aspect],
    classes: Sequence[str],
    is_robustness: bool,
    head_scores: Mapping[str, float],
) -> dict[str, Any]:
    """Return the single scores, with the heads' among them, and then the tables."""
    guesses = [classes.index(str(result.label)) for result in results]
    matrix = confusion_matrix(guesses, [classes.index(str(label_of(example))) for example in examples], len(classes))
    scores = {name: float(function(matrix)) for name, function in SCORES.items()} | {"num_examples": len(examples)}
    intervals = {name: bootstrap(matrix, function) for name, function in SCORES.items()}
    if is_robustness:
        solved = robust_hits(examples, results)
        scores["ars"] = fmean(solved)
        intervals["ars"] = mean_interval(solved)
    columns = {name: values.tolist() for name, values in class_scores(matrix).items()}
    return {
        **scores,
        **head_scores,
        "intervals": intervals,
        "classes": {label: {name: columns[name][row] for name in columns} for row, label in enumerate(classes)},
        "confusion": {a: dict(zip(classes, row, strict=True)) for a, row in zip(classes, matrix.tolist(), strict=True)},
    }


def compare_results(
    examples: Sequence[Document], first: Sequence[Aspect], second: Sequence[Aspect], is_robustness: bool
) -> dict[str, dict[str, float]]:
    answers = ([str(result.label) for result in results] for results in (first, second))
    rows = compare_labels([str(label_of(example)) for example in examples], *answers)
    if is_robustness:
        rows["ars"] = compare_hits(robust_hits(examples, first), robust_hits(examples, second))
    return rows


def check_comparable(examples: Sequence[Document], rival: str, classes: Sequence[str]) -> None:
    if not examples:
        raise InputError("--compare needs aspects with labels, and the data has none. Score each model by itself.")
    keep_verbatim(classes)
    if missing := sorted({str(label_of(example)) for example in examples} - set(classes)):
        raise InputError(
            f"{rival} has no class {missing[0]!r}, which the data has. Its classes are {', '.join(classes)}. "
            "Rename one of a stock classifier's with --model_labels OLD=NEW, or use data without that class."
        )


def share_labels(checkpoints: Sequence[str], model_labels: Mapping[str, str]) -> list[dict[str, str]]:
    """Return, for each model, those of `model_labels` that name a label of its own."""
    if len(checkpoints) == 1 or not model_labels:
        return [dict(model_labels) for _ in checkpoints]
    known = list(map(stock_labels, checkpoints))
    if unknown := model_labels.keys() - {label for labels in known for label in labels}:
        raise InputError(
            f"--model_labels: neither model is a stock classifier with the label {min(unknown)!r}. Drop it."
        )
    return [{old: new for old, new in model_labels.items() if old in labels} for labels in known]


def list_classes(pipe: AbscPipeline) -> list[str]:
    if pipe.model.config.problem_type == "regression":
        raise InputError(
            f"{pipe.model.config.name_or_path} gives numbers, and no class. Score it with absc.AbscTrainer."
        )
    return [name for _, name in sorted(pipe.model.config.id2label.items())]


def read_test_data(
    dataset: Data | None, test_file: Data | None, options: ReadOptions, errors: OutputFile | None
) -> tuple[Reading, bool]:
    """Return the data to score, and whether it is a robustness set. First check that `errors` would not replace it."""
    if (dataset is None) == (test_file is None):
        raise InputError("The data to score is not clear. Give either dataset or test_file.")
    with naming_tables() as name_of:
        source = name_of(test_file, "test_file") if dataset is None else dataset_name(name_of(dataset, "dataset"))
        data = DataOptions(dataset=None if dataset is None else source, reading=options)
        if errors is not None:
            errors.check([source])
        return read_source(data, source, "test"), data.dataset in robustness.SETS


@public()
def evaluate(
    checkpoint: StrPath,
    *,
    dataset: Data | None = None,
    test_file: Data | None = None,
    split: str | None = None,
    join: int = 1,
    errors_file: StrPath | None = None,
    overwrite: bool = False,
    label_map: LabelMap | None = None,
    compare: StrPath | None = None,
    model_labels: LabelMap | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    dtype: Dtype | None = None,
    trust_remote_code: bool = False,
    text_column: str | None = None,
    aspect_column: str | None = None,
    label_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_bad_rows: bool | None = None,
) -> Scores:
    """Score a checkpoint on labelled data, as `absc evaluate` does.

    Args:
        checkpoint: A folder or a Hub name. An export works too, and so does a stock sentence-pair classifier.
        dataset: A named set such as `"laptop14"`, a path, a Hub name, a pandas DataFrame, a `datasets.Dataset` or a
            `datasets.DatasetDict`. If it has splits, its test split is scored.
        test_file: A labelled file or table, in place of `dataset`.
        split: The split to score, in place of the test split.
        join: First join this many texts into each review.
        errors_file: A file for the wrong predictions, ending in .csv, .tsv, .xlsx, .parquet, .jsonl or .json.
        overwrite: Replace `errors_file` even if it was edited, or if this package did not write it.
        label_map: New names for the data's labels.
        compare: A second model, for the paired difference on the same aspects.
        model_labels: Names for a stock classifier's labels, such as `{"LABEL_0": "negative", ...}`.
        batch_size: The number of aspects in a batch. The default is 32.
        device: Such as `"cpu"` or `"cuda:1"`. The default is a GPU if there is one, but the CPU on a Mac.
        dtype: `"bfloat16"` is faster where the device has it, and a little less exact.
        trust_remote_code: Run the code of a model, processor or convolution that the checkpoint's author wrote.
        text_column: The column of texts. The default is the one with a usual name, such as `text` or `review`.
        aspect_column: The column of aspects. The default is the one with a usual name.
        label_column: The column of labels. The default is the one with a usual name.
        format: The format of a file. By default it is detected from the content.
        encoding: The encoding of a text file that is not UTF-8.
        sheet: The sheet of a workbook that has texts on several.
        skip_bad_rows: Leave bad rows out with a warning, and do not raise an error.

    Returns:
        A dict with `accuracy`, `macro_f1`, their confidence intervals, and each class's scores. A checkpoint's
            heads add theirs, such as `triplet_f1`, where the data marks what they find.

    Raises:
        InputError: An argument, the checkpoint or the data is wrong.

    Examples:
        >>> absc.evaluate("outputs/laptop", dataset="laptop14")["accuracy"]
        >>> absc.evaluate("outputs/own", dataset=frame, text_column="review")["classes"]["negative"]["recall"]
    """
    with located("join"):
        join = values.positive(str(join))
    with located("batch_size"):
        batch_size = None if batch_size is None else values.positive(str(batch_size))
    with located("checkpoint"):
        values.check_plain(checkpoint)
    with located("compare"):
        values.check_plain(compare)
    checkpoints = [fspath(name) for name in (checkpoint, compare) if name is not None]
    columns = {"text_column": text_column, "aspect_column": aspect_column, "label_column": label_column}
    files = {"format": format, "encoding": encoding, "sheet": sheet, "split": split, "skip_bad_rows": skip_bad_rows}
    options = read_options({**columns, **files})
    errors = OutputFile(Path(errors_file), overwrite, "--errors_file") if errors_file else None
    if errors is not None and errors.path.suffix.lower() not in WRITERS:
        raise InputError(f"--errors_file {errors_file} names no format. End it in one of {', '.join(WRITERS)}.")
    reading, is_robustness = read_test_data(dataset, test_file, options, errors)
    shares = zip(checkpoints, share_labels(checkpoints, values.label_map(model_labels or {})), strict=True)
    pipe, *rivals = (
        load_for_command(name, device, dtype, batch_size, labels, trust_remote_code) for name, labels in shares
    )
    classes = list_classes(pipe)
    labeller = Labeller(classes, values.label_map(label_map or {}))
    examples = read_labelled(reading, labeller) if reading.examples else []
    if rivals:
        check_comparable(examples, checkpoints[1], list_classes(rivals[0]))
    # A robustness set marks one aspect of each text, and so cannot judge a tagger.
    documents = labeller.documents(reading) if heads_of(pipe.model.config) and not is_robustness else []
    warn_of_overlap(set().union(*map(read_seen, checkpoints)), examples or documents, "test")

    examples = join_examples(examples, reading.texts, join)
    results = classify(pipe, examples)
    if errors is not None:
        write_errors(errors, examples, results)
    head_scores = score_finding(pipe, in_reviews(documents, join)) | score_asking(pipe, with_all_topics(documents))
    if not examples and not head_scores:
        raise InputError(
            f"{reading.name} has no labelled aspect, and {fspath(checkpoint)} has no head for its opinions or topics. "
            "Score it on other data, or get a checkpoint with both heads from `absc train general`."
        )
    if not examples:
        return cast(Scores, head_scores)
    scores = score_aspects(examples, results, classes, is_robustness, head_scores)
    if rivals:
        scores["comparison"] = compare_results(examples, results, classify(rivals[0], examples), is_robustness)
    return cast(Scores, scores)
