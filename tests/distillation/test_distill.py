import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from datasets import Dataset
from helpers import (
    DOCUMENTS,
    HEAD_DOCUMENTS,
    ROOT,
    TRAINING_ROWS,
    Killed,
    assert_refused,
    kill_at,
    run_cli,
    write_jsonl,
)
from tiny_backbones import save_classifier
from torch.testing import assert_close
from transformers import TrainingArguments

import absc
from absc.distillation.agreement import compare
from absc.distillation.soft_targets import soft_rows, soften, tag_targets
from absc.distillation.student import keep_layers
from absc.distillation.teacher import Teacher
from absc.training import checkpoints
from absc_preprocessing.document_absc import Document

TEXTS = list(dict.fromkeys(row["text"] for row in [*DOCUMENTS, *TRAINING_ROWS]))[:20]


@pytest.fixture
def distill(backbone, tmp_path):
    def distill(teacher, *flags, texts=TEXTS, output="student"):
        reviews = write_jsonl(tmp_path / "reviews.jsonl", [{"review": text} for text in texts])
        files = ["--input_file", reviews, "--backbone", backbone("bert"), "--output_dir", tmp_path / output]
        return run_cli("distill", teacher, *files, "--num_train_epochs", 1, *flags)

    return distill


def test_the_teacher_itself_has_nothing_to_learn_from_its_answers(all_heads):
    """The loss is least where a model gives the targets' probabilities, so every target must stand in its place."""
    pipe = absc.load(all_heads)
    with torch.no_grad():  # which leaves it in doubt, so that hard targets would pull at it
        for name, weights in pipe.model.named_parameters():
            weights *= 0.3 if any(part in name for part in ("classifier", "tagger", "requests")) else 1
    texts = [row["text"] for row in HEAD_DOCUMENTS]
    answers = Teacher(pipe, ["price"]).read(texts)
    asked = [Document(text).asking(topics=[t[0] for t in a["topics"]]) for text, a in zip(texts, answers, strict=True)]
    rows = []
    for builder, answer in zip(
        pipe.processor.feature_builders(pipe.processor.parse_documents(asked)), answers, strict=True
    ):
        rows += soft_rows(builder, answer, ["tagger", "opinions", "topics", "requests"])
    batch = pipe.processor.collate(rows)
    assert all((batch[name][..., 0] >= 0).sum() > 3 for name in pipe.model.label_names)

    def steepest():
        loss = pipe.model(**batch).loss
        return max(gradient.abs().max() for gradient in torch.autograd.grad(loss, list(pipe.model.parameters())))

    assert steepest() < 1e-3
    for head in ("classifier", "tagger", "opinions.tagger", "opinions.classifier", "topics.classifier", "requests"):
        bias = pipe.model.get_submodule(head).bias.data
        bias[-1] += 1
        assert steepest() > 1e-2, head
        bias[-1] -= 1


def test_labelled_rows_cost_what_they_cost_in_any_training(all_heads):
    pipe = absc.load(all_heads)
    torch.nn.init.normal_(pipe.model.sir.embeddings.word_embeddings.weight)
    columns = pipe.processor.encode_documents(HEAD_DOCUMENTS, pipe.model.config, ["price", "food"])
    rows = Dataset.from_dict(dict(columns)).to_list()
    softened = [row | soften(row, pipe.model.config.num_labels) for row in rows]
    pipe.model.config.problem_type = "single_label_classification"
    expected, found = (pipe.model(**pipe.processor.collate(some)).losses for some in (rows, softened))
    assert len(expected) == 6
    assert_close(found, expected)


def test_a_student_has_every_head_no_parser_and_a_report(distill, all_heads, trainers, tmp_path):
    labelled = write_jsonl(tmp_path / "labelled.jsonl", DOCUMENTS[:2])
    scored = write_jsonl(tmp_path / "scored.jsonl", TRAINING_ROWS[:1])
    texts = [*TEXTS, TEXTS[0].upper(), " ".join(TEXTS), "x" * 5000]
    mix = ["--mix", f"{labelled},{scored}=0", "--mix_heads", f"{labelled}=classifier+topics"]
    result = distill(all_heads, "--layers", 1, "--topic", "price", *mix, texts=texts)
    assert "Left out: 1 repeats, and 1 that a set of --mix is scored on" in result.err
    report = json.loads(result.out)["distillation"]
    assert report["held_out_texts"] == 2
    assert {"span_f1", "triplet_f1", "topic_detection_f1"} <= report["agreement"].keys()
    assert min(report["texts_a_second"][model] for model in ("teacher", "student")) > 0

    student = absc.load(tmp_path / "student")
    config = student.model.config
    assert (config.opinions, config.requests, config.topics, len(student.model.sir.layers)) == (True, True, True, 1)
    assert not list((tmp_path / "student").glob("parser*"))
    assert student.processor.languages == ["en"]
    card = (tmp_path / "student" / "README.md").read_text()
    assert "whose answers are its labels" in card
    assert "| Layers | 1 |" in card
    assert 'pipe("Please add a dark mode.")' in card
    assert "| labelled.jsonl | 1 | classifier, topics |" in card
    labelled_rows = trainers[0].train_dataset[-2:]
    taught = {name for name in student.model.label_names[1:] for row in labelled_rows[name] for t in row if t[0] >= 0}
    assert (taught, list(map(len, labelled_rows["label"]))) == ({"topic_targets"}, [1, 2])


@pytest.mark.slow
def test_a_teacher_with_the_cross_attention_head_gets_a_student_with_the_bi_encoder(distill, trainers):
    result = distill(ROOT / "tests/fixtures/format-2/onepass-heads", "--max_steps", 1, texts=TEXTS[:10])
    assert result.code == 0, result.err
    config = trainers[0].model.config
    assert (config.topics, config.topic_head, config.requests) == (True, "bi_encoder", False)
    assert all(trainers[0].train_dataset["topic_targets"])


def test_each_word_that_spells_an_emoji_gets_its_own_tag():
    [parse] = absc.load_parser("blank:en")(["Tea 👎"])
    tags = [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert tag_targets(list(zip([(0, 3), (4, 5), (4, 5)], tags, strict=True)), parse) == tags


@pytest.mark.slow
def test_a_students_card_carries_the_terms_of_its_teachers_data(distill, tagger, tmp_path):
    teacher = shutil.copytree(tagger, tmp_path / "teacher")
    (teacher / "results.json").write_text(json.dumps({"dataset": "mix", "mix": {"aste_rest14": 2}}))
    assert distill(teacher).code == 0
    card = (tmp_path / "student" / "README.md").read_text()
    assert "non-commercial" in card.partition("The teacher learned from")[2]


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "rate"), [((), 1e-3), (("--new_learning_rate", 0.01), 0.01)])
def test_the_heads_learn_at_their_own_rate(distill, tagger, flags, rate):
    assert json.loads(distill(tagger, *flags).out)["hyperparameters"]["new_learning_rate"] == rate


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["stock", "textgt-linear"])
def test_a_teacher_without_heads_is_asked_about_noun_phrases(distill, trained, backbone, tmp_path, kind):
    labels = ["negative", "neutral", "positive"]
    teacher = save_classifier(backbone("bert"), tmp_path / "stock", labels) if kind == "stock" else trained(kind)
    result = distill(teacher, "--config_overrides", "g_token=cls")
    assert json.loads(result.out)["distillation"]["agreement"].keys() == {"accuracy"}
    assert absc.load(tmp_path / "student").model.tagger is None


@pytest.mark.slow
def test_a_stopped_run_goes_on_without_asking_the_teacher_again(distill, tagger, tmp_path, monkeypatch):
    flags = ["--save_steps", 1, "--per_device_train_batch_size", 6]
    assert distill(tagger, *flags).code == 0
    monkeypatch.setattr(Teacher, "read", lambda *_: pytest.fail("the answers are in the cache"))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, checkpoints, "seal", 2)
        distill(tagger, *flags, output="stopped")
    assert "Resuming from" in distill(tagger, *flags, output="stopped").err
    assert_close(*(absc.load(tmp_path / name).model.state_dict() for name in ("student", "stopped")))


def test_a_held_out_text_that_is_refused_is_left_out(all_heads, caplog):
    pipe = absc.load(all_heads)
    report = compare(pipe, pipe, [Document(TEXTS[0]), Document("好" * 700, place="line 2")], [])
    assert (report["held_out_texts"], report["agreement"]["accuracy"]) == (1, 1)
    assert "Left out line 2: no word fits" in caplog.text


def test_a_teacher_without_a_parser_is_asked_about_noun_phrases_too(backbone):
    text = "My sister put the phone on the table."
    for language, expected in {"en": {"sister", "phone", "table"}, "de": set()}.items():
        built = absc.from_backbone(
            backbone("bert"), "sir-onepass", None, f"blank:{language}", g_token="none", tagger=True
        )
        built[0].tagger.bias.data[0] = 100
        [answer] = Teacher(absc.AbscPipeline(*built), []).read([text])
        assert {text[slice(*span)] for span, _ in answer["aspects"]} == expected


@pytest.mark.slow
def test_reviews_in_another_language_than_the_teachers_get_a_warning(distill, tagger):
    texts = [f"Der Kellner war leider {number} Mal sehr unfreundlich." for number in range(10)]
    assert "in another language than the model's (en)" in distill(tagger, "--parser", "blank:de", texts=texts).err


def test_the_kept_layers_are_evenly_spaced(backbone):
    model, _ = absc.from_backbone(backbone("bert"), "sir-onepass", g_token="none")
    model.config.num_hidden_layers = 6
    deep = type(model)(model.config)
    weights = [layer.output.dense.weight for layer in deep.sir.layers]
    assert_close(
        [layer.output.dense.weight for layer in keep_layers(deep, 3).sir.layers], [weights[n] for n in (0, 2, 5)]
    )


@pytest.mark.slow
def test_mistakes_are_refused(distill, tagger):
    assert_refused(distill(tagger, texts=TEXTS[:3]), "3 different texts")
    assert_refused(distill(tagger, "--layers", 3), "Use 2 or fewer")
    assert_refused(distill(tagger, "--topic", "price"), "no topics head")
    assert_refused(distill(tagger, "--config_overrides", "topics=true"), "its teacher's heads")
    assert_refused(distill(tagger, "--config_overrides", "g_token=cls,daa=full"), "no parser")
    assert_refused(distill(tagger, "--parser", "en_core_web_sm"), "--parser blank:en")
    assert_refused(distill(tagger, "--eval_strategy", "epoch"), "Drop --eval_strategy")
    assert_refused(distill(tagger, "--backbone", tagger), "plain encoder")


def test_processes_share_the_labelling_and_neither_waits_while_there_is_work(all_heads, monkeypatch, tmp_path):
    """The first is held inside its first chunk until the second has read all the others."""
    monkeypatch.setenv("ABSC_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("absc.distillation.teacher.take_chunks", lambda texts: [[{"text": text}] for text in texts])
    first, second = (Teacher(absc.load(all_heads), []) for _ in range(2))
    began, others_are_done = threading.Event(), threading.Event()
    read_by_first, read_by_second = [], []

    def read_slowly(texts):
        read_by_first.extend(texts)
        began.set()
        assert others_are_done.wait(60)
        return texts

    def read_quickly(texts):
        read_by_second.extend(texts)
        if texts == ["c"]:
            others_are_done.set()
        return texts

    first.read_or_refuse, second.read_or_refuse = read_slowly, read_quickly
    with ThreadPoolExecutor() as pool:
        answers = pool.submit(list, first.answer(["a", "b", "c"]))
        assert began.wait(60)
        assert list(second.answer(["a", "b", "c"])) == answers.result() == [["a"], ["b"], ["c"]]
    assert (read_by_first, read_by_second) == (["a"], ["b", "c"])


@pytest.mark.slow
def test_no_process_waits_at_a_barrier_for_the_teacher(distill, all_heads, monkeypatch):
    monkeypatch.setattr(TrainingArguments, "main_process_first", lambda self: pytest.fail("the others would wait"))
    assert distill(all_heads, "--max_steps", 1).code == 0
