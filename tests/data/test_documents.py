"""The documents layout, tables of topics, and `convert --documents`."""

import json
import os
import subprocess
import sys

import pytest
from helpers import assert_refused, rows

from absc.data.readers import read_bytes
from absc.data.readers.labels import Labeller

REVIEW = {
    "text": "Crashes, but the camera is superb.",
    "aspects": [{"aspect": "camera", "label": "POS"}],
    "opinions": [{"text": "Crashes", "label": "NEG"}, {"text": "superb", "label": "POS", "aspects": [0]}],
    "topics": [{"topic": " stability ", "label": "NEG"}, {"topic": "price", "mentioned": False}],
}
WRITTEN = {
    "text": REVIEW["text"],
    "aspects": [{"aspect": "camera", "start": 17, "end": 23, "label": "positive"}],
    "opinions": [
        {"text": "Crashes", "start": 0, "end": 7, "label": "negative", "aspects": []},
        {"text": "superb", "start": 27, "end": 33, "label": "positive", "aspects": [0]},
    ],
    "topics": [
        {"topic": "stability", "mentioned": True, "label": "negative"},
        {"topic": "price", "mentioned": False, "label": None},
    ],
    "complete": ["aspects", "opinions", "topics"],
}
TOPIC_TABLE = "text,topic,label\nSo dear.,price,negative\nSo dear.,service,none\nKind.,service,POS\nWe left.,,\n"
HINT = "(--documents keeps them)"


def jsonl(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def topics_of(result):
    return {row["text"]: [tuple(topic.values()) for topic in row["topics"]] for row in rows(result)}


def test_a_document_is_written_with_all_its_layers(convert):
    result = convert(jsonl(REVIEW), "--documents")
    assert rows(result) == [WRITTEN]
    assert "left out" not in result.err


@pytest.mark.parametrize(
    "content",
    [
        jsonl(REVIEW, {"text": "Meh.", "opinions": ["Meh"], "complete": []}),
        jsonl({"text": "Tea, tea.", "spans": [[0, 3], [5, 8]], "label": "conflict"}),
        TOPIC_TABLE,
        "Bare words.\nAnd more.\n",
        "Hot , fresh tea .####[([3], [0], 'POS'), ([3], [0], 'positive'), ([3], [2], 'NEG')]",
        json.dumps([{"token": ["Tea"], "pos": ["NN"], "head": [0], "deprel": ["ROOT"], "aspects": []}]),
    ],
    ids=["documents", "mentions", "topics", "texts", "aste", "parsed"],
)
def test_what_is_written_reads_back_to_the_same_documents(convert, content):
    first = convert(content, "--documents")
    assert rows(first)
    assert convert(first.out, "--documents").out == first.out


@pytest.mark.parametrize(
    ("given", "complete"),
    [
        ({"topics": ["price"]}, ["topics"]),
        ({"aspects": [], "opinions": [{"text": "dear"}]}, ["aspects", "opinions"]),
        ({"opinions": [{"text": "dear"}], "topics": [], "complete": ["topics"]}, ["topics"]),
        ({"opinions": [{"text": "dear"}], "complete": []}, []),
    ],
    ids=str,
)
def test_the_layers_that_a_row_has_are_complete_unless_it_says_otherwise(convert, given, complete):
    [row] = rows(convert(jsonl({"text": "So dear.", **given}), "--documents"))
    assert row["complete"] == complete


def test_lists_may_stand_in_the_cells_of_a_table(convert):
    cells = [REVIEW["text"], *(repr(REVIEW[layer]) for layer in ("aspects", "opinions", "topics"))]
    assert rows(convert("Review\tAspects\tOpinions\tTopics\n" + "\t".join(cells), "--documents")) == [WRITTEN]


def test_rows_of_one_text_merge_and_labels_that_disagree_are_counted(convert):
    lines = [{"text": "Tea, cake.", "aspect": name, "label": label} for name, label in [("Tea", "POS"), ("Tea", "NEG")]]
    lines += [{"text": "Tea, cake.", "aspect": "cake", "label": label} for label in ("neutral", "NEU")]
    result = convert(jsonl(*lines), "--documents")
    [row] = rows(result)
    assert [(aspect["aspect"], aspect["label"]) for aspect in row["aspects"]] == [("Tea", None), ("cake", "neutral")]
    assert ": 1 aspects and topics kept without a label" in result.err


def test_a_text_that_loses_a_row_is_no_longer_complete(convert):
    content = "Hot  tea .####[([1], [0], 'POS'), ([9], [0], 'POS')]\nOld cake .####[([1], [0], 'NEG')]"
    found = rows(convert(content, "--documents", "--skip_bad_rows"))
    assert [row["complete"] for row in found] == [[], ["aspects", "explicit_opinions"]]


def test_the_examples_of_documents_are_their_labelled_aspects():
    unlabelled = {"text": "Some tea.", "aspects": ["tea"], "topics": []}
    reading = read_bytes(jsonl(REVIEW, unlabelled).encode(), "reviews")
    [[aspect]] = [example.aspects for example in Labeller().examples(reading, required=True)]
    assert (aspect.spans, aspect.label) == (((17, 23),), "positive")
    assert reading.notes["aspects left out, as they have no label or their opinions disagree"] == 1


def test_plain_convert_gives_the_aspects_as_listed_and_says_what_it_leaves_out(convert):
    listed = {"text": "Some tea.", "aspects": ["tea", "tea"], "opinions": [{"text": "not there", "label": "odd"}]}
    result = convert(jsonl(REVIEW, listed, {"text": "Meh.", "opinions": ["Meh"]}))
    assert [(row["aspect"], row["label"]) for row in rows(result)] == [("camera", "positive"), *[("tea", None)] * 2]
    assert f"3 texts whose opinions or topics are left out {HINT}" in result.err
    assert HINT not in convert(jsonl({"text": "Some tea.", "aspects": ["tea"], "topics": [], "complete": []})).err


@pytest.mark.parametrize(
    "content",
    [
        "text,topic,label\nSo dear.,price,negative",
        jsonl({"text": "So dear.", "opinions": [{"text": "dear"}]}),
        '<sentence><text>So dear.</text><aspectCategory category="price" polarity="negative"/></sentence>',
    ],
    ids=["table", "documents", "xml"],
)
def test_plain_convert_of_only_opinions_or_topics_points_to_the_flag(convert, content):
    result = convert(content)
    assert rows(result) == [{"text": "So dear."}]
    assert f"1 texts whose opinions or topics are left out {HINT}" in result.err


def test_beside_aspects_a_list_is_a_layer_only_if_it_looks_like_one(convert):
    content = jsonl({"text": "Good tea.", "aspect": "tea", "topics": ["drinks"]})
    result = convert(content, "--documents")
    assert topics_of(result) == {"Good tea.": []}
    assert "--format documents" in result.err
    assert topics_of(convert(content, "--documents", "--format", "documents")) == {
        "Good tea.": [("drinks", True, None)]
    }


def test_a_table_of_topics(convert):
    result = convert(TOPIC_TABLE, "--documents")
    assert topics_of(result) == {
        "So dear.": [("price", True, "negative"), ("service", False, None)],
        "Kind.": [("service", True, "positive")],
        "We left.": [],
    }
    assert [row["complete"] for row in rows(result)] == [["topics"]] * 3


@pytest.mark.parametrize("column", ["category", "aspect"])
def test_other_columns_hold_topics_only_on_request(convert, column):
    content = TOPIC_TABLE.replace("topic", column)
    assert convert(content, "--documents").code == 2
    assert rows(convert(content, "--documents", "--format", "topics")) == rows(convert(TOPIC_TABLE, "--documents"))


@pytest.mark.parametrize(
    ("content", "fragments"),
    [
        (jsonl(REVIEW, {"text": "Meh.", "opinions": ["bad"]}), ["line 2", "the opinion 'bad' is not in the text"]),
        (jsonl(REVIEW, {"text": "Meh.", "opinions": [{"text": "Meh", "lable": 1}]}), ["line 2", "'lable'"]),
        (jsonl({"text": "Meh.", "opinions": [{"text": "Meh", "aspects": [0]}]}), ["line 1", "the text has 0"]),
        (jsonl({**REVIEW, "complete": ["all"]}), ["line 1", "complete is ['all']"]),
        (jsonl({**REVIEW, "topics": [{"topic": "x", "mentioned": False, "label": "NEG"}]}), ["not mentioned"]),
        ("text\topinions\nMeh.\t[{1: 2}]", ["line 2", "the key '1'"]),
        (TOPIC_TABLE + "So dear.,price,negtive\n", ["line 6", "'negtive' is unknown"]),
        (TOPIC_TABLE + "Bad.,,negative\n", ["line 6", "no topic"]),
        (TOPIC_TABLE + f"Bad.,{'x' * 101},negative\n", ["line 6", "over 100 characters"]),
        ("text,theme,label\nSo dear.,price,negative", ["name their column topic"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_document_gets_one_message_with_its_place(convert, tmp_path, content, fragments):
    assert_refused(convert(content, "--documents"), tmp_path / "data", *fragments)


@pytest.mark.slow
def test_documents_need_no_torch_and_a_rows_digest_is_the_same_in_every_process(tmp_path):
    """A bulk job resumes by the `ascii` of its rows."""
    script = (
        "import sys; sys.modules['torch'] = None; from absc.cli import main; "
        "from absc.data.readers import Input, read_rows; "
        "main(['convert', sys.argv[1], '--documents']); print(ascii(list(read_rows(Input(sys.argv[1])))))"
    )
    (tmp_path / "data").write_text("dear .\t-1,-1 FOOD#PRICES 0 0,1")
    command = [sys.executable, "-c", script, tmp_path / "data"]
    outputs = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "123"}
    [output] = outputs
    assert json.loads(output.splitlines()[0])["opinions"][0]["text"] == "dear"


def test_requests_topic_names_and_descriptions_are_kept(convert):
    opinion = {"text": "Add", "label": "neutral", "aspects": [], "request": True, "topics": ["timer", "features"]}
    topic = {"topic": "price", "mentioned": False, "description": "cost, fees"}
    row = {
        "text": "Add a timer.",
        "opinions": [opinion | {"topics": [" timer ", "features"]}, {"text": "timer"}],
        "topics": [topic],
    }
    [read] = rows(convert(json.dumps(row), "--documents"))
    assert read["opinions"][0] == opinion | {"start": 0, "end": 3}
    assert read["opinions"][1].keys().isdisjoint({"request", "topics"})
    assert read["topics"] == [topic | {"label": None}]
    assert rows(convert(json.dumps(read), "--documents")) == [read]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ({"opinions": [{"text": "Add", "request": "maybe"}]}, "Give true or false"),
        ({"opinions": [{"text": "Add", "topics": [3]}]}, "Give a name"),
        ({"topics": [{"topic": "price", "description": "x" * 201}]}, "up to 200 characters"),
    ],
)
def test_a_bad_request_name_or_description_is_refused(convert, layers, message):
    assert_refused(convert(json.dumps({"text": "Add a timer.", **layers}), "--documents"), message)
