import json
import shutil

import pytest
import torch
from datasets import Dataset
from helpers import TRAINING_ROWS, Killed, assert_refused, kill_at, run_cli, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

import absc
from absc.training import checkpoints, resuming

TEA = {"text": "Decent tea.", "aspects": ["tea"]}


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.fixture(scope="module")
def train(backbone, train_file):
    def train(folder, *flags):
        files = ["--backbone", backbone("bert"), "--train_file", train_file, "--output_dir", folder]
        return run_cli("train", *files, "--max_steps", 7, "--save_steps", 2, "--learning_rate", 0.01, *flags)

    return train


@pytest.fixture(scope="module")
def unbroken(train, tmp_path_factory):
    folders = {selection: tmp_path_factory.mktemp(selection) for selection in ("last", "validation")}
    assert all(train(folder, "--select_on", selection).code == 0 for selection, folder in folders.items())
    return folders


@pytest.mark.slow
@pytest.mark.parametrize(
    ("selection", "owner", "name", "call", "cut", "goes_on_from"),
    [
        ("last", Trainer, "training_step", 1, None, None),
        ("last", Trainer, "training_step", 6, None, 4),
        ("validation", Trainer, "training_step", 7, None, 6),
        ("last", Trainer, "_save_optimizer_and_scheduler", 1, "checkpoint-2/optimizer.pt", None),
        ("last", Trainer, "_save_checkpoint", 2, "checkpoint-4/trainer_state.json", 2),
        ("validation", checkpoints, "rotate", 3, None, 6),
        ("last", Trainer, "_save", 5, "model.safetensors", 7),
        ("validation", resuming, "end_run", 1, None, ""),
    ],
)
def test_a_killed_run_goes_on_with_the_same_command_to_the_same_weights(
    train, unbroken, tmp_path, monkeypatch, selection, owner, name, call, cut, goes_on_from
):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, owner, name, call, cut and (lambda: (tmp_path / cut).write_text("{")))
        train(tmp_path, "--select_on", selection)
    result = train(tmp_path, "--select_on", selection)
    assert result.code == 0, result.err
    assert (f"from {tmp_path}/checkpoint-{goes_on_from or ''}" in result.err) == (goes_on_from is not None)
    assert_close(weights(tmp_path), weights(unbroken[selection]), rtol=0, atol=0)
    assert_refused(train(tmp_path, "--select_on", selection), "finished model")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "owner", "name", "call"),
    [
        (["--save_only_model"], Trainer, "training_step", 6),
        (["--max_steps", -1, "--num_train_epochs", 1.5, "--lr_scheduler_type", "constant"], Trainer, "predict", 1),
    ],
)
def test_unusual_runs_end_with_the_same_weights_too(train, train_file, tmp_path, monkeypatch, flags, owner, name, call):
    flags = [*flags, "--select_on", "last", "--test_file", train_file]
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, owner, name, call)
        train(tmp_path / "killed", *flags)
    assert [train(tmp_path / folder, *flags).code for folder in ("killed", "whole")] == [0, 0]
    assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), rtol=0, atol=0)


@pytest.mark.slow
def test_scoring_in_half_precision_leaves_the_saved_weights_alone(train, unbroken, train_file, tmp_path):
    flags = ["--select_on", "last", "--eval_steps", 3, "--test_file", train_file, "--bf16_full_eval", "--use_cpu"]
    assert train(tmp_path, *flags).code == 0
    assert_close(weights(tmp_path), weights(unbroken["last"]))


@pytest.mark.slow
def test_an_unfinished_run_goes_on_only_as_itself(train, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, Trainer, "training_step", 4)
        train(tmp_path / "out")
    assert_refused(train(tmp_path / "out", "--learning_rate", 0.02), "learning_rate", "--overwrite_output_dir")
    assert_refused(train(tmp_path / "out", "--train_file", write_jsonl(tmp_path / "less", TRAINING_ROWS[1:])), "data")
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    assert "Resuming" in train(tmp_path / "out", "--overwrite_output_dir", "--logging_steps", 3).err
    again = train(tmp_path / "copy", "--overwrite_output_dir", "--seed", 1)
    assert (again.code, "Resuming" in again.err) == (0, False)


def test_evaluations_batch_rows_by_length_and_score_as_the_final_test_does(train, train_file, tmp_path, monkeypatch):
    lengths, scores, evaluate = [], [], Trainer.evaluate

    def watch(trainer, *args, **kwargs):
        lengths[:] = map(len, trainer.eval_dataset["input_ids"])
        scores.append(evaluate(trainer, *args, **kwargs))
        return scores[-1]

    monkeypatch.setattr(Trainer, "evaluate", watch)
    assert train(tmp_path, "--select_on", "test", "--test_file", train_file, "--no_bf16").code == 0
    record = json.loads((tmp_path / "results.json").read_text())
    assert lengths == sorted(lengths) and lengths[0] < lengths[-1]
    assert len(lengths) == record["num_examples"]
    assert max(score["eval_accuracy"] for score in scores) == record["accuracy"]


def test_predictions_keep_their_order(trained, tmp_path):
    pipe = absc.load(trained("onepass"))
    rows = [{**pipe.processor(row["text"], row), "label": n % 3} for n, row in enumerate(TRAINING_ROWS)]
    arguments = TrainingArguments(tmp_path, train_sampling_strategy="group_by_length", use_cpu=True)
    trainer = absc.AbscTrainer(pipe.model, arguments, processing_class=pipe.processor)
    found = trainer.predict(Dataset.from_list(rows))
    assert_close(torch.tensor(found.predictions), pipe.model(**pipe.processor.collate(rows)).logits)
    assert found.metrics["test_accuracy"] == (found.predictions.argmax(1) == found.label_ids).mean()
    whole = trainer.predict([{**pipe.processor("Good tea, bad cake.", ["tea", "cake"]), "label": [0, 1]}])
    assert whole.label_ids.tolist() == [[0, 1]]
    with pytest.raises(ValueError, match="processing_class=processor"):
        absc.AbscTrainer(pipe.model, arguments)


@pytest.mark.parametrize(("kind", "tagger"), [(Trainer, False), (absc.AbscTrainer, True)])
def test_whole_texts_accumulate_like_one_batch(backbone, tmp_path, kind, tagger):
    """The stock Trainer counts only labels, so it is exact only for a model without heads."""
    settings = {"tagger": tagger, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    found = []
    for size, steps in ((2, 1), (1, 2)):
        torch.manual_seed(0)
        pipe = absc.AbscPipeline(*absc.from_backbone(backbone("bert"), "sir-onepass", **settings))
        text, aspects = "Good tea, bad cake, old bread.", ["tea", "cake", "bread"]
        rows = [{**pipe.processor(text, aspects), "labels": [2, 0, 0]}, {**pipe.processor("Tea.", "Tea"), "labels": 1}]
        options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps, "max_grad_norm": 0}
        options |= {"max_steps": 1, "optim": "sgd", "learning_rate": 0.1, "save_strategy": "no", "use_cpu": True}
        arguments = TrainingArguments(tmp_path, **options)
        kind(pipe.model, arguments, pipe.processor.collate, rows, processing_class=pipe.processor).train()
        found.append(pipe.model.state_dict())
    assert_close(*found)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sir", "baseline", "sir-onepass", "textgt"])
def test_a_new_model_starts_from_a_backbone_in_one_line(backbone, tmp_path, kind):
    model, processor = absc.from_backbone(backbone("roberta"), kind)
    rows = [{**processor(row["text"], row), "labels": model.config.label2id[row["label"]]} for row in TRAINING_ROWS[:4]]
    arguments = TrainingArguments(tmp_path / "out", max_steps=1, save_strategy="no")
    trainer = absc.AbscTrainer(model, arguments, train_dataset=rows, processing_class=processor)
    trainer.train()
    trainer.save_model()
    assert_close(absc.load(tmp_path / "out").model.state_dict(), model.state_dict())
    assert f"| Model | {kind} |" in (tmp_path / "out" / "README.md").read_text()


def test_from_backbone_takes_labels_and_settings(backbone):
    model, processor = absc.from_backbone(backbone("bert"), labels=["bad", "good"], g_token="none")
    assert list(absc.AbscPipeline(model, processor)(TEA)[0]["scores"]) == ["bad", "good"]
    with pytest.raises(ValueError, match=r"no argument 'polling'. Did you mean 'pooling'"):
        absc.from_backbone(backbone("bert"), polling="max")


def go_on(checkpoint, file, folder, *flags):
    flags = ["--max_steps", 1, "--learning_rate", 0, "--new_learning_rate", 0, "--select_on", "last", *flags]
    return run_cli(
        "train", "--no-corrections", "--backbone", checkpoint, "--train_file", file, "--output_dir", folder, *flags
    )


@pytest.mark.slow
def test_training_goes_on_from_a_checkpoint_with_its_weights_vocabularies_and_labels(checkpoint, tmp_path):
    file = write_jsonl(tmp_path / "rows", [row for row in TRAINING_ROWS[:9] if row["label"] != "neutral"])
    result = go_on(checkpoint, file, tmp_path / "out")
    assert json.loads(result.out)["model"] == json.loads((checkpoint / "results.json").read_text())["model"]
    assert absc.load(tmp_path / "out")(TEA) == absc.load(checkpoint)(TEA)


def test_other_labels_get_a_new_classifier_and_other_layers_are_refused(trained, tmp_path):
    source = trained("sir")
    file = write_jsonl(tmp_path / "rows", [{**row, "label": "abc"[n % 3]} for n, row in enumerate(TRAINING_ROWS)])
    assert_refused(go_on(source, file, tmp_path / "out", "--model", "textgt"), "is a sir checkpoint")
    for setting in ("daa=none", "relation_size=5"):
        assert_refused(go_on(source, file, tmp_path / "out", "--config_overrides", setting), "do not fit")
    assert go_on(source, file, tmp_path / "out", "--config_overrides", "hidden_dropout_prob=0.3").code == 0
    before, after, config = weights(source), weights(tmp_path / "out"), absc.load(tmp_path / "out").model.config
    assert {name for name in before if not before[name].equal(after[name])} == {"classifier.weight", "classifier.bias"}
    assert (config.label2id, config.hidden_dropout_prob) == ({"a": 0, "b": 1, "c": 2}, 0.3)


@pytest.mark.slow
def test_a_run_that_began_with_format_1_goes_on_with_it(train, uncleaned_parser, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("absc.models.building.load_parser", lambda name: uncleaned_parser)
        kill_at(patch, Trainer, "training_step", 4)
        with pytest.raises(Killed):
            train(tmp_path)
    [file] = tmp_path.glob("checkpoint-*/processor_config.json")
    saved = json.loads(file.read_text())
    del saved["languages"]
    file.write_text(json.dumps(saved))
    checkpoints.seal(file.parent)
    assert "Resuming from" in train(tmp_path).err
    assert json.loads((tmp_path / "processor_config.json").read_text())["format_version"] == 1


@pytest.mark.slow
def test_a_second_run_into_the_same_folder_is_refused(train, tmp_path, monkeypatch):
    write, second = resuming.write_record, []
    monkeypatch.setattr(resuming, "write_record", lambda *args: (write(*args), second.append(train(tmp_path))))
    assert train(tmp_path).code == 0
    assert_refused(*second, "Another command is writing", tmp_path)
    assert not list(tmp_path.glob(".*"))
