"""A full disk costs no earlier file, in any command."""

import resource
import shutil
import signal
from contextlib import contextmanager

import pytest
from helpers import ROOT, assert_refused, run_cli

from absc.utils.files import owning, write_durably

PREDICTIONS = ROOT / "tests" / "fixtures" / "format-1" / "predictions"


@contextmanager
def room_for(size):
    """No file of this process can grow beyond so many bytes."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_convert_and_report_keep_the_earlier_files(train_file, tmp_path):
    for name in ("out.jsonl", "report.html", "report.table.csv"):
        (tmp_path / name).write_text("old")
    before = contents(tmp_path)
    for command, source, name in (
        ("convert", train_file, "out.jsonl"),
        ("report", next(PREDICTIONS.glob("*.csv")), "report.html"),
    ):
        with room_for(2000):
            result = run_cli(command, source, "--output_file", tmp_path / name, "--overwrite")
        assert_refused(result, tmp_path / name, "File too large", "Make room")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("size", "saves"), [(100_000, "no"), (5_000_000, "no"), (100_000, "steps")])
def test_train_keeps_the_earlier_model(trained, backbone, train_file, tmp_path, size, saves):
    flags = ["--backbone", backbone("roberta"), "--train_file", train_file, "--max_steps", 1, "--select_on", "last"]
    flags += ["--save_strategy", saves, "--overwrite_output_dir", "--output_dir", tmp_path]
    shutil.copytree(trained("baseline"), tmp_path, dirs_exist_ok=True)
    before = contents(tmp_path)
    with room_for(size):
        result = run_cli("train", *flags)
    assert_refused(result, "File too large", "Make room")
    assert before.items() <= contents(tmp_path).items()


def test_a_link_stays_a_link_and_a_file_keeps_its_rights(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    write_durably(tmp_path / "link", "new")
    assert ((tmp_path / "file").read_text(), (tmp_path / "file").stat().st_mode & 0o777) == ("new", 0o600)


def test_owning_a_folder_removes_our_drafts_and_none_of_the_users_files(tmp_path):
    (tmp_path / ".chapter.draft").mkdir()
    theirs = [tmp_path / name for name in (".lock", ".notes.draft", ".chapter.draft/page")]
    for path in theirs:
        path.write_text("mine")
    (tmp_path / ".config.json.7.absc-draft").write_text("left by a kill")
    with owning(tmp_path):
        pass
    assert {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == dict.fromkeys(theirs, "mine")
