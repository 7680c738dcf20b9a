"""The user's cache, and downloads into it."""

import os
from pathlib import Path

TIMEOUT_SECONDS = 15


def cache_folder(name: str) -> Path:
    """Return a folder of the cache, created if need be. ABSC_CACHE_DIR moves the cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "syntax-absc"
    folder = Path(os.environ.get("ABSC_CACHE_DIR") or default) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def download(url: str) -> bytes:
    """Fetch a URL with no retry, so that a machine without a network fails at once. Every failure is an OSError."""
    import requests  # which brings its own certificates

    response = requests.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    return response.content
