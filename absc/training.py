"""`absc train`."""

import json
import logging
import re
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import EvalPrediction, Trainer, TrainingArguments, set_seed

from absc.arguments import blaming_flags, default_learning_rate, parse_training_flags
from absc.building import PRETRAINED, build
from absc.features import featurize, parse_examples, whole_sentences
from absc.metrics import score
from absc.optimization import balanced_loss, configure_optimizer
from absc.output_folder import check_output_folder, check_same_model, clear_checkpoints
from absc.overrides import read_settings
from absc.provenance import current_commit, describe_hardware
from absc.splits import Splits, load_splits
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.installing import load_parser
from absc_preprocessing.trees_absc import Parse

logger = logging.getLogger(__name__)

RESULTS_FILE = "results.json"


def check_finite(values: Iterable[torch.Tensor]) -> None:
    if not all(value.isfinite().all() for value in values):
        raise InputError("Training diverged to numbers that are not finite. Lower the rates, or set --max_grad_norm 1.")


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    check_finite([torch.as_tensor(prediction.predictions)])
    return score(prediction.predictions.argmax(-1).tolist(), prediction.label_ids.tolist())


def make_trainer(
    options: Namespace, arguments: TrainingArguments, model: Any, processor: Any, data: Any, judge: Any
) -> Trainer:
    """A Trainer whose optimizer and schedule are known to build."""
    if arguments.learning_rate is None:
        arguments.learning_rate = default_learning_rate(model.get_input_embeddings().embedding_dim)
    loss = None
    if options.balanced_loss:
        loss = balanced_loss(data["label"], model.config.num_labels, arguments.label_smoothing_factor)
    pretrained = re.compile(PRETRAINED[model.config.model_type])
    configure = partial(
        configure_optimizer,
        is_new=lambda name: not pretrained.match(name),
        new_learning_rate=options.new_learning_rate,
        new_weight_decay=options.new_weight_decay,
        coupled=options.coupled_weight_decay,
    )
    with blaming_flags():
        trainer = Trainer(
            model,
            arguments,
            data_collator=processor.collate,
            train_dataset=whole_sentences(data) if processor.layout == "onepass" else data,
            eval_dataset=judge,
            processing_class=processor,
            compute_loss_func=loss,
            compute_metrics=compute_metrics,
        )
        # A trial, as Trainer builds its own only when it has wrapped the model and knows the number of steps.
        configure(trainer)
        trainer.create_optimizer_and_scheduler(num_training_steps=1_000_000)
    trainer.optimizer = trainer.lr_scheduler = None
    configure(trainer)  # the trial used up the parameter groups
    return trainer


def report_splits(splits: Splits, classes: Sequence[str], parses: Mapping[str, Sequence[Parse]]) -> None:
    for name, examples in splits.items():
        counts = Counter(example.label for example in examples)
        logger.info(
            "%s: %d examples in %d texts; %s; %d with several sentences",
            name,
            len(examples),
            len({example.text for example in examples}),
            ", ".join(f"{counts[label]} {label}" for label in classes),
            sum(parse.heads.count(-1) > 1 for parse in parses[name]),
        )


def train(options: Namespace, flags: Sequence[str], command: str, variant: str | None) -> dict[str, Any] | None:
    """Train, save and score. Returns the run's record, in the main process only."""
    folder = Path(options.output_dir)
    arguments = parse_training_flags(flags, options)
    check_output_folder(folder, options.overwrite_output_dir, arguments.resume_from_checkpoint)
    settings = read_settings(options.model, options.config_overrides)

    with arguments.main_process_first():  # the others then find the parser and the features in the cache
        splits, classes = load_splits(options)
        judged_on = "test" if options.select_on == "test" else "validation"
        if arguments.eval_strategy != "no" and judged_on not in splits:
            raise InputError("--eval_strategy has nothing to evaluate on. Give --validation_file, or drop the flag.")
        parser = load_parser(options.parser)
        parses = {name: parse_examples(examples, parser, options.num_proc) for name, examples in splits.items()}
        report_splits(splits, classes, parses)
        set_seed(arguments.seed)
        model, processor = build(options, settings, classes, parser, splits["train"], parses["train"])
        data = {name: featurize(splits[name], parses[name], processor, classes, options.num_proc) for name in splits}
    for name, dataset in data.items():
        if windowed := sum(dataset["windowed"]):
            logger.info("%s: %d examples are cut to a window of %d pieces", name, windowed, processor.max_length)

    logger.info("%s trainable parameters", f"{model.num_parameters(only_trainable=True):,}")
    if arguments.resume_from_checkpoint is not None:
        check_same_model(Path(arguments.resume_from_checkpoint), model.config, processor)
    trainer = make_trainer(options, arguments, model, processor, data["train"], data.get(judged_on))
    if arguments.should_save and arguments.resume_from_checkpoint is None:
        clear_checkpoints(folder)
    with redirect_stdout(sys.stderr):  # Trainer prints its log lines, and stdout is for results
        seconds = trainer.train(arguments.resume_from_checkpoint).metrics["train_runtime"]
        check_finite(model.parameters())
        trainer.save_model()
        scores = {name: trainer.predict(data[name]).metrics for name in data if name != "train"}
    if not arguments.should_save:
        return None
    (folder / "training_args.bin").unlink(missing_ok=True)  # a pickle, which nothing needs

    record = {
        "model": options.model,
        "variant": variant,
        "backbone": options.vectors or options.backbone,
        "dataset": options.dataset or Path(options.train_file).name,
        "seed": arguments.seed,
        "accuracy": scores.get("test", {}).get("test_accuracy"),
        "macro_f1": scores.get("test", {}).get("test_macro_f1"),
        "num_examples": len(splits.get("test", ())),
        "validation_accuracy": scores.get("validation", {}).get("test_accuracy"),
        "validation_macro_f1": scores.get("validation", {}).get("test_macro_f1"),
        "selected_on": options.select_on,
        "train_seconds": round(seconds),
        "command": command,
        "commit": current_commit(),
        "hardware": describe_hardware(arguments.device, arguments.world_size),
    }
    (folder / RESULTS_FILE).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    logger.info("Saved the model and %s in %s", RESULTS_FILE, folder)
    return record
