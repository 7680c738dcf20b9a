"""Reads the sheet that `absc review` wrote, after a person has checked it."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from absc.data.readers.columns import name_key
from absc.data.readers.corenlp import read_keys
from absc.data.readers.inputs import Input, Row
from absc.data.readers.merging import meaning_of
from absc.data.readers.predictions import list_opinions
from absc.data.readers.records import check_row, read_label, read_offset
from absc.data.readers.topic_tables import read_topic
from absc.data.readers.workbooks import OTHER_TEXTS_SHEET, open_sheets, read_grid
from absc_preprocessing.document_absc import Aspect, Document, Opinion, is_whole_number, same_words
from absc_preprocessing.errors_absc import InputError, excerpt

ASPECT, OPINION, TOPIC = "aspect", "opinion", "topic"
STRIKES = {ASPECT: "not an aspect", OPINION: "not an opinion", TOPIC: "not mentioned"}  # for each `kind` of row
STRIKE_KEYS = set(map(name_key, STRIKES.values()))
UNCHECKED = "rows left out, as they have no label and so were not checked"


def is_review_row(row: Row) -> bool:
    return read_keys(row.cells).keys() >= {"modellabel", "kind"}


def label_of(row: Row) -> str | None:
    return read_label(row.cells.get(row.columns.get("label", "")))


def is_retyped(row: Row) -> bool:
    cells = read_keys(row.cells)
    start, end = read_offset(cells.get("start")), read_offset(cells.get("end"))
    has_words = cells.get("kind") != TOPIC and is_whole_number(start) and is_whole_number(end)
    return has_words and not same_words(str(cells.get("text"))[start:end], str(cells.get("aspect")))


def keep_checked(file: Input, rows: Sequence[Row]) -> list[Row]:
    checked = [row for row in rows if row.problem is not None or label_of(row) is not None]
    if not checked:
        raise InputError(
            f"{file.name}: no row has been checked. Choose each row's answer in the column label, also where the "
            "model was right, and save the file."
        )
    for row in rows:
        if row.problem is None and label_of(row) is None and is_retyped(row):
            file.warn(row.line, "the aspect was retyped, and the row is left out", "Choose its label too.")
    file.notes[UNCHECKED] = len(rows) - len(checked)
    return checked


def read_checked(file: Input, row: Row) -> Document:
    """Convert a checked row to a document. No layer is complete, because the person judged only this row's span."""
    cells = read_keys(row.cells)
    kind = str(cells["kind"]).strip().casefold()
    if kind not in STRIKES:
        raise InputError(f"the kind is {excerpt(cells['kind'])}. Use one of {', '.join(STRIKES)}.")
    label = str(label_of(row))
    is_struck = name_key(label) in STRIKE_KEYS
    if kind == TOPIC:
        text = check_row(row._replace(columns={"text": row.columns["text"]}), file).text
        return Document(text, topics=read_topic(cells.get("aspect"), STRIKES[TOPIC] if is_struck else label))
    try:
        text, aspects, _ = check_row(row, file)
    except InputError:
        if not is_retyped(row):
            raise
        raise InputError(
            f"the text has no {excerpt(cells.get('aspect'))}. Type the aspect as the text has it."
        ) from None
    if not aspects:
        raise InputError(f"the row names no aspect. Restore its words, and to strike it choose {STRIKES[kind]!r}.")
    aspect = Aspect(*aspects[0])
    if is_struck:
        return Document(text, not_aspects=aspect.spans) if kind == ASPECT else Document(text, not_opinions=aspect.spans)
    if kind == OPINION:
        return Document(text, opinions=(Opinion(aspect.spans[0], label),))
    # Where the model's label was wrong, its opinion's words may be another aspect's.
    was_right = meaning_of(label) == meaning_of(read_label(cells["modellabel"]))
    opinions = list_opinions(file, text, aspect, cells.get("opinion")) if was_right else []
    return Document(text, (aspect,), tuple(opinions))


def read_other_texts(path: str) -> list[Document]:
    """Return the unlabelled texts on the second sheet of an earlier release's workbook. Any other file has none."""
    if not (Path(path).is_file() and zipfile.is_zipfile(path)):
        return []
    with open_sheets(Input(path)) as sheets:
        rows = [cells for sheet in sheets if sheet.title == OTHER_TEXTS_SHEET for _, cells in read_grid(sheet)]
    return [Document(text) for text, *_ in rows[1:] if isinstance(text, str) and text.strip()]
