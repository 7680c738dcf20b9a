import json
import os
import random
import subprocess
import sys

import pytest
from helpers import ROOT, TAGGED

from absc_preprocessing.trees_absc import walk_tree
from benchmarks import bare, bulk, commits, contenders, edits, serving, speed, tables
from benchmarks.timing import PRECISIONS, plan_epoch


def test_the_bare_mode_needs_neither_spacy_nor_datasets(tmp_path):
    startup = (ROOT / "tests" / "startup" / "sitecustomize.py").read_text()
    (tmp_path / "sitecustomize.py").write_text(f"{startup}import sys\nsys.modules.update(spacy=None, datasets=None)\n")
    flags = ["--models", "sir-onepass", "--tasks", "training", "--width", "16", "--depth", "1", "--rounds", "2"]
    command, environment = (
        [sys.executable, "-m", "benchmarks.bare", *flags],
        {**os.environ, "PYTHONPATH": str(tmp_path)},
    )
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [row] = json.loads(done.stdout)["rows"]
    assert 48 <= row["examples"] <= 96


@pytest.mark.parametrize("kind", bare.KINDS)
def test_invented_texts_fit_their_models(kind):
    rng = random.Random(0)
    batch = bare.pad([*bare.invent_text(kind, 9, [1, 2], rng), *bare.invent_text(kind, 4, [1], rng)])
    logits = bare.build_model(kind, 16, 1)(**batch).logits
    assert logits.shape == (3, 3)
    assert logits.isfinite().all()


def test_invented_distances_are_those_of_the_tree():
    heads = [-1, 0, 0, 1, 3, 2, 2]
    assert [bare.hops_from(heads, word) for word in range(7)] == [walk_tree(heads, "x" * 7, [w])[0] for w in range(7)]


def test_the_timed_batches_stand_for_the_epoch():
    [costliest], rounds = plan_epoch(range(1, 101), 1, grouped=False, rounds=4)
    assert (costliest, rounds) == ([99], [[12], [37], [62], [87]])
    assert plan_epoch([1, 2, 3, 9, 20], 1, grouped=False, rounds=1)[1] == [[3]]  # nearest the mean, not the median


@pytest.mark.skipif("ABSC_DATA_DIR" not in os.environ, reason="needs the benchmark files")
def test_every_contender_does_the_same_examples(backbone, tmp_path):
    setting = contenders.Setting(backbone("bert"), "rest14", rounds=2, texts=45)
    contenders.save_untrained(setting, "sir", tmp_path)
    for task, expected in (("training", 64), ("prediction", len(contenders.flat(setting.read("test"))))):
        for name, build in speed.line_up(task, setting, tmp_path, PRECISIONS).items():
            contender = build()
            assert sum(map(contender.run, contender.rounds)) == expected, name


def test_a_race_of_commits_runs_the_code_of_each_tree(backbone, tmp_path):
    earlier_tree = {
        "absc/__init__.py": "",
        "absc/cli.py": "def main():\n    for _ in open(0):\n        print(2.5, flush=True)",
        "transformers/__init__.py": "class TrainerCallback: ...",  # which is quicker to import than the real one
        "transformers/trainer.py": "DEFAULT_CALLBACKS = []",
    }
    for name, code in earlier_tree.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    race = commits.Race("training", "sir", backbone("bert"), "sample", turns=3, flags=["--no_bf16"])
    earlier, _ = commits.time_sides(race, [tmp_path, ROOT])
    assert earlier == 7.5


def test_the_bulk_benchmark_accounts_for_its_distinct_reviews(tagger):
    sentences = [row["text"] for row in TAGGED]
    reviews = bulk.invent_reviews(sentences, 200)
    assert len(set(map(tuple, reviews))) == 200
    assert {len(review) for review in reviews} == {1, 2, 3, 4, 5}
    [run] = bulk.measure(str(tagger), sentences, [3])["runs"]
    assert (run["rows"], run["rejected"], run["sentences"]) == (3, 0, sum(map(len, reviews[:3])))


def test_the_load_test_asks_about_every_text(all_heads_export, monkeypatch):
    monkeypatch.chdir(ROOT)
    listed = []
    record = serving.measure_server(str(all_heads_export), listed.extend, [f"Tea {n}." for n in range(40)], rounds=2)
    assert (record["requests"], len(record["resident_gb"]), len(listed)) == (40, 2, 10)


def test_only_edits_that_reverse_a_named_aspect_are_scored():
    def row(text, verdict, edit="food"):
        fields = {"description": text, "food_aspect_majority": verdict, "edit_type": edit, "is_original": not edit}
        return {"id": text, "original_id": "1", **fields}

    rows = [row("Good food.", "Positive", None), row("Bad food.", "Negative"), row("Fine food.", "Positive")]
    rows += [row("Bad soup.", "Negative"), row("Some food.", "unknown"), row("Loud, bad food.", "Negative", "noise")]
    assert [edit[:3] for edit in edits.reversing_edits(rows)] == [("Bad food.", ((4, 8),), "negative")]


def test_the_accuracy_table_leaves_out_a_data_set_with_a_single_run():
    keys = ("dataset", "variant", "seeds", "accuracy", "accuracy_deviation")
    rows = [
        ("laptops", "plain", 5, 0.8, 0.007),
        ("laptops", "ours", 2, 0.84, 0.002),
        ("tweets", "plain", 2, 0.7, 0.01),
        ("tweets", "ours", 1, 0.75, None),
    ]
    rows = [dict(zip(keys, row, strict=True)) for row in rows]
    assert tables.accuracy_table(rows[2:]) == "Not measured over several seeds.\n"
    assert tables.accuracy_table(rows).splitlines() == [
        "| Model | laptops |",
        "| --- | --- |",
        "| plain | 80.0 ± 0.7, 5 seeds |",
        "| ours | 84.0 ± 0.2, 2 seeds |",
    ]
