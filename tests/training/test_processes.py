"""Real processes: two that train together over gloo, and one that is killed."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import DOCUMENTS, ROOT, SAMPLE, exit_code_of_a_fork, free_port, run_cli, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close

import absc
from absc.data.named_sets import read_split
from absc.data.readers.examples import describe_example
from absc_preprocessing.document_absc import describe_document

# Neither the examples nor the texts fill the last batch, and the texts differ in their number of aspects.
ROWS = list(map(describe_example, SAMPLE[:45]))
STILL = "hidden_dropout_prob=0,attention_probs_dropout_prob=0"
RUNS = {
    "sir": ["--model", "sir", "--config_overrides", STILL],
    "onepass": [
        "--model",
        "sir-onepass",
        "--config_overrides",
        f"{STILL},opinions=true,topics=true",
        "--balanced_loss",
        "--label_smoothing_factor=0.1",
        "--max_grad_norm=0",  # clipping would hide a wrong scale
        "--learning_rate=0.01",
        "--lr_scheduler_type=constant",
        "--select_on=last",
        "--eval_strategy=epoch",
    ],
    "textgt": ["--model", "textgt", "--config_overrides", "input_dropout=0,dropout=0,attention_dropout=0"],
}
COMMON = ["--num_train_epochs", 2, "--optim", "sgd", "--learning_rate", 0.05, "--per_device_eval_batch_size", 4]
COMMON += ["--no_bf16"]


@pytest.fixture(scope="module")
def flags(backbone, tmp_path_factory):
    """name -> the flags of `absc train`, without the batch size and the output folder."""
    folder = tmp_path_factory.mktemp("rows")
    config = json.loads(Path(backbone("bert"), "config.json").read_text())
    for path in Path(backbone("bert")).iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "config.json").write_text(
        json.dumps(config | {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0})
    )
    file = write_jsonl(folder / "rows.jsonl", ROWS)
    shared = ["train", "--backbone", folder, "--train_file", file, "--test_file", file, *COMMON]
    # Most batches then have no opinion and no topic, and the validation texts do not fill their last batch.
    validation = write_jsonl(
        folder / "validation.jsonl", map(describe_document, read_split("sample", "train").documents[50:61])
    )
    mix = {"onepass": ["--mix", write_jsonl(folder / "documents.jsonl", DOCUMENTS), "--validation_file", validation]}
    return {name: [*shared, *own, *mix.get(name, ())] for name, own in RUNS.items()}


@pytest.fixture(scope="module")
def together(flags, tmp_path_factory):
    """The folder of what the shipped config's two processes did, with batches of 2 and two steps of accumulation."""
    folder = tmp_path_factory.mktemp("together")
    split = ["--per_device_train_batch_size", 2, "--gradient_accumulation_steps", 2]
    commands = [[*flags[name], *split, "--output_dir", folder / name] for name in RUNS]
    launcher = ["-m", "accelerate.commands.launch", "--config_file", "examples/accelerate.yaml"]
    script = [ROOT / "tests" / "watch_process.py", folder, json.dumps(commands, default=str)]
    command = [sys.executable, *launcher, "--main_process_port", free_port(), *script]
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    (folder / "stdout.txt").write_text(done.stdout)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_two_processes_give_the_weights_and_scores_of_one(flags, together, tmp_path, name):
    alone = json.loads(run_cli(*flags[name], "--per_device_train_batch_size", 8, "--output_dir", tmp_path).out)
    assert_close(*(load_file(path / "model.safetensors") for path in (together / name, tmp_path)), atol=2e-5, rtol=0)
    record = json.loads((together / name / "results.json").read_text())
    assert (record["accuracy"], record["macro_f1"]) == (alone["accuracy"], alone["macro_f1"])

    pipe = absc.load(together / name)
    expected = pipe.model(**pipe.processor([row["text"] for row in ROWS], ROWS, return_tensors="pt")).logits
    seen = json.loads((together / "rank-0.json").read_text())
    assert_close(torch.tensor(seen["test logits"][str(together / name)]).flatten(0, -2), expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_all_heads_learn_and_score_the_same_however_a_step_is_split(flags, together, tmp_path):
    split = ["--per_device_train_batch_size", 1, "--gradient_accumulation_steps", 8, "--save_total_limit", 2]
    assert run_cli(*flags["onepass"], *split, "--output_dir", tmp_path).code == 0
    first, last = sorted(tmp_path.glob("checkpoint-*"), key=lambda path: int(path.name.partition("-")[2]))
    early, accumulated, shared = (load_file(path / "model.safetensors") for path in (first, last, together / "onepass"))
    assert_close(accumulated, shared, atol=2e-5, rtol=0)
    for head in ("classifier", "tagger", "opinions.tagger", "opinions.classifier", "topics.classifier"):
        assert (accumulated[f"{head}.weight"] - early[f"{head}.weight"]).abs().max() > 2e-4, head

    def last_scores(checkpoint):
        scores = json.loads((checkpoint / "trainer_state.json").read_text())["log_history"][-1]
        return [scores[f"eval_{name}"] for name in ("accuracy", "tag_f1", "opinion_tag_f1", "pair_f1", "topic_f1")]

    assert last_scores(together / "onepass" / last.name) == last_scores(last)


@pytest.mark.slow
def test_one_process_parses_and_writes(together):
    first, second = (json.loads((together / f"rank-{rank}.json").read_text()) for rank in (0, 1))
    assert first["world sizes"] == second["world sizes"] == [2]
    assert sorted(first["parsed"]) != []
    assert first["saves"] > 0
    assert (second["parsed"], second["saves"]) == ([], 0)


@pytest.mark.slow
def test_each_run_prints_one_record_with_the_batch_of_both_processes(together):
    printed = re.split(r"(?<=\}\n)(?=\{)", (together / "stdout.txt").read_text())
    assert [json.loads(record)["hyperparameters"]["batch_size"] for record in printed] == [8] * len(RUNS)


@pytest.mark.slow
def test_a_process_that_is_killed_in_a_save_goes_on(backbone, train_file, tmp_path):
    flags = ["train", "--model", "sir-onepass", "--backbone", backbone("roberta"), "--train_file", train_file]
    flags += ["--no_bf16", "--save_steps", "2", "--select_on", "last", "--output_dir"]
    save = torch.save

    def save_and_die(value, path, *args, **kwargs):
        save(value, path, *args, **kwargs)
        if Path(path).match("checkpoint-6/optimizer.pt"):
            os.truncate(path, 100)
            os.kill(os.getpid(), signal.SIGKILL)

    def run():
        torch.save = save_and_die
        run_cli(*flags, tmp_path / "killed")

    assert exit_code_of_a_fork(run) == -signal.SIGKILL
    assert "checkpoint-4" in run_cli(*flags, tmp_path / "killed").err
    assert run_cli(*flags, tmp_path / "whole").code == 0
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("killed", "whole")))
