"""Reads Parquet files, and the folders and Hub repos of the `datasets` library."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from absc.data.readers.columns import find_columns, list_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.tables import is_blank
from absc.utils.sources import PRIVATE_REPO, is_closed_repo
from absc_preprocessing.errors_absc import InputError, excerpt, located

ROWS_AT_ONCE = 1024
HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?")
FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|xlsx?|parquet|jsonl?|ndjson|xml|raw|seg|gz|zip)$", re.IGNORECASE)
NO_DATA = re.compile(r"(^|/)(\.|__|(readme|licen[cs]e|requirements|dataset_infos?)\.)", re.IGNORECASE)
JSON_TYPE = "arrow.json"
SPLIT_NAMES = {"validation": ("validation", "valid", "val", "dev")}


def is_dataset(name: str) -> bool:
    """Return whether the name is a folder, or looks like a Hub repo's name and not like a mistyped path."""
    path = Path(name)
    if path.exists() or not HUB_NAME.fullmatch(name):
        return path.is_dir()
    return not FILE_SUFFIX.search(name) and not path.parent.exists()


def decode_json(value: Any, kind: Any) -> Any:
    """Parse the parts of a cell whose Arrow type is JSON. `datasets` stores objects with differing keys that way."""
    if isinstance(value, str):
        return json.loads(value) if getattr(kind, "extension_name", None) == JSON_TYPE else value
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [decode_json(entry, kind.value_type) for entry in value]
    if isinstance(value, dict):
        return {key: decode_json(entry, kind.field(key).type) for key, entry in value.items()}
    return value


def read_batches(file: Input, schema: Any, batches: Iterable[Any]) -> Iterator[Row]:
    """Yield the rows of Arrow record batches. The ids of a `ClassLabel` column become its class names."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    classes = {
        name: dict(enumerate(kind["names"]))
        for name, kind in described.items()
        if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
    }
    with_json = {field.name: field.type for field in schema if JSON_TYPE in str(field.type)}
    file.unit = "row"
    file.types = {field.name: field.type for field in schema if field.name not in classes | with_json}
    with located(file.name):
        if len(set(schema.names)) < len(schema.names):
            raise InputError(f"the columns {list_columns(schema.names)} repeat a name. Rename one.")
        columns = find_columns(tuple(schema.names), file.options, file.wants_labels)
    for number, cells in enumerate((cells for batch in batches for cells in batch.to_pylist()), 1):
        if not all(map(is_blank, cells.values())):
            try:
                cells |= {name: decode_json(cells[name], kind) for name, kind in with_json.items()}
            except json.JSONDecodeError as error:
                raise InputError(f"{file.place(number)}: a JSON cell is not valid ({error}). Correct it.") from None
            yield Row(number, cells | {name: names.get(cells[name]) for name, names in classes.items()}, columns)


def read_parquet(file: Input) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        try:
            table = ParquetFile(stream)
            yield from read_batches(file, table.schema_arrow, table.iter_batches(ROWS_AT_ONCE))
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(
                f"{file.name}: the Parquet file is damaged ({excerpt(str(error), 120)}). Copy or write it again."
            ) from None


def check_all_are_read(folder: Path, used: Iterable[str]) -> None:
    """Refuse a folder with data files that the library leaves out, unless its card says which files to read."""
    from huggingface_hub import metadata_load

    card = folder / "README.md"
    if card.is_file() and "configs" in (metadata_load(card) or {}):
        return
    read = {Path(file).resolve() for file in used}
    others = (file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*")) if file.resolve() not in read)
    if left := [name for name in others if FILE_SUFFIX.search(name) and not NO_DATA.search(name)]:
        raise InputError(
            f"{folder}: the datasets library would leave out {list_columns(left)}, as it reads files of one format "
            "and, if some are named after splits, only those. Move them out of the folder, or give a file by itself."
        )


def load_files(name: str, path: str, config: str | None) -> Any:
    import datasets

    builder = datasets.load_dataset_builder(path, config)
    if Path(name).is_dir():
        check_all_are_read(Path(name), [file for files in builder.config.data_files.values() for file in files])
    if builder.name != "csv":
        return datasets.load_dataset(path, config)
    # pandas would take a review that reads "NA" for a missing one, and the id 007 for 7.
    described, found = builder.info.features is not None, datasets.load_dataset(path, config, na_filter=False)
    texts = datasets.Features({column: datasets.Value("string") for column in next(iter(found.values())).column_names})
    return found if described else datasets.load_dataset(path, config, na_filter=False, features=texts)


@lru_cache(maxsize=1)
def load_splits(name: str, changed: object) -> dict[str, Any]:
    import datasets

    path, _, config = (name, "", "") if Path(name).is_dir() else name.partition(":")
    try:
        if any((Path(name) / mark).is_file() for mark in ("dataset_dict.json", "state.json")):
            found = datasets.load_from_disk(name)
        else:
            found = load_files(name, path, config or None)
    except InputError:
        raise
    except Exception as error:  # the library's errors have no common class
        if is_closed_repo(error):
            raise InputError(
                f"{name} is no file or folder, and the Hub shows no such data set. {PRIVATE_REPO}"
            ) from None
        raise InputError(
            f"{name} could not be loaded with the datasets library ({excerpt(str(error), 300)}). Give a file, a "
            "data set's folder, or its Hub name as OWNER/NAME or OWNER/NAME:CONFIG."
        ) from None
    return dict(found) if isinstance(found, dict) else {"train": found}


def splits_of(name: str) -> dict[str, Any]:
    """Return a data set's splits by name. They are cached, but a folder is loaded again if a file has changed."""
    return load_splits(name, tuple((path, path.stat().st_mtime_ns) for path in sorted(Path(name).rglob("*"))))


def find_split(splits: Iterable[str], role: str) -> str | None:
    return next((split for split in splits if split in SPLIT_NAMES.get(role, (role,))), None)


def choose_split(file: Input, splits: Collection[str]) -> str:
    """Return the split that the options name, or else the one for the file's role, or else the only one."""
    wanted = file.options.split
    name = find_split(splits, wanted or file.role or "")
    if name is None and wanted is None and len(splits) == 1:
        [name] = splits
    if name is None:
        is_for_training = file.role in ("train", "validation")  # `absc train` has no --split
        fix = f"Rename one to {file.role}." if is_for_training else "Choose one with --split."
        raise InputError(f"{file.name} has the splits {list_columns(splits)}. {fix}")
    return name


def read_dataset(file: Input) -> Iterator[Row]:
    splits = splits_of(file.name)
    split = splits[choose_split(file, splits)]
    yield from read_batches(file, split.features.arrow_schema, split.with_format("arrow").iter(ROWS_AT_ONCE))
