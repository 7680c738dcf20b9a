"""The error for a mistake that the user can put right."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

QUOTED = re.compile(r"'(?:\\.|[^'\\])*'" r'|"(?:\\.|[^"\\])*"')  # a string as `repr` writes it


class InputError(ValueError):
    """A mistake in the data or the arguments. The message gives the place, the cause and the fix.

    It is a `ValueError`. The command line prints it without a traceback, and exits with code 2.

    Attributes:
        text_index: The position of the faulty text among those of one call, or None if no one text is at fault.
        cause: The message without the "Text 3: " that names that text.
    """

    def __init__(self, cause: str, *, text_index: int | None = None) -> None:
        super().__init__(cause if text_index is None else f"Text {text_index}: {cause}")
        self.text_index = text_index
        self.cause = cause


class ModelError(InputError):
    """The fault lies with the model, and no other text would fare better."""


class OutputError(ModelError):
    """The model is broken, whatever it is asked."""


@contextmanager
def located(place: str | int) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside, keeping its class. A number is the index of a text."""
    try:
        yield
    except InputError as error:
        if isinstance(place, int):
            raise type(error)(str(error), text_index=place) from None
        raise type(error)(f"{place}: {error}") from None


def nearest_key(key: object, known: Iterable[str]) -> str | None:
    """Return the known key that `key` may be a misspelling of."""
    return next(iter(get_close_matches(str(key)[:80].strip().casefold(), known, n=1, cutoff=0.82)), None)


def excerpt(value: object, limit: int = 80) -> str:
    """Quote a value for a message. A long one is cut, and a string that is cut keeps its closing quote."""
    quoted = repr(value)
    if len(quoted) <= limit:
        return quoted
    start = f"{quoted[: limit - 4]}..."
    unclosed = re.search("['\"]", QUOTED.sub("", start))
    return start + (unclosed[0] if unclosed else "")
