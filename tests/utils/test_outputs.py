"""Every command replaces its own unchanged output, and no other file unless it is told to."""

import pytest
import yaml
from helpers import ROOT, assert_refused, run_cli

import absc
from absc.utils.outputs import OutputFile
from absc_preprocessing.errors_absc import InputError

PREDICTIONS = next((ROOT / "tests" / "fixtures" / "format-1" / "predictions").glob("*.csv"))
STUDY = {"seeds": [1], "datasets": ["sample"], "variants": {"plain": {"model": "baseline"}}}


@pytest.fixture
def commands(trained, train_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY))
    (tmp_path / "reviews.csv").write_text("text,aspect\nGood tea.,tea\nBad cake.,coffee\n")
    model = trained("baseline")
    return {
        "convert": [train_file, "--output_file", "out.jsonl"],
        "predict": [model, "--input_file", "reviews.csv", "--output_file", "out.csv"],
        "report": [PREDICTIONS, "--output_file", "out.html"],
        "review": [PREDICTIONS, "--output_file", "out.xlsx"],
        "evaluate": [model, "--test_file", train_file, "--errors_file", "out.csv"],
        "explain": [model, "--text", "Good tea.", "--aspect", "tea", "--output_file", "out.html"],
        "experiment": ["study.yaml", "--table_only", "--output_dir", "."],
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("convert", "out.jsonl"),
        ("predict", "out.csv"),
        ("predict", "out.csv.rejects.csv"),
        ("report", "out.html"),
        ("report", "out.table.csv"),
        ("review", "out.xlsx"),
        ("evaluate", "out.csv"),
        ("explain", "out.html"),
        ("experiment", "study.md"),
        ("experiment", "study.csv"),
    ],
)
def test_a_command_runs_again_until_its_output_is_edited(commands, tmp_path, command, name):
    arguments = [command, *commands[command]]
    for _ in range(2):
        result = run_cli(*arguments)
        assert result.code == 0, result.err
    edited = (tmp_path / name).read_bytes() + b"my correction"
    (tmp_path / name).write_bytes(edited)
    assert_refused(run_cli(*arguments), name, "--overwrite")
    assert (tmp_path / name).read_bytes() == edited
    assert run_cli(*arguments, "--overwrite").code == 0
    assert b"my correction" not in (tmp_path / name).read_bytes()


def test_python_keeps_a_users_table_and_writes_no_page_without_it(tmp_path):
    (tmp_path / "page.table.csv").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        absc.report(PREDICTIONS, tmp_path / "page.html")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"page.table.csv": "mine"}
    absc.report(PREDICTIONS, tmp_path / "page.html", overwrite=True)
    assert (tmp_path / "page.table.csv").read_text() != "mine"


def test_a_copy_of_an_output_is_the_users_and_an_empty_file_is_nobodys(tmp_path):
    OutputFile(tmp_path / "first").write("result")
    (tmp_path / "copy").write_text("result")
    (tmp_path / "empty").touch()
    assert [OutputFile(tmp_path / name).is_replaceable() for name in ("first", "copy", "empty")] == [True, False, True]


def test_an_edit_made_while_the_command_runs_is_kept(tmp_path):
    output = OutputFile(tmp_path / "out")
    output.write("first")
    with pytest.raises(InputError, match="has changed"), output.writing() as draft:
        draft.write_text("second")
        output.path.write_text("edited")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "edited"}


def test_an_output_is_written_where_the_cache_cannot_be(tmp_path, monkeypatch):
    (tmp_path / "no folder").touch()
    monkeypatch.setenv("ABSC_CACHE_DIR", str(tmp_path / "no folder"))
    output = OutputFile(tmp_path / "out")
    output.write("result")
    assert (output.path.read_text(), output.is_replaceable()) == ("result", False)


def test_predict_leaves_a_users_folder_that_has_the_name_of_its_own(commands, tmp_path):
    (tmp_path / "out.csv.unfinished").mkdir()
    (tmp_path / "out.csv.unfinished" / "notes.txt").write_text("mine")
    assert_refused(run_cli("predict", *commands["predict"]), "out.csv.unfinished", "other files")
    assert (tmp_path / "out.csv.unfinished" / "notes.txt").read_text() == "mine"
