"""Finds and announces the licence terms that a checkpoint inherits from its training data and its parser."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absc.data.corpus.documents import CORPUS_SETS, list_sources
from absc.data.corpus.sources import SOURCES
from absc.data.mixing import MIX_ALONE
from absc.data.named_sets import BENCHMARKS, SAMPLE_FILES
from absc.models.onnx_model import MANIFEST, holds_export
from absc.models.records import read_record
from absc.utils.files import read_json
from absc_preprocessing.errors_absc import excerpt
from absc_preprocessing.parsing_absc import NOTICE_FILE

logger = logging.getLogger(__name__)

UNKNOWN = "not recorded"
FREE_LICENCE = re.compile(r"MIT|Apache.*|BSD.*|CC0.*|CC[ -]BY[ -][\d.]+", re.IGNORECASE)

RunRecord = Mapping[str, Any]  # as in results.json


class DataTerms(NamedTuple):
    """Says who made a data set, how it may be used, and whether commercial use is allowed: yes, no or unclear."""

    credit: str = UNKNOWN
    terms: str = UNKNOWN
    commercial: str = UNKNOWN


def list_source_terms(dataset: str) -> dict[str, DataTerms]:
    """Return the terms of each source of a set's texts. Only the sets of our corpus have several."""
    names = list_sources(dataset) if dataset in CORPUS_SETS else []
    return {name: DataTerms(*(SOURCES[name][field] for field in DataTerms._fields)) for name in names}


def find_terms(dataset: str | None) -> DataTerms:
    """Return the terms of a named set. Nothing is known of a user's own file."""
    if dataset in SAMPLE_FILES:
        return DataTerms("model-written and model-labelled for syntax-absc", "MIT", "yes")
    if dataset in CORPUS_SETS:
        sources = list_source_terms(dataset).values()
        credits = "; ".join(dict.fromkeys(source.credit for source in sources))
        terms = "; ".join(dict.fromkeys(source.terms for source in sources))
        return DataTerms(f"model-labelled for syntax-absc, on texts by: {credits}", terms, CORPUS_SETS[dataset])
    if dataset in BENCHMARKS:
        return DataTerms(*(BENCHMARKS[dataset][field] for field in DataTerms._fields))
    return DataTerms()


def weigh_sets(record: RunRecord) -> dict[str, float]:
    """Return each set that a run learned from, with its weight in the mix."""
    own = [name for name in (record.get("dataset"), *record.get("extra_data", ())) if name and name != MIX_ALONE]
    weights = dict.fromkeys(own, 1) | record.get("mix", {})
    return {name: weight for name, weight in weights.items() if weight > 0}


def read_base_records(base: str | None) -> Iterator[RunRecord]:
    """Yield the record of the checkpoint that a run started from, then of the one that it started from, and so on."""
    visited = set()
    while base and (folder := Path(base).resolve()) not in visited and (record := read_record(folder)):
        visited.add(folder)
        yield record
        base = record.get("backbone")


def list_training_data(record: RunRecord, base: str | None = None) -> list[str]:
    """Return the sets that a model learned from, directly or through its base models and their teachers.

    Args:
        base: The model that the run started from, for a record that does not name it.
    """
    runs = [record, *read_base_records(record.get("backbone") or base)]
    names = (name for run in runs for data in (run, run.get("teacher_data", {})) for name in weigh_sets(data))
    return list(dict.fromkeys(names))


def read_training_data(folder: Path) -> list[str]:
    """Return the training sets of a checkpoint or an export, as far as its folder records them."""
    if holds_export(folder):
        return read_json(folder / MANIFEST).get("training_data", [])
    is_intermediate = folder.name.startswith("checkpoint-")
    return list_training_data(read_record(folder) or (read_record(folder.parent) if is_intermediate else {}))


def announce_parser_terms(processor: Any) -> None:
    """Name the licence of the parser that a repo will hold. Several of spaCy's are under the GPL or non-commercial."""
    if not processor.parser.has_tree:
        return
    meta = processor.parser.nlp.meta
    holds = f"The repo will hold the spaCy pipeline {meta['lang']}_{meta['name']}"
    licence = meta.get("license")
    if licence and not FREE_LICENCE.fullmatch(licence):
        warnings.warn(
            f"{holds}, whose licence is {excerpt(licence)}. Its terms, in {NOTICE_FILE}, then bind you and the repo's "
            "users. To avoid that, train with another parser.",
            stacklevel=1,
        )
    else:
        logger.info("%s. Its licence: %s.", holds, licence or "not stated")


def announce_data_terms(datasets: Sequence[str]) -> None:
    """Name the terms of the training data. It is a warning if any set is not known to allow commercial use."""
    if not datasets:
        logger.info("The model's training data is not recorded here. Its card may name the data and its terms.")
        return
    names_by_terms: dict[str, list[str]] = {}
    for name in datasets:
        names_by_terms.setdefault(find_terms(name).terms, []).append(name)
    lines = ["The model is subject to the terms of its training data:"]
    lines += [f"  {', '.join(names)}: {terms}" for terms, names in names_by_terms.items()]
    commercial = {find_terms(name).commercial for name in datasets}
    if "no" in commercial:
        warnings.warn("\n".join([*lines, "So it is not for commercial use."]), stacklevel=1)
    elif "unclear" in commercial:
        warnings.warn("\n".join([*lines, "Whether they allow commercial use is unclear."]), stacklevel=1)
    else:
        logger.info("%s", "\n".join(lines))
