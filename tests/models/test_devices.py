"""The device that the user means. The meta device stands in for a GPU, as a model can move there on any machine."""

import json

import pytest
import torch
from helpers import ROOT, assert_refused, run_cli
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.testing import assert_close
from transformers import TrainerState, TrainingArguments, pipeline

import absc
from absc.models import loading
from absc.training import run
from absc.utils import devices

TEXT, ASPECTS = "Good tea, bad cake.", ["tea", "cake"]
EXPORT = ROOT / "tests" / "fixtures" / "format-1" / "onepass-export"


@pytest.fixture
def launched():
    """A process group, as a launcher leaves it."""
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    yield
    torch.distributed.destroy_process_group()


@pytest.fixture
def commands(trained, train_file, tmp_path):
    model, asking = trained("sir"), ["--text", TEXT, "--aspect", "tea"]
    return {
        "evaluate": ["evaluate", model, "--test_file", train_file],
        "predict": ["predict", model, *asking],
        "predict a file": ["predict", model, "--input_file", train_file, "--output_file", tmp_path / "out.csv"],
        "explain": ["explain", model, *asking, "--output_file", tmp_path / "why.html", "--compare", model],
    }


@pytest.fixture
def pipes(monkeypatch):
    """The device asked for and the model's dtype, for each pipeline that the test loads."""
    seen = []

    def make(model, processor, **options):
        seen.append((options["device"], model.dtype))
        return absc.AbscPipeline(model, processor, **options | {"device": "cpu"})

    monkeypatch.setattr(loading, "AbscPipeline", make)
    return seen


@pytest.mark.parametrize("name", ["evaluate", "predict", "predict a file", "explain"])
def test_a_command_runs_on_the_device_that_is_named(commands, pipes, monkeypatch, name):
    monkeypatch.setattr(devices, "list_devices", lambda: ["cpu", "mps:0"])
    assert_refused(run_cli(*commands[name], "--device", "cuda"), "--device 'cuda'", "cpu, mps:0")
    for device in ("cpu", "mps"):
        pipes.clear()
        assert run_cli(*commands[name], "--device", device).code == 0
        assert set(pipes) == {(device, torch.float32)}


@pytest.mark.parametrize("name", ["evaluate", "predict", "predict a file"])
def test_bfloat16_is_asked_for_and_warned_of_where_it_is_slow(commands, pipes, monkeypatch, name):
    monkeypatch.setattr(loading, "has_native_bfloat16", lambda device: name == "predict")
    result = run_cli(*commands[name], "--dtype", "bfloat16")
    assert (result.code, pipes) == (0, [(None, torch.bfloat16)])
    assert ("No native bfloat16" in result.err) == (name != "predict")


def test_an_export_runs_on_the_cpu_in_its_own_precision(launched, monkeypatch):
    monkeypatch.setattr(devices, "list_devices", lambda: ["cpu", "cuda:0"])
    command = ["predict", EXPORT, "--text", TEXT, "--aspect", "tea"]
    assert run_cli(*command).code == run_cli(*command, "--device", "cpu", "--dtype", "float32").code == 0
    assert_refused(run_cli(*command, "--device", "cuda"), "runs on the CPU")
    assert_refused(run_cli(*command, "--dtype", "bfloat16"), "Drop --dtype")


def test_under_a_launcher_the_pipeline_takes_the_device_that_is_asked_for(trained, launched):
    remote = pipeline(model=str(trained("sir")), trust_remote_code=True, device="meta")
    for pipe in (absc.load(trained("sir"), device="meta"), remote):
        assert pipe.device.type == pipe.model.device.type == "meta"
    assert absc.load(trained("sir"), device=0).device.type == "cpu"  # as without a launcher, where there is no GPU


@pytest.mark.parametrize(("asked", "expected"), [(None, "cuda:1"), ("cuda", "cuda:1"), ("cuda:0",) * 2, ("cpu",) * 2])
def test_under_a_launcher_each_process_takes_its_own_gpu(trained, launched, pipes, monkeypatch, asked, expected):
    checkpoint = trained("sir")
    monkeypatch.setattr(devices, "list_devices", lambda: ["cpu", "cuda:0", "cuda:1"])
    monkeypatch.setenv("LOCAL_RANK", "3")
    absc.load(checkpoint, device=asked)
    assert pipes[-1][0] == expected


def test_a_mac_predicts_on_its_cpu_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr("transformers.pipelines.base.is_torch_mps_available", lambda: True)
    checkpoint = ROOT / "tests" / "fixtures" / "format-2" / "onepass-heads"
    assert absc.load(checkpoint).device.type == "cpu"
    assert absc.load(checkpoint, device="meta").device.type == "meta"


def test_a_launcher_on_a_mac_does_not_choose_mps(launched, monkeypatch):
    monkeypatch.setattr(devices, "list_devices", lambda: ["cpu", "mps:0"])
    assert [devices.device_of_process(asked) for asked in (None, "mps")] == [None, "mps"]


def test_a_device_map_of_one_device_is_kept(trained, pipes):
    absc.load(trained("sir"), device_map="cpu")
    assert pipes[-1][0] == torch.device("cpu")


@pytest.fixture
def eight_gpus(monkeypatch):
    """As Trainer's arguments count them without a launcher."""
    set_up = TrainingArguments.__post_init__

    def set_up_eight(self):
        set_up(self)
        self._n_gpu = 8

    monkeypatch.setattr(TrainingArguments, "__post_init__", set_up_eight)


def test_a_plain_run_uses_one_of_several_gpus_and_says_how_to_use_all(backbone, train_file, tmp_path, eight_gpus):
    flags = ["--backbone", backbone("bert"), "--train_file", train_file, "--max_steps", 1, "--select_on", "last"]
    result = run_cli("train", *flags, "--output_dir", tmp_path)
    assert json.loads(result.out)["hyperparameters"]["batch_size"] == 16
    assert "torchrun --nproc_per_node 8" in result.err


@pytest.mark.parametrize(("batch_size", "gpus"), [(16, 1), (128, 8)])
def test_a_run_resumes_on_as_many_gpus_as_it_began_on(tmp_path, eight_gpus, batch_size, gpus):
    TrainerState(train_batch_size=batch_size).save_to_json(tmp_path / "trainer_state.json")
    arguments = TrainingArguments(tmp_path, per_device_train_batch_size=16, use_cpu=True)
    run.use_one_gpu(arguments, tmp_path)
    assert arguments.n_gpu == gpus


@pytest.mark.filterwarnings("ignore:FSDP2-wrapped module")
def test_fsdp2_can_wrap_the_modules_that_are_not_to_be_split(checkpoint, launched):
    plain, pipe = absc.load(checkpoint).model, absc.load(checkpoint)
    batch, sharded = {**pipe.processor(TEXT, ASPECTS, "pt"), "labels": torch.tensor([2, 0])}, pipe.model
    parts = [module for module in sharded.modules() if type(module).__name__ in sharded._no_split_modules]
    assert {type(part).__name__ for part in parts} == set(sharded._no_split_modules)
    for module in (*parts, sharded):
        fully_shard(module, mesh=init_device_mesh("cpu", (1,)))
    for model in (plain, sharded):
        model(**batch).loss.backward()
    expected = {name: weight.grad for name, weight in plain.named_parameters() if weight.grad is not None}
    assert_close({name: sharded.get_parameter(name).grad.full_tensor() for name in expected}, expected)


def test_a_model_that_is_offloaded_to_disk_gives_the_same_answers(checkpoint, launched, tmp_path):
    plain = absc.load(checkpoint)
    offloaded = absc.load(checkpoint, device_map={"": "disk"}, offload_folder=tmp_path)
    assert offloaded.model.device.type == "meta"
    request = {"text": TEXT, "aspects": ASPECTS}
    assert [result["scores"] for result in offloaded(request)] == [
        pytest.approx(result["scores"], abs=1e-5) for result in plain(request)
    ]
