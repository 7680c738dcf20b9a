"""Reads the JSON of CEBaB (Abraham et al. 2022): a `description`, and its raters' majority label for four topics."""

from collections.abc import Mapping
from typing import Any

from absc.data.readers.corenlp import read_keys
from absc.data.readers.inputs import Input
from absc.data.readers.records import read_label
from absc_preprocessing.document_absc import Document, Topic
from absc_preprocessing.text_absc import check_text

TOPIC_KEYS = {f"{name}aspectmajority": name for name in ("food", "service", "noise", "ambiance")}


def is_cebab(row: Mapping[str, Any]) -> bool:
    keys = read_keys(row).keys()
    return "description" in keys and not keys.isdisjoint(TOPIC_KEYS)


def read_cebab(file: Input, row: Mapping[str, Any]) -> Document:
    """Convert a row to a document. No layer is complete, because a blank means that the raters were not asked."""
    fields = read_keys(row)
    topics = []
    for key, name in TOPIC_KEYS.items():
        label = read_label(fields.get(key))
        if label is None:
            continue
        if label.casefold() == "no majority":
            file.notes["topics left out, as their raters had no majority"] += 1
        elif label.casefold() == "unknown":
            topics.append(Topic(name, mentioned=False))
        else:
            topics.append(Topic(name, label))
    return Document(check_text(fields["description"]), topics=tuple(topics))
