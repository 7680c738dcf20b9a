"""Examples -> parses -> features, each step a cached, batched `datasets.map`."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import spacy
from datasets import Dataset
from datasets.fingerprint import Hasher

import absc_preprocessing
from absc.data.readers import Example
from absc.utils.downloads import cache_folder
from absc.utils.files import locked, naming_failure
from absc_preprocessing.batches_absc import group_by_tokens
from absc_preprocessing.conllu_absc import read_conllu
from absc_preprocessing.documents_absc import Document
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.layouts_absc import DISTANCE_INPUTS, IGNORED, Query
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.processing_absc import AbscProcessor
from absc_preprocessing.queries_absc import encode_parsed_documents, encode_queries, warn_of_other_parser
from absc_preprocessing.trees_absc import Parse

Batch = Mapping[str, list[Any]]


def code_digest() -> str:
    """Changes with the code that makes features, so that an upgrade never reads an older version's cache."""
    files = [*sorted(Path(absc_preprocessing.__file__).parent.glob("*_absc.py")), Path(__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def cached_map(
    columns: Batch, function: Callable[[Batch], Batch], settings: object, description: str, num_proc: int | None
) -> Dataset:
    """Map `function` over the columns. `settings` stands for all else that its result depends on."""
    fingerprint = Hasher.hash([json.dumps(columns), settings, code_digest()])
    folder = cache_folder("features")
    with naming_failure(folder), locked(folder / f"{fingerprint}.lock", wait=True):
        return Dataset.from_dict(columns).map(
            function,
            batched=True,
            batch_size=256,
            remove_columns=list(columns),
            num_proc=num_proc if num_proc and num_proc > 1 else None,
            new_fingerprint=fingerprint,
            cache_file_name=str(folder / f"{fingerprint}.arrow"),
            desc=description,
        )


def parse_examples(examples: Sequence[Example | Document], parser: Parser, num_proc: int | None = None) -> list[Parse]:
    """Each example's parse: its file's own, or else spaCy's, made once for each distinct text."""

    def parse(batch: Batch) -> Batch:
        return dict(zip(Parse._fields, map(list, zip(*parser(batch["text"]), strict=True)), strict=True))

    parses = {}
    if texts := list(dict.fromkeys(example.text for example in examples if example.parse is None)):
        parsed = cached_map({"text": texts}, parse, (parser, spacy.about.__version__), "Parsing", num_proc)
        parses = {text: Parse(**row) for text, row in zip(texts, parsed.to_list(), strict=True)}
    read_supplied = cache(read_conllu)
    return [parses[e.text] if e.parse is None else read_supplied(e.text, e.parse) for e in examples]


def featurize(
    examples: Sequence[Example],
    parses: Sequence[Parse],
    processor: AbscProcessor,
    classes: Sequence[str],
    num_proc: int | None = None,
) -> Dataset:
    """One row for each example: the model's inputs, `label` and `windowed`."""

    def encode(batch: Batch) -> Batch:
        queries = []
        for text, parse, aspects in zip(batch["text"], batch["parse"], batch["spans"], strict=True):
            whole = Query(text, Parse(**parse))
            queries += [whole._replace(spans=spans) for spans in aspects]
        try:
            encoded = encode_queries(processor, queries)
        except InputError:
            for query, place in zip(queries, chain(*batch["place"]), strict=True):  # find the row, to name it
                with located(place):
                    encode_queries(processor, [query])
            raise
        features = {name: [row.features[name] for row in encoded] for name in processor.model_input_names}
        return {**features, "label": list(chain(*batch["class"])), "windowed": [row.windowed for row in encoded]}

    warn_of_other_parser(processor, [example.parse for example in examples])
    # Neighbours with one text go together, so that its parse is copied and its words are split once.
    pairs = zip(examples, parses, strict=True)
    runs = groupby(pairs, key=lambda pair: (pair[0].text, pair[1]))
    texts = [(parse, [example for example, _ in same]) for (_, parse), same in runs]
    groups = [group for _, group in texts]
    columns: Batch = {
        "text": [group[0].text for group in groups],
        "parse": [parse._asdict() for parse, _ in texts],
        "spans": [[[list(span) for span in e.spans] for e in group] for group in groups],
        "class": [[IGNORED if e.label is None else classes.index(e.label) for e in group] for group in groups],
        "place": [[e.place for e in group] for group in groups],
    }
    settings = (processor.tokenizer.backend_tokenizer.to_str(), processor.to_json_string())
    return cached_map(columns, encode, settings, "Encoding", num_proc)


def whole_sentences(data: Dataset) -> Dataset:
    """One row for each distinct input of the one-pass layout, with the features and labels of all its aspects."""
    rows = data.to_list()

    def merge(group: list[dict[str, Any]]) -> dict[str, Any]:
        return {**group[0], **{name: [row[name] for row in group] for name in (*DISTANCE_INPUTS, "label")}}

    return Dataset.from_list([merge([rows[index] for index in group]) for group in group_by_tokens(rows)])


def featurize_documents(
    parsed: Sequence[tuple[Document, Parse]], processor: AbscProcessor, heads: Sequence[str], classes: Sequence[str]
) -> Dataset:
    """One row for each window of each document, with all its aspects and the heads' targets."""
    documents, parses = zip(*parsed, strict=True)
    warn_of_other_parser(processor, [document.parse for document in documents])
    return Dataset.from_dict(encode_parsed_documents(processor, documents, parses, heads, classes))
