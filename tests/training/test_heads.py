"""The one-pass model's heads in training: their loss and metrics under both Trainers, and what they learn."""

import json
import random
from functools import partial
from itertools import permutations, product

import numpy as np
import pytest
import torch
from datasets import Dataset
from helpers import DOCUMENTS, HEAD_DOCUMENTS, assert_refused, document, run_cli, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

import absc
from absc.evaluation.metrics import compute_metrics

HEAD_LAYERS = ("tagger", "opinions.tagger", "opinions.classifier", "topics.classifier", "requests")
HEAD_METRICS = ("tag_f1", "opinion_tag_f1", "pair_f1", "topic_f1", "request_f1")
THINGS = ("pizza", "soup", "staff", "bed", "screen")
OPINIONS = [("positive", "great"), ("positive", "good"), ("negative", "bad"), ("negative", "poor")]
PRICES = {"cheap": "positive", "expensive": "negative", "late": None, "new": None}  # two of which are no price
TEMPLATES = ("The {0} was {1}, and the {2} was {3}. It was {4}.", "It was {4}, with a {1} {0} and a {3} {2}.")


def make_trainer(kind, pipe, folder, documents=HEAD_DOCUMENTS, compute_loss_func=None, **settings):
    """A Trainer of either class, with the documents' rows for training and for evaluation."""
    model, processor = pipe.model, pipe.processor
    rows = Dataset.from_dict(dict(processor.encode_documents(documents, model.config)))
    options = {"compute_loss_func": compute_loss_func, "processing_class": processor}
    if kind is Trainer:
        settings["label_names"] = model.label_names
        options["compute_metrics"] = partial(compute_metrics, config=model.config)
    settings |= {"max_steps": 1, "optim": "sgd", "learning_rate": 0.1, "save_strategy": "no", "use_cpu": True}
    return kind(model, TrainingArguments(folder, **settings), processor.collate, rows, rows, **options)


def own_loss(outputs, labels, num_items_in_batch=None):
    return torch.nn.functional.cross_entropy(outputs.logits.flatten(0, 1), labels.flatten())


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Trainer, {"label_smoothing_factor": 0.1}),
        (Trainer, {"compute_loss_func": own_loss}),
        (absc.AbscTrainer, {"compute_loss_func": own_loss}),
    ],
)
def test_a_loss_that_would_leave_the_heads_out_is_refused(all_heads, tmp_path, kind, settings):
    with pytest.raises(ValueError, match=r"heads would learn nothing.*absc\.AbscTrainer"):
        make_trainer(kind, absc.load(all_heads), tmp_path, **settings).train()


def test_label_smoothing_changes_the_classifiers_step_and_leaves_the_heads_theirs(all_heads, tmp_path):
    def step(kind, **settings):
        pipe = absc.load(all_heads)
        torch.manual_seed(0)
        layers = {name: pipe.model.get_submodule(name).weight for name in ("classifier", *HEAD_LAYERS)}
        for weight in layers.values():  # so that each has something to learn
            torch.nn.init.normal_(weight, std=0.02)
        before = {name: weight.detach().clone() for name, weight in layers.items()}
        pipe.model.dropout.p = pipe.model.opinions.dropout.p = pipe.model.topics.dropout.p = 0
        make_trainer(kind, pipe, tmp_path, max_grad_norm=0, **settings).train()
        return {name: weight.detach() - before[name] for name, weight in layers.items()}

    stock, smoothed = step(Trainer), step(absc.AbscTrainer, label_smoothing_factor=0.2)
    assert (smoothed.pop("classifier") - stock.pop("classifier")).abs().max() > 1e-3
    assert all(change.abs().max() > 1e-3 for change in smoothed.values())
    assert_close(smoothed, stock)


@pytest.mark.parametrize("kind", [Trainer, absc.AbscTrainer])
def test_evaluation_scores_every_aspect_and_every_head(all_heads, tmp_path, kind):
    """The model knows the documents by heart. The short last batch has one row, with two aspects and a wrong label."""
    crashes, pizza, *others = HEAD_DOCUMENTS
    relabelled = document(
        pizza["text"], {"pizza": ("positive", "great"), "wait": ("positive", "long")}, food="negative"
    )
    documents = [crashes, pizza, *others[1:], crashes, relabelled]
    trainer = make_trainer(kind, absc.load(all_heads), tmp_path, documents, per_device_eval_batch_size=3)
    found = trainer.predict(trainer.eval_dataset)
    assert np.sum(found.label_ids[0] != -100) == 7
    assert {name: found.metrics[f"test_{name}"] for name in ("accuracy", *HEAD_METRICS)} == pytest.approx(
        {"accuracy": 6 / 7, "tag_f1": 1, "opinion_tag_f1": 1, "pair_f1": 9 / 10, "topic_f1": 4 / 5, "request_f1": 1}
    )


def test_a_head_without_targets_gets_no_score(all_heads, tmp_path):
    rows = [{"text": row["text"], "aspects": row["aspects"]} for row in DOCUMENTS]
    scores = make_trainer(absc.AbscTrainer, absc.load(all_heads), tmp_path, rows).evaluate()
    assert [name for name in HEAD_METRICS if f"eval_{name}" in scores] == ["tag_f1"]


def test_rows_that_lack_one_heads_columns_leave_the_other_scores_their_names(all_heads, tmp_path):
    trainer = make_trainer(absc.AbscTrainer, absc.load(all_heads), tmp_path)
    rows, whole = trainer.eval_dataset, trainer.evaluate()
    scores = trainer.evaluate(rows.remove_columns([name for name in rows.column_names if name.startswith("topic_")]))
    expected = {name: whole[f"eval_{name}"] for name in HEAD_METRICS if name != "topic_f1"}
    assert {name: scores[f"eval_{name}"] for name in HEAD_METRICS if f"eval_{name}" in scores} == expected


def test_a_metric_that_the_model_or_the_validation_data_lacks_is_refused(backbone, train_file, tmp_path):
    flags = ["train", "--model", "sir-onepass", "--backbone", backbone("bert"), "--output_dir", tmp_path / "out"]
    flags += ["--train_file", write_jsonl(tmp_path / "rows", DOCUMENTS), "--validation_file", train_file]
    flags += ["--labels", "negative,neutral,positive", "--config_overrides", "topics=true", "--metric_for_best_model"]
    assert_refused(run_cli(*flags, "tag_f1"), "'tag_f1' is not measured", "loss, topic_f1")
    assert_refused(run_cli(*flags, "topic_f1"), "the validation data has no labels for that head")


def test_the_cross_attention_head_still_learns_and_is_saved_in_its_own_format(backbone, tmp_path):
    torch.manual_seed(0)
    settings = {"g_token": "none", "topics": True, "topic_head": "cross_attention"}
    model, processor = absc.from_backbone(backbone("bert"), "sir-onepass", **settings)
    columns = processor.encode_documents(DOCUMENTS[2:4], model.config, ["price", "food"])
    batch, optimizer = (
        processor.collate(list(Dataset.from_dict(dict(columns)))),
        torch.optim.Adam(model.parameters(), 0.01),
    )
    for _ in range(60):
        optimizer.zero_grad()
        model.eval()(**batch).loss.backward()
        optimizer.step()
    absc.AbscPipeline(model, processor).save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1
    answers = absc.load(tmp_path)([row["text"] for row in DOCUMENTS[2:4]], topics=["price", "food"])
    assert [price["label"] for price, _ in answers] == ["negative", "positive"]
    assert all(price["mentioned"] > 0.5 > food["mentioned"] for price, food in answers)


def list_reviews():
    """Every review of a small grammar. Each judges two things, and half of them the price too."""
    parts = product(TEMPLATES, permutations(THINGS, 2), permutations(OPINIONS, 2), PRICES.items())
    for template, (one, other), (first, second), (word, label) in parts:
        text, aspects = template.format(one, first[1], other, second[1], word), {one: first, other: second}
        yield document(text, aspects, {word: label}, price=label) if label else document(text, aspects)


@pytest.fixture(scope="module")
def learned(backbone, tmp_path_factory):
    """The folder of a run on the grammar's reviews, whose three splits share no text."""
    folder = tmp_path_factory.mktemp("grammar")
    reviews = random.Random(0).sample(list(list_reviews()), 300)
    flags = ["--model", "sir-onepass", "--backbone", backbone("roberta"), "--output_dir", folder / "model"]
    for split, rows in {"train": reviews[:240], "validation": reviews[240:260], "test": reviews[260:]}.items():
        flags += [f"--{split}_file", write_jsonl(folder / f"{split}.jsonl", rows)]
    flags += ["--config_overrides", "opinions=true,topics=true,hidden_dropout_prob=0,attention_probs_dropout_prob=0"]
    flags += ["--learning_rate", 0.012, "--max_steps", 240, "--eval_steps", 48, "--save_total_limit", 5]
    result = run_cli("train", *flags, "--metric_for_best_model", "topic_f1")
    assert result.code == 0, result.err
    return folder / "model"


@pytest.mark.slow
def test_the_heads_learn_what_holds_for_texts_that_they_did_not_see(learned):
    scores = absc.evaluate(learned / "checkpoint-240", test_file=learned.parent / "test.jsonl")
    names = ("accuracy", "span_f1", "triplet_f1", "topic_accuracy", "topic_detection_f1")
    assert {name: scores[name] for name in names if scores[name] < 0.85} == {}


@pytest.mark.slow
def test_a_heads_metric_chooses_the_checkpoint(learned):
    state = json.loads((learned / "checkpoint-240" / "trainer_state.json").read_text())
    scores = {entry["step"]: entry["eval_topic_f1"] for entry in state["log_history"] if "eval_topic_f1" in entry}
    best = max(scores, key=scores.get)
    assert scores[48] < scores[best] == state["best_metric"]
    assert_close(*(load_file(path / "model.safetensors") for path in (learned, learned / f"checkpoint-{best}")))
