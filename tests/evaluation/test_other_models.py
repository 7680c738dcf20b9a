"""Stock sentence-pair classifiers under `absc evaluate` and `absc predict`, and two models side by side."""

import csv
import json
import random

import numpy as np
import pandas
import pytest
import transformers
from helpers import TRAINING_ROWS, assert_refused, run_cli, write_jsonl
from sklearn.metrics import f1_score
from tiny_backbones import save_classifier

import absc
from absc.evaluation.comparison import compare_labels
from absc.evaluation.significance import paired_difference

TEXT = "The ambience was nice, but service wasn't so great."
NUMBERED = "LABEL_0=pos,LABEL_1=negative,LABEL_2=neutral"


@pytest.fixture(scope="module")
def stock(backbone, tmp_path_factory):
    return save_classifier(backbone("deberta-v2"), tmp_path_factory.mktemp("stock"), ["Positive", "NEG", "Neutral"])


@pytest.fixture(scope="module")
def unnamed(backbone, tmp_path_factory):
    return save_classifier(backbone("deberta-v2"), tmp_path_factory.mktemp("bare"), [f"LABEL_{n}" for n in range(3)])


@pytest.mark.parametrize("family", ["deberta-v2", "roberta", "bert"])
def test_the_answers_are_those_of_the_stock_pipeline(backbone, tmp_path, family):
    folder = save_classifier(backbone(family), tmp_path, ["Positive", "NEG", "Neutral"])
    frame = pandas.DataFrame(TRAINING_ROWS[:12])[["text", "aspect"]].rename(columns={"aspect": "text_pair"})
    pairs = frame.to_dict("records")
    expected = transformers.pipeline("text-classification", folder)(pairs)
    table = absc.predict(folder, frame)
    names = {"Positive": "positive", "NEG": "negative", "Neutral": "neutral"}
    assert list(table["label"]) == [names[result["label"]] for result in expected]
    assert list(table["score"]) == pytest.approx([result["score"] for result in expected], abs=1e-4)


def test_a_file_has_its_aspects_found_and_a_long_text_gets_a_window(stock, tmp_path):
    filler = "We sat there. " * 100
    texts = [f"{filler}Good tea. {filler}", f"Awful. {filler}Good tea. {filler}Awful."]
    flags = ["--input_file", write_jsonl(tmp_path / "in.jsonl", [{"text": text} for text in texts])]
    assert run_cli("predict", stock, *flags, "--output_file", tmp_path / "out.csv", "--aspect", "tea").code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["windowed"].lower(), first["score"]) == ("true", second["score"])
    found = run_cli("predict", stock, "--text", TEXT, "--json")
    assert [result["aspect"] for result in json.loads(found.out)] == ["ambience", "service"]
    assert_refused(run_cli("predict", stock, "--text", TEXT, "--topic", "price"), "no topics head")
    picture = ["--text", TEXT, "--aspect", "service", "--output_file", tmp_path / "why.svg"]
    assert_refused(run_cli("explain", stock, *picture), "cannot be drawn")


def test_labels_that_say_nothing_must_be_named(stock, unnamed, trained, train_file):
    data = ["--test_file", train_file, "--json"]
    assert_refused(run_cli("evaluate", unnamed, *data), "LABEL_0, LABEL_1, LABEL_2", "--model_labels")
    assert run_cli("evaluate", unnamed, *data, "--model_labels", NUMBERED).out == run_cli("evaluate", stock, *data).out
    assert_refused(run_cli("evaluate", stock, *data, "--model_labels", "Good=positive"), "no label 'Good'")
    assert_refused(run_cli("evaluate", stock, *data, "--model_labels", "Neutral=positive"), "Give each its own")
    assert_refused(run_cli("evaluate", trained("sir"), *data, "--model_labels", NUMBERED), "is none")
    renamed = ["--compare", stock, "--model_labels", "Neutral=none"]
    assert_refused(run_cli("evaluate", trained("sir"), *data, *renamed), "no class 'neutral'")


@pytest.mark.slow
def test_a_comparison_has_both_scores_and_their_difference(unnamed, trained, train_file):
    named = {"test_file": train_file, "model_labels": NUMBERED}
    ours, theirs = absc.evaluate(trained("sir"), test_file=train_file), absc.evaluate(unnamed, **named)
    both = absc.evaluate(trained("sir"), compare=unnamed, **named)
    for name, row in both.pop("comparison").items():
        assert (row["first"], row["second"]) == pytest.approx((ours[name], theirs[name]))
        assert row["from"] < row["difference"] == pytest.approx(ours[name] - theirs[name])
        assert row["difference"] < row["to"]
    assert both == ours
    printed = run_cli("evaluate", trained("sir"), "--test_file", train_file, "--compare", trained("sir")).out
    assert printed.splitlines()[-1].split()[3:] == ["0.0000"] * 3


@pytest.mark.slow
def test_the_interval_is_that_of_drawing_examples():
    rng = random.Random(0)
    true = np.array(rng.choices("abc", k=300))
    first, second = (np.array([t if rng.random() < rate else rng.choice("ab") for t in true]) for rate in (0.8, 0.6))
    rows = compare_labels(true, first, second)
    assert (rows["accuracy"]["from"], rows["accuracy"]["to"]) == pytest.approx(
        paired_difference([first == true], [second == true])[1], abs=0.01
    )
    draws = np.random.default_rng(0).integers(300, size=(200, 300))
    gaps = [np.subtract(*(f1_score(true[d], guess[d], average="macro") for guess in (first, second))) for d in draws]
    assert (rows["macro_f1"]["from"], rows["macro_f1"]["to"]) == pytest.approx(
        np.quantile(gaps, [0.025, 0.975]), abs=0.02
    )
