import json
import shutil

import pytest
import torch
from datasets import Dataset
from helpers import Killed, assert_refused, kill_at, run_cli
from peft import LoraConfig, PeftModel, get_peft_model
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification, TrainingArguments

import absc
from absc.models.adapters import describe_base
from absc.training import checkpoints
from absc_preprocessing.errors_absc import InputError

TEXTS, ASPECTS = ["Good tea, and a bad cake.", "The lift was slow."], ["tea", "lift"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "name", "settings", "options"),
    [
        ("roberta", "sir", {}, {"task_type": "SEQ_CLS"}),
        ("distilbert", "sir", {}, {"target_modules": ["key"], "modules_to_save": ["pooler"]}),
        ("bert", "sir-onepass", {"requests": True, "topics": True}, {"task_type": "SEQ_CLS"}),
        ("deberta-v2", "baseline", {}, {}),
        ("modernbert", "textgt", {"conv": "gat", "edge_update": True}, {}),
        ("mpnet", "textgt", {"conv": "gin_paper"}, {"task_type": "SEQ_CLS"}),
    ],
)
def test_new_layers_are_trained_and_saved_unlisted(backbone, tmp_path, family, name, settings, options):
    model, processor = absc.from_backbone(backbone(family), name, labels=["bad", "good"], **settings)
    before = {name: weights.clone() for name, weights in model.named_parameters()}
    is_pretrained = model.backbone_parameters.search
    adapted = get_peft_model(model, LoraConfig(r=2, **options))
    rows = [{**processor(*pair), "label": label} for label, pair in enumerate(zip(TEXTS, ASPECTS, strict=True))]
    arguments = TrainingArguments(tmp_path, max_steps=2, learning_rate=0.01, save_strategy="no", use_cpu=True)
    trainer = absc.AbscTrainer(adapted, arguments, train_dataset=Dataset.from_list(rows), processing_class=processor)
    trainer.train()
    with torch.no_grad():  # also the heads, which these rows do not teach
        for weights in adapted.parameters():
            weights += 0.01 * weights.requires_grad
    trainer.save_model()

    loaded = absc.load(tmp_path)
    batch = processor(TEXTS, ASPECTS, return_tensors="pt")
    assert_close(loaded.model(**batch).logits, adapted.eval()(**batch).logits, atol=1e-4, rtol=0)
    assert loaded(TEXTS[0], text_pair="tea")[0]["label"] in ("bad", "good")
    changed = {name for name, weights in loaded.model.named_parameters() if not torch.equal(weights, before[name])}
    assert {name for name in before if not is_pretrained(name)} - changed <= {"sir.embeddings.g_embedding"}
    assert len([name for name in changed if is_pretrained(name)]) in (2, 4)  # one or two matrices in each layer


def test_an_adapter_that_names_its_targets_on_a_checkpoint_holds_no_more(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    adapted = get_peft_model(pipe.model, LoraConfig(target_modules=["query"], init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "adapter_config.json").read_text())["modules_to_save"] is None
    batch = pipe.processor(TEXTS, ASPECTS, return_tensors="pt")
    again = PeftModel.from_pretrained(absc.load(trained("sir")).model, tmp_path, is_trainable=True).eval()
    for model in (again, absc.load(tmp_path).model):
        assert_close(model(**batch).logits, adapted(**batch).logits, atol=1e-4, rtol=0)
    assert absc.load(tmp_path, dtype="bfloat16").model.dtype == torch.bfloat16


def test_the_defaults_fit_a_bare_model_and_leave_a_stock_one_alone(trained, backbone):
    bare = get_peft_model(AutoModel.from_pretrained(trained("sir")), LoraConfig())
    assert "pooler.mixer.dense" in bare.peft_config["default"].modules_to_save
    stock = get_peft_model(AutoModelForSequenceClassification.from_pretrained(backbone("bert")), LoraConfig())
    assert stock.peft_config["default"].modules_to_save is None


def test_an_adapter_that_cannot_be_loaded_says_why(backbone, tmp_path):
    moved = shutil.copytree(backbone("bert"), tmp_path / "backbone")
    adapted = get_peft_model(absc.from_backbone(str(moved))[0], LoraConfig())
    adapted.save_pretrained(tmp_path / "adapter")
    with pytest.raises(InputError, match=r"Save it with absc\.AbscTrainer"):
        absc.load(tmp_path / "adapter")
    describe_base(adapted, tmp_path / "adapter")
    (moved / "config.json").unlink()
    with pytest.raises(InputError, match="Restore that, or correct started_from"):
        absc.load(tmp_path / "adapter")


@pytest.mark.slow
def test_the_command_saves_a_whole_model_and_its_adapter_and_resumes(backbone, train_file, tmp_path, monkeypatch):
    flags = ["train", "--backbone", backbone("bert"), "--train_file", train_file, "--lora_rank", 2]
    flags += ["--model", "sir-onepass", "--num_train_epochs", 3, "--layer_decay", 0.5]
    record = json.loads(run_cli(*flags, "--output_dir", tmp_path / "whole").out)
    assert (record["hyperparameters"]["lora_rank"], record["hyperparameters"]["learning_rate"]) == (
        2,
        pytest.approx(1.5e-3),
    )
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, checkpoints, "seal", 2)
        run_cli(*flags, "--output_dir", tmp_path / "stopped")
    assert "Resuming from" in run_cli(*flags, "--output_dir", tmp_path / "stopped").err
    whole, *others = (absc.load(tmp_path / name).model.state_dict() for name in ("whole", "whole/adapter", "stopped"))
    for other in others:
        assert_close(other, whole)
    assert not (tmp_path / "whole" / "adapter_config.json").exists()
    assert "- syntax-absc" in (tmp_path / "whole" / "README.md").read_text()


def test_flags_that_do_not_go_together_are_refused(backbone, vectors_file, train_file, tmp_path):
    flags = ["train", "--train_file", train_file, "--output_dir", tmp_path / "out"]
    assert_refused(run_cli(*flags, "--model", "textgt", "--vectors", vectors_file, "--lora_rank", 2), "have none")
    flags += ["--backbone", backbone("bert"), "--select_on", "last"]
    assert_refused(run_cli(*flags, "--lora_rank", 2, "--average_last", 2), "Drop one")
    assert_refused(run_cli(*flags, "--early_stopping_patience", 2), "--select_on validation")
