import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from unittest.mock import Mock

import huggingface_hub
import pytest
import torch
import transformers
from datasets import Dataset
from helpers import ROOT, TRAINING_ROWS, assert_refused, rounded, run_cli, write_jsonl
from hub_stand_in import TOKEN, Repo, running_hub
from huggingface_hub import ModelCard
from peft import LoraConfig, get_peft_model

import absc
from absc.hub.cards import make_card
from absc.models.records import differences

TEA = {"text": "Decent tea.", "aspects": ["tea"]}
EXPORT = ROOT / "tests" / "fixtures" / "format-1" / "onepass-export"
NEVER_PUBLISHED = re.compile(r".*\.(bin|pt|pth|pkl|jsonl|csv)|.*/.*|train_absc\.py|(results|trainer_state)\.json")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client of this process talks to a stand-in, has a token for it, and starts with an empty cache."""
    with running_hub() as server:
        constants = huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        for api in (huggingface_hub.hf_api.api, transformers.utils.hub.hf_api()):
            monkeypatch.setattr(api, "endpoint", server.address)
        monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)  # between retries
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield server


@pytest.fixture
def train(backbone, train_file, tmp_path):
    files = ["--backbone", backbone("bert"), "--train_file", train_file, "--output_dir", tmp_path / "out"]
    return lambda *flags: run_cli("train", *files, "--num_train_epochs", 2, "--push_to_hub", *flags)


def remote_pipeline(name, **options):
    return transformers.pipeline(model=name, trust_remote_code=True, **options)


def run_snippet(card):
    [snippet] = re.findall(r"```python\n(.*?)```", card.text, re.DOTALL)
    with redirect_stdout(io.StringIO()) as out:
        exec(snippet, {})
    return out.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "baseline", "onepass", "textgt-bert", "textgt-linear"])
def test_a_push_gives_a_repo_that_loads_with_a_snippet_that_runs(hub, trained, tmp_path, name):
    checkpoint = trained(name)
    copy = shutil.copytree(checkpoint, tmp_path / "copy")
    for file in ("predictions.jsonl", "train.csv", "training_args.bin", "train_absc.py"):
        (copy / file).write_text("private")
    assert run_cli("push", copy, "model").out == "you/model\n"
    files = hub.repos["you/model"].files()
    assert not list(filter(NEVER_PUBLISHED.fullmatch, files))
    assert not any(str(tmp_path.parent).encode() in content for content in files.values())
    card = ModelCard(files["README.md"].decode())
    assert 'checkpoint = "you/model"' in card.text
    request = {"text": "Great screen, flimsy keys.", "aspects": ["screen", "keys"]}
    pipe = absc.load(checkpoint)
    alone = ["The pizza was great but the wait was long."] if getattr(pipe.model.config, "tagger", False) else []
    assert run_snippet(card) == "".join(f"{pipe(asked)}\n" for asked in [request, *alone])


@pytest.mark.slow
def test_a_card_has_the_facts_of_its_run(trained):
    folder = trained("sir")
    card, record = ModelCard.load(folder / "README.md"), json.loads((folder / "results.json").read_text())
    assert {(result.dataset_split, result.metric_type): result.metric_value for result in card.data.eval_results} == {
        (split, name): round(record[prefix + name], 4)
        for split, prefix in (("test", ""), ("validation", "validation_"))
        for name in ("accuracy", "macro_f1")
    }
    facts = ("en_core_web_sm 3.8", "| MIT |", "negative, neutral, positive", "best on the validation", "## Limits")
    assert all(fact in card.text for fact in (*facts, "| learning_rate | 0.00015 |", "| vdc | auto |"))
    assert "'aspect': 'keys'" in run_snippet(card)


@pytest.mark.parametrize("heads", [(), ("tagger",), ("tagger", "opinions"), ("topics",)])
def test_the_snippet_asks_only_what_the_heads_can_answer(trained, tmp_path, heads):
    pipe = absc.load(trained("onepass"))
    pipe.model.config.update({name: name in heads for name in ("tagger", "opinions", "topics")})
    text = make_card(tmp_path, pipe.model.config, pipe.processor, {}).text
    assert ("# finds the aspects" in text) == ("tagger" in heads)
    assert ("each with its opinions" in text) == ("opinions" in heads)
    assert ('"topics": ["price", "service"]' in text) == ("topics" in heads)
    assert ("cannot be asked for" in text) != ("topics" in heads)
    assert ("does not find aspects" in text) != ("finds the aspects" in text)


@pytest.mark.slow
def test_a_users_readme_is_not_overwritten(hub, train, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "README.md").write_text("Mine.")
    assert "left as it is" in train("--overwrite_output_dir", "--max_steps", 1).err
    assert (tmp_path / "out" / "README.md").read_text() == "Mine."


@pytest.mark.slow
def test_every_commit_of_a_training_run_loads(hub, train, tmp_path):
    result = train("--model", "sir-onepass", "--hub_model_id", "you/run", "--hub_private_repo", "--hub_token", TOKEN)
    assert result.code == 0, result.err
    repo = hub.repos["you/run"]
    assert (repo.private, len(repo.commits)) == (True, 4)
    assert TOKEN not in result.out
    for sha in list(repo.commits)[1:]:
        assert not list(filter(NEVER_PUBLISHED.fullmatch, repo.commits[sha]))
        answer = remote_pipeline("you/run", revision=sha)(TEA)
    assert answer == absc.load(tmp_path / "out")(TEA)
    assert ModelCard(repo.files()["README.md"].decode()).data.eval_results


@pytest.mark.slow
def test_what_would_stop_a_push_is_reported_before_training(hub, train, trained, tmp_path, monkeypatch):
    trained("sir")
    monkeypatch.setattr(transformers.Trainer, "train", None)
    assert_refused(train("--hub_strategy", "checkpoint"), "pickles")
    assert_refused(train("--hub_model_id", "a/b/c"), "no repo name")
    hub.repos["you/out"] = Repo()
    assert_refused(train("--hub_private_repo"), "is public")
    assert_refused(run_cli("push", trained("sir"), "you/out", "--private"), "is public")
    assert_refused(run_cli("push", tmp_path / "absent", "you/out"), "no folder")
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    for name in ("you/out", "you/new"):
        assert_refused(train("--hub_model_id", name), "401", "hf auth login")
    monkeypatch.delenv("HF_TOKEN")
    assert_refused(train(), "token", "HF_TOKEN")
    assert_refused(run_cli("push", trained("sir"), "you/out"), "token", "HF_TOKEN")
    assert hub.repos["you/out"].files() == {}


@pytest.mark.slow
@pytest.mark.parametrize("status", [401, 404, 503])
def test_a_failed_upload_leaves_a_whole_checkpoint_and_the_command_to_try_again(hub, train, tmp_path, status):
    hub.faults["/commit/"] = status
    result = train("--hub_revision", "trial")
    assert_refused(result, f"HTTP {status}")
    assert "Training goes on" in result.err
    hub.faults.clear()
    assert run_cli(*shlex.split(result.err.rpartition("run: absc ")[2])).code == 0
    assert absc.load("you/out", revision="trial")(TEA) == absc.load(tmp_path / "out")(TEA)


def test_a_checkpoint_without_a_card_gets_one_and_one_without_its_code_is_refused(hub, trained, tmp_path):
    copy = shutil.copytree(trained("baseline"), tmp_path / "copy", ignore=shutil.ignore_patterns("README.md"))
    assert run_cli("push", copy, "you/model").code == 0
    assert b"sentence-pair baseline" in hub.repos["you/model"].files()["README.md"]
    (copy / "trees_absc.py").unlink()
    assert_refused(run_cli("push", copy, "you/other"), "trees_absc.py is missing")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-linear"])
def test_the_model_the_processor_and_the_trainer_push(hub, trained, tmp_path, name):
    pipe = absc.load(trained(name))
    pipe.model.push_to_hub("you/parts")
    assert hub.repos["you/parts"].private
    pipe.processor.push_to_hub("you/parts")
    arguments = transformers.TrainingArguments(tmp_path / "whole", use_cpu=True)
    absc.AbscTrainer(pipe.model, arguments, processing_class=pipe.processor).push_to_hub()
    for repo in ("you/parts", "you/whole"):
        assert not list(filter(NEVER_PUBLISHED.fullmatch, hub.repos[repo].files()))
        assert hub.repos[repo].private
    assert remote_pipeline("you/parts")(TEA) == absc.load("you/whole")(TEA) == pipe(TEA)
    parts, whole = (hub.repos[repo].files() for repo in ("you/parts", "you/whole"))
    assert {file for file, _ in parts.items() ^ whole.items()} <= {"README.md", "config.json"}
    assert differences(*(json.loads(files["config.json"]) for files in (parts, whole))) == []


@pytest.mark.slow
@pytest.mark.parametrize(("options", "is_private"), [({}, True), ({"private": False}, False)])
def test_each_push_to_hub_creates_a_private_repo_unless_told_otherwise(hub, trained, tmp_path, options, is_private):
    pipe = absc.load(trained("sir"))
    for name, owner in {"pipe": pipe, "model": pipe.model, "processor": pipe.processor}.items():
        owner.push_to_hub(f"you/{name}", **options)
    for name, owner in {"saved-model": pipe.model, "saved-processor": pipe.processor}.items():
        owner.save_pretrained(tmp_path / name, push_to_hub=True, **options)
    arguments = transformers.TrainingArguments(tmp_path / "trainer", use_cpu=True)
    absc.AbscTrainer(pipe.model, arguments, processing_class=pipe.processor).push_to_hub(**options)
    assert [repo.private for repo in hub.repos.values()] == [is_private] * 6


@pytest.mark.slow
def test_loading_goes_on_after_a_failed_download_of_any_code_file(hub, trained):
    """The download of each file fails once. Every load must then get further than the one before, until one works."""
    assert run_cli("push", trained("onepass"), "you/flaky").code == 0
    hub.faults |= {f"/{name}": 503 for name in hub.repos["you/flaky"].files() if name.endswith(".py")}
    while hub.faults:
        hub.requests.clear()
        with pytest.raises((OSError, ValueError)) as failure:
            remote_pipeline("you/flaky")
        failed = hub.faults.keys() & {"/" + path.rpartition("/")[2] for path in hub.requests}
        assert failed, f"the load failed without asking for a missing file: {failure.value}"
        hub.faults = {name: status for name, status in hub.faults.items() if name not in failed}
    assert remote_pipeline("you/flaky")(TEA) == absc.load(trained("onepass"))(TEA)


@pytest.mark.slow
def test_an_export_goes_to_a_branch_of_its_own_and_main_keeps_the_checkpoint(hub, trained, tmp_path):
    export = absc.load(EXPORT)
    export.save_pretrained(tmp_path / "export")
    assert run_cli("push", trained("sir"), "you/model").code == 0
    assert run_cli("push", tmp_path / "export", "you/model", "--revision", "onnx").code == 0
    export.push_to_hub("you/other")
    assert absc.load("you/model", revision="onnx")(TEA) == absc.load("you/other")(TEA) == export(TEA)
    assert absc.load("you/model")(TEA) == absc.load(trained("sir"))(TEA)


def test_the_trainer_pushes_an_edited_card_and_no_bare_adapter(hub, trained, tmp_path):
    pipe, arguments = absc.load(trained("sir")), transformers.TrainingArguments(tmp_path / "mine", use_cpu=True)
    trainer, card = (
        absc.AbscTrainer(pipe.model, arguments, processing_class=pipe.processor),
        tmp_path / "mine/README.md",
    )
    trainer.save_model()
    card.write_text(card.read_text() + "My licence.")
    trainer.push_to_hub()
    assert hub.repos["you/mine"].files()["README.md"].endswith(b"My licence.")
    adapted = get_peft_model(pipe.model, LoraConfig(target_modules=["query"]))
    with pytest.raises(ValueError, match="merge_and_unload"):
        absc.AbscTrainer(adapted, arguments, processing_class=pipe.processor).push_to_hub()


@pytest.mark.slow
def test_a_run_that_is_killed_in_its_last_upload_pushes_with_the_same_command(hub, train, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("absc.hub.uploading.upload", Mock(side_effect=KeyboardInterrupt))
        assert train("--hub_strategy", "end").code == 130
    assert train("--hub_strategy", "end").code == 0
    assert absc.load("you/out")(TEA) == absc.load(tmp_path / "out")(TEA)


@pytest.mark.slow
def test_hub_options_reach_every_file(hub, trained, tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in trained("sir").iterdir() if path.is_file()}
    repo = hub.repos["you/model"] = Repo(private=True)
    code = {name: content for name, content in files.items() if name.endswith(".py")}
    repo.branches["v1"] = repo.branches["main"]
    repo.commit(code | {f"inner/{name}": content for name, content in files.items()}, "v1")
    monkeypatch.delenv("HF_TOKEN")
    options = {"revision": "v1", "token": TOKEN, "subfolder": "inner", "cache_dir": tmp_path / "mine"}
    expected = absc.load(trained("sir"))(TEA)

    def through_auto_classes(**options):
        classes = (transformers.AutoModelForSequenceClassification, transformers.AutoProcessor)
        return absc.AbscPipeline(*(c.from_pretrained("you/model", trust_remote_code=True, **options) for c in classes))

    for offline in (False, True):
        hub.requests.clear()
        assert absc.load("you/model", **options, local_files_only=offline)(TEA) == expected
        assert through_auto_classes(**options, local_files_only=offline)(TEA) == expected
        # With peft installed, transformers 5.17 asks for an adapter's config whatever the options say.
        assert any("adapter_config" not in path for path in hub.requests) != offline
    assert list((tmp_path / "mine").rglob("inner/parser.msgpack"))
    assert not list(tmp_path.glob("hub-cache/*/snapshots"))
    for wrong in ({"token": None}, {"revision": "v2"}):
        with pytest.raises(ValueError, match="could not be loaded"):
            absc.load("you/model", **options | wrong | {"cache_dir": tmp_path / "other"})


@pytest.mark.slow
def test_the_pipeline_takes_its_options(checkpoint):
    pipe, sizes = remote_pipeline(str(checkpoint), batch_size=2, device="cpu", dtype="float64"), []
    pipe.model.classifier.register_forward_hook(lambda _, __, logits: sizes.append((len(logits), logits.dtype)))
    others = [TEA | {"text": text} for text in ("Strong tea.", "Weaker tea.")]
    results = list(pipe(Dataset.from_list([*others, TEA])))
    assert sizes == [(2, torch.float64), (1, torch.float64)]
    assert results[2][0]["scores"] == pytest.approx(absc.load(checkpoint)(TEA)[0]["scores"], abs=1e-5)


WITHOUT_PACKAGE = """
import json, runpy, sys
sys.modules.update(dict.fromkeys(["absc", "absc_preprocessing", "modeling_sir_absc", "modeling_textgt", "evaluate"]))
for sys.argv in json.loads(sys.argv[1]):
    print("cache:", runpy.run_path(sys.argv[0], run_name="__main__")["data"].cache_files[0]["filename"])
"""


@pytest.mark.slow
def test_a_users_own_scripts_need_no_package(hub, trained, train_file, tmp_path):
    names, labels = ["sir", "onepass", "textgt-bert"], ["awful", "good", "okay", "poor", "superb"]
    rows = write_jsonl(tmp_path / "five.jsonl", [{**r, "label": labels[n % 5]} for n, r in enumerate(TRAINING_ROWS)])
    runs = []
    for name in names:
        assert run_cli("push", trained(name), f"you/{name}").code == 0
        runs.append([ROOT / "examples" / "fine_tune.py", f"you/{name}", rows, name, f"you/tuned-{name}"])
        runs.append([ROOT / "examples" / "lora.py", f"you/{name}", train_file, f"lora-{name}"])

    def run(runs):
        variables = {"HF_ENDPOINT": hub.address, "HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_XET": "1"}
        command = [sys.executable, "-c", WITHOUT_PACKAGE, json.dumps(runs, default=str)]
        done = subprocess.run(command, env=os.environ | variables, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-4000:]
        return re.findall("cache: (.*)", done.stdout)

    assert run(runs)[:1] == run([runs[0][:-1]]) != []  # another process finds the same cache of features
    for name in names:
        assert list(absc.load(f"you/tuned-{name}")(TEA)[0]["scores"]) == labels
        before, after = (absc.load(path).model.state_dict() for path in (trained(name), tmp_path / f"lora-{name}"))
        moved = {key.split(".")[-2] for key in before if not torch.equal(before[key], after[key])}
        assert moved == {"query", "value", "classifier"}


def test_a_card_that_the_hub_rejects_is_not_blamed_on_the_network(hub, trained, tmp_path):
    folder = shutil.copytree(trained("sir"), tmp_path / "model")
    (folder / "README.md").write_text((folder / "README.md").read_text().replace("language: en", "language: klingon"))
    result = run_cli("push", folder, "you/model")
    assert_refused(result, "must be an ISO 639 code", "rejects the model card")
    assert "network" not in result.err


def test_without_a_network_a_hub_backbone_gets_one_message(hub, train_file, tmp_path):
    hub.shutdown()
    hub.server_close()
    result = run_cli("train", "--train_file", train_file, "--output_dir", tmp_path / "out")
    assert_refused(result, "roberta-base", "network")


def test_a_private_repo_asks_for_a_token(hub, monkeypatch):
    hub.repos["you/secret"] = Repo(private=True)
    monkeypatch.delenv("HF_TOKEN")
    result = run_cli("predict", "you/secret", "--text", "Good tea.")
    assert_refused(result, "you/secret", "hf auth login")
    assert "network" not in result.err


@pytest.mark.parametrize(("licence", "warns"), [("MIT", False), ("GNU GPL 3.0", True), ("CC BY-NC-SA 3.0", True)])
def test_a_parsers_terms_are_told_before_anything_is_sent(hub, trained, monkeypatch, licence, warns):
    monkeypatch.setitem(absc.load(trained("sir")).processor.parser.nlp.meta, "license", licence)
    hub.faults["/api/repos/create"] = 403
    assert (f"whose licence is '{licence}'" in run_cli("push", trained("sir"), "you/model").err) == warns


def test_a_repo_has_the_users_licence_and_no_endpoint_files_but_the_users_own(hub, trained, tmp_path):
    """The default container of Inference Endpoints cannot start under transformers 5, which a checkpoint needs."""
    copy = shutil.copytree(trained("sir"), tmp_path / "copy")
    own = {"LICENSE": b"Mine.", "handler.py": b"# mine", "requirements.txt": b"mine"}
    assert run_cli("push", copy, "model").code == 0
    assert not own.keys() & hub.repos["you/model"].files().keys()
    for name, content in own.items():
        (copy / name).write_bytes(content)
    assert run_cli("push", copy, "model").code == 0
    assert own.items() <= hub.repos["you/model"].files().items()


@pytest.mark.parametrize(("flags", "is_private"), [([], True), (["--private"], True), (["--public"], False)])
def test_a_new_repo_is_private_unless_push_is_told_otherwise(hub, trained, flags, is_private):
    result = run_cli("push", trained("sir"), "you/model", *flags)
    assert hub.repos["you/model"].private == is_private
    assert f"as a {'private' if is_private else 'public'} repo" in result.err


def test_a_push_never_changes_who_can_see_a_repo(hub, trained):
    hub.repos |= {"you/secret": Repo(private=True), "you/open": Repo()}
    assert_refused(run_cli("push", trained("sir"), "you/secret", "--public"), "is private", "settings")
    assert hub.repos["you/secret"].files() == {}
    assert "exists, and is public" in run_cli("push", trained("sir"), "you/open").err


def test_the_command_to_try_again_keeps_the_choice_to_publish(hub, trained):
    hub.faults["/api/repos/create"] = 403
    assert run_cli("push", trained("sir"), "you/model", "--public").err.endswith("you/model --public\n")


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "is_private"), [([], True), (["--hub_private_repo", "false"], False)])
def test_training_creates_a_private_repo_and_names_the_terms_before_it_uploads(hub, train, flags, is_private):
    hub.faults["/preupload/"] = 403
    result = train("--max_steps", 1, "--hub_strategy", "end", "--mix", "sample_reviews=0.01", *flags)
    assert hub.repos["you/out"].private == is_private
    before_upload, failure, _ = result.err.partition("The upload to you/out failed")
    assert failure
    assert all(fact in before_upload for fact in ("en_core_web_sm. Its licence: MIT", "sample_reviews: MIT"))


@pytest.mark.parametrize(
    ("record", "base_record"),
    [
        ({"dataset": "mix", "mix": {"acos_rest16": 1, "twitter": 0}}, {}),
        ({"dataset": "own.csv", "teacher_data": {"dataset": "acos_rest16"}}, {}),
        ({"dataset": "own.csv"}, {"dataset": "sample", "extra_data": ["acos_rest16"]}),
    ],
)
def test_the_datas_terms_are_told_before_anything_is_sent(hub, trained, tmp_path, record, base_record):
    copy = shutil.copytree(trained("sir"), tmp_path / "copy")
    (tmp_path / "results.json").write_text(json.dumps(base_record))
    (copy / "results.json").write_text(json.dumps(record | {"backbone": str(tmp_path)}))
    hub.faults["/api/repos/create"] = 403
    said = run_cli("push", copy, "you/model", "--public").err
    assert all(fact in said for fact in ("acos_rest16: ", "not for commercial use"))
    assert "twitter" not in said


def test_an_export_and_a_checkpoint_never_take_each_others_place(hub, trained, train, tmp_path, monkeypatch):
    checkpoint, export = trained("sir"), tmp_path / "export"
    absc.load(EXPORT).save_pretrained(export)
    for first, second, held in [(checkpoint, export, "a checkpoint"), (export, checkpoint, "an export")]:
        assert run_cli("push", first, f"you/{first.name}").code == 0
        files = hub.repos[f"you/{first.name}"].files()
        assert_refused(run_cli("push", second, f"you/{first.name}"), f"holds {held}", "--revision")
        assert hub.repos[f"you/{first.name}"].files() == files
    monkeypatch.setattr(transformers.Trainer, "train", None)
    assert_refused(train("--hub_model_id", "you/export"), "holds an export")


@pytest.mark.slow
def test_a_users_own_code_is_pushed_and_runs_from_the_hub_only_on_request(hub, backbone, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    names = {"model": "extending.my_mask:TreeOrWindowSir", "processor": "extending.my_distance:AdjectivesNear"}
    pipe = absc.AbscPipeline(*absc.from_backbone(backbone("bert"), **names))
    pipe.save_pretrained(tmp_path / "own")
    assert run_cli("push", tmp_path / "own", "model", "--trust_remote_code").out == "you/model\n"
    with pytest.raises(ValueError, match=r"my_mask\.py.*my_distance\.py"):
        absc.load("you/model")
    for loaded in (absc.load("you/model", trust_remote_code=True), remote_pipeline("you/model")):
        assert type(loaded.processor).__name__ == "AdjectivesNear"
        assert loaded(TEA) == rounded(pipe(TEA))

    pipe.model.save_pretrained(tmp_path / "alone", push_to_hub=True, repo_id="you/alone")
    pushed = transformers.AutoModelForSequenceClassification.from_pretrained("you/alone", trust_remote_code=True)
    assert type(pushed).__name__ == "TreeOrWindowSir"
    assert b"from .modeling_sir_absc import" in hub.repos["you/alone"].files()["my_mask.py"]
