"""Reads the documents layout of `convert --documents`, in which a row is a text with aspects, opinions and topics."""

from collections.abc import Mapping, Sequence
from typing import Any

from absc.data.readers.columns import name_key
from absc.data.readers.corenlp import read_keys
from absc.data.readers.inputs import Input, Row
from absc.data.readers.nested import read_literal
from absc.data.readers.records import check_row, read_label, read_offset
from absc.data.readers.tables import is_blank
from absc_preprocessing.document_absc import ASPECTS, COMPLETIONS, OPINIONS, REJECTED, TOPICS, Document, read_document
from absc_preprocessing.errors_absc import InputError, excerpt

ENTRY_KEYS = {
    OPINIONS: ("text", "start", "end", "occurrence", "label", "aspects", "request", "topics"),
    TOPICS: ("topic", "label", "mentioned", "description"),
}
NAMING_KEYS = {OPINIONS: {"text", "start"}, TOPICS: {"topic"}}


def is_columns(value: object) -> bool:
    if not isinstance(value, dict) or not all(isinstance(column, list) for column in value.values()):
        return False
    return len({len(column) for column in value.values()}) == 1


def read_list(value: Any) -> Any:
    """Return a cell's list, or None for a blank. It may be written as text, or in columns as `datasets` stores it."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        return read_literal(value)
    if is_columns(value):
        return [dict(zip(value, entry, strict=True)) for entry in zip(*value.values(), strict=True)]
    return None if is_blank(value) else value


def list_layers(row: Row) -> dict[str, Any]:
    """Return the row's annotation layers other than aspects, by their keys.

    The column that `--aspect_column` names holds aspects whatever it is called, so it is left out.
    """
    cells = read_keys({name: cell for name, cell in row.cells.items() if name != row.columns.get("aspect")})
    keys = (OPINIONS, TOPICS, *REJECTED, "complete")
    return {key: read_list(cells[name_key(key)]) for key in keys if name_key(key) in cells}


def given_fields(entry: object) -> dict[str, Any]:
    return {key: value for key, value in read_keys(entry).items() if not is_blank(value)}


def has_layers(row: Row) -> bool:
    """Return whether the row has a list named opinions or topics, whatever that list holds."""
    layers = list_layers(row)
    return any(isinstance(layers.get(layer), list) for layer in ENTRY_KEYS)


def has_entries(row: Row) -> bool:
    """Return whether the row lists any opinion or topic."""
    layers = list_layers(row)
    return any(layers.get(layer) for layer in ENTRY_KEYS)


def fits_layer(entry: object, layer: str) -> bool:
    keys = given_fields(entry).keys()
    return not keys.isdisjoint(NAMING_KEYS[layer]) and keys <= set(ENTRY_KEYS[layer])


def is_document(row: Row) -> bool:
    """Return whether the row is certainly in the documents layout, and does not only share a column's name with it."""
    lists = {key: value for key, value in list_layers(row).items() if isinstance(value, list)}
    if any(lists.get(key) for key in REJECTED):
        return True
    if "complete" in lists and all(layer in COMPLETIONS for layer in lists["complete"]):
        return bool(lists["complete"]) or len(lists) > 1
    return any(fits_layer(entry, layer) for layer in ENTRY_KEYS for entry in lists.get(layer, ()))


def read_entry(entry: object, layer: str) -> object:
    """Normalise the label and the offsets of an opinion or a topic. Refuse an unknown key, which may be a typo."""
    if not isinstance(entry, Mapping):
        return entry
    fields = given_fields(entry)
    for key, value in fields.items():
        if key not in ENTRY_KEYS[layer]:
            raise InputError(f"one of the {layer} has the key {excerpt(key)}. Use {', '.join(ENTRY_KEYS[layer])}.")
        if key == "label":
            fields[key] = read_label(value)
        elif key == "topic" and isinstance(value, str):
            fields[key] = value.strip()
        elif key == "topics" and isinstance(value, list):
            fields[key] = [name.strip() if isinstance(name, str) else name for name in value]
        elif key in ("start", "end", "occurrence"):
            fields[key] = read_offset(value)
        elif key == "aspects" and isinstance(value, list):
            fields[key] = [read_offset(number) for number in value]
    return fields


def read_layers(file: Input, row: Row) -> Document:
    """Convert a row to a document. Its text and aspects may be given in any way that other files can use."""
    record = check_row(row, file)
    layers = list_layers(row)
    for layer in ENTRY_KEYS:
        entries: Sequence[object] | None = layers.get(layer)
        if isinstance(entries, list):
            layers[layer] = [read_entry(entry, layer) for entry in entries]
    if record.aspects is not None:
        layers[ASPECTS] = [{"spans": spans, "label": label} for spans, label in record.aspects]
    return read_document({"text": record.text, "parse": record.parse, **layers})
