"""Reads and writes the corpus's labels. A text's JSON line has its row, its hash and its opinions, but no words."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from absc.data.corpus.sources import read_texts
from absc.utils.files import write_durably
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Span

FOLDER = Path(__file__).with_name("labels")


class LabelledOpinion(NamedTuple):
    """Holds an opinion as docs/labelling.md defines it. Spans are offsets in code points."""

    span: Span
    label: str
    request: bool
    aspects: tuple[Span, ...]
    topics: tuple[str, ...]


class Labels(NamedTuple):
    """Holds one stored line: the opinions of the text that has this row and this hash."""

    source: str
    row: str
    hash: str
    opinions: tuple[LabelledOpinion, ...]
    absent_topics: tuple[str, ...] = ()


class LabelledText(NamedTuple):
    """Holds a text from one of the sources, all its opinions, and some topics that it is known not to be about."""

    source: str
    row: str
    text: str
    opinions: tuple[LabelledOpinion, ...] = ()
    absent_topics: tuple[str, ...] = ()

    @property
    def split(self) -> str:
        """Assign a tenth of the texts to validation. The hash decides, so adding texts moves no other text."""
        return "validation" if int(hash_text(self.text), 16) % 10 == 0 else "train"


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def read_opinion(record: Mapping[str, Any]) -> LabelledOpinion:
    aspects = tuple((start, end) for start, end in record["aspects"])
    return LabelledOpinion(tuple(record["span"]), record["label"], record["request"], aspects, tuple(record["topics"]))


def read_labels(path: Path) -> list[Labels]:
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        Labels(
            r["source"], r["row"], r["hash"], tuple(map(read_opinion, r["opinions"])), tuple(r.get("absent_topics", ()))
        )
        for r in records
    ]


def read_stored_labels() -> list[Labels]:
    """Return the labels of the whole corpus, which needs none of its texts."""
    return [labels for path in sorted(FOLDER.glob("*.jsonl")) for labels in read_labels(path)]


def attach_text(labels: Labels) -> LabelledText:
    """Join labels to their text, and refuse a text that is not the one that was labelled."""
    text = read_texts(labels.source).get(labels.row, "")
    if hash_text(text) != labels.hash:
        raise InputError(
            f"Row {labels.row} of {labels.source} is not the text that was labelled. "
            "Restore the labels, or the source's reader in absc/data/corpus/sources.py."
        )
    return LabelledText(labels.source, labels.row, text, labels.opinions, labels.absent_topics)


def read_corpus() -> list[LabelledText]:
    """Return every labelled text. A source that is not in the cache is downloaded."""
    return [attach_text(labels) for labels in read_stored_labels()]


def write_labels(path: Path, texts: Iterable[LabelledText]) -> None:
    records = (
        {"source": source, "row": row, "hash": hash_text(text), "opinions": [o._asdict() for o in opinions]}
        | ({"absent_topics": absent} if absent else {})
        for source, row, text, opinions, absent in texts
    )
    write_durably(path, "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
