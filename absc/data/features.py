"""Parses documents and makes their training rows, each step as a cached, batched `datasets.map`."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import spacy
from datasets import Dataset, Features, List, Value
from datasets.fingerprint import Hasher
from datasets.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

import absc_preprocessing
from absc.utils.downloads import cache_folder
from absc.utils.files import locked, naming_failure
from absc.utils.progress import transient_bar
from absc.utils.user_code import digest_code
from absc_preprocessing.document_absc import Document
from absc_preprocessing.features_absc import DISTANCE_INPUTS, IGNORED, LAYOUTS
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.processing_absc import AbscProcessor
from absc_preprocessing.targets_absc import HEAD_COLUMNS
from absc_preprocessing.trees_absc import Parse, read_conllu

Batch = Mapping[str, list[Any]]


def code_digest() -> str:
    """Return a digest of the code that makes features, so that an upgrade never reads an older version's cache."""
    files = [*sorted(Path(absc_preprocessing.__file__).parent.glob("*_absc.py")), Path(__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@contextmanager
def reporting_progress(function: Callable[[Batch], Batch], title: str, rows: int) -> Iterator[Callable[[Batch], Batch]]:
    """Yield the function with a bar of ours, as that of `datasets` would leave a line for every call."""

    def counting(batch: Batch) -> Batch:
        mapped = function(batch)
        bar.update(len(next(iter(batch.values()))))
        return mapped

    if are_progress_bars_disabled():
        yield function
        return
    disable_progress_bars()
    try:
        with transient_bar(None, title, rows) as bar:
            yield counting
    finally:
        enable_progress_bars()


def cached_map(
    columns: Batch,
    function: Callable[[Batch], Batch],
    settings: object,
    description: str,
    num_proc: int | None,
    types: Features | None = None,
) -> Dataset:
    """Map `function` over the columns. `settings` stands for all else that its result depends on."""
    fingerprint = Hasher.hash([json.dumps(columns), settings, code_digest()])
    folder = cache_folder("features")
    rows, processes = Dataset.from_dict(columns), num_proc if num_proc and num_proc > 1 else None
    # Only the bar of `datasets` can count the rows of other processes.
    progress = nullcontext(function) if processes else reporting_progress(function, description, len(rows))
    with naming_failure(folder), locked(folder / f"{fingerprint}.lock", wait=True), progress as mapping:
        return rows.map(
            mapping,
            batched=True,
            batch_size=256,
            remove_columns=list(columns),
            num_proc=processes,
            new_fingerprint=fingerprint,
            cache_file_name=str(folder / f"{fingerprint}.arrow"),
            features=types,
            desc=description,
        )


def with_parses(
    documents: Sequence[Document], parser: Parser, num_proc: int | None = None, with_tags: bool = True
) -> list[Document]:
    """Give each document its parse: its file's own, or else spaCy's, made once for each distinct text.

    `with_tags` adds the parts of speech, which take a third of the time.
    """

    def parse(batch: Batch) -> Batch:
        return dict(zip(Parse._fields, map(list, zip(*parser(batch["text"], with_tags), strict=True)), strict=True))

    parses = {}
    if texts := list(dict.fromkeys(document.text for document in documents if document.conllu is None)):
        parsed = cached_map({"text": texts}, parse, (parser, with_tags, spacy.about.__version__), "Parsing", num_proc)
        parses = {text: Parse(**row) for text, row in zip(texts, parsed.to_list(), strict=True)}
    read_supplied = cache(read_conllu)
    return [
        document._replace(
            parse=parses[document.text] if document.conllu is None else read_supplied(document.text, document.conllu)
        )
        for document in documents
    ]


def column_types(processor: AbscProcessor, heads: Sequence[str], is_soft: bool = False) -> Features:
    """Return the types of the training rows, which a batch of texts with no aspect or no opinion would not show.

    With `is_soft`, each target is a list of probabilities.
    """
    number, vector = Value("int32"), List(Value("int32"))
    target = List(Value("float32")) if is_soft else number
    types = dict.fromkeys(processor.model_input_names, vector) | {"label": target}
    if LAYOUTS[processor.layout].is_staged:
        types |= dict.fromkeys(DISTANCE_INPUTS, List(vector)) | {"label": List(target)}
    for head in heads:
        for name, column in HEAD_COLUMNS[head].columns.items():
            types[name] = List(target if column.filler == IGNORED else vector if column.width else number)
    return Features(types)


def featurize(
    documents: Sequence[Document],
    processor: AbscProcessor,
    classes: Sequence[str],
    heads: Sequence[str] = (),
    num_proc: int | None = None,
) -> Dataset:
    """Return the training rows of parsed documents, in order. Without heads, an example gives exactly one."""

    def encode(batch: Batch) -> Batch:
        return processor.training_columns([documents[index] for index in batch["index"]], heads, classes)

    processor.warn_of_other_parser(documents)
    # A parse follows from its text and the parser. Its trees and sentences also tell if it was joined from parts.
    brief = [{**doc._asdict(), "parse": hash((*doc.parse.heads, *doc.parse.sentences))} for doc in documents]
    content = json.dumps([brief, classes, heads], default=sorted), processor.parser, spacy.about.__version__
    settings: tuple[object, ...] = (content, processor.tokenizer.backend_tokenizer.to_str(), processor.to_json_string())
    settings += (digest_code([type(processor)]),)  # a subclass's own files, which `code_digest` lacks
    indices = {"index": list(range(len(documents)))}
    return cached_map(indices, encode, settings, "Encoding", num_proc, column_types(processor, heads))
