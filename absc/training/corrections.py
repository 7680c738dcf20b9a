"""Decides whether a run corrects a checkpoint with a few labels. Nothing here imports torch."""

import logging
from collections.abc import Mapping
from typing import Any

from absc.data.readers import Reading
from absc.data.readers.checked import UNCHECKED
from absc.data.readers.labels import Labeller
from absc.data.splits import read_source, text_key
from absc.models.heads import heads_in
from absc.models.settings import read_settings
from absc.training.config import TrainConfig
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

MOST_ROWS = 1_000  # of a file that is taken for corrections without being asked


def list_classes(start: Mapping[str, Any]) -> list[str]:
    return list(start["id2label"].values())


def is_sheet(reading: Reading) -> bool:
    """Return whether the file is a sheet that `absc review` wrote."""
    return UNCHECKED in reading.notes


def check_flags(config: TrainConfig, start: Mapping[str, Any]) -> str | None:
    """Return what corrections need and the flags lack, if anything."""
    if not config.train_file or config.mix or config.extra_data:
        return "--train_file, with no --mix and no --extra_data"
    if config.labels not in (None, list_classes(start)):
        return "the checkpoint's own classes"
    settings = read_settings(str(config.model), config.config_overrides)
    if config.parser or heads_in({**start, **settings}) != heads_in(start):
        return "the checkpoint's own heads and parser"
    return None


def check_labels(config: TrainConfig, start: Mapping[str, Any], reading: Reading) -> str | None:
    """Return what corrections need and the file lacks, if anything."""
    labeller = Labeller(config.labels, config.label_map, config.keep_conflict)
    if not is_sheet(reading) and not labeller.list_classes(reading) <= set(list_classes(start)):
        return "labels that are among the checkpoint's classes"
    if any(text.conllu is not None for text in reading.texts):
        return "texts without a parse of their own"
    return None


def settle_corrections(config: TrainConfig, start: Mapping[str, Any] | None, began_without: bool) -> Reading | None:
    """Set `config.corrections` to True or None, and return the training file if it had to be read.

    An unfinished run that `began_without` corrections is resumed without them.
    """
    is_asked = bool(config.corrections or config.other_texts)
    is_declined = config.corrections is False
    if is_declined and is_asked:
        raise InputError("--other_texts is for corrections, and --no-corrections turns them off. Drop one.")
    config.corrections = None
    if is_declined or (began_without and not is_asked):
        return None
    reading = None
    obstacle = "a checkpoint in --backbone" if start is None else check_flags(config, start)
    if start is not None and obstacle is None:
        reading = read_source(config, str(config.train_file), "train")
        obstacle = check_labels(config, start, reading)
    if obstacle and is_asked:
        raise InputError(f"Corrections need {obstacle}. Change that, or drop --corrections and --other_texts.")
    if start is not None and reading and (is_asked or len(reading.texts) <= MOST_ROWS or is_sheet(reading)):
        if obstacle:
            logger.info("%s is not taken for corrections, which need %s", reading.name, obstacle)
        else:
            config.labels = list_classes(start) if is_sheet(reading) else config.labels  # so a slip is no new class
            turn_on(config, reading)
    return reading


def turn_on(config: TrainConfig, reading: Reading) -> None:
    config.corrections = True
    if len({text_key(example.text) for example in reading.examples}) < 2 and not config.validation_file:
        config.hold_out = config.hold_out or (config.select_on == "validation" and not reading.examples)
        config.select_on = "test" if config.select_on == "test" else "last"  # as there is no aspect to select on
    logger.info(
        "%s is taken for corrections: unmarked words are not negatives, and the model is held to what it knew. "
        "--no-corrections trains on the file alone",
        reading.name,
    )
