import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import TRAINING_ROWS, assert_refused, run_cli, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import GPT2Config, Trainer

import absc


@pytest.fixture
def train(backbone, train_file, tmp_path):
    """`absc train` into tmp_path / "out". Later flags win."""
    files = ["--backbone", backbone("bert"), "--train_file", train_file, "--output_dir", tmp_path / "out"]
    return lambda *flags: run_cli("train", *files, "--num_train_epochs", 1, *flags)


def test_training_reports_its_data_first_and_its_record_on_stdout(train, train_file, tmp_path):
    result = train("--test_file", train_file, "--config_overrides", "vdc=[0,2],pooling=max,s_g_interaction=False")
    record = json.loads(result.out)
    assert record == json.loads((tmp_path / "out" / "results.json").read_text())
    assert (record["selected_on"], record["num_examples"]) == ("validation", len(TRAINING_ROWS))
    assert result.err.index("with several sentences") < result.err.index("eval_accuracy")
    assert all(f"{split}: " in result.err for split in ("train", "validation", "test"))
    config = absc.load(tmp_path / "out").model.config
    assert (config.vdc, config.pooling, config.s_g_interaction) == ([0, 2], "max", False)
    assert not list((tmp_path / "out").glob("*.bin"))


def test_evaluate_gives_the_scores_that_training_gave(checkpoint, train_file):
    record = json.loads((checkpoint / "results.json").read_text())
    scores = json.loads(run_cli("evaluate", checkpoint, "--test_file", train_file, "--json").out)
    del scores["intervals"], scores["classes"], scores["confusion"]
    assert scores == pytest.approx({name: record[name] for name in {"accuracy", "macro_f1", "num_examples", *scores}})


def test_predict_prints_what_the_pipeline_gives(checkpoint):
    flags = ["--text", "Sharp screen, dull décor.", "--aspect", "screen", "--aspect", "décor"]
    expected = absc.load(checkpoint)({"text": flags[1], "aspects": ["screen", "décor"]})
    assert json.loads(run_cli("predict", checkpoint, *flags, "--json").out) == expected
    table = [line.split()[:2] for line in run_cli("predict", checkpoint, *flags).out.splitlines()]
    assert table == [[result["aspect"], result["label"]] for result in expected]


@pytest.mark.slow
def test_the_saved_model_is_the_best_on_validation(train, tmp_path):
    result = train("--eval_steps", 1, "--learning_rate", 0.05, "--save_total_limit", 9)
    state = json.loads((max((tmp_path / "out").glob("checkpoint-*")) / "trainer_state.json").read_text())
    accuracies = [entry["eval_accuracy"] for entry in state["log_history"] if "eval_accuracy" in entry]
    assert len(accuracies) == state["global_step"] == 3
    assert json.loads(result.out)["validation_accuracy"] == max(accuracies)
    best = Path(state["best_model_checkpoint"])
    assert_close(load_file(tmp_path / "out" / "model.safetensors"), load_file(best / "model.safetensors"))


@pytest.mark.parametrize("loss", ["--no-balanced_loss", "--balanced_loss"])
def test_accumulated_steps_equal_one_large_batch(train, tmp_path, loss):
    flags = [
        loss,
        "--select_on",
        "last",
        "--max_steps",
        1,
        "--warmup_steps",
        0,
        "--optim",
        "sgd",
        "--learning_rate",
        0.1,
    ]
    flags += ["--max_grad_norm", 0, "--train_sampling_strategy", "sequential"]
    flags += ["--config_overrides", "hidden_dropout_prob=0,attention_probs_dropout_prob=0"]
    train(*flags, "--output_dir", tmp_path / "one")
    train(
        *flags, "--output_dir", tmp_path / "two", "--per_device_train_batch_size", 8, "--gradient_accumulation_steps", 2
    )
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")))


@pytest.mark.slow
def test_five_classes_keep_their_names(train, tmp_path):
    names = ["awful", "poor", "okay", "good", "superb"]
    file = write_jsonl(tmp_path / "five", [{**row, "label": names[n % 5]} for n, row in enumerate(TRAINING_ROWS)])
    assert train("--train_file", file, "--labels", ",".join(names)).code == 0
    assert list(absc.load(tmp_path / "out")({"text": "Good tea.", "aspects": ["tea"]})[0]["scores"]) == names
    assert json.loads(run_cli("evaluate", tmp_path / "out", "--test_file", file, "--json").out)["num_examples"] == len(
        TRAINING_ROWS
    )


def test_a_recipe_gives_flags_that_the_command_line_can_replace(backbone, train_file, tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(
        f"backbone: {backbone('bert')}\ntrain_file: {train_file}\nseed: 1\nmax_steps: 1\nlearning_rate: 1e-3\n"
        "select_on: last\nsave_strategy: no\nskip_test: true\nconfig_overrides:\n  vdc: [1, 2]\n  daa: none\n"
    )
    record = json.loads(run_cli("train", recipe, "--output_dir", tmp_path / "out", "--seed", 2).out)
    assert (record["seed"], record["selected_on"], record["variant"]) == (2, "last", "recipe")
    config = absc.load(tmp_path / "out").model.config
    assert (config.vdc, config.daa) == ([1, 2], "none")
    assert record["validation_accuracy"] is None


def test_a_refused_folder_keeps_the_draft_that_another_command_is_writing(train, tmp_path):
    files = [tmp_path / "out" / name for name in ("reviews.csv", ".predictions.csv.1.absc-draft")]
    files[0].parent.mkdir()
    for file in files:
        file.touch()
    assert_refused(train(), "not empty")
    assert all(file.exists() for file in files)


def test_a_finished_folder_is_overwritten_only_on_request(train, tmp_path):
    weights = tmp_path / "out" / "model.safetensors"
    train()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    before = weights.read_bytes()
    assert_refused(train("--seed", 1), "finished model", "--overwrite_output_dir")
    assert_refused(train("--overwrite_output_dir", "--config_overrides", "vdc=up"), "vdc")
    assert weights.read_bytes() == before
    assert train("--overwrite_output_dir", "--max_steps", 1).code == 0
    assert weights.read_bytes() != before
    assert [path.name for path in (tmp_path / "out").glob("checkpoint-*")] == ["checkpoint-1"]
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "fragments"),
    [
        (["--train_file", "absent.jsonl"], ["absent.jsonl", "No such file"]),
        (["--test_file", "unlabelled"], ["unlabelled, line 1", "no label"]),
        (["--test_file", "strange"], ["strange, line 1", "'meh'", "negative, neutral, positive"]),
        (["--train_file", "strange"], ["every label is 'meh'"]),
        (["--config_overrides", "pooling=sum"], ["pooling", "average"]),
        (["--config_overrides", "vdc=0,1"], ["vdc=[0,1,2]"]),
        (["--config_overrides", "polling=max"], ["'polling'", "pooling"]),
        (["--config_overrides", "hidden_dropout_prob=2"], ["hidden_dropout_prob", "below 1"]),
        (["--model", "baseline", "--config_overrides", "daa=none"], ["no setting 'daa'"]),
        (["--backbone", "gpt2"], ["'gpt2' model", "text encoders"]),
        (["--model", "textgt", "--backbone", "gpt2"], ["'gpt2' model", "text encoders"]),
        (["--model", "textgt", "--config_overrides", "block=serial"], ["serial", "no_middle"]),
        (["--model", "textgt", "--config_overrides", "encoder=bilstm"], ["word vectors go with"]),
        (["--model", "textgt", "--config_overrides", "num_attention_heads=5"], ["does not divide hidden_size=16"]),
        (["--vectors", "absent.txt"], ["--vectors", "--backbone"]),
        (["--coupled_weight_decay", "--optim", "sgd"], ["--optim sgd"]),
        (["--backbone", "./absent"], ["./absent", "no such folder"]),
        (["--backbone", "general"], ["name of a recipe", "absc train general --output_dir outputs/general"]),
        (["--parser", "nonsense"], ["nonsense", "en_core_web_sm"]),
        (["--max_length", 9999], ["Use 128 or less"]),
        (["--max_length", 12], ["train.jsonl, line", "does not fit"]),
        (["--select_on", "test"], ["needs a test split"]),
        (["--backbone", "."], ["no config.json"]),
        (["--dataloader_drop_last"], ["unscored"]),
        (["--load_best_model_at_end", "false"], ["--select_on"]),
        (["--gradient_accumulation_steps", 0], ["above 0"]),
        (["--weight_decay", -1], ["from 0"]),
        (["--adam_beta1", 2], ["beta"]),
        (["--report_to", "wandb"], ["wandb"]),
        (["--lr_scheduler_type", "cosine_with_min_lr"], ["min_lr"]),
        (["--epochs", 3], ["--epochs"]),
        (["--learning_rate", "fast"], ["--learning_rate", "'fast'"]),
        (["--per_device_train_batch_size", 0], ["above 0"]),
        (["--metric_for_best_model", "auc"], ["'auc'", "macro_f1"]),
        (["--save_strategy", "no"], ["--select_on last"]),
        (["--select_on", "last", "--eval_strategy", "epoch"], ["--validation_file"]),
        (["--output_dir", "strange/out"], ["not a folder"]),
        (["--output_dir", "gpt2/.."], ["not empty"]),
    ],
    ids=lambda value: " ".join(map(str, value)),
)
def test_a_mistake_is_refused_before_training(train, tmp_path, monkeypatch, flags, fragments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Trainer, "train", None)
    write_jsonl(tmp_path / "unlabelled", [{"text": "Tea.", "aspect": "tea"}])
    write_jsonl(tmp_path / "strange", [{"text": "Tea.", "aspect": "tea", "label": "meh"}])
    GPT2Config().save_pretrained(tmp_path / "gpt2")
    assert_refused(train(*flags), *fragments)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sir", "textgt"])
def test_a_run_resumes_only_with_its_own_settings(train, tmp_path, model):
    flags = ["--model", model, "--select_on", "last", "--num_train_epochs", 2, "--save_total_limit", 2]
    train(*flags)
    flags += ["--resume_from_checkpoint", min(tmp_path.glob("out/checkpoint-*")), "--output_dir", tmp_path / "again"]
    assert_refused(train(*flags, "--labels", "positive,neutral,negative"), "another run", "id2label")
    assert_refused(train(*flags, "--max_length", 100), "max_length")
    assert train(*flags).code == 0
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("out", "again")))


@pytest.mark.parametrize("selection", ["validation", "last"])
def test_a_diverged_run_saves_no_model(train, tmp_path, selection):
    assert_refused(train("--learning_rate", 1e30, "--select_on", selection), "diverged")
    assert not (tmp_path / "out" / "model.safetensors").exists()


def test_a_setting_without_effect_gets_a_warning(train):
    result = train("--max_steps", 1, "--config_overrides", "vdc=constant,auto_vdc_radius=5")
    assert "warning: --config_overrides: auto_vdc_radius has no effect" in result.err


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_backbone_without_its_tokenizer_is_refused(train, backbone, tmp_path, family):
    bare = shutil.copytree(backbone(family), tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    assert_refused(train("--backbone", bare), bare, "no tokenizer files")


@pytest.mark.parametrize("damage", ["missing", "cut short"])
@pytest.mark.parametrize(
    "name",
    [
        "config.json",
        "model.safetensors",
        "processor_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "parser.cfg",
        "parser.msgpack",
    ],
)
def test_a_damaged_checkpoint_is_refused(trained, tmp_path, name, damage):
    copy = shutil.copytree(trained("sir"), tmp_path / "copy", ignore=shutil.ignore_patterns("checkpoint-*"))
    if damage == "missing":
        (copy / name).unlink()
    else:
        (copy / name).write_bytes((copy / name).read_bytes()[:60])
    named = copy if name in ("config.json", "model.safetensors") else name
    assert_refused(run_cli("predict", copy, "--text", "Good tea.", "--aspect", "tea"), named)


def test_predict_refuses_a_wrong_aspect_or_checkpoint(trained, backbone, tmp_path):
    tea = ["--text", "Good tea.", "--aspect", "tea"]
    assert_refused(run_cli("predict", trained("sir"), *tea, "--aspect", "price"), "'price' is not in the text")
    assert_refused(run_cli("predict", backbone("bert"), *tea), "'bert' model", "folder that training wrote")
    assert_refused(run_cli("predict", tmp_path, *tea), tmp_path)
    absc.load(trained("sir")).model.save_pretrained(tmp_path)
    assert_refused(run_cli("predict", tmp_path, *tea), "processor_config.json")


@pytest.mark.slow
def test_help_and_convert_do_not_import_torch(train_file):
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None); from absc.cli import main; sys.exit(main())"
    )
    for arguments in (["--help"], ["train", "--help"], ["convert", train_file]):
        done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
        assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


@pytest.mark.slow
def test_a_real_backbone_learns_to_tell_two_aspects_apart(tmp_path):
    things = ["soup", "screen", "room", "staff", "battery", "bread", "seat", "music"]
    verdicts = [("great", "positive", "awful", "negative"), ("terrible", "negative", "lovely", "positive")]
    rows = [
        {
            "text": f"The {a} was {x} but the {b} was {y}.",
            "aspects": [{"aspect": a, "label": p}, {"aspect": b, "label": q}],
        }
        for n, a in enumerate(things)
        for b in things[n + 1 : n + 4]
        for x, p, y, q in verdicts
    ]
    flags = ["--backbone", "sentence-transformers/all-MiniLM-L6-v2", "--select_on", "last", "--save_strategy", "no"]
    flags += [
        "--train_file",
        write_jsonl(tmp_path / "rows", rows),
        "--num_train_epochs",
        8,
        "--output_dir",
        tmp_path / "out",
    ]
    assert run_cli("train", *flags).code == 0
    results = absc.load(tmp_path / "out")(
        {"text": "The tea was awful but the cake was great.", "aspects": ["tea", "cake"]}
    )
    assert [result["label"] for result in results] == ["negative", "positive"]
