"""Train a small model without a parser on a teacher's answers to your own reviews."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from absc.cli.flags import add_checkpoint_flags, add_file_flags, checked, read_options
from absc.cli.output import write_out
from absc.cli.predict import load_pipeline
from absc.prediction.topics_file import gather_topics, topic_name
from absc.training.config import TrainConfig
from absc.training.starting import without_token
from absc.utils import values
from absc_preprocessing.errors_absc import InputError

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
RECIPE = {"model": "sir-onepass", "select_on": "last", "corrections": False, "num_train_epochs": 3, "save_steps": 500}
TRAIN_FLAGS = (
    "backbone",
    "mix",
    "mix_heads",
    "label_map",
    "config_overrides",
    "parser",
    "max_length",
    "new_learning_rate",
    "overwrite_output_dir",
)


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = "The checkpoint is the teacher. Any flag of transformers.TrainingArguments works too."
    add_checkpoint_flags(parser, prints_results=False)
    add = parser.add_argument
    add("--input_file", required=True, nargs="+", help="files of reviews, which need no labels")
    add("--output_dir", required=True, help="where the student goes")
    add("--overwrite_output_dir", action="store_true", help="replace the model that is there")
    add("--backbone", default=STUDENT, help="the student's encoder (default: %(default)s)")
    add("--layers", type=checked(values.positive), help="keep so many of its layers (default: all)")
    add("--mix", metavar="SET_OR_FILE=WEIGHT,...", help="labelled data too. With 0, only its scored texts are left out")
    add("--mix_heads", metavar="SET_OR_FILE=HEAD+HEAD,...", help="the only heads that a set of --mix teaches")
    add("--label_map", metavar="OLD=NEW,...", help="rename the labels of --mix")
    add("--topic", action="append", default=[], help="a name that the student will be asked about. Repeat for more")
    add("--topics_file", help="such names, one a line")
    add("--config_overrides", metavar="K=V,...", help="the student's settings, as in g_token=cls")
    add("--parser", metavar="blank:LANGUAGE", help="whose rules split its words (default: the teacher's language)")
    add("--max_length", help="the most subwords in an input (default: the backbone's limit)")
    add("--new_learning_rate", type=checked(values.rate), default=1e-3, help="for the heads (default: %(default)s)")
    add("--skip_bad_rows", action="store_true", default=None, help="list and leave out bad rows, and go on")
    add_file_flags(parser, labelled=False)


def run(options: Namespace, trainer_flags: Sequence[str], argv: Sequence[str]) -> None:
    if options.aspect_column is not None:
        raise InputError("The teacher finds the aspects. Drop --aspect_column.")
    if flag := next((flag for flag in trainer_flags if flag.startswith("--eval")), None):
        raise InputError(f"A student is scored once, at the end, against its teacher. Drop {flag}.")
    first, *others = options.input_file
    settings = RECIPE | {name: getattr(options, name) for name in (*TRAIN_FLAGS, "output_dir")}
    settings |= asdict(read_options(options)) | {"train_file": first, "extra_data": others or None}
    config = TrainConfig.from_settings(settings, trainer_flags)
    topics = list(map(topic_name, gather_topics(options.topic, options.topics_file)))

    from absc.distillation.distilling import Distillation
    from absc.training.run import run_training

    load_teacher = partial(load_pipeline, options)
    distillation = Distillation(options.checkpoint, load_teacher, options.input_file, topics, options.layers)
    command = shlex.join(["absc", *without_token(argv)])
    if record := run_training(config, command, config.config_overrides or None, prepare_together=distillation):
        write_out(json.dumps(record, indent=2) + "\n")
