"""What `predict` writes is read again with no flag, before and after a spreadsheet has saved it."""

import csv

import pytest
from helpers import DOCUMENTS, rows, run_cli, write_jsonl

from absc.data.writers import WRITERS

CRASHES, PIZZA, FORTUNE, _, NOON = (row["text"] for row in DOCUMENTS)
GIVEN = {"-based pricing is bad": "-based", "Open 24/7, 7 days": "24/7", "=A1 is shown": "shown"}


def predict(checkpoint, folder, table, suffix, *flags):
    source, output = write_jsonl(folder / "in.jsonl", table), folder / f"out{suffix}"
    result = run_cli("predict", checkpoint, "--input_file", source, "--output_file", output, *flags)
    assert result.code == 0, result.err
    return output


@pytest.mark.parametrize("suffix", WRITERS)
def test_texts_and_aspects_come_back_as_they_were(tagger, tmp_path, suffix):
    table = [{"title": "x", "Q1": text, "thing": aspect, "label": 5} for text, aspect in GIVEN.items()]
    output = predict(tagger, tmp_path, table, suffix, "--text_column", "Q1", "--aspect_column", "thing")
    read = rows(run_cli("convert", output))
    assert {row["text"]: row["aspect"] for row in read} == GIVEN
    assert {row["label"] for row in read} <= {"negative", "positive"}


def test_a_spreadsheet_may_move_columns_and_convert_cells(tagger, tmp_path):
    output = predict(tagger, tmp_path, [{"text": text, "term": term} for text, term in GIVEN.items()], ".csv")
    expected = rows(run_cli("convert", output))
    with output.open(encoding="utf-8-sig") as file:
        table = [{"label": None} | row for row in csv.DictReader(file)]
    table[1]["aspect"] = "24-Jul"
    with output.open("w", newline="") as file:
        writer = csv.DictWriter(file, table[0], delimiter=";")
        writer.writeheader()
        writer.writerows(table)
    assert rows(run_cli("convert", output)) == expected


def test_opinions_and_topics_come_back_as_such(all_heads, tmp_path):
    table = [{"review": text} for text in (CRASHES, FORTUNE, NOON)]
    crashes, fortune, noon = rows(run_cli("convert", predict(all_heads, tmp_path, table, ".csv"), "--documents"))
    assert [(aspect["aspect"], aspect["label"]) for aspect in crashes["aspects"]] == [("camera", "positive")]
    assert [(opinion["text"], opinion["aspects"]) for opinion in crashes["opinions"]] == [
        ("Crashes", []),
        ("superb", [0]),
    ]
    assert (fortune["aspects"], len(fortune["opinions"]), noon["aspects"], noon["opinions"]) == ([], 1, [], [])

    asked = rows(run_cli("convert", predict(all_heads, tmp_path, table, ".xlsx", "--topic", "price"), "--documents"))
    assert [[(topic["topic"], topic["label"]) for topic in row["topics"]] for row in asked] == [
        [],
        [("price", "negative")],
        [],
    ]
    assert not any(row.get("aspects") for row in asked)
