"""A study file, checked and in one shape."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml

from absc.training.recipes import read_yaml
from absc_preprocessing.errors_absc import InputError, excerpt, located

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("study_files").glob("*.yaml"))}
KEYS = ("title", "note", "seeds", "settings", "datasets", "variants", "ars", "sweep", "never_select_on_test")

T = TypeVar("T")
Settings = dict[str, Any]  # as in a recipe


class Variant(NamedTuple):
    """One model with its settings: a row of the table on each of its data sets."""

    name: str
    settings: Settings
    datasets: dict[str, Settings]  # those that it runs on, each with settings for this variant alone
    against: str | None  # the variant that it is compared with
    published: dict[str, dict[str, float]]  # data set -> metric -> a paper's score, in per cent
    point: tuple[str, str] | None = None  # in a sweep, the name that it has in the file and its value


class Study(NamedTuple):
    """Variants to train on data sets over seeds. docs/studies.md describes the file."""

    name: str
    title: str
    note: str
    seeds: list[int]
    settings: Settings
    datasets: dict[str, Settings]
    variants: list[Variant]
    ars: bool  # whether to add the aspect robustness score
    swept: str | None  # the setting that a sweep varies
    never_select_on_test: list[str]  # the data sets whose checkpoints validation data chooses in place of test data
    whole: "Study | None" = None  # the study as its file has it, if the command line narrowed this one


class StrictLoader(yaml.BaseLoader):
    """Refuses a repeated key. PyYAML would keep only the last of two variants with one name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        names = [str(key.value) for key, _ in node.value]
        if (name := first_repeat(names)) is not None:
            raise yaml.MarkedYAMLError(problem=f"{name!r} stands twice. Rename one", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


def first_repeat(values: Iterable[T]) -> T | None:
    return next((value for value, count in Counter(values).items() if count > 1), None)


def expect_mapping(value: object, place: str) -> dict[str, Any]:
    """Return a copy of a YAML mapping. A key with nothing under it counts as an empty one."""
    if value != "" and not isinstance(value, dict):
        raise InputError(f"{place} is {excerpt(value)}. Write `name: value` lines under it.")
    return dict(value) if isinstance(value, dict) else {}


def expect_text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place} is {excerpt(value)}. Give one piece of text, in quotes if it has a colon.")
    return value


def expect_distinct(value: object, place: str, example: str) -> list[str]:
    """Return a list of strings that is not empty and has no repeats."""
    if not (
        value and isinstance(value, list) and all(isinstance(v, str) for v in value) and first_repeat(value) is None
    ):
        raise InputError(f"{place} is {excerpt(value)}. Give a list without repeats, as in {example}.")
    return value


def named_settings(value: object, place: str) -> dict[str, Settings]:
    """Read a list of names, or a mapping of names to their settings."""
    if isinstance(value, dict) and value:
        return {name: expect_mapping(settings, f"{place}: {name}") for name, settings in value.items()}
    return {name: {} for name in expect_distinct(value, place, "[laptop14, rest14]")}


def check_known(names: Collection[str], known: Collection[str], place: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{place}: {excerpt(name)} is unknown. Use one of {', '.join(map(repr, known))}.")


def read_published(value: Any) -> dict[str, float]:
    """Read a paper's accuracy, or its accuracy and macro-F1 as a list."""
    try:
        if not isinstance(value, list):
            return {"accuracy": float(value)}
        accuracy, macro_f1 = map(float, value)
        return {"accuracy": accuracy, "macro_f1": macro_f1}
    except (TypeError, ValueError):
        raise InputError(
            f"published has {excerpt(value)}. Give an accuracy in per cent, as in rest14: 87.6, or an accuracy and a "
            "macro-F1, as in rest14: [87.6, 81.7]."
        ) from None


def read_variant(name: str, settings: Settings, datasets: Collection[str], names: list[str]) -> Variant:
    """Read a variant. `names` are those of all variants, and by default it is compared with the first."""
    own = named_settings(settings.pop("datasets", list(datasets)), "datasets")
    against = expect_text(settings.pop("against", names[0]), "against")
    published = expect_mapping(settings.pop("published", ""), "published")
    check_known(own, datasets, "datasets")
    check_known([against], names, "against")
    check_known(published, own, "published")
    figures = {dataset: read_published(scores) for dataset, scores in published.items()}
    return Variant(name, settings, own, None if against == name else against, figures)


def sweep(variants: list[Variant], values: list[str]) -> Iterator[Variant]:
    """Repeat the variants for each value of the swept setting."""
    for value in values:
        for variant in variants:
            yield variant._replace(
                name=f"{variant.name}, {value}",
                against=variant.against and f"{variant.against}, {value}",
                point=(variant.name, value),
            )


def read_seeds(value: object) -> list[int]:
    seeds = expect_distinct(value, "seeds", "[1, 2, 3, 4, 5]")
    if not all(seed.isdecimal() for seed in seeds) or first_repeat(list(map(int, seeds))) is not None:
        raise InputError(f"seeds is {excerpt(seeds)}. Give different whole numbers, as in [1, 2, 3, 4, 5].")
    return list(map(int, seeds))


def read_study(path: str) -> Study:
    """Read and check a study, from its file or by the name of a shipped one."""
    found = read_yaml(path, SHIPPED, StrictLoader)
    if not isinstance(found, dict) or not {"seeds", "datasets", "variants"} <= found.keys():
        raise InputError(f"{path} is not a study. Give it `seeds`, `datasets` and `variants`.")
    with located(path):
        check_known(found, KEYS, "a key")
        datasets = named_settings(found["datasets"], "datasets")
        variants = []
        if not (listed := expect_mapping(found["variants"], "variants")):
            raise InputError("variants is empty. Add one, as in `baseline: {model: baseline}`.")
        for name, settings in listed.items():
            with located(f"variant {name!r}"):
                variants.append(read_variant(name, expect_mapping(settings, "it"), datasets, list(listed)))
        swept = expect_mapping(found.get("sweep", ""), "sweep")
        if len(swept) > 1:
            raise InputError("sweep has several settings. Keep one, and make variants of the others.")
        for setting, values in swept.items():
            variants = list(sweep(variants, expect_distinct(values, f"sweep: {setting}", "[2, 4, 8]")))
        ars = expect_text(found.get("ars", "false"), "ars").lower()
        check_known([ars], ("true", "false"), "ars")
        name = Path(path).stem
        title = expect_text(found.get("title", name), "title")
        note = expect_text(found.get("note", ""), "note")
        seeds = read_seeds(found["seeds"])
        settings = expect_mapping(found.get("settings", ""), "settings")
        validated = found.get("never_select_on_test", [])
        if validated:
            check_known(expect_distinct(validated, "never_select_on_test", "[mams]"), datasets, "never_select_on_test")
    swept_setting = next(iter(swept), None)
    return Study(name, title, note, seeds, settings, datasets, variants, ars == "true", swept_setting, list(validated))


def narrow(study: Study, seeds: list[str] | None, datasets: list[str] | None, variants: list[str] | None) -> Study:
    """Keep the seeds, data sets and variants that the command line asks for, in the study's order."""

    def name_in_file(variant: Variant) -> str:
        return variant.point[0] if variant.point else variant.name

    check_known(datasets or (), study.datasets, "--datasets")
    check_known(variants or (), dict.fromkeys(map(name_in_file, study.variants)), "--variants")
    return study._replace(
        whole=study.whole or study,
        seeds=read_seeds(seeds) if seeds else study.seeds,
        datasets={name: own for name, own in study.datasets.items() if not datasets or name in datasets},
        variants=[variant for variant in study.variants if not variants or name_in_file(variant) in variants],
    )
