"""Writes Markdown, escaping what comes from a user."""

import json
import re
from collections.abc import Iterable


def literal(value: object) -> str:
    """Escape a value, so that it shows as plain text on one line and never as markup, HTML or a link."""
    text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    return re.sub(
        r"[\\`*\[\]<>&|~$@:#!]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", lambda found: f"&#{ord(found[0])};", text
    )


def table(header: tuple[str, ...], rows: Iterable[Iterable[object]]) -> str:
    """Return a Markdown table. The rows are escaped, and the header is not."""
    lines = (header, ["---"] * len(header), *(map(literal, row) for row in rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
