import json

import pytest
from helpers import assert_refused, rows

MARKED = "The $T$ -LRB- hot -RRB- was good .\nsoup\n1\n$T$ again , always $T$\nfish pie\n-1\n"
XML_14 = """<?xml version="1.0" encoding="UTF-8"?>
<sentences>
  <sentence><text>Fish &amp; chips, odd tea.</text><aspectTerms>
    <aspectTerm term="Fish &amp; chips" polarity="positive" from="0" to="12"/>
    <aspectTerm term="tea" polarity="conflict" from="18" to="21"/>
  </aspectTerms></sentence>
  <sentence><text>We left.</text></sentence>
</sentences>"""
XML_16 = """<Reviews><Review><sentences><sentence><text>Cold tea, warm tea.</text><Opinions>
<Opinion target="NULL" polarity="negative" from="0" to="0"/>
<Opinion target="tea" polarity="positive" from="14" to="17"/>
</Opinions></sentence></sentences></Review></Reviews>"""
JSONL = '{"text": "Très bon thé.", "aspect": "thé", "label": "positive"}\n'


def labelled(*labels):
    return "".join(json.dumps({"text": "Some tea.", "aspect": "tea", "label": label}) + "\n" for label in labels)


def test_marked_lines(convert):
    result = convert(MARKED)
    assert rows(result) == [
        {"text": "The soup ( hot ) was good .", "aspect": "soup", "start": 4, "end": 8, "label": "positive"},
        {
            "text": "fish pie again , always fish pie",
            "aspect": "fish pie",
            "start": 0,
            "end": 8,
            "spans": [[0, 8], [24, 32]],
            "label": "negative",
        },
    ]
    assert "-1 = negative, 1 = positive" in result.err


def test_semeval_14_counts_what_it_leaves_out(convert):
    result = convert(XML_14)
    assert [(row["aspect"], row["label"]) for row in rows(result)] == [("Fish & chips", "positive")]
    assert "1 conflict labels left out" in result.err
    assert "1 texts without an aspect" in result.err
    assert [row["label"] for row in rows(convert(XML_14, "--keep_conflict"))] == ["positive", "conflict"]


def test_semeval_16_drops_null_targets_and_moves_wrong_offsets(convert):
    result = convert(XML_16)
    assert [(row["start"], row["end"]) for row in rows(result)] == [(15, 18)]
    assert "1 NULL targets left out" in result.err
    assert "1 offsets moved" in result.err


def test_offsets_under_other_names_count_and_wrong_ones_move_to_the_nearest_match_in_any_case(convert):
    row = {"id": 7, "text": "Food here beats the food there.", "aspect": "food"}
    lines = [{**row, "start": 1, "end": 5}, {**row, "aspect": "FOOD", "from": 20, "to": 24}]
    assert [row["start"] for row in rows(convert("\n".join(map(json.dumps, lines))))] == [0, 20]


TEA = {"text": "Cold tea , warm tea .", "aspect": "tea", "start": 16, "end": 19, "label": "positive"}
SAME = {
    "pyabsa": "Cold tea , warm [B-ASP]tea[E-ASP] . $LABEL$ Positive",
    "old pyabsa": "Cold tea , warm [ASP]tea[ASP] . !sent! 1",
    "aste": "Cold tea , warm tea .####[([4], [3], 'POS')]",
    "setfit": json.dumps({"text": TEA["text"], "span": "tea", "label": "positive", "ordinal": 1}),
    "arts": json.dumps({"7_0": {"sentence": TEA["text"], "term": "tea", "polarity": "positive", "from": 16, "to": 19}}),
    "list": json.dumps([TEA], indent=1),
    "object": json.dumps(TEA, indent=1),
    "wrapped": json.dumps({"count": 1, "reviews": [TEA]}, indent=1),
    "wrapped beside an empty list": json.dumps({"reviews": [TEA], "errors": []}),
    "columns": json.dumps({name: [value] for name, value in TEA.items()}),
    "pandas": json.dumps({name: {"0": value} for name, value in TEA.items()}),
    "nested": json.dumps(
        {"text": TEA["text"], "aspects": {"term": ["tea"], "from": [16], "to": [19], "polarity": [1]}}
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_every_format_gives_the_same_row(convert, name):
    assert rows(convert(SAME[name], "--label_map", "1=positive")) == [TEA]


@pytest.mark.parametrize(
    "others",
    [
        {"aspect_terms": ["Cold", "tea"]},
        {"span": [16, 19]},
        {"target": "positive"},
        {"sentiment": 0.9},
        {"polarity": "positive", "sentiment": "negative"},
    ],
    ids=str,
)
def test_keys_that_only_resemble_usual_ones_change_nothing(convert, others):
    row = {"text": TEA["text"], "start": 16, "end": 19, **others}
    assert rows(convert(json.dumps(row))) == [{**TEA, "label": None}]


def test_setfit_counts_matches_inside_words_too(convert):
    lines = [{"text": "Price of rice, more rice.", "span": "rice", "ordinal": n} for n in range(3)]
    assert [row["start"] for row in rows(convert("\n".join(map(json.dumps, lines))))] == [9, 9, 20]


def test_a_pyabsa_line_may_hold_several_aspects(convert):
    found = rows(convert("Good [B-ASP]tea[E-ASP], bad [B-ASP] cake [E-ASP] $LABEL$ Positive, Negative"))
    assert [(row["aspect"], row["label"]) for row in found] == [("tea", "positive"), ("cake", "negative")]


@pytest.mark.parametrize(
    "lines",
    [
        ["Good tea, bad cake", "Nice room, rude staff", "NA", "null"],
        ['"Great" it was not', '"Never again', "Fine; cheap; close"],
        ["<3 this place", "It cost $T$ or so.", *["Fine."] * 7],
        ["{wow} so good", "[1] first visit"],
        ["Fine food.", "Slow service, review", "Dear wine."],
    ],
    ids=lambda lines: lines[0],
)
def test_plain_text_is_a_review_a_line_whatever_it_holds(convert, lines):
    assert rows(convert(" \r\n".join(lines))) == [{"text": line} for line in lines]


def test_bad_rows_are_listed_and_counted_when_they_are_skipped(convert):
    content = labelled("positive", "postive", "negative") + '{"text": "Tea", "aspect": "pie"}\n{"text": \n'
    assert_refused(convert(content), "line 4", "--skip_bad_rows")
    result = convert(content, "--skip_bad_rows")
    assert [row["label"] for row in rows(result)] == ["positive", "negative"]
    assert all(f"line {line}:" in result.err for line in (2, 4, 5))
    assert "3 bad rows skipped" in result.err


def test_numbers_are_not_guessed_against_the_order_of_the_classes(convert):
    assert_refused(convert(labelled(0, 1, 2), "--labels", "positive,negative,neutral"), "--label_map")


def test_json_lines_in_every_shape(convert):
    lines = [
        {"Text": "Tea or tea?", "Aspect": "tea", "Label": "neutral"},
        {"text": "Tea or tea?", "start": "0", "end": 3.0},
        {"text": "tea\u2028or tea?", "aspects": ["or", {"aspect": "tea", "occurrence": 1, "label": "NEG"}]},
    ]
    result = convert("\n\n".join(json.dumps(line, ensure_ascii=False) for line in lines))
    found = [json.loads(line) for line in result.out.rstrip("\n").split("\n")]
    assert [(row["start"], row["label"]) for row in found] == [(7, "neutral"), (0, None), (4, None), (7, "negative")]


@pytest.mark.parametrize("content", [MARKED, XML_14, JSONL], ids=["marked", "xml", "jsonl"])
def test_a_file_reads_alike_however_it_was_saved_and_after_converting(convert, content):
    clean = convert(content)
    for saved in (
        content.encode("utf-8-sig"),
        content.encode("utf-16"),
        f"\n{content}\n\n".replace("\n", "\r\n"),
        clean.out,
    ):
        assert rows(convert(saved)) == rows(clean)


@pytest.mark.parametrize(
    "labels", [(-1, 0, 1), (0, 1, 2), ("-1", "0", "+1"), (0.0, 1.0, 2.0), ("NEG", "neu", "Positive ")], ids=str
)
def test_every_spelling_gives_the_same_classes(convert, labels):
    assert [row["label"] for row in rows(convert(labelled(*labels)))] == ["negative", "neutral", "positive"]


def test_other_labels_are_kept_or_mapped_on_request(convert):
    assert [row["label"] for row in rows(convert(labelled("Good", "poor", "good")))] == ["Good", "poor", "Good"]
    assert [row["label"] for row in rows(convert(labelled(1, 0), "--label_map", "0=bad,1=fine"))] == ["fine", "bad"]
    assert [row["label"] for row in rows(convert(labelled(1, 5), "--labels", "1,2,3,4,5"))] == ["1", "5"]


@pytest.mark.parametrize(
    ("content", "fragments"),
    [
        ("", ["is empty"]),
        (b"\xd0\xcf\x11\xe0 and more", ["old or encrypted", "Save it as xlsx"]),
        (b"PK\3\4 and no more", ["no xlsx workbook"]),
        (b"PAR1 and no more", ["Parquet file is damaged"]),
        (b"\x7fELF\2\1\1\0\0\0", ["not text"]),
        (JSONL.encode() + b'{"text": "Caf\xe9", "aspect": "Caf"}', ["line 2", "Save the file as UTF-8"]),
        (JSONL + '{"text": ' + "[" * 50_000, ["line 2", "nested too deeply"]),
        ("The [B-ASP]tea was cold $LABEL$ Negative", ["line 1", "do not pair up"]),
        ("[B-ASP]Tea[E-ASP] , [B-ASP]cake[E-ASP] $LABEL$ Negative", ["2 aspects and 1 labels"]),
        ("Cold tea .####[([1], [0], 'NEG')]\nHot .####[([5], [0], 'POS')]", ["line 2", "from 0 to 1"]),
        (json.dumps({"text": "tea " * 30_000, "aspect": "tea"}), ["line 1", "limit of 100,000"]),
        (json.dumps({"text": "Some tea.", "aspects": ["tea"] * 1001}), ["line 1", "limit of 1,000"]),
        (MARKED + "No mark here\ntea\n1\n", ["line 7", "has no $T$"]),
        ("The $T$ .\nsoup\n" + MARKED, ["line 1", "label line"]),
        (MARKED + "The $T$ .\nsoup\n", ["line 7", "label line"]),
        (MARKED + "The $T$ .\nsoup\n7\n", ["line 7", "'7' is unknown"]),
        (XML_14.replace("</aspectTerms>", ""), ["line 6", "mismatched tag"]),
        (XML_14.replace('term="tea"', 'term="pie"'), ["line 5", "'pie'"]),
        ('<!DOCTYPE s [<!ENTITY a "aaa">]><sentences>&a;</sentences>', ["line 1", "entity 'a'"]),
        ("// exported\n" + json.dumps([TEA], indent=1), ["line 1", "not JSON"]),
        ("<html></html>", ["holds no text"]),
        (JSONL + '{"text": "Tea",\n', ["line 2", "not JSON"]),
        (JSONL + '{"said": "Tea", "topic": "Tea"}', ["line 2", "['said', 'topic']"]),
        (JSONL + '{"review": "Tea", "topic": "Tea"}', ["line 2", "names no aspect"]),
        (JSONL + '{"text": "Cost me a fortune.", "aspect": "price"}', ["line 2", "'price' is not in the text"]),
        (labelled(0, 1), ["could be on the scale", "--label_map"]),
        (labelled("positive", "postive"), ["line 2", "'postive' is unknown"]),
        (labelled(["positive"]), ["line 1", "one name or number"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_file_gets_one_message_with_its_place(convert, tmp_path, content, fragments):
    assert_refused(convert(content), tmp_path / "data", *fragments)


def test_output_goes_to_a_file_but_never_over_the_input(convert, tmp_path):
    assert convert(JSONL, "--output_file", tmp_path / "new" / "out.jsonl").out == ""
    assert (tmp_path / "new" / "out.jsonl").read_text(encoding="utf-8") == convert(JSONL).out
    assert_refused(convert(MARKED, "--output_file", tmp_path / "data"), "is the input file")
    assert (tmp_path / "data").read_text() == MARKED
