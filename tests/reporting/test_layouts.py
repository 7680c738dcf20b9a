"""The layouts of predictions that the report and the sheet to check read."""

import csv
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import CASES, ROOT, assert_refused, run_cli, write_jsonl
from openpyxl import load_workbook
from reviews import group_sizes, predicted, read_page, report

import absc


def predict(model, source, folder, *flags):
    result = run_cli("predict", model, "--input_file", source, "--output_file", folder / "out.csv", *flags)
    assert result.code == 0, result.err
    return folder / "out.csv"


def terms(*words):
    return [part for word in words for part in ("--aspect", word)]


def sheet_rows(source, folder, *flags):
    result = run_cli("review", source, "--output_file", folder / "check.xlsx", *flags)
    assert result.code == 0, result.err
    names, *rows = load_workbook(folder / "check.xlsx").active.values
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]


def test_a_result_column_counts_wherever_it_was_moved(tmp_path):
    table = report(CASES / "topic_moved_first.csv", tmp_path)
    assert [(row["aspect"], row["complaint_share"]) for row in table] == [("price", "0.75"), ("delivery", "0.25")]
    frame = pd.read_csv(CASES / "topic_moved_first.csv")
    for moved in (frame.iloc[:, ::-1], frame.sort_index(axis=1)):
        assert absc.report(moved).table.equals(absc.report(frame).table)


@pytest.mark.parametrize("layout", [{}, {"text_column": "review"}])
def test_a_row_that_sums_every_column_of_numbers_is_no_review(layout):
    frame = pd.read_csv(CASES / "topic_moved_first.csv").assign(shop="North", **layout)
    totals = frame.sum(numeric_only=True).to_dict() | ({"review": "Total"} if layout else {"shop": "Total"})
    assert absc.report(pd.concat([frame, pd.DataFrame([totals])])).table.equals(absc.report(frame).table)


@pytest.mark.parametrize(
    "added", [{}, {"Status": "rejected"}, {"Topic": ["power", "power", "people"]}, {"Mentioned": "yes", "Score": 3}]
)
def test_a_column_that_the_user_added_is_no_result(added):
    made = absc.report(pd.read_csv(CASES / "topic_added_after.csv").assign(**added))
    assert made.table[["aspect", "reviews"]].to_numpy().tolist() == [["battery", 3], ["screen", 3], ["staff", 3]]


def test_an_added_topic_groups_the_reviews(tmp_path):
    report(CASES / "topic_added_after.csv", tmp_path, "--group_by", "Topic")
    page = read_page(tmp_path)
    assert (group_sizes(page), page["notes"]) == (
        {"0": 2, "-1": 1},
        [],
    )


def test_several_text_columns_are_one_review_and_each_mention_has_its_own_text(tagger, tmp_path):
    flags = ["--text_column", "pros", "--text_column", "cons", *terms("colleagues", "pay", "canteen", "hours")]
    source = predict(tagger, CASES / "pros_cons.csv", tmp_path, *flags)
    table = report(source, tmp_path, "--rating_column", "stars")
    assert {row["aspect"]: row["reviews"] for row in table} == dict.fromkeys(flags[5::2], "3")
    assert read_page(tmp_path)["stars"] == 3.67
    assert {(row.source_row, row.text, row.text[row.start : row.end]) for row in sheet_rows(source, tmp_path)} == {
        (1, "The colleagues are friendly.", "colleagues"),
        (1, "The pay is low.", "pay"),
        (2, "The canteen is great.", "canteen"),
        (3, "The hours are flexible.", "hours"),
    }


@pytest.mark.parametrize(
    "source", sorted(ROOT.glob("tests/fixtures/*/predictions-text-columns/*")), ids=lambda path: path.name
)
def test_stored_predictions_of_several_text_columns_still_open(source, tmp_path):
    table = report(source, tmp_path)
    assert [(row["aspect"], row["reviews"]) for row in table] == [("pizza", "3"), ("tea", "3"), ("wait", "3")]
    assert [note.split(": ")[1][:2] for note in read_page(tmp_path)["notes"]] == ["1.", "1."]


def test_a_word_at_the_same_offsets_of_two_texts_is_shown_in_the_right_one(tmp_path):
    texts = {"pros": "The pay is on time.", "cons": "The pay is low.", "input_row": 1}
    found = {"aspect": "pay", "start": 4, "end": 7}
    rows = [
        texts | {"text_column": name, **found, "label": label} for name, label in [("pros", "pos"), ("cons", "neg")]
    ]
    sheet = sheet_rows(write_jsonl(tmp_path / "in", rows), tmp_path)
    assert {row.model_label: row.text for row in sheet} == {"pos": "The pay is on time.", "neg": "The pay is low."}


def test_placeholders_are_reviews_that_give_no_answer(tagger, tmp_path):
    flags = ["--text_column", "What could we improve?", *terms("parking", "staff", "none", "nothing", "comment")]
    frame = pd.read_csv(predict(tagger, CASES / "non_answers.csv", tmp_path, *flags), keep_default_na=False)
    frame.loc[frame["aspect"] != "", "label"] = "negative"
    made = absc.report(frame, tmp_path / "report.html")
    assert made.findings[:3] == [
        "Fix first: parking, in 10% of the reviews (only 1 of 10).",
        "Fix second: staff, in 10% of the reviews (only 1 of 10).",
        "20% of the reviews have a complaint.",
    ]
    page = read_page(tmp_path)
    assert page["reviews"] == 10
    assert page["notes"][0].startswith("Texts that give no answer, such as “none” or “N/A”: 8.")


def test_an_earlier_releases_predictions_for_placeholders_are_no_complaints(tmp_path):
    rows = [predicted(n, [(word, "negative", None)])[0] | {"text": word} for n, word in enumerate(["None", "nothing"])]
    rows += [predicted(2, [])[0] | {"text": "N/A"}, *predicted(3, [("parking", "negative", "terrible")])]
    source = write_jsonl(tmp_path / "in", rows)
    assert [(row["aspect"], row["complaint_share"]) for row in report(source, tmp_path)] == [("parking", "0.25")]
    assert "“N/A”: 3." in read_page(tmp_path)["notes"][0]
    assert [row.aspect for row in sheet_rows(source, tmp_path)] == ["parking"]


@pytest.mark.parametrize(("column", "aspects"), [("review", {"parking", "no response"}), ("cons", {"parking"})])
def test_an_earlier_releases_verdicts_count_in_a_column_of_reviews(tmp_path, column, aspects):
    rows = [*predicted(1, [("parking", "negative", "terrible")]), *predicted(2, [("No response", "negative", None)])]
    rows[1]["text"] = "No response"
    source = write_jsonl(tmp_path / "in", [{column: row.pop("text"), **row} for row in rows])
    assert {row["aspect"] for row in report(source, tmp_path)} == aspects


def test_rows_with_no_text_are_counted_from_the_command_as_from_python(tagger, tmp_path):
    report(predict(tagger, CASES / "rating_only_rows.csv", tmp_path, *terms("login")), tmp_path)
    page = read_page(tmp_path)
    assert page["reviews"] == 2
    assert page["notes"] == ["Rows left out, as they have no text or were rejected: 3."]
    table = absc.predict(tagger, pd.read_csv(CASES / "rating_only_rows.csv"), aspects=["login"])
    absc.report(table, tmp_path / "report.html")
    assert read_page(tmp_path)["notes"] == page["notes"]


def test_the_rejected_rows_beside_the_predictions_are_counted(tagger, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1,Great tea.\n2,Weak, cold tea.\n3,More tea.\n")
    report(predict(tagger, tmp_path / "in.csv", tmp_path, *terms("tea")), tmp_path)
    assert read_page(tmp_path)["notes"][0].endswith("or were rejected: 1.")


def test_quoted_cells_read_the_same_from_the_file_and_back_from_pandas(tagger, tmp_path):
    texts = ["- slow delivery", "Fine. - slow delivery", "@Shop the seat is narrow."]
    rows = [{"text": text, "aspect": text[text.find("-") :] if "-" in text else "seat"} for text in texts]
    source = predict(tagger, write_jsonl(tmp_path / "in.jsonl", rows), tmp_path)
    table = absc.report(source).table
    assert table[["aspect", "mentions"]].to_numpy().tolist() == [["- slow delivery", 2], ["seat", 1]]
    assert absc.report(pd.read_csv(source)).table.equals(table)
    sheet = sheet_rows(source, tmp_path)
    assert {row.text: row.text[row.start : row.end] for row in sheet} == {row["text"]: row["aspect"] for row in rows}


def test_an_earlier_releases_quoted_cells_read_back_from_pandas():
    old = {"text": "'- slow delivery", "input_row": 1, "aspect": "'- slow", "start": 0, "end": 6, "label": "negative"}
    assert absc.report(pd.DataFrame([old])).table["aspect"].tolist() == ["- slow"]
    [stored] = ROOT.glob("tests/fixtures/format-1/predictions/*.csv")
    assert absc.report(pd.read_csv(stored)).table.equals(absc.report(stored).table)


def test_each_column_flag_takes_a_dotted_path(tagger, tmp_path):
    flags = ["--text_column", "attributes.body", *terms("login", "widget")]
    source = predict(tagger, CASES / "nested_attributes.json", tmp_path, *flags)
    paths = {"group_by": "territory", "date_column": "createdDate", "rating_column": "rating"}
    absc.report(source, tmp_path / "report.html", period="month", **{k: f"attributes.{v}" for k, v in paths.items()})
    page = read_page(tmp_path)
    assert (page["stars"], page["trends"]["periods"]) == (3, ["2024-03", "2024-04"])
    assert page["groups"][0]["names"] == ["GBR"]
    result = run_cli("report", source, "--output_file", tmp_path / "a.html", "--group_by", "attributes.land")
    assert_refused(result, "no column 'attributes.land'", "--group_by", "attributes.territory")


def test_predictions_in_another_encoding_need_its_name(tmp_path):
    [row] = predicted(1, [("café", "negative", "cold")])
    with (tmp_path / "in.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    assert_refused(run_cli("report", tmp_path / "in.csv", "--output_file", tmp_path / "a.html"), "--encoding cp1252")
    assert report(tmp_path / "in.csv", tmp_path, "--encoding", "cp1252")[0]["aspect"] == "café"
    assert sheet_rows(tmp_path / "in.csv", tmp_path, "--encoding", "cp1252")[0].aspect == "café"


def test_a_second_date_column_is_refused(tmp_path):
    flags = ["--output_file", tmp_path / "a.html", "--date_column", "a", "--date_column", "b"]
    assert_refused(run_cli("report", CASES / "topic_added_after.csv", *flags), "--date_column", "takes one")


def test_a_frame_of_arrow_types_gives_a_report():
    frame = pd.read_csv(CASES / "arrow_frame.csv", dtype_backend="pyarrow", engine="pyarrow")
    found = {"aspect": ["battery", "screen"], "start": 4, "end": [11, 10], "label": ["negative", "positive"]}
    made = absc.report(
        frame.assign(input_row=[1, 2], **found), date_column="date", rating_column="stars", period="month"
    )
    assert made.table[["date", "aspect", "reviews"]].to_numpy().tolist() == [
        ["(all)", "battery", 2],
        ["(all)", "screen", 2],
        ["2024-01", "battery", 1],
        ["2024-02", "screen", 1],
    ]
