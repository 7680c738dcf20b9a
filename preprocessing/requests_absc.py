"""Reads the ways of asking the pipeline: its requests, and the options of a call."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from functools import lru_cache
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .document_absc import Document, is_whole_number, read_asked_topics, resolve_aspects
from .errors_absc import InputError, excerpt, nearest_key
from .languages_absc import FOREIGN_LANGUAGE
from .text_absc import check_text, find_mentions

if TYPE_CHECKING:  # the readers import this file, and `absc --help` starts without torch
    from torch import Tensor

TEXTS_AT_ONCE = 256  # parsed together, then sorted by length so that batches hold little padding
TEXTS_IN_A_THREAD = 64  # fewer, so that a short list keeps every thread busy too
CHARACTERS_AT_ONCE = 200_000
ASPECT_KEYS = ("aspect", "text_pair", "span", "term", "target")  # under which other tools give one aspect
# The keys whose misspelling would change an answer in silence.
CHECKED_KEYS = ("text", "aspects", "aspect", "topics", "text_pair", "parse", "occurrence")
PAIR_OR_SEVERAL = "text_pair asks about one thing, and aspects and topics about several. Give either."


def is_table(inputs: object) -> bool:
    """Return whether it is a pandas DataFrame, which iterates over its columns' names."""
    return hasattr(inputs, "iterrows")


def plain_cell(cell: Any, is_nested: bool = False) -> Any:
    """Return a cell with lists for its arrays, at any depth. Inside a cell too, a gap has made floats of offsets."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, dict):
        return {key: plain_cell(value, True) for key, value in cell.items()}
    if isinstance(cell, list):
        return [plain_cell(value, True) for value in cell]
    return int(cell) if is_nested and isinstance(cell, float) and cell.is_integer() else cell


def list_rows(table: Any) -> list[dict[str, Any]]:
    """With None for a missing value, and a list for an array. A gap has made floats of its column's offsets."""
    # `convert_dtypes` fails on those of Arrow's types that NumPy lacks, such as a time with its zone.
    arrow_columns = {name: object for name, dtype in table.dtypes.items() if hasattr(dtype, "pyarrow_dtype")}
    table = table.astype(arrow_columns).convert_dtypes()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [{name: plain_cell(cell) for name, cell in row.items()} for row in rows]


def take_chunks(
    requests: Iterable[Any], most: int = TEXTS_AT_ONCE, characters: int = CHARACTERS_AT_ONCE
) -> Iterator[list[Any]]:
    """Yield the requests in chunks. Neighbours with the same text count its size once, as it is parsed once."""
    chunk, size, last = [], 0, None
    for request in requests:
        chunk.append({"text": request} if isinstance(request, str) else request)
        text = chunk[-1].get("text") if isinstance(chunk[-1], Mapping) else None
        text = request.text if isinstance(request, Document) else text
        size += len(text) if isinstance(text, str) and text != last else 0
        last = text if isinstance(text, str) else None
        if len(chunk) == most or size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def number_chunks(requests: Iterable[Any], threads: int) -> Iterator[tuple[list[Any], int]]:
    """Yield each chunk with the number of its first request."""
    done = 0
    for chunk in take_chunks(requests, TEXTS_AT_ONCE if threads == 1 else TEXTS_IN_A_THREAD):
        yield chunk, done
        done += len(chunk)


def has_other_use(request: Mapping[str, Any], key: str) -> bool:
    """Return whether the key holds no aspect. Data sets have labels under `target`, and seasons under `term`."""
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
    """Return whether it asks as a sentence-pair classifier is asked."""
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
    """Add a call's `text_pair` to its requests. It is one for them all, or a list with one for each."""
    text_pair = text_pair.tolist() if hasattr(text_pair, "tolist") else text_pair
    if not isinstance(text_pair, list | tuple):
        return map(with_pair, requests, repeat(text_pair))
    if not isinstance(requests, Sized) or len(requests) != len(text_pair):
        raise InputError(f"text_pair is {excerpt(text_pair)}. Give one aspect, or a list with one for each text.")
    return map(with_pair, requests, text_pair)


def names_topic(request: Mapping[str, Any]) -> bool:
    """Return whether a pair's second part is a name that its text does not have as whole words."""
    [aspect] = request["aspects"]
    name = aspect["aspect"]
    is_bare = name.strip() and all(value is None for key, value in aspect.items() if key != "aspect")
    return bool(is_bare) and not find_mentions(check_text(request["text"]), name, in_words=False)


@lru_cache(maxsize=256)  # every row of a data set has the same keys
def find_meant_key(key: str) -> str | None:
    """Return the key that this may be a typo of. Typos keep the first letter, unlike `specs` and `optics`."""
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
    """Return the request with its aspects under `aspects`. `call_asks` means that its call names aspects or topics."""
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
    """Holds what is asked of each text whose request names no aspects, or no topics, of its own."""

    aspects: list[str] | None = None
    topics: Any = None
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
    """Read the pipeline's keywords, each of which takes a name or a list of names."""
    names = [aspects] if isinstance(aspects, str) else aspects
    if names is not None and not isinstance(names, list | tuple):
        raise InputError(f"aspects is {excerpt(aspects)}. Give a list of words.")
    if not is_single and not all(isinstance(name, str) and name.strip() for name in names or ()):
        raise InputError(f"aspects is {excerpt(aspects)}. Give words, and put any offsets into each text's request.")
    if topics is not None:
        read_asked_topics(topics)
    return Defaults(None if names is None else list(names), topics, is_single)


def request_to_document(request: object, defaults: Defaults) -> Document:
    """Check a request. One that names neither aspects nor topics asks for its aspects to be found."""
    read = defaults.read(request)
    aspects, topics = read.get("aspects"), read.get("topics")
    document = Document(check_text(read["text"]), conllu=read.get("parse"))
    if aspects is None and topics is None:
        return document
    mentions = [] if aspects is None else resolve_aspects(document.text, aspects)
    return document.asking(mentions, [] if topics is None else read_asked_topics(topics))


# The options of transformers' text-classification pipeline and of its tokenizers, as they apply here.

Activation = Callable[["Tensor"], "Tensor"]
Processor = TypeVar("Processor")

MIN_LENGTH = 12
FUNCTIONS: dict[str, Activation] = {
    "softmax": lambda logits: logits.softmax(-1),
    "sigmoid": lambda logits: logits.sigmoid(),
    "none": lambda logits: logits,
}
# Whether a long text may be cut. The aspect never is.
TRUNCATIONS = {
    None: True,
    True: True,
    "only_first": True,
    "longest_first": True,
    False: False,
    "do_not_truncate": False,
}
OPTION_NAMES = ("top_k", "function_to_apply", "max_length", "truncation", "padding", "check_language")
CALL_KEYWORDS = ("aspects", "topics", "text_pair", "batch_size", "errors")
TOO_LONG = "the text is longer than the model takes, and truncation is off. Drop that option for a window of the text."


def padded_length(padding: object, max_length: int) -> int | None:
    """Return the least length of a row under a tokenizer's `padding`, or None for no padding."""
    lengths = {False: None, "do_not_pad": None, True: 1, "longest": 1, "max_length": max_length}
    padding = getattr(padding, "value", padding)
    if not isinstance(padding, bool | str) or padding not in lengths:
        raise InputError(f"padding={excerpt(padding)} is not valid. Use True, False, 'longest' or 'max_length'.")
    return lengths[padding]


def may_truncate(truncation: object) -> bool:
    truncation = getattr(truncation, "value", truncation)
    if not isinstance(truncation, bool | str | None) or truncation not in TRUNCATIONS:
        raise InputError(f"truncation={excerpt(truncation)} is not valid: only the text is cut. Use True or False.")
    return TRUNCATIONS[truncation]


def check_length(max_length: Any) -> int:
    if not is_whole_number(max_length) or max_length < MIN_LENGTH:
        raise InputError(f"max_length={excerpt(max_length)} leaves no room for words. Use {MIN_LENGTH} or more.")
    return max_length


def with_length(processor: Processor, max_length: int | None) -> Processor:
    """Return the processor, or a copy with another limit that shares its tokenizer and its parser."""
    if max_length is None:
        return processor
    shorter: Any = copy.copy(processor)
    shorter.max_length = check_length(max_length)
    return shorter


def choose_function(name: object, config: Any) -> Activation:
    """Return the function from logits to scores. By default it follows the model's `problem_type`."""
    key = str(getattr(name, "value", name)).lower()
    if name is None or key == "default":
        is_independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
        key = "none" if config.problem_type == "regression" else "sigmoid" if is_independent else "softmax"
    if key not in FUNCTIONS:
        raise InputError(f"function_to_apply={excerpt(name)} is not valid. Use one of {', '.join(FUNCTIONS)}.")
    return FUNCTIONS[key]


class Options(NamedTuple):
    activate: Activation  # from logits to scores
    ranks: bool  # `top_k` was given, so a pair gets a list of labels and not the best alone
    top_k: int | None
    max_length: int | None
    truncates: bool
    checks_language: bool

    def best(self, scores: Mapping[str, float]) -> list[str]:
        return sorted(scores, key=scores.__getitem__, reverse=True)[: self.top_k]

    def shape_pair(self, result: Mapping[str, Any]) -> dict[str, Any] | list[dict[str, Any]]:
        """Return what a stock classifier gives, with whether a topic is mentioned and any foreign language."""
        kept = {key: result[key] for key in ("mentioned", FOREIGN_LANGUAGE) if key in result}
        scores = result["scores"]
        ranked = [{"label": label, "score": scores[label], **kept} for label in self.best(scores)]
        return ranked if self.ranks else ranked[0]

    def shape_result(self, result: dict[str, Any]) -> dict[str, Any]:
        if self.top_k is None:
            return result
        best = self.best(result["scores"])
        return {**result, "scores": {label: score for label, score in result["scores"].items() if label in best}}


def read_options(given: Mapping[str, Any], config: Any) -> Options:
    if unknown := [name for name in given if name not in OPTION_NAMES]:
        fix = (
            "top_k=None gives every label" if unknown[0] == "return_all_scores" else f"It has {', '.join(OPTION_NAMES)}"
        )
        nearest = nearest_key(unknown[0], (*OPTION_NAMES, *CALL_KEYWORDS))
        guess = f" Did you mean {nearest}?" if nearest not in (None, unknown[0]) else ""
        raise InputError(f"The pipeline has no option {unknown[0]}.{guess} {fix}.")
    top_k = given.get("top_k")
    if top_k is not None and not (is_whole_number(top_k) and top_k >= 1):
        raise InputError(f"top_k={excerpt(top_k)} is not valid. Use 1 or more, or None for every label.")
    padded_length(given.get("padding", False), 1)  # only checked, as no result depends on it
    max_length = given.get("max_length")
    if max_length is not None:
        max_length = min(check_length(max_length), getattr(config, "max_pieces", None) or max_length)
    activate = choose_function(given.get("function_to_apply"), config)
    truncates = may_truncate(given.get("truncation"))
    return Options(activate, "top_k" in given, top_k, max_length, truncates, bool(given.get("check_language", True)))
