"""Reads the data sets that `--dataset` names: the packaged sample and corpus, and the downloaded benchmarks."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from absc.data import robustness
from absc.data.corpus.documents import CORPUS_SETS, read_corpus_split
from absc.data.fetching import fetch
from absc.data.readers import Input, Reading, read_bytes, read_rows
from absc.data.readers.aware import read_aware
from absc.data.readers.examples import collect
from absc.data.readers.merging import merge_documents
from absc.data.readers.tables import is_blank
from absc_preprocessing.errors_absc import InputError

SAMPLE = "sample"
BENCHMARKS: dict[str, Any] = json.loads(Path(__file__).with_name("named_sets.json").read_text(encoding="utf-8"))
SAMPLE_FILES = {
    SAMPLE: "*.jsonl",
    "sample_reviews": "reviews.jsonl",  # which has no text about a hotel
    "sample_domains": "domains/*.jsonl",
    "sample_hard_cases": "hard_cases/*.jsonl",
}
NAMES = (*SAMPLE_FILES, *CORPUS_SETS, *BENCHMARKS)
CEBAB_FILES = {"train": "train_inclusive.json", "validation": "dev.json", "test": "test.json"}
WITH_BAD_ROWS = ("rest16_fr", "mabsa_de", "mabsa_zh")


def splits_of(name: str) -> list[str]:
    if name in CORPUS_SETS:
        return ["train", "validation"]
    return ["train"] if name in SAMPLE_FILES else list(BENCHMARKS[name]["splits"])


def read_split(name: str, split: str) -> Reading:
    if split not in splits_of(name):
        raise InputError(f"The {name} set has no {split} split. Name another set, or give a file.")
    if name in SAMPLE_FILES:
        return read_sample(name)
    if name in CORPUS_SETS:
        return read_corpus_split(name, split)
    source = BENCHMARKS[name]["splits"][split]
    data = fetch(**source)
    if name == "cebab":
        return read_cebab_split(data, source["path"], split)
    if name == "aware":
        return read_aware_split(data, source["path"], split)
    if name in WITH_BAD_ROWS:
        return read_good_rows(data, source["path"])
    if name in robustness.SETS:
        return robustness.read_arts(data, source["path"])
    return read_bytes(data, source["path"])


def read_sample(name: str) -> Reading:
    sample = Reading(name)
    folder = Path(__file__).with_name(SAMPLE)
    for file in sorted(folder.glob(SAMPLE_FILES[name])):
        reading = read_bytes(file.read_bytes(), file.relative_to(folder.parent).as_posix())
        sample.examples += reading.examples
        sample.texts += reading.texts
        sample.documents += reading.documents
        sample.label_places |= reading.label_places
        sample.notes += reading.notes
    sample.documents = merge_documents(sample.documents)
    return sample


def read_cebab_split(data: bytes, path: str, split: str) -> Reading:
    """Read one split of CEBaB, whose splits are files in one zip archive."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = archive.read(f"{Path(path).stem}/{CEBAB_FILES[split]}")
    return read_bytes(content, f"{path}/{CEBAB_FILES[split]}")


def read_aware_split(data: bytes, path: str, split: str) -> Reading:
    """Read one split of AWARE, whose splits are parts of one file."""
    file = Input(path, data=data)
    return collect(file, read_aware(file, split))


def read_good_rows(data: bytes, path: str) -> Reading:
    """Read a published file, skipping the rows that have no text or whose labels cannot be read."""
    file = Input(path, data=data)
    rows = list(read_rows(file))
    good = [row for row in rows if row.problem is None and not is_blank(row.cells["text"])]
    file.notes["rows left out, as they were published with no text or with broken labels"] = len(rows) - len(good)
    return collect(file, good)
