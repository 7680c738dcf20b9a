"""Words and sentences without a parser, for a model that uses no tree."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_prefix_regex

from .errors_absc import ModelError, excerpt
from .languages_absc import ANY_LANGUAGE
from .parsing_absc import Parser, read_words
from .text_absc import UNSPACED, Traced
from .trees_absc import Parse

# Language -> what loads a parser for the noun phrases that a splitter cannot find. The installed package adds English.
PHRASE_PARSERS: dict[str, Callable[[], Parser]] = {}
ELISION = r"(?i:[cdjlmnst]|(?:jus|lors|puis)?qu|[dns]?[aeu]ll)['\u2019](?=\w)"  # as in "l'addition" and "dell'albergo"


class Splitter(Parser):
    """spaCy's rules for a language, which have no weights. A sentence ends at a full stop or its like."""

    has_tree = False

    def __init__(self, language: str) -> None:
        super().__init__("", b"", "")
        self.language = language

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "language": self.language}

    def save(self, folder: Path) -> None:
        """The processor's config holds the language, which is all that there is."""

    @cached_property
    def nlp(self) -> Language:
        try:
            nlp = spacy.blank(self.language)
        except ImportError as error:
            raise ModelError(
                f"spaCy has no rules for the language {excerpt(self.language)}, or lacks a package for them "
                f"({excerpt(str(error), 200)}). Install that, or train with --parser blank:xx, which is for any."
            ) from None
        if self.language == ANY_LANGUAGE:
            rules: Any = nlp.Defaults
            tokenizer: Any = nlp.tokenizer
            tokenizer.prefix_search = compile_prefix_regex([*rules.prefixes, ELISION]).search
            tokenizer.infix_finditer = compile_infix_regex([UNSPACED.pattern, *rules.infixes]).finditer
        nlp.add_pipe("sentencizer")
        return nlp

    @property
    def relations(self) -> list[str]:
        return []

    def read(self, doc: Doc, traced: Traced) -> Parse:
        """Every word is a tree of its own, with no relation and no part of speech."""
        words, starts, ends = read_words(doc, traced)
        begins = (doc.to_array("SENT_START") == 1).tolist()
        blank = [""] * len(words)
        return Parse(words, starts, ends, [-1] * len(words), blank, blank, list(accumulate(begins[1:], initial=0)))
