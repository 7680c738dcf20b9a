import re
import runpy

import pytest
import torch
import transformers
from datasets import Dataset
from helpers import ROOT, TRAINING_ROWS

import absc
import modeling_sir_absc
import modeling_textgt
from absc.flags import build_parser
from absc.overrides import SETTINGS
from absc.studies.planning import plan_runs
from absc.studies.reading import read_study

PAGES = runpy.run_path(str(ROOT / "benchmarks" / "tables.py"))["current_pages"]()
DOCS = "".join(PAGES.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_tables_match_the_results_and_links_lead_somewhere(page):
    assert page.read_text(encoding="utf-8") == PAGES[page], "run python -m benchmarks.tables"
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            titles = re.findall(r"^#+ (.+)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_flag_and_setting_is_documented():
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for command in commands for flag in re.findall(r"--\w+", command.format_usage())}
    settings = {f"`{name}`" for names in SETTINGS.values() for name in names}
    assert sorted(name for name in flags | settings if name not in DOCS) == []


def test_the_one_pass_pages_examples_run(trained):
    pipe = absc.load(trained("onepass"))
    scope = {"torch": torch, "model": pipe.model, "processor": pipe.processor}
    for block in re.findall(r"```python\n(.*?)```", PAGES[ROOT / "docs" / "one-pass.md"], re.DOTALL):
        exec(block, scope)
    torch.testing.assert_close(scope["logits"], pipe.model(**scope["batch"]).logits)


def test_the_python_pages_examples_run(trained, backbone, tmp_path):
    modules = {module.__name__: module for module in (absc, modeling_sir_absc, modeling_textgt, transformers)}
    classes = ("AutoModelForSequenceClassification", "AutoProcessor", "AutoTokenizer", "Trainer")
    local = absc.load(trained("sir"))
    scope = {
        **modules,
        **{name: getattr(transformers, name) for name in classes},
        "checkpoint": str(trained("sir")),
        "name": backbone("bert"),
        "model": local.model,
        "processor": local.processor,
        "data": Dataset.from_list(TRAINING_ROWS[:4]),
        "arguments": transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True),
    }
    for block in re.findall(r"```python\n(.*?)```", PAGES[ROOT / "docs" / "python.md"], re.DOTALL):
        exec(block, scope)
        batch = scope["processor"]("Good tea.", "tea", return_tensors="pt")
        assert scope["model"](**batch).logits.shape == (1, 3)
    assert scope["trainer"].train().global_step == 1


def test_the_examples_of_the_pictures_and_the_studies_work(trained, tmp_path):
    [block] = re.findall(r"```python\n(.*?)```", PAGES[ROOT / "docs" / "explain.md"], re.DOTALL)
    exec(block, {"absc": absc, "checkpoint": trained("sir"), "folder": tmp_path})
    assert "mushy" in (tmp_path / "why.svg").read_text(encoding="utf-8")
    [block] = re.findall(r"```yaml\n(.*?)```", PAGES[ROOT / "docs" / "studies.md"], re.DOTALL)
    (tmp_path / "study.yaml").write_text(block)
    assert len(plan_runs(read_study(str(tmp_path / "study.yaml")))) == 6
