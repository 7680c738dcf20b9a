"""A table of predictions as reviews, and as mentions of aspects."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from absc.data.readers import Input, ReadOptions, Row, read_rows
from absc.data.readers.checked import STRIKE_KEYS
from absc.data.readers.columns import ROLES, choose_column, name_key
from absc.data.readers.frames import as_input
from absc.data.readers.inputs import NO_COLUMN
from absc.data.readers.merging import SENTIMENTS, meaning_of
from absc.data.readers.placeholders import is_placeholder
from absc.data.readers.predictions import confirmed_columns, find_text_column
from absc.data.readers.records import read_offset
from absc.data.readers.result_columns import (
    BARE_VERDICT,
    BLANK_TEXT,
    CLASS_SCORE,
    FIRST_COLUMN,
    NO_ANSWER,
    OPINION_SEPARATOR,
    REJECTED,
    RESULT_COLUMNS,
    TEXT_COLUMN,
    THEME,
    is_predictions,
    is_true,
    read_score,
)
from absc.data.readers.spreadsheets import is_converted, restore
from absc.data.readers.written import indexed_column
from absc.prediction.merging import rejects_path
from absc.reporting.cells import as_cell, as_words, is_missing, visible_words
from absc.reporting.sentences import cut_sentence, passage_span
from absc_preprocessing.document_absc import is_whole_number
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.text_absc import find_mentions

FIX = "Give the --output_file of `absc predict`, with all its columns."
FIRST_ROWS = 200  # that show which column holds the text
READING = ReadOptions(FIRST_COLUMN, NO_COLUMN)


class Review(NamedTuple):
    """One row of the file that was predicted."""

    input_row: Any
    line: int  # where it first stands among the predictions
    cells: tuple[str, ...]  # of the columns that were asked for
    texts: tuple[tuple[str, str], ...] = ()  # each text column that is not blank, with its whole text


class Mention(NamedTuple):
    """One predicted aspect, opinion with no aspect word, or topic."""

    review: int  # its number among the reviews
    label: str
    text: str
    start: int
    end: int
    topic: str | None = None  # the name under which it was looked for, or asked about
    is_asked: bool = False  # it is a topic, and its words are the sentence that mentions it
    implicit: bool = False
    opinions: tuple[str, ...] = ()
    score: float | None = None
    theme: str | None = None
    request: bool = False  # it asks for something, as "please add a dark mode" does
    is_verdict: bool = False  # it judges and gives no reason, as "worst app" does

    @property
    def words(self) -> str:
        return visible_words(self.text[self.start : self.end])

    def sentence(self) -> tuple[str, str, str]:
        """Return the sentence in three parts: before the mention, the mention, and after it."""
        return cut_sentence(self.text, self.start, self.end)

    def passage(self) -> tuple[int, int]:
        """Return the offsets of the clause of `text` that holds the mention and its opinions."""
        return passage_span(self.text, self.start, self.end, self.opinions)


class ColumnRoles(NamedTuple):
    """Which column holds what, for the rows that have the same columns."""

    results: Mapping[str, str]
    own: list[str]  # the input's columns
    asked: list[str | None]


def find_column(names: Iterable[str], column: str) -> str | None:
    """Return the name that a flag's `column` stands for. It may differ in case and spacing."""
    fitting = [name for name in names if name_key(restore(name)) == name_key(column)]
    return column if column in fitting else next(iter(fitting), None)


def list_text_columns(rows: Sequence[Row]) -> list[str]:
    """Return the columns that were predicted. Rows that do not name theirs show it by their offsets."""
    named = list(dict.fromkeys(filter(None, map(indexed_column, rows))))
    return named or list(filter(None, [find_text_column(rows)] if rows else []))


def is_review(results: Mapping[str, Any], texts: Sequence[str]) -> bool:
    """Return whether a row stands for a text that was answered, and not for a bad one or for a spreadsheet's totals."""
    status = as_cell(results.get("status")).casefold()
    if status.startswith((BLANK_TEXT, REJECTED)):
        return False
    has_text = as_cell(results[TEXT_COLUMN]) if TEXT_COLUMN in results else any(texts)
    is_numbered = is_whole_number(read_offset(as_cell(results[FIRST_COLUMN])))
    return bool(as_cell(results["aspect"]) or (is_numbered and (status or has_text)))


def read_theme(theme: object, bare_verdict: object) -> tuple[str | None, bool]:
    """Return a mention's theme, and whether it is a bare verdict. A theme that was typed in beside one wins."""
    name = as_words(theme)
    return (None, is_true(bare_verdict)) if is_missing(name) else (name, False)


def count_rejects(predictions: Path) -> int:
    """Return the number of rows that `absc predict` wrote beside this file, and not into it."""
    with suppress(OSError, csv.Error), rejects_path(predictions).open(encoding="utf-8", errors="replace") as file:
        return sum(map(any, islice(csv.reader(file), 1, None)))
    return 0


@dataclass
class Predictions:
    """The content of a table of predictions.

    Args:
        columns: The user's columns whose cells each review keeps, each with the flag that named it.
        classes: Sentiments from bad to good. Other classes are in the model's order, and then any that were typed in.
        mention_lines: Where each of `mentions` stands in the file.
        unanswered: The number of rows whose text was blank or bad, or that `predict` did not write.
        placeholders: The review and the column of each text that only says that there is no answer.
        predicted_columns: Those of `columns` that `predict` wrote, which differ within a review.
        has_themes: Whether the table has the column `theme`, which `absc analyze` adds.
    """

    file: Input
    columns: Sequence[tuple[str, str]] = ()
    classes: list[str] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    mention_lines: list[int] = field(default_factory=list)
    unanswered: int = 0
    placeholders: set[tuple[int, str]] = field(default_factory=set)
    predicted_columns: set[str] = field(default_factory=set)
    text_column: str | None = None
    has_themes: bool = False

    def cells(self, column: str) -> list[str]:
        """Return each review's cell in one of `columns`."""
        index = [name for name, _ in self.columns].index(column)
        return [review.cells[index] for review in self.reviews]

    def places(self, column: str) -> dict[str, str]:
        """Return the place in the file where each distinct cell of one of `columns` first stands."""
        lines: dict[str, int] = {}
        for cell, review in zip(self.cells(column), self.reviews, strict=True):
            lines.setdefault(cell, review.line)
        return {cell: self.file.place(line) for cell, line in lines.items()}

    def read(self) -> None:
        rows = self.rows()
        first = list(islice(rows, FIRST_ROWS))
        good = [row for row in first if row.problem is None and is_predictions(row.cells)]
        identifying = list_text_columns(good)
        layouts: dict[tuple[str, ...], ColumnRoles] = {}
        numbers: dict[tuple[Any, ...], int] = {}  # files that were joined repeat their `input_row`
        for row in chain(first, rows):
            try:
                if row.problem is not None and row.columns:
                    raise InputError(row.problem)
                names = tuple(row.cells)
                layout = layouts.get(names) or layouts.setdefault(names, self.lay_out(row))
                results = {key: row.cells[name] for key, name in layout.results.items()}
                input_row = read_offset(as_cell(results[FIRST_COLUMN]))
                texts = tuple(as_cell(row.cells.get(name)) for name in identifying)
                if not is_review(results, texts):
                    self.unanswered += 1
                    continue
                cells = tuple(as_words(row.cells.get(name)) if name else "" for name in layout.asked)
                number = numbers.setdefault((input_row, texts, cells), len(self.reviews))
                if number == len(self.reviews):
                    self.reviews.append(Review(input_row, row.line, cells))
                    for column in identifying:
                        self.keep_text(number, column, row.cells.get(column))
                if TEXT_COLUMN in results and (indexed := indexed_column(row)):
                    self.keep_text(number, indexed, row.cells[indexed])
                self.add_result(number, results, row, layout, identifying)
            except InputError as error:
                raise InputError(f"{self.file.place(row.line)}: {error}") from None
        for index, (column, flag) in enumerate(self.columns):
            if layouts and not any(layout.asked[index] for layout in layouts.values()):
                with located(self.file.name):
                    choose_column("column", list(map(restore, list(layouts)[-1])), column, flag)

    def keep_text(self, number: int, column: str, cell: object) -> str:
        """Add a text to its review unless it is blank or there already, and return the one copy that is kept."""
        review, text = self.reviews[number], cell if isinstance(cell, str) else as_cell(cell)
        for kept in review.texts:
            if kept == (column, text):
                return kept[1]
        if text.strip():
            self.reviews[number] = review._replace(texts=(*review.texts, (column, text)))
        return text

    def rows(self) -> Iterator[Row]:
        try:
            yield from read_rows(self.file, announce=False)
        except InputError as error:
            if f"no column {FIRST_COLUMN!r}" not in str(error):
                raise
            raise InputError(f"{self.file.name} holds no predictions. {FIX}") from None

    def lay_out(self, row: Row) -> ColumnRoles:
        names, results = list(row.cells), confirmed_columns(self.file, row)
        if missing := [name for name in RESULT_COLUMNS if name not in results]:
            raise InputError(f"the row has no column {missing[0]!r}. {FIX}")
        if not self.classes:
            scores = [name.strip() for key, name in results.items() if key.startswith(CLASS_SCORE)]
            self.classes = [re.sub(f"(?i)^.*?{CLASS_SCORE}", "", name) for name in scores]

        self.has_themes |= THEME in results
        ours = set(results.values())
        asked = [find_column(names, column) for column, _ in self.columns]
        self.predicted_columns |= ours.intersection(asked) - {results[FIRST_COLUMN]}
        return ColumnRoles(results, [name for name in names if name not in ours], asked)

    def add_result(
        self, review: int, results: Mapping[str, Any], row: Row, layout: ColumnRoles, text_columns: Sequence[str]
    ) -> None:
        """Add the row's mention or its placeholder. A file with no `text_column` has predictions for those too."""
        mention = None
        if as_words(results["aspect"]) and name_key(as_words(results["label"])) not in STRIKE_KEYS:
            mention = self.read_mention(review, results, row, layout)
        is_no_answer = mention is None and as_cell(results.get("status")).casefold() == NO_ANSWER
        if TEXT_COLUMN not in results:
            column = self.text_column or next(iter(text_columns), "")
            is_no_answer |= is_placeholder(mention.text if mention else row.cells.get(column), column)
        if is_no_answer:
            self.placeholders.add((review, as_cell(results.get(TEXT_COLUMN))))
        elif mention:
            self.mentions.append(mention)
            self.mention_lines.append(row.line)

    def read_mention(self, review: int, results: Mapping[str, Any], row: Row, layout: ColumnRoles) -> Mention:
        start, end = read_offset(results["start"]), read_offset(results["end"])
        label = as_words(results["label"])
        if not (is_whole_number(start) and is_whole_number(end) and label):
            raise InputError(f"the aspect lacks its start, its end or its label. {FIX}")
        aspect = results["aspect"] if isinstance(results["aspect"], str) else as_cell(results["aspect"])
        column = indexed_column(row) if TEXT_COLUMN in results else None
        source = column or self.text_column or ""
        text = row.cells.get(source)
        if not (isinstance(text, str) and text[start:end] == aspect):
            texts = {
                name: cell for name in ([column] if column else layout.own) if isinstance(cell := row.cells[name], str)
            }
            source, start, end = self.find_aspect(texts, aspect, start, end)
        theme, is_verdict = read_theme(results.get(THEME), results.get(BARE_VERDICT))
        return Mention(
            review,
            self.name_class(label),
            self.keep_text(review, source, row.cells[source]),
            start,
            end,
            topic=as_words(results.get("topic")) or None,
            is_asked=bool(as_cell(results.get("mentioned"))),
            implicit=is_true(results.get("implicit")),
            opinions=tuple(filter(None, map(visible_words, as_cell(results.get("opinion")).split(OPINION_SEPARATOR)))),
            score=read_score(results.get("score")),
            theme=theme,
            request=is_true(results.get("request")),
            is_verdict=is_verdict,
        )

    def name_class(self, label: str) -> str:
        """Return a label that was typed in, such as `Positive` or `NEG`, as the model spells it."""
        if label in self.classes:
            return label
        return next((name for name in self.classes if meaning_of(name) == meaning_of(label)), label)

    def find_aspect(self, cells: Mapping[str, str], aspect: str, start: int, end: int) -> tuple[str, int, int]:
        """Return the column whose text has the aspect, and the aspect's offsets in it.

        Saving the file again may have shifted the text. Then the nearest occurrence of the aspect is taken.
        """
        if fitting := [name for name, text in cells.items() if text[start:end] == aspect]:
            self.text_column = max(fitting, key=lambda n: (ROLES.get(name_key(n)) == "text", len(cells[n])))
            return self.text_column, start, end
        for name in sorted(cells, key=lambda name: (name != self.text_column, -len(cells[name]))):
            if end <= len(cells[name]) and is_converted(aspect, cells[name][start:end]):
                return name, start, end
            if spans := find_mentions(cells[name], aspect):
                return name, *min(spans, key=lambda span: abs(span[0] - start))
        raise InputError(f"no column holds a text with the aspect {aspect[:80]!r}. {FIX}")


def read_predictions(source: Any, columns: Sequence[tuple[str, str]] = (), encoding: str | None = None) -> Predictions:
    """Read a file's path, a DataFrame or a Dataset, and refuse a table in which nothing was found."""
    is_path, options = isinstance(source, str | PathLike), replace(READING, encoding=encoding)
    file = Input(fspath(source), options, wants_labels=False) if is_path else as_input(source, options)
    file.named_columns = dict(columns)
    predictions = Predictions(file, columns)
    predictions.read()
    predictions.unanswered += count_rejects(Path(source)) if is_path else 0
    if not predictions.mentions:
        raise InputError(
            f"{file.name}: no row has an aspect. Check that --text_column named the reviews, or predict again with "
            "other terms or another model."
        )
    predictions.classes += sorted({mention.label for mention in predictions.mentions} - {*predictions.classes})
    meanings = set(map(meaning_of, predictions.classes))
    if meanings <= {*SENTIMENTS} or len(meanings) == 1:  # or a harmless class would be taken for the worst
        predictions.classes += [name for name in ("negative", "positive") if name not in meanings]
    if meanings <= {*SENTIMENTS}:  # whatever the order of their columns
        predictions.classes.sort(key=lambda name: SENTIMENTS.index(meaning_of(name)))
    return predictions
