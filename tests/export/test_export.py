import json
import pickle
import shutil
import sys
from functools import cache

import pytest
from helpers import ROOT, assert_refused, rounded, run_cli

import absc
from absc.export import onnx_graphs
from absc_preprocessing.errors_absc import InputError

REQUESTS = [
    {"text": "Tea", "aspects": ["Tea"]},
    {"text": "The long wait by the old door was cold. " * 30, "aspects": ["long wait", "door", "cold", "old", "by"]},
    {"text": "Sharp screen, mushy keys.", "aspects": ["keys", "screen"]},
]
TEA = ["--text", "Good tea.", "--aspect", "tea"]


@pytest.fixture(scope="module")
def exported(trained, train_file, tmp_path_factory):
    @cache
    def export(name, *flags):
        folder = tmp_path_factory.mktemp("export") / name
        result = run_cli("export", trained(name), "--output_dir", folder, "--test_file", train_file, *flags)
        assert result.code == 0, result.err
        return folder, result.out

    return export


def scores(checkpoint, **options):
    return [p for results in absc.load(checkpoint)(REQUESTS, **options) for r in results for p in r["scores"].values()]


@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bilstm"])
def test_an_export_gives_its_sources_answers_at_any_size(trained, exported, train_file, name):
    folder, report = exported(name)
    for batch_size in (1, 32):
        assert scores(folder, batch_size=batch_size) == pytest.approx(scores(trained(name)), abs=1e-4)
    assert [float(line.split()[-1]) for line in report.splitlines() if line[-1] != ":"] == pytest.approx(
        [0] * (5 if name == "onepass" else 3), abs=1e-4
    )
    first, second = (run_cli("evaluate", path, "--test_file", train_file).out for path in (folder, trained(name)))
    assert first == second != ""
    assert run_cli("predict", folder, *TEA).out == run_cli("predict", trained(name), *TEA).out
    card = (folder / "README.md").read_text()
    assert all(fact in card for fact in ("train.jsonl", "absc.load(checkpoint)", "ONNX, in float32", "its onnx extra"))
    assert not any(str(ROOT).encode() in path.read_bytes() for path in folder.iterdir())


def test_int8_is_close_and_says_how_close(trained, exported):
    folder, report = exported("textgt-bert", "--int8")
    assert b"MatMulInteger" in (folder / "model.onnx").read_bytes()
    assert "ONNX, in int8" in (folder / "README.md").read_text()
    assert scores(folder) == pytest.approx(scores(trained("textgt-bert")), abs=0.05)
    assert 1e-6 < float(report.split()[-1]) < 0.05


def test_an_export_saves_itself_whole(exported, tmp_path):
    folder, _ = exported("onepass")
    absc.load(folder).save_pretrained(tmp_path)
    assert scores(tmp_path) == scores(folder)


@pytest.mark.parametrize(
    ("name", "content", "fragment"),
    [
        ("aspects.onnx", "cut", "Export it again"),
        ("export.json", "[]", "damaged"),
        ("export.json", json.dumps({"format_version": 99, "files": []}), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_export_is_refused(exported, tmp_path, name, content, fragment):
    copy = shutil.copytree(exported("onepass")[0], tmp_path / "copy")
    (copy / name).write_text(content)
    assert_refused(run_cli("predict", copy, *TEA), name, fragment)


def test_an_export_that_disagrees_is_not_kept(trained, exported, tmp_path, monkeypatch):
    other = exported("sir")[0] / "model.onnx"
    pipe = absc.load(trained("sir"))
    pipe.model.classifier.bias.data[0] += 1
    pipe.save_pretrained(tmp_path / "source")
    monkeypatch.setattr(onnx_graphs, "write_graphs", lambda _, __, folder, ___: shutil.copy(other, folder))
    assert_refused(run_cli("export", tmp_path / "source", "--output_dir", tmp_path / "out"), "differ", "not kept")
    assert not (tmp_path / "out").exists()


def test_mistakes_are_refused(trained, exported, tmp_path, monkeypatch):
    folder, _ = exported("sir")
    assert_refused(run_cli("export", trained("sir"), "--output_dir", trained("sir")), "not empty")
    assert_refused(run_cli("export", folder, "--output_dir", tmp_path), "an export already")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_refused(run_cli("export", trained("sir"), "--output_dir", tmp_path), "[onnx]")
    assert_refused(run_cli("predict", folder, *TEA), "[onnx]")


def test_an_export_with_a_tagging_head_alone_finds_its_sources_aspects(trained, exported):
    texts = [request["text"] for request in REQUESTS]
    found = absc.load(exported("onepass")[0])(texts)
    assert found == rounded(absc.load(trained("onepass"))(texts))
    assert any(found)


def test_an_export_pickles(exported):
    pipe = absc.load(exported("onepass")[0])
    assert pickle.loads(pickle.dumps(pipe))(REQUESTS) == pipe(REQUESTS)


def test_an_export_answers_the_same_in_two_lanes(all_heads_export):
    pipe = absc.load(all_heads_export)
    texts = [f"The pizza was great but wait {number} was long." for number in range(200)]
    texts[150] = " "
    pipe.model.lanes = 1
    expected = pipe(texts, errors="return")
    pipe.model.lanes = 2
    assert pipe(texts, errors="return") == rounded(expected)
    with pytest.raises(InputError, match="Text 150"):
        pipe(texts)
