"""`absc analyze` and `absc.analyze`."""

import csv
import json
import re
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from datasets import Dataset
from helpers import HEAD_DOCUMENTS, ROOT, Killed, assert_refused, kill_at, run_cli, write_jsonl

import absc
from absc.analysis import steps
from absc.prediction import scanning
from absc.prediction.answers import Answerer
from absc.prediction.chunks import ChunkStore
from absc.utils import files, outputs

TEXTS = [row["text"] for row in HEAD_DOCUMENTS]
REVIEWS = [
    {"shop": "NS"[number % 2], "day": f"2025-{number % 12 + 1:02}-15", "stars": number % 5 + 1, "review": text}
    for number, text in enumerate(TEXTS * 5)
]
FLAGS = ("--group_by", "shop", "--date_column", "day", "--rating_column", "stars")
FILES = ("report.html", "report.table.csv", "predictions.csv", "themes.yaml")
OWN_THEMES = """\
# Ours.
complaints:
  '=Waits, "long" ones': [the wait was long]
"""
load_encoder = cache(steps.SentenceEncoder)


def write_reviews(path, rows):
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def content(folder, names=FILES):
    return {name: Path(folder, name).read_bytes() for name in names}


@pytest.fixture(scope="module")
def pipe(all_heads):
    return absc.load(all_heads)


@pytest.fixture
def work(pipe, tmp_path, monkeypatch):
    """Counts the rows that are predicted and the times that themes are assigned, in a folder with reviews.csv."""
    done, answer, assign = Counter(), Answerer.__call__, steps.assign_themes
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scanning, "CHUNK_ROWS", 10)
    monkeypatch.setattr("absc.cli.analyze.load_pipeline", lambda options: pipe)
    monkeypatch.setattr(steps, "SentenceEncoder", load_encoder)
    monkeypatch.setattr(Answerer, "__call__", lambda self, rows: done.update(rows=len(rows)) or answer(self, rows))
    monkeypatch.setattr(steps, "assign_themes", lambda *args, **more: done.update(themes=1) or assign(*args, **more))
    write_reviews("reviews.csv", REVIEWS)
    return done


def analyze(*flags, source="reviews.csv", folder="out"):
    return run_cli("analyze", "model", "--input_file", source, "--output_dir", folder, *flags)


@pytest.fixture
def first(work, once):
    """The files of a first run, which are copied into `out`."""

    def run(folder):
        result = analyze(*FLAGS, folder=folder)
        assert result.code == 0, result.err
        assert work == {"rows": len(REVIEWS), "themes": 1}
        work.clear()

    shutil.copytree(once("analysis", run), "out")
    return content("out")


def test_it_writes_what_predict_and_report_write_and_adds_the_themes(first, all_heads):
    assert run_cli("predict", all_heads, "--input_file", "reviews.csv", "--output_file", "plain.csv").code == 0
    plain = Path("plain.csv").read_bytes().splitlines()
    assert [
        line[: len(start)] for line, start in zip(first["predictions.csv"].splitlines(), plain, strict=True)
    ] == plain
    rows = read_rows("out/predictions.csv")
    assert list(rows[0])[-2:] == ["theme", "bare_verdict"]
    themes = {row["aspect"]: row["theme"] for row in rows}
    assert "wait" in themes["wait"] and "menu" in themes["menu"]
    assert {(row["theme"], row["bare_verdict"]) for row in rows if not row["aspect"]} == {("", "")}

    reported = run_cli("report", "out/predictions.csv", "--output_file", "report.html", *FLAGS)
    assert content(".", FILES[:2]) == content("out", FILES[:2])
    findings = reported.out.partition("\n\n")[0]
    assert themes["menu"] in findings
    assert analyze(*FLAGS).out == findings + "\n\n" + "".join(f"{Path('out', name)}\n" for name in FILES)
    assert json.loads(analyze("--json").out)["reviews"] == len(REVIEWS)


@pytest.mark.parametrize(
    "make", [lambda: Path("reviews.csv"), lambda: pd.DataFrame(REVIEWS), lambda: Dataset.from_list(REVIEWS)]
)
def test_python_takes_a_path_a_frame_or_a_dataset(first, work, pipe, make):
    keywords = {"output_dir": "python", "group_by": "shop", "date_column": "day", "rating_column": "stars"}
    result = absc.analyze(pipe, make(), **keywords)
    assert content("python", ["report.html", "themes.yaml"]).items() <= first.items()
    assert read_rows("python/predictions.csv") == read_rows("out/predictions.csv")
    assert absc.analyze(pipe, make(), **keywords).findings == result.findings != []
    assert work == {"rows": len(REVIEWS), "themes": 1}


def test_python_names_its_keywords(work, pipe):
    with pytest.raises(absc.InputError, match=r"the DataFrame: there is no column 'brand'. Give `group_by` one of"):
        absc.analyze(pipe, pd.DataFrame(REVIEWS), "out", group_by="brand")


@pytest.mark.parametrize(
    ("cells", "flags", "fragments"),
    [
        ({"day": "soon"}, FLAGS, ["reviews.csv, line 32", "'soon' is no date"]),
        ({"stars": "lots"}, FLAGS, ["reviews.csv, line 32", "'lots' is no number"]),
        ({}, ["--group_by", "brand"], ["no column 'brand'", "--group_by", "shop"]),
        ({}, ["--date_column", "review.day"], ["no column 'review.day'", "--date_column"]),
        ({}, ["--period", "week"], ["--date_column"]),
        ({}, ["--themes_file", "missing.yaml"], ["missing.yaml"]),
        ({}, ["--themes_file", "reviews.csv"], ["reviews.csv", "no themes file"]),
        ({}, ["--encoder", ROOT / "examples"], [ROOT / "examples"]),
    ],
)
def test_a_mistake_is_found_before_any_work(work, cells, flags, fragments):
    write_reviews("reviews.csv", [*REVIEWS, REVIEWS[0] | cells])
    assert_refused(analyze(*flags), *fragments)
    assert not work and not Path("out").exists()


def test_outputs_are_checked_before_any_work(work, monkeypatch):
    assert_refused(analyze(folder="reviews.csv"), "--output_dir", "not a folder")
    shutil.copy("reviews.csv", "predictions.csv")
    assert_refused(analyze("--overwrite", source="predictions.csv", folder="."), "is the input file")
    with files.owning(Path("out")):
        assert_refused(analyze(), "Another command")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert_refused(analyze(), "one process")
    assert not work


def test_predictions_are_not_taken_for_reviews(first, work):
    assert_refused(analyze(source="out/predictions.csv", folder="again"), "holds predictions", "absc report")
    assert not work and not Path("again").exists()


def test_rows_that_are_no_reviews_do_not_stop_it(work):
    write_reviews("reviews.csv", [*REVIEWS, {"shop": "N", "day": "soon", "stars": "lots", "review": ""}])
    with Path("reviews.csv").open("a") as file:
        file.write("N,never,1,too,many,cells\n")
    result = analyze(*FLAGS)
    assert result.code == 0, result.err
    assert "predictions.csv.rejects.csv" in result.err and "or were rejected: 2." in result.err


def test_other_report_flags_need_no_model_work_even_in_a_moved_folder(work):
    write_jsonl(Path("in.jsonl"), [row | {"about": {"town": row["shop"] + "ton"}} for row in REVIEWS])
    assert analyze(source="in.jsonl").code == 0
    work.clear()
    shutil.move("out", "moved")
    assert analyze("--group_by", "about.town", source="in.jsonl", folder="moved").code == 0
    assert not work and "Nton" in Path("moved/report.table.csv").read_text(encoding="utf-8")


def test_other_reviews_or_another_model_are_predicted(first, work, tagger, monkeypatch):
    write_reviews("reviews.csv", REVIEWS[1:])
    assert analyze().code == 0
    assert read_rows("out/predictions.csv")[0]["review"] == TEXTS[1]
    monkeypatch.setattr("absc.cli.analyze.load_pipeline", lambda options: absc.load(tagger))
    assert analyze().code == 0
    assert "opinion" not in read_rows("out/predictions.csv")[0]
    assert work == {"rows": 2 * len(REVIEWS[1:]), "themes": 2}


def test_another_release_predicts_again(first, work, monkeypatch):
    monkeypatch.setattr(steps, "__version__", "99")
    assert analyze().code == 0
    assert work == {"rows": len(REVIEWS), "themes": 1}


def test_an_edited_themes_file_is_used_and_kept_or_refused(first, work):
    themes = Path("out/themes.yaml")
    themes.write_text(OWN_THEMES)
    assert_refused(analyze(), "has been edited", f"--themes_file {themes}")
    for more in ([], ["--overwrite"]):
        assert analyze("--themes_file", themes.absolute(), *more).code == 0
        assert themes.read_text() == OWN_THEMES
    assert work == {"themes": 1}
    rows = read_rows("out/predictions.csv")
    assert {(row["aspect"], row["theme"]) for row in rows if row["theme"]} == {("wait", '\'=Waits, "long" ones')}
    assert run_cli("report", "out/predictions.csv", "--output_file", "report.html").code == 0
    assert content(".", FILES[:2]) == content("out", FILES[:2])

    assert_refused(analyze(), "has been edited")
    assert analyze(*FLAGS, "--overwrite").code == 0
    assert content("out") == first and work == {"themes": 2}


def test_another_folders_themes_give_the_same_figures(first):
    assert analyze(*FLAGS, "--themes_file", "out/themes.yaml", folder="next").code == 0
    assert content("next") == first


@pytest.mark.parametrize(("name", "advice"), [("predictions.csv", "absc report"), ("report.table.csv", "Move it")])
def test_an_edited_file_is_never_replaced_unasked(first, work, name, advice):
    edited = first[name].replace(b"wait", b"queue")
    Path("out", name).write_bytes(edited)
    assert_refused(analyze(*FLAGS), name, advice, "--overwrite")
    assert content("out") == first | {name: edited} != first and not work
    assert analyze(*FLAGS, "--overwrite").code == 0
    assert content("out") == first


def test_an_edit_during_the_run_is_kept(first, monkeypatch):
    assign, themes = steps.assign_themes, Path("out/themes.yaml")
    monkeypatch.setattr(steps, "assign_themes", lambda *a, **k: themes.write_text(OWN_THEMES) and assign(*a, **k))
    write_reviews("reviews.csv", REVIEWS[1:])
    assert_refused(analyze(), "themes.yaml")
    assert themes.read_text() == OWN_THEMES


@pytest.mark.parametrize(
    ("owner", "name", "call", "rows_again"),
    [
        (ChunkStore, "save", 2, 20),
        (outputs, "publish", 1, 0),  # the predictions are recorded, and not yet in place
        (ChunkStore, "remove", 1, 0),
        (steps, "assign_themes", 1, 0),
        (steps, "write_with_themes", 1, 0),
        *((outputs.OutputFile, "_remember", call, 0) for call in range(1, 6)),  # each file has just been replaced
    ],
)
def test_it_resumes_after_a_kill(first, work, monkeypatch, owner, name, call, rows_again):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, owner, name, call)
        analyze(*FLAGS, folder="killed")
    work.clear()
    result = analyze(*FLAGS, folder="killed")
    assert result.code == 0, result.err
    assert content("killed") == first and work["rows"] == rows_again
    assert {path.name for path in Path("killed").iterdir()} == {*FILES, ".analysis.json"}


def test_a_users_own_columns_and_line_breaks_stay(work):
    own = [{"Theme": "dark\r\nor\rlight", "bare_verdict": True, "review": f"{text}\n"} for text in TEXTS * 5]
    write_jsonl(Path("in.jsonl"), own)
    Path("own.yaml").write_text(OWN_THEMES)
    for flags in (["--group_by", "theme"], ["--themes_file", "own.yaml"]):
        assert analyze(*flags, source="in.jsonl").code == 0
        rows = read_rows("out/predictions.csv")
        assert list(rows[0])[-3:] == ["request", "predicted_theme", "predicted_bare_verdict"]
        assert {row["Theme"] for row in rows} == {own[0]["Theme"]}
        assert {"wait" in row["predicted_theme"].lower() for row in rows if row["aspect"] == "wait"} == {True}
        assert not any("wait" in row["predicted_theme"].lower() for row in rows if row["aspect"] != "wait")


def test_too_few_reviews_for_a_theme_still_give_a_report(work):
    write_reviews("reviews.csv", REVIEWS[1:2])
    result = analyze()
    assert result.code == 0, result.err
    assert "groups them by aspect" in result.err
    assert {row["aspect"] for row in read_rows("out/report.table.csv")} == {"pizza", "wait"}


@pytest.mark.slow
def test_the_pages_python_example_runs(work, all_heads, capsys):
    [block] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "analyze.md").read_text(encoding="utf-8"), re.DOTALL)
    shutil.copytree(all_heads, "outputs/demo")
    Path("examples").mkdir()
    pd.read_csv(ROOT / "examples" / "demo_reviews.csv")[::10].to_csv("examples/demo_reviews.csv")
    exec(block, scope := {})
    assert "theme" in scope["predictions"] and scope["result"].findings[0] in capsys.readouterr().out
