"""Validates a row's cells, and resolves them to a text with the spans of its aspects."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from absc.data.readers.columns import ROLES, choose_column, find_columns, name_key, text_columns
from absc.data.readers.inputs import NO_COLUMN, Input, Row
from absc.data.readers.nested import add_paths, read_literal
from absc.data.readers.spreadsheets import is_converted
from absc.data.readers.tables import is_blank
from absc_preprocessing.document_absc import (
    PART_OF_WORD,
    check_count,
    describe_word_part,
    is_whole_number,
    resolve_aspect,
)
from absc_preprocessing.errors_absc import InputError, excerpt, located
from absc_preprocessing.text_absc import Span, check_text, find_mentions, is_inside_word
from absc_preprocessing.trees_absc import read_conllu

HALF_CHARACTER = "a cell has half of a character, such as the \\ud83d that is left of an emoji cut in two. Remove it."
NO_ASPECT = (
    "the row names no aspect, though others do. Fill it in, or pass --aspect_column none to ignore all given aspects."
)
NULL_NAMES = ("null", "noaspectterm")
NULL_TARGETS = "NULL targets left out"
CODE_POINTS = "Offsets count characters, and an emoji is one, where JavaScript counts two. Add the aspect's words."


class CheckedRow(NamedTuple):
    text: str
    aspects: list[tuple[tuple[Span, ...], str | None]] | None  # mentions and label. None where the row does not say
    parse: str | None


def read_label(label: object) -> str | None:
    if isinstance(label, list | dict):
        raise InputError(f"the label is {excerpt(label)}. Give one name or number for each aspect.")
    if is_blank(label):
        return None
    text = json.dumps(label) if isinstance(label, bool) else str(label).strip()
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", re.sub(r"^\u2212(?=\d)", "-", text))


def read_offset(value: object) -> Any:
    """Convert an offset that was saved as `"4"` or `4.0` to an int. Other values are left for the span check."""
    if isinstance(value, str) and (number := re.fullmatch(r"\s*(\d{1,18})([.,]0{1,2})?\s*", value)):
        return int(number[1])
    return int(value) if isinstance(value, float) and value.is_integer() else value


def token_span(words: Sequence[str], first: Any, stop: Any) -> Span | None:
    """Return the character span of `words[first:stop]` in the words joined by spaces, or None for a bad range."""
    if not (is_whole_number(first) and is_whole_number(stop) and 0 <= first < stop <= len(words)):
        return None
    return sum(len(word) + 1 for word in words[:first]), sum(len(word) + 1 for word in words[:stop]) - 1


def find_substring(text: str, name: str, ordinal: int) -> Span | None:
    """Return the match with this ordinal, counting the matches inside words too, as SetFit does.

    Return None if that match is inside a word and the ordinal also fits a whole-word match, which is then preferred.
    """
    parts = [match.span() for match in re.finditer(re.escape(name), text)]
    words = find_mentions(text, name, in_words=True)
    if ordinal < len(parts) and (parts[ordinal] in words or ordinal >= len(words)):
        return parts[ordinal]
    return None


def locate(file: Input, text: str, fields: Mapping[str, Any], columns: Mapping[str, str]) -> tuple[Span, ...]:
    aspect = {key: read_offset(fields.get(key)) for key in ("start", "end", "occurrence")}
    name: Any = fields.get("aspect")
    spans = fields.get("spans")
    name = name.strip() if isinstance(name, str) else name
    aspect |= {"aspect": name, "spans": read_literal(spans) if isinstance(spans, str) else spans}
    offsets = [aspect["start"], aspect["end"]]
    if all(map(is_whole_number, offsets)):
        # These two names have other uses, so beside offsets they count only if they hold words of the text.
        loose = name_key(columns.get("aspect", "")) in ("span", "target") and file.options.aspect_column is None
        if loose and not (isinstance(name, str) and find_mentions(text, name, in_words=True)):
            name = aspect["aspect"] = None
        elif name is not None and (words := text[slice(*offsets)]) != name and is_converted(name, words):
            file.notes["aspects taken from their offsets, as a spreadsheet has changed their cells"] += 1
            name = aspect["aspect"] = None
    elif name is not None and offsets != [None, None] and not any(isinstance(n, int | float) for n in offsets):
        file.notes["aspects matched by name, as their start and end hold no numbers"] += 1
        aspect |= {"start": None, "end": None}
    start, ordinal, named = aspect["start"], aspect["occurrence"], isinstance(name, str)
    if named and name_key(columns["aspect"]) == "span" and start is None and is_whole_number(ordinal) and ordinal >= 0:
        span = find_substring(text, name, ordinal)
        aspect |= {} if span is None else {"spans": [span]}
    try:
        return resolve_aspect(text, aspect, in_words=file.wants_labels)
    except InputError:
        is_movable = not spans and named and is_whole_number(start)
        if not (is_movable and (found := find_mentions(text, name, any_case=True, in_words=file.wants_labels))):
            raise
        file.notes["offsets moved to the aspect's nearest match"] += 1
        return (min(found, key=lambda span: abs(span[0] - start)),)


def has_offsets(fields: Mapping[str, Any]) -> bool:
    return "spans" in fields or is_whole_number(read_offset(fields.get("start")))


def locate_with_care(
    file: Input, line: int, text: str, fields: Mapping[str, Any], columns: Mapping[str, str]
) -> tuple[Span, ...]:
    """Call `locate`, and warn if the aspect cuts through a word and nothing confirms that this is intended."""
    spans = locate(file, text, fields, columns)
    cuts = [is_inside_word(text, offset) for offset in spans[0]]
    start, end = spans[0]
    is_shifted = all(cuts) or (any(cuts) and not (text[start].isalnum() and text[end - 1].isalnum()))
    if "aspect" not in fields and is_shifted:
        file.warn(line, f"the offsets cut words: {describe_word_part(text, spans[0])}", CODE_POINTS)
    elif any(cuts) and not has_offsets(fields):
        file.warn(line, f"the aspect {describe_word_part(text, spans[0])}", PART_OF_WORD)
    return spans


def is_null(text: str, name: object) -> bool:
    """Return whether the name is a research set's marker for no aspect, such as `NULL`, and no word of the text."""
    if not isinstance(name, str) or name.strip().casefold() not in NULL_NAMES:
        return False
    return re.search(rf"\b{name.strip()}\b", text, re.IGNORECASE) is None


def pick(file: Input, cells: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    """Map each role to its value, for the cells that are needed and not blank."""
    fields = {role: cells[name] for role, name in columns.items() if not is_blank(cells.get(name))}
    return {role: value for role, value in fields.items() if role != "label" or file.wants_labels}


def list_entries(fields: Mapping[str, Any]) -> list[Any] | None:
    """Return the row's list of aspects, or None if it has no such list."""
    listed = fields.get("aspects", None if "start" in fields else fields.get("aspect"))
    if isinstance(listed, str) and re.match(r"\s*\[\s*[{\]]", listed):  # a list of objects, in a table's cell
        listed = read_literal(listed)
    if isinstance(spans := fields.get("spans"), list) and listed is None and all(isinstance(s, dict) for s in spans):
        return spans  # Prodigy's
    if "aspects" in fields and isinstance(listed, str):
        listed = read_literal(listed) if listed.lstrip().startswith("[") else [listed]
    if isinstance(listed, dict) and all(isinstance(values, list) for values in listed.values()):
        if len({len(values) for values in listed.values()}) == 1:  # as `datasets` stores a list of objects
            return [dict(zip(listed, values, strict=True)) for values in zip(*listed.values(), strict=True)]
    elif isinstance(listed, list):
        return listed
    if "aspects" in fields:
        raise InputError(f"aspects is {excerpt(listed)}. Give a list.")
    return None


def names_one(fields: Mapping[str, Any]) -> bool:
    # Alone, `from` and `to` are more often people or dates than offsets.
    start, end = (read_offset(fields.get(key)) for key in ("start", "end"))
    offsets = is_whole_number(start) and is_whole_number(end) and start < len(str(fields.get("text")))
    return offsets or fields.get("aspect", []) != [] or "spans" in fields


def names_aspect(row: Row, file: Input) -> bool:
    """Return whether the row gives an aspect, whether or not that aspect is valid."""
    fields = pick(file, row.cells, row.columns)
    if "answer" in row.cells and "spans" in fields and "aspect" not in fields:  # Prodigy's, which may be rejected
        return False
    return not file.options.ignores_aspects and (names_one(fields) or fields.get("aspects", []) not in ([], "[]"))


def is_empty_term(cells: Mapping[str, Any], own: Mapping[str, Any]) -> bool:
    """Return whether an entry has a field for the term, but that field is empty and its offsets cover no words."""
    is_blank_term = any(ROLES.get(name_key(str(name))) == "aspect" and cell == "" for name, cell in cells.items())
    return is_blank_term and "spans" not in own and own.get("start") == own.get("end")


def read_entries(file: Input, line: int, text: str, entries: Sequence[Any], label: object) -> list[Any]:
    """Return the spans and the label of each aspect in a list.

    A term that is listed several times without offsets is matched to its occurrences in the text, in order.
    """
    check_count(len(entries))
    found = []
    listed: Counter[str] = Counter()
    for entry in entries:
        cells = add_paths(entry, file.options.named_columns) if isinstance(entry, dict) else {"aspect": entry}
        names = tuple(str(name) for name, value in cells.items() if value is not None)
        columns = find_columns(names, file.options, file.wants_labels, nested=True)
        own = pick(file, cells, columns)
        name = own.get("aspect")
        if is_null(text, name) or (isinstance(entry, dict) and is_empty_term(cells, own)):
            file.notes[NULL_TARGETS] += 1
            continue
        if isinstance(name, str) and not has_offsets(own) and "occurrence" not in own:
            earlier = listed[name.strip()]
            listed[name.strip()] += 1
            if earlier and earlier < len(mentions := find_mentions(text, name, in_words=file.wants_labels)):
                file.notes["repeated terms given to their next mention"] += 1
                own["spans"] = [mentions[earlier]]
        found.append((locate_with_care(file, line, text, own, columns), read_label(own.get("label", label))))
    return found


def read_aspects(file: Input, row: Row, text: str, fields: dict[str, Any]) -> list[Any] | None:
    if (entries := list_entries(fields)) is not None:
        return read_entries(file, row.line, text, entries, fields.get("label"))
    if is_null(text, fields.get("aspect")):
        file.notes[NULL_TARGETS] += 1
        return []
    if names_one(fields):
        label_column = file.options.label_column or NO_COLUMN
        if file.wants_labels and "label" not in row.columns and label_column.casefold() != NO_COLUMN:
            choose_column("label", list(row.cells), label_column)  # which was left open, for the entries of a list
        return [(locate_with_care(file, row.line, text, fields, row.columns), read_label(fields.get("label")))]
    both_blank = "aspect" in row.columns and is_blank(row.cells.get(row.columns.get("label", ""), "no such cell"))
    return [] if row.unmarked or both_blank else None


def check_cells(row: Row) -> None:
    """Refuse a row that is broken, or that no file could hold. JSON and xlsx can spell half of a surrogate pair."""
    if row.problem is not None:
        raise InputError(row.problem)
    try:
        json.dumps(row.cells, ensure_ascii=False, skipkeys=True, default=str).encode()
    except UnicodeEncodeError:
        raise InputError(HALF_CHARACTER) from None
    except RecursionError:
        raise InputError("the row is nested too deeply. Flatten it.") from None


def check_row(row: Row, file: Input) -> CheckedRow:
    """Validate a row. A bad row raises an error with its cause and fix, to which the caller adds the place."""
    check_cells(row)
    text, fields = check_text(row.cells.get(row.columns["text"])), pick(file, row.cells, row.columns)
    if "parse" in fields:
        read_conllu(text, fields["parse"])
    aspects = None if file.options.ignores_aspects else read_aspects(file, row, text, fields)
    return CheckedRow(text, aspects, fields.get("parse"))


def split_texts(row: Row) -> list[Row]:
    """Return a row for each of the row's texts that is not blank, with that one as its only text."""
    names = text_columns(row.columns)
    filled = [name for name in names if not is_blank(row.cells.get(name))]
    return [row if len(names) == 1 else row._replace(columns={"text": name}) for name in filled]


def check_texts(row: Row, file: Input) -> dict[str, CheckedRow]:
    """Return each text that is not blank, checked, under its column's name. One bad text makes the row bad."""
    if row.problem is not None or not (parts := split_texts(row)):
        check_cells(row)
        return {}
    checked = {}
    for part in parts:
        with nullcontext() if part is row else located(f"in the column {excerpt(part.columns['text'])}"):
            checked[part.columns["text"]] = check_row(part, file)
    return checked
