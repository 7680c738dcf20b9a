"""The stored labels: a line of JSON for each text, with its row, its hash and its opinions, but without its words."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from absc.utils.files import write_durably
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Span
from corpus.sources import read_texts

FOLDER = Path(__file__).with_name("labels")


class LabelledOpinion(NamedTuple):
    """An opinion as docs/labelling.md defines it. Spans are offsets in code points."""

    span: Span
    label: str
    request: bool
    aspects: tuple[Span, ...]
    topics: tuple[str, ...]


class Labels(NamedTuple):
    """A stored line: the opinions of the text that has this row and this hash."""

    source: str
    row: str
    hash: str
    opinions: tuple[LabelledOpinion, ...]


class LabelledText(NamedTuple):
    """A text of one of the sources, with all its opinions."""

    source: str
    row: str
    text: str
    opinions: tuple[LabelledOpinion, ...] = ()

    @property
    def split(self) -> str:
        """A tenth of the texts is for validation. The hash decides, so that adding texts moves none."""
        return "validation" if int(hash_text(self.text), 16) % 10 == 0 else "train"


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def read_opinion(record: Mapping[str, Any]) -> LabelledOpinion:
    aspects = tuple((start, end) for start, end in record["aspects"])
    return LabelledOpinion(tuple(record["span"]), record["label"], record["request"], aspects, tuple(record["topics"]))


def read_labels(path: Path) -> list[Labels]:
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [Labels(**record | {"opinions": tuple(map(read_opinion, record["opinions"]))}) for record in records]


def read_stored_labels() -> list[Labels]:
    """Return the labels of the whole corpus, which needs none of its texts."""
    return [labels for path in sorted(FOLDER.glob("*.jsonl")) for labels in read_labels(path)]


def attach_text(labels: Labels) -> LabelledText:
    """Join labels to their text, and refuse a text that is not the one that was labelled."""
    text = read_texts(labels.source).get(labels.row, "")
    if hash_text(text) != labels.hash:
        raise InputError(
            f"Row {labels.row} of {labels.source} is not the text that was labelled. "
            "Restore the labels, or the source's reader in corpus/sources.py."
        )
    return LabelledText(labels.source, labels.row, text, labels.opinions)


def read_corpus() -> list[LabelledText]:
    """Return every labelled text. A source that is not in the cache is downloaded."""
    return [attach_text(labels) for labels in read_stored_labels()]


def write_labels(path: Path, texts: Iterable[LabelledText]) -> None:
    records = (
        {"source": source, "row": row, "hash": hash_text(text), "opinions": [o._asdict() for o in opinions]}
        for source, row, text, opinions in texts
    )
    write_durably(path, "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
