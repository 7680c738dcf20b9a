import os
import random
import re
from functools import cache

import pytest
import torch
import transformers.dynamic_module_utils
from helpers import MODELS, SAMPLE, TAGGED, TRAINING_ROWS, run_cli, write_jsonl
from tiny_backbones import save_backbone

from absc_preprocessing.installing import load_parser, locate_pipeline


@pytest.fixture(scope="session", autouse=True)
def same_hardware_everywhere():
    """The tests train in float32 and hand CPU tensors to the models, so they see neither bfloat16 nor a GPU.

    Those that need bfloat16 ask for it, and `make test-gpu` leaves the GPU in sight.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("absc.precision.has_native_bfloat16", lambda device: False)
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


@pytest.fixture(scope="session")
def parser():
    return load_parser("en_core_web_sm")


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """family -> the folder of a tiny random encoder with its tokenizer."""
    return cache(lambda family: save_backbone(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def train_file(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "train.jsonl", TRAINING_ROWS)


@pytest.fixture(scope="session")
def vectors_file(tmp_path_factory):
    """Random vectors for the sample's words, in GloVe's format."""
    rng, path = random.Random(0), tmp_path_factory.mktemp("vectors") / "vectors.txt"
    words = dict.fromkeys(word for example in SAMPLE for word in re.findall(r"\w+|\S", example.text))
    lines = (" ".join([word, *(f"{rng.gauss():.3f}" for _ in range(8))]) for word in words)
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def trained(tmp_path_factory, backbone, vectors_file, train_file):
    """A name in MODELS -> the output folder of a short `absc train`."""

    @cache
    def train(name):
        family, flags = MODELS[name]
        folder = tmp_path_factory.mktemp(name) / "model"
        weights = ["--backbone", backbone(family)] if family else ["--vectors", vectors_file]
        files = [*weights, "--train_file", train_file, "--test_file", train_file]
        result = run_cli("train", *files, "--output_dir", folder, "--num_train_epochs", 2, *flags)
        assert result.code == 0, result.err
        return folder

    return train


@pytest.fixture(params=MODELS)
def checkpoint(request, trained):
    return trained(request.param)


@pytest.fixture(scope="session")
def tagger(tmp_path_factory, backbone):
    """The folder of a tiny one-pass model that has learned the aspects of TAGGED by heart."""
    folder = tmp_path_factory.mktemp("tagger")
    file = write_jsonl(folder / "rows.jsonl", TAGGED)
    flags = ["--model", "sir-onepass", "--config_overrides", "tagger=true,relation_size=4", "--max_length", 48]
    flags += ["--backbone", backbone("roberta"), "--train_file", file, "--test_file", file, "--select_on", "last"]
    flags += ["--learning_rate", 0.02, "--num_train_epochs", 120, "--save_strategy", "no", "--logging_strategy", "no"]
    result = run_cli("train", *flags, "--output_dir", folder / "model")
    assert result.code == 0, result.err
    return folder / "model"


@pytest.fixture
def convert(tmp_path):
    def convert(content, *flags, name="data"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run_cli("convert", tmp_path / name, *flags)

    return convert
