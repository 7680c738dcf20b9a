"""Locates the user's cache, and downloads files with retries."""

import os
from pathlib import Path

TIMEOUT_SECONDS = 15
RETRIES = 6  # with waits that double, and add up to about a minute
LONGEST_WAIT_SECONDS = 120  # of those that a server asks for in Retry-After
TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)


def cache_folder(name: str) -> Path:
    """Return a folder of the cache, created if need be. ABSC_CACHE_DIR moves the cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "syntax-absc"
    folder = Path(os.environ.get("ABSC_CACHE_DIR") or default) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def download(url: str) -> bytes:
    """Fetch a URL, and retry while its server is busy or limits the rate of requests. Every failure is an OSError."""
    import requests  # which brings its own certificates
    from urllib3 import Retry

    retry = Retry(
        total=RETRIES,
        connect=1,  # the first retry does not wait, so a machine without a network fails at once
        other=0,  # such as a bad certificate, which waiting does not mend
        status_forcelist=TEMPORARY_STATUSES,
        backoff_factor=1,
        retry_after_max=LONGEST_WAIT_SECONDS,
        raise_on_status=False,  # raise_for_status has the clearer message
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        response = session.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    return response.content
