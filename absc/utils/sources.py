"""The name under which a model or a data set is shown to others."""

import re
from pathlib import Path


def hub_name(source: str) -> str | None:
    """Return `source` if it is a Hub name, and None for a local path, which must not be published."""
    return source if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not Path(source).exists() else None


def source_name(source: str) -> str:
    """Return a Hub name whole, and of a local path only the last part."""
    return hub_name(source) or Path(source).absolute().name
