import csv

import pytest
from helpers import ROOT, TRAINING_ROWS, run_cli, write_jsonl

from absc.models.settings import read_settings
from absc.studies.comparing import is_finished
from absc.studies.definition import SHIPPED, narrow, read_study
from absc.studies.planning import plan_runs
from absc.studies.running import check, configure
from benchmarks.costs import PROTOCOL
from modeling_textgt import TextGtConfig

OURS = sorted(map(str, ROOT.glob("benchmarks/studies/*.yaml")))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For all the studies, which share the runs that they have in common."""
    folder = tmp_path_factory.mktemp("studies")
    write_jsonl(folder / "data.jsonl", TRAINING_ROWS[:6])
    return folder


def test_every_table_has_its_study():
    expected = [f"sir-table{n}" for n in (1, 2, 3, 4, 7, 8, 9, 10)] + [f"textgt-table{n}" for n in (1, 2, 3)]
    assert SHIPPED.keys() == {*expected, "textgt-depth"}


@pytest.mark.parametrize("name", [*SHIPPED, *OURS], ids=lambda name: name.rpartition("/")[2])
def test_each_cell_is_a_run_of_its_own_with_valid_settings(name):
    study = read_study(name)
    runs = [seeds[study.seeds[0]] for seeds in plan_runs(study).values()]
    assert len({run.name for run in runs}) == len(runs)
    for run in runs:
        config = configure(run, ROOT)
        settings = read_settings(config.model, config.config_overrides)
        if config.vectors:
            TextGtConfig(**settings)


@pytest.mark.parametrize("name", OURS, ids=lambda name: name.rpartition("/")[2])
def test_the_measured_studies_start_as_the_docs_say(name, backbone, tmp_path):
    study = read_study(name)
    weights = ["--backbone", str(backbone("bert"))] * ("backbone" in study.settings)
    for seeds in plan_runs(study, ["--use_cpu", *weights]).values():
        check(seeds[study.seeds[0]], tmp_path)
    plans = plan_runs(study), plan_runs(study, ["--use_cpu"])
    assert len({tuple(run.name for seeds in plan.values() for run in seeds.values()) for plan in plans}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_study_runs_at_toy_size(name, folder, backbone, vectors_file):
    study = read_study(name)
    if name == "sir-table8":  # whose 22 variants differ only in their radii
        study = study._replace(variants=study.variants[::7])
    if name == "textgt-depth":  # whose ablations are those of textgt-table3
        study = narrow(study, None, None, ["TextGT"])
    dataset, groups = next(iter(study.datasets)), {}
    plan = plan_runs(study)
    for variant in study.variants:
        uses_vectors = configure(plan[dataset, variant.name][1], ROOT).vectors
        weights = ("--vectors", vectors_file) if uses_vectors else ("--backbone", backbone("bert"))
        groups.setdefault(weights, set()).add(variant.point[0] if variant.point else variant.name)
    flags = ["--train_file", folder / "data.jsonl", "--test_file", folder / "data.jsonl", "--max_steps", 1]
    flags += ["--select_on", "last", "--save_strategy", "no", "--max_length", 48, "--seeds", 1, "--datasets", dataset]
    finished = []
    for weights, variants in groups.items():
        result = run_cli("experiment", name, "--output_dir", folder, *flags, *weights, "--variants", *variants)
        assert result.code == 0, result.err
        with (folder / f"{name}.csv").open(encoding="utf-8-sig") as file:
            finished += [row["variant"] for row in csv.DictReader(file) if row["seeds"] == "1"]
    assert sorted(finished) == sorted(variant.name for variant in study.variants)


def test_the_papers_protocol_chooses_on_validation_data_for_mams_alone():
    study = read_study("sir-table1")
    plan = plan_runs(study, ["--select_on", "test"])
    chosen = {dataset: configure(plan[dataset, "SIR-ABSC"][1], ROOT).select_on for dataset in study.datasets}
    assert chosen == {"laptop14": "test", "rest14": "test", "twitter": "test", "mams": "validation"}
    assert plan["mams", "SIR-ABSC"] == plan_runs(study)["mams", "SIR-ABSC"]


def list_encoders(study, *flags):
    runs = {variant: runs[1] for (dataset, variant), runs in plan_runs(study, flags).items() if dataset == "twitter"}
    return {variant: (run.settings.get("backbone"), run.settings.get("vectors")) for variant, run in runs.items()}


def test_other_vectors_or_another_backbone_reach_only_the_rows_of_their_kind():
    study = read_study("textgt-table1")
    bert, glove = ("google-bert/bert-base-uncased", None), (None, "glove.840B.300d")
    other_backbone, other_vectors = ("small", None), (None, "mine")
    assert list(list_encoders(study, "--vectors", "mine").values()) == [bert, bert, other_vectors]
    assert list(list_encoders(study, "--backbone", "small").values()) == [other_backbone, other_backbone, glove]
    both = list_encoders(study, "--backbone", "small", "--vectors", "mine")
    assert list(both.values()) == [other_backbone, other_backbone, other_vectors]
    part = narrow(study, None, None, ["TextGT on BERT"])
    assert list_encoders(part, "--vectors", "mine") == {"TextGT on BERT": bert}


def test_a_backbone_replaces_the_vectors_of_a_study_that_has_no_other_kind():
    assert set(list_encoders(read_study("textgt-table3"), "--backbone", "small").values()) == {("small", None)}


def test_the_command_for_the_papers_protocol_reuses_the_recorded_run():
    assert f"absc experiment sir-table1 {' '.join(PROTOCOL)}" in (ROOT / "docs/reproducing.md").read_text("utf-8")
    run = plan_runs(read_study("sir-table1"), PROTOCOL)["laptop14", "SIR-ABSC"][1]
    assert is_finished(run, ROOT / "benchmarks/results")


@pytest.mark.parametrize("name", sorted(SHIPPED.keys() - {"textgt-depth"}))
def test_a_papers_table_has_both_published_scores_in_every_cell(name):
    for variant in read_study(name).variants:
        published = {dataset: list(scores) for dataset, scores in variant.published.items()}
        assert published == {dataset: ["accuracy", "macro_f1"] for dataset in variant.datasets}
