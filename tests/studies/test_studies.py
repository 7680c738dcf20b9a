import csv
import json
import shlex

import pytest
import torch
import yaml
from filelock import FileLock
from helpers import SAMPLE, TRAINING_ROWS, assert_refused, run_cli, write_jsonl
from transformers import Trainer

from absc.data import named_sets
from absc.data.readers import Reading
from absc.evaluation import correctness
from absc.studies import costs, running
from absc.studies.comparing import compare
from absc.studies.definition import read_study
from absc.studies.planning import plan_runs
from absc.studies.plots import draw_sweep
from absc.training import checkpoints
from absc.training.curves import summarise_curve
from absc.training.recipes import as_flags
from absc.training.trainer import AbscTrainer
from absc_preprocessing.errors_absc import InputError


@pytest.fixture
def study(tmp_path, backbone):
    """Writes a study of two variants with the given changes, and runs it."""
    data = write_jsonl(tmp_path / "data.jsonl", TRAINING_ROWS[:12])
    usual = {
        "seeds": [1],
        "settings": {"backbone": str(backbone("bert")), "max_steps": 2, "select_on": "last", "save_steps": 1},
        "datasets": {"mine": {"train_file": str(data), "test_file": str(data)}},
        "variants": {"plain": {"model": "baseline"}, "full": {"published": {"mine": 85}}},
    }

    def run(*flags, **changes):
        (tmp_path / "toy.yaml").write_text(yaml.safe_dump(usual | changes, sort_keys=False))
        return run_cli("experiment", tmp_path / "toy.yaml", "--output_dir", tmp_path / "out", *flags)

    return run


@pytest.fixture
def starts(monkeypatch):
    """The checkpoint from which each training of the test began."""
    seen, train = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda self, start: seen.append(start) or train(self, start))
    return seen


def table(folder):
    with (folder / "out" / "toy.csv").open(encoding="utf-8-sig") as file:
        return {row["variant"]: row for row in csv.DictReader(file)}


def records(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("out/results/*.json"))]


@pytest.mark.slow
def test_a_study_says_where_it_mixes_precisions(study, tmp_path, monkeypatch):
    first = study("--variants", "plain")
    assert "All runs were trained in float32." in first.out
    assert "Trained in" not in first.out
    monkeypatch.setattr(
        "absc.training.precision.has_native_bfloat16", lambda device: True
    )  # it goes on with another machine
    second = study()
    assert "will have runs in bfloat16 and in float32" in second.err
    assert "with their comparison: full on mine." in second.out
    assert {name: row["precision"] for name, row in table(tmp_path).items()} == {"plain": "float32", "full": "bfloat16"}
    third = study("--variants", "plain", "--seeds", 1, 2)
    assert "| bfloat16 and float32 |" in third.out
    assert "with their comparison: plain on mine." in third.out


def test_a_study_trains_each_run_once_and_claims_nothing_from_one_seed(study, starts, tmp_path):
    result = study()
    assert result.code == 0, result.err
    assert result.out == (tmp_path / "out" / "toy.md").read_text(encoding="utf-8")
    assert all(part in result.out for part in ("Finished runs: 2 of 2", "nothing is claimed", "| 85.0 |"))
    found, rows = {record["model"]: record for record in records(tmp_path)}, table(tmp_path)
    assert all(sum(correctness.unpack(r["hits"]["test"])) / 12 == r["accuracy"] for r in found.values())
    assert float(rows["full"]["accuracy_difference"]) == pytest.approx(
        found["sir"]["accuracy"] - found["baseline"]["accuracy"]
    )
    assert (rows["full"]["verdict"], rows["full"]["accuracy_aso"]) == ("too few seeds", "")
    assert not list(tmp_path.glob("out/models/*"))

    assert study(variants={"other name": {"model": "baseline"}}).code == study("--logging_steps", 5).code == 0
    assert len(starts) == 2
    again = json.loads(run_cli(*shlex.split(found["sir"]["command"])[1:]).out)
    assert (again["seed"], again["macro_f1"]) == (1, found["sir"]["macro_f1"])

    write_jsonl(tmp_path / "data.jsonl", TRAINING_ROWS[:11])
    assert "Finished runs: 0 of 2" in study("--table_only").out


def test_a_killed_study_goes_on_inside_its_run_and_after_it(study, starts, monkeypatch, tmp_path):
    def kill_after(owner, name):
        original = getattr(owner, name)

        def killed(*args, **kwargs):
            original(*args, **kwargs)
            setattr(owner, name, original)
            raise KeyboardInterrupt

        monkeypatch.setattr(owner, name, killed)

    kill_after(AbscTrainer, "_save_checkpoint")
    assert study("--variants", "full").code == 130
    kill_after(running, "run_training")
    assert study("--variants", "full").code == 130
    assert records(tmp_path) == []
    assert study("--variants", "full", "--keep_models").code == 0
    assert [start and start.rpartition("/")[2] for start in starts] == [None, "checkpoint-1"]
    [model] = tmp_path.glob("out/models/*")
    assert len(records(tmp_path)) == 1
    assert (model / "model.safetensors").exists()
    assert not list(model.glob("checkpoint-*"))


def test_a_failed_or_taken_run_leaves_the_others_to_finish(study, tmp_path):
    variants = {"taken": {"model": "sir-onepass"}, "broken": {"max_length": 9999}, "fine": {"model": "baseline"}}
    study("--table_only", variants=variants)
    taken = plan_runs(read_study(str(tmp_path / "toy.yaml")))["mine", "taken"][1]
    (tmp_path / "out" / "locks").mkdir()
    with FileLock(tmp_path / "out" / "locks" / taken.name):
        result = study(variants=variants)
    assert_refused(result, "1 of 3 runs failed", "'broken' on mine", "--max_length 9999")
    assert "Another process has" in result.err
    assert [row["seeds"] for row in table(tmp_path).values()] == ["0", "0", "1"]


def test_a_run_out_of_memory_leaves_the_others_to_finish(study, monkeypatch, tmp_path):
    train = running.run_training

    def cramped(options, *args, **kwargs):
        if options.model == "baseline":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return train(options, *args, **kwargs)

    monkeypatch.setattr(running, "run_training", cramped)
    result = study()
    assert result.code != 0
    assert all(part in result.err for part in ("1 of 2 runs failed", "'plain' on mine", "out of memory"))
    assert [row["seeds"] for row in table(tmp_path).values()] == ["0", "1"]


@pytest.mark.slow
def test_tuning_compares_on_validation_and_robustness_is_scored_where_arts_has_the_domain(study, monkeypatch, tmp_path):
    examples = [e._replace(place=f"{n // 2}_adv{n}") for n, e in enumerate(SAMPLE[::70][:20])]
    monkeypatch.setattr(named_sets, "read_split", lambda name, _: Reading(name, list(examples), texts=list(examples)))
    changes = {"datasets": ["rest14"], "variants": {"plain": {"model": "baseline"}}, "ars": True}
    assert "ARS" not in study(**changes | {"ars": False}).out
    assert "| ARS |" in study(**changes).out
    [record] = records(tmp_path)
    right = correctness.unpack(record["hits"]["test"])
    assert correctness.unpack(record["hits"]["ars"]) == [a and b for a, b in zip(right[::2], right[1::2], strict=True)]
    tuned = study("--skip_test", "--hold_out", "--average_last", 2, **changes).out
    assert "| rest14, validation | plain | 1 | mean of the last 2 |" in tuned
    assert "ARS" not in tuned


def invent_records(folder, right):
    """`right` is the number of right answers of 400, by variant and seed."""
    (folder / "out" / "results").mkdir(parents=True, exist_ok=True)
    for (_, variant), runs in plan_runs(read_study(str(folder / "toy.yaml"))).items():
        for run, count in zip(runs.values(), right[variant], strict=False):
            packed = correctness.pack([n < count for n in range(400)], [])
            packed["examples"] = "others" if variant == "elsewhere" else packed["examples"]
            record = dict.fromkeys(("accuracy", "macro_f1", "validation_accuracy", "validation_macro_f1"), count / 400)
            record |= {"selected_on": "test", "hits": {"test": packed}}
            (folder / "out" / "results" / f"{run.name}.json").write_text(json.dumps(record))


def test_a_verdict_needs_five_seeds_and_both_tests(study, tmp_path):
    right = {
        "base": [300, 302, 304, 306, 308],
        "higher": [320, 322, 324, 326, 328],
        "lower": [280, 282, 284, 286, 288],
        "lucky once": [290, 292, 294, 296, 400],
        "unfinished": [390, 391, 392, 393],
        "elsewhere": [320, 322, 324, 326, 328],
        "<b>|=1": [],
    }
    changes = {"seeds": [1, 2, 3, 4, 5], "variants": {name: {"max_steps": n + 1} for n, name in enumerate(right)}}
    study("--table_only", **changes)
    invent_records(tmp_path, right)
    page, rows = study("--table_only", **changes).out, table(tmp_path)
    verdicts = ["", "better", "worse", "no clear difference", "too few seeds", "scored on other examples", ""]
    assert [row["verdict"] for row in rows.values()] == verdicts
    assert "| higher | 5 | BEST ON TEST | 81.0 ± 0.8 | 81.0 ± 0.8 | base | +5.0 (+3." in page
    assert "0.00, 0.00 | better" in page
    assert "<b>" not in page
    invent_records(tmp_path, right | {"base": [300] * 5, "higher": [301] * 5})
    assert "0.00, 0.00 | no clear difference" in study("--table_only", **changes).out  # one example is no evidence
    next(tmp_path.glob("out/results/*.json")).write_text("{}")
    assert_refused(study("--table_only", **changes), ".json is not the record")


def test_a_sweep_is_compared_value_by_value_and_plotted(study, tmp_path):
    changes = {"sweep": {"auto_vdc_radius": [1, 4]}, "variants": {"a": {}, "b": {"max_steps": 1}}}
    study("--table_only", **changes)
    invent_records(tmp_path, {"a, 1": [100], "b, 1": [200], "a, 4": [300], "b, 4": [400]})
    assert study(**changes).code == 0
    assert [row["against"] for row in table(tmp_path).values()] == ["", "a, 1", "", "a, 4"]
    assert (tmp_path / "out" / "toy.png").read_bytes().startswith(b"\x89PNG")
    read = read_study(str(tmp_path / "toy.yaml"))
    [axes] = draw_sweep(read, compare(read, plan_runs(read), tmp_path / "out" / "results")).axes
    assert [bars[0].get_xydata().tolist() for bars in axes.containers] == [[[1, 25], [4, 75]], [[1, 50], [4, 100]]]


def test_later_settings_win_and_overrides_add_up(tmp_path):
    (tmp_path / "s.yaml").write_text(
        """
        seeds: [7]
        settings: {recipe: textgt-rest14, learning_rate: 1, max_steps: 1, warmup_steps: 1, config_overrides: conv=gcn}
        datasets: {twitter: {max_steps: 2, warmup_steps: 2}, mams: }
        variants:
          one: {warmup_steps: 3, datasets: {twitter: {config_overrides: {dropout: 0.1}}}}
        """
    )
    given = ["--backbone", "x/y", "--no-balanced_loss", "--config_overrides=encoder=transformer"]
    [[run]] = (runs.values() for runs in plan_runs(read_study(str(tmp_path / "s.yaml")), given).values())
    flags = dict(flag[2:].partition("=")[::2] for flag in as_flags(run.settings))
    assert [flags[name] for name in ("learning_rate", "max_steps", "warmup_steps", "seed")] == ["1", "2", "3", "7"]
    assert (flags["dataset"], "vectors" in flags, "no-balanced_loss" in flags) == ("twitter", False, True)
    assert {"conv=gcn", "dropout=0.1", "encoder=transformer", "num_hidden_layers=8"} <= {
        *flags["config_overrides"].split(",")
    }


@pytest.mark.parametrize(
    ("changes", "flags", "fragments"),
    [
        ({"seeds": [1, 1]}, [], ["toy.yaml", "seeds", "without repeats"]),
        ({"seeds": 5}, [], ["seeds", "[1, 2, 3, 4, 5]"]),
        ({"varaints": 1}, [], ["'varaints' is unknown"]),
        ({"variants": ["a"]}, [], ["variants", "`name: value`"]),
        ({"variants": {"a": {"against": "b"}}}, [], ["variant 'a'", "against: 'b' is unknown"]),
        ({"variants": {"a": {"published": {"mine": "high"}}}}, [], ["variant 'a'", "per cent"]),
        ({"variants": {"a": {"seed": 3}}}, [], ["'a' on mine", "--seeds"]),
        ({"variants": {"a": {}, "z": {"lerning_rate": 1}}}, [], ["'z' on mine", "--lerning_rate"]),
        ({"variants": {"a": {}, "z": {"config_overrides": {"daa": "some"}}}}, [], ["'z' on mine", "daa"]),
        ({}, ["--skip_test"], ["scored on nothing"]),
        ({}, ["--variants", "ful"], ["--variants", "'full'"]),
        ({}, ["--dataset", "mams"], ["--datasets"]),
        ({"variants": {"a": {"dataset": "mams"}}}, [], ["'a' on mine", "under `datasets`"]),
    ],
)
def test_a_slip_is_refused_before_anything_trains(study, starts, changes, flags, fragments):
    assert_refused(study(*flags, **changes), *fragments)
    assert starts == []


def test_two_variants_of_one_name_are_refused(tmp_path):
    (tmp_path / "s.yaml").write_text("seeds: [1]\ndatasets: [mams]\nvariants:\n  a: {model: sir}\n  a: {}\n")
    with pytest.raises(InputError, match=r"'a' stands twice.*line 4"):
        read_study(str(tmp_path / "s.yaml"))


@pytest.mark.slow
def test_a_dry_run_lists_what_is_left_and_adds_up_its_steps(study, tmp_path, monkeypatch, starts, vectors_file):
    time_step = costs.time_step
    monkeypatch.setattr(costs, "time_step", lambda *arguments: time_step(*arguments) and 600)
    result = study("--dry_run", seeds=[1, 2])
    assert "| mine | full | 0 | 1, 2 | 20 minutes |" in result.out
    assert "Runs to train: 4, in about 80 minutes on " in result.out
    assert not starts and not (tmp_path / "out").exists()

    assert "Runs to train: 1. The same command with --dry_run" in study("--variants", "plain").err
    assert "| mine | plain | 1 | 2 | 20 minutes |" in study("--dry_run", seeds=[1, 2]).out
    assert "Every run is finished." in study("--dry_run", "--variants", "plain").out
    assert_refused(study("--dry_run", variants={"bad": {"config_overrides": "vdc=rising"}}), "'bad' on mine")

    vectors = {"model": "textgt", "vectors": str(vectors_file), "select_on": "last"}
    by_epochs = {"short": {"num_train_epochs": 1000}, "long": {"num_train_epochs": 10_000}}
    lines = study("--dry_run", settings=vectors, variants=by_epochs).out.splitlines()
    short, long = (int(line.split()[-3]) for line in lines[2:4])
    assert long == pytest.approx(10 * short, abs=5)
    assert short > 2


def test_a_dry_run_counts_the_evaluations_during_training(study, monkeypatch):
    monkeypatch.setattr(
        costs, "measure_pace", lambda *_: costs.Pace(seconds=60, words=1, prediction_seconds_per_word=6)
    )
    monkeypatch.setattr(costs, "count_words", len)  # so each of the 12 test examples takes 6 seconds
    flags = ["--dry_run", "--variants", "plain", "--max_steps", 20, "--save_steps", 4, "--select_on", "test"]
    assert "| 26 minutes |" in study(*flags, "--eval_steps", 4).out
    assert "| 44 minutes |" in study(*flags, "--eval_steps", 1).out


@pytest.mark.parametrize(("strategy", "is_padded"), [("group_by_length", False), ("random", True)])
def test_a_dry_run_times_batches_that_are_padded_as_the_runs_are(study, tmp_path, monkeypatch, strategy, is_padded):
    rows = [{"text": "the food" + " was good" * size, "aspect": "food", "label": "positive"} for size in range(1, 8)]
    data = str(write_jsonl(tmp_path / "lengths.jsonl", [*rows, rows[0] | {"text": "bad food", "label": "negative"}]))
    padded = {}

    def note_padding(name):
        def timer(model, batch, *_):
            padded[name] = not batch["attention_mask"].all()
            return 1

        monkeypatch.setattr(costs, name, timer)

    note_padding("time_step")
    note_padding("time_prediction")
    flags = ["--dry_run", "--variants", "plain", "--train_sampling_strategy", strategy]
    result = study(*flags, datasets={"mine": {"train_file": data, "test_file": data}})
    assert padded == {"time_step": is_padded, "time_prediction": False}
    assert "Loading weights" not in result.err


@pytest.mark.slow
def test_a_record_keeps_the_whole_curve_of_a_run_that_was_resumed(study, tmp_path, monkeypatch):
    flags = ["--variants", "plain", "--select_on", "test", "--max_steps", 5, "--eval_steps", 2, "--save_steps", 2]
    seal = checkpoints.seal

    def stop_after_step_4(checkpoint):
        seal(checkpoint)
        if checkpoint.name == "checkpoint-4":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "seal", stop_after_step_4)
        assert study(*flags).code == 130
    assert study(*flags).code == 0
    [record] = records(tmp_path)
    assert (record["curve"]["split"], record["curve"]["step"]) == ("test", [2, 4, 5])
    assert max(record["curve"]["accuracy"]) == pytest.approx(record["accuracy"], abs=1e-5)


def test_a_curve_is_read_at_its_best_over_its_last_five_epochs_and_at_its_end():
    curve = {"step": [10, 20, 30, 40], "accuracy": [0.9, 0.5, 0.8, 0.6]}
    record = {"curve": curve, "hyperparameters": {"epochs": 10, "steps": 40}}
    assert summarise_curve(record, "accuracy") == pytest.approx((0.9, 0.7, 0.6))


def test_a_published_macro_f1_stands_beside_the_accuracy(study, tmp_path):
    page = study("--table_only", variants={"full": {"published": {"mine": [85, 82.1]}}}).out
    assert "| Published | Published macro-F1 |" in page and "| 85.0 | 82.1 |" in page
    assert table(tmp_path)["full"]["published_macro_f1"] == "0.821"
    assert_refused(study(variants={"full": {"published": {"mine": [85, 82, 1]}}}), "rest14: [87.6, 81.7]")
