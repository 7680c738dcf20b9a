"""The allocator's settings hold for a whole process, so only the command line changes them."""

import os
from types import SimpleNamespace

import pytest
from helpers import run_cli

import absc
from absc.training.recipes import as_flags
from absc.utils import memory


@pytest.mark.slow
def test_only_the_command_changes_the_allocator_and_the_environment(backbone, train_file, tmp_path, monkeypatch):
    calls = []
    libc = SimpleNamespace(mallopt=lambda *setting: calls.append(setting))
    monkeypatch.setattr(memory, "ctypes", SimpleNamespace(CDLL=lambda name: libc))
    monkeypatch.setattr(memory, "platform", SimpleNamespace(libc_ver=lambda: ("glibc", "2.36")))
    for name in list(os.environ):
        if name in memory.KERNEL_CACHES or name.startswith("MALLOC_"):
            monkeypatch.delenv(name)
    flags = {"model": "sir-onepass", "backbone": backbone("bert"), "train_file": train_file}
    flags |= {"select_on": "last", "max_steps": 1, "use_cpu": True}

    absc.train(**flags, output_dir=tmp_path / "python")
    assert calls == []
    assert not memory.KERNEL_CACHES.keys() & os.environ.keys()

    assert run_cli("train", *as_flags(flags), "--output_dir", tmp_path / "command").code == 0
    assert calls == [(memory.M_MMAP_MAX, 0), (memory.M_TRIM_THRESHOLD, -1)]
    assert memory.KERNEL_CACHES.items() <= os.environ.items()
