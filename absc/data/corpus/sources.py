"""Reads the texts of each pinned source, under the row names that the labels refer to.

The labels hold offsets into these texts and a hash of each, so a reader must never change what it returns.
"""

import csv
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from absc.data.fetching import fetch

SOURCES: dict[str, Any] = json.loads(Path(__file__).with_name("sources.json").read_text(encoding="utf-8"))
SENTENCES_IN_PASSAGE = 3
JUPYTER_QUESTIONS = ("What, if anything, hinders", "Workflow Need", "Aspect #", "Feature / Change", "Enhancement #")

Rows = Iterator[tuple[object, str]]  # each row's name in its source, and its text


def read_table(data: bytes) -> csv.DictReader:
    return csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))


def read_column(name: str, data: bytes) -> Rows:
    return enumerate(row[name] for row in read_table(data))


def read_jupyter(data: bytes) -> Rows:
    """Yield each free answer as a text of its own, named by its row and column."""
    for number, row in enumerate(read_table(data)):
        for column, (question, answer) in enumerate(row.items()):
            if question.startswith(JUPYTER_QUESTIONS):
                yield f"{number}/{column}", answer


def read_tsa(data: bytes) -> Rows:
    return enumerate(row["text"] for row in json.loads(data))


def read_dstc(data: bytes) -> Rows:
    for domain, places in json.loads(data).items():
        for place, facts in places.items():
            for number, review in facts["reviews"].items():
                yield f"{domain}/{place}/{number}", " ".join(review["sentences"].values())


def read_protondb(data: bytes) -> Rows:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        file = archive.extractfile("reports_piiremoved.json")
        assert file is not None
        return enumerate(report.get("notes") or "" for report in json.load(file))


def read_archived_files(data: bytes) -> Iterator[tuple[str, str]]:
    """Yield the name and content of each data file in one of NLTK's archives."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.endswith(".txt") and "README" not in name:
                yield Path(name).stem, archive.read(name).decode("latin-1")


def read_product_reviews(data: bytes) -> Rows:
    """Yield passages of a few sentences, as the reviews are long and some files do not mark where one ends."""
    for product, content in read_archived_files(data):
        for number, review in enumerate(content.split("[t]")):
            sentences = [sentence.strip() for sentence in re.findall(r"##(.+)", review)]
            for first in range(0, len(sentences), SENTENCES_IN_PASSAGE):
                yield f"{product}/{number}/{first}", " ".join(sentences[first : first + SENTENCES_IN_PASSAGE])


def read_pros_cons(data: bytes) -> Rows:
    for side, content in read_archived_files(data):
        for number, text in enumerate(re.findall(r"<(?:Pros|Cons)>(.*)</", content)):
            yield f"{side}/{number}", text


def read_aware(data: bytes) -> Rows:
    return ((row["review_id"], row["review"]) for row in read_table(data))


def read_cebab(data: bytes) -> Rows:
    """Yield the training split's original reviews, without the edits that people made of them."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        rows = json.loads(archive.read("CEBaB-v1.1/train_inclusive.json"))
    return ((row["id"], row["description"]) for row in rows if row["is_original"])


def read_amazon(data: bytes) -> Rows:
    """Yield each review without its stars, and without most of the spaces that its tokenizer put in."""
    for number, line in enumerate(data.decode().split("\n")):
        text = re.sub(r" (?=[.,!?;:)%]|n't\b|'(?:s|m|d|re|ve|ll)\b)|(?<=[($]) ", "", line.partition("####")[2])
        yield number, re.sub(r"(?<=\w) ([-/]) (?=\w)", r"\1", text)


READERS: dict[str, Callable[[bytes], Rows]] = {
    "nhs_comments": partial(read_column, "feedback"),
    "nhs_survey": partial(read_column, "FFT answer"),
    "jupyter": read_jupyter,
    "tsa_md": read_tsa,
    "dstc11": read_dstc,
    "protondb": read_protondb,
    "product_reviews": read_product_reviews,
    "pros_cons": read_pros_cons,
    "aware": read_aware,
    "cebab": read_cebab,
    "amazon_electronics": read_amazon,
}


@cache
def read_texts(source: str) -> dict[str, str]:
    """Download a source, or find it in `ABSC_DATA_DIR`, and return its texts by the names of their rows."""
    rows = READERS[source](fetch(**SOURCES[source]["file"]))
    return {str(row): text.strip() for row, text in rows if text.strip()}
