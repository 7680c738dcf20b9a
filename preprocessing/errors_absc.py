"""The error for a mistake that the user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Its message gives the place, the cause and the fix. The command line prints it without a traceback."""


class ModelError(InputError):
    """The fault lies with the model, and no other text would fare better."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def excerpt(value: object, limit: int = 80) -> str:
    """A value as it is quoted in a message."""
    quoted = repr(value)
    return quoted if len(quoted) <= limit else f"{quoted[: limit - 3]}..."
