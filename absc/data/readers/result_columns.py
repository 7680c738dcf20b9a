"""Tells our result columns from the user's own, after columns have been moved, added or deleted."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any

PREFIX = "predicted_"  # of a column that `predict` writes, where the input has one of its name
FIRST_COLUMN = "input_row"
TEXT_COLUMN = "text_column"  # which names the input's column that a result's offsets index
RESULT_COLUMNS = (FIRST_COLUMN, "aspect", "start", "end", "label")  # that every file of predictions has
CLASS_SCORE = "score_"  # followed by the name of a class
THEME, BARE_VERDICT = "theme", "bare_verdict"  # the columns that `analyze` adds
WRITTEN_ORDER = (
    *(FIRST_COLUMN, TEXT_COLUMN, "status", "topic", "aspect", "start", "end", "label", "score", CLASS_SCORE),
    *("windowed", "mentioned", "implicit", "opinion", "request", THEME, BARE_VERDICT),
)
OPINION_SEPARATOR = " | "
ANSWERED, NO_ASPECT_FOUND, NO_ANSWER = "ok", "no aspect found", "no answer"  # the `status` of a text
BLANK_TEXT, REJECTED = "blank text", "rejected"  # and that of a row which has no text to answer
STATUS = re.compile(f"{ANSWERED}|{NO_ASPECT_FOUND}|{NO_ANSWER}|{BLANK_TEXT}|{REJECTED}: .*", re.IGNORECASE | re.DOTALL)
# A spreadsheet saves a boolean in its own language.
TRUE = {"true", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
FALSE = {"false", "0", "0.0", "falsch", "faux", "falso", "onwaar"}

Cells = Mapping[str, Any]


def cell_text(cell: object) -> str:
    return "" if cell is None or cell != cell else str(cell).strip()


def is_true(cell: object) -> bool:
    return cell_text(cell).casefold() in TRUE


def read_score(cell: object) -> float | None:
    """Return the number in a cell, which may have a decimal comma or be shown as a percentage."""
    text = cell_text(cell).replace(",", ".")
    with suppress(ValueError):
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    return None


def result_key(name: str) -> str:
    """Return a column's name in lower case and without the prefix."""
    return re.sub(f"^({PREFIX})+", "", name.strip().casefold())


def written_position(name: str) -> int | None:
    """Return where `predict` writes a column of this name among its own, or None if it writes no such column."""
    key = CLASS_SCORE if result_key(name).startswith(CLASS_SCORE) else result_key(name)
    return WRITTEN_ORDER.index(key) if key in WRITTEN_ORDER else None


def list_unmoved(names: Sequence[str], first: str) -> list[str]:
    """Return the result columns from `first` on that still stand as `predict` wrote them, if the required ones do."""
    unmoved, last = [first], 0
    for name in names[names.index(first) + 1 :]:
        if (position := written_position(name)) is None:
            continue
        if position < last or position == 0:
            break
        unmoved.append(name)
        last = position
    return unmoved if set(map(result_key, unmoved)) >= set(RESULT_COLUMNS) else []


@lru_cache(maxsize=256)
def find_result_columns(names: tuple[str, ...]) -> dict[str, str]:
    """Return the column that is named like each result, under the result's name. Empty for any other kind of file.

    A file need not have every result, so only `confirm_result_columns` can tell whether a `topic` is the user's own.
    """
    firsts = sorted((name for name in names if result_key(name) == FIRST_COLUMN), key=len)
    if not firsts:
        return {}
    # `Theme` beside `input_row` was typed in.
    names = tuple(name for name in names if result_key(name) != THEME or name.islower() == firsts[-1].islower())
    # Predictions that were predicted again hold the results of each run, and the last run has the longest prefix.
    stale = {name for first in firsts[:-1] for name in list_unmoved(names, first)}
    unmoved = list_unmoved(names, firsts[-1])
    candidates = [name for name in names if written_position(name) is not None and name not in stale]
    ranked = sorted(candidates, key=lambda name: (name in unmoved, len(name.strip()), name.islower()))
    chosen = {result_key(name): name for name in ranked}
    return {result_key(name): name for name in candidates if chosen[result_key(name)] == name}


def is_predictions(names: Iterable[str]) -> bool:
    return find_result_columns(tuple(names)).keys() >= set(RESULT_COLUMNS)


def is_probability(cell: str, row: Cells) -> bool:
    score = read_score(cell)
    return score is not None and 0 < score <= 1 and not cell.isdigit()


def is_boolean(cell: str, row: Cells) -> bool:
    return cell.casefold() in TRUE | FALSE


def is_opinion(cell: str, row: Cells) -> bool:
    """Return whether the cell's first phrase is a part of one of the row's texts."""
    phrase = cell.split(OPINION_SEPARATOR)[0].lstrip("'")
    return any(isinstance(text, str) and phrase in text and text.strip() != cell for text in row.values())


CELL_CHECKS: dict[str, Callable[[str, Cells], bool]] = {
    TEXT_COLUMN: lambda cell, row: cell.casefold() in map(str.casefold, row),
    "status": lambda cell, row: STATUS.fullmatch(cell) is not None,
    "windowed": is_boolean,
    "implicit": is_boolean,
    "opinion": is_opinion,
    BARE_VERDICT: is_boolean,
}


def holds_results(rows: Sequence[Cells], key: str, name: str) -> bool:
    """Return whether most of a column's filled cells are of the kind that `predict` writes under this key."""
    check = CELL_CHECKS.get(key, is_probability)
    verdicts = [check(cell, row) for row in rows if (cell := cell_text(row.get(name)))]
    return 2 * sum(verdicts) > len(verdicts)


def holds_topics_of_terms(rows: Sequence[Cells], columns: Mapping[str, str]) -> bool:
    """Return whether the column `topic` follows the aspects, as that of a terms file does, and not the reviews."""
    if columns["topic"].islower() != columns[FIRST_COLUMN].islower():  # `Topic` beside `input_row` was typed in
        return False
    by_aspect: dict[str, set[str]] = {}
    by_review: dict[str, set[str]] = {}
    for row in rows:
        review, aspect, topic = (
            cell_text(row.get(columns[key])).casefold() for key in (FIRST_COLUMN, "aspect", "topic")
        )
        if bool(aspect) != bool(topic) or read_score(topic) is not None:
            return False
        if aspect:
            by_aspect.setdefault(aspect, set()).add(topic)
            by_review.setdefault(review, set()).add(topic)
    if any(len(topics) > 1 for topics in by_aspect.values()):
        return False
    names_a_term = any(aspect.startswith(tuple(topics)) for aspect, topics in by_aspect.items())
    return names_a_term or any(len(topics) > 1 for topics in by_review.values())


def holds_requests(rows: Sequence[Cells], name: str, implicit: str) -> bool:
    """Return whether the column has a boolean in just the rows that have results, as a user's own would not."""
    fits = [is_boolean(cell_text(row.get(name)), row) == bool(cell_text(row.get(implicit))) for row in rows]
    return name.islower() == implicit.islower() and 10 * sum(fits) >= 9 * len(fits)


def holds_themes(rows: Sequence[Cells], columns: Mapping[str, str], has_verdicts: bool) -> bool:
    """Return whether the column `theme` follows the mentions. A column of the input is the same for a whole review."""
    keys = (FIRST_COLUMN, "aspect", THEME)
    cells = [[cell_text(row.get(columns[key])) for key in keys] for row in rows]
    if any(one[0] == other[0] and one[2] != other[2] for one, other in pairwise(cells)):
        return True
    return has_verdicts and not any(theme and not aspect for _, aspect, theme in cells)


def confirm_result_columns(rows: Sequence[Cells]) -> dict[str, str]:
    """Return the columns that `predict` wrote, under their names without the prefix.

    A column that was moved or added counts only if its cells are such as `predict` writes.

    Args:
        rows: The cells of the first rows of a file of predictions.
    """
    names = tuple(dict.fromkeys(name for row in rows for name in row))
    named = find_result_columns(names)
    if not is_predictions(names):
        return named
    unmoved = list_unmoved(names, named[FIRST_COLUMN])
    keys = {key for key, name in named.items() if key in RESULT_COLUMNS or name in unmoved}
    keys |= {key for key in named.keys() - keys - {"topic", THEME} if holds_results(rows, key, named[key])}
    if THEME in named and holds_themes(rows, named, BARE_VERDICT in keys):
        keys.add(THEME)
    if "request" in named:
        is_ours = "implicit" in keys and holds_requests(rows, named["request"], named["implicit"])
        is_inputs = "implicit" in map(result_key, unmoved) and names.index(named["request"]) < names.index(unmoved[0])
        keys = keys | {"request"} if is_ours and not is_inputs else keys - {"request"}
    if "topic" not in named:
        keys.discard("mentioned")
    elif "mentioned" in keys or holds_topics_of_terms(rows, named):
        keys.add("topic")
    return {key: name for key, name in named.items() if key in keys}
