"""Fine-tuning a checkpoint on a few corrections."""

import json

import pandas as pd
import pytest
from helpers import DOCUMENTS, ROOT, Killed, assert_refused, kill_at, run_cli, write_jsonl
from openpyxl import load_workbook
from transformers import Trainer

import absc
from absc.data.named_sets import read_split
from absc.evaluation.corrections import count_followed
from absc.training import corrections
from absc.training.config import TrainConfig
from absc.training.correcting import list_harms
from absc.training.own_answers import add_topics, fill_in, find_aspects, without_rejected
from absc.training.run import complete_config
from absc_preprocessing.document_absc import describe_document, read_document
from absc_preprocessing.errors_absc import InputError

CRASHES, PIZZA = (row["text"] for row in DOCUMENTS[:2])


@pytest.fixture
def correct(all_heads, tmp_path, monkeypatch):
    """Trains on some rows, with the texts that the model knows by heart as the others."""
    monkeypatch.setattr("absc.training.correcting.OTHER_TEXTS", 32)
    others = [{"review": f"{DOCUMENTS[number % 5]['text']} {number}"} for number in range(40)]
    write_jsonl(tmp_path / "others", [row for row in others if PIZZA not in row["review"]])

    def correct(rows, *flags, checkpoint=all_heads):
        file = write_jsonl(tmp_path / "rows", rows)
        others = [] if "--no-corrections" in flags else ["--other_texts", tmp_path / "others"]
        files = ["--backbone", checkpoint, "--train_file", file, "--output_dir", tmp_path / "out", *others]
        return run_cli("train", *files, "--save_strategy", "epoch", *flags)

    return correct


def said(folder, text):
    return [(result["aspect"], result["label"]) for result in absc.load(folder)(text)]


def about_pizza(**fields):
    return [{"text": PIZZA + " a" * number, **fields} for number in range(10)]


@pytest.mark.slow
def test_a_correction_is_learned_and_unmarked_words_keep_their_answers(correct, tmp_path):
    rows = about_pizza(aspect="pizza", label="negative")
    flags = ["--learning_rate", 0.01, "--max_steps", 60, "--save_strategy", "no", "--select_on", "last", "--hold_out"]
    result = correct(rows, *flags)
    figures = json.loads(result.out)["corrections"]
    assert [(figures[side]["right"], figures[side]["held_out"]) for side in ("before", "after")] == [(0, 2), (2, 2)]
    assert "gets right: 0 -> 2 of 2" in result.err
    assert said(tmp_path / "out", PIZZA) == [("pizza", "negative"), ("wait", "negative")]
    assert said(tmp_path / "out", CRASHES) == [("Crashes", "negative"), ("camera", "positive")]

    assert "corrections" not in json.loads(correct(rows, *flags, "--no-corrections", "--overwrite_output_dir").out)
    assert ("wait", "negative") not in said(tmp_path / "out", PIZZA)


@pytest.mark.slow
def test_a_rejected_aspect_is_no_longer_found(correct, tmp_path):
    result = correct(
        about_pizza(not_aspects=["wait"]), "--learning_rate", 0.01, "--max_steps", 60, "--save_strategy", "no"
    )
    assert "gets right: 0 -> 2 of 2" in result.err
    assert "wait" not in dict(said(tmp_path / "out", PIZZA))
    assert said(tmp_path / "out", PIZZA)[0] == ("pizza", "positive")


@pytest.mark.slow
def test_a_model_that_got_worse_ends_with_a_warning(correct):
    result = correct(about_pizza(aspect="pizza", label="positive"), "--learning_rate", 3, "--warmup_steps", 0)
    assert "warning: The model may have got worse: it finds" in result.err
    assert json.loads(result.out)["corrections"]["warnings"]


def test_each_kind_of_harm_is_named():
    before = {"right": 5, "aspects": 100, "shares": {"negative": 0.4, "positive": 0.6}}
    after = {"right": 4, "aspects": 89, "shares": {"negative": 0.55, "positive": 0.45}}
    assert list_harms(before, after, True) == [
        "it gets 4 held-out corrections right, and got 5",
        "it finds 89 aspects in other texts, and found 100",
        "it calls 55% of the aspects in other texts negative, and did so for 40%",
    ]
    assert list_harms(before, before | {"aspects": 109}, True) == []


@pytest.mark.slow
def test_one_sided_corrections_are_held_by_the_sample_only_on_request(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("absc.training.correcting.OTHER_TEXTS", 40)
    file = write_jsonl(tmp_path / "rows", about_pizza(aspect="pizza", label="negative"))
    settings = {"backbone": trained("sir"), "train_file": file, "output_dir": tmp_path / "out"}
    with pytest.raises(InputError, match="100% of the corrections are negative"):
        absc.train(**settings)
    record = absc.train(**settings, other_texts="sample")
    assert (record["hyperparameters"]["epochs"], record["corrections"]["other_texts"]) == (1, 10)
    assert record["hyperparameters"]["learning_rate"] < 1.5e-4
    assert record["corrections"]["before"]["aspects"] >= 10


@pytest.mark.slow
def test_only_a_small_file_for_the_same_model_is_taken_for_corrections(
    all_heads, tagger, backbone, tmp_path, monkeypatch
):
    def is_taken(rows, **settings):
        files = {
            "backbone": all_heads,
            "train_file": write_jsonl(tmp_path / "rows", rows),
            "output_dir": tmp_path / "out",
        }
        config = TrainConfig.from_settings(files | settings)
        complete_config(config)
        return bool(config.corrections)

    monkeypatch.setattr(corrections, "MOST_ROWS", 5)
    rows = about_pizza(aspect="pizza", label="NEG")
    sheet = [row | {"model_label": "positive", "kind": "aspect", "source_row": 1} for row in rows]
    assert [is_taken(rows[:5]), is_taken(rows, corrections=True), is_taken(sheet)] == [True] * 3
    assert is_taken([*rows[:4], rows[4] | {"label": "negitive"}], skip_bad_rows=True)
    assert is_taken([row | {"label": "poor"} for row in sheet])
    assert not is_taken(rows)
    assert not is_taken([row | {"label": "poor"} for row in rows[:5]])
    assert not is_taken(rows[:5], backbone=backbone("bert"))
    assert not is_taken(rows[:5], backbone=tagger, config_overrides="topics=true")
    assert not is_taken(rows[:5], extra_data=["sample"])
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "unfinished.json").write_text('{"command": "train"}')  # as a release without them left it
    assert not is_taken(rows[:5])


@pytest.mark.slow
def test_a_checked_workbook_is_trained_on_with_its_predictions_as_the_other_texts(all_heads, tmp_path, monkeypatch):
    monkeypatch.setattr("absc.training.correcting.OTHER_TEXTS", 40)
    reviews = pd.DataFrame({"text": [f"{PIZZA} {number}" for number in range(30)]})
    absc.predict(all_heads, reviews).to_csv(tmp_path / "found.csv", index=False)
    sheet = tmp_path / "check.xlsx"
    run_cli("review", tmp_path / "found.csv", "--output_file", sheet, "--rows", 6)
    book = load_workbook(sheet)
    for row in range(2, 8):
        book.active.cell(row, 5, "negative" if row % 3 else "not an aspect")
    book.save(sheet)
    files = ["--train_file", sheet, "--other_texts", tmp_path / "found.csv", "--output_dir", tmp_path / "out"]
    result = run_cli("train", "--backbone", all_heads, *files)
    own = 30 - len({cell.value for cell in book.active["J"][1:]})
    assert f"Other texts: {own} of your own, and {40 - own} of the sample" in result.err
    assert json.loads(result.out)["corrections"]["other_texts"] == round(own / 4)


@pytest.mark.slow
def test_a_killed_run_resumes_with_the_same_other_texts_and_still_compares(correct, monkeypatch, tmp_path):
    arguments = (
        about_pizza(aspect="pizza", label="negative"),
        "--max_steps=3",
        "--save_strategy=steps",
        "--save_steps=2",
    )
    with monkeypatch.context() as patch:
        kill_at(patch, Trainer, "training_step", 3)
        with pytest.raises(Killed):
            correct(*arguments)
    others = tmp_path / "others"
    original = others.read_text()
    others.write_text(original.replace('"review": "', '"review": "Well. '))
    assert_refused(correct(*arguments), "unfinished run that differs in", "data")
    others.write_text(original)
    result = correct(*arguments)
    assert "Resuming from" in result.err
    assert json.loads(result.out)["corrections"]["before"]["held_out"] == 2


def test_mistakes_are_named(correct, backbone, tmp_path):
    rows = about_pizza(aspect="pizza", label="negative")
    assert_refused(correct(rows, checkpoint=backbone("bert")), "Corrections need a checkpoint")
    assert_refused(correct(about_pizza(aspect="pizza", label="poor")), "among the checkpoint's classes")
    assert_refused(correct(rows, "--no-corrections", "--other_texts", "x"), "Drop one")
    assert_refused(correct(rows, "--other_texts", tmp_path / "rows"), "has 0 texts beside the labelled ones")


def test_the_models_answer_fills_in_what_a_correction_leaves_open():
    answer = read_document(DOCUMENTS[1])
    assert fill_in(read_document({"text": PIZZA}), answer)[1:3] == answer[1:3]
    corrected = read_document({"text": PIZZA, "aspects": [{"aspect": "pizza", "label": "negative"}], "complete": []})
    filled = describe_document(fill_in(corrected, answer))
    assert [(aspect["aspect"], aspect["label"]) for aspect in filled["aspects"]] == [
        ("pizza", "negative"),
        ("wait", "negative"),
    ]
    assert [(opinion["text"], opinion["label"]) for opinion in filled["opinions"]] == [
        ("great", None),
        ("long", "negative"),
    ]
    rejected = fill_in(read_document({"text": PIZZA, "not_aspects": ["pizza"]}), answer)
    assert ([opinion.aspects for opinion in rejected.opinions], "opinions" in rejected.complete) == ([(0,)], False)


def test_an_own_answer_that_has_rejected_words_is_left_out():
    answers = [read_document(row) for row in DOCUMENTS[:2]]
    rejected = read_document({"text": "Long Wait.", "not_aspects": ["Wait"]})
    confirmed = read_document({"text": "A wait.", "aspects": ["wait"]})
    assert without_rejected(answers, [rejected]) == answers[:1]
    assert without_rejected(answers, [rejected, confirmed]) == answers


def test_every_kind_of_mark_is_scored(all_heads):
    wrong = {"text": CRASHES, "not_opinions": ["Crashes"], "topics": [{"topic": "stability", "mentioned": False}]}
    pipe = absc.load(all_heads)
    assert count_followed(pipe, [read_document(DOCUMENTS[0])]) == (3, 3)
    assert count_followed(pipe, [read_document(wrong)]) == (0, 2)


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        ({}, True),
        ({"aspects": [{"aspect": "timer", "label": "negative"}]}, True),
        ({"aspects": [{"aspect": "timer", "label": "positive"}]}, False),
        ({"opinions": [{"text": "Please add", "label": "negative"}]}, True),
        ({"opinions": [{"text": "Please add", "label": "POS"}]}, False),
        ({"opinions": [{"text": "Please add", "request": False}]}, False),
    ],
)
def test_a_request_is_kept_unless_the_correction_denies_it(correction, expected):
    row = {"text": "Please add a timer."}
    opinion = {"text": "Please add", "label": "neutral", "aspects": [0], "request": True}
    answer = read_document(row | {"aspects": [{"aspect": "timer", "label": "neutral"}], "opinions": [opinion]})
    assert [opinion.request for opinion in fill_in(read_document(row | correction), answer).opinions] == [expected]


def test_an_earlier_checkpoint_answers_the_samples_verdicts_of_emoji_alone():
    pipe = absc.load(ROOT / "tests" / "fixtures" / "format-2" / "onepass-heads")
    verdicts = [one for one in read_split("sample", "train").documents if not any(map(str.isalnum, one.text))]
    answers = add_topics(pipe, [answer for answer in find_aspects(pipe, verdicts) if answer.complete], [])
    assert answers
    assert all(answer.topics and not any(opinion.request for opinion in answer.opinions) for answer in answers)
