import json
from types import SimpleNamespace

import pytest
import torch
from helpers import run_cli
from safetensors.torch import load_file
from transformers import Trainer

from absc.optimization import Loss, balanced_weights
from absc.recipes import SHIPPED


@pytest.fixture
def trainers(monkeypatch):
    """Every Trainer that trains during the test."""
    seen, train = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda self, *args: seen.append(self) or train(self, *args))
    return seen


@pytest.mark.parametrize("name", SHIPPED)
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
    assert (trainer.compute_loss_func.weights is not None) == (bert or "rest14" in name)
    optimizer = trainer.optimizer.optimizer
    assert type(optimizer) is (torch.optim.AdamW if bert else torch.optim.Adam)
    groups = {
        id(p): (group["initial_lr"], group["weight_decay"]) for group in optimizer.param_groups for p in group["params"]
    }
    for parameter_name, parameter in trainer.model.named_parameters():
        rate, decay = (2e-5, 0.01) if ".backbone." in parameter_name else (1e-3, 1e-4)
        assert groups[id(parameter)] == (rate, decay if parameter.dim() > 1 else 0), parameter_name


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
    loss = Loss(weights=balanced_weights(labels.tolist(), 3))(SimpleNamespace(logits=logits), labels)
    assert loss.item() == pytest.approx((each[:3].mean() + each[3]).item() / 2)
