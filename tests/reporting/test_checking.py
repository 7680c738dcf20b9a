"""`absc review`, and reading its sheet back."""

import csv
import zipfile

import pytest
from helpers import ROOT, assert_refused, rows, run_cli, write_jsonl
from openpyxl import load_workbook
from reviews import predicted

from absc.data.readers.checked import read_other_texts

REVIEW = predicted(
    1,
    [
        ("tea", "positive", "great"),
        ("cake", "positive", "fine"),
        ("noon", "neutral", "sharp"),
        ("crashes", "negative", None),
        ("hard", "negative", None),
        ("=1+1", "neutral", "<r>x</r>"),
    ],
)
ANSWERS = ["positive", "Negative ", "not an aspect", "negative", "Not an opinion", None]


def review(folder, predictions, *flags):
    source = write_jsonl(folder / "in", predictions) if isinstance(predictions, list) else predictions
    result = run_cli("review", source, "--output_file", folder / "check.xlsx", *flags)
    assert result.code == 0, result.err
    return load_workbook(folder / "check.xlsx").active


def column(sheet, name):
    return next(cells[1:] for cells in sheet.columns if cells[0].value == name)


def answer(sheet, path, answers):
    for cell, value in zip(column(sheet, "label"), answers, strict=True):
        cell.value = value
    if path.suffix == ".xlsx":
        sheet.parent.save(path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=";").writerows(sheet.values)
    return path


def test_doubtful_rows_of_common_aspects_come_first_and_none_twice(tmp_path):
    said = [("tea", 0.99), ("tea", 0.5), ("tea", 0.7), ("tea", 0.98), ("mat", 0.5), ("rug", 0.99)]
    table = [predicted(n, [(word, "neutral", f"no{n}")])[0] | {"score": score} for n, (word, score) in enumerate(said)]
    sheet = review(tmp_path, [*table, table[1] | {"input_row": 9}], "--rows", 3)
    assert [cell.value for cell in column(sheet, "source_row")] == [1, 4, 2]


def test_each_label_has_a_drop_down_and_users_text_stays_text(tmp_path):
    sheet = review(tmp_path, sorted(REVIEW, key=lambda row: row["aspect"]))
    lists = {str(rule.sqref): rule.formula1 for rule in sheet.data_validations.dataValidation}
    offered = {
        kind.value: lists[label.coordinate]
        for kind, label in zip(*(column(sheet, name) for name in ("kind", "label")), strict=True)
    }
    assert offered == {kind: f'"negative,neutral,positive,not an {kind}"' for kind in ("aspect", "opinion")}
    assert {cell.data_type for cells in sheet.rows for cell in cells} == {"s", "n"}
    assert {"=1+1", "<r>x</r>"} <= {value for values in sheet.values for value in values}


def assert_read_as_answered(path):
    result = run_cli("convert", path, "--documents")
    [document] = rows(result)
    assert "1 rows left out, as they have no label" in result.err
    aspects = [aspect["aspect"] for aspect in document["aspects"]]
    assert {(a["aspect"], a["label"]) for a in document["aspects"]} == {("tea", "positive"), ("cake", "negative")}
    assert {(o["text"], *(aspects[n] for n in o["aspects"])) for o in document["opinions"]} == {
        ("great", "tea"),
        ("crashes",),
    }
    assert [[entry["text"] for entry in document[key]] for key in ("not_aspects", "not_opinions", "complete")] == [
        ["noon"],
        ["hard"],
        [],
    ]
    return document


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_a_checked_sheet_comes_back_with_its_labels_and_strikes(tmp_path, suffix):
    sheet = review(tmp_path, REVIEW)
    answers = dict(zip((row["aspect"] for row in REVIEW), ANSWERS, strict=True))
    path = answer(sheet, tmp_path / f"done{suffix}", [answers[cell.value] for cell in column(sheet, "aspect")])
    document = assert_read_as_answered(path)
    assert rows(run_cli("convert", write_jsonl(tmp_path / "again", [document]), "--documents")) == [document]


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/fixtures/*/checked/*")), ids=lambda path: path.name)
def test_a_stored_sheet_still_opens(path):
    assert_read_as_answered(path)


def test_a_stored_workbook_with_other_texts_still_gives_them():
    path = ROOT / "tests" / "fixtures" / "format-2" / "checked" / "with_other_texts.xlsx"
    assert {document.text for document in read_other_texts(str(path))} == {"lamp nice.", "rug nice.", "=door nice."}


def test_the_workbook_holds_nothing_but_the_rows_to_check(tmp_path):
    table = [predicted(n, [("tea", "neutral", f"secret{n}x")], email=f"user{n}@example.org")[0] for n in range(30)]
    result = run_cli("review", write_jsonl(tmp_path / "in", table), "--output_file", tmp_path / "a.xlsx", "--rows", 2)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        content = "".join(archive.read(name).decode() for name in archive.namelist())
    assert sum(f"secret{n}x" in content for n in range(30)) == 2
    assert "example.org" not in content
    assert f"--other_texts {tmp_path / 'in'}" in result.out


def test_topics_are_checked_too(tmp_path):
    sheet = review(tmp_path, ROOT / "tests" / "fixtures" / "format-1" / "predictions-heads" / "topics.csv")
    path = answer(sheet, tmp_path / "done.xlsx", ["not mentioned", "negative"])
    assert [document["topics"] for document in rows(run_cli("convert", path, "--documents"))] == [
        [{"topic": "price", "mentioned": False, "label": None}],
        [{"topic": "price", "mentioned": True, "label": "negative"}],
    ]


def test_mistakes_are_named(tmp_path):
    sheet = review(tmp_path, REVIEW[:2])
    assert_refused(run_cli("convert", tmp_path / "check.xlsx"), "no row has been checked")
    assert_refused(run_cli("convert", answer(sheet, tmp_path / "a.xlsx", ["positive", "god"])), "row 3", "'god'")
    assert_refused(run_cli("review", tmp_path / "in", "--output_file", tmp_path / "a.xlsx"), "--overwrite")
    assert_refused(run_cli("review", tmp_path / "in", "--output_file", tmp_path / "a.csv"), "End it in .xlsx")


def test_a_retyped_aspect_is_found_or_its_row_is_named(tmp_path):
    sheet = review(tmp_path, predicted(1, [("tea", "positive", "pot"), ("cake", "positive", "fine")]))
    sheet.delete_cols(7)  # source_row
    for cell in column(sheet, "aspect"):
        cell.value = {"tea": "tea pot", "cake": "pie"}[cell.value]
    labels = ["neutral" if cell.value == "tea pot" else None for cell in column(sheet, "aspect")]
    result = run_cli("convert", answer(sheet, tmp_path / "a.xlsx", labels), "--documents")
    assert [(document["aspects"][0]["aspect"], document["complete"]) for document in rows(result)] == [("tea pot", [])]
    assert "was retyped, and the row is left out" in result.err
    assert_refused(run_cli("convert", answer(sheet, tmp_path / "a.xlsx", ["neutral"] * 2)), "the text has no 'pie'")
