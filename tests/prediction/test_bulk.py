"""`absc predict --input_file`."""

import csv
import errno
import json
import os
import signal
import subprocess
import sys
from datetime import datetime

import pyarrow
import pyarrow.parquet
import pytest
from filelock import FileLock
from helpers import ROOT, TAGGED, assert_refused, exit_code_of_a_fork, free_port, run_cli, write_jsonl
from openpyxl import load_workbook

import absc
from absc.data import writers
from absc.data.readers import Input
from absc.prediction import scanning
from absc.prediction.chunks import ChunkStore

TEXTS = [row["text"] for row in TAGGED]
PIZZA, BATTERY, _, TEA, NOTHING = TEXTS
MANY = [{"id": number, "review": TEXTS[number % 5] if number % 97 else ""} for number in range(700)]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


@pytest.fixture
def predict(tagger, tmp_path):
    def predict(content, *flags, output="out.jsonl", model=tagger):
        if isinstance(content, list):
            write_jsonl(tmp_path / "in", content)
        elif content is not None:
            (tmp_path / "in").write_text(content, encoding="utf-8")
        return run_cli("predict", model, "--input_file", tmp_path / "in", "--output_file", tmp_path / output, *flags)

    return predict


def test_every_row_is_accounted_for_in_order_with_its_own_columns(predict, tagger, tmp_path):
    lines = ["id,Review,Score", f"1,{TEA},5", f"2,{TEA},4", f'3,"{BATTERY}",3', "4,,2", f"5,{NOTHING},1", "6,a,b,c"]
    result = predict("\n".join([*lines, f"7,{'tea ' * 30_000},1", f"8,{TEA},007"]), output="out.csv")
    assert "8 rows: 4 with results (5 aspects), 1 with no aspect found, 1 with no text, 2 rejected." in result.out
    assert "100%" in result.err
    found = read_csv(tmp_path / "out.csv")
    assert list(found[0]) == [
        *("id", "Review", "Score", "input_row", "text_column", "status", "aspect", "start", "end", "label"),
        *("predicted_score", "score_negative", "score_positive", "windowed"),
    ]
    assert [(row["id"], row["Score"], row["aspect"], row["status"]) for row in found] == [
        ("1", "5", "tea", "ok"),
        ("2", "4", "tea", "ok"),
        ("3", "3", "battery life", "ok"),
        ("3", "3", "screen", "ok"),
        ("4", "2", "", "blank text"),
        ("5", "1", "", "no aspect found"),
        ("8", "007", "tea", "ok"),
    ]
    assert float(found[3]["score_positive"]) == pytest.approx(absc.load(tagger)(BATTERY)[1]["score"], abs=1e-5)
    rejects = read_csv(tmp_path / "out.csv.rejects.csv")
    assert [row["line"] for row in rejects] == ["7", "8"]
    assert all(word in row["cause"] for word, row in zip(["4 cells", "100,000"], rejects, strict=True))

    assert predict(TEA, output="out.csv").code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.csv"]


def test_a_files_own_aspects_are_used_unless_others_are_asked_for(predict, tmp_path):
    given = [{"text": PIZZA, "aspect": "long", "label": ["odd"]}, {"text": TEA}, {"text": NOTHING, "aspects": []}]
    given.append({"text": "tea " * 60, "start": 0, "end": 239})  # only the model finds it too long
    counts = json.loads(predict(given, "--json").out)
    expected = {"rows": 4, "with_results": 1, "aspects": 1, "no_aspect_found": 1, "rejected": 2}
    assert counts == expected | {"no_answer": 0, "blank_text": 0}
    assert [row["predicted_aspect"] for row in read_jsonl(tmp_path / "out.jsonl")] == ["long", None]
    causes = [row["cause"] for row in read_csv(tmp_path / "out.jsonl.rejects.csv")]
    assert "names no aspect" in causes[0]
    assert "does not fit" in causes[1]

    predict(given[:3], "--aspect_column", "none")
    assert [row["predicted_aspect"] for row in read_jsonl(tmp_path / "out.jsonl")] == ["pizza", "wait", "tea", None]
    result = predict([{"text": "Teas, more TEA."}, *given[:1]], "--aspect", "tea", "--aspect", "cake,pie")
    assert "No text mentions ['cake,pie']" in result.err
    found = [(row["predicted_aspect"], row["topic"]) for row in read_jsonl(tmp_path / "out.jsonl")]
    assert found == [("Teas", "tea"), ("TEA", "tea"), (None, None)]


def test_blank_cells_for_aspect_and_label_say_that_there_is_no_aspect(predict):
    result = predict(f"text,aspect,label\n{TEA},tea,positive\n{NOTHING},,\n{TEA},,positive\n")
    assert "1 with no aspect found, 1 rejected" in result.out


def test_text_stays_text_in_a_spreadsheet(predict, tmp_path):
    notes = ["=1+1", "+cmd", "-a", "@SUM(A1)", "\t=1", " =1", "'=1", "<r>x</r>", "{=1}", "http://a.example", "-5"]
    given = [{"text": TEA, "=note": note, "big": 2**60} for note in [*notes, "x" * 40_000]]
    predict(given, output="out.csv")
    cells = [row["'=note"] for row in read_csv(tmp_path / "out.csv")]
    assert cells[:-1] == [*(f"'{note}" for note in notes[:7]), *notes[7:]]

    assert "1 rejected" in predict(given, output="out.xlsx").out
    _, column, big, *_ = load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in column] == [
        (n, "s", None) for n in ["=note", *notes]
    ]
    assert big[1].value == str(2**60)


def test_typed_columns_keep_their_types(predict, tmp_path):
    cells = {"text": [TEA], "day": [datetime(2024, 5, 6)], "stars": pyarrow.array([4], "int8"), "tags": [["a"]]}
    pyarrow.parquet.write_table(table := pyarrow.table(cells), tmp_path / "in")
    for name in ("out.parquet", "out.xlsx", "out.json"):
        assert predict(None, output=name).code == 0
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").select(list(cells)).equals(table)
    assert list(load_workbook(tmp_path / "out.xlsx").active.values)[1][:4] == (TEA, datetime(2024, 5, 6), 4, '["a"]')
    assert json.loads((tmp_path / "out.json").read_text())[0]["day"] == "2024-05-06T00:00:00"

    predict([{"text": TEA, "id": 1, "n": 1}, {"text": TEA, "id": "b", "n": 0.5}], output="out.parquet")
    found = pyarrow.parquet.read_table(tmp_path / "out.parquet").select(["id", "n", "start"])
    assert found.to_pydict() == {"id": ["1", "b"], "n": [1.0, 0.5], "start": [6, 6]}


def test_mistakes_are_refused_before_anything_is_written(predict, tmp_path):
    assert_refused(predict(TEA, output="out.doc"), "names no format")
    categories = predict("text,aspect\nCost a fortune.,price", "--aspect_column", "aspect")
    assert_refused(categories, "line 2", "--aspect_column none")
    assert_refused(predict("text,stars\n"), "holds no text")
    assert_refused(predict(TEA, "--aspect", " "), "term is blank")
    for link in ("link.csv", "other.csv.rejects.csv"):
        (tmp_path / link).hardlink_to(tmp_path / "in")
        assert_refused(predict(None, output=link.removesuffix(".rejects.csv")), "is the input file")
        (tmp_path / link).unlink()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("in", TEA)]


@pytest.fixture(scope="module")
def unbroken(tagger, tmp_path_factory):
    """The input file with MANY, and the rows of one unbroken run."""
    source = write_jsonl(tmp_path_factory.mktemp("many") / "in", MANY)
    assert run_cli("predict", tagger, "--input_file", source, "--output_file", source.with_name("out.jsonl")).code == 0
    return source, read_jsonl(source.with_name("out.jsonl"))


@pytest.mark.slow
def test_after_a_kill_the_same_command_goes_on_and_no_other(predict, unbroken, tagger, trained, tmp_path, monkeypatch):
    sync = os.fsync

    def die_at_the_second_chunk(file):
        if any((tmp_path / "out.jsonl.unfinished").glob(".chunk-1.*")):
            os.kill(os.getpid(), signal.SIGKILL)
        sync(file)

    def run():
        os.fsync = die_at_the_second_chunk
        run_cli("predict", tagger, "--input_file", unbroken[0], "--output_file", tmp_path / "out.jsonl")

    assert exit_code_of_a_fork(run) == -signal.SIGKILL
    assert not (tmp_path / "out.jsonl").exists()

    assert_refused(predict([*MANY[:-1], {"id": 0, "review": TEA}]), "the input", "has changed")
    assert_refused(predict(MANY, model=trained("onepass")), "the model has changed")
    with FileLock(tmp_path / "out.jsonl.unfinished" / "lock"):
        assert_refused(predict(MANY), "Another command")
    saved, save = [], ChunkStore.save
    monkeypatch.setattr(
        ChunkStore, "save", lambda self, chunk, answers: saved.append(chunk) or save(self, chunk, answers)
    )
    assert predict(MANY).code == 0
    assert saved == [1, 2]
    assert read_jsonl(tmp_path / "out.jsonl") == unbroken[1]


@pytest.mark.slow
def test_a_full_disk_keeps_the_old_output_and_the_work(predict, unbroken, tmp_path, monkeypatch):
    def fill_up(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "out.jsonl").write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr("absc.utils.outputs.publish", fill_up)
        assert_refused(predict(MANY, "--overwrite"), "No space left", "same command")
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert_refused(predict(MANY, "--aspect", "tea", "--overwrite"), "aspects has changed")
    monkeypatch.setattr(ChunkStore, "save", fill_up)
    assert predict(MANY, "--overwrite").code == 0
    assert read_jsonl(tmp_path / "out.jsonl") == unbroken[1]


def test_an_input_that_changes_during_the_run_is_noticed(predict, tmp_path, monkeypatch):
    save = ChunkStore.save
    monkeypatch.setattr(ChunkStore, "save", lambda *args: (save(*args), (tmp_path / "in").write_text(PIZZA)))
    assert_refused(predict(TEA), "changed while")


def test_results_beyond_a_sheet_are_refused_and_kept(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "XLSX_ROWS", 2)
    assert_refused(predict(PIZZA, output="out.xlsx"), "do not fit", "rename")
    (tmp_path / "out.xlsx.unfinished").rename(tmp_path / "out.csv.unfinished")
    assert "Resuming" in predict(PIZZA, output="out.csv").err


@pytest.mark.slow
def test_two_processes_give_the_same_rows(unbroken, tagger, tmp_path):
    launch = ["--nproc_per_node", 2, "--master_addr", "127.0.0.1", "--master_port", free_port()]
    flags = ["predict", tagger, "--input_file", unbroken[0], "--output_file", tmp_path / "out.jsonl", "--json"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch]
    done = subprocess.run(list(map(str, [*command, "run_absc.py", *flags])), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count('"rows": 700') == 1
    assert f"/{len(MANY) - scanning.CHUNK_ROWS} " in done.stderr  # the first process's share
    assert read_jsonl(tmp_path / "out.jsonl") == [pytest.approx(row, abs=1e-5) for row in unbroken[1]]


def test_rows_have_the_digest_by_which_a_job_of_format_1_resumes():
    [(_, digest)] = scanning.read_chunks(Input("rows.csv", data="id,text\n1,Good café\n2,Bad cake\n".encode()))
    assert digest == "783b922b3fabfb18d68f4c13a3a2fd854f73c9bed13f01a6371d6c97aba13d09"
