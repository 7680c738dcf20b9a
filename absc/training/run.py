"""Carries out a training run, from its config to its record."""

import json
import logging
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import EarlyStoppingCallback, TrainerState, TrainingArguments

from absc.data import overlap
from absc.data.mixing import MIX_ALONE
from absc.data.run_data import RunData
from absc.data.splits import Splits
from absc.evaluation import correctness
from absc.evaluation.heads import score_heads
from absc.evaluation.metrics import check_finite
from absc.hub import uploading
from absc.models.building import read_start
from absc.models.heads import heads_of
from absc.models.loading import load_for_run
from absc.models.lora import with_lora
from absc.models.records import RESULTS_FILE
from absc.models.user_models import check_start, list_run_classes
from absc.training import resuming
from absc.training.arguments import (
    CLASSIFIER_METRICS,
    blaming_flags,
    check_metric,
    default_learning_rate,
    parse_training_flags,
    shaping_flags,
)
from absc.training.averaging import load_average
from absc.training.config import TrainConfig
from absc.training.corrections import settle_corrections
from absc.training.curves import record_curve
from absc.training.optimization import balanced_weights
from absc.training.precision import SWITCHES, asked_precision, choose_precision, set_precision, stop_autocast
from absc.training.preparing import Origin, Prepared, prepare
from absc.training.progress import shorten_progress, without_weight_bars
from absc.training.provenance import current_commit, describe_hardware
from absc.training.sampling import sort_by_length
from absc.training.trainer import AbscTrainer, SparseEmbeddingsTrainer
from absc.utils.files import owning
from absc.utils.memory import keep_freed_memory
from absc.utils.sources import source_name
from absc.utils.user_code import check_destination, digest_code, gather_all
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import IGNORED

logger = logging.getLogger(__name__)

Prepare = Callable[[TrainConfig, Origin, int, int | None], Prepared]

ADAPTER_FOLDER = "adapter"
RECORDED_FLAGS = ("join", "negate", "lora_rank", "early_stopping_patience")


def list_classes(rows: Any) -> list[int]:
    """Return the class of every aspect. A row of the one-pass model has a list of them."""
    return [label for labels in rows["label"] for label in (labels if isinstance(labels, list) else [labels])]


def make_trainer(config: TrainConfig, arguments: TrainingArguments, prepared: Prepared, judge: Any) -> AbscTrainer:
    """Build a Trainer whose optimizer and schedule are known to build."""
    model = prepared.model
    data = prepared.rows["train"]
    if arguments.learning_rate is None:
        arguments.learning_rate = default_learning_rate(config, model)
    if config.lora_rank:
        model = with_lora(model, config.lora_rank)
        logger.info("LoRA leaves %s of them to train", f"{model.num_parameters(only_trainable=True):,}")
    patience = config.early_stopping_patience
    is_plain_cpu = arguments.device.type == "cpu" and arguments.world_size == 1 and not arguments.torch_compile
    trainer_class = SparseEmbeddingsTrainer if is_plain_cpu else AbscTrainer
    with blaming_flags():
        trainer = trainer_class(
            model,
            arguments,
            train_dataset=data,
            eval_dataset=judge and sort_by_length(judge),
            processing_class=prepared.processor,
            callbacks=[EarlyStoppingCallback(patience)] if patience else None,
            new_learning_rate=config.new_learning_rate,
            new_weight_decay=config.new_weight_decay,
            layer_decay=config.layer_decay,
        )
        trainer._rates = trainer._rates._replace(coupled=bool(config.coupled_weight_decay))
        # A trial, as Trainer builds its own only when it has wrapped the model and knows the number of steps.
        trainer.create_optimizer_and_scheduler(num_training_steps=1_000_000)
    trainer.optimizer = trainer.lr_scheduler = None
    shorten_progress(trainer)
    if config.balanced_loss:
        if trainer._loss_options is None:
            raise InputError(f"The {config.model} model takes no class weights. Drop --balanced_loss.")
        trainer._loss_options["class_weights"] = balanced_weights(list_classes(data), model.config.num_labels)
    return trainer


def check_targets(metric: str | None, model: Any, rows: Dataset | None, split: str) -> None:
    """Refuse to select by a head's metric on data that has no target for that head."""
    names = [name for head in heads_of(model.config) for name in head.batch_metrics]
    if rows is None or (name := str(metric).removeprefix("eval_")) not in names:
        return
    column = model.label_names[1 + names.index(name)]
    if all(target == IGNORED for targets in rows[column] for target in targets):
        raise InputError(
            f"--metric_for_best_model {name}: the {split} data has no labels for that head. Add some, or choose "
            "another metric."
        )


def check_overlap(data: RunData, backbone: str | None) -> set[str]:
    """Warn of scored texts that the model has already seen, and return the digests of all that it will have seen."""
    seen = overlap.read_seen(backbone) | overlap.digests([*data.splits["train"], *data.training_documents()])
    validation, test = (data.splits.get(name) or data.scored.get(name, []) for name in ("validation", "test"))
    overlap.warn_of_overlap(seen, validation, "validation")
    seen |= overlap.digests(validation)
    overlap.warn_of_overlap(seen, test, "test")
    return seen


def identify(config: TrainConfig, arguments: TrainingArguments, data_digest: str) -> dict[str, Any]:
    """Return all that shapes a run's weights, so that an unfinished run is resumed only with the same."""
    ignored: tuple[str, ...] = (
        "output_dir",
        "overwrite_output_dir",
        "num_proc",
        "skip_test",
        "train_file",
        "validation_file",
        "test_file",
    )
    ignored += () if config.mix else ("mix",)
    identity = {
        **{name: value for name, value in config.own_flags().items() if name not in ignored},
        **{
            name: value
            for name, value in shaping_flags(arguments, config.trainer_flags).items()
            if name not in SWITCHES
        },
        "precision": asked_precision(arguments),
        "data": data_digest,
        "processes": arguments.world_size,
    }
    return json.loads(json.dumps(identity, default=str))


def choose_restart(config: TrainConfig, arguments: TrainingArguments, identity: dict[str, Any]) -> Path | None:
    if arguments.resume_from_checkpoint is not None:
        return Path(arguments.resume_from_checkpoint)
    restart = resuming.find_restart(Path(config.output_dir), identity, config.overwrite_output_dir)
    if restart is not None and arguments.save_only_model:
        logger.info("Starting again, because --save_only_model kept no optimizer state to go on with")
        return None
    if restart is not None:
        logger.info("Resuming from %s", restart)
    return restart


def settle_precision(config: TrainConfig, arguments: TrainingArguments, restart: Path | None) -> str:
    begun_in = None if restart is None else resuming.find_precision(restart)
    precision, reason = choose_precision(arguments, config.uses_vectors, begun_in)
    set_precision(arguments, precision)
    logger.info("Training on %s in %s, %s", arguments.device, precision, reason)
    return precision


def use_one_gpu(arguments: TrainingArguments, restart: Path | None) -> None:
    """Keep a run without a launcher on one GPU, as DataParallel would multiply the batch and lose autocast."""
    if arguments.n_gpu <= 1:
        return
    if restart is not None:
        begun_with = TrainerState.load_from_json(restart / "trainer_state.json").train_batch_size
        if begun_with == arguments.train_batch_size:  # an earlier release began it on all of them
            return
    logger.info(
        "Using one of %(count)d GPUs. For all, run `torchrun --nproc_per_node %(count)d --no-python absc train ...`, "
        "and divide --per_device_train_batch_size by %(count)d to keep the batch",
        {"count": arguments.n_gpu},
    )
    arguments._n_gpu = 1


def run_steps(trainer: AbscTrainer, restart: Path | None) -> float:
    """Train, and return the seconds that it took."""
    arguments = trainer.args
    if restart is not None and arguments.resume_from_checkpoint is None:
        state = TrainerState.load_from_json(restart / "trainer_state.json")
        control = state.stateful_callbacks.get("TrainerControl", {}).get("args", {})
        if state.global_step >= state.max_steps or control.get("should_training_stop"):  # Trainer would go on
            trainer.state = state
            best = state.best_model_checkpoint if arguments.load_best_model_at_end else None
            trainer._load_from_checkpoint(best or str(restart))
            return 0.0
    return trainer.train(str(restart) if restart else None).metrics["train_runtime"]


def merge_adapter(trainer: AbscTrainer, folder: Path) -> None:
    """Save the adapter by itself, and leave the trainer with a whole model."""
    trainer.save_model(str(folder / ADAPTER_FOLDER), _internal_call=True)
    trainer.model = trainer.model_wrapped = trainer.model.merge_and_unload()


def score_saved_heads(config: TrainConfig, data: RunData, arguments: TrainingArguments) -> dict[str, float]:
    pipe = load_for_run(
        config.output_dir, config, device=arguments.device, batch_size=arguments.per_device_eval_batch_size
    )
    return {
        prefix + metric: value
        for name, prefix in (("test", ""), ("validation", "validation_"))
        for metric, value in score_heads(pipe, data.scored.get(name, [])).items()
    }


def describe_run(config: TrainConfig, variant: str | None, seed: int) -> dict[str, Any]:
    """Return what a record says before the first step."""
    own = config.dataset or config.train_file
    return {
        "model": config.model,
        **{name: value for name in ("processor", "code", "code_digest") if (value := getattr(config, name))},
        "variant": variant,
        "backbone": config.vectors or config.backbone,
        "dataset": source_name(own) if own else MIX_ALONE,
        **({"extra_data": list(map(source_name, config.extra_data))} if config.extra_data else {}),
        **({"mix": {source_name(name): weight for name, weight in config.mix.items()}} if config.mix else {}),
        **(
            {"mix_heads": {source_name(name): heads for name, heads in config.mix_heads.items()}}
            if config.mix_heads
            else {}
        ),
        "seed": seed,
    }


def finish(trainer: AbscTrainer, folder: Path, record: dict[str, Any]) -> None:
    """Write the card and the record, and push. After a kill in here, the same command gets here again."""
    trainer._record = record
    trainer.create_model_card()
    resuming.write_record(folder, record)
    logger.info("Saved the model, its card and %s in %s", RESULTS_FILE, folder)
    if trainer.args.push_to_hub and trainer.is_world_process_zero():
        try:
            trainer._upload(folder, "End of training")
        except InputError:  # which tells how to push a finished model
            resuming.end_run(folder)
            raise
        logger.info("Pushed it to %s", trainer.hub_model_id)
    resuming.end_run(folder)


def complete_config(config: TrainConfig) -> tuple[Origin, TrainingArguments]:
    """Fill in the defaults, and return what was read for that, and Trainer's arguments."""
    start = read_start(config.backbone)
    check_start(config, start)
    config.fill_defaults(start)
    classes = list_run_classes(config, config.config_overrides, start)
    check_destination(gather_all(classes), Path(config.output_dir))
    config.code_digest = digest_code(classes)
    began_without = resuming.began_without_corrections(Path(config.output_dir), config.overwrite_output_dir)
    train = settle_corrections(config, start, began_without)
    return Origin(start, train), parse_training_flags(config)


def record_hits(outputs: Mapping[str, Any], splits: Splits) -> dict[str, correctness.Hits]:
    return {
        name: correctness.pack((output.predictions.argmax(-1) == output.label_ids).ravel(), splits[name])
        for name, output in outputs.items()
    }


def run_training(
    config: TrainConfig,
    command: str,
    variant: str | None,
    for_study: bool = False,
    prepare_together: Prepare | None = None,
    owns_process: bool = True,
) -> dict[str, Any] | None:
    """Train, save, score and push, and return the run's record in the main process.

    With `for_study`, the record also says which examples were right, and has the scores of every evaluation.
    `prepare_together` replaces the usual preparation, and runs in all processes at once so that they can share it.
    A run that `owns_process`, as a command's does, may change the allocator's settings and the environment.
    """
    origin, arguments = complete_config(config)
    folder = Path(config.output_dir)
    # Before `owning` removes the drafts in it, one of which another command may be writing.
    resuming.check_output_folder(folder, config.overwrite_output_dir, arguments.resume_from_checkpoint)
    with owning(folder) if arguments.process_index == 0 else nullcontext(), without_weight_bars():
        return train_and_score(config, origin, arguments, command, variant, for_study, prepare_together, owns_process)


def train_and_score(
    config: TrainConfig,
    origin: Origin,
    arguments: TrainingArguments,
    command: str,
    variant: str | None,
    for_study: bool,
    prepare_together: Prepare | None,
    owns_process: bool,
) -> dict[str, Any] | None:
    folder = Path(config.output_dir)
    commit = current_commit()
    if arguments.push_to_hub and arguments.process_index == 0:
        uploading.check_strategy(arguments)
        uploading.check_access(arguments.hub_model_id or folder.absolute().name, arguments.hub_token)
    chosen = arguments.resume_from_checkpoint
    resuming.check_output_folder(folder, config.overwrite_output_dir, chosen)
    begun_format = resuming.find_begun_format(folder, chosen)
    judged_on = "test" if config.select_on == "test" else "validation"

    # Usually the main process goes first, and the others then find the parser and the features in the cache.
    with nullcontext() if prepare_together else arguments.main_process_first():
        prepared = (prepare_together or prepare)(config, origin, arguments.seed, begun_format)
    model, processor, data, rows = prepared.model, prepared.processor, prepared.data, prepared.rows
    head_rows = None if arguments.eval_strategy == "no" else prepared.make_head_rows()
    judge = head_rows or rows.get(judged_on)
    check_metric(arguments.metric_for_best_model, model.config)
    check_targets(arguments.metric_for_best_model, model, head_rows, judged_on)
    needs_labels = (arguments.metric_for_best_model or "accuracy").removeprefix("eval_") in CLASSIFIER_METRICS
    if arguments.eval_strategy != "no" and (judge is None or (needs_labels and judged_on not in rows)):
        if config.select_on != "last":
            raise InputError(f"There is no labelled aspect in the {judged_on} data to select on. Add --select_on last.")
        raise InputError("--eval_strategy has nothing to evaluate on. Give --validation_file, or drop the flag.")
    identity = identify(config, arguments, prepared.digest)
    restart = choose_restart(config, arguments, identity)
    if restart is not None:
        resuming.check_same_model(restart, model.config, processor)
    identity["precision"] = settle_precision(config, arguments, restart)
    use_one_gpu(arguments, restart)
    trainer = make_trainer(config, arguments, prepared, judge)
    trainer.accelerator.wait_for_everyone()  # each has looked at the folder before it changes
    if arguments.should_save:
        seen = check_overlap(data, config.backbone)
        resuming.begin_run(folder, identity, restart, bool(chosen))
    record = describe_run(config, variant, arguments.seed) | dict(prepared.facts)
    trainer._record = {**record, "judged_on": judged_on}

    if owns_process and arguments.device.type == "cpu":
        keep_freed_memory()
    with redirect_stdout(sys.stderr):  # Trainer prints its log lines, and stdout is for results
        seconds = run_steps(trainer, restart)
        if config.average_last:
            trainer.accelerator.wait_for_everyone()  # the main process has sealed the last checkpoint
            record["averaged"] = load_average(model, folder, config.average_last)
        check_finite(model.parameters())
        if config.lora_rank:
            merge_adapter(trainer, folder)
        trainer.save_model(_internal_call=True)  # which does not push. Scoring may cast the weights, so it comes after
        stop_autocast(trainer)
        outputs = {name: trainer.predict(rows[name]) for name in rows if name != "train"}
    if not arguments.should_save:
        return None
    overlap.write_seen(folder, seen)
    scores = {name: output.metrics for name, output in outputs.items()}
    settings: dict[str, Any] = {"balanced_loss": bool(config.balanced_loss)}
    settings |= {name: value for name in RECORDED_FLAGS if (value := getattr(config, name))}
    record |= {
        "accuracy": scores.get("test", {}).get("test_accuracy"),
        "macro_f1": scores.get("test", {}).get("test_macro_f1"),
        "num_examples": len(rows.get("test", ())),
        "validation_accuracy": scores.get("validation", {}).get("test_accuracy"),
        "validation_macro_f1": scores.get("validation", {}).get("test_macro_f1"),
        **(score_saved_heads(config, data, arguments) if heads_of(model.config) else {}),
        "selected_on": config.select_on,
        "hyperparameters": trainer._hyperparameters() | settings,
        "train_seconds": round(seconds),
        "command": command,
        "commit": commit,
        "hardware": describe_hardware(arguments.device, arguments.world_size),
        **({"hits": record_hits(outputs, data.splits)} if for_study else {}),
        **(record_curve(trainer.state.log_history, judged_on) if for_study else {}),
    }
    for name, report in prepared.reports.items():
        record[name] = report(load_for_run(folder, config, device=arguments.device))
    finish(trainer, folder, record)
    return record
