import json
import os
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import ROOT, TAGGED

from absc.server.app import make_job
from absc.server.limits import MOST_BYTES, MOST_WORK, TooLarge, check_work
from absc.server.schema import Body
from absc.studies.definition import read_study
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.trees_absc import walk_tree
from benchmarks import bare, bulk, commits, contenders, costs, edits, serving, speed
from benchmarks.timing import PRECISIONS, plan_epoch
from benchmarks.views import papers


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


def test_the_servers_benchmark_asks_on_both_sides_of_the_limits():
    prose = "Good tea. " * 100_000
    for inputs in serving.largest_requests(prose).values():
        assert len(json.dumps({"inputs": inputs})) <= MOST_BYTES
        assert check_work(inputs if isinstance(inputs, list) else [inputs], {}) >= 0.9 * MOST_WORK
    for inputs in serving.oversized_requests(prose).values():
        with pytest.raises((TooLarge, InputError)):
            make_job(Body(inputs=inputs), 0)


def test_only_edits_that_reverse_a_named_aspect_are_scored():
    def row(text, verdict, edit="food"):
        fields = {"description": text, "food_aspect_majority": verdict, "edit_type": edit, "is_original": not edit}
        return {"id": text, "original_id": "1", **fields}

    rows = [row("Good food.", "Positive", None), row("Bad food.", "Negative"), row("Fine food.", "Positive")]
    rows += [row("Bad soup.", "Negative"), row("Some food.", "unknown"), row("Loud, bad food.", "Negative", "noise")]
    assert [edit[:3] for edit in edits.reversing_edits(rows)] == [("Bad food.", ((4, 8),), "negative")]


def curve_record(seed, accuracies):
    curve = {"step": [1, 6, 10], "accuracy": accuracies, "macro_f1": [score - 0.1 for score in accuracies]}
    record = {"seed": seed, "selected_on": "test", "accuracy": max(accuracies), "curve": curve}
    return record | {"hyperparameters": {"epochs": 10, "steps": 10}}


@pytest.fixture
def recorded_curves(monkeypatch):
    records = [curve_record(1, [0.9, 0.8, 0.7]), curve_record(2, [0.7, 0.8, 0.7])]
    cell = papers.Cell("TextGT on word vectors", "rest14_corenlp", records, {"accuracy": 85.17, "macro_f1": 79.7})
    monkeypatch.setattr(papers, "read_cells", lambda *names: [cell] * ("paper-vectors" in names))


def test_the_papers_protocol_is_read_in_three_ways(recorded_curves):
    assert papers.protocol_table().splitlines()[2:] == [
        "| TextGT on word vectors | rest14_corenlp | 2 | Accuracy | 85.2 | 85.0 ± 7.1 | 75.0 ± 0.0 | 70.0 ± 0.0 |",
        "| TextGT on word vectors | rest14_corenlp | 2 | Macro-F1 | 79.7 | 75.0 ± 7.1 | 65.0 ± 0.0 | 60.0 ± 0.0 |",
    ]
    [axes] = papers.draw_curves().axes
    assert [tuple(line.get_xydata()[0]) for line in axes.lines if line.get_marker() == "o"] == [(1, 90), (6, 80)]


def test_the_headline_never_shows_our_choice_on_the_test_set(recorded_curves):
    assert "| TextGT on word vectors |  |  | 70.0 ± 0.0 (2) | 85.2 |" in papers.headline_table().splitlines()


def test_a_tables_cost_counts_every_seed_of_every_cell():
    hour_each = SimpleNamespace(seconds=lambda run, folder: 3600)
    assert costs.estimate(read_study("sir-table1"), hour_each) == {"runs": 80, "hours": 80}
