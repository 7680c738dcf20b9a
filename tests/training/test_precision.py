"""The precision of training: its default, its flags, its record and restarts."""

import json

import pytest
import torch
from helpers import Killed, assert_refused, kill_at, run_cli
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

import absc
from absc.training.arguments import parse_training_flags
from absc.training.config import TrainConfig
from absc.training.precision import choose_precision, recorded_precision
from absc.utils.devices import has_native_bfloat16


@pytest.fixture
def train(backbone, train_file, tmp_path, monkeypatch):
    """Runs `absc train` on a machine with or without bfloat16."""

    def train(*flags, native, folder="out"):
        monkeypatch.setattr("absc.training.precision.has_native_bfloat16", lambda device: native)
        weights = [] if "--vectors" in flags else ["--backbone", backbone("bert")]
        steps = ["--max_steps", 4, "--save_steps", 2, "--select_on", "last", "--learning_rate", 0.01]
        return run_cli("train", *weights, "--train_file", train_file, *steps, "--output_dir", tmp_path / folder, *flags)

    return train


@pytest.fixture
def products():
    """The dtypes that the linear layers gave, in training and in prediction."""
    seen = {"training": set(), "prediction": set()}

    def note(module, _, output):
        if isinstance(module, torch.nn.Linear):
            seen["training" if module.training else "prediction"].add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield seen


def interrupt(train, monkeypatch, *flags, native):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, Trainer, "training_step", 4)
        train(*flags, native=native)


def precision(result):
    assert result.code == 0, result.err
    return json.loads(result.out)["hyperparameters"]["precision"]


def choose(monkeypatch, flags, native):
    monkeypatch.setattr("absc.training.precision.has_native_bfloat16", lambda device: native)
    config = TrainConfig.from_settings({"dataset": "sample", "output_dir": "out"}, flags)
    return choose_precision(parse_training_flags(config), uses_vectors=False).precision


@pytest.mark.parametrize(
    ("native", "flags", "expected"),
    [
        (True, [], "bfloat16"),
        (False, [], "float32"),
        (True, ["--no_bf16"], "float32"),
        (True, ["--bf16", "false"], "float32"),
        (False, ["--bf16"], "bfloat16"),
    ],
)
def test_the_hardware_chooses_unless_a_flag_does(monkeypatch, native, flags, expected):
    assert choose(monkeypatch, flags, native) == expected


@pytest.mark.parametrize(("flags", "expected"), [([], "bfloat16"), (["--no_bf16"], "float32")])
def test_a_run_trains_in_its_precision_and_scores_in_float32(train, train_file, products, tmp_path, flags, expected):
    result = train(*flags, "--test_file", train_file, native=True)
    assert precision(result) == expected
    assert products == {"training": {getattr(torch, expected)}, "prediction": {torch.float32}}
    assert result.err.count(f"Training on cpu in {expected}, ") == 1
    assert f"| precision | {expected} |" in (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert absc.load(tmp_path / "out").model.dtype == torch.float32


def test_word_vectors_stay_in_float32_on_a_cpu(train, vectors_file):
    assert precision(train("--model", "textgt", "--vectors", vectors_file, native=True)) == "float32"


@pytest.mark.parametrize(("launched", "native"), [("bf16", False), ("no", True)])
def test_accelerates_config_can_ask_for_bfloat16_and_its_default_asks_nothing(monkeypatch, launched, native):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", launched)
    assert choose(monkeypatch, [], native) == "bfloat16"


@pytest.mark.parametrize(("launched", "flag"), [("bf16", "--no_bf16"), ("no", "--fp16")])
def test_the_record_says_float32_where_that_is_what_ran(train, products, monkeypatch, launched, flag):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", launched)
    assert precision(train(flag, native=True)) == "float32"
    assert products["training"] == {torch.float32}


@pytest.mark.slow
@pytest.mark.parametrize("native", [True, False])
def test_a_run_resumes_on_other_hardware_in_the_precision_that_it_began_with(train, tmp_path, monkeypatch, native):
    interrupt(train, monkeypatch, native=native)
    assert_refused(train("--bf16", not native, native=native), "differs in", "precision")
    resumed, unbroken = train(native=not native), train(native=native, folder="unbroken")
    assert "as the run began" in resumed.err
    assert precision(resumed) == precision(unbroken) == ("bfloat16" if native else "float32")
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("out", "unbroken")), rtol=0, atol=0)

    chosen = train("--resume_from_checkpoint", tmp_path / "out" / "checkpoint-4", native=not native, folder="chosen")
    assert precision(chosen) == precision(unbroken)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "fields", "expected"),
    [([], {}, "float32"), (["--fp16"], {"fp16": True}, "float32"), (["--bf16"], {"bf16": True}, "bfloat16")],
)
def test_a_run_that_recorded_no_precision_resumes_by_its_flags(train, tmp_path, monkeypatch, flags, fields, expected):
    interrupt(train, monkeypatch, *flags, native=False)
    path = tmp_path / "out" / "unfinished.json"
    identity = json.loads(path.read_text())
    del identity["precision"]
    path.write_text(json.dumps(identity | fields))
    result = train(*flags, native=True)
    assert "checkpoint-2" in result.err
    assert precision(result) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--seed 1", "float32"),
        ("--bf16=true --seed=1", "bfloat16"),
        ("--bf16 --use_cpu", "bfloat16"),
        ("--use_cpu --bf16", "bfloat16"),
        ("--bf16=True --bf16 False", "float32"),
        ("--bf16_full_eval", "float32"),
        ("--fp16=true", "float16"),
    ],
)
def test_a_record_without_a_precision_has_that_of_its_command(flags, expected):
    assert recorded_precision({"command": f"absc train {flags}", "hyperparameters": {}}) == expected


@pytest.mark.parametrize(
    ("capabilities", "instructions", "expected"),
    [
        ({"avx512_bf16": True, "amx_bf16": False}, "AVX512", True),
        ({"avx512_bf16": False, "amx_bf16": True}, "AVX512", True),
        ({"avx512_bf16": False, "amx_bf16": False}, "AVX512", False),
        ({"avx512_bf16": True}, "AVX2", False),
        ({"bf16": True}, "DEFAULT", False),
    ],
)
def test_only_a_cpu_with_the_instructions_has_bfloat16(monkeypatch, capabilities, instructions, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities, raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert has_native_bfloat16(torch.device("cpu")) is expected


def test_a_gpu_that_only_emulates_bfloat16_does_not_have_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    assert not has_native_bfloat16(torch.device("cuda:0"))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: True)
    assert has_native_bfloat16(torch.device("cuda:0"))


@pytest.mark.parametrize(
    ("is_mac", "flags", "on_cpu"), [(True, [], True), (True, ["--use_cpu", "false"], False), (False, [], False)]
)
def test_a_mac_trains_on_its_cpu_unless_it_is_told_otherwise(monkeypatch, tmp_path, is_mac, flags, on_cpu):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: is_mac)
    for name, value in {"device": torch.device("cpu"), "world_size": 1}.items():  # so that no device is set up
        monkeypatch.setattr(TrainingArguments, name, value)
    config = TrainConfig.from_settings({"dataset": "sample", "output_dir": tmp_path}, flags)
    assert parse_training_flags(config).use_cpu == on_cpu
