"""The name under which a model or a data set is shown to others."""

import re
from pathlib import Path


def hub_name(source: str) -> str | None:
    """None for a local folder or file, whose path is nobody else's business."""
    return source if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not Path(source).exists() else None


def source_name(source: str) -> str:
    return hub_name(source) or Path(source).absolute().name
