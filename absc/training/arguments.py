"""Trainer's arguments, with defaults that make a working recipe."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import torch
from transformers import HfArgumentParser, TrainingArguments, is_torch_xla_available

from absc.models.heads import HEADS, heads_of
from absc.training.config import TrainConfig
from absc_preprocessing.errors_absc import InputError

CLASSIFIER_METRICS = ("accuracy", "macro_f1")
POSITIVE = (
    "per_device_train_batch_size",
    "per_device_eval_batch_size",
    "gradient_accumulation_steps",
    "num_train_epochs",
)
NOT_NEGATIVE = (
    "learning_rate",
    "weight_decay",
    "max_grad_norm",
    "label_smoothing_factor",
    "seed",
    "data_seed",
    "dataloader_num_workers",
)
UNSUPPORTED = {
    "dataloader_drop_last": "would leave test examples unscored",
    "prediction_loss_only": "would leave no predictions to score",
    "batch_eval_metrics": "does not work with macro-F1",
}
REPORTING = ("hub_", "push_to_hub", "resume_", "log", "report_to", "run_name", "disable_tqdm", "local_rank")
RECIPE = {
    "num_train_epochs": 4,
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.1,
    "weight_decay": 0.01,
    "train_sampling_strategy": "group_by_length",
    "logging_strategy": "epoch",
    "save_strategy": "epoch",
    "save_total_limit": 1,
    "ddp_find_unused_parameters": False,
    "ddp_broadcast_buffers": False,
    "disable_tqdm": False,
}
VECTOR_RECIPE: dict[str, Any] = {
    "num_train_epochs": 50,
    "learning_rate": 1e-3,
    "weight_decay": 1e-4,
    "warmup_steps": 0.04,
    "train_sampling_strategy": "random",  # as the authors do; padding costs this model little
}
LORA_RATE = 10  # as a multiple of the usual learning rate
CORRECTIONS_RATE = 0.6  # as a share of the usual learning rate


class FlagParser(HfArgumentParser):
    """Raises an InputError where argparse would exit."""

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"^(argument --\w+)/[^:]*", r"\1", message)  # argparse also lists the spelling with hyphens
        raise InputError(f"{message}. See `absc train --help`, and transformers.TrainingArguments for the rest.")


def default_learning_rate(config: TrainConfig, model: Any) -> float:
    """Choose a rate by the encoder's width. Narrow ones such as MiniLM need a higher rate, and large ones a lower."""
    encoder = getattr(model.config, "encoder_config", None) or model.config.to_dict()
    width = encoder.get("hidden_size") or model.get_input_embeddings().embedding_dim
    rate = 1.5e-4 if width < 768 else 3e-5 if width == 768 else 1e-5
    if config.lora_rank:
        rate *= LORA_RATE
    return rate * CORRECTIONS_RATE if config.corrections else rate


def parse_training_flags(config: TrainConfig) -> TrainingArguments:
    """Build Trainer's arguments from our defaults and the user's Trainer flags, and check them.

    The learning rate and `bf16` stay None unless the user gave them: the backbone and the device decide later.
    """
    flags = config.trainer_flags
    parser = FlagParser(TrainingArguments, allow_abbrev=False)
    parser.add_argument("--no_bf16", "--no-bf16", action="store_false", dest="bf16")
    parser.set_defaults(**RECIPE, learning_rate=None, bf16=None, dataloader_pin_memory=torch.cuda.is_available())
    private = parser._option_string_actions["--hub_private_repo"]  # works without a value, like the other switches
    private.nargs = "?"
    private.const = True
    processes = int(os.environ.get("WORLD_SIZE", 1))
    # MPS keeps a compiled graph for every shape that it meets and never frees one, and most of our batches differ.
    has_gpu = torch.accelerator.is_available() and not torch.backends.mps.is_available()
    if not (has_gpu or is_torch_xla_available()):
        # Without these, Trainer would refuse --bf16, and each of several processes would train alone.
        parser.set_defaults(use_cpu=True, ddp_backend="gloo" if processes > 1 else None)
    if config.uses_vectors:
        parser.set_defaults(**VECTOR_RECIPE)
    if config.corrections:  # whose epoch has each of them several times
        rate = CORRECTIONS_RATE * VECTOR_RECIPE["learning_rate"] if config.uses_vectors else None
        parser.set_defaults(num_train_epochs=1, learning_rate=rate)
    selecting = config.select_on != "last"
    if selecting:
        parser.set_defaults(eval_strategy="epoch", load_best_model_at_end=True, metric_for_best_model="accuracy")
    if config.early_stopping_patience:
        if not selecting:
            raise InputError("--early_stopping_patience needs scores to watch. Use it with --select_on validation.")
        parser.set_defaults(restore_callback_states_from_checkpoint=True)
    if config.lora_rank:
        if config.average_last:
            raise InputError("--average_last cannot average the adapters of --lora_rank. Drop one.")
        parser.set_defaults(hub_strategy="end")  # the checkpoints on the way are adapters alone
    values = vars(parser.parse_args([*flags, "--output_dir", config.output_dir]))
    named = flag_names(flags)
    for side in ("eval", "save") if selecting else ("save",):
        if f"{side}_steps" in named and f"{side}_strategy" not in named:
            values[f"{side}_strategy"] = "steps"
    if selecting:
        align_schedules(values, named)
    if config.average_last:
        if selecting or values["save_strategy"] == "no":
            raise InputError("--average_last needs --select_on last, and a --save_strategy that saves checkpoints.")
        if values["save_total_limit"]:
            values["save_total_limit"] = max(values["save_total_limit"], config.average_last)
    with blaming_flags():
        arguments = TrainingArguments(**values)
    check_values(arguments, selecting)
    if arguments.world_size != processes:
        raise InputError(
            f"{processes} processes were started, but they do not train together. Launch them with torchrun, and on "
            "CPUs add --use_cpu --ddp_backend gloo."
        )
    return arguments


def flag_names(flags: Sequence[str]) -> set[str]:
    """Return the flags' names as fields: `--save-steps=5` gives `save_steps`."""
    return {flag.partition("=")[0].lstrip("-").replace("-", "_") for flag in flags}


def shaping_flags(arguments: TrainingArguments, flags: Sequence[str]) -> dict[str, Any]:
    """Return the values of the given flags that affect the weights, without those for logging and uploading."""
    values = arguments.to_dict()
    names = {name.removeprefix("no_") for name in flag_names(flags)} & values.keys()
    return {name: values[name] for name in names if not name.startswith(REPORTING)}


def check_values(arguments: TrainingArguments, selecting: bool) -> None:
    """Refuse what would fail late, or make the run's record untrue."""
    for name in (*POSITIVE, *NOT_NEGATIVE):
        value = getattr(arguments, name)
        if value is not None and not (0 < value < math.inf or (value == 0 and name in NOT_NEGATIVE)):
            raise InputError(
                f"--{name} {value} is not valid. Use a number {'above' if name in POSITIVE else 'from'} 0."
            )
    for name, reason in UNSUPPORTED.items():
        if getattr(arguments, name):
            raise InputError(f"--{name} {reason}. Drop it.")
    if arguments.load_best_model_at_end != selecting:
        raise InputError("--load_best_model_at_end contradicts --select_on. Use --select_on alone.")
    check_metric(arguments.metric_for_best_model)


def check_metric(metric: str | None, config: Any = None) -> None:
    """Refuse a metric that a model with this config does not have or, without a config, that no model has."""
    heads = HEADS if config is None else heads_of(config)
    known = [*CLASSIFIER_METRICS, "loss", *(name for head in heads for name in head.batch_metrics)]
    if metric is not None and metric.removeprefix("eval_") not in known:
        raise InputError(f"--metric_for_best_model {metric!r} is not measured. Use one of {', '.join(known)}.")


@contextmanager
def blaming_flags() -> Iterator[None]:
    """Turn an error in set-up code into an InputError: it comes from a flag's value or a package that a flag needs."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, RuntimeError, ImportError) as error:
        raise InputError(f"Training arguments: {' '.join(str(error).split())}") from error


def align_schedules(values: dict[str, object], named: set[str]) -> None:
    """Keeping the best checkpoint needs saves where there are evaluations. A flag for one moves the other too."""
    for side, other in (("eval", "save"), ("save", "eval")):
        if f"{side}_steps" in named and f"{other}_steps" not in named:
            values[f"{other}_steps"] = values[f"{side}_steps"]
    for side, other in (("eval", "save"), ("save", "eval")):
        if values[f"{side}_strategy"] == "no":
            raise InputError(f"--{side}_strategy no leaves no checkpoint to select. Add --select_on last.")
        if values[f"{side}_strategy"] == "steps" and f"{other}_strategy" not in named:
            values[f"{other}_strategy"] = "steps"
            if named.isdisjoint({"eval_steps", "save_steps"}):
                values["eval_steps"] = values["save_steps"]
