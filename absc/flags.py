"""The command line's flags. Nothing here imports torch."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import NoReturn

from absc import __version__, named_sets
from absc_preprocessing.errors_absc import InputError


class CommandParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def label_list(text: str) -> list[str]:
    labels = [label.strip() for label in text.split(",")]
    if not all(labels) or len(set(labels)) < max(2, len(labels)):
        raise ArgumentTypeError(f"{text!r} is not two or more different names, as in poor,okay,good")
    return labels


def label_map(text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in entry.split("=")] for entry in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ArgumentTypeError(f"{text!r} is not a list of OLD=NEW, as in 0=negative,1=positive")
    return dict(pairs)


def add_label_flags(parser: ArgumentParser, classes_are_open: bool = True) -> None:
    parser.add_argument("--label_map", type=label_map, default={}, metavar="OLD=NEW,...", help="rename labels")
    if classes_are_open:
        parser.add_argument("--labels", type=label_list, metavar="A,B,...", help="the classes, in order")
        parser.add_argument("--keep_conflict", action="store_true", help="keep SemEval's conflict label as a class")


def add_train_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Any flag of transformers.TrainingArguments works too, such as --num_train_epochs, --learning_rate, "
        "--per_device_train_batch_size and --seed. `absc train recipe.yaml [flags]` reads flags from a file first."
    )
    add = parser.add_argument
    add("--model", choices=("sir", "baseline"), default="sir", help="default: %(default)s")
    add("--backbone", default="FacebookAI/roberta-base", help="a Hub name or a folder (default: %(default)s)")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--dataset", choices=named_sets.NAMES, help="a named set")
    source.add_argument("--train_file", help="JSON Lines, SemEval XML or $T$ lines")
    add("--validation_file", help="default: a tenth of the training texts")
    add("--test_file", help="scored once, at the end")
    add("--output_dir", required=True, help="where the checkpoint goes")
    add("--overwrite_output_dir", action="store_true", help="replace the model that is there")
    add("--config_overrides", default="", metavar="K=V,...", help="model settings, as in vdc=increasing,daa=none")
    add(
        "--select_on",
        choices=("validation", "last", "test"),
        default="validation",
        help="keep the checkpoint that is best on this split, or the last one (default: %(default)s)",
    )
    add("--skip_test", action="store_true", help="leave the test split unscored, as when tuning")
    add("--parser", default="en_core_web_sm", help="a spaCy pipeline's name or folder (default: %(default)s)")
    add("--max_length", type=positive, help="the most pieces in an input (default: the backbone's limit)")
    add("--num_proc", type=positive, help="processes for parsing and encoding")
    add_label_flags(parser)


def add_checkpoint_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder or a Hub name")
    parser.add_argument("--batch_size", type=positive, help="aspects in a batch (default: 32)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def build_parser() -> ArgumentParser:
    parser = CommandParser(prog="absc", description="Aspect-based sentiment with syntax-aware transformers.")
    parser.add_argument("--version", action="version", version=f"syntax-absc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    add_train_flags(command("train", "Train a model and save a complete checkpoint."))

    evaluate = command("evaluate", "Score a checkpoint on labelled data.")
    add_checkpoint_flags(evaluate)
    source = evaluate.add_mutually_exclusive_group(required=True)
    source.add_argument("--dataset", choices=list(named_sets.BENCHMARKS), help="a named set's test split")
    source.add_argument("--test_file", help="a labelled file")
    add_label_flags(evaluate, classes_are_open=False)

    predict = command("predict", "Give the sentiment of aspects in a text.")
    add_checkpoint_flags(predict)
    predict.add_argument("--text", required=True)
    predict.add_argument("--aspect", action="append", required=True, help="words from the text; repeat for more")

    convert = command("convert", "Write a data file as JSON Lines.")
    convert.add_argument("file")
    convert.add_argument("--output_file", help="default: standard output")
    add_label_flags(convert)
    return parser
