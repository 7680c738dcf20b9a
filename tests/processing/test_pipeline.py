import json
import shutil

import pytest
import spacy
from datasets import Dataset
from helpers import TRAINING_ROWS, rounded
from transformers import Trainer, TrainingArguments

import absc

TEA = {"text": "Decent tea.", "aspects": ["tea"]}
SCREEN = {"text": "Sharp screen, mushy keys.", "aspects": ["keys", "screen"]}


def assert_same_scores(first, second):
    assert first["scores"] == pytest.approx(second["scores"], abs=1e-5)


def test_results_come_in_the_order_asked(checkpoint):
    keys, screen = absc.load(checkpoint)(SCREEN)
    assert list(keys) == ["aspect", "start", "end", "label", "score", "scores", "windowed"]
    assert [(r["aspect"], r["start"], r["end"], r["windowed"]) for r in (keys, screen)] == [
        ("keys", 20, 24, False),
        ("screen", 6, 12, False),
    ]
    assert keys["score"] == keys["scores"][keys["label"]] == max(keys["scores"].values())
    assert sum(keys["scores"].values()) == pytest.approx(1)
    assert keys["scores"] != screen["scores"]


def test_a_prediction_depends_on_no_padding_neighbour_or_other_aspect(checkpoint):
    pipe = absc.load(checkpoint)
    review = {"text": "The long wait by the old door was cold. " * 34, "aspects": ["long wait by the old door"]}
    together = pipe([review, TEA, {"text": "Nothing asked.", "aspects": []}, SCREEN])
    assert [len(results) for results in together] == [1, 1, 0, 2]
    assert_same_scores(together[1][0], pipe(TEA)[0])
    assert_same_scores(together[3][1], pipe({**SCREEN, "aspects": ["screen"]})[0])
    assert_same_scores(together[0][0], pipe([TEA, review], batch_size=1)[1][0])


def test_a_long_text_is_windowed_and_keeps_its_offsets(checkpoint):
    text = "We sat there all day. " * 140 + "The hinge snapped."
    [result] = absc.load(checkpoint)({"text": text, "aspects": ["hinge"]})
    assert (result["start"], result["end"], result["windowed"]) == (3084, 3089, True)


def test_the_stock_trainer_tunes_it_and_a_reload_changes_nothing(checkpoint, tmp_path):
    pipe = absc.load(checkpoint)
    model, processor, before = pipe.model, pipe.processor, pipe(TEA)[0]
    data = Dataset.from_list(TRAINING_ROWS[:16]).map(
        lambda row: {**processor(row["text"], dict(row)), "label": model.config.label2id[row["label"]]}
    )
    arguments = TrainingArguments(tmp_path, max_steps=2, learning_rate=1e-2, save_strategy="no", use_cpu=True)
    trainer = Trainer(model, arguments, processor.collate, data, processing_class=processor)
    trainer.train()
    trainer.save_model()
    after = absc.AbscPipeline(model, processor)(TEA)[0]
    assert after["scores"] != pytest.approx(before["scores"], abs=1e-4)
    assert_same_scores(absc.load(tmp_path)(TEA)[0], after)


def test_the_checkpoints_own_parser_is_used(trained, monkeypatch):
    expected = absc.load(trained("sir"))(SCREEN)
    monkeypatch.setattr(spacy, "load", lambda *_, **__: spacy.blank("en"))
    assert absc.load(trained("sir"))(SCREEN) == expected
    assert "MIT" in (trained("sir") / "PARSER_LICENSE.txt").read_text()


def test_several_mentions_are_reported_as_spans(trained):
    [result] = absc.load(trained("sir"))({"text": "Tea, more tea.", "aspects": [{"spans": [[10, 13], [0, 3]]}]})
    assert (result["aspect"], result["start"], result["end"], result["spans"]) == ("Tea", 0, 3, [[0, 3], [10, 13]])


def test_generators_and_datasets_stream_in_order(trained):
    pipe = absc.load(trained("sir"))
    requests = [{"text": f"{'so ' * (n % 7)}good tea", "aspects": ["tea"]} for n in range(300)]
    for source in (iter(requests), Dataset.from_list(requests)):
        assert [result["start"] for [result] in pipe(source)] == [3 * (n % 7) + 5 for n in range(300)]
    assert pipe([]) == []
    with pytest.raises(ValueError, match="Text 300: the aspect 'price'"):
        pipe([*requests, {"text": "Cost me a fortune.", "aspects": ["price"]}])
    with pytest.raises(ValueError, match="Give a text and its aspects"):
        pipe({"sentence": "Good tea."})


def test_another_models_processor_is_refused(trained):
    with pytest.raises(ValueError, match="same checkpoint"):
        absc.AbscPipeline(absc.load(trained("sir")).model, absc.load(trained("baseline")).processor)


@pytest.mark.parametrize("file", ["config.json", "processor_config.json"])
def test_a_newer_format_is_refused(checkpoint, tmp_path, file):
    copy = shutil.copytree(checkpoint, tmp_path / "copy", ignore=shutil.ignore_patterns("checkpoint-*"))
    (copy / file).write_text(json.dumps({**json.loads((copy / file).read_text()), "format_version": 99}))
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        absc.load(copy)


def test_aspects_and_topics_may_be_named_once_for_a_whole_list(all_heads):
    pipe = absc.load(all_heads)
    texts = ["Great Tea, slow lift.", "The team left.", {"text": "Good tea and cake.", "aspects": ["cake"]}]
    found = pipe(texts, aspects=["lift", "tea"])
    assert [[result["aspect"] for result in results] for results in found] == [["lift", "Tea"], [], ["cake"]]
    asked = [{"text": text, "topics": ["price", "food"]} for text in texts[:2]]
    assert pipe(texts[:2], topics=["price", "food"]) == pipe(asked)
    with pytest.raises(ValueError, match="'lift' is not in the text"):
        pipe(texts[1], aspects=["lift"])
    for keywords in ({"aspects": [{"start": 0, "end": 3}]}, {"aspects": 3}, {"topics": [" "]}, {"errors": "ignore"}):
        with pytest.raises(ValueError, match=next(iter(keywords)).removesuffix("s")):
            pipe(texts, **{"errors": "return"} | keywords)


def test_on_request_a_bad_text_gets_an_error_and_the_others_their_answers(tagger):
    pipe = absc.load(tagger)
    good = ["Great tea.", {"text": "Poor battery life.", "aspects": ["battery"]}]
    blank, first, missing, nothing, second = pipe(
        [" ", good[0], {"text": "Hi.", "aspects": ["tea"]}, None, good[1]], errors="return"
    )
    assert [first, second] == rounded(pipe(good))
    assert blank == pipe(" ", errors="return") == {"error": "the text is ' '. Give a string with at least one word."}
    assert ("'tea' is not in the text" in missing["error"], "None" in nothing["error"]) == (True, True)
    with pytest.raises(ValueError, match="no topics head"):
        pipe(good, topics="price", errors="return")
