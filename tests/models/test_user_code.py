"""A user's own model, processor and convolution: training, shipping and trusting them, and docs/extending.md."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from functools import partial

import pytest
import torch
import transformers
from helpers import ROOT, SAMPLE, Killed, assert_refused, kill_at, rounded, run_cli

import absc
from absc.data import named_sets
from absc.data.readers import Reading
from absc.prediction.chunks import model_digest
from absc.studies.definition import read_study
from absc.studies.planning import plan_runs
from absc.training import run
from absc.utils.user_code import gather_code, import_user_class
from absc_preprocessing.errors_absc import InputError
from modeling_textgt import register_convolution
from modeling_textgt.graph_textgt import CONVOLUTIONS

EXAMPLES = ROOT / "examples" / "extending"
GUIDE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
REQUEST = {"text": "Great screen, flimsy keys.", "aspects": ["screen", "keys"]}
MASK, DISTANCE = "my_mask:TreeOrWindowSir", "my_distance:AdjectivesNear"
CONVOLUTION = ["--model", "textgt", "--code", "my_convolution", "--config_overrides", "conv=mean"]


def forget_modules():
    """As if a new command began."""
    for name in [name for name in sys.modules if name.startswith(("my_", "modeling_mean_pool"))]:
        del sys.modules[name]
    CONVOLUTIONS.pop("mean", None)


@contextmanager
def working_in(folder):
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", list(sys.path))
        patch.setattr(sys, "dont_write_bytecode", True)  # which would hide an edit within the same second
        try:
            yield
        finally:
            forget_modules()


@pytest.fixture
def project(tmp_path):
    """The current folder, which has the guide's files. Gives a function that writes another."""

    def write(name, source):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(source), encoding="utf-8")

    with working_in(tmp_path):
        yield write


@pytest.fixture(scope="module")
def train(backbone, train_file):
    def train(*flags, output="out"):
        data = ["--backbone", backbone("bert"), "--train_file", train_file, "--test_file", train_file]
        return run_cli("train", *data, "--max_steps", 2, "--no-corrections", "--output_dir", output, *flags)

    return train


def succeeded(result):
    assert result.code == 0, result.err
    return result.out


WITHOUT_PACKAGE = """
import json, sys
for name in ("absc", "absc_preprocessing", "modeling_sir_absc", "modeling_textgt"):
    sys.modules[name] = None
from datasets.fingerprint import Hasher
from transformers import pipeline
found = {}
for checkpoint in sys.argv[2:]:
    pipe = pipeline(model=checkpoint, trust_remote_code=True)
    Hasher.hash(pipe.processor)
    found[checkpoint] = pipe(json.loads(sys.argv[1]))
    pipe.save_pretrained(checkpoint + "-again")
print(json.dumps(found))
"""


@pytest.mark.slow
def test_the_guide_runs_and_its_checkpoints_load_without_the_package(backbone, tmp_path, monkeypatch, capsys):
    """With a tiny backbone, a few rows and one step. Only the first study has all five seeds."""
    monkeypatch.setattr(named_sets, "read_split", lambda name, split: Reading(name, SAMPLE[::60]))
    toy = {"sentence-transformers/all-MiniLM-L6-v2": backbone("bert"), "steps 20": "steps 1", "steps: 20": "steps: 1"}
    toy |= {"steps=20": "steps=1", "experiment my_textgt_study.yaml": "experiment my_textgt_study.yaml --seeds 1"}
    saved, tables = [], []
    with working_in(tmp_path):
        for name, language, block in re.findall(r"(?:as \[(\S+)\]\S+\n\n)?```(\w+)\n(.*?)```", GUIDE, re.DOTALL):
            if name:
                assert block == (EXAMPLES / name).read_text(encoding="utf-8")
                saved.append(name)
            for old, new in toy.items():
                block = block.replace(old, new)
            if name:
                (tmp_path / name).write_text(block, encoding="utf-8")
            elif language == "python":
                exec(block, {})
            elif language == "bash":
                outputs = [succeeded(run_cli(*shlex.split(line)[1:])) for line in block.splitlines()]
                tables += outputs * block.startswith("absc experiment")
    assert sorted(saved) == sorted(path.name for path in EXAMPLES.glob("my_*"))
    assert "flimsyscreengreat" in re.sub(r"\W", "", capsys.readouterr().out)
    assert "my mask" in tables[0] and "my distance" in tables[0] and "too few seeds" not in tables[0]
    assert "my convolution" in tables[1]
    assert len(list(tmp_path.glob("outputs/studies/results/*.json"))) == 15 + 2

    checkpoints = [str(tmp_path / "outputs" / name) for name in ("mask", "distance", "convolution", "window")]
    environment = {**os.environ, "HF_MODULES_CACHE": str(tmp_path / "modules"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", WITHOUT_PACKAGE, json.dumps(REQUEST), *checkpoints]
    done = subprocess.run(command, cwd=tmp_path / "outputs", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    for checkpoint, results in json.loads(done.stdout).items():
        for folder in (checkpoint, f"{checkpoint}-again"):
            with pytest.raises(InputError, match="trust_remote_code=True"):
                absc.load(folder)
            assert absc.load(folder, trust_remote_code=True)(REQUEST) == rounded(results)
    assert absc.load(checkpoints[-1], trust_remote_code=True).model.config.window == 3


def test_the_guides_real_comparison_is_a_study(project):
    [block] = re.findall(r"```yaml\n(datasets: \[laptop14.*?)```", GUIDE, re.DOTALL)
    toy = (EXAMPLES / "my_sir_study.yaml").read_text()
    project("real.yaml", toy[: toy.index("datasets:")] + block + toy[toy.index("variants:") :])
    runs = [run for runs in plan_runs(read_study("real.yaml")).values() for run in runs.values()]
    assert len({run.name for run in runs if run.arts}) == 2 * 3 * 5


@pytest.fixture(scope="module")
def marked(once, train):
    """Checkpoints whose code, when it runs, leaves a file in the current folder."""

    def fill(folder):
        with working_in(folder):
            for path in folder.glob("my_*.py"):
                path.write_text(path.read_text() + "open('ran', 'w').close()\n")
            succeeded(train("--model", MASK, output="model"))
            succeeded(train("--processor", DISTANCE, output="processor"))
            succeeded(train(*CONVOLUTION, output="convolution"))

    return once("marked", fill)


@pytest.mark.parametrize("part", ["model", "processor", "convolution"])
def test_no_command_runs_a_checkpoints_code_unasked(marked, trained, backbone, train_file, tmp_path, monkeypatch, part):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_TOKEN", "unused")
    monkeypatch.setattr("absc.hub.uploading.create_repo", lambda *_: pytest.fail("The push was not refused."))
    own, asked = marked / part, ["--text", "Good tea.", "--aspect", "tea"]
    for command in [
        ["predict", own, *asked],
        ["predict", own, "--input_file", train_file, "--output_file", "out.csv"],
        ["analyze", own, "--input_file", train_file, "--output_dir", "analysis"],
        ["evaluate", own, "--test_file", train_file],
        ["evaluate", trained("sir"), "--test_file", train_file, "--compare", own],
        ["explain", own, *asked, "--output_file", "why.html"],
        ["explain", trained("sir"), *asked, "--output_file", "why.html", "--compare", own],
        ["serve", own, "--port", 0],
        ["distill", own, "--input_file", train_file, "--backbone", backbone("bert"), "--output_dir", "student"],
        ["push", own, "you/model"],
        ["export", own, "--output_dir", "export"],
    ]:
        assert_refused(run_cli(*command), "code of its author's own", "--trust_remote_code")
    flag = {"model": "--model MODULE:CLASS", "processor": "--processor MODULE:", "convolution": "--code MODULE"}[part]
    assert_refused(run_cli("train", "--backbone", own, "--train_file", train_file, "--output_dir", "on"), flag)
    for call in (absc.load, lambda checkpoint: absc.evaluate(checkpoint, test_file=train_file)):
        with pytest.raises(InputError, match="trust_remote_code=True"):
            call(own)
    with pytest.raises(InputError, match="Give True or False"):
        absc.load(own, trust_remote_code="false")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("part", ["model", "processor", "convolution"])
def test_a_trusted_checkpoint_gives_its_runs_score_and_saves_again(marked, train_file, tmp_path, monkeypatch, part):
    monkeypatch.chdir(tmp_path)
    own = marked / part
    scores = succeeded(run_cli("evaluate", own, "--trust_remote_code", "--test_file", train_file, "--json"))
    assert json.loads(scores)["macro_f1"] == json.loads((own / "results.json").read_text())["macro_f1"]
    assert "mean" not in CONVOLUTIONS
    assert "Its author's own code" in (own / "README.md").read_text()
    asked = ["--text", "Good tea.", "--aspect", "tea", "--output_file", "why.html"]
    succeeded(run_cli("explain", own, "--trust_remote_code", *asked))

    pipe = absc.load(own, trust_remote_code=True)
    pipe.save_pretrained("again")
    code = [{path.name: path.read_text() for path in folder.glob("*.py")} for folder in (own, tmp_path / "again")]
    assert code[0] == code[1]
    assert absc.load("again", trust_remote_code=True)(REQUEST) == pipe(REQUEST)


def test_training_goes_on_from_a_checkpoint_with_the_users_own_files(marked, project, train, trained):
    succeeded(train("--backbone", marked / "model", "--model", MASK))
    succeeded(train("--backbone", marked / "convolution", "--code", "my_convolution", output="second"))
    succeeded(train("--backbone", trained("sir"), "--model", MASK, "--processor", DISTANCE, output="third"))
    assert not os.path.lexists("ran")


@pytest.mark.slow
def test_a_trusted_teacher_is_distilled(marked, backbone, train_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--input_file", train_file, "--backbone", backbone("bert"), "--max_steps", 1, "--output_dir", "student"]
    succeeded(run_cli("distill", marked / "processor", "--trust_remote_code", *flags))
    assert len(absc.load("student")(REQUEST)) == 2  # which has no code of the teacher's


def test_an_adapter_of_a_subclass_holds_its_code(project, train):
    succeeded(train("--model", MASK, "--lora_rank", 2))
    with pytest.raises(InputError, match=r"my_mask\.py"):
        absc.load("out/adapter")
    adapter, merged = (absc.load(folder, trust_remote_code=True) for folder in ("out/adapter", "out"))
    assert type(adapter.model).__name__ == "TreeOrWindowSir"
    assert adapter(REQUEST) == rounded(merged(REQUEST))


def test_a_model_that_is_none_of_ours_trains_by_its_class(project, train, train_file):
    shutil.copy(ROOT / "examples" / "modeling_mean_pool.py", ".")
    flags = ["--model", "modeling_mean_pool:MeanPoolClassifier", "--config_overrides", "dropout=0.2"]
    record = json.loads(succeeded(train(*flags, "--layer_decay", 0.5)))
    assert_refused(run_cli("evaluate", "out", "--test_file", train_file), "--trust_remote_code")
    assert absc.evaluate("out", test_file=train_file, trust_remote_code=True)["macro_f1"] == record["macro_f1"]
    with pytest.raises(InputError, match="cannot be drawn"):
        absc.explain(absc.load("out", trust_remote_code=True), "Good tea.", "tea")


def test_the_stock_trainer_keeps_the_columns_of_a_forward_with_kwargs(project, backbone, tmp_path):
    model, _ = absc.from_backbone(backbone("bert"), MASK)
    trainer = transformers.Trainer(model, transformers.TrainingArguments(tmp_path / "out", use_cpu=True))
    trainer._set_signature_columns_if_needed()
    assert {"distances", "g_token_mask", "input_ids"} <= set(trainer._signature_columns)
    assert trainer.label_names == ["labels"]


def test_an_edit_makes_new_features_and_new_runs_and_stops_a_resumption(project, train, trainers, monkeypatch):
    def run_names():
        forget_modules()
        plans = [plan_runs(read_study(f"my_{name}_study.yaml")) for name in ("sir", "textgt")]
        return {variant: runs[1].name for plan in plans for (_, variant), runs in plan.items()}

    names = run_names()
    flags = ["--model", MASK, "--processor", DISTANCE]
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, run, "finish", 1)
        train(*flags)
    shutil.copytree("out", "stopped")
    assert "Resuming from" in train(*flags).err

    for file, old, new, variant in [
        ("my_distance.py", "min(distance, 1)", "9", "my distance"),
        ("my_mask.py", "<= 2", "<= 3", "my mask"),
        ("my_convolution.py", "/ degrees", "* degrees", "my convolution"),
    ]:
        project(file, (EXAMPLES / file).read_text().replace(old, new))
        before, names = names, run_names()
        assert [name for name in names if names[name] != before[name]] == [variant]
    assert_refused(train(*flags, output="stopped"), "code_digest")
    succeeded(train(*flags, output="edited"))
    assert list(trainers[0].train_dataset["distances"]) != list(trainers[-1].train_dataset["distances"])


def test_a_package_is_flattened_and_a_later_edit_is_not_shipped(project, backbone, tmp_path):
    project("my_package/__init__.py", "from .my_helpers import shift")
    project("my_package/my_helpers.py", "from my_constants import SHIFT\n\ndef shift(x):\n    return x + SHIFT\n")
    project("my_constants.py", "SHIFT = 1.5")
    project(
        "my_package/my_model.py",
        """
        from modeling_textgt import (
            Graph, TextGtForSequenceClassification as Parent,
        )  # two files
        from my_convolution import MeanConv

        class Shifted(Parent):
            def forward(self, **inputs):
                "é"; from my_package import shift
                outputs = super().forward(**inputs)
                outputs.logits = shift(outputs.logits)
                return outputs
        """,
    )
    model, processor = absc.from_backbone(backbone("bert"), "my_package.my_model:Shifted", conv="mean")
    batch = processor("Good tea.", "tea", return_tensors="pt")
    logits = model(**batch).logits
    model.save_pretrained("first")
    project("my_constants.py", "SHIFT = 100")
    model.save_pretrained("out")
    forget_modules()
    sys.path.remove(str(tmp_path))
    remote = transformers.AutoModelForSequenceClassification.from_pretrained("out", trust_remote_code=True)
    torch.testing.assert_close(remote(**batch).logits, logits)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("import modeling_sir_absc", "Write `from modeling_sir_absc import NAME`"),
        ("import my_distance", "Write `from my_distance import NAME`"),
        ("from absc import train", "train is part of absc"),
        ("from absc.utils.files import locked", "locked is part of absc"),
        ("from modeling_textgt import graph_textgt", "Import it from the file that defines it"),
        ("WORDS = __file__ + '.txt'", "no files beside the code"),
    ],
)
def test_a_file_that_cannot_be_shipped_is_refused_before_training(project, train, line, hint):
    project("my_mask.py", (EXAMPLES / "my_mask.py").read_text().replace("import torch", f"import torch; {line}"))
    assert_refused(train("--model", MASK), "my_mask.py, line 3", hint)
    assert_refused(run_cli("experiment", "my_sir_study.yaml"), "'my mask'", hint)
    assert not os.path.lexists("out")


def test_a_save_keeps_the_weights_of_a_class_that_cannot_be_shipped(project, backbone, tmp_path):
    project("my_mask.py", "import absc\n" + (EXAMPLES / "my_mask.py").read_text())
    with pytest.warns(UserWarning, match="will not load as remote code"):
        absc.from_backbone(backbone("bert"), MASK)[0].save_pretrained("out")
    assert (tmp_path / "out" / "model.safetensors").exists()

    project("my_mask.py", (EXAMPLES / "my_mask.py").read_text())
    forget_modules()
    absc.from_backbone(backbone("bert"), MASK)[0].save_pretrained("out")
    assert "from .modeling_sir_absc import" in (tmp_path / "out" / "my_mask.py").read_text()


def test_a_checkpoint_never_replaces_the_users_file(project, train, backbone, tmp_path):
    assert_refused(train(*CONVOLUTION, "--overwrite_output_dir", output="."), "would replace your my_convolution.py")
    with pytest.warns(UserWarning, match="would replace your"):
        absc.from_backbone(backbone("bert"), "textgt", conv="mean")[0].save_pretrained(".")
    assert (tmp_path / "my_convolution.py").read_bytes() == (EXAMPLES / "my_convolution.py").read_bytes()


@pytest.mark.parametrize("saver", ["AbscTrainer", "save_pretrained", "loaded"])
def test_a_save_beside_the_users_files_keeps_them_and_the_weights(project, backbone, tmp_path, saver):
    model, processor = absc.from_backbone(backbone("bert"), "my_setting:WindowSir", processor=DISTANCE)
    if saver == "loaded":  # whose code then comes from the checkpoint, and not from the files in this folder
        absc.AbscPipeline(model, processor).save_pretrained("first")
        pipe = absc.load("first", trust_remote_code=True)
        model, processor = pipe.model, pipe.processor
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"would replace your my_\w+\.py"):
            if saver == "AbscTrainer":
                arguments = transformers.TrainingArguments(".", use_cpu=True)
                absc.AbscTrainer(model, arguments, processing_class=processor).save_model()
            else:
                model.save_pretrained(".")
                processor.save_pretrained(".")
    for name in ("my_setting.py", "my_distance.py"):
        assert (tmp_path / name).read_bytes() == (EXAMPLES / name).read_bytes()
    torch.testing.assert_close(type(model).from_pretrained(".").state_dict(), model.state_dict())


def test_an_edit_after_from_backbone_is_not_shipped(project, backbone, tmp_path):
    pipe = absc.AbscPipeline(*absc.from_backbone(backbone("bert"), MASK, processor=DISTANCE))
    for name in ("my_mask.py", "my_distance.py"):
        project(name, (EXAMPLES / name).read_text() + "EDITED = True\n")
    pipe.save_pretrained("out")
    assert not [path.name for path in tmp_path.glob("out/*.py") if "EDITED" in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("part", ["model", "processor", "convolution"])
def test_the_digest_of_a_stopped_job_follows_a_checkpoints_code(marked, tmp_path, monkeypatch, part):
    monkeypatch.chdir(tmp_path)
    moved, edited = (shutil.copytree(marked / part, tmp_path / name) for name in ("moved", "edited"))
    [file] = edited.glob("my_*.py")
    file.write_text("EDITED = True\n" + file.read_text())
    digests = [model_digest(absc.load(folder, trust_remote_code=True)) for folder in (marked / part, moved, edited)]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(("keyword", "name"), [("model", MASK), ("processor", DISTANCE)])
def test_a_class_in_place_of_its_name_is_told_what_to_write(project, keyword, name):
    given = {keyword: import_user_class(name)}
    for call in (partial(absc.from_backbone, "unused"), partial(absc.train, output_dir="out")):
        with pytest.raises(InputError, match=f"`{keyword}`.*Write '{name}'"):
            call(**given)


def with_tensor(line):
    return f"""
        import torch
        from modeling_sir_absc import SirAbscForSequenceClassification

        class Scaled(SirAbscForSequenceClassification):
            def __init__(self, config):
                super().__init__(config)
                {line}
                self.post_init()
        """


@pytest.mark.parametrize("line", ["self.scale = {}", "self.register_buffer('scale', {}, persistent=False)"])
def test_a_tensor_that_loading_would_lose_is_refused_before_training(project, train, backbone, line):
    project("my_scale.py", with_tensor(line.format("torch.ones(3)")))
    assert_refused(train("--model", "my_scale:Scaled"), "Scaled.scale", "self.register_buffer('scale', tensor)")
    with pytest.raises(InputError, match=r"Scaled\.scale"):
        absc.from_backbone(backbone("bert"), "my_scale:Scaled")


@pytest.mark.parametrize("line", ["self.scale = torch.nn.Parameter({})", "self.register_buffer('scale', {})"])
def test_a_subclass_keeps_its_initial_values_when_it_starts_from_our_checkpoint(project, train, trained, line):
    project("my_scale.py", with_tensor(line.format("torch.full((3,), 7.0)")))
    succeeded(train("--model", "my_scale:Scaled", "--backbone", trained("sir")))
    assert absc.load("out", trust_remote_code=True).model.scale.tolist() == [7, 7, 7]


def test_a_forward_that_the_pipeline_could_not_call_is_refused_before_training(project, train):
    project("my_mask.py", (EXAMPLES / "my_mask.py").read_text().replace("self, **inputs", "self, input_ids"))
    assert_refused(train("--model", MASK), "Give it a **kwargs")


def test_two_files_or_classes_with_one_name_are_refused(project):
    project("my_package/my_mask.py", "from my_mask import TreeOrWindowSir\nclass Other(TreeOrWindowSir): pass")
    with pytest.raises(InputError, match="would be one file"):
        gather_code(import_user_class("my_package.my_mask:Other"))
    project("my_fork.py", "from absc import AbscProcessor\nclass AbscProcessor(AbscProcessor): pass")
    with pytest.raises(InputError, match="has its parent's name"):
        gather_code(import_user_class("my_fork:AbscProcessor"))


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--model", "my_mask"], "or MODULE:CLASS"),
        (["--model", "my_mask.py:TreeOrWindowSir"], "my_code:MyClass for ./my_code.py"),
        (["--model", "my_missing:Model"], "There is no module 'my_missing'"),
        (["--model", "my_mask:Tree"], "has no class Tree"),
        (["--model", DISTANCE], "is no classifier"),
        (["--processor", MASK], "is no processor"),
        (["--processor", DISTANCE, "--config_overrides", "distance=surface"], "would not read"),
        (["--model", "textgt", "--config_overrides", "conv=mean"], "--code MODULE"),
        (["--code", "random"], "hidden by another module"),
    ],
)
def test_a_wrong_name_is_refused(project, train, flags, hint):
    project("random.py", "")
    assert_refused(train(*flags), hint)


def test_a_convolutions_name_is_not_taken_twice(project):
    convolution = import_user_class("my_convolution:MeanConv")
    for name, other in [("gin", convolution), ("mean", torch.nn.Identity)]:
        with pytest.raises(ValueError, match="Choose another name"):
            register_convolution(name, other)
    with pytest.raises(TypeError, match="not an instance"):
        register_convolution("other", torch.nn.Identity())
