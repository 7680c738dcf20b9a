"""Runs a job from its flags to its counts."""

import errno
import hashlib
import logging
import os
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from tqdm.auto import tqdm

from absc.bulk.answers import Answer, Answerer
from absc.bulk.merging import merge, rejects_path, result_columns
from absc.bulk.survey import Survey, take_survey
from absc.bulk.writers import WRITERS
from absc.memory import keep_freed_memory, return_freed_memory
from absc.paths import check_output_file
from absc.terms import Terms
from absc.terms_file import gather_terms
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.readers import Input, ReadOptions
from absc_preprocessing.readers.inputs import NO_COLUMN

logger = logging.getLogger(__name__)


def predict_file(options: Namespace) -> dict[str, int] | None:
    """The counts, in the main process only. Mistakes in the flags and the file show before the model is loaded."""
    output = Path(options.output_file)
    if output.suffix.lower() not in WRITERS:
        raise InputError(f"--output_file {output} names no format. End it in one of {', '.join(WRITERS)}.")
    for path in (output, rejects_path(output)):
        check_output_file(path, [options.input_file, options.terms_file])
    reading, terms = ReadOptions.from_flags(options), None
    if options.aspect or options.terms_file:
        if options.aspect_column and not reading.ignores_aspects:
            raise InputError("--aspect_column and a list of terms both give the aspects. Drop one.")
        reading, terms = replace(reading, aspect_column=NO_COLUMN), gather_terms(options.aspect, options.terms_file)
    file = Input(options.input_file, reading, wants_labels=False)
    survey = take_survey(file, quiet=os.environ.get("RANK", "0") != "0")
    try:
        return run(options, survey, terms, output)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"{output}: {error.strerror}. Make room, and the same command goes on from here.") from None


def run(options: Namespace, survey: Survey, terms: Terms | None, output: Path) -> dict[str, int] | None:
    from absc.bulk.processes import join_team
    from absc.bulk.work import Work, model_digest
    from absc.loading import load_for_command

    with join_team() as team:
        pipe = load_for_command(options.checkpoint, options.device, options.dtype, options.batch_size)
        work = Work(output)
        if pipe.device.type == "cpu":
            keep_freed_memory()  # from one batch to the next. It goes back after each chunk
        answer = Answerer(pipe, survey.file, terms, survey.names_aspects)
        job = {
            "input": hashlib.sha256("".join(survey.digests).encode()).hexdigest(),
            "model": model_digest(pipe),
            "aspects": terms.topics if terms else "given" if survey.names_aspects else "found",
        }
        with nullcontext() if team.rank else work.begin(job):
            team.wait()
            mine = range(team.rank, len(survey.sizes), team.size)
            left = {chunk for chunk in mine if not work.path(chunk).exists()}
            total, to_do = (sum(survey.sizes[chunk] for chunk in chunks) for chunks in (mine, left))
            title = "Predicting" if team.size == 1 else f"Predicting, process 1 of {team.size}"
            with tqdm(desc=title, total=total, initial=total - to_do, unit=" rows", disable=team.rank > 0) as progress:
                for chunk, rows in enumerate(survey.chunks() if left else ()):
                    if chunk in left:
                        work.save(chunk, answer(rows))
                        return_freed_memory()
                        progress.update(len(rows))
            team.wait()
            if team.rank:
                return None
            columns = result_columns(list(pipe.model.config.id2label.values()), terms is not None)
            if terms is not None:
                report_unmatched(terms, map(work.load, range(len(survey.sizes))))
            return merge(survey, work.load, columns, work.folder, output)


def report_unmatched(terms: Terms, chunks: Iterable[list[Answer]]) -> None:
    seen = {result["topic"] for chunk in chunks for answer in chunk if isinstance(answer, list) for result in answer}
    if unseen := [topic for topic in dict.fromkeys(terms.topics.values()) if topic not in seen]:
        logger.warning("No text mentions %s.", excerpt(unseen, 400))
