import dataclasses
import json
import re
import runpy
import shlex
import shutil

import onnx
import pandas
import pytest
import torch
import transformers
from datasets import Dataset
from helpers import DOCUMENTS, ROOT, SAMPLE, TRAINING_ROWS, rows, run_cli

import absc
import modeling_sir_absc
import modeling_textgt
from absc.cli import build_parser
from absc.data import named_sets
from absc.data.readers import FORMATS, Reading
from absc.export import onnx_graphs
from absc.models.families import FAMILIES, Family
from absc.studies.definition import read_study
from absc.studies.planning import plan_runs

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
    flags = {flag for command in commands for flag in re.findall(r"--[\w-]+", command.format_usage())}
    settings = {f"`{name}`" for family in FAMILIES.values() for name in family.setting_names()}
    assert flags - set(re.findall(r"--[\w-]+", DOCS)) == set()
    assert {name for name in settings if name not in DOCS} == set()


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", PAGES[ROOT / page], re.DOTALL)


def test_the_one_pass_pages_examples_run(all_heads, tmp_path):
    pipe = absc.load(all_heads)
    model = pipe.model
    scope = {"torch": torch, "Dataset": Dataset, "model": model, "processor": pipe.processor, "folder": tmp_path}
    scope |= {"Trainer": transformers.Trainer, "TrainingArguments": transformers.TrainingArguments}
    nested, tagged, documents, weights, scoring, stages = python_blocks("docs/one-pass.md")

    exec(nested, scope)
    assert (scope["outputs"].logits.shape, scope["outputs"].loss.item() > 0) == ((1, 2, model.config.num_labels), True)
    exec(tagged, scope)
    assert scope["outputs"].losses["tagger"] > scope["outputs"].losses["classifier"] == 0
    exec(documents, scope)
    assert scope["outputs"].losses.keys() == model.loss_weights.keys()
    exec(weights, scope)
    assert model.loss_weights["topics"] == 1

    rows = Dataset.from_dict(dict(pipe.processor.encode_documents(DOCUMENTS * 2, model.config)))
    exec(scoring, scope | {"rows": rows, "print": (printed := []).append})
    assert (printed[0]["eval_accuracy"], printed[0]["eval_tag_accuracy"]) == (1, 1)  # it has learned them by heart
    exec(stages, scope)
    torch.testing.assert_close(scope["logits"], model(**scope["batch"]).logits)


def test_the_readmes_example_runs(all_heads, capsys):
    [block] = python_blocks("README.md")
    exec(block.replace('"outputs/demo"', "checkpoint"), {"checkpoint": str(all_heads)})
    assert "camera positive" in capsys.readouterr().out


def test_the_attention_example_runs(trained):
    pipe = absc.load(trained("sir"))
    [block] = python_blocks("docs/sir-absc.md")
    exec(block, scope := {"model": pipe.model, "batch": pipe.processor("Good tea.", "tea", return_tensors="pt")})
    assert len(scope["outputs"].g_attentions) == len(scope["outputs"].vdc_weights) == 2


def test_the_commands_in_the_docs_have_only_flags_that_exist():
    commands = build_parser()._subparsers._group_actions[0].choices
    trainers = {"--no_bf16"} | {f"--{field.name}" for field in dataclasses.fields(transformers.TrainingArguments)}
    lines = re.findall(r"^absc (\w+)([^#\n]*)", DOCS, re.MULTILINE)
    assert {name for name, _ in lines} == commands.keys()
    for name, line in lines:
        known = set(commands[name]._option_string_actions)
        if name in ("train", "experiment", "distill"):
            known |= {*commands["train"]._option_string_actions, *trainers}
        assert set(re.findall(r"--[\w-]+", line)) <= known, f"absc {name}{line}"


@pytest.mark.slow
def test_the_python_pages_examples_run(trained, all_heads, backbone, tmp_path):
    modules = {module.__name__: module for module in (absc, modeling_sir_absc, modeling_textgt, pandas, transformers)}
    classes = ("AutoModelForSequenceClassification", "AutoProcessor", "AutoTokenizer", "Trainer")
    local = absc.load(trained("sir"))
    scope = {
        **modules,
        **{name: getattr(transformers, name) for name in classes},
        "checkpoint": str(trained("sir")),
        "general": absc.load(all_heads),
        "name": backbone("bert"),
        "model": local.model,
        "processor": local.processor,
        "data": Dataset.from_list(TRAINING_ROWS[:8]),
        "documents": Dataset.from_list(DOCUMENTS),
        "folder": tmp_path / "trained",
        "arguments": transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True),
    }
    for block in python_blocks("docs/python.md"):
        exec(block, scope)
        batch = scope["processor"]("Good tea.", "tea", return_tensors="pt")
        assert scope["model"](**batch).logits.shape == (1, 3)
    assert scope["record"]["accuracy"] == scope["scores"]["accuracy"]
    assert len(scope["rows"]) == sum(len(document["aspects"]) for document in DOCUMENTS)
    assert scope["trainer"].train().global_step == 1


def test_the_examples_of_the_pictures_and_the_studies_work(trained, tmp_path):
    [block] = python_blocks("docs/explain.md")
    exec(block, {"absc": absc, "checkpoint": trained("sir"), "folder": tmp_path})
    assert "flimsy" in (tmp_path / "why.svg").read_text(encoding="utf-8")
    [block] = re.findall(r"```yaml\n(.*?)```", PAGES[ROOT / "docs" / "studies.md"], re.DOTALL)
    (tmp_path / "study.yaml").write_text(block)
    assert len(plan_runs(read_study(str(tmp_path / "study.yaml")))) == 6


@pytest.fixture
def traced_already(all_heads_export, monkeypatch):
    """An export of `all_heads` starts from the graphs of an earlier one, as tracing is most of its time."""

    def write_graph(model, function, inputs, output, path, int8):
        if int8:
            onnx_graphs.write_int8(onnx.load(all_heads_export / path.name), path, large=False)
        else:
            shutil.copy(all_heads_export / path.name, path)

    monkeypatch.setattr(onnx_graphs, "write_graph", write_graph)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reader", "written"),
    [
        ("analyst", ["analysis/report.html", "analysis/themes.yaml", "topics.html", "to_check.xlsx"]),
        ("engineer", ["demo-int8/export.json"]),
        ("researcher", ["errors.csv", "why.html", "studies/sir-table7.md"]),
    ],
)
def test_a_tutorial_runs(all_heads, traced_already, backbone, tmp_path, monkeypatch, reader, written):
    """With tiny models in the place of the demo and of MiniLM, and a few rows in that of each named set."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(all_heads, "outputs/demo")
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setattr(named_sets, "read_split", lambda name, split: Reading(name, SAMPLE[::90]))
    page = PAGES[ROOT / "docs" / "tutorials" / f"{reader}.md"]
    page = page.replace("sentence-transformers/all-MiniLM-L6-v2", backbone("bert"))
    scope = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, scope)
            continue
        for line in block.splitlines():
            result = run_cli(*shlex.split(line.removeprefix("absc ")))
            assert result.code == 0, result.err
    assert [name for name in written if not (tmp_path / "outputs" / name).exists()] == []


@pytest.mark.slow
def test_a_model_is_added_with_its_own_files_and_one_row(backbone, train_file, tmp_path, monkeypatch):
    [row] = python_blocks("docs/development.md")
    monkeypatch.setitem(FAMILIES, "mean-pool", eval(row, {"Family": Family}))
    monkeypatch.syspath_prepend(ROOT / "examples")
    shutil.copy(ROOT / "model_cards" / "textgt.md", tmp_path / "mean-pool.md")
    monkeypatch.setattr("absc.hub.cards.files", lambda package: tmp_path)
    flags = ["--backbone", backbone("bert"), "--train_file", train_file, "--test_file", train_file, "--max_steps", 2]
    flags += ["--config_overrides", "dropout=0.2", "--layer_decay", 0.5, "--output_dir", tmp_path / "out"]
    result = run_cli("train", "--model", "mean-pool", *flags)
    assert result.code == 0, result.err
    assert absc.evaluate(tmp_path / "out", test_file=train_file)["macro_f1"] == json.loads(result.out)["macro_f1"]
    request = {"text": "Good tea.", "aspects": ["tea"]}
    remote = transformers.pipeline(model=str(tmp_path / "out"), trust_remote_code=True)
    assert remote(request) == absc.load(tmp_path / "out")(request)
    assert remote.model.dropout.p == 0.2


def test_each_format_is_listed_with_an_example_that_reads_with_or_without_its_name(convert):
    table = PAGES[ROOT / "docs" / "data.md"].partition("`absc convert FILE`")[0]
    listed = re.findall(r"^\| `(\w+)`.* \| (?:`(.+)`|.+) \|$", table, re.MULTILINE)
    assert {name for name, _ in listed} == set(FORMATS)
    for name, example in filter(all, listed):
        content = example.replace("⏎", "\n").replace("⇥", "\t")
        assert rows(convert(content, "--documents")) == rows(convert(content, "--documents", "--format", name)) != []


def test_the_moving_pages_example_runs(trained):
    [block] = python_blocks("docs/moving.md")
    exec(block, scope := {"pipeline": transformers.pipeline, "checkpoint": str(trained("sir"))})
    assert type(scope["classifier"]).__name__ == "AbscPipeline"
