"""Fetches a data file from its pinned upstream commit, and checks it."""

import hashlib
import logging
import os
from pathlib import Path

from absc.utils.downloads import cache_folder, download
from absc.utils.files import write_durably
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

UPSTREAM = "https://raw.githubusercontent.com"


def fetch(path: str, upstream: str, sha256: str) -> bytes:
    """Return a data file's bytes, after checking their SHA-256.

    The file is read from ABSC_DATA_DIR if that is set. Otherwise it comes from the cache, or is downloaded from its
    pinned upstream commit.
    """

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
    write_durably(cached, data)
    return data
