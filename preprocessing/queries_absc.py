"""The processor's steps, from texts to queries to features.

They are functions of a processor and no methods, because they also serve the processors that stored checkpoints load
from their own code.
"""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from transformers import PreTrainedTokenizerBase

from .conllu_absc import read_conllu
from .documents_absc import Document
from .errors_absc import excerpt, located
from .layouts_absc import LAYOUTS, Arranger, Encoded, LayoutName, Query
from .parsing_absc import Parser
from .pieces_absc import Frame, split_words, without_spaces
from .spans_absc import resolve_aspects
from .targets_absc import document_rows
from .text_absc import Span, check_text
from .topics_absc import name_words
from .trees_absc import Parse


class Processor(Protocol):
    """What every release's `AbscProcessor` has."""

    tokenizer: PreTrainedTokenizerBase
    parser: Parser
    layout: LayoutName
    max_length: int
    relations: list[str]
    tags: list[str]
    supplied_parses: bool
    _frame: Frame


def has_tree(processor: Processor) -> bool:
    return getattr(processor.parser, "has_tree", True)  # which a stored checkpoint's own code does not say


def read_texts(
    processor: Processor, texts: Sequence[Any], aspects: Sequence[Any], parses: Sequence[Any], first: int = 0
) -> list[tuple[Query, list[tuple[Span, ...]]]]:
    """Check and parse the texts, and find each one's aspects. Errors number the texts from `first`."""
    spans, trees = [], {}
    for index, (text, wanted, parse) in enumerate(zip(texts, aspects, parses, strict=True)):
        with located(first + index):
            spans.append(resolve_aspects(check_text(text), wanted))
            if parse is not None:
                trees[index] = read_conllu(text, parse)
    warn_of_other_parser(processor, parses)
    if raw := [index for index in range(len(texts)) if index not in trees]:
        trees |= zip(raw, processor.parser(texts[index] for index in raw), strict=True)
    for index, found in enumerate(spans):
        warn_of_unread(texts[index], trees[index], found)
    return [(Query(texts[index], trees[index]), found) for index, found in enumerate(spans)]


def warn_of_unread(text: str, parse: Parse, aspects: Iterable[Sequence[Span]]) -> None:
    def has_words(span: Span) -> bool:
        return any(parse.starts[word] < span[1] and span[0] < parse.ends[word] for word in parse.covering(span))

    if unread := next((spans[0] for spans in aspects if not has_words(spans[0])), None):
        warnings.warn(
            f"The aspect {excerpt(text[slice(*unread)])} is markup or emoji, which this model does not read, so the "
            "word beside it stands in. Name words of the text.",
            stacklevel=1,
        )


def warn_of_other_parser(processor: Processor, parses: Sequence[str | None]) -> None:
    is_as_trained = all((parse is not None) == processor.supplied_parses for parse in parses)
    if is_as_trained or not LAYOUTS[processor.layout].needs_parse or not has_tree(processor):
        return
    if processor.supplied_parses:
        message = "was trained on supplied parses, and is given raw text. spaCy parses it, but spaCy's relations differ"
        fix = "Pass each text's parse as CoNLL-U"
    else:
        message = "was trained on spaCy's parses, and is given supplied ones, whose relations may differ"
        fix = "Leave the parses out"
    warnings.warn(f"This model {message}, which costs accuracy. {fix}.", stacklevel=1)


def pieces_of(processor: Processor, words: Iterable[str]) -> dict[str, list[int]]:
    pieces = split_words(processor.tokenizer, words)
    return pieces if has_tree(processor) else without_spaces(processor.tokenizer, pieces)


def make_arranger(processor: Processor, queries: Iterable[Query], topics: Iterable[str] = ()) -> Arranger:
    """One that knows the pieces of these queries' words and these topics' names."""
    queries = list(queries)
    texts = {id(query.parse): query for query in queries}
    words = [word for text in texts.values() for word in text.sentence_words()]
    words += [word for query in queries for word in query.aspect_words()]
    words += [word for name in topics for word in name_words(name)]
    return Arranger(
        LAYOUTS[processor.layout],
        processor._frame,
        processor.max_length,
        pieces_of(processor, words),
        {name: index for index, name in enumerate(processor.relations)},
        {name: index for index, name in enumerate(processor.tags)},
        has_tree(processor),
    )


def encode_queries(processor: Processor, queries: Sequence[Query]) -> list[Encoded]:
    return list(map(make_arranger(processor, queries), queries))


def encode_parsed_documents(
    processor: Processor,
    documents: Sequence[Document],
    parses: Sequence[Parse],
    heads: Sequence[str],
    classes: Sequence[str],
) -> dict[str, list[Any]]:
    """The columns that a one-pass model with these heads trains on, with a row for each window of each document."""
    texts = [Query(document.text, parse) for document, parse in zip(documents, parses, strict=True)]
    arrange = make_arranger(processor, texts, {topic.name for document in documents for topic in document.topics})
    columns: dict[str, list[Any]] = {}
    for document, parse in zip(documents, parses, strict=True):
        for row in document_rows(document, parse, arrange, heads, classes):
            for name, values in row.items():
                columns.setdefault(name, []).append(values)
    return columns
