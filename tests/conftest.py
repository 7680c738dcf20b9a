import gc
import os
import random
import re
from functools import cache, partial

import pytest
import torch
import transformers.dynamic_module_utils
from filelock import FileLock
from helpers import HEAD_DOCUMENTS, MODELS, ROOT, SAMPLE, TAGGED, TRAINING_ROWS, run_cli, write_jsonl
from tiny_backbones import save_backbone
from transformers import Trainer

from absc.data.parsers import load_parser, locate_pipeline
from absc_preprocessing.parsing_absc import Parser

gc.set_threshold(100_000)  # imports and exports make millions of objects that live on

SLOW_FIXTURES = {"all_heads_export", "exported", "moved"}  # which trace ONNX graphs, or start other Pythons


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def same_hardware_everywhere():
    """The tests train in float32 and hand CPU tensors to the models, so they see neither bfloat16 nor a GPU.

    Those that need bfloat16 ask for it, and `make test-gpu` leaves the GPU in sight.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("absc.training.precision.has_native_bfloat16", lambda device: False)
        if "ABSC_TEST_DEVICE" not in os.environ:
            patch.setenv("CUDA_VISIBLE_DEVICES", "-1")
            patch.setattr(torch.backends.mps, "is_available", lambda: False)
            patch.setattr(torch.accelerator, "is_available", lambda: False)
        yield


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache, but for the parser, which is installed there once."""
    parser = locate_pipeline("en_core_web_sm")
    folder = tmp_path_factory.mktemp("cache")
    if not isinstance(parser, str):
        (folder / "parsers").mkdir()
        (folder / "parsers" / parser.name).symlink_to(parser)
    os.environ["ABSC_CACHE_DIR"] = str(folder)
    transformers.dynamic_module_utils.HF_MODULES_CACHE = str(folder / "modules")


@pytest.fixture(scope="session", autouse=True)
def start_processes_quickly():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "tests" / "startup"), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def build_each_parser_once():
    """Building spaCy's pipeline is most of a toy run or a load. Gives the real builder, for a test of that itself."""
    build = Parser.nlp.func
    pipelines = {}

    def build_once(parser):
        key = parser.config, parser.weights
        if key not in pipelines:
            pipelines[key] = build(parser)
        return pipelines[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Parser.nlp, "func", build_once)
        load_once = cache(load_parser)
        for module in ("models.building", "data.parsers"):
            patch.setattr(f"absc.{module}.load_parser", load_once)
        gc.freeze()  # a study collects garbage after each run, and need not search the libraries for it
        yield build


@pytest.fixture(scope="session")
def parser():
    return load_parser("en_core_web_sm")


@pytest.fixture(scope="session")
def uncleaned_parser(parser):
    """As a processor of format 1 has it."""
    return Parser(parser.config, parser.weights, parser.notice, cleans=False)


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """(name, fill) -> a folder that `fill` has filled, once for all of pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = (base if worker_id == "master" else base.parent) / "shared"
    shared.mkdir(exist_ok=True)

    def once(name, fill):
        folder, done = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                folder.mkdir(exist_ok=True)
                fill(folder)
                done.touch()
        return folder

    return once


@pytest.fixture(scope="session")
def backbone(once):
    """family -> the folder of a tiny random encoder with its tokenizer."""
    return lambda family: str(once(family, partial(save_backbone, family)))


@pytest.fixture(scope="session")
def train_file(once):
    return once("data", lambda folder: write_jsonl(folder / "train.jsonl", TRAINING_ROWS)) / "train.jsonl"


@pytest.fixture(scope="session")
def vectors_file(once):
    """Random vectors for the sample's words, in GloVe's format."""

    def write(folder):
        rng = random.Random(0)
        words = dict.fromkeys(word for example in SAMPLE for word in re.findall(r"\w+|\S", example.text))
        lines = (" ".join([word, *(f"{rng.gauss():.3f}" for _ in range(8))]) for word in words)
        (folder / "vectors.txt").write_text("\n".join(lines), encoding="utf-8")

    return once("vectors", write) / "vectors.txt"


@pytest.fixture(scope="session")
def trained(once, backbone, vectors_file, train_file):
    """A name in MODELS -> the output folder of a short `absc train`."""

    def train(name, folder):
        family, flags = MODELS[name]
        weights = ["--backbone", backbone(family)] if family else ["--vectors", vectors_file]
        files = [*weights, "--train_file", train_file, "--test_file", train_file]
        result = run_cli(
            "train", *files, "--output_dir", folder / "model", "--num_train_epochs", 2, "--no_bf16", *flags
        )
        assert result.code == 0, result.err

    return lambda name: once(name, partial(train, name)) / "model"


@pytest.fixture(params=MODELS)
def checkpoint(request, trained):
    return trained(request.param)


def learn_by_heart(backbone, rows, heads, epochs, folder):
    file = write_jsonl(folder / "rows.jsonl", rows)
    flags = ["--model", "sir-onepass", "--config_overrides", f"{heads},relation_size=4"]
    flags += ["--max_length", 48, "--select_on", "last", "--save_strategy", "no", "--logging_strategy", "no"]
    flags += ["--backbone", backbone, "--train_file", file, "--test_file", file]
    flags += ["--learning_rate", 0.02, "--num_train_epochs", epochs]
    result = run_cli("train", *flags, "--output_dir", folder / "model")
    assert result.code == 0, result.err


@pytest.fixture(scope="session")
def tagger(once, backbone):
    """The folder of a tiny one-pass model that has learned the aspects of TAGGED by heart."""
    return once("tagger", partial(learn_by_heart, backbone("roberta"), TAGGED, "tagger=true", 120)) / "model"


@pytest.fixture(scope="session")
def all_heads(once, backbone):
    """The same for the aspects, opinions, requests and topics of HEAD_DOCUMENTS."""
    heads = "requests=true,topics=true,hidden_dropout_prob=0,attention_probs_dropout_prob=0"
    return once("all_heads", partial(learn_by_heart, backbone("roberta"), HEAD_DOCUMENTS, heads, 150)) / "model"


@pytest.fixture(scope="session")
def all_heads_export(once, all_heads):
    """The folder of that model's export in float32."""

    def export(folder):
        check = ["--test_file", all_heads.parent / "rows.jsonl"]
        result = run_cli("export", all_heads, "--output_dir", folder / "export", *check)
        assert result.code == 0, result.err

    return once("all_heads_export", export) / "export"


@pytest.fixture
def trainers(monkeypatch):
    """Every Trainer that trains from here on."""
    seen, train = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda self, *args: seen.append(self) or train(self, *args))
    return seen


@pytest.fixture
def convert(tmp_path):
    def convert(content, *flags, name="data"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run_cli("convert", tmp_path / name, *flags)

    return convert
