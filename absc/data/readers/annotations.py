"""The exports of Label Studio, doccano and Prodigy, in JSON or in a table. Each span is an aspect with its label."""

from collections.abc import Iterator, Sequence
from typing import Any

from absc.data.readers.columns import ROLES, STANDARD, name_key
from absc.data.readers.corenlp import read_keys
from absc.data.readers.documents import read_list
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import read_offset
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.spans_absc import is_whole_number

LIST_NAMES = ("label", "labels", "entities", "annotations", "spans")
OTHER_RESULTS = "labels left out, as they mark no words (relations, or choices for a whole text)"


def is_annotation(entry: object) -> bool:
    """One person's work on a task, in Label Studio's full export."""
    return isinstance(entry, dict) and isinstance(entry.get("result"), list)


def is_tools_entry(entry: object) -> bool:
    """Whether it has a shape that only these tools write."""
    match entry:
        case [start, end, _]:
            return is_whole_number(read_offset(start)) and is_whole_number(read_offset(end))
    keys = read_keys(entry).keys()
    return is_annotation(entry) or keys >= {"startoffset", "endoffset"} or keys >= {"start", "end", "labels"}


def is_labelled_aspect(entry: object) -> bool:
    roles = {ROLES.get(key) for key in read_keys(entry)}
    return "label" in roles and ("aspect" in roles or {"start", "end"} <= roles)


def find_list_column(file: Input, rows: Sequence[Row]) -> str | None:
    """The column with the tool's spans, unless the aspects are in another."""
    flagged = file.options.aspect_column
    for row in rows:
        taken = {row.columns.get(role) for role in ("aspect", "aspects", "start")} & row.cells.keys()
        for name, cell in row.cells.items():
            key, entries = name_key(name), read_list(cell)
            if not (isinstance(entries, list) and entries) or taken - {name} or ROLES.get(key) == "aspects":
                continue
            is_usual = key in LIST_NAMES and (flagged is None or key == "spans")
            if is_tools_entry(entries[0]) or (is_usual and is_labelled_aspect(entries[0])):
                return name
    return None


def read_entry(entry: Any) -> Any:
    """As an entry of a list of aspects."""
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
    """A choice that was made for a region is its label, as its `labels` then only say that it is an aspect."""
    values = [read_keys(read_keys(result).get("value")) for result in annotation["result"]]
    regions = [value for value in values if "start" in value and value.keys() & {"labels", "choices"}]
    file.notes[OTHER_RESULTS] += len(values) - len(regions)
    chosen = [region | {"labels": region["choices"]} for region in regions if "choices" in region]
    places = [(region["start"], region.get("end")) for region in chosen]
    return chosen + [region for region in regions if (region["start"], region.get("end")) not in places]


def list_markings(file: Input, row: Row, column: str) -> list[Any]:
    """The row's lists of spans: one for each person's work that counts."""
    answer = read_keys(row.cells).get("answer")
    if isinstance(answer, str) and answer.strip().casefold() in ("reject", "ignore"):
        file.notes["rejected or ignored annotations left out"] += 1
        return []
    entries = read_list(row.cells.get(column)) or []
    if not isinstance(entries, list):
        raise InputError(f"{column} is {excerpt(entries)}. Give a list of spans, as the other rows have.")
    if not all(map(is_annotation, entries)) or (not entries and name_key(column) != "annotations"):
        return [entries]
    done = [entry for entry in entries if not entry.get("was_cancelled")]
    file.notes["skipped or unlabelled tasks left out"] += not done
    return [list_regions(file, entry) for entry in [entry for entry in done if entry.get("ground_truth")] or done]


def as_documents(file: Input, rows: Sequence[Row], column: str) -> Iterator[Row]:
    """Rows in the documents layout."""
    for row in rows:
        if row.problem is not None:
            yield row
            continue
        text = row.cells.get(row.columns["text"])
        try:
            markings = [list(map(read_entry, entries)) for entries in list_markings(file, row, column)]
        except InputError as error:
            yield row._replace(problem=str(error))
            continue
        for aspects in markings:
            yield Row(row.line, {"text": text, "aspects": aspects}, STANDARD)
