import json
import re
from types import SimpleNamespace

import pytest
import torch
from helpers import TRAINING_ROWS, assert_refused, run_cli, write_jsonl
from safetensors.torch import load_file

from absc.training.optimization import balanced_weights
from absc.utils.sources import RECIPES
from modeling_sir_absc.loss_sir_absc import classifier_loss


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RECIPES if name.startswith("textgt")])
def test_a_shipped_recipe_runs_with_its_own_optimizer(name, backbone, vectors_file, train_file, tmp_path, trainers):
    bert = name.endswith("bert")
    weights = ["--backbone", backbone("bert")] if bert else ["--vectors", vectors_file]
    flags = ["--train_file", train_file, "--max_steps", 1, "--config_overrides", "conv=gcn", "--output_dir", tmp_path]
    result = run_cli("train", name, *weights, *flags)
    assert result.code == 0, result.err
    assert json.loads(result.out)["variant"] == f"{name},conv=gcn"

    [trainer] = trainers
    depths = {"rest14": (8, 4), "laptop14": (5, 3), "twitter": (4, 7), "rest16": (None, 4)}[name.split("-")[1]]
    assert (trainer.model.config.num_hidden_layers, trainer.model.config.conv) == (depths[bert], "gcn")
    assert ("class_weights" in trainer._loss_options) == (bert or "rest14" in name)
    optimizer = trainer.optimizer.optimizer
    assert type(optimizer) is (torch.optim.AdamW if bert else torch.optim.Adam)
    groups = {
        id(p): (group["initial_lr"], group["weight_decay"]) for group in optimizer.param_groups for p in group["params"]
    }
    new_rate = 1e-4 if bert else 1e-3
    for parameter_name, parameter in trainer.model.named_parameters():
        rate, decay = (2e-5, 0.01) if ".backbone." in parameter_name else (new_rate, 1e-4)
        assert groups[id(parameter)] == (rate, decay if parameter.dim() > 1 else 0), parameter_name


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sir", "baseline", "textgt"])
def test_the_backbone_and_the_new_layers_learn_at_their_own_rates(model, backbone, train_file, tmp_path):
    flags = ["--model", model, "--backbone", backbone("bert"), "--train_file", train_file, "--select_on", "last"]
    flags += ["--max_steps", 1, "--warmup_steps", 0, "--balanced_loss"]
    for rate in (0, 0.1):
        assert run_cli("train", *flags, "--new_learning_rate", rate, "--output_dir", tmp_path / str(rate)).code == 0
    still, moved = (load_file(tmp_path / name / "model.safetensors") for name in ("0", "0.1"))
    changed = {name for name in still if not torch.equal(still[name], moved[name])}
    assert "classifier.weight" in changed
    assert not any("word_embeddings" in name or "intermediate" in name for name in changed)


def test_the_balanced_loss_weighs_each_class_alike():
    labels, logits = torch.tensor([0, 0, 0, 2]), torch.tensor([[2.0, 0, 1], [0, 1, 0], [1, 1, 3], [0, 2, 1]])
    each = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
    config = SimpleNamespace(problem_type=None, num_labels=3)
    loss = classifier_loss(logits, labels, config, {"class_weights": balanced_weights(labels.tolist(), 3)})
    assert loss.item() == pytest.approx((each[:3].mean() + each[3]).item() / 2)


@pytest.mark.parametrize(("model", "family"), [("sir", "roberta"), ("textgt", "modernbert")])
def test_the_rate_falls_from_layer_to_layer_but_not_for_new_ones(
    model, family, backbone, train_file, tmp_path, trainers
):
    flags = ["--model", model, "--backbone", backbone(family), "--train_file", train_file, "--max_steps", 1]
    flags += ["--learning_rate", 0.008, "--new_learning_rate", 0.01, "--layer_decay", 0.5, "--output_dir", tmp_path]
    assert json.loads(run_cli("train", *flags).out)["hyperparameters"]["layer_decay"] == 0.5
    [trainer] = trainers
    rates = {id(p): group["initial_lr"] for group in trainer.optimizer.param_groups for p in group["params"]}

    def rates_of(pattern):
        return {rates[id(p)] for name, p in trainer.model.named_parameters() if re.search(pattern, name)}

    assert [rates_of(rf"layers?\.{n}\.(intermediate|mlp)") for n in (1, 0)] == [{0.008}, {0.004}]
    assert rates_of(r"(word|tok)_embeddings") == {0.002}
    assert rates_of(r"classifier|relation|radius|blocks") == {0.01}


@pytest.mark.slow
def test_the_saved_weights_are_the_mean_of_the_last_checkpoints(backbone, train_file, tmp_path):
    flags = ["train", "--backbone", backbone("bert"), "--train_file", train_file, "--max_steps", 4, "--save_steps", 1]
    flags += ["--learning_rate", 0.01, "--average_last", 3, "--output_dir", tmp_path]
    assert_refused(run_cli(*flags), "--select_on last")
    names = json.loads(run_cli(*flags, "--select_on", "last").out)["averaged"]
    assert names == ["checkpoint-2", "checkpoint-3", "checkpoint-4"]
    mean, *parts = (load_file(tmp_path / name / "model.safetensors") for name in ("", *names))
    torch.testing.assert_close(mean, {name: sum(part[name] for part in parts) / 3 for name in mean})
    assert not torch.allclose(mean["classifier.weight"], parts[-1]["classifier.weight"])
    assert "mean of the last 3" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("tuning", [[], ["--skip_test"]])
def test_extra_data_brings_no_text_that_the_run_has(backbone, tmp_path, trainers, tuning):
    texts = list({row["text"]: row for row in TRAINING_ROWS}.values())
    parts = {
        "train": texts[:20],
        "validation": texts[20:23],
        "test": texts[23:26],
        "a": texts[18:30],
        "b": texts[28:33],
    }
    parts["a"] = [{**row, "text": row["text"] + " '' -RRB-"} for row in parts["a"]]
    files = {name: write_jsonl(tmp_path / f"{name}.jsonl", rows) for name, rows in parts.items()}
    flags = [part for name in ("train", "validation", "test") for part in (f"--{name}_file", files[name])]
    flags += ["--backbone", backbone("bert"), "--extra_data", files["a"], files["b"], "--max_steps", 1, *tuning]
    flags += ["--labels", "negative,neutral,positive"]
    result = run_cli("train", *flags, "--output_dir", tmp_path / "out")
    assert json.loads(result.out)["extra_data"] == ["a.jsonl", "b.jsonl"]
    assert len(trainers[0].train_dataset) == 20 + 4 + 3
    assert "a.jsonl: 4 examples added, 8 left out" in result.err
    assert "training used" not in result.err
    assert "train.jsonl; a.jsonl; b.jsonl" in (tmp_path / "out" / "README.md").read_text()


def test_the_recommended_recipe_adds_joined_texts_from_the_training_split_alone(backbone, tmp_path, trainers):
    words = ["tea", "cake", "soup", "wine", "bread", "fish", "rice"]
    rows = [
        {"text": f"The {word} was fine.", "aspect": word, "label": ("negative", "positive")[number % 2]}
        for number, word in enumerate(words)
    ]
    flags = [
        "--train_file",
        write_jsonl(tmp_path / "train.jsonl", rows[:5]),
        "--max_steps",
        1,
        "--eval_strategy",
        "epoch",
    ]
    flags += ["--validation_file", write_jsonl(tmp_path / "validation.jsonl", rows[5:]), "--backbone", backbone("bert")]
    result = run_cli("train", "recommended", *flags, "--output_dir", tmp_path / "out")
    assert json.loads(result.out)["hyperparameters"]["join"] == 2
    trainer, labels = trainers[0], {}
    assert len(trainer.eval_dataset) == 2
    assert [len(row["label"]) for row in trainer.train_dataset] == [1] * 5 + [2] * 2  # the odd one out is not repeated
    for row in trainer.train_dataset:
        for distances, label in zip(row["distances"], row["label"], strict=True):
            subwords = tuple(subword for subword, d in zip(row["input_ids"], distances, strict=True) if d == 0)
            labels.setdefault(subwords, set()).add(label)
    assert list(labels.values()) == [{0}, {1}, {0}, {1}, {0}]
