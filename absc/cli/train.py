"""Train a model and save a complete checkpoint."""

import json
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence

from absc.cli.flags import (
    DATASETS,
    add_file_flags,
    add_label_flags,
    checked,
)
from absc.data.splits import dataset_name
from absc.models.families import FAMILIES, model_name
from absc.training.config import SELECTIONS, TrainConfig
from absc.training.corrections import MOST_ROWS
from absc.training.starting import start_run
from absc.utils import values
from absc.utils.sources import RECIPES
from absc.utils.user_code import class_path, module_name


def add_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Any flag of transformers.TrainingArguments works too, such as --num_train_epochs, --learning_rate, "
        "--per_device_train_batch_size, --seed and --use_cpu. A device that has bfloat16 natively trains in it, unless "
        "--no_bf16 is given. `absc train RECIPE [flags]` reads flags first from a YAML file, or from one of the "
        f"package's recipes: {', '.join(RECIPES)}."
    )
    parser.argument_default = SUPPRESS  # so that only the flags that are given win over a recipe's
    add = parser.add_argument
    add(
        "--model",
        type=checked(model_name),
        help=f"{', '.join(FAMILIES)}, or MODULE:CLASS of your own (default: sir, or that of --backbone's checkpoint)",
    )
    add("--processor", type=checked(class_path), metavar="MODULE:CLASS", help="a subclass of AbscProcessor")
    add(
        "--code",
        type=checked(module_name),
        metavar="MODULE",
        help="a module to import first, such as one that registers a convolution",
    )
    weights = parser.add_mutually_exclusive_group()
    weights.add_argument(
        "--backbone", help="an encoder or a checkpoint to go on from (default: roberta-base; for textgt, BERT)"
    )
    weights.add_argument(
        "--vectors", help="for textgt: a text file of word vectors, glove.840B.300d, or a spaCy pipeline"
    )
    add(
        "--extra_words",
        type=checked(values.count),
        help=f"vectors kept beyond the training words (default: {TrainConfig.extra_words})",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--dataset", type=checked(dataset_name), help=f"{DATASETS}, with its own splits")
    source.add_argument("--train_file", help="CSV, xlsx, Parquet, JSON, XML or one of the research formats")
    add("--validation_file", help="default: a tenth of the training texts")
    add("--test_file", help="scored once, at the end")
    add("--extra_data", nargs="+", metavar="SET_OR_FILE", help="more training data, less the texts that the run has")
    add(
        "--mix",
        type=checked(values.weights),
        metavar="SET_OR_FILE=WEIGHT,...",
        help="train on several sets, each that many times an epoch. It changes a recipe's weights, and 0 drops a set",
    )
    add(
        "--mix_heads",
        type=checked(values.head_lists),
        metavar="SET_OR_FILE=HEAD+HEAD,...",
        help="what a set of --mix teaches: some of classifier, tagger, opinions, topics and requests (default: all)",
    )
    add(
        "--negate",
        type=checked(values.share),
        metavar="SHARE",
        help="also train on copies with an opinion reversed by a `not`, of this share of the texts that allow one",
    )
    add(
        "--join",
        type=checked(values.positive),
        metavar="N",
        help="also train on reviews that each join N of the training texts",
    )
    add("--output_dir", help="where the checkpoint goes (required)")
    add("--overwrite_output_dir", action="store_true", help="replace the model that is there")
    add(
        "--config_overrides",
        action="append",
        metavar="K=V,...",
        help="model settings, as in vdc=increasing,daa=none",
    )
    add(
        "--select_on",
        choices=SELECTIONS,
        help=f"keep the checkpoint that is best on this split, or the last one (default: {TrainConfig.select_on})",
    )
    add("--skip_test", action="store_true", help="leave the test split unscored, as when tuning")
    add("--hold_out", action="store_true", help="score a tenth of the training texts even if they select nothing")
    add(
        "--corrections",
        action=BooleanOptionalAction,
        help="--train_file corrects the checkpoint in --backbone, which is held to what it knew (default: for a sheet "
        f"of `absc review`, or up to {MOST_ROWS:,} rows)",
    )
    add(
        "--other_texts",
        metavar="FILE",
        help="your reviews or their predictions, on which a corrected model keeps its answers, or `sample`",
    )
    add("--new_learning_rate", type=checked(values.rate), help="for the layers that the backbone does not bring")
    add("--new_weight_decay", type=checked(values.rate), help="for the same layers")
    add(
        "--layer_decay",
        type=checked(values.factor),
        help="each of the backbone's layers learns at this share of the next one's rate",
    )
    add(
        "--average_last",
        type=checked(values.positive),
        metavar="N",
        help="with --select_on last: keep the mean of N checkpoints",
    )
    add(
        "--early_stopping_patience",
        type=checked(values.positive),
        metavar="N",
        help="stop after N evaluations without a better score",
    )
    add(
        "--lora_rank",
        type=checked(values.positive),
        metavar="N",
        help="freeze the backbone, and train adapters of this rank and the new layers",
    )
    add("--coupled_weight_decay", action=BooleanOptionalAction, help="Adam with an L2 penalty, in place of AdamW")
    add("--balanced_loss", action=BooleanOptionalAction, help="weigh each class by the inverse of its count")
    add(
        "--parser",
        help="a spaCy pipeline's name or folder (default: en_core_web_sm, or blank:en where no tree is used)",
    )
    add(
        "--max_length",
        type=checked(values.positive),
        help="the most subwords in an input (default: the backbone's limit)",
    )
    add("--num_proc", type=checked(values.positive), help="processes for parsing and encoding")
    add_label_flags(parser)
    add_file_flags(parser, one_split=False)


def run(recipe: str | None, options: Namespace, trainer_flags: Sequence[str], argv: Sequence[str]) -> None:
    given = {name: value for name, value in vars(options).items() if name != "command" and value is not None}
    given["config_overrides"] = ",".join(given.get("config_overrides", []))
    if record := start_run(recipe, given, trainer_flags, argv, owns_process=True):
        print(json.dumps(record, indent=2))
