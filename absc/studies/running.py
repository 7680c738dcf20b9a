"""Trains the runs of a study that have no record yet."""

import json
import logging
import os
import shlex
import shutil
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from accelerate.utils import release_memory
from filelock import FileLock, Timeout

from absc import checkpoints, hits, named_sets, output_folder
from absc.evaluation import classify, robust_hits
from absc.flags import build_parser
from absc.loading import load
from absc.memory import return_freed_memory
from absc.overrides import read_settings
from absc.precision import choose_precision, recorded_precision
from absc.splits import has_split, read_labelled
from absc.studies.comparing import compare, is_finished, read_records, record_path
from absc.studies.planning import Plan, Run, describe_cell, plan_runs
from absc.studies.reading import Study, narrow, read_study
from absc.studies.writing import write_summary
from absc.training import read_flags, train
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.readers.labels import Labeller

logger = logging.getLogger(__name__)


def parse(run: Run, folder: Path) -> tuple[Namespace, list[str]]:
    # The folder is this run's own, and a restart with the same flags still goes on from its checkpoint.
    return build_parser().parse_known_args(["train", *run.flags, f"--output_dir={folder}", "--overwrite_output_dir"])


def check(run: Run, folder: Path) -> str:
    """What can be known without the data, so that a slip in the last variant does not show after days.

    Returns the precision that the run would begin in.
    """
    options, flags = parse(run, folder)
    _, arguments = read_flags(options, flags)
    read_settings(options.model, options.config_overrides)

    def has(split: str) -> bool:
        return has_split(options.dataset, split) if options.dataset else bool(getattr(options, f"{split}_file"))

    validated = options.select_on != "last" or options.hold_out or has("validation")
    if not validated and (options.skip_test or not has("test")):
        raise InputError("the run would be scored on nothing. Give it a test split, or add --hold_out.")
    return choose_precision(arguments, options.uses_vectors).precision


def warn_of_other_precision(plan: Plan, results: Path, coming: set[str]) -> None:
    """A study may go on with another machine, whose default differs."""
    records = (record for runs in plan.values() for record in read_records(runs, results).values())
    finished = set(map(recorded_precision, records))
    if finished and coming - finished:
        logger.warning(
            "The finished runs were trained in %s, and others will be in %s. The table marks the rows that mix them. "
            "For one precision throughout, add --bf16 or --no_bf16, which trains every run anew.",
            " and ".join(sorted(finished)),
            " and ".join(sorted(coming - finished)),
        )


def score_robustness(folder: Path, name: str) -> tuple[float, hits.Hits]:
    pipe = load(folder)
    examples = read_labelled(named_sets.read_split(name, "test"), Labeller(list(pipe.model.config.label2id)))
    solved = robust_hits(examples, classify(pipe, examples))
    return fmean(solved), hits.pack(solved, examples)


def perform(run: Run, folder: Path, target: Path, keep_model: bool) -> None:
    record = {} if (folder / output_folder.UNFINISHED_FILE).exists() else output_folder.read_record(folder)
    if "hits" in record:
        logger.info("It is trained already")
    else:
        options, flags = parse(run, folder)
        command = shlex.join(["absc", "train", *run.flags, f"--output_dir={folder}"])
        record = train(options, flags, command, ",".join(options.config_overrides) or None, with_hits=True) or {}
    if run.arts:
        record["ars"], record["hits"]["ars"] = score_robustness(folder, run.arts)
    checkpoints.write_durably(target, json.dumps(record, indent=2) + "\n")
    for unwanted in checkpoints.list_checkpoints(folder) if keep_model else [folder]:
        shutil.rmtree(unwanted)


def list_pending(study: Study, plan: Plan, results: Path) -> list[tuple[str, Run]]:
    """One seed of everything before the next, so that an unfinished study already has a whole table."""
    pending: dict[str, tuple[str, Run]] = {}
    for seed in study.seeds:
        for cell, runs in plan.items():
            if not is_finished(runs[seed], results):
                pending.setdefault(runs[seed].name, (describe_cell(study, *cell), runs[seed]))
    return list(pending.values())


def experiment(options: Namespace, flags: Sequence[str]) -> str:
    """The study's table, as Markdown."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(
            "A study takes no launcher. Start the same command once for each GPU, and they share the runs."
        )
    study = narrow(read_study(options.study), options.seeds, options.datasets, options.variants)
    plan, output = plan_runs(study, flags), Path(options.output_dir)
    results, models = Path(options.results_dir or output / "results"), output / "models"
    pending = [] if options.table_only else list_pending(study, plan, results)
    precisions = set()
    for place, run in dict(pending).items():
        with located(place):
            precisions.add(check(run, models / run.name))
    warn_of_other_precision(plan, results, precisions)
    for folder in (output, *(results, output / "locks") * bool(pending)):
        output_folder.check_writable(folder)
        folder.mkdir(parents=True, exist_ok=True)

    def summarise() -> str:
        with FileLock(output / ".table.lock"):
            return write_summary(study, compare(study, plan, results), output, flags)

    summarise()  # which finds a damaged record now, and not after the first run
    failures = []
    for number, (place, run) in enumerate(pending, 1):
        try:
            with FileLock(output / "locks" / run.name, timeout=0), located(f"{place} ({run.name})"):
                if not is_finished(run, results):
                    logger.info("Run %d of %d: %s, in %s", number, len(pending), place, models / run.name)
                    perform(run, models / run.name, record_path(results, run), options.keep_models)
        except Timeout:
            logger.info("Another process has %s", run.name)
        except InputError as error:
            logger.warning("%s", error)
            failures.append(str(error))
        except (RuntimeError, MemoryError) as error:  # such as a batch that one variant cannot fit on the GPU
            logger.exception("%s failed", place)
            failures.append(f"{place} ({run.name}): {' '.join(str(error).split())}")
        release_memory()
        return_freed_memory()
        summarise()
    table = summarise()
    if failures:
        raise InputError(
            f"{len(failures)} of {len(pending)} runs failed, and {output / study.name}.md has the others. The same "
            f"command tries them again. The first was {failures[0]}"
        )
    return table
