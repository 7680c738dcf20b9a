import shutil
import subprocess
import sys
import zipfile

from helpers import ROOT

HOMES = {"absc": "absc", "model_cards": "absc/model_cards", "preprocessing": "absc_preprocessing"}
HOMES |= {name: name for name in ("modeling_sir_absc", "modeling_textgt")}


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
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [wheel] = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == {*files, "run_absc.py"}
