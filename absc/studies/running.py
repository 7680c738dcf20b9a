"""Trains the runs of a study that have no record yet."""

import json
import logging
import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from accelerate.utils import release_memory

from absc.data import named_sets
from absc.data.readers.labels import Labeller
from absc.data.splits import has_split, read_labelled
from absc.evaluation import correctness
from absc.evaluation.scoring import classify, robust_hits
from absc.models.loading import load_for_run
from absc.models.records import read_record
from absc.models.settings import read_settings
from absc.studies.comparing import compare, is_finished, read_records, record_path
from absc.studies.definition import Study
from absc.studies.planning import Plan, Run, describe_cell, plan_runs
from absc.studies.tables import list_outputs, write_summary
from absc.training import checkpoints, resuming
from absc.training.config import TrainConfig
from absc.training.precision import asked_precision, choose_precision, recorded_precision
from absc.training.recipes import as_flags
from absc.training.run import complete_config, run_training
from absc.utils.files import BusyError, check_writable, locked, write_durably
from absc.utils.memory import return_freed_memory
from absc_preprocessing.errors_absc import InputError, located

logger = logging.getLogger(__name__)


def configure(run: Run, folder: Path) -> TrainConfig:
    # The folder is this run's own, and a restart with the same settings still resumes from its checkpoint.
    fixed = {"output_dir": folder, "overwrite_output_dir": True}
    return TrainConfig.from_settings({"corrections": False, **run.settings, **fixed})  # whatever its files' sizes


def check(run: Run, folder: Path) -> str | None:
    """Check a run's settings without reading its data, so that a mistake in the last variant shows at once.

    Returns the precision of the run, unless the study sets it.
    """
    config = configure(run, folder)
    _, arguments = complete_config(config)
    read_settings(str(config.model), config.config_overrides)

    def has(split: str) -> bool:
        return has_split(config.dataset, split) if config.dataset else bool(getattr(config, f"{split}_file"))

    validated = config.select_on != "last" or config.hold_out or has("validation")
    if not validated and (config.skip_test or not has("test")):
        raise InputError("the run would be scored on nothing. Give it a test split, or add --hold_out.")
    if asked_precision(arguments):
        return None
    restart = checkpoints.last_whole(folder)
    begun_in = None if restart is None else resuming.find_precision(restart)
    return choose_precision(arguments, config.uses_vectors, begun_in).precision


def warn_of_other_precision(plan: Plan, results: Path, coming: set[str]) -> None:
    """Warn if finished and `coming` runs differ in precision, as when a study is resumed on another machine."""
    records = (record for runs in plan.values() for record in read_records(runs, results).values())
    precisions = coming | set(map(recorded_precision, records))
    if coming and len(precisions) > 1:
        logger.warning(
            "This study will have runs in %s. The table marks the rows that mix them. For one precision throughout, "
            "add --bf16 or --no_bf16, which trains every run anew.",
            " and in ".join(sorted(precisions)),
        )


def score_robustness(config: TrainConfig, name: str, device: torch.device) -> tuple[float, correctness.Hits]:
    """Return a finished run's aspect robustness score (ARS) on the set `name`, and which of its units it solved."""
    pipe = load_for_run(config.output_dir, config, device=device)
    examples = read_labelled(named_sets.read_split(name, "test"), Labeller(list(pipe.model.config.label2id)))
    solved = robust_hits(examples, classify(pipe, examples))
    return fmean(solved), correctness.pack(solved, examples)


def perform(run: Run, folder: Path, target: Path, keep_model: bool) -> None:
    """Train a run in `folder`, or resume it, and write its record to `target`."""
    record = {} if (folder / resuming.UNFINISHED_FILE).exists() else read_record(folder)
    if "hits" in record:
        logger.info("It is trained already")
    else:
        config = configure(run, folder)
        command = shlex.join(["absc", "train", *as_flags(run.settings), f"--output_dir={folder}"])
        record = run_training(config, command, config.config_overrides or None, for_study=True) or {}
    if run.arts:
        config = configure(run, folder)
        _, arguments = complete_config(config)
        ars, hits = score_robustness(config, run.arts, arguments.device)
        record["ars"] = ars
        record["hits"]["ars"] = hits
    write_durably(target, json.dumps(record, indent=2) + "\n")
    for unwanted in checkpoints.list_checkpoints(folder) if keep_model else [folder]:
        shutil.rmtree(unwanted)


def list_pending(study: Study, plan: Plan, results: Path) -> list[tuple[str, Run]]:
    """List the unfinished runs, seed by seed, so that an unfinished study already has a complete table."""
    pending: dict[str, tuple[str, Run]] = {}
    for seed in study.seeds:
        for cell, runs in plan.items():
            if not is_finished(runs[seed], results):
                pending.setdefault(runs[seed].name, (describe_cell(study, *cell), runs[seed]))
    return list(pending.values())


def run_study(
    study: Study,
    flags: Sequence[str],
    output: Path,
    results: Path,
    keep_models: bool,
    table_only: bool,
    overwrite: bool,
) -> str:
    """Train what `results` has no record of, and return the table as Markdown. `flags` are for every run."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(
            "A study takes no launcher. Start the same command once for each GPU, and they share the runs."
        )
    plan = plan_runs(study, flags)
    models = output / "models"
    pending = [] if table_only else list_pending(study, plan, results)
    precisions = set()
    for place, run in dict(pending).items():
        with located(place):
            if precision := check(run, models / run.name):
                precisions.add(precision)
    warn_of_other_precision(plan, results, precisions)
    folders = [output, results, output / "locks"] if pending else [output]
    for folder in folders:
        check_writable(folder)
        folder.mkdir(parents=True, exist_ok=True)

    def summarise() -> str:
        with locked(output / ".table.lock", wait=True):
            return write_summary(study, compare(study, plan, results), list_outputs(study, output, overwrite), flags)

    summarise()  # which finds a damaged record now, and not after the first run
    if pending:
        logger.info("Runs to train: %d. The same command with --dry_run estimates how long they take", len(pending))
    failures = []
    for number, (place, run) in enumerate(pending, 1):
        try:
            with locked(output / "locks" / run.name), located(f"{place} ({run.name})"):
                if not is_finished(run, results):
                    logger.info("Run %d of %d: %s, in %s", number, len(pending), place, models / run.name)
                    perform(run, models / run.name, record_path(results, run), keep_models)
        except BusyError:
            logger.info("Another process has %s", run.name)
        except InputError as error:
            logger.warning("%s", error)
            failures.append(str(error))
        except (RuntimeError, MemoryError) as error:  # such as a batch that one variant cannot fit on the GPU
            logger.exception("%s failed", place)
            failures.append(f"{place} ({run.name}): {' '.join(str(error).split())}")
        release_memory()
        return_freed_memory()
        try:
            summarise()
        except InputError as error:  # such as a table that was edited meanwhile, which need not stop the runs
            logger.warning("%s", error)
    table = summarise()
    if failures:
        raise InputError(
            f"{len(failures)} of {len(pending)} runs failed, and {output / study.name}.md has the others. The same "
            f"command tries them again. The first was {failures[0]}"
        )
    return table
