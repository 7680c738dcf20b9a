import json
import pickle
import re
import shutil
import sys
from functools import cache

import onnx
import pytest
from helpers import DOCUMENTS, ROOT, assert_refused, rounded, run_cli

import absc
from absc.export import onnx_graphs
from absc.hub.terms import read_training_data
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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bilstm"])
def test_an_export_gives_its_sources_answers_at_any_size(trained, exported, train_file, name):
    folder, report = exported(name)
    for batch_size in (1, 32):
        assert scores(folder, batch_size=batch_size) == pytest.approx(scores(trained(name)), abs=1e-4)
    counts = [float(count) for count in re.findall(r"  (\d\S*)", report)]
    assert counts == pytest.approx([0] * (8 if name == "onepass" else 4), abs=1e-4)
    first, second = (run_cli("evaluate", path, "--test_file", train_file).out for path in (folder, trained(name)))
    assert first == second != ""
    assert run_cli("predict", folder, *TEA).out == run_cli("predict", trained(name), *TEA).out
    card = (folder / "README.md").read_text()
    assert all(fact in card for fact in ("train.jsonl", "absc.load(checkpoint)", "ONNX, in float32", "its onnx extra"))
    assert read_training_data(folder) == ["train.jsonl"]
    assert not any(str(ROOT).encode() in path.read_bytes() for path in folder.iterdir())


@pytest.mark.slow
def test_int8_is_close_and_says_how_close(trained, exported):
    folder, report = exported("textgt-bert", "--int8", "--max_changed_share", 1)
    assert b"MatMulInteger" in (folder / "model.onnx").read_bytes()
    assert "ONNX, in int8" in (folder / "README.md").read_text()
    assert scores(folder) == pytest.approx(scores(trained("textgt-bert")), abs=0.05)
    assert 1e-6 < float(report.split()[-1]) < 0.05


def test_requests_and_the_bi_encoder_work_on_an_int8_encoder(tmp_path):
    """Without [g], the encoder's is the only graph that is quantised."""
    source = ROOT / "tests/fixtures/format-4/onepass-requests-export"
    graph = shutil.copytree(source, tmp_path / "int8") / "sentences.onnx"
    onnx_graphs.write_int8(onnx.load(graph), graph, large=False)
    pipe, asked = absc.load(graph.parent), {"text": "It cost me a fortune .", "topics": ["price", "food"]}
    assert [result["request"] for results in pipe(["Please add a menu .", "Cheap ."]) for result in results] == [
        True,
        False,
    ]
    found, exact = ([result["mentioned"] for result in one(asked)] for one in (pipe, absc.load(source)))
    assert exact != found == pytest.approx(exact, abs=0.05)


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


@pytest.mark.slow
def test_an_export_that_disagrees_is_not_kept(trained, exported, tmp_path, monkeypatch):
    other = exported("sir")[0] / "model.onnx"
    pipe = absc.load(trained("sir"))
    pipe.model.classifier.bias.data[0] += 1
    pipe.save_pretrained(tmp_path / "source")
    monkeypatch.setattr(onnx_graphs, "write_graphs", lambda _, __, folder, ___: shutil.copy(other, folder))
    assert_refused(run_cli("export", tmp_path / "source", "--output_dir", tmp_path / "out"), "differ", "not kept")
    assert not (tmp_path / "out").exists()


def test_an_int8_export_that_changes_too_many_results_is_not_kept(all_heads, all_heads_export, tmp_path, monkeypatch):
    """The graphs are those of a model with another tagging head, and the reviews are the user's, with no labels."""
    pipe = absc.load(all_heads)
    for name, weight in pipe.model.named_parameters():
        if name.startswith("tagger."):
            weight.data.neg_()
    pipe.save_pretrained(tmp_path / "source")
    graphs = list(all_heads_export.glob("*.onnx"))
    monkeypatch.setattr(
        onnx_graphs, "write_graphs", lambda _, __, to, ___: [shutil.copy(graph, to) for graph in graphs]
    )
    (tmp_path / "own.csv").write_text("id,said\n" + "".join(f'{n},"{d["text"]}"\n' for n, d in enumerate(DOCUMENTS)))
    flags = ["--output_dir", tmp_path / "out", "--int8", "--test_file", tmp_path / "own.csv", "--text_column", "said"]
    result = run_cli("export", tmp_path / "source", *flags)
    assert_refused(result, "found aspects and opinions", "limit is 15.0%", "not kept", "--max_changed_share")
    assert not (tmp_path / "out").exists()
    assert f"opinions of {len(DOCUMENTS)} reviews" in run_cli("export", all_heads, *flags).out


@pytest.mark.parametrize(
    "names", [[".lock"], [".notes.draft", ".book.draft/one.txt"], ["a.csv", ".a.csv.1.absc-draft"]]
)
def test_a_folder_of_the_users_is_refused_untouched(tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Mine.")
    assert_refused(run_cli("export", "any", "--output_dir", tmp_path), "not empty")
    assert [(tmp_path / name).read_text() for name in names] == ["Mine."] * len(names)


def test_mistakes_are_refused(trained, exported, tmp_path, monkeypatch):
    folder, _ = exported("sir")
    assert_refused(run_cli("export", trained("sir"), "--output_dir", trained("sir")), "not empty")
    assert_refused(run_cli("export", folder, "--output_dir", tmp_path), "an export already")
    assert_refused(run_cli("export", trained("sir"), "--output_dir", tmp_path, "--max_changed_share", 1), "--int8")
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


def test_an_export_answers_the_same_in_two_threads(all_heads_export):
    pipe = absc.load(all_heads_export)
    texts = [f"The pizza was great but wait {number} was long." for number in range(200)]
    texts[150] = " "
    pipe.model.threads = 1
    expected = pipe(texts, errors="return")
    pipe.model.threads = 2
    assert pipe(texts, errors="return") == rounded(expected)
    with pytest.raises(InputError, match="Text 150"):
        pipe(texts)
