import json

import pandas as pd
import pytest
from helpers import assert_refused, rounded, run_cli, write_jsonl

import absc
from absc.prediction.topics_file import gather_topics, read_topics_keyword
from absc_preprocessing.errors_absc import InputError

PRICE = {"topic": "price", "description": "cost, fees"}
TEXT = "It cost me a fortune."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("topics.csv", 'topic,description\nprice,"cost, fees"\nfood,\n'),
        ("topics.csv", "Our topics;;\r\nOwner;Description;Topic\r\nAnn;cost, fees;price\r\n;;\r\nBo;;food\r\n"),
        ("topics.tsv", "topic\tdescription\nprice\tcost, fees\nfood\n"),
        ("topics.yaml", "- topic: price\n  description: cost, fees\n- food\n"),
        ("topics.json", json.dumps([PRICE, {"topic": "food"}])),
    ],
)
def test_a_file_gives_descriptions(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert gather_topics([], str(tmp_path / name)) == [PRICE, "food"]


def test_names_and_terms_keep_their_meaning(tmp_path):
    (tmp_path / "terms.txt").write_text("price: cost, fees\ndescription\n")
    (tmp_path / "terms.csv").write_text("topic,terms,description\nprice,cost,Asked for by sales\n")
    assert gather_topics(["food: taste"], str(tmp_path / "terms.txt")) == ["price", "description", "food: taste"]
    assert gather_topics([], str(tmp_path / "terms.csv")) == ["price"]
    assert gather_topics(read_topics_keyword({"price": "cost, fees"}), None) == ["price"]


def test_a_repeated_name_keeps_its_description():
    assert gather_topics(["price", PRICE, "Price"], None) == gather_topics(read_topics_keyword(PRICE), None) == [PRICE]


def test_a_bad_description_is_refused(tmp_path):
    (tmp_path / "topics.csv").write_text(f"topic,description\nprice,{'x' * 201}\n")
    with pytest.raises(InputError, match=r"topics\.csv.*up to 200 characters"):
        gather_topics([], str(tmp_path / "topics.csv"))
    assert_refused(run_cli("predict", "model", "--text", TEXT, "--topic_description", "cost"), "the --topic before it")


def test_every_route_asks_the_model_with_the_description(all_heads, tmp_path, monkeypatch):
    monkeypatch.setattr("absc.prediction.answers.MENTIONED", -1)  # so that every topic gets its row
    pipe = absc.load(all_heads)
    [plain], [described] = (pipe(TEXT, topics=[topic]) for topic in ("price", PRICE))
    assert plain["scores"] != described["scores"]
    flags = ["--topic", "price", "--topic_description", "cost, fees"]
    assert json.loads(run_cli("predict", all_heads, "--text", TEXT, *flags, "--json").out) == rounded([described])
    source, output = write_jsonl(tmp_path / "in.jsonl", [{"text": TEXT}]), tmp_path / "out.csv"
    assert run_cli("predict", all_heads, "--input_file", source, "--output_file", output, *flags).code == 0
    for table in (pd.read_csv(output), absc.predict(pipe, pd.DataFrame({"text": [TEXT]}), topics=[PRICE])):
        assert list(table["topic"]) == ["price"]
        assert table["score"][0] == pytest.approx(described["score"], rel=1e-6)
