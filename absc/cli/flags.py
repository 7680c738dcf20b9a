"""Defines the flags that several commands share."""

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from absc.data import named_sets
from absc.data.flags import text_column_option
from absc.data.readers import FORMATS, ReadOptions
from absc.utils import values
from absc_preprocessing.errors_absc import InputError

T = TypeVar("T")

DATASETS = f"a data set's folder or Hub name, or one of {', '.join(named_sets.NAMES)}"


def checked(convert: Callable[[str], T]) -> Callable[[str], T]:
    """Wrap a parser for use as a flag's `type`, so that argparse keeps the message of an InputError."""

    def flag_type(text: str) -> T:
        try:
            return convert(text)
        except InputError as error:
            raise ArgumentTypeError(str(error)) from None

    return flag_type


class Once(Action):
    """Refuses a repeat of a flag that has no default. argparse would keep the last value, and lose the others."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        if (earlier := getattr(namespace, self.dest, None)) not in (None, values):
            raise ArgumentError(
                self, f"this command takes one, and got {earlier!r} and {values!r}. Run it once for each"
            )
        setattr(namespace, self.dest, values)


def read_options(options: Namespace) -> ReadOptions:
    """Collect the values of the flags that `add_file_flags` adds."""
    flags: dict[str, Any] = {option.name: getattr(options, option.name, None) for option in fields(ReadOptions)}
    if isinstance(flags["text_column"], list):
        flags["text_column"] = text_column_option(flags["text_column"])
    return ReadOptions(**flags)


def add_encoding_flag(parser: Any) -> None:
    parser.add_argument(
        "--encoding",
        type=checked(values.encoding),
        help="of a text file that is not UTF-8 and has no byte-order mark, such as cp1252 for Excel's plain CSV",
    )


def add_file_flags(
    parser: ArgumentParser, labelled: bool = True, one_split: bool = True, several_texts: bool = False
) -> None:
    group = parser.add_argument_group("reading files", "A column inside another is named with dots: attributes.body.")
    add = group.add_argument
    add(
        "--text_column",
        action="append" if several_texts else Once,
        help="default: the one with a usual name, such as text, sentence or review"
        + ". Repeat for more" * several_texts,
    )
    add("--aspect_column", action=Once, help="default: the one with a usual name. `none` ignores a file's aspects")
    add("--format", choices=list(FORMATS), help="default: told from the content")
    add_encoding_flag(group)
    add("--sheet", action=Once, help="of a workbook that has texts on several")
    if one_split:
        add("--split", action=Once, help="of a data set that has several")
    if labelled:
        add(
            "--label_column",
            action=Once,
            help="default: the one with a usual name, such as label, polarity or sentiment",
        )
        add("--skip_bad_rows", action="store_true", default=None, help="list and leave out bad rows, and go on")


def add_label_flags(parser: ArgumentParser, classes_are_open: bool = True) -> None:
    parser.add_argument("--label_map", type=checked(values.label_map), metavar="OLD=NEW,...", help="rename labels")
    if classes_are_open:
        parser.add_argument(
            "--labels", type=checked(values.label_list), metavar="A,B,...", help="the classes, in order"
        )
        parser.add_argument("--keep_conflict", action="store_true", help="keep SemEval's conflict label as a class")


def add_device_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", help="such as cpu, cuda, cuda:1 or mps (default: a GPU if any, but the CPU on a Mac)"
    )


def add_trust_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust_remote_code",
        action="store_true",
        help="run the code of a model, processor or convolution that the checkpoint's author wrote",
    )


def add_checkpoint_flags(parser: ArgumentParser, prints_results: bool = True) -> None:
    parser.add_argument("checkpoint", help="a folder or a Hub name, of ours or of a stock sentence-pair classifier")
    parser.add_argument(
        "--model_labels",
        type=checked(values.label_map),
        metavar="OLD=NEW,...",
        help="name a stock classifier's labels, as in LABEL_0=negative,LABEL_1=positive",
    )
    parser.add_argument("--batch_size", type=checked(values.positive), help="aspects in a batch (default: 32)")
    add_trust_flag(parser)
    add_device_flag(parser)
    parser.add_argument(
        "--dtype",
        choices=("float32", "bfloat16"),
        help="bfloat16 is faster where the device has it, and a little off (default: the checkpoint's own, float32)",
    )
    if prints_results:
        parser.add_argument("--json", action="store_true", help="print JSON")


def add_overwrite_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an output file even if it was edited, or is not ours"
    )


def add_predictions(parser: ArgumentParser, output: str) -> None:
    parser.add_argument("predictions", help="the --output_file of `absc predict`")
    parser.add_argument("--output_file", required=True, help=output)
    add_encoding_flag(parser)
    add_overwrite_flag(parser)
