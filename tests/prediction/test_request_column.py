"""The column `request`, from the model to a file and back."""

import csv

import pandas as pd
import pytest
from helpers import HEAD_DOCUMENTS, ROOT, rows, run_cli, write_jsonl

import absc
from absc.cli.output import format_results
from absc.data.readers.result_columns import confirm_result_columns
from absc.data.writers import WRITERS

STORED = ROOT / "tests" / "fixtures" / "format-4" / "predictions-requests"
TEXTS = [row["text"] for row in HEAD_DOCUMENTS]


def read_requests(path):
    documents = rows(run_cli("convert", path, "--documents"))
    return [(opinion["text"], opinion.get("request")) for row in documents for opinion in row["opinions"]]


@pytest.mark.parametrize("suffix", WRITERS)
def test_requests_come_back_from_every_format(all_heads, tmp_path, suffix):
    source, output = (
        write_jsonl(tmp_path / "in.jsonl", [{"request": text} for text in TEXTS]),
        tmp_path / f"out{suffix}",
    )
    result = run_cli("predict", all_heads, "--input_file", source, "--text_column", "request", "--output_file", output)
    assert result.code == 0, result.err
    results = [result for answer in absc.load(all_heads)(TEXTS) for result in answer]
    expected = [(opinion["text"], opinion["request"]) for result in results for opinion in result["opinions"]]
    assert {request for _, request in expected} == {False, True}
    assert sorted(read_requests(output)) == sorted(expected)


def test_a_table_has_the_column_only_where_the_model_answers_it(all_heads, tagger):
    frame = pd.DataFrame({"text": TEXTS})
    table = absc.predict(all_heads, frame)
    assert (table.columns[-1], table["request"].dtype) == ("request", "boolean")
    assert list(table["request"].isna()) == list(table["status"] != "ok")
    assert "request" not in absc.predict(all_heads, frame, topics="price")
    assert "request" not in absc.predict(tagger, frame)


@pytest.mark.parametrize("name", [f"predictions.{suffix}" for suffix in ("csv", "jsonl", "parquet", "xlsx")])
def test_stored_requests_are_read_reported_and_reviewed(name, tmp_path):
    assert read_requests(STORED / name) == [("Please add a", True), ("superb", False), ("Crashes all the time", False)]
    assert run_cli("report", STORED / name, "--output_file", tmp_path / "report.html").code == 0
    assert set(pd.read_csv(tmp_path / "report.table.csv")["aspect"]) == {"mode", "camera", "crashes all the time"}
    assert run_cli("review", STORED / name, "--output_file", tmp_path / "check.xlsx").code == 0
    assert len(pd.read_excel(tmp_path / "check.xlsx")) == 3


def read_stored_rows():
    with (STORED / "predictions.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"request": "WAHR"}, [True]),
        ({"label": "positive"}, [False]),
        ({"opinion": "Please | add"}, [None, None]),
        ({"opinion": "Please | add", "request": "FALSE"}, [False, False]),
    ],
)
def test_an_edited_row_says_no_more_than_is_known(tmp_path, cells, expected):
    path = write_jsonl(tmp_path / "edited.jsonl", [read_stored_rows()[0] | cells])
    assert [request for _, request in read_requests(path)] == expected


def test_a_users_own_column_of_that_name_stays_theirs():
    stored = read_stored_rows()
    assert "request" in confirm_result_columns(stored)
    for value in ("call back", "TRUE"):  # typed in after the results, in every row
        assert "request" not in confirm_result_columns([row | {"request": value} for row in stored])
    assert "request" not in confirm_result_columns([{"request": None} | row for row in stored])  # the input's


def test_a_printed_request_is_marked():
    result = {"aspect": "timer", "label": "neutral", "score": 0.9, "windowed": False, "opinions": [{"text": "Add"}]}
    lines = format_results([result | {"request": True}, result | {"request": False}]).splitlines()
    assert lines == ['timer  neutral   0.90  "Add"  (request)', 'timer  neutral   0.90  "Add"']
