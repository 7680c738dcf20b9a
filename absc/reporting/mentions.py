"""A table of predictions as reviews, and as mentions of aspects."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from os import PathLike, fspath
from typing import Any, NamedTuple

from absc.data.readers import Input, ReadOptions, Row, read_rows
from absc.data.readers.checked import STRIKE_KEYS
from absc.data.readers.columns import BLANK_TEXT, REJECTED, ROLES, choose_column, name_key
from absc.data.readers.frames import as_input
from absc.data.readers.inputs import NO_COLUMN
from absc.data.readers.merging import SENTIMENTS, meaning_of
from absc.data.readers.predictions import OPINION_SEPARATOR, find_text_column
from absc.data.readers.records import read_offset
from absc.data.readers.result_columns import FIRST_COLUMN, RESULT_COLUMNS, find_result_columns, is_predictions
from absc.data.readers.spreadsheets import is_converted, restore
from absc.prediction.merging import result_columns
from absc.reporting.cells import as_cell, as_words, visible_words
from absc.reporting.sentences import cut_sentence
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.spans_absc import find_mentions, is_whole_number

FIX = "Give the --output_file of `absc predict`, with all its columns."
FIRST_ROWS = 200  # that show which column holds the text
OUR_COLUMNS = result_columns(classes=(), with_topics=True, with_mentioned=True, with_opinions=True)
READING = ReadOptions(FIRST_COLUMN, NO_COLUMN)


class Review(NamedTuple):
    """One row of the file that was predicted."""

    input_row: Any
    line: int  # where it first stands among the predictions
    cells: tuple[str, ...]  # of the columns that were asked for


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

    @property
    def words(self) -> str:
        return visible_words(self.text[self.start : self.end])

    def sentence(self) -> tuple[str, str, str]:
        return cut_sentence(self.text, self.start, self.end)


def read_score(cell: object) -> float | None:
    with suppress(ValueError):
        return float(str(cell).replace(",", "."))
    return None


class Layout(NamedTuple):
    """Which column holds what, for the rows that have the same columns."""

    results: Mapping[str, str]
    own: list[str]  # the input's columns
    asked: list[str | None]


@dataclass
class Predictions:
    """The content of a table of predictions.

    Args:
        columns: The user's columns whose cells each review keeps, each with the flag that named it.
        classes: In the model's order, and then any that were typed in.
        unanswered: The number of rows whose text was blank or bad, or that `predict` did not write.
        predicted_columns: Those of `columns` that `predict` wrote, which differ within a review.
    """

    file: Input
    columns: Sequence[tuple[str, str]] = ()
    classes: list[str] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    unanswered: int = 0
    predicted_columns: set[str] = field(default_factory=set)
    text_column: str | None = None

    def cells(self, column: str) -> list[str]:
        """Each review's cell in one of `columns`."""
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
        identifying = find_text_column(good) if good else None
        layouts: dict[tuple[str, ...], Layout] = {}
        numbers: dict[tuple[Any, ...], int] = {}  # files that were joined repeat their `input_row`
        for row in chain(first, rows):
            try:
                if row.problem is not None and row.columns:
                    raise InputError(row.problem)
                names = tuple(row.cells)
                layout = layouts.get(names) or layouts.setdefault(names, self.lay_out(names))
                results = {key: row.cells[name] for key, name in layout.results.items()}
                input_row = read_offset(as_cell(results[FIRST_COLUMN]))
                is_added = not (is_whole_number(input_row) or as_cell(results["aspect"]))  # such as a row of totals
                if is_added or as_cell(results.get("status")).startswith((BLANK_TEXT, REJECTED)):
                    self.unanswered += 1
                    continue
                cells = tuple(as_words(row.cells.get(name)) if name else "" for name in layout.asked)
                review = Review(input_row, row.line, cells)
                identity = review.input_row, as_cell(row.cells.get(identifying or "")), cells
                number = numbers.setdefault(identity, len(self.reviews))
                if number == len(self.reviews):
                    self.reviews.append(review)
                if as_words(results["aspect"]) and name_key(as_words(results["label"])) not in STRIKE_KEYS:
                    self.mentions.append(self.read_mention(number, results, row.cells, layout))
            except InputError as error:
                raise InputError(f"{self.file.place(row.line)}: {error}") from None
        for index, (column, flag) in enumerate(self.columns):
            if layouts and not any(layout.asked[index] for layout in layouts.values()):
                with located(self.file.name):
                    choose_column("column", list(map(restore, list(layouts)[-1])), column, flag)

    def rows(self) -> Iterator[Row]:
        try:
            yield from read_rows(self.file, announce=False)
        except InputError as error:
            if f"no column {FIRST_COLUMN!r}" not in str(error):
                raise
            raise InputError(f"{self.file.name} holds no predictions. {FIX}") from None

    def lay_out(self, names: tuple[str, ...]) -> Layout:
        results = {key: name for key, name in find_result_columns(names).items() if name not in self.file.own_columns}
        if missing := [name for name in RESULT_COLUMNS if name not in results]:
            raise InputError(f"the row has no column {missing[0]!r}. {FIX}")
        if not self.classes:
            self.classes = [
                re.sub(r"(?i)^.*?score_", "", name.strip()) for key, name in results.items() if key.startswith("score_")
            ]

        def find(column: str) -> str | None:
            fitting = [name for name in names if name_key(restore(name)) == name_key(column)]
            return column if column in fitting else next(iter(fitting), None)

        ours = {name for key, name in results.items() if key in OUR_COLUMNS}  # the user may have moved theirs behind
        asked = [find(column) for column, _ in self.columns]
        self.predicted_columns |= ours.intersection(asked) - {results[FIRST_COLUMN]}
        return Layout(results, [name for name in names if name not in ours], asked)

    def read_mention(
        self, review: int, results: Mapping[str, Any], cells: Mapping[str, Any], layout: Layout
    ) -> Mention:
        start, end = read_offset(results["start"]), read_offset(results["end"])
        label = as_words(results["label"])
        if not (is_whole_number(start) and is_whole_number(end) and label):
            raise InputError(f"the aspect lacks its start, its end or its label. {FIX}")
        aspect = results["aspect"] if isinstance(results["aspect"], str) else as_cell(results["aspect"])
        text = cells.get(self.text_column or "")
        if not (isinstance(text, str) and text[start:end] == aspect):
            texts = {name: cells[name] for name in layout.own if isinstance(cells[name], str)}
            text, start, end = self.find_aspect(texts, aspect, start, end)
        return Mention(
            review,
            self.name_class(label),
            text,
            start,
            end,
            topic=as_words(results.get("topic")) or None,
            is_asked=bool(as_cell(results.get("mentioned"))),
            implicit=as_cell(results.get("implicit")).casefold() in ("true", "1"),
            opinions=tuple(filter(None, map(visible_words, as_cell(results.get("opinion")).split(OPINION_SEPARATOR)))),
            score=read_score(results.get("score")),
        )

    def name_class(self, label: str) -> str:
        """A label that was typed in, such as `Positive` or `NEG`, as the model spells it."""
        if label in self.classes:
            return label
        return next((name for name in self.classes if meaning_of(name) == meaning_of(label)), label)

    def find_aspect(self, cells: Mapping[str, str], aspect: str, start: int, end: int) -> tuple[str, int, int]:
        """Return the text that has the aspect at its offsets, with these.

        Saving the file again may have shifted the text. Then the nearest occurrence of the aspect is taken.
        """
        if fitting := [name for name, text in cells.items() if text[start:end] == aspect]:
            self.text_column = max(fitting, key=lambda n: (ROLES.get(name_key(n)) == "text", len(cells[n])))
            return cells[self.text_column], start, end
        for name in sorted(cells, key=lambda name: (name != self.text_column, -len(cells[name]))):
            if end <= len(cells[name]) and is_converted(aspect, cells[name][start:end]):
                return cells[name], start, end
            if spans := find_mentions(cells[name], aspect):
                return cells[name], *min(spans, key=lambda span: abs(span[0] - start))
        raise InputError(f"no column holds a text with the aspect {aspect[:80]!r}. {FIX}")


def read_predictions(source: Any, columns: Sequence[tuple[str, str]] = ()) -> Predictions:
    """From a file's path, a DataFrame or a Dataset. Refuses a table in which nothing was found."""
    is_path = isinstance(source, str | PathLike)
    file = Input(fspath(source), READING, wants_labels=False) if is_path else as_input(source, READING)
    predictions = Predictions(file, columns)
    predictions.read()
    if not predictions.mentions:
        raise InputError(f"{file.name}: no row has an aspect. Predict again with other terms or another model.")
    predictions.classes += sorted({mention.label for mention in predictions.mentions} - {*predictions.classes})
    meanings = set(map(meaning_of, predictions.classes))
    if meanings <= {*SENTIMENTS} or len(meanings) == 1:  # or a harmless class would be taken for the worst
        predictions.classes += [name for name in ("negative", "positive") if name not in meanings]
    return predictions
