"""Makes the messages of a public function name its keywords.

The commands and the functions share their code, whose messages are written with flags: "Add --select_on last". A
function with the `public` decorator turns that into "Add `select_on="last"`" in its errors, warnings and log lines.

Only a flag that matches one of the function's own keywords is changed. Quoted text, commands in backticks and the
strings that the caller passed are left alone, so a message must quote a user's cell, with `excerpt` or `!r`.
"""

import inspect
import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import wraps
from os import PathLike, fspath
from pathlib import PurePath
from typing import Any, ParamSpec, TypeVar

from absc_preprocessing.errors_absc import QUOTED, InputError

P = ParamSpec("P")
T = TypeVar("T")

# A flag that is repeated on the command line is one list in Python.
PLURALS = {"aspect": "aspects", "topic": "topics"}
# The word after a flag is its value if it is one of these, or if it has a digit or a sign that prose lacks.
VALUE_WORDS = frozenset(
    {"none", "no", "last", "validation", "test", "cpu", "gloo", "sample", "text", "documents", "asqp", "aste"}
    | {"sir", "sir-onepass", "baseline", "textgt", "day", "week", "month", "quarter", "year", "dmy", "mdy", "ymd"}
)
VALUE_SIGNS = re.compile(r"[\d=_:,/]")
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
COMMAND_HELP = re.compile(r"`absc \w+ --help`")


@dataclass
class Wording:
    """Holds what is needed to reword the messages of one call.

    Args:
        function: The function's name in `absc`.
        keywords: The type annotation of each of its keywords.
        user_texts: The strings that must stay as they are, even where a message does not quote them.
    """

    function: str
    keywords: Mapping[str, object]
    user_texts: set[str] = field(default_factory=set)

    def reword(self, message: str) -> str:
        """Return the message with keywords in place of flags."""
        risky = sorted((text for text in self.user_texts if re.search("--|['\"`]", text)), key=len, reverse=True)
        kept = "|".join([*(rf"{re.escape(text)}(?!\w)" for text in risky), rf"(?<!\w)b?(?:{QUOTED.pattern})"])
        flag = r"(?<![^\s(])--(?P<name>[a-z][\w-]*+)(?![/\\]|\.\w| of `absc)"
        value = rf"(?: (?P<value>{kept}|(?!--)[^\s()`]*[^\s()`.,:;]))?"
        return re.sub(rf"{kept}|`[^`]*`|{flag}{value}", self.replace, message)

    def replace(self, match: re.Match[str]) -> str:
        if COMMAND_HELP.fullmatch(match[0]):
            return f"`help(absc.{self.function})`"
        name, value = match["name"], match["value"]
        if name is None:
            return match[0]
        rest = "" if value is None else f" {value}"
        if (negated := re.sub("^no[-_]", "", name)) != name and negated in self.keywords:
            return f"`{negated}=False`{rest}"
        name = name if name in self.keywords else PLURALS.get(name, name)
        if name not in self.keywords:
            return match[0]
        if re.search(r"\bbool\b", str(self.keywords[name])):
            return f"`{name}=True`{rest}"
        if value is None:
            return f"`{name}`"
        if QUOTED.fullmatch(value) or NUMBER.fullmatch(value):
            return f"`{name}={value}`"
        if value in VALUE_WORDS or value in self.user_texts or VALUE_SIGNS.search(value):
            return f'`{name}="{value}"`'
        return f"`{name}`{rest}"


# The outermost call decides, as its arguments are those that the user wrote.
current_call: ContextVar[Wording | None] = ContextVar("current_call", default=None)
in_command: ContextVar[bool] = ContextVar("in_command", default=False)


def list_strings(value: object) -> Iterator[str]:
    """Yield the strings in an argument. A path also yields its parts, as messages name the files beside it."""
    if isinstance(value, str | PathLike):
        path = PurePath(text := fspath(value))
        yield from (text, *path.parts)
        if " " in path.stem:
            yield path.stem
    elif isinstance(value, Mapping):
        yield from list_strings([*value, *value.values()])
    elif isinstance(value, list | tuple | set):
        for entry in value:
            yield from list_strings(entry)


def keep_verbatim(value: object) -> None:
    """Protect the strings in a user's value, such as the names of classes, that messages show without quotes."""
    if (wording := current_call.get()) is not None:
        wording.user_texts.update(list_strings(value))


def check_keywords(given: Iterable[str], known: Collection[str], function: str, advice: str | None = None) -> None:
    """Refuse a keyword that the function does not take, and name the nearest. By default `advice` points to `help`."""
    for name in given:
        if name not in known:
            longer = [other for other in known if name in other.split("_")]  # `epochs` is `num_train_epochs`
            nearest = get_close_matches(name, known, 1, 0.8) or longer or get_close_matches(name, known, 1)
            guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
            advice = advice or f"See `help(absc.{function})`."
            raise InputError(f"absc.{function} has no argument {name!r}.{guess} {advice}")


@contextmanager
def naming_flags() -> Iterator[None]:
    """Leave the messages as they are written. The command line runs inside this, and so may call public functions."""
    token = in_command.set(True)
    try:
        yield
    finally:
        in_command.reset(token)


@contextmanager
def naming_keywords(wording: Wording) -> Iterator[None]:
    """Reword the errors, warnings and log lines that arise inside. Those of other threads pass unchanged."""
    show_warning, make_record = warnings.showwarning, logging.getLogRecordFactory()

    def show_reworded(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if current_call.get() is wording and category is UserWarning:
            message = category(wording.reword(str(message)))
        show_warning(message, category, *args, **kwargs)

    def make_reworded(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if current_call.get() is wording and str(record.name).startswith("absc."):
            record.msg, record.args = wording.reword(record.getMessage()), ()
        return record

    token = current_call.set(wording)
    warnings.showwarning = show_reworded
    logging.setLogRecordFactory(make_reworded)
    try:
        yield
    except (InputError, UserWarning) as error:  # a filter may have turned a warning into an error
        error.args = (wording.reword(str(error)),)
        if isinstance(error, InputError):
            error.cause = wording.reword(error.cause)
        raise
    finally:
        logging.setLogRecordFactory(make_record)
        warnings.showwarning = show_warning
        current_call.reset(token)


def public(more: Callable[[], Mapping[str, object]] | None = None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorate a function of `absc`, so that it refuses misspelt keywords and its messages name keywords.

    Args:
        more: Returns the names that the function's `**kwargs` takes, each with its type. Without it, such a function
            checks those names itself.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        parameters = inspect.signature(function).parameters.values()
        own = {each.name: each.annotation for each in parameters if each.kind is not each.VAR_KEYWORD}
        takes_any = more is None and len(own) < len(parameters)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            if in_command.get() or current_call.get() is not None:
                return function(*args, **kwargs)
            keywords = {**(more() if more else {}), **own}
            if not takes_any:
                check_keywords(kwargs, keywords, function.__qualname__)
            with naming_keywords(Wording(function.__qualname__, keywords, set(list_strings([args, kwargs])))):
                return function(*args, **kwargs)

        return call

    return decorate
