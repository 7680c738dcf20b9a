"""Defines `absc.train` and the type of its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from os import fspath
from typing import Any, Literal, cast

from absc.data.readers.frames import naming_tables
from absc.evaluation.scores import HeadScores
from absc.training.recipes import as_flags
from absc.training.starting import start_run
from absc.utils.keywords import public
from absc.utils.types import Data, LabelMap, StrPath

DATA_KEYWORDS = ("dataset", "train_file", "validation_file", "test_file", "other_texts")


class TrainingRecord(HeadScores, total=False):
    """Holds what `absc.train` returns, and saves as results.json.

    A score with `validation_` in front is from the validation split, and any other from the test split.

    Attributes:
        model: The value of `model`.
        processor: The value of `processor`, if one was given. The same holds for `code`.
        code_digest: A digest of your own files, if the run has any.
        variant: The recipe's name and the `config_overrides`, if there were any.
        backbone: The encoder or the word vectors that training started from.
        dataset: The name of the training data.
        seed: The random seed.
        accuracy: The accuracy on the test split, or None without one. The same holds for `macro_f1`.
        num_examples: The number of labelled aspects in the test split.
        selected_on: The value of `select_on`.
        hyperparameters: The settings that training used, defaults included.
        train_seconds: The time that the training steps took.
        command: The `absc train` command with the same settings. It can only name data that was in memory.
        commit: The git commit of this package, if it runs from a clone.
        hardware: The device that trained the model.
        averaged: With `average_last`, the checkpoints whose weights were averaged.
        corrections: In a run on corrections, the model's figures before and after.
    """

    model: str
    processor: str
    code: str
    code_digest: str
    variant: str | None
    backbone: str
    dataset: str
    extra_data: list[str]
    mix: dict[str, float]
    mix_heads: dict[str, str]
    seed: int
    accuracy: float | None
    macro_f1: float | None
    num_examples: int
    validation_accuracy: float | None
    validation_macro_f1: float | None
    validation_span_f1: float
    validation_span_sentiment_f1: float
    validation_triplet_f1: float
    validation_complaint_recall: float
    validation_complaint_precision: float
    validation_request_recall: float
    validation_request_precision: float
    validation_topic_accuracy: float
    validation_topic_detection_f1: float
    selected_on: str
    hyperparameters: dict[str, Any]
    train_seconds: int
    command: str
    commit: str | None
    hardware: str
    averaged: list[str]
    corrections: dict[str, Any]


def trainer_keywords() -> dict[str, object]:
    """Return the type of each field of `transformers.TrainingArguments`."""
    from transformers import TrainingArguments

    return {field.name: field.type for field in fields(TrainingArguments) if field.init}


@public(more=trainer_keywords)
def train(
    recipe: StrPath | None = None,
    *,
    output_dir: StrPath | None = None,
    overwrite_output_dir: bool | None = None,
    model: str | None = None,
    processor: str | None = None,
    code: str | None = None,
    backbone: StrPath | None = None,
    vectors: StrPath | None = None,
    extra_words: int | None = None,
    config_overrides: Mapping[str, Any] | str | None = None,
    parser: StrPath | None = None,
    max_length: int | None = None,
    dataset: Data | None = None,
    train_file: Data | None = None,
    validation_file: Data | None = None,
    test_file: Data | None = None,
    extra_data: Data | Sequence[Data] | None = None,
    mix: Mapping[str, float] | str | None = None,
    mix_heads: Mapping[str, str | Sequence[str]] | str | None = None,
    negate: float | None = None,
    join: int | None = None,
    corrections: bool | None = None,
    other_texts: Data | None = None,
    labels: Sequence[str] | None = None,
    label_map: LabelMap | None = None,
    keep_conflict: bool | None = None,
    text_column: str | None = None,
    aspect_column: str | None = None,
    label_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_bad_rows: bool | None = None,
    select_on: Literal["validation", "last", "test"] | None = None,
    skip_test: bool | None = None,
    hold_out: bool | None = None,
    early_stopping_patience: int | None = None,
    average_last: int | None = None,
    new_learning_rate: float | None = None,
    new_weight_decay: float | None = None,
    layer_decay: float | None = None,
    coupled_weight_decay: bool | None = None,
    balanced_loss: bool | None = None,
    lora_rank: int | None = None,
    num_proc: int | None = None,
    **training_arguments: Any,
) -> TrainingRecord | None:
    """Train a model and save a complete checkpoint, as `absc train` does.

    An argument that is None takes the recipe's value, or else the default. Data may be a path, a pandas DataFrame,
    a `datasets.Dataset` or a `datasets.DatasetDict`. If a run is stopped, the same call resumes it.

    Args:
        recipe: A YAML file of these arguments, or the name of one of the package's, such as `"recommended"`.
        output_dir: The folder for the checkpoint. It is required, here or in the recipe.
        overwrite_output_dir: Replace the model that is in that folder.
        model: `"sir"` (the default), `"baseline"`, `"sir-onepass"`, `"textgt"`, or your own as `"module:Class"`.
        processor: A subclass of `AbscProcessor`, as `"module:Class"`.
        code: A module to import first, such as one that registers a convolution.
        backbone: A pretrained encoder, or a checkpoint to train further. The default is roberta-base, and BERT for
            TextGT.
        vectors: For TextGT, word vectors in place of a backbone: a text file, `"glove.840B.300d"` or a spaCy pipeline.
        extra_words: How many of those vectors to keep beyond the training words. The default is 50,000.
        config_overrides: The model's settings, such as `{"vdc": "increasing"}`.
        parser: A spaCy pipeline's name or folder. The default is en_core_web_sm, if the model reads the tree.
        max_length: The most subwords in an input. The default is the backbone's limit.
        dataset: A named set such as `"laptop14"`, or any data with its own splits. One table or one file is the
            training split.
        train_file: The training data, in place of `dataset`.
        validation_file: The data that selects the best checkpoint. The default is a tenth of the training texts.
        test_file: The data that is scored once, at the end.
        extra_data: More training data. Texts that the run already has are left out.
        mix: Named sets or files to train on, each with its number of passes in an epoch.
        mix_heads: For a set of `mix`, the heads that it trains. The default is all of them.
        negate: Also train on copies with an opinion reversed by "not", for this share of the texts that allow one.
        join: Also train on reviews that each join this many training texts.
        corrections: Whether `train_file` corrects the checkpoint in `backbone`, with a guard against forgetting. By
            default it does if it has up to 1,000 rows, or comes from `absc review`.
        other_texts: Unlabelled reviews on which a corrected model keeps its predictions, or `"sample"`.
        labels: The classes, in order. The default is those of the data.
        label_map: New names for the data's labels.
        keep_conflict: Keep SemEval's `conflict` label as a class.
        text_column: The column of texts. The default is the one with a usual name, such as `text` or `review`.
        aspect_column: The column of aspects. The default is the one with a usual name.
        label_column: The column of labels. The default is the one with a usual name.
        format: The format of the files. By default it is detected from their content.
        encoding: The encoding of a text file that is not UTF-8.
        sheet: The sheet of a workbook that has texts on several.
        skip_bad_rows: Leave bad rows out with a warning, and do not raise an error.
        select_on: Keep the checkpoint that is best on this split, or the last one. The default is `"validation"`.
        skip_test: Leave the test split unscored, as when tuning.
        hold_out: Score a tenth of the training texts, even if they select no checkpoint.
        early_stopping_patience: Stop after this many evaluations without a better score.
        average_last: With `select_on="last"`, keep the mean of this many checkpoints.
        new_learning_rate: The learning rate of the layers that the backbone does not bring.
        new_weight_decay: The weight decay of those layers.
        layer_decay: Each layer of the backbone learns at this share of the next one's rate.
        coupled_weight_decay: Use Adam with an L2 penalty in place of AdamW.
        balanced_loss: Weigh each class by the inverse of its count.
        lora_rank: Freeze the backbone, and train LoRA adapters of this rank and the new layers.
        num_proc: The number of processes for parsing and encoding.
        **training_arguments: Any field of `transformers.TrainingArguments`, such as `learning_rate`,
            `num_train_epochs`, `per_device_train_batch_size`, `seed` or `bf16`.

    Returns:
        The run's record, as saved in results.json. Under a launcher, the other processes get None.

    Raises:
        InputError: An argument or the data is wrong, or `output_dir` holds another run.

    Examples:
        >>> record = absc.train("recommended", dataset="laptop14", output_dir="outputs/laptop")
        >>> record["accuracy"]
        >>> absc.train(train_file=frame, text_column="review", num_train_epochs=3, output_dir="outputs/own")
    """
    arguments = dict(locals())
    del arguments["recipe"], arguments["training_arguments"]
    given = {name: value for name, value in (arguments | training_arguments).items() if value is not None}
    recipes = [] if recipe is None else [fspath(recipe)]
    with naming_tables() as name_of:
        given |= {name: name_of(given[name], name) for name in DATA_KEYWORDS if name in given}
        if extra_data is not None:
            sources = extra_data if isinstance(extra_data, list | tuple) else [extra_data]
            given["extra_data"] = [name_of(source, f"extra_data[{index}]") for index, source in enumerate(sources)]
        command = ["train", *recipes, *as_flags(given)]
        record = start_run(next(iter(recipes), None), given, [], command, owns_process=False)
    return cast("TrainingRecord | None", record)
