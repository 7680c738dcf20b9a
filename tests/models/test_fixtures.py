"""What earlier versions stored still opens, with the same answers."""

import json
import shutil
from functools import partial

import pytest
import torch
from helpers import ROOT, rounded
from torch.testing import assert_close
from transformers.dynamic_module_utils import get_relative_imports

import absc
from absc.models.families import FAMILIES, find_family
from absc.models.records import INCIDENTAL, comparable

FIXTURES = sorted(path.parent for path in ROOT.glob("tests/fixtures/*/*/expected.json"))


def with_our_files(folder, target):
    """Copy a fixture, with an empty file for each of ours that its author's code needs. The package must stand in."""
    shutil.copytree(folder, target)
    for path in folder.glob("*.py"):
        for name in get_relative_imports(path):
            (target / f"{name}.py").touch()
    return target


@pytest.mark.parametrize("folder", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_checkpoint_gives_its_logits_and_saves_again(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    requests, logits = expected["requests"], torch.tensor(expected["logits"])
    load = partial(absc.load, trust_remote_code=folder.name.endswith("own-code"))
    stored = load(with_our_files(folder, tmp_path / "stored"))
    stored.save_pretrained(tmp_path / "again")
    for pipe in (stored, load(tmp_path / "again")):
        batch = pipe.processor([r["text"] for r in requests], [r["aspects"] for r in requests], return_tensors="pt")
        assert_close(pipe.model(**batch).logits, logits, atol=1e-5, rtol=0)
        scores = [list(result["scores"].values()) for results in pipe(requests) for result in results]
        assert_close(torch.tensor(scores), logits.softmax(-1))
        if "tag_logits" in expected:
            tags = pipe.model.tag(pipe.model.encode(batch.input_ids, batch.attention_mask))
            assert_close(tags, torch.tensor(expected["tag_logits"]), atol=1e-5, rtol=0)
        if "head_results" in expected:
            assert pipe(expected["head_requests"]) == rounded(expected["head_results"])


def test_every_model_has_a_small_fixture():
    configs = [json.loads((folder / "config.json").read_text()) for folder in FIXTURES]
    assert {find_family(config).name for config in configs} == set(FAMILIES)
    assert max(sum(path.stat().st_size for path in folder.iterdir()) for folder in FIXTURES) < 500_000


def test_a_stored_adapter_gives_its_answers(monkeypatch):
    monkeypatch.chdir(ROOT)  # from where it names its checkpoint
    folder = ROOT / "tests" / "fixtures" / "format-2" / "adapter"
    expected = json.loads((folder / "answers.json").read_text())
    assert absc.load(folder)(expected["requests"]) == rounded(expected["results"])


@pytest.mark.parametrize("name", ["sir", "onepass-tagger", "textgt-bert", "textgt-bilstm"])
def test_a_stopped_run_of_an_earlier_release_is_the_same_model(name):
    folder = ROOT / "tests" / "fixtures" / "format-1" / name
    pipe = absc.load(folder)
    stored, current = json.loads((folder / "config.json").read_text()), json.loads(pipe.model.config.to_json_string())
    assert stored["custom_pipelines"] != current["custom_pipelines"]
    assert comparable(current) == comparable(stored)
    assert comparable(current).keys() == stored.keys() - set(INCIDENTAL)
