"""`absc review`: chooses the predictions most worth checking, and writes them as a workbook."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from absc.data.readers.checked import ASPECT, OPINION, STRIKES, TOPIC
from absc.data.readers.predictions import OPINION_SEPARATOR
from absc.data.writers import close_workbook, fits_xlsx, write_text
from absc.reporting.mentions import Mention, Predictions, read_predictions
from absc.reporting.topics import gather_aspects
from absc.utils.outputs import OutputFile
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

WIDTHS = {"passage": 70, "aspect": 22, "opinion": 22, "model_label": 13, "label": 16, "kind": 9, "source_row": 11}
WIDTHS |= {"start": 7, "end": 7, "text": 60}
LEAST_DOUBT = 0.05  # so that a common aspect is checked even where the model is sure of it
LONGEST_LIST = 255  # characters in Excel's drop-down


def choose_mentions(mentions: Sequence[Mention], rows: int) -> list[Mention]:
    """Return the mentions that are most worth checking.

    A mention is worth more the less sure the model is and the more common its aspect. It is worth less for each
    mention of the same aspect that is listed before it.
    """
    distinct = {(mention.text, mention.start, mention.end, mention.topic): mention for mention in reversed(mentions)}
    ranked = []
    for topic in gather_aspects(list(distinct.values())[::-1]):
        doubts = [(LEAST_DOUBT + 1 - (mention.score or 1), mention) for mention in topic.mentions]
        for place, (doubt, mention) in enumerate(sorted(doubts, key=lambda entry: -entry[0]), 1):
            ranked.append((doubt * math.sqrt(len(doubts) / place), mention))
    return [mention for _, mention in sorted(ranked, key=lambda entry: -entry[0])[:rows]]


def describe_mention(mention: Mention, predictions: Predictions) -> dict[str, Any]:
    """Return a mention's cells, but for the passage and the label."""
    kind = TOPIC if mention.is_asked else OPINION if mention.implicit else ASPECT
    return {
        "aspect": mention.topic if kind == TOPIC else mention.text[mention.start : mention.end],
        "opinion": OPINION_SEPARATOR.join(mention.opinions) if kind == ASPECT else "",
        "model_label": mention.label,
        "kind": kind,
        "source_row": predictions.reviews[mention.review].input_row,
        "start": mention.start,
        "end": mention.end,
        "text": mention.text,
    }


def make_drop_down(classes: Sequence[str], kind: str) -> dict[str, Any]:
    """Return the validation rule of a label's cell. Classes that Excel cannot list have to be typed in."""
    choices = [*classes, STRIKES[kind]]
    prompt = (
        f"Choose the right label, also if it is the model's. '{STRIKES[kind]}' strikes the row. Blank is unchecked."
    )
    rule: dict[str, Any] = {"validate": "any", "input_message": prompt}
    if len(",".join(choices)) <= LONGEST_LIST and not any({*name} & {",", '"'} for name in classes):
        rule |= {"validate": "list", "source": choices}
    return rule


def add_rows_to_check(book: Any, mentions: Sequence[Mention], predictions: Predictions) -> None:
    sheet = book.add_worksheet("To check")
    bold = book.add_format({"bold": True})
    marked = book.add_format({"bold": True, "font_color": "#c2410c"})
    plain = book.add_format({"num_format": "@", "valign": "top"})
    wrapped = book.add_format({"text_wrap": True, "valign": "top"})
    to_fill = book.add_format({"num_format": "@", "valign": "top", "bg_color": "#fff4cc", "border": 1})
    columns = {name: number for number, name in enumerate(WIDTHS)}
    for name, column in columns.items():
        sheet.write_string(0, column, name, bold)
        sheet.set_column(column, column, WIDTHS[name])
    sheet.freeze_panes(1, 0)
    fixed = {"validate": "custom", "value": "=FALSE", "error_message": "Your answer goes into the column label."}
    sheet.data_validation(1, columns["model_label"], len(mentions), columns["model_label"], fixed)
    for row, mention in enumerate(mentions, 1):
        before, words, after = mention.sentence()
        sheet.write_rich_string(row, 0, before or " ", marked, words[:1000], (after or " ")[:1000], wrapped)
        cells = describe_mention(mention, predictions)
        for name, value in cells.items():
            if isinstance(value, int):
                sheet.write_number(row, columns[name], value, wrapped)
            elif value:
                write_text(sheet, row, columns[name], str(value), plain)
        label = row, columns["label"]
        sheet.write_blank(*label, None, to_fill)
        sheet.data_validation(*label, *label, make_drop_down(predictions.classes, cells["kind"]))


def write_review(source: str, output: Path, rows: int, overwrite: bool, encoding: str | None = None) -> int:
    """Write the workbook, and return the number of its rows. It goes to a labeller, so it holds no other review."""
    if output.suffix.lower() != ".xlsx":
        raise InputError(f"--output_file {output} is no workbook, and only that holds a drop-down. End it in .xlsx.")
    target = OutputFile(output, overwrite)
    target.check([source])
    predictions = read_predictions(source, encoding=encoding)
    fitting = [mention for mention in predictions.mentions if fits_xlsx(mention.text)]
    if not fitting:
        raise InputError(f"{source}: every text is too long for a workbook's cell. Split them, and predict again.")
    if left_out := len(predictions.mentions) - len(fitting):
        logger.info("%s: %d rows are passed over, as their text is too long for a workbook's cell", source, left_out)
    chosen = choose_mentions(fitting, rows)
    with target.writing() as draft:
        book = Workbook(draft, {"in_memory": True})
        add_rows_to_check(book, chosen, predictions)
        close_workbook(book)
    return len(chosen)
