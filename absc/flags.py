"""The command line's flags. Nothing here imports torch."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import NoReturn

from absc import __version__, named_sets
from absc.recipes import SHIPPED
from absc.studies.reading import SHIPPED as STUDIES
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.readers import FORMATS, arrow

BACKBONES = {
    "sir": "FacebookAI/roberta-base",
    "baseline": "FacebookAI/roberta-base",
    "sir-onepass": "FacebookAI/roberta-base",
    "textgt": "google-bert/bert-base-uncased",
}
DATASETS = f"a data set's folder or Hub name, or one of {', '.join(named_sets.NAMES)}"
# At the authors' 1e-3, the blocks on top of BERT collapse: each adds the same vector to every word.
TEXTGT_NEW_LEARNING_RATE = 1e-4


class CommandParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def count(text: str) -> int:
    return 0 if text == "0" else positive(text)


def rate(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise ArgumentTypeError(f"{text!r} is not a number from 0")
    return float(text)


def factor(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise ArgumentTypeError(f"{text!r} is not a number above 0 and up to 1")
    return float(text)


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


def dataset(text: str) -> str:
    if text not in named_sets.NAMES and not arrow.is_dataset(text):
        raise ArgumentTypeError(
            f"{text!r} is no folder, no Hub name of the form OWNER/NAME, and none of {', '.join(named_sets.NAMES)}"
        )
    return text


def encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise ArgumentTypeError(f"{text!r} is no encoding. Use a name such as utf-8, cp1250 or shift_jis") from None
    return codecs.lookup(text).name


def add_file_flags(parser: ArgumentParser, labelled: bool = True, one_split: bool = True) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--text_column", help="default: the one with a usual name, such as text, sentence or review")
    add("--aspect_column", help="default: the one with a usual name. `none` ignores a file's aspects")
    add("--format", choices=list(FORMATS), help="default: told from the content")
    add("--encoding", type=encoding, help="default: UTF-8, UTF-16 or Windows-1252, told from the content")
    add("--sheet", help="of a workbook that has texts on several")
    if one_split:
        add("--split", help="of a data set that has several")
    if labelled:
        add("--label_column", help="default: the one with a usual name, such as label, polarity or sentiment")
        add("--skip_bad_rows", action="store_true", default=None, help="list and leave out bad rows, and go on")


def add_label_flags(parser: ArgumentParser, classes_are_open: bool = True) -> None:
    parser.add_argument("--label_map", type=label_map, default={}, metavar="OLD=NEW,...", help="rename labels")
    if classes_are_open:
        parser.add_argument("--labels", type=label_list, metavar="A,B,...", help="the classes, in order")
        parser.add_argument("--keep_conflict", action="store_true", help="keep SemEval's conflict label as a class")


def add_train_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Any flag of transformers.TrainingArguments works too, such as --num_train_epochs, --learning_rate, "
        "--per_device_train_batch_size, --seed and --use_cpu. A device that has bfloat16 natively trains in it, unless "
        "--no_bf16 is given. `absc train RECIPE [flags]` reads flags first from a YAML file, or from one of the "
        f"package's recipes: {', '.join(SHIPPED)}."
    )
    add = parser.add_argument
    add("--model", choices=list(BACKBONES), help="default: sir, or that of the checkpoint in --backbone")
    weights = parser.add_mutually_exclusive_group()
    weights.add_argument(
        "--backbone", help="an encoder or a checkpoint to go on from (default: roberta-base; for textgt, BERT)"
    )
    weights.add_argument(
        "--vectors", help="for textgt: a text file of word vectors, glove.840B.300d, or a spaCy pipeline"
    )
    add(
        "--extra_words",
        type=count,
        default=50_000,
        help="vectors kept beyond the training words (default: %(default)s)",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--dataset", type=dataset, help=f"{DATASETS}, with its own splits")
    source.add_argument("--train_file", help="CSV, xlsx, Parquet, JSON, XML or one of the research formats")
    add("--validation_file", help="default: a tenth of the training texts")
    add("--test_file", help="scored once, at the end")
    add("--extra_data", nargs="+", metavar="SET_OR_FILE", help="more training data, less the texts that the run has")
    add("--join", type=positive, metavar="N", help="also train on reviews that each join N of the training texts")
    add("--output_dir", required=True, help="where the checkpoint goes")
    add("--overwrite_output_dir", action="store_true", help="replace the model that is there")
    add(
        "--config_overrides",
        action="append",
        default=[],
        metavar="K=V,...",
        help="model settings, as in vdc=increasing,daa=none",
    )
    add(
        "--select_on",
        choices=("validation", "last", "test"),
        default="validation",
        help="keep the checkpoint that is best on this split, or the last one (default: %(default)s)",
    )
    add("--skip_test", action="store_true", help="leave the test split unscored, as when tuning")
    add("--hold_out", action="store_true", help="score a tenth of the training texts even if they select nothing")
    add("--new_learning_rate", type=rate, help="for the layers that the backbone does not bring")
    add("--new_weight_decay", type=rate, help="for the same layers")
    add("--layer_decay", type=factor, help="each of the backbone's layers learns at this share of the next one's rate")
    add("--average_last", type=positive, metavar="N", help="with --select_on last: keep the mean of N checkpoints")
    add("--coupled_weight_decay", action=BooleanOptionalAction, help="Adam with an L2 penalty, in place of AdamW")
    add("--balanced_loss", action=BooleanOptionalAction, help="weigh each class by the inverse of its count")
    add("--parser", help="a spaCy pipeline's name or folder (default: en_core_web_sm, or the checkpoint's own)")
    add("--max_length", type=positive, help="the most pieces in an input (default: the backbone's limit)")
    add("--num_proc", type=positive, help="processes for parsing and encoding")
    add_label_flags(parser)
    add_file_flags(parser, one_split=False)


def settle_train_options(options: Namespace, start_kind: str | None, start_has_vectors: bool) -> None:
    """Fill in the defaults that depend on other flags, or on the checkpoint that training starts from."""
    options.config_overrides = ",".join(options.config_overrides)
    options.model = options.model or start_kind or "sir"
    if start_kind not in (None, options.model):
        raise InputError(f"--backbone {options.backbone} is a {start_kind} checkpoint. Drop --model {options.model}.")
    options.uses_vectors = bool(options.vectors) or start_has_vectors
    if options.uses_vectors:
        if options.model != "textgt":
            raise InputError(f"--model {options.model} cannot use --vectors. Give --backbone, or use --model textgt.")
        if options.layer_decay:
            raise InputError("--layer_decay is for a backbone's layers, and word vectors have none. Drop it.")
        if options.coupled_weight_decay is None:
            options.coupled_weight_decay = True
        return
    options.backbone = options.backbone or BACKBONES[options.model]
    if options.model == "textgt" and options.new_learning_rate is None:
        options.new_learning_rate = TEXTGT_NEW_LEARNING_RATE


def add_device_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu, cuda, cuda:1 or mps (default: a GPU where there is one)")


def add_checkpoint_flags(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a folder or a Hub name")
    parser.add_argument("--batch_size", type=positive, help="aspects in a batch (default: 32)")
    add_device_flag(parser)
    parser.add_argument(
        "--dtype",
        choices=("float32", "bfloat16"),
        help="bfloat16 is faster where the device has it, and a little off (default: the checkpoint's own, float32)",
    )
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
    source.add_argument("--dataset", type=dataset, help=f"the test split of {DATASETS}")
    source.add_argument("--test_file", help="a labelled file")
    evaluate.add_argument("--join", type=positive, default=1, metavar="N", help="join every N texts into one review")
    evaluate.add_argument("--errors_file", help="the wrong answers, as .csv, .tsv, .xlsx, .parquet, .jsonl or .json")
    add_label_flags(evaluate, classes_are_open=False)
    add_file_flags(evaluate)

    predict = command("predict", "Give the sentiment of the aspects in a text, or in every row of a file.")
    add_checkpoint_flags(predict)
    source = predict.add_mutually_exclusive_group(required=True)
    source.add_argument("--text")
    source.add_argument("--input_file", help="a file of texts, or a data set's folder or Hub name")
    predict.add_argument("--output_file", help="ending in .csv, .tsv, .xlsx, .parquet, .jsonl or .json")
    predict.add_argument(
        "--aspect", action="append", default=[], help="repeat for more (default: a file's own, or those that are found)"
    )
    predict.add_argument("--terms_file", help="terms to look for, a topic a line, as in `battery: charger, adapter`")
    add_file_flags(predict, labelled=False)

    report = command("report", "Sum up a file of predictions as a web page and a CSV table.")
    report.add_argument("predictions", help="the --output_file of `absc predict`")
    report.add_argument("--output_file", required=True, help="the page. The table goes beside it, as NAME.table.csv")
    report.add_argument("--group_by", metavar="COLUMN", help="such as a product or a month")
    report.add_argument("--sort", choices=("mentions", "negative"), default="mentions", help="default: %(default)s")

    explain = command("explain", "Draw the dependency tree, and what a model attends to for one aspect.")
    explain.add_argument("checkpoint", help="a folder or a Hub name")
    explain.add_argument("--text", required=True)
    explain.add_argument("--aspect", required=True, help="words of the text")
    explain.add_argument("--output_file", required=True, help="ending in .html, .png or .svg")
    explain.add_argument("--compare", metavar="CHECKPOINT", help="a second model, drawn beside the first")
    explain.add_argument("--layer", type=positive, help="for TextGT's word-by-word picture (default: the middle one)")
    add_device_flag(explain)

    experiment = command("experiment", "Train a study's variants on its data sets with its seeds, and compare them.")
    experiment.epilog = "Any other flag goes to `absc train` in every run, and wins over the study's."
    experiment.add_argument("study", help=f"a YAML file, or one of {', '.join(STUDIES)}")
    experiment.add_argument("--output_dir", default="outputs/studies", help="default: %(default)s")
    experiment.add_argument("--results_dir", help="for the runs' records (default: results, in --output_dir)")
    experiment.add_argument("--seeds", nargs="+", help="in place of the study's")
    experiment.add_argument("--datasets", nargs="+", help="only these of the study's")
    experiment.add_argument("--variants", nargs="+", help="only these of the study's")
    experiment.add_argument("--keep_models", action="store_true", help="default: each is deleted once it is scored")
    experiment.add_argument("--table_only", action="store_true", help="train nothing")

    export = command("export", "Write a checkpoint as an ONNX model, which predict and evaluate take too.")
    export.add_argument("checkpoint", help="a folder or a Hub name")
    export.add_argument("--output_dir", required=True, help="a new or empty folder")
    export.add_argument("--int8", action="store_true", help="quantise the linear layers: faster, and a little off")
    export.add_argument("--test_file", help="texts and aspects to check the export on (default: from the sample)")

    push = command("push", "Upload a checkpoint with its card to the Hugging Face Hub.")
    push.add_argument("checkpoint", help="a folder")
    push.add_argument("repo_id", help="as in you/model")
    push.add_argument("--private", action="store_true", help="create the repo as private, and refuse a public one")
    push.add_argument("--revision", help="a branch (default: main)")

    convert = command("convert", "Write a data file as JSON Lines.")
    convert.add_argument("file")
    convert.add_argument("--output_file", help="default: standard output")
    add_label_flags(convert)
    add_file_flags(convert)
    return parser
