"""Predicts a file in chunks, which survive a kill and can be shared among processes."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from absc.data.languages import warn_before_predicting
from absc.data.readers import Input, ReadOptions
from absc.data.readers.inputs import NO_COLUMN
from absc.data.writers import WRITERS
from absc.prediction.answers import Answerer
from absc.prediction.merging import merge, rejects_file
from absc.prediction.scanning import InputScan, scan_input
from absc.prediction.terms_file import Names, gather_terms
from absc.prediction.topics_file import AskedTopic, AskedTopics, gather_topics
from absc.utils.files import naming_failure
from absc.utils.memory import prepare_for_predicting, return_freed_memory
from absc.utils.outputs import OutputFile
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Terms

TERMS_AND_TOPICS = "Terms are looked for in the text, and topics are asked of the model. Give one or the other."


def gather_names(
    reading: ReadOptions, aspects: Names, terms_file: str | None, topics: AskedTopics, topics_file: str | None
) -> tuple[Terms | None, list[AskedTopic], ReadOptions]:
    """Return the terms to look for, the topics to ask about, and how to read the input for them."""
    topics = gather_topics(topics, topics_file)
    if not (aspects or terms_file):
        return None, topics, reading
    if topics:
        raise InputError(TERMS_AND_TOPICS)
    if reading.aspect_column and not reading.ignores_aspects:
        raise InputError("--aspect_column and a list of terms both give the aspects. Drop one.")
    return gather_terms(aspects, terms_file), [], replace(reading, aspect_column=NO_COLUMN)


def predict_file(
    load: Callable[[], Any],
    source: str,
    output: Path,
    reading: ReadOptions,
    aspects: Sequence[str],
    terms_file: str | None,
    topics: Sequence[AskedTopic] = (),
    topics_file: str | None = None,
    overwrite: bool = False,
) -> dict[str, int] | None:
    """Answer every row of `source`, and return the counts in the main process.

    `load` gives the pipeline. It is called once the flags and the file have been checked, and the processes have met.
    """
    if output.suffix.lower() not in WRITERS:
        raise InputError(f"--output_file {output} names no format. End it in one of {', '.join(WRITERS)}.")
    is_main = os.environ.get("RANK", "0") == "0"
    target = OutputFile(output, overwrite or not is_main)  # only the main process writes, and knows what it wrote
    for written in (target, rejects_file(target)):
        written.check([source, terms_file, topics_file])
    terms, topics, reading = gather_names(reading, aspects, terms_file, topics, topics_file)
    file = Input(source, reading, wants_labels=False)
    scan = scan_input(file, quiet=not is_main)
    with naming_failure(output):
        return predict_chunks(partial(load_for_bulk, load), scan, target, terms, topics)


def load_for_bulk(load: Callable[[], Any]) -> Any:
    """Load the pipeline, and tune the process's memory for a long run. This is for commands, as it cannot be undone."""
    pipe = load()
    if pipe.device.type == "cpu":
        prepare_for_predicting()  # the memory that it keeps goes back after each chunk
    return pipe


def describe_job(
    pipe: Any, scan: InputScan, terms: Terms | None = None, topics: Sequence[AskedTopic] = ()
) -> dict[str, Any]:
    """Return what decides the predictions. Two jobs with the same description give the same output."""
    from absc.prediction.chunks import model_digest

    return {
        "input": hashlib.sha256("".join(scan.digests).encode()).hexdigest(),
        "model": model_digest(pipe),
        "aspects": terms.topics if terms else "given" if scan.names_aspects else "found",
        **({"topics": topics} if topics else {}),
    }


def predict_chunks(
    load: Callable[[], Any],
    scan: InputScan,
    output: OutputFile,
    terms: Terms | None = None,
    topics: Sequence[AskedTopic] = (),
) -> dict[str, int] | None:
    """Predict the chunks that no earlier run finished, write the output, and return the counts in the main process."""
    from absc.prediction.chunks import ChunkStore
    from absc.prediction.processes import join_processes

    with join_processes() as processes:
        pipe = load()
        answer = Answerer(pipe, scan.file, terms, scan.names_aspects, topics)
        columns = answer.columns()
        if not processes.rank:
            warn_before_predicting(scan.sample, pipe.processor)
        store = ChunkStore(output.path)
        job = describe_job(pipe, scan, terms, topics)
        with nullcontext() if processes.rank else store.begin(job):
            processes.wait()
            mine = range(processes.rank, len(scan.sizes), processes.size)
            left = {chunk for chunk in mine if not store.path(chunk).exists()}
            total, to_do = (sum(scan.sizes[chunk] for chunk in chunks) for chunks in (mine, left))
            title = "Predicting" if processes.size == 1 else f"Predicting, process 1 of {processes.size}"
            with tqdm(
                desc=title, total=total, initial=total - to_do, unit=" rows", disable=processes.rank > 0
            ) as progress:
                for chunk, rows in enumerate(scan.chunks() if left else ()):
                    if chunk in left:
                        store.save(chunk, answer(rows))
                        return_freed_memory()
                        progress.update(len(rows))
            processes.wait()
            if processes.rank:
                return None
            answer.report_unmatched(map(store.load, range(len(scan.sizes))))
            return merge(scan, store.load, columns, store.folder, output)
