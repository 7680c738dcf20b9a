import csv
import json
import os
from pathlib import Path
from statistics import fmean

import pytest
from helpers import SAMPLE, TAGGED, TRAINING_ROWS, assert_refused, rows, run_cli, write_jsonl

from absc.data import named_sets, overlap
from absc.data.readers.examples import describe_example, label_of
from absc.data.robustness import robust_hits

DATA = os.environ.get("ABSC_DATA_DIR")
needs_data = pytest.mark.skipif(not DATA, reason="set ABSC_DATA_DIR to a folder with the benchmarks")
PIZZA, BATTERY, _, TEA, _ = (row["text"] for row in TAGGED)


@pytest.fixture
def relabelled(tmp_path):
    """The tagger answers positive, negative, negative, positive and positive."""
    labels = [(PIZZA, "pizza", "positive"), (PIZZA, "wait", "negative"), (BATTERY, "battery life", "positive")]
    labels += [(BATTERY, "screen", "positive"), (TEA, "tea", "positive")]
    return write_jsonl(
        tmp_path / "test.jsonl", [dict(zip(("text", "aspect", "label"), r, strict=True)) for r in labels]
    )


def test_each_class_is_scored_and_the_errors_are_written(tagger, relabelled, tmp_path):
    flags = ["evaluate", tagger, "--test_file", relabelled]
    [scores] = rows(run_cli(*flags, "--json", "--errors_file", tmp_path / "new" / "errors.csv"))
    assert (scores["accuracy"], scores["macro_f1"]) == pytest.approx((4 / 5, (2 / 3 + 6 / 7) / 2))
    assert scores["classes"] == {
        "negative": pytest.approx({"precision": 1 / 2, "recall": 1, "f1": 2 / 3, "support": 1}),
        "positive": pytest.approx({"precision": 1, "recall": 3 / 4, "f1": 6 / 7, "support": 4}),
    }
    assert scores["confusion"] == {
        "negative": {"negative": 1, "positive": 0},
        "positive": {"negative": 1, "positive": 3},
    }
    assert scores["intervals"]["accuracy"] == [0.4, 1]  # of five draws, at most one is right in 0.7%, and two in 5.8%
    with (tmp_path / "new" / "errors.csv").open(encoding="utf-8-sig") as file:
        [error] = csv.DictReader(file)
    assert list(error.values())[:6] == [BATTERY, "battery life", "5", "17", "positive", "negative"]
    assert error["place"] == f"{relabelled}, line 3"
    lines = [line.split() for line in run_cli(*flags).out.splitlines()]
    assert lines[:3] == [["accuracy", "0.8000"], ["macro_f1", "0.7619"], ["num_examples", "5"]]
    assert ["positive", "1.0000", "0.7500", "0.8571", "4"] in lines
    assert lines[-1] == ["positive", "1", "3"]


def test_the_errors_file_is_checked_before_the_model_is_loaded(relabelled):
    flags = ["evaluate", "nowhere", "--test_file", relabelled, "--errors_file"]
    assert_refused(run_cli(*flags, relabelled), "--errors_file", "is the input file")
    assert_refused(run_cli(*flags, "errors.txt"), "errors.txt", ".csv")


@pytest.mark.slow
def test_texts_that_training_used_get_a_warning(backbone, train_file, tmp_path, monkeypatch):
    monkeypatch.setattr("absc.training.correcting.OTHER_TEXTS", 20)
    seen = {**TRAINING_ROWS[0], "text": TRAINING_ROWS[0]["text"].upper() + " ", "aspect": None}
    fresh = next(describe_example(e) for e in SAMPLE if e.text not in {row["text"] for row in TRAINING_ROWS})
    mixed, clean = write_jsonl(tmp_path / "mixed.jsonl", [fresh, seen]), write_jsonl(tmp_path / "clean.jsonl", [fresh])
    warning = f"1 of the 2 test examples have a text that training used too (the first: {mixed}, line 2)"
    flags = ["--max_steps", 1, "--select_on", "last", "--save_strategy", "no", "--test_file", mixed]
    first = run_cli(
        "train", "--backbone", backbone("bert"), "--train_file", train_file, *flags, "--output_dir", tmp_path / "a"
    )
    assert warning in first.err
    assert warning in run_cli("evaluate", tmp_path / "a", "--test_file", mixed).err
    assert "training used" not in run_cli("evaluate", tmp_path / "a", "--test_file", clean).err
    flags += ["--other_texts", "sample"]  # a single correction is one-sided
    second = run_cli(
        "train", "--backbone", tmp_path / "a", "--train_file", clean, *flags, "--output_dir", tmp_path / "b"
    )
    assert "2 of the 2 test examples" in second.err


@needs_data
def test_the_test_set_of_rest15_is_in_the_training_set_of_rest16():
    seen = overlap.digests(named_sets.read_split("rest16", "train").examples)
    with pytest.warns(UserWarning, match="541 of the 542 test examples"):
        overlap.warn_of_overlap(seen, named_sets.read_split("rest15", "test").examples, "test")


def test_a_source_is_solved_only_with_all_its_variations():
    ids = ["1_0", "1_1", "1_0_adv1", "1_1_adv3", "2_0", "2_0_adv2"]
    assert robust_hits(ids, [True, True, False, True, False, True]) == [False, True, False]


@needs_data
@pytest.mark.parametrize(
    ("domain", "published", "size", "sources"), [("laptop", 53.29, 1877, 638), ("rest", 59.29, 3530, 1120)]
)
def test_the_published_predictions_get_their_published_robustness(domain, published, size, sources):
    with Path(DATA, "arts", f"{domain}_published_predictions.csv").open(encoding="utf-8") as file:
        guesses = {row["id"].replace("_adv4", "_adv3"): row["bert_pt"] for row in csv.DictReader(file)}
    examples = named_sets.read_split(f"arts-{domain}", "test").examples
    hits = [guesses[example.place.rpartition(", ")[2]] == label_of(example) for example in examples]
    solved = robust_hits([example.place for example in examples], hits)
    assert (len(examples), len(solved), round(100 * fmean(solved), 2)) == (size, sources, published)


def test_evaluate_scores_robustness_and_no_spans_on_arts(tagger, monkeypatch):
    entries = {
        "1_0": (PIZZA, "pizza", "positive", 4),
        "1_0_adv1": (TEA, "tae", "positive", 6),
        "2_0": (PIZZA, "wait", "negative", 28),
        "2_0_adv3": (BATTERY, "screen", "negative", 25),
    }
    data = {
        key: {"sentence": text, "term": term, "polarity": label, "id": key[:3], "from": start, "to": start + len(term)}
        for key, (text, term, label, start) in entries.items()
    }
    monkeypatch.setattr(named_sets, "fetch", lambda **_: json.dumps(data).encode())
    result = run_cli("evaluate", tagger, "--dataset", "arts-rest", "--json")
    [scores] = rows(result)
    assert (scores["accuracy"], scores["ars"], scores["intervals"]["ars"]) == (0.75, 0.5, [0, 1])
    assert "span_f1" not in scores
    assert "1 aspects taken from their offsets" in result.err
