"""Markdown in which a user's words stay words."""

import json
import re
from collections.abc import Iterable


def literal(value: object) -> str:
    """As Markdown that shows the very characters: no markup, HTML, link or line break comes from a user's words."""
    text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    return re.sub(
        r"[\\`*\[\]<>&|~$@:#!]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", lambda found: f"&#{ord(found[0])};", text
    )


def table(header: tuple[str, ...], rows: Iterable[Iterable[object]]) -> str:
    lines = (header, ["---"] * len(header), *(map(literal, row) for row in rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
