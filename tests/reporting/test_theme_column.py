"""The columns that `absc analyze` adds, as the report reads them."""

import pytest
from helpers import write_jsonl
from reviews import predicted, report

import absc
from absc.reporting.mentions import read_predictions
from absc.reporting.topics import gather

SAID = [
    [("fare", "negative", "doubled"), ("driver", "negative", "late")],
    [("price", "negative", "wrong"), ("app", "negative", "worst")],
    [("map", "negative", "purple")],
    [],
]
THEMES = ["wrong charges", "long waits", "wrong charges", None, None, None]
PLAIN = [row for number, said in enumerate(SAID, 1) for row in predicted(number, said)]
THEMED = [
    row | {"theme": theme, "bare_verdict": row["aspect"] and row["aspect"] == "app"}
    for row, theme in zip(PLAIN, THEMES, strict=True)
]
FOUND = {"wrong charges": ["fare", "price"], "long waits": ["driver"]}


def read(tmp_path, rows):
    return read_predictions(write_jsonl(tmp_path / "predictions.jsonl", rows))


def gathered(predictions):
    return {topic.name: [mention.words for mention in topic.mentions] for topic in gather(predictions.mentions)}


def without(rows, *names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in rows]


def test_mentions_are_gathered_by_theme_and_verdicts_are_marked(tmp_path):
    found = read(tmp_path, THEMED)
    assert gathered(found) == FOUND
    assert [mention.words for mention in found.mentions if mention.is_verdict] == ["app"]


@pytest.mark.parametrize(
    "rows",
    [
        without(THEMED, "bare_verdict"),
        [{"theme": None} | row for row in THEMED],  # moved to the front
        [row | {"Theme": "dark"} for row in THEMED],
        [{"Theme": "dark"} | old | {"predicted_theme": row["theme"]} for old, row in zip(PLAIN, THEMED, strict=True)],
        [{"theme": "dark"} | old | {"predicted_theme": row["theme"]} for old, row in zip(PLAIN, THEMED, strict=True)],
    ],
)
def test_our_column_is_found_after_columns_were_moved_added_or_deleted(tmp_path, rows):
    assert gathered(read(tmp_path, rows)) == FOUND


@pytest.mark.parametrize(
    "rows",
    [
        [{"Theme": "dark"} | row for row in PLAIN],
        [{"theme": f"skin {row['input_row']}"} | row for row in PLAIN],
        [row | {"Theme": row["aspect"]} for row in PLAIN],
        [{"theme": "dark"} | row for row in without(THEMED, "theme")],
    ],
)
def test_a_users_own_column_stays_theirs(tmp_path, rows):
    found = read(tmp_path, rows)
    assert not found.has_themes
    assert set(gathered(found)) == {"fare", "driver", "price", "app", "map"}


def test_themes_that_were_typed_in_count(tmp_path):
    typed = ["wrong charges", "-", "wrong charges", " Wrong  Charges", 404, None]
    found = read(tmp_path, [row | {"theme": theme} for row, theme in zip(THEMED, typed, strict=True)])
    assert gathered(found) == {"wrong charges": ["fare", "price", "app"], "404": ["map"]}
    assert not any(mention.is_verdict for mention in found.mentions)


def test_a_terms_file_regroups_a_file_that_has_themes(tmp_path):
    source, terms = write_jsonl(tmp_path / "predictions.jsonl", THEMED), tmp_path / "terms.txt"
    terms.write_text("money: fare, price\n")
    assert {row["aspect"] for row in report(source, tmp_path, "--terms_file", terms)} >= {"money", "driver", "map"}
    assert absc.report(source, terms_file=terms).findings[0].startswith("Fix first: money,")  # quoted only as a theme


def test_a_review_keeps_its_texts_also_where_nothing_was_found(tmp_path):
    texts = {"pros": " Nothing much ", "cons": "Low pay."}
    nothing = dict.fromkeys(("aspect", "start", "end", "label"))
    rows = [
        texts | {"input_row": 1, "text_column": "pros", "status": "no aspect found"} | nothing,
        texts | {"input_row": 1, "text_column": "cons", "status": "ok"} | nothing,
        {"pros": "Fine", "cons": "", "input_row": 2, "text_column": "pros", "status": "no aspect found"} | nothing,
    ]
    rows[1] |= {"aspect": "pay", "start": 4, "end": 7, "label": "negative"}
    assert [review.texts for review in read(tmp_path, rows).reviews] == [tuple(texts.items()), (("pros", "Fine"),)]
    assert read(tmp_path, PLAIN).reviews[3].texts == (("text", "We left."),)
