"""`absc.train`, `absc.evaluate`, and `AbscTrainer` with what a user brings to it."""

import json
import shlex
import shutil

import pytest
import torch
from datasets import Dataset, DatasetDict
from helpers import TRAINING_ROWS, assert_refused, run_cli
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoProcessor, SchedulerType, TrainingArguments

import absc
from absc.training.config import TrainConfig
from modeling_sir_absc import SirAbscForSequenceClassification


def test_python_trains_and_scores_as_the_command_that_it_records(backbone, train_file, tmp_path, capsys):
    record = absc.train(
        "recommended",
        backbone=backbone("bert"),
        train_file=train_file,
        test_file=train_file,
        output_dir=tmp_path / "python",
        config_overrides={"vdc": [1, 2], "s_g_interaction": False},
        labels=("positive", "neutral", "negative"),
        balanced_loss=True,
        layer_decay=0.5,
        max_steps=2,
        learning_rate=0.01,
        lr_scheduler_type=SchedulerType.COSINE_WITH_MIN_LR,
        lr_scheduler_kwargs={"min_lr": 0.001},
        hub_token="secret",
        parser=None,
    )
    assert capsys.readouterr().out == ""
    assert record == json.loads((tmp_path / "python" / "results.json").read_text())
    assert record["variant"] == "recommended,vdc=[1,2],s_g_interaction=false"
    assert (record["hyperparameters"]["join"], record["hyperparameters"]["layer_decay"]) == (2, 0.5)
    assert record.keys() <= absc.TrainingRecord.__annotations__.keys()
    assert "secret" not in record["command"]
    again = run_cli(*shlex.split(record["command"])[1:], "--output_dir", tmp_path / "shell")
    assert again.code == 0, again.err
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("python", "shell")), rtol=0, atol=0)

    scores = absc.evaluate(tmp_path / "python", test_file=train_file, text_column="text")
    assert (scores["accuracy"], scores["macro_f1"]) == (record["accuracy"], record["macro_f1"])
    assert scores.keys() <= absc.Scores.__annotations__.keys()
    printed = run_cli("evaluate", tmp_path / "python", "--test_file", train_file, "--json").out
    assert json.loads(json.dumps(scores)) == json.loads(printed)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"dataset": None}, "Give `dataset` or `train_file`"),
        ({"output_dir": None}, "`output_dir` is required"),
        ({"train_file": "rows.csv"}, "not allowed with `dataset`"),
        ({"model": "sit"}, "`model`: .*'sit'"),
        ({"join": 0}, r"`join`: '0' is not a whole number above 0. See `help\(absc.train\)`"),
        ({"skip_test": "maybe"}, "`skip_test.*'maybe' is neither"),
        ({"backbone": ["a", "b"]}, "`backbone`: it takes one value"),
        ({"learning_rate": "fast"}, "`learning_rate`: invalid float value: 'fast'"),
        ({"average_last": 2}, '`average_last` needs `select_on="last"`, and a `save_strategy` that saves'),
        ({"epochs": 3}, "no argument 'epochs'. Did you mean 'num_train_epochs'"),
        ({"dataset": [{"text": "Good tea."}]}, "dataset is an object of the type list"),
    ],
)
def test_a_wrong_keyword_is_refused_by_name(tmp_path, flags, message):
    with pytest.raises(absc.InputError, match=message) as caught:
        absc.train(**{"dataset": "sample", "output_dir": tmp_path} | flags)
    assert "--" not in str(caught.value)


def test_evaluate_takes_one_source():
    for sources in ({}, {"dataset": "sample", "test_file": "rows.csv"}):
        with pytest.raises(ValueError, match="either dataset or test_file"):
            absc.evaluate("checkpoint", **sources)


def test_an_unfinished_run_is_described_by_the_released_fields():
    config = TrainConfig.from_settings({"dataset": "sample", "output_dir": "out", "skip_bad_rows": "false"})
    config.fill_defaults(None)
    assert {name: value for name, value in config.own_flags().items() if value is not None} == {
        "command": "train",
        "model": "sir",
        "backbone": "FacebookAI/roberta-base",
        "extra_words": 50_000,
        "dataset": "sample",
        "output_dir": "out",
        "config_overrides": "",
        "select_on": "validation",
        "label_map": {},
        **dict.fromkeys(("overwrite_output_dir", "skip_test", "hold_out", "keep_conflict", "uses_vectors"), False),
    }


def make_trainer(model, processor, folder, **options):
    rows = [{**processor(row["text"], row), "label": number % 3} for number, row in enumerate(TRAINING_ROWS[:4])]
    arguments = TrainingArguments(folder, max_steps=1, learning_rate=0.008, save_strategy="no", use_cpu=True)
    return absc.AbscTrainer(model, arguments, train_dataset=rows, processing_class=processor, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bert"])
def test_a_model_that_was_loaded_as_remote_code_trains_at_its_rates_and_saves(trained, tmp_path, name):
    model = AutoModelForSequenceClassification.from_pretrained(trained(name), trust_remote_code=True)
    processor = AutoProcessor.from_pretrained(trained(name), trust_remote_code=True)
    trainer = make_trainer(model, processor, tmp_path, layer_decay=0.5, new_learning_rate=0.01)
    trainer.train()
    trainer.save_model()
    rates = {id(weight): group["initial_lr"] for group in trainer.optimizer.param_groups for weight in group["params"]}
    assert (rates[id(model.get_input_embeddings().weight)], rates[id(model.classifier.weight)]) == (0.002, 0.01)
    assert_close(absc.load(tmp_path).model.state_dict(), model.state_dict())
    assert "| layer_decay | 0.5 |" in (tmp_path / "README.md").read_text()


@pytest.mark.slow
def test_the_card_names_the_optimizer_that_ran(trained, tmp_path):
    pipe = absc.load(trained("baseline"))
    own = {"optimizers": (torch.optim.RMSprop(pipe.model.parameters()), None)}
    make_trainer(pipe.model, pipe.processor, tmp_path, **own).save_model()
    assert "| optim | RMSprop |" in (tmp_path / "README.md").read_text()
    assert "| optim | adam_torch_fused |" in (trained("textgt-linear") / "README.md").read_text()
    with pytest.raises(ValueError, match="its own rates"):
        make_trainer(pipe.model, pipe.processor, tmp_path, layer_decay=0.5, **own)
    with pytest.raises(ValueError, match="layer_decay: '2' is not a number above 0"):
        make_trainer(pipe.model, pipe.processor, tmp_path, layer_decay=2)


class OtherLoss(SirAbscForSequenceClassification):
    _auto_class = None  # this file need not be copied


class Gated(OtherLoss):
    def __init__(self, config):
        super().__init__(config)
        self.gate = torch.nn.Linear(2, 2)
        self.post_init()


@pytest.mark.slow
def test_a_subclass_is_never_loaded_as_its_parent_in_silence(trained, train_file, tmp_path):
    processor = absc.AbscProcessor.from_pretrained(trained("sir"))
    for subclass in (OtherLoss, Gated):
        absc.AbscPipeline(subclass.from_pretrained(trained("sir")), processor).save_pretrained(
            tmp_path / subclass.__name__
        )
    with pytest.warns(UserWarning, match="saved by the class OtherLoss"):
        absc.load(tmp_path / "OtherLoss")
    with pytest.raises(ValueError, match=r"gate\.bias.*Gated\.from_pretrained"):
        absc.load(tmp_path / "Gated")
    flags = ["--backbone", tmp_path / "Gated", "--train_file", train_file, "--output_dir", tmp_path / "out"]
    assert_refused(run_cli("train", *flags), "class Gated")


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        ({"format": "cvs"}, "invalid choice"),
        ({"encoding": "utf-99"}, "no encoding"),
        ({"text_colum": "a"}, "no argument 'text_colum'"),
        ({"batch_size": 0}, "batch_size"),
        ({"skip_bad_rows": "false"}, "line 2"),
    ],
)
def test_evaluate_checks_its_keywords_as_the_command_does(trained, tmp_path, flags, fragment):
    (tmp_path / "rows.csv").write_text("text,aspect,label\nGood tea,cake,positive\nBad tea,tea,negative\n")
    with pytest.raises(ValueError, match=fragment):
        absc.evaluate(trained("sir"), test_file=tmp_path / "rows.csv", **flags)


def test_an_object_in_place_of_a_path_is_refused_by_its_kind(trained, tmp_path):
    with pytest.raises(ValueError, match="train_file is an object of the type Tensor"):
        absc.train(train_file=absc.load(trained("sir")).model.classifier.bias.data, output_dir=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "textgt-bert"])
def test_a_new_model_gets_the_vocabularies_of_the_command_from_its_data(backbone, train_file, tmp_path, name):
    model = name.partition("-")[0]
    flags = {"backbone": backbone("bert"), "model": model, "select_on": "last", "max_steps": 1}
    absc.train(**flags, train_file=train_file, output_dir=tmp_path)
    expected = absc.load(tmp_path).processor
    assert absc.from_backbone(backbone("bert"), model)[1].relations != expected.relations
    rows = Dataset.from_list(TRAINING_ROWS)
    for data in (train_file, TRAINING_ROWS, rows, rows.to_pandas(), DatasetDict(test=rows.take(1), train=rows)):
        built, processor = absc.from_backbone(backbone("bert"), model, train_data=data)
        assert built.config.relations == processor.relations == expected.relations
        assert processor.tags == expected.tags


@pytest.mark.parametrize("kind", ["sir", "textgt"])
def test_a_new_model_takes_the_backbones_revision_and_the_attention(backbone, tmp_path, monkeypatch, kind):
    """The Hub's cache holds only that revision, so any file that is asked for without it is missing."""
    repo, commit = tmp_path / "models--you--encoder", "a" * 40
    shutil.copytree(backbone("bert"), repo / "snapshots" / commit)
    (repo / "refs").mkdir()
    (repo / "refs" / "v1").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    model, _ = absc.from_backbone("you/encoder", kind, revision="v1", attn_implementation="eager")
    assert model.config._attn_implementation == "eager"
    with pytest.raises(absc.InputError, match="you/encoder"):
        absc.from_backbone("you/encoder", kind)
