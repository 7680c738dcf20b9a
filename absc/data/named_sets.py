"""The data sets that `--dataset` names: the embedded sample, and benchmarks that are fetched and checked."""

import hashlib
import json
import logging
import os
from pathlib import Path
from typing import Any

from absc.data import robustness
from absc.data.readers import Reading, read_bytes
from absc.utils.downloads import cache_folder, download
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

SAMPLE = "sample"
UPSTREAM = "https://raw.githubusercontent.com"
BENCHMARKS: dict[str, Any] = json.loads(Path(__file__).with_name("named_sets.json").read_text(encoding="utf-8"))
NAMES = (SAMPLE, *BENCHMARKS)


def splits_of(name: str) -> list[str]:
    return ["train"] if name == SAMPLE else list(BENCHMARKS[name]["splits"])


def read_split(name: str, split: str) -> Reading:
    if split not in splits_of(name):
        raise InputError(f"The {name} set has no {split} split. Name another set, or give a file.")
    if name == SAMPLE:
        files = sorted(Path(__file__).with_name(SAMPLE).glob("*.jsonl"))
        readings = [read_bytes(file.read_bytes(), f"{SAMPLE}/{file.name}") for file in files]
        return Reading(SAMPLE, [example for reading in readings for example in reading.examples])
    source = BENCHMARKS[name]["splits"][split]
    return (robustness.read_arts if name in robustness.SETS else read_bytes)(fetch(**source), source["path"])


def fetch(path: str, upstream: str, sha256: str) -> bytes:
    """A benchmark file from ABSC_DATA_DIR if that is set, else from the cache or its pinned upstream commit."""

    def intact(data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == sha256

    url = f"{UPSTREAM}/{upstream}"
    if folder := os.environ.get("ABSC_DATA_DIR"):
        local = Path(folder) / path
        if not local.is_file():
            raise InputError(f"{local} is missing. Save {url} there, or unset ABSC_DATA_DIR to have it downloaded.")
        if not intact(data := local.read_bytes()):
            raise InputError(f"{local} is not the published file: its sha256 differs. Replace it with {url}.")
        return data

    cached = cache_folder("data") / path
    if cached.is_file() and intact(data := cached.read_bytes()):
        return data
    logger.info("Downloading %s", url)
    way_out = f"save it as {path} in a folder and name that folder in ABSC_DATA_DIR"
    try:
        data = download(url)
    except OSError as error:
        raise InputError(f"{url} could not be downloaded ({error}). Check the network, or {way_out}.") from None
    if not intact(data):
        raise InputError(f"{url} arrived damaged: its sha256 differs. Try again, or {way_out}.")
    cached.parent.mkdir(exist_ok=True)
    cached.write_bytes(data)  # a write that is cut short fails the check above, and is fetched again
    return data
