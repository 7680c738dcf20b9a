import ast
import importlib
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from datasets.fingerprint import Hasher
from helpers import MODELS, ROOT
from torch.testing import assert_close
from transformers.dynamic_module_utils import get_relative_import_files, get_relative_imports

import absc

REQUESTS = [{"text": "Sharp screen, mushy keys.", "aspects": ["screen", "keys"]}, {"text": "Tea!", "aspects": ["tea"]}]
OLDEST = ROOT / ".venv" / "oldest"
ONE_OF_EACH_KIND = ["sir", "baseline", "onepass", "textgt-modernbert", "textgt-bilstm"]
STAGES = [*((name, "final") for name in MODELS), ("sir", "intermediate"), ("textgt-linear", "intermediate")]
SHIPPED = [*ROOT.glob("modeling_*/[!_]*.py"), *ROOT.glob("preprocessing/*_absc.py")]


def load_elsewhere(checkpoints, folder, **variables):
    """In a process with an empty cache, no network, no standard input, and none of our packages."""
    empty = {name: str(folder / name) for name in ("HF_HOME", "HF_MODULES_CACHE", "ABSC_CACHE_DIR")}
    script, output = shutil.copy(ROOT / "tests" / "load_without_package.py", folder), folder / "found.json"
    done = subprocess.run(
        [sys.executable, script, json.dumps(REQUESTS), output, *checkpoints],
        env={**os.environ, **empty, "HF_HUB_OFFLINE": "1", **variables},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(output.read_text())


def assert_same_as_local(found, checkpoint):
    pipe = absc.load(checkpoint)
    batch = pipe.processor([r["text"] for r in REQUESTS], [r["aspects"] for r in REQUESTS], return_tensors="pt")
    logits = pipe.model(**batch).logits
    assert all(module.startswith("transformers_modules.") for module in found["modules"])
    assert found["complaints"] == []
    assert found["labels"] == ["negative", "neutral", "positive"]
    assert found["tokens"] == pipe.processor.tokenizer("good tea")["input_ids"]
    assert_close(torch.tensor(found["hidden"]), pipe.model.base_model(**batch).last_hidden_state)
    assert_close(torch.tensor(found["logits"]), logits)
    scores = [list(result["scores"].values()) for results in found["results"] for result in results]
    assert_close(torch.tensor(scores), logits.softmax(-1))


@pytest.fixture(scope="module")
def moved(trained, tmp_path_factory):
    """Final and intermediate checkpoints, copied away from where they were written."""
    folder, copies = tmp_path_factory.mktemp("moved"), {}
    for name, stage in STAGES:
        source = trained(name) if stage == "final" else min(trained(name).glob("checkpoint-*"))
        skipped = shutil.ignore_patterns("checkpoint-*", "*.bin", "*.pt", "*.pth")  # no pickle is needed
        copies[name, stage] = str(shutil.copytree(source, folder / f"{name}-{stage}", ignore=skipped))
    return copies


@pytest.fixture(scope="module")
def under_the_oldest(moved, tmp_path_factory):
    if not OLDEST.is_dir():
        return {}
    finals = [moved[name, "final"] for name in ONE_OF_EACH_KIND]
    path = os.pathsep.join([str(OLDEST), os.environ["PYTHONPATH"]])
    return load_elsewhere(finals, tmp_path_factory.mktemp("old"), PYTHONPATH=path)


@pytest.fixture(scope="module")
def remote(moved, under_the_oldest, tmp_path_factory):
    """Also has the copies that the oldest transformers saved."""
    copies = [found["copy"] for found in under_the_oldest.values()]
    return load_elsewhere([*moved.values(), *copies], tmp_path_factory.mktemp("remote"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "stage"), STAGES)
def test_a_checkpoint_loads_without_the_package(moved, remote, name, stage):
    found = remote[moved[name, stage]]
    assert_same_as_local(found, moved[name, stage])
    assert_same_as_local(found, found["copy"])


@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bilstm"])
def test_a_map_that_uses_the_model_has_the_same_fingerprint_in_another_process(moved, remote, monkeypatch, name):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # as there, since a tokenizer records it
    checkpoint = moved[name, "final"]
    processor = transformers.AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(checkpoint, trust_remote_code=True)
    assert Hasher.hash([processor.encode_documents, model]) == remote[checkpoint]["map_hash"]


@pytest.mark.skipif(not OLDEST.is_dir(), reason="`make test` installs the oldest supported transformers")
@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_checkpoints_pass_between_the_oldest_and_the_newest_transformers(moved, under_the_oldest, remote, name):
    checkpoint = moved[name, "final"]
    old = under_the_oldest[checkpoint]
    assert old["version"] == "5.17.0"
    assert_same_as_local(old, checkpoint)
    assert_same_as_local(remote[old["copy"]], checkpoint)


SUBCLASSES = """
import torch
from {package} import {parent}

class Shifted({parent}):
    def __init__(self, config):
        super().__init__(config)
        self.shift = torch.nn.Linear(config.num_labels, config.num_labels)
        self.post_init()

    def forward(self, **inputs):
        outputs = super().forward(**inputs)
        outputs.logits = self.shift(outputs.logits)
        return outputs

class InNotebook(Shifted):
    __module__ = "__main__"  # whose code transformers does not save
"""


@pytest.mark.parametrize("name", ["sir", "textgt-linear"])
def test_a_subclass_reloads_as_itself_or_is_refused(trained, tmp_path, monkeypatch, name):
    pipe = absc.load(trained(name))
    parent = type(pipe.model)
    package = parent.__module__.partition(".")[0]
    (tmp_path / f"my_{package}.py").write_text(SUBCLASSES.format(package=package, parent=parent.__name__))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(f"my_{package}")
    folder = shutil.copytree(trained(name), tmp_path / "saved")  # which has the parent's code to fall back on
    classifier = transformers.AutoModelForSequenceClassification
    batch = pipe.processor("Good tea.", "tea", return_tensors="pt")

    model = module.Shifted.from_pretrained(folder)
    model.save_pretrained(folder)
    assert_close(classifier.from_pretrained(folder, trust_remote_code=True)(**batch).logits, model(**batch).logits)
    with pytest.raises(ValueError, match="saved by a subclass"):
        transformers.AutoModel.from_pretrained(folder, trust_remote_code=True)
    with pytest.raises(ValueError, match="saved by the class Shifted"):
        classifier.from_pretrained(folder)

    notebook = shutil.copytree(folder, tmp_path / "notebook")  # transformers remembers a folder's classes by its name
    module.InNotebook.from_pretrained(folder).save_pretrained(notebook)
    for _ in range(2):
        with pytest.raises(ValueError, match="saved by a subclass"):
            classifier.from_pretrained(notebook, trust_remote_code=True)

    parent.from_pretrained(folder).save_pretrained(tmp_path / "parent")
    for auto_class in (transformers.AutoModel, classifier):
        loaded = auto_class.from_pretrained(tmp_path / "parent", trust_remote_code=True)
        assert type(loaded.base_model).__name__ == type(pipe.model.base_model).__name__


def test_shipped_files_have_unique_names():
    names = [
        path.name
        for path in ROOT.glob("[!.]*/**/*.py")
        if path.parts[len(ROOT.parts)] not in ("typings", "outputs", "build")
    ]
    assert SHIPPED
    assert all(names.count(path.name) == 1 for path in SHIPPED)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_files_import_only_siblings_and_what_a_user_has(path):
    allowed = {"torch", "transformers", "huggingface_hub", *sys.stdlib_module_names}
    if path.parent.name == "preprocessing":
        allowed |= {"spacy", "regex"}
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            assert node.level == 1
            assert path.with_name(f"{node.module}.py") in SHIPPED
        elif isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            assert {module.partition(".")[0] for module in modules} <= allowed


def test_a_module_that_a_config_names_lists_every_file_that_it_needs():
    """A module is named with one of its classes, as in `processing_absc.AbscProcessor`."""
    sources = [*SHIPPED, *ROOT.glob("tests/fixtures/format-*/*/*config.json")]
    names = set(re.findall(r'"(\w+)\.[A-Z]', "".join(path.read_text(encoding="utf-8") for path in sources)))
    named = [path for path in SHIPPED if path.stem in names]
    assert {"processing_absc", "pipeline_absc", "onepass_sir_absc", "modeling_textgt"} <= {path.stem for path in named}
    for path in named:
        needed = {Path(file).stem for file in get_relative_import_files(path)}
        assert needed - set(get_relative_imports(path)) == set(), f"add these to INDIRECT_IMPORTS in {path.name}"


@pytest.mark.slow
def test_a_pickled_pipeline_opens_in_a_fresh_process_as_the_docs_say(trained, tmp_path):
    pipe, request = transformers.pipeline(model=str(trained("sir")), trust_remote_code=True), "Good tea."
    (tmp_path / "pipe").write_bytes(pickle.dumps(pipe))
    [lines] = re.findall(r"```python\n(from transformers.dynamic.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    script = f"{lines}import pickle\nprint(pickle.load(open('pipe', 'rb'))({request!r})[0]['score'])"
    environment = {**os.environ, "HF_MODULES_CACHE": transformers.dynamic_module_utils.HF_MODULES_CACHE}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(pipe({"text": request, "aspects": ["tea"]})[0]["score"])
