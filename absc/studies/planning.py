"""From a study to its runs. A run is named after its settings, so studies that have one in common share it."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any, NamedTuple

from absc.models.families import FAMILIES, ModelOptions, find_family, find_model
from absc.models.settings import parse_overrides
from absc.models.user_models import list_run_classes
from absc.studies.definition import Settings, Study, Variant, expect_text
from absc.training.arguments import REPORTING
from absc.training.config import DEFAULT_MODEL, convert
from absc.training.recipes import read_recipe, without_displaced
from absc.utils.files import read_json
from absc.utils.user_code import digest_code
from absc.utils.values import as_text
from absc_preprocessing.errors_absc import InputError, located

MODEL_SETTINGS = list(dict.fromkeys(name for family in FAMILIES.values() for name in family.setting_names()))
DATA_FILES = ("train_file", "validation_file", "test_file", "extra_data", "vectors")
INCIDENTAL = (*REPORTING, "num_proc", "use_cpu")  # a run that differs only in these is the same run
ENCODER_FLAGS = {"backbone", "vectors"}
ARTS = {"laptop14": "arts-laptop", "laptop14_xml": "arts-laptop", "rest14": "arts-rest", "rest14_xml": "arts-rest"}
RESERVED = {
    "seed": "List the seeds under `seeds`, or after --seeds",
    **dict.fromkeys(("output_dir", "overwrite_output_dir", "resume_from_checkpoint"), "Each run gets its own folder"),
    **dict.fromkeys(("push_to_hub", "hub_token"), "Add --keep_models, and publish one with `absc push`"),
}


class Run(NamedTuple):
    """One training: a variant on a data set with one seed."""

    name: str
    settings: Settings  # all but the folder
    arts: str | None  # the Aspect Robustness Test Set to score it on as well


Plan = dict[tuple[str, str], dict[int, Run]]  # (data set, variant) -> seed -> run


def as_settings(flags: Sequence[str]) -> Settings:
    """Turn flags of `absc train` into settings, as a recipe would hold them."""
    groups: list[list[str]] = []
    for flag in flags:
        if flag.startswith("--"):
            groups.append(flag[2:].split("=", 1))
        elif groups:
            groups[-1].append(flag)
        else:
            raise InputError(f"{flag!r} follows no flag. Give one study, and then flags.")
    settings: Settings = {}
    for name, *values in groups:
        name = name.replace("-", "_")
        if name == "dataset":
            raise InputError("--dataset would replace every set of the study. Choose among those with --datasets.")
        if name == "config_overrides":
            values = [",".join([*filter(None, [settings.get(name)]), *values])]
        elif not values:
            values = ["false" if name.startswith("no_") else "true"]
            name = name.removeprefix("no_")
        settings[name] = values if len(values) > 1 else values[0]
    return settings


def with_recipe(layers: Sequence[Settings]) -> list[Settings]:
    """Put the last recipe that the layers name below them all."""
    recipes = [expect_text(layer["recipe"], "recipe") for layer in layers if "recipe" in layer]
    return [*map(read_recipe, recipes[-1:]), *layers]


def stack(layers: Sequence[Settings]) -> Settings:
    return reduce(lambda below, layer: without_displaced(below, layer) | layer, layers, {})


def merge(layers: Sequence[Settings]) -> Settings:
    """Merge layers of settings. Later ones win, a `recipe` lies below them all, and `config_overrides` add up."""
    for name, fix in RESERVED.items():
        if any(name in layer for layer in layers):
            raise InputError(f"a study cannot set {name}. {fix}.")
    layers = with_recipe(layers)
    merged = stack(layers)
    overrides: dict[str, Any] = {}
    own_settings = find_model(convert("model", merged.get("model", DEFAULT_MODEL))).setting_names()
    known = dict.fromkeys([*MODEL_SETTINGS, *own_settings])
    for layer in layers:
        if own := layer.get("config_overrides"):
            if isinstance(own, list):
                raise InputError("config_overrides is a list. Write `name: value` lines under it.")
            overrides |= parse_overrides(convert("config_overrides", own), known)
    merged["config_overrides"] = ",".join(f"{k}={as_text(v).replace(' ', '')}" for k, v in sorted(overrides.items()))
    dropped = {"recipe", "seed"} | (set() if overrides else {"config_overrides"})
    return {name: value for name, value in merged.items() if name not in dropped}


@lru_cache
def file_digest(path: Path, *_stamp: int) -> str:
    """Return a file's SHA-256. `_stamp`, its time and size, only keeps the cache from going stale."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identify_data(sources: object) -> list[str]:
    """Identify each file by its content, so that a changed one is trained on again and a moved one is not."""
    paths = [Path(as_text(source)) for source in (sources if isinstance(sources, list) else [sources])]
    return [file_digest(p, p.stat().st_mtime_ns, p.stat().st_size) if p.is_file() else p.as_posix() for p in paths]


def identify_code(settings: Settings) -> str | None:
    """Identify a user's own code by its content, so that an edit is trained again. Our own models have none."""
    named = {name: convert(name, settings[name]) for name in ("model", "processor", "code") if name in settings}
    start = read_json(Path(as_text(settings["backbone"]), "config.json")) if "backbone" in settings else {}
    inherited = find_family(start) or FAMILIES[DEFAULT_MODEL]
    options = ModelOptions(
        model=named.get("model", inherited.name), processor=named.get("processor"), code=named.get("code")
    )
    return digest_code(list_run_classes(options, settings.get("config_overrides", ""), start))


def make_run(settings: Settings, seed: int, ars: bool) -> Run:
    """Name a run by its model, its data, a digest of its settings and its user's code, and its seed."""
    scored = as_text(settings.get("skip_test", "false")).lower() != "true"
    arts = ARTS.get(as_text(settings.get("dataset"))) if ars and scored else None
    identity = {
        name: identify_data(value) if name in DATA_FILES else value
        for name, value in settings.items()
        if not name.startswith(INCIDENTAL)
    }
    if code_digest := identify_code(settings):
        identity["code_digest"] = code_digest
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]
    parts = [as_text(settings[name]) for name in ("model", "backbone", "vectors", "dataset") if name in settings]
    slugs = [re.sub(r"[^a-z0-9_]+", "-", Path(part).name.lower())[:30] for part in parts]
    return Run("-".join([*slugs, digest, f"seed{seed}"]), {**settings, "seed": str(seed)}, arts)


def layers_of(study: Study, dataset: str, variant: Variant) -> list[Settings]:
    """Return the settings that apply to a variant on a data set, from the weakest to the strongest."""
    own = study.datasets[dataset]
    if any("dataset" in layer for layer in (study.settings, variant.settings)):
        raise InputError("`dataset` would stand for every set of the table. List the sets under `datasets`.")
    data = own if "train_file" in own else {"dataset": dataset, **own}
    swept = {"config_overrides": f"{study.swept}={variant.point[1]}"} if variant.point else {}
    return [study.settings, data, variant.settings, variant.datasets[dataset], swept]


def list_cells(study: Study) -> list[tuple[str, Variant]]:
    return [(name, variant) for name in study.datasets for variant in study.variants if name in variant.datasets]


def find_encoder_flags(study: Study) -> dict[tuple[str, str], str]:
    """Return, for each variant on each data set, whether `backbone` or `vectors` names what it is built on."""
    found = {}
    for dataset, variant in list_cells(study):
        with located(describe_cell(study, dataset, variant.name)):
            settings = stack(with_recipe(layers_of(study, dataset, variant)))
        found[dataset, variant.name] = "vectors" if "vectors" in settings else "backbone"
    return found


def plan_runs(study: Study, flags: Sequence[str] = ()) -> Plan:
    """List every run of a study. `flags` are for every run, and win over the study's settings.

    Where a study has both pretrained encoders and word vectors, `--backbone` and `--vectors` each reach only their own
    kind. Otherwise, a row that is named after the one would show the scores of the other.
    """
    given = as_settings(flags)
    encoder_flags = find_encoder_flags(study.whole or study) if ENCODER_FLAGS & given.keys() else {}
    has_both = set(encoder_flags.values()) == ENCODER_FLAGS
    plan = {}
    for dataset, variant in list_cells(study):
        ignored = ENCODER_FLAGS - {encoder_flags[dataset, variant.name]} if has_both else set()
        applied = {name: value for name, value in given.items() if name not in ignored}
        with located(describe_cell(study, dataset, variant.name)):
            settings = merge([*layers_of(study, dataset, variant), applied])
            if dataset in study.never_select_on_test and settings.get("select_on") == "test":
                del settings["select_on"]  # the default is validation
            plan[dataset, variant.name] = {seed: make_run(settings, seed, study.ars) for seed in study.seeds}
    if not plan:
        raise InputError(f"{study.name}: none of these variants runs on these sets. Widen --variants or --datasets.")
    return plan


def describe_cell(study: Study, dataset: str, variant: str) -> str:
    """Name a variant on a data set, for messages."""
    return f"{study.name}, {variant!r} on {dataset}"
