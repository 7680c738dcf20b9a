"""A study file, checked and in one shape."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from absc.training.recipes import read_yaml
from absc_preprocessing.errors_absc import InputError, excerpt, located

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("study_files").glob("*.yaml"))}
KEYS = ("title", "note", "seeds", "settings", "datasets", "variants", "ars", "sweep")

Settings = dict[str, Any]  # as in a recipe


class Variant(NamedTuple):
    name: str
    settings: Settings
    datasets: dict[str, Settings]  # those that it runs on, each with settings for this variant alone
    against: str | None
    published: dict[str, float]
    point: tuple[str, str] | None = None  # in a sweep, the name that it has in the file and its value


class Study(NamedTuple):
    name: str
    title: str
    note: str
    seeds: list[int]
    settings: Settings
    datasets: dict[str, Settings]
    variants: list[Variant]
    ars: bool
    swept: str | None


class StrictLoader(yaml.BaseLoader):
    """PyYAML would keep only the last of two variants with one name."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        names = [str(key.value) for key, _ in node.value]
        if (name := repeated(names)) is not None:
            raise yaml.MarkedYAMLError(problem=f"{name!r} stands twice. Rename one", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


def repeated(values: list[Any]) -> Any:
    return next((value for value, count in Counter(values).items() if count > 1), None)


def mapping(value: Any, place: str) -> dict[str, Any]:
    if value != "" and not isinstance(value, dict):
        raise InputError(f"{place} is {excerpt(value)}. Write `name: value` lines under it.")
    return dict(value or {})


def text(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place} is {excerpt(value)}. Give one piece of text, in quotes if it has a colon.")
    return value


def distinct(value: Any, place: str, example: str) -> list[str]:
    if not (value and isinstance(value, list) and all(isinstance(v, str) for v in value) and repeated(value) is None):
        raise InputError(f"{place} is {excerpt(value)}. Give a list without repeats, as in {example}.")
    return value


def named_settings(value: Any, place: str) -> dict[str, Settings]:
    """From a list of names, or from names with their settings."""
    if isinstance(value, dict) and value:
        return {name: mapping(settings, f"{place}: {name}") for name, settings in value.items()}
    return {name: {} for name in distinct(value, place, "[laptop14, rest14]")}


def check_known(names: Collection[str], known: Collection[str], place: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{place}: {excerpt(name)} is unknown. Use one of {', '.join(map(repr, known))}.")


def read_variant(name: str, settings: Settings, datasets: Collection[str], names: list[str]) -> Variant:
    own = named_settings(settings.pop("datasets", list(datasets)), "datasets")
    against = text(settings.pop("against", names[0]), "against")
    published = mapping(settings.pop("published", ""), "published")
    check_known(own, datasets, "datasets")
    check_known([against], names, "against")
    check_known(published, own, "published")
    try:
        figures = {dataset: float(figure) for dataset, figure in published.items()}
    except (TypeError, ValueError):
        raise InputError(
            f"published is {excerpt(published)}. Give accuracies in per cent, as in rest14: 87.6."
        ) from None
    return Variant(name, settings, own, None if against == name else against, figures)


def sweep(variants: list[Variant], values: list[str]) -> Iterator[Variant]:
    for value in values:
        for variant in variants:
            yield variant._replace(
                name=f"{variant.name}, {value}",
                against=variant.against and f"{variant.against}, {value}",
                point=(variant.name, value),
            )


def read_seeds(value: Any) -> list[int]:
    seeds = distinct(value, "seeds", "[1, 2, 3, 4, 5]")
    if not all(seed.isdecimal() for seed in seeds) or repeated(list(map(int, seeds))) is not None:
        raise InputError(f"seeds is {excerpt(seeds)}. Give different whole numbers, as in [1, 2, 3, 4, 5].")
    return list(map(int, seeds))


def read_study(path: str) -> Study:
    found = read_yaml(path, SHIPPED, StrictLoader)
    if not isinstance(found, dict) or not {"seeds", "datasets", "variants"} <= found.keys():
        raise InputError(f"{path} is not a study. Give it `seeds`, `datasets` and `variants`.")
    with located(path):
        check_known(found, KEYS, "a key")
        datasets, variants = named_settings(found["datasets"], "datasets"), []
        if not (listed := mapping(found["variants"], "variants")):
            raise InputError("variants is empty. Add one, as in `baseline: {model: baseline}`.")
        for name, settings in listed.items():
            with located(f"variant {name!r}"):
                variants.append(read_variant(name, mapping(settings, "it"), datasets, list(listed)))
        swept = mapping(found.get("sweep", ""), "sweep")
        if len(swept) > 1:
            raise InputError("sweep has several settings. Keep one, and make variants of the others.")
        for setting, values in swept.items():
            variants = list(sweep(variants, distinct(values, f"sweep: {setting}", "[2, 4, 8]")))
        ars = text(found.get("ars", "false"), "ars").lower()
        check_known([ars], ("true", "false"), "ars")
        name = Path(path).stem
        title, note = text(found.get("title", name), "title"), text(found.get("note", ""), "note")
        seeds, settings = read_seeds(found["seeds"]), mapping(found.get("settings", ""), "settings")
    return Study(name, title, note, seeds, settings, datasets, variants, ars == "true", next(iter(swept), None))


def narrow(study: Study, seeds: list[str] | None, datasets: list[str] | None, variants: list[str] | None) -> Study:
    """The part that the command line asks for. A variant keeps its place in the study's order."""

    def family(variant: Variant) -> str:
        return variant.point[0] if variant.point else variant.name

    check_known(datasets or (), study.datasets, "--datasets")
    check_known(variants or (), dict.fromkeys(map(family, study.variants)), "--variants")
    return study._replace(
        seeds=read_seeds(seeds) if seeds else study.seeds,
        datasets={name: own for name, own in study.datasets.items() if not datasets or name in datasets},
        variants=[variant for variant in study.variants if not variants or family(variant) in variants],
    )
