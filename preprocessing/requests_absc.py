"""From the ways of asking the pipeline to requests of one shape."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from .errors_absc import InputError, excerpt, located, nearest_key
from .spans_absc import is_whole_number
from .terms_absc import find_mentions
from .text_absc import check_text
from .topics_absc import check_topics

TEXTS_AT_ONCE = 256  # parsed together, then sorted by length so that batches hold little padding
TEXTS_IN_A_LANE = 64  # fewer, so that a short list fills the lanes too
CHARACTERS_AT_ONCE = 200_000
ASPECT_KEYS = ("aspect", "text_pair", "span", "term", "target")  # under which other tools give one aspect
# The keys whose misspelling would change an answer in silence.
CHECKED_KEYS = ("text", "aspects", "aspect", "topics", "text_pair", "parse", "occurrence")
PAIR_OR_SEVERAL = "text_pair asks about one thing, and aspects and topics about several. Give either."


def is_table(inputs: object) -> bool:
    """Whether it is a pandas DataFrame, which iterates over its columns' names."""
    return hasattr(inputs, "iterrows")


def list_rows(table: Any) -> list[dict[str, Any]]:
    """With None for a missing value, and a list for an array. A gap has made floats of its column's offsets."""
    # `convert_dtypes` fails on those of Arrow's types that NumPy lacks, such as a time with its zone.
    arrow_columns = {name: object for name, dtype in table.dtypes.items() if hasattr(dtype, "pyarrow_dtype")}
    table = table.astype(arrow_columns).convert_dtypes()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [{name: cell.tolist() if hasattr(cell, "tolist") else cell for name, cell in row.items()} for row in rows]


def take_chunks(
    requests: Iterable[Any], most: int = TEXTS_AT_ONCE, characters: int = CHARACTERS_AT_ONCE
) -> Iterator[list[Any]]:
    """Requests in a row about the same text count its size once, as it is parsed once."""
    chunk, size, last = [], 0, None
    for request in requests:
        chunk.append({"text": request} if isinstance(request, str) else request)
        text = chunk[-1].get("text") if isinstance(chunk[-1], Mapping) else None
        size += len(text) if isinstance(text, str) and text != last else 0
        last = text if isinstance(text, str) else None
        if len(chunk) == most or size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def number_chunks(requests: Iterable[Any], lanes: int) -> Iterator[tuple[list[Any], int]]:
    """Each chunk with the number of its first request."""
    done = 0
    for chunk in take_chunks(requests, TEXTS_AT_ONCE if lanes == 1 else TEXTS_IN_A_LANE):
        yield chunk, done
        done += len(chunk)


def has_other_use(request: Mapping[str, Any], key: str) -> bool:
    """Rows of a data set also have labels under `target`, and seasons under `term`."""
    name, text = request[key], request["text"]
    if not (isinstance(name, str) and name.strip() and isinstance(text, str)):
        return True
    if find_mentions(check_text(text), name, in_words=False):
        return False
    warnings.warn(f"The {key} {excerpt(name)} is not in its text, so it is not taken for an aspect.", stacklevel=1)
    return True


def read_single_aspect(request: Mapping[str, Any]) -> dict[str, Any] | None:
    keys = [key for key in ASPECT_KEYS if request.get(key) is not None]
    keys = [key for key in keys if key not in ("target", "term") or not has_other_use(request, key)]
    if not keys:
        return None
    name = request[keys[0]]
    if not isinstance(name, str) or any(request[key] != name for key in keys):
        raise InputError(
            f"the request has {excerpt({key: request[key] for key in keys})}, which is not one aspect. "
            'Give a list, as in {"text": "Great tea.", "aspects": ["tea"]}.'
        )
    places = {key: request.get(key) for key in ("start", "end", "spans")}
    if places["start"] is None and is_whole_number(request.get("from")):
        places |= {"start": request["from"], "end": request.get("to")}
    return {"aspect": name, **places, "occurrence": request.get("occurrence", request.get("ordinal"))}


def is_pair(request: object) -> bool:
    """Whether it asks as a sentence-pair classifier is asked."""
    if not isinstance(request, Mapping) or request.get("text_pair") is None:
        return False
    return request.get("aspects") is None and request.get("topics") is None


def with_pair(request: object, text_pair: object) -> dict[str, Any]:
    if not isinstance(request, Mapping):
        return {"text": request, "text_pair": text_pair}
    if any(request.get(key) is not None for key in ("aspects", "topics", "text_pair")):
        raise InputError(f"The request {excerpt(request)} asks something already. Drop the call's text_pair.")
    return {**request, "text_pair": text_pair}


def with_pairs(requests: Iterable[Any], text_pair: Any) -> Iterable[Any]:
    """The requests with the `text_pair` of a call: one for them all, or a list with one for each."""
    text_pair = text_pair.tolist() if hasattr(text_pair, "tolist") else text_pair
    if not isinstance(text_pair, list | tuple):
        return map(with_pair, requests, repeat(text_pair))
    if not isinstance(requests, Sized) or len(requests) != len(text_pair):
        raise InputError(f"text_pair is {excerpt(text_pair)}. Give one aspect, or a list with one for each text.")
    return map(with_pair, requests, text_pair)


def names_topic(request: Mapping[str, Any]) -> bool:
    """Whether a pair's second part is a name that its text does not have as whole words."""
    [aspect] = request["aspects"]
    name = aspect["aspect"]
    is_bare = name.strip() and all(value is None for key, value in aspect.items() if key != "aspect")
    return bool(is_bare) and not find_mentions(check_text(request["text"]), name, in_words=False)


@lru_cache(maxsize=256)  # every row of a data set has the same keys
def find_meant_key(key: str) -> str | None:
    """A typo seldom changes the first letter, and other words do, such as `specs` and `optics`."""
    return nearest_key(key, [known for known in CHECKED_KEYS if known[0] == key.strip().casefold()[:1]])


def could_serve_as(meant: str, value: object, request: Mapping[str, Any], asks: bool) -> bool:
    """Return whether the request would make sense with the value under the key `meant`.

    Args:
        asks: The request or its call names aspects or topics. One more name beside those is a column, such as a
            review's `topic`.
    """
    if meant == "occurrence":
        return is_whole_number(value) and any(request.get(key) is not None for key in ASPECT_KEYS)
    if meant == "parse":
        return isinstance(value, str) and "\t" in value
    if isinstance(value, str):
        return meant == "text" or not asks
    return isinstance(value, list | tuple) and meant != "text_pair"


def check_keys(request: Mapping[str, Any], call_asks: bool = False) -> None:
    """Refuse a key that is nearly one that the request lacks. Any other is taken for a column of the caller's data."""
    given = {key for key, value in request.items() if value is not None}
    if given & {"aspect", "aspects"}:
        given |= {"aspect", "aspects"}
    asks = call_asks or not given.isdisjoint(("aspects", "topics", *ASPECT_KEYS))
    for key, value in request.items():
        meant = find_meant_key(str(key)[:80])
        if meant is not None and meant != key and meant not in given and could_serve_as(meant, value, request, asks):
            raise InputError(
                f"the request has the unknown key {excerpt(key)}. Did you mean {meant!r}? "
                f"Give {'a list' if meant in ('aspects', 'topics') else 'it'} under that key or, if it is a column of "
                "your own, leave it out."
            )


def read_request(request: object, call_asks: bool = False) -> Mapping[str, Any]:
    """The request with whatever aspects it names under `aspects`. With `call_asks`, its call names some, or topics."""
    if isinstance(request, Mapping):
        check_keys(request, call_asks)
    if isinstance(request, Mapping) and "text" in request:
        if request.get("aspects") is not None:
            return request
        if aspect := read_single_aspect(request):
            return {**request, "aspects": [aspect]}
        if {"aspect", "aspects"} & {*request} or not any(str(key).lower().startswith("aspect") for key in request):
            return request
    raise InputError(
        f"the request is {excerpt(request)}. "
        'Give a text and its aspects, as in {"text": "Great tea.", "aspects": ["tea"]}, or a text alone.'
    )


class Defaults(NamedTuple):
    """What is asked of each text whose request names no aspects, or no topics, of its own."""

    aspects: list[str] | None = None
    topics: list[str] | None = None
    is_single: bool = False  # a text alone must have each aspect. One of several is asked about those that it has
    takes_topics: bool = False  # the model has that head, which is asked about a `text_pair` that is not in the text

    def read(self, given: Any) -> Mapping[str, Any]:
        request = dict(read_request(given, self.aspects is not None or self.topics is not None))
        text_pair = request.pop("text_pair", None)
        if not is_pair(given):
            if text_pair is not None and given.get("aspects") is not None:
                raise InputError(PAIR_OR_SEVERAL)
            return self.fill(request)
        if self.aspects is not None or self.topics is not None:
            raise InputError(PAIR_OR_SEVERAL)
        if self.takes_topics and names_topic(request):
            return {"text": request["text"], "topics": [text_pair], "parse": request.get("parse")}
        return request

    def fill(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        filled = dict(request)
        if self.topics is not None and request.get("topics") is None:
            filled["topics"] = self.topics
        if self.aspects is not None and request.get("aspects") is None:
            filled["aspects"] = self.aspects if self.is_single else self.mentioned_in(check_text(request["text"]))
        return filled

    def mentioned_in(self, text: str) -> list[dict[str, Any]]:
        found = (find_mentions(text, name, in_words=False) for name in self.aspects or ())
        return [{"spans": mentions[:1]} for mentions in found if mentions]


def read_defaults(aspects: object, topics: object, is_single: bool) -> Defaults:
    """From the pipeline's keywords, each of which takes a name or a list of names."""
    names = [aspects] if isinstance(aspects, str) else aspects
    if names is not None and not isinstance(names, list | tuple):
        raise InputError(f"aspects is {excerpt(aspects)}. Give a list of words.")
    if not is_single and not all(isinstance(name, str) and name.strip() for name in names or ()):
        raise InputError(f"aspects is {excerpt(aspects)}. Give words, and put any offsets into each text's request.")
    return Defaults(None if names is None else list(names), None if topics is None else check_topics(topics), is_single)


def read_requests(requests: Iterable[object], first: int, defaults: Defaults | None = None) -> list[Mapping[str, Any]]:
    """Errors number them from `first`."""
    read = []
    for number, request in enumerate(requests, first):
        with located(number):
            read.append((defaults or Defaults()).read(request))
    return read
