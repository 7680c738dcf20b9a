"""Reads the JSON or table exports of Label Studio, doccano and Prodigy. Each span is an aspect with its label."""

from collections.abc import Sequence
from typing import Any

from absc.data.readers.columns import ROLES, STANDARD, list_columns, name_key
from absc.data.readers.corenlp import read_keys
from absc.data.readers.documents import read_list
from absc.data.readers.inputs import Input, Row
from absc.data.readers.merging import SENTIMENTS, meaning_of
from absc.data.readers.records import read_offset
from absc_preprocessing.document_absc import is_whole_number
from absc_preprocessing.errors_absc import InputError, excerpt

LIST_NAMES = ("label", "labels", "entities", "annotations", "spans")
OTHER_RESULTS = "labels left out, as they mark no words (relations, or choices for a whole text)"


def is_annotation(entry: object) -> bool:
    """Return whether the entry is one annotator's work on a task, in Label Studio's full export."""
    return isinstance(entry, dict) and isinstance(entry.get("result"), list)


def is_tools_entry(entry: object) -> bool:
    """Return whether the entry has a shape that only these annotation tools write."""
    match entry:
        case [start, end, str()]:
            return is_whole_number(read_offset(start)) and is_whole_number(read_offset(end))
    keys = read_keys(entry).keys()
    return is_annotation(entry) or keys >= {"startoffset", "endoffset"} or keys >= {"start", "end", "labels"}


def is_labelled_aspect(entry: object) -> bool:
    roles = {ROLES.get(key) for key in read_keys(entry)}
    return "label" in roles and ("aspect" in roles or {"start", "end"} <= roles)


def is_rejected(row: Row) -> bool:
    """Return whether the row is a Prodigy task that was rejected or ignored."""
    answer = read_keys(row.cells).get("answer")
    return isinstance(answer, str) and answer.strip().casefold() in ("reject", "ignore")


def is_sentiment(label: object) -> bool:
    return isinstance(label, str) and meaning_of(label.strip()) in SENTIMENTS


def holds_spans(file: Input, row: Row, name: str) -> bool:
    """Return whether the cell is an annotation tool's list of spans, and the row has its aspects nowhere else."""
    key, entries, flagged = name_key(name), read_list(row.cells[name]), file.options.aspect_column
    if not (isinstance(entries, list) and entries):
        return False
    if is_annotation(entries[0]):
        return flagged is None
    if {row.columns.get(role) for role in ("aspect", "aspects", "start")} & row.cells.keys() - {name}:
        return False
    is_usual = key in LIST_NAMES and (flagged is None or key == "spans")
    return is_tools_entry(entries[0]) or (is_usual and is_labelled_aspect(entries[0]))


def find_list_column(file: Input, rows: Sequence[Row]) -> str | None:
    """Return the column with the annotation tool's spans. If several have spans, choose the one with sentiments."""
    found = {name: read_list(row.cells[name])[0] for row in rows for name in row.cells if holds_spans(file, row, name)}
    if len(found) < 2:
        return next(iter(found), None)
    chosen = [name for name, entry in found.items() if is_sentiment(read_keys(read_entry(entry)).get("label"))]
    if len(chosen) != 1:
        raise InputError(f"{file.name}: the aspects could be in {list_columns(found)}. Choose with --aspect_column.")
    file.notes[f"lists of spans other than {excerpt(chosen[0])} left out"] = len(found) - 1
    return chosen[0]


def read_entry(entry: Any) -> Any:
    """Convert an annotation tool's span to an entry of a list of aspects."""
    if isinstance(entry, list | tuple) and len(entry) == 3:
        return dict(zip(("start", "end", "label"), entry, strict=True))
    fields = read_keys(entry)
    if "startoffset" in fields:
        return {"start": fields["startoffset"], "end": fields.get("endoffset"), "label": fields.get("label")}
    if "labels" not in fields:
        return entry
    labels = fields["labels"] if isinstance(fields["labels"], list) else [fields["labels"]]
    if len(labels) > 1:
        raise InputError(f"the span {excerpt(fields.get('text'))} has the labels {excerpt(labels)}. Keep one.")
    label = labels[0] if labels else None
    return {"aspect": fields.get("text"), "start": fields.get("start"), "end": fields.get("end"), "label": label}


def list_regions(file: Input, annotation: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the labelled spans of a Label Studio annotation.

    If a choice was made for a region, that choice is its label, because its `labels` then only say that it is an
    aspect.
    """
    results = list(map(read_keys, annotation["result"]))
    values = [read_keys(result.get("value")) | {"control": result.get("fromname")} for result in results]
    regions = [value for value in values if "start" in value and value.keys() & {"labels", "choices"}]
    file.notes[OTHER_RESULTS] += len(values) - len(regions)
    chosen = [region | {"labels": region["choices"]} for region in regions if "choices" in region]
    places = [(region["start"], region.get("end")) for region in chosen]
    return chosen + [region for region in regions if (region["start"], region.get("end")) not in places]


def list_markings(file: Input, row: Row, column: str) -> list[Any]:
    """Return the row's lists of spans, with one list for each annotation that is used."""
    entries = read_list(row.cells.get(column)) or []
    if not isinstance(entries, list):
        raise InputError(f"{column} is {excerpt(entries)}. Give a list of spans, as the other rows have.")
    if not all(map(is_annotation, entries)) or (not entries and name_key(column) != "annotations"):
        return [entries]
    done = [entry for entry in entries if not entry.get("was_cancelled")]
    file.notes["skipped or unlabelled tasks left out"] += not done
    return [list_regions(file, entry) for entry in [entry for entry in done if entry.get("ground_truth")] or done]


def keep_sentiments(file: Input, markings: Sequence[tuple[Row, list[Any]]]) -> None:
    """Keep only the spans of those Label Studio controls that have sentiment labels, if there are any.

    A project may have several controls for spans, such as one for aspects and one for opinions.
    """
    regions = [entry for _, entries in markings for entry in entries if isinstance(entry, dict) and "control" in entry]
    wanted = {entry["control"] for entry in regions if any(map(is_sentiment, entry["labels"] or ()))}
    for _, entries in markings if wanted else ():
        others = [entry for entry in entries if isinstance(entry, dict) and entry.get("control") not in wanted]
        file.notes["spans left out, as their control has no sentiments"] += len(others)
        entries[:] = [entry for entry in entries if entry not in others]


def as_document(row: Row, column: str, entries: list[Any]) -> Row:
    """Convert a row to the documents layout. The row's own label applies to the spans that have none."""
    label_column = row.columns.get("label", column)
    label = None if label_column == column else row.cells.get(label_column)
    aspects = list(map(read_entry, entries))
    if (
        isinstance(read_list(label), list)
        and not any(is_sentiment(read_keys(a).get("label")) for a in aspects)
        and aspects
    ):
        raise InputError(
            f"the labels in {excerpt(label_column)} do not say which span each is for. Export as full JSON."
        )
    label = label if isinstance(read_list(label), str | int) else None
    return Row(row.line, {"text": row.cells.get(row.columns["text"]), "aspects": aspects, "label": label}, STANDARD)


def as_documents(file: Input, rows: Sequence[Row], column: str) -> list[Row]:
    documents = [row for row in rows if row.problem is not None]
    markings = []
    for row in (row for row in rows if row.problem is None):
        try:
            markings += [(row, entries) for entries in list_markings(file, row, column)]
        except InputError as error:
            documents.append(row._replace(problem=str(error)))
    keep_sentiments(file, markings)
    for row, entries in markings:
        try:
            documents.append(as_document(row, column, entries))
        except InputError as error:
            documents.append(row._replace(problem=str(error)))
    return sorted(documents, key=lambda row: row.line)
