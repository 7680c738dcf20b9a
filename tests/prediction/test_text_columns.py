"""Predictions for several text columns, nested texts, placeholders and cells that a spreadsheet would run."""

import csv
import json

import pandas as pd
import pytest
from datasets import Dataset
from helpers import CASES, ROOT, assert_refused, rows, run_cli

import absc
from absc.data.readers import Input, ReadOptions, read_rows
from absc.data.readers.frames import as_input

STORED = ROOT / "tests" / "fixtures" / "format-3" / "predictions-text-columns"
PROS_AND_CONS = ["--text_column", "pros", "--text_column", "cons"]
TERMS = ["colleagues", "pay", "canteen", "managers", "hours"]
MENTIONS = [(1, "pros", "colleagues"), (1, "cons", "pay"), (2, "pros", "canteen"), (2, "cons", "managers")]
MENTIONS += [(3, "pros", "hours")]


@pytest.fixture(scope="module")
def pipe(tagger):
    return absc.load(tagger)


@pytest.fixture
def predict(tagger, tmp_path):
    def predict(source, *flags, terms=(), output="out.csv"):
        flags += tuple(part for term in terms for part in ("--aspect", term))
        result = run_cli("predict", tagger, "--input_file", source, "--output_file", tmp_path / output, *flags)
        assert result.code == 0, result.err
        return result, tmp_path / output

    return predict


def list_mentions(table):
    """Return each result's review and column, with the words at its offsets there."""
    found = table[table["status"] == "ok"].to_dict("records")
    return [(r["input_row"], r["text_column"], r[r["text_column"]][int(r["start"]) : int(r["end"])]) for r in found]


def test_every_text_column_is_read_and_a_row_stays_one_review(predict, pipe):
    result, output = predict(CASES / "pros_cons.csv", *PROS_AND_CONS, terms=TERMS)
    assert result.out.startswith("3 rows: 3 with results (5 aspects)")
    assert list_mentions(pd.read_csv(output)) == MENTIONS
    frame = pd.read_csv(CASES / "pros_cons.csv")
    assert list_mentions(absc.predict(pipe, frame, text_column=["pros", "cons"], aspects=TERMS)) == MENTIONS
    found = absc.predict(pipe, Dataset.from_pandas(frame), text_column=("pros", "cons", "Pros"), aspects=TERMS)
    assert list_mentions(found.to_pandas()) == MENTIONS


def test_each_text_of_a_row_has_a_status_of_its_own(pipe):
    frame = pd.DataFrame({"pros": ["Great tea.", "No Positive", None], "cons": ["No Negative", "We left.", " "]})
    found = absc.predict(pipe, frame, text_column=["pros", "cons"], aspects="tea")
    assert found[["input_row", "text_column", "status"]].to_numpy().tolist() == [
        [1, "pros", "ok"],
        [1, "cons", "no answer"],
        [2, "pros", "no answer"],
        [2, "cons", "no aspect found"],
        [3, "pros", "blank text"],
    ]


def test_a_bad_text_is_rejected_with_its_column(pipe):
    frame = pd.DataFrame({"pros": ["Great tea."], "cons": ["tea " * 30_000]})
    with pytest.warns(UserWarning, match="in the column 'cons'"):
        assert len(absc.predict(pipe, frame, text_column=["pros", "cons"])) == 1


def test_a_placeholder_is_counted_as_no_answer(predict):
    flags = ["--text_column", "What could we improve?", "--json"]
    result, output = predict(CASES / "non_answers.csv", *flags, terms=["none", "nothing", "parking", "staff"])
    counts = json.loads(result.out)
    assert (counts["rows"], counts["with_results"], counts["no_answer"]) == (10, 2, 8)
    assert pd.read_csv(output)["aspect"].dropna().tolist() == ["parking", "staff"]


def test_a_review_that_reads_like_a_placeholder_is_answered(pipe):
    frame = pd.DataFrame({"review": ["No problems", "No response", "N/A"], "cons": ["No problems", None, None]})
    found = absc.predict(pipe, frame, text_column=["review", "cons"], aspects=["problem", "response"])
    assert found["status"].tolist() == ["ok", "no answer", "ok", "no answer"]


def test_a_nested_text_gets_a_column_that_the_offsets_index(predict, pipe):
    expected = [(1, "attributes.body", "login"), (2, "attributes.body", "widget")]
    _, output = predict(CASES / "nested_attributes.json", "--text_column", "attributes.body", terms=["login", "widget"])
    assert list_mentions(pd.read_csv(output)) == expected
    assert [row["aspect"] for row in rows(run_cli("convert", output))] == ["login", "widget"]
    frame = pd.DataFrame(json.loads((CASES / "nested_attributes.json").read_text())["data"])
    for table in (frame, pd.json_normalize(frame.to_dict("records"))):
        found = absc.predict(pipe, table, text_column="attributes.body", aspects=["login", "widget"])
        assert list_mentions(found) == expected


def test_a_column_of_school_terms_is_left_to_the_user(predict):
    result, output = predict(CASES / "term_column.csv")
    assert "0 rejected" in result.out
    assert "'Term' is not read as the aspects" in result.err
    assert set(pd.read_csv(output)["Term"]) == {"Fall", "Spring"}


def test_offsets_index_a_quoted_cell_as_it_is_written(predict):
    result, output = predict(CASES / "leading_signs.csv", terms=["seat", "delivery", "bell"])
    table = pd.read_csv(output, dtype={"id": str})
    assert table["id"].tolist() == ["'-A17", "+4420", "'=B2"]
    assert table["review"].str[0].tolist() == ["'", "'", "T"]
    assert [words for *_, words in list_mentions(table)] == table["aspect"].tolist() == ["seat", "delivery", "bell"]
    assert "4 cells in the columns ['id', 'review'] got a ' in front" in result.err
    assert ".xlsx, .parquet, .jsonl or .json" in result.err

    result, output = predict(CASES / "leading_signs.csv", terms=["seat", "delivery", "bell"], output="out.parquet")
    assert pd.read_parquet(output)["id"].tolist() == ["-A17", "+4420", "=B2"]
    assert "in front" not in result.err


@pytest.mark.parametrize("terms", [{"battery": ["charger"]}, {"battery": "charger"}])
def test_a_dict_of_aspects_is_read_as_a_terms_file_is(pipe, tmp_path, terms):
    frame = pd.DataFrame({"text": ["The charger is awful.", "The battery is great."]})
    found = absc.predict(pipe, frame, aspects=terms)
    assert found[["topic", "aspect"]].to_numpy().tolist() == [["battery", "charger"], ["battery", "battery"]]
    (tmp_path / "terms.json").write_text(json.dumps(terms))
    pd.testing.assert_frame_equal(found, absc.predict(pipe, frame, terms_file=tmp_path / "terms.json"))


def test_a_foreign_text_gets_one_warning_with_a_pipeline_of_the_users(pipe, caplog, recwarn):
    frame = pd.DataFrame({"text": ["Das Essen war sehr schlecht und der Kellner war unfreundlich."]})
    absc.predict(pipe, frame, aspects="Essen")
    messages = [*caplog.messages, *(str(warning.message) for warning in recwarn)]
    assert sum("another language" in message for message in messages) == 1


def test_a_frame_may_have_arrows_types(pipe):
    frame = pd.read_csv(CASES / "arrow_frame.csv", dtype_backend="pyarrow", engine="pyarrow")
    found = absc.predict(pipe, frame, aspects=["battery", "screen"])
    assert list_mentions(found) == [(1, "review", "battery"), (2, "review", "screen")]
    pd.testing.assert_frame_equal(found[frame.columns], frame)


SIGNED = [("- slow delivery", "- slow"), ("- the -ve side", "-ve"), ("Too -ve", "-ve"), ("'=x is shown", "shown")]


@pytest.fixture
def signed(predict, tmp_path):
    """A CSV file of predictions whose texts and aspects start with signs."""
    pd.DataFrame(SIGNED, columns=["said", "thing"]).to_csv(tmp_path / "in.csv", index=False)
    return predict(tmp_path / "in.csv", "--text_column", "said", "--aspect_column", "thing")[1]


def list_spans(file):
    """Return the text of each row of predictions, its aspect, and the words at its offsets."""
    found = [(row.cells["said"], row.cells) for row in read_rows(file)]
    return [(text, cells["aspect"], text[int(cells["start"]) : int(cells["end"])]) for text, cells in found]


@pytest.mark.parametrize("dropped", [[], ["text_column"]])
def test_reading_takes_the_quotes_out_of_cells_and_offsets(signed, dropped):
    pd.read_csv(signed).drop(columns=dropped).to_csv(signed, index=False)
    assert list_spans(Input(str(signed))) == [(text, aspect, aspect) for text, aspect in SIGNED]


def test_a_table_that_was_read_from_csv_keeps_its_texts_and_has_its_aspects_at_their_offsets(signed):
    frame = pd.read_csv(signed)
    expected = [(text, aspect, aspect) for text, (_, aspect) in zip(frame["said"], SIGNED, strict=True)]
    assert list_spans(as_input(frame, ReadOptions())) == expected


def test_the_offsets_of_an_earlier_release_do_not_count_the_quote(tmp_path):
    with (tmp_path / "old.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["said", "input_row", "status", "aspect", "start", "end", "label"])
        writer.writerow(["'- slow delivery", 1, "ok", "delivery", 7, 15, "negative"])
        writer.writerow(["'- slow delivery", 1, "ok", "'- slow", 0, 6, "negative"])
    expected = [("- slow delivery", words, words) for words in ("delivery", "- slow")]
    assert list_spans(Input(str(tmp_path / "old.csv"))) == expected


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_stored_predictions_of_several_columns_still_open(suffix):
    result = run_cli("convert", STORED / f"predictions{suffix}")
    assert [(row["text"], row["start"], row["end"], row["label"]) for row in rows(result)] == [
        ("Great tea.", 6, 9, "positive"),
        ("- The wait was long.", 6, 10, "negative"),
        ("The pizza was great.", 4, 9, "positive"),
    ]
    assert "moved" not in result.err
    only_cons = run_cli("convert", STORED / f"predictions{suffix}", "--text_column", "cons")
    assert [row["aspect"] for row in rows(only_cons)] == ["wait"]


def test_named_aspects_need_one_text_column(tagger, tmp_path):
    (tmp_path / "in.csv").write_text("pros,cons,aspect\nGreat tea,Cold tea,tea\n")
    files = ["--input_file", tmp_path / "in.csv", "--output_file", tmp_path / "out.csv"]
    assert_refused(run_cli("predict", tagger, *files, *PROS_AND_CONS), "one --text_column", "--aspect_column none")
