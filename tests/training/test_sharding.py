import shutil
from types import SimpleNamespace

import pytest
from accelerate import FullyShardedDataParallelPlugin
from accelerate.state import AcceleratorState
from helpers import assert_refused, run_cli
from transformers import Trainer, TrainingArguments

import absc
from absc.training.sharding import check_sharding
from absc_preprocessing.errors_absc import InputError


def test_a_run_under_the_default_of_fsdp2_is_refused_before_it_starts(backbone, train_file, tmp_path, monkeypatch):
    monkeypatch.setattr(AcceleratorState, "fsdp_plugin", FullyShardedDataParallelPlugin(fsdp_version=2), raising=False)
    monkeypatch.setattr(Trainer, "train", None)
    files = ["--backbone", backbone("bert"), "--train_file", train_file, "--output_dir", tmp_path / "out"]
    assert_refused(run_cli("train", *files), "SHARDED_STATE_DICT", "fsdp_state_dict_type to FULL_STATE_DICT")
    assert not (tmp_path / "out").exists()


def test_only_settings_that_gather_the_weights_are_accepted():
    def deepspeed(**zero):
        return SimpleNamespace(deepspeed_plugin=SimpleNamespace(deepspeed_config={"zero_optimization": zero}))

    fsdp = FullyShardedDataParallelPlugin(fsdp_version=2, state_dict_type="FULL_STATE_DICT")
    check_sharding(SimpleNamespace(fsdp_plugin=fsdp))
    check_sharding(deepspeed(stage=2))
    check_sharding(deepspeed(stage=3, stage3_gather_16bit_weights_on_model_save=True))
    with pytest.raises(InputError, match="stage3_gather_16bit_weights_on_model_save"):
        check_sharding(deepspeed(stage=3))


def test_a_save_that_writes_no_weights_fails_even_beside_earlier_ones(trained, tmp_path, monkeypatch):
    pipe = absc.load(trained("sir"))
    trainer = absc.AbscTrainer(pipe.model, TrainingArguments(tmp_path, use_cpu=True), processing_class=pipe.processor)
    shutil.copy(trained("sir") / "model.safetensors", tmp_path)
    trainer.save_model()
    monkeypatch.setattr(AcceleratorState, "fsdp_plugin", FullyShardedDataParallelPlugin(fsdp_version=2), raising=False)
    trainer.is_fsdp_enabled = True
    with pytest.raises(InputError, match="not saved"):
        trainer.save_model()
