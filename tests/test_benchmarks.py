import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import ROOT, TAGGED
from torch.utils._python_dispatch import TorchDispatchMode

import absc
from absc.cli import build_parser
from absc.server.app import make_job
from absc.server.limits import MOST_BYTES, MOST_WORK, TooLarge, check_work
from absc.server.schema import Body
from absc.studies.definition import read_study
from absc.themes.wording import gist_of
from absc_preprocessing.document_absc import Aspect
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.trees_absc import walk_tree
from benchmarks import bare, bulk, commits, contenders, costs, edits, fast_paths, serving, speed
from benchmarks.timing import PRECISIONS, plan_epoch, training_step
from benchmarks.views import headline, papers, timings


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.skipif("ABSC_DATA_DIR" not in os.environ, reason="needs the benchmark files")
def test_every_contender_does_the_same_examples(backbone, tmp_path):
    setting = contenders.Setting(backbone("bert"), "rest14", rounds=2, texts=45)
    contenders.save_untrained(setting, "sir", tmp_path)
    for task, expected in (("training", 64), ("prediction", len(contenders.flat(setting.read("test"))))):
        for name, build in speed.line_up(task, setting, tmp_path, PRECISIONS).items():
            contender = build()
            assert sum(map(contender.run, contender.rounds)) == expected, name


TRAINING_COMMAND = """
import itertools, time
from absc_preprocessing import SECONDS
from transformers.trainer import DEFAULT_CALLBACKS

def main():
    time.perf_counter = itertools.count(0, SECONDS).__next__
    [callback] = (kind() for kind in DEFAULT_CALLBACKS)
    callback.on_train_begin()
    while True:
        callback.on_step_end()
"""
THREE_STEPS = commits.Comparison("training", "sir", "any", "sample", turns=3, warm_up=2)


def write_tree(folder, seconds, without=None):
    """A version of the package whose clock says that each training step took so many seconds."""
    files = {
        "absc/__init__.py": "",
        "absc/cli.py": TRAINING_COMMAND,
        "absc_preprocessing/__init__.py": f"SECONDS = {seconds}",
        "modeling_sir_absc/__init__.py": "",
        "transformers/__init__.py": "class TrainerCallback: ...",  # which is quicker to import than the real one
        "transformers/trainer.py": "DEFAULT_CALLBACKS = []",
    }
    for name in files.keys() - {without}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(files[name])
    return folder


@pytest.mark.slow
def test_a_comparison_of_commits_runs_the_code_of_each_tree(tmp_path):
    trees = [write_tree(tmp_path / "earlier", 2.5), write_tree(tmp_path / "later", 1)]
    assert commits.time_sides(THREE_STEPS, trees) == [7.5, 3]


def test_a_side_that_would_run_another_trees_code_is_refused(tmp_path):
    with pytest.raises(SystemExit, match=r"imports .*modeling_sir_absc"):
        commits.time_sides(THREE_STEPS, [write_tree(tmp_path, 1, without="modeling_sir_absc/__init__.py")])


class CountedOperators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.counts[operator.overloadpacket.__name__] += 1
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("path", "sign"),  # an operator that the plain form runs more often
    [
        ("sparse AdamW", "embedding_dense_backward"),
        ("cheap dropout", "bernoulli_"),
        ("single cast", "_to_copy"),
        ("folded projections", "addmm"),
    ],
)
def test_switching_a_fast_path_off_runs_its_plain_form_for_that_turn(tagger, path, sign):
    pipe = absc.load(tagger)
    batch = {**pipe.processor("Good tea, bad cake.", "tea", return_tensors="pt"), "labels": torch.tensor([0])}
    step = training_step(pipe.model, "bfloat16", sparse=True)
    step(batch)
    counts = []
    for name in (fast_paths.ALL_ON, path, fast_paths.ALL_ON):
        with fast_paths.switched_off(name, pipe.model), CountedOperators() as operators:
            step(batch)
        counts.append(operators.counts[sign])
    assert counts[0] == counts[2] < counts[1]


def test_the_table_of_fast_paths_has_a_ratio_or_the_reason_for_none():
    assert "single cast" not in fast_paths.find_obstacles("bfloat16")
    reason = fast_paths.find_obstacles("float32")["single cast"]
    rows = [
        {"path": "cheap dropout", "task": "training", **fast_paths.compare(off=[2, 4], on=[2, 2])},
        {"path": "single cast", "task": "training", "not_measured": reason},
    ]
    record = dict.fromkeys(["backbone", "dataset", "training_precision", "commit", "hardware", "instructions"], "x")
    assert timings.format_fast_paths([{**record, "model": "sir", "rows": rows}]).splitlines()[2:4] == [
        "| cheap dropout | training | 1.50x ± 0.50 |",
        f"| single cast | training | Not measured: {reason} |",
    ]


@pytest.mark.slow
def test_the_bulk_benchmark_accounts_for_its_distinct_reviews(tagger):
    sentences = [row["text"] for row in TAGGED]
    reviews = bulk.invent_reviews(sentences, 200)
    assert len(set(map(tuple, reviews))) == 200
    assert {len(review) for review in reviews} == {1, 2, 3, 4, 5}
    [run] = bulk.measure(str(tagger), sentences, [3])["runs"]
    assert (run["rows"], run["rejected"], run["sentences"]) == (3, 0, sum(map(len, reviews[:3])))


def test_the_benchmark_of_analyze_varies_each_clause_and_gives_ratios(tmp_path, monkeypatch):
    reviews = bulk.invent_reviews(["Good tea, bad cake.", "Slow but kind."], 20, most_sentences=2)
    lines = bulk.write_export(reviews, tmp_path / "reviews.csv").read_text().splitlines()[1:]
    gists = {gist_of(line.partition("Slow")[2].partition(" but")[0], ()) for line in lines}
    assert gists >= {"cake", "kind"}

    def time_command(*arguments):
        options = build_parser().parse_args(list(map(str, arguments)))
        rows = len(Path(options.input_file).read_text().splitlines()) - 1
        return {}, rows * (3 if options.command == "analyze" else 2), 1.0

    monkeypatch.setattr(bulk, "time_command", time_command)
    record = bulk.measure_analysis("model", reviews, 2)
    assert (record["analyze_over_predict"], record["large_over_small"]) == (1.5, 10)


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
    [edit] = edits.reversing_edits(rows)
    assert (edit.text, edit.aspects) == ("Bad food.", (Aspect(((4, 8),), "negative"),))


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
    assert "| TextGT on word vectors | \u2013 / 70.0 ± 0.0 | \u2013 / 85.2 |" in headline.headline_table()


def test_a_tables_cost_counts_every_seed_of_every_cell():
    hour_each = SimpleNamespace(seconds=lambda run, folder: 3600)
    assert costs.estimate(read_study("sir-table1"), hour_each) == {"runs": 80, "hours": 80}
