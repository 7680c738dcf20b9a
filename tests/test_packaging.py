import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT
from packaging.utils import canonicalize_name
from packaging.version import Version
from transformers.integrations.peft import MIN_PEFT_VERSION

HOMES = {"absc": "absc", "model_cards": "absc/model_cards", "preprocessing": "absc_preprocessing"}
HOMES |= {name: name for name in ("modeling_sir_absc", "modeling_textgt")}


@pytest.mark.slow
def test_the_wheel_that_the_sdist_builds_has_every_module_and_data_file(tmp_path):
    """tests/check_install.sh goes on to install and run it."""
    source, junk = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    for folder in HOMES:
        shutil.copytree(ROOT / folder, source / folder, ignore=junk)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "run_absc.py"):
        shutil.copy(ROOT / name, source)
    files = {
        f"{home}/{path.relative_to(source / folder).as_posix()}"
        for folder, home in HOMES.items()
        for path in (source / folder).rglob("*.*")
    }
    assert {"absc/data/corpus/sources.json", "absc/data/corpus/labels/tsa_md.jsonl"} <= files
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [wheel] = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == {*files, "run_absc.py"}


def read_versions(file, operator):
    found = re.findall(rf"^ *([\w.-]+){operator}([\d.]*\d)", (ROOT / file).read_text(), re.MULTILINE)
    return {canonicalize_name(name): Version(version) for name, version in found}


def test_each_lower_bound_is_a_version_that_the_tests_run():
    pins = {}
    for file in ("constraints.txt", "tests/lower_bounds.txt", "tests/oldest.txt"):
        pins |= read_versions(file, "==")
    bounds = read_versions("setup.cfg", ">=")
    assert {"torch", "pandas", "peft"} <= bounds.keys()
    assert bounds == {name: pins.get(name) for name in bounds}


def test_the_lower_bound_of_peft_is_one_that_transformers_accepts():
    assert read_versions("setup.cfg", ">=")["peft"] >= Version(MIN_PEFT_VERSION)


def write_python(path, is_recent, log):
    """A stand-in for an interpreter. It notes the modules that it runs, and its `venv` holds a copy of itself."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'#!/bin/sh\n[ "$1" = -c ] && exit {int(not is_recent)}\necho "{is_recent} $2" >> "{log}"\n'
        '[ "$2" != venv ] || { rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python; }\n'
    )
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("venv_is_recent", "python_is_recent", "expected"),
    [
        (None, False, ""),
        (False, False, ""),
        (None, True, "True venv\nTrue pip\n"),
        (False, True, "True venv\nTrue pip\n"),
        (True, False, "True pip\n"),
    ],
)
def test_make_installs_only_under_a_recent_python(tmp_path, venv_is_recent, python_is_recent, expected):
    for name in ("Makefile", "setup.cfg", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    log = tmp_path / "log"
    log.touch()
    write_python(tmp_path / "python", python_is_recent, log)
    if venv_is_recent is not None:
        write_python(tmp_path / ".venv" / "bin" / "python", venv_is_recent, log)
    command = ["make", ".venv/installed", f"PYTHON={tmp_path / 'python'}", "TORCH="]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert log.read_text() == expected
    assert (done.returncode != 0) == ("Python 3.11 or later" in done.stderr) == (expected == "")
