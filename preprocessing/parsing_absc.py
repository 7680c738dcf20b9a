"""Parses texts with a spaCy pipeline that travels inside a checkpoint as flat files."""

import copy
import gc
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_prefix_regex

from .errors_absc import InputError, ModelError, excerpt
from .languages_absc import ANY_LANGUAGE
from .text_absc import LINE_BREAK, UNSPACED, Traced, clean, compose, tidy
from .trees_absc import BEGIN, INSIDE, OTHER, Parse

# What a pipeline's config holds -> the packages that it then needs, each with its module.
PLUGINS = {
    'segmenter = "pkuseg"': {"spacy-pkuseg": "spacy_pkuseg"},
    'segmenter = "jieba"': {"jieba": "jieba"},
    "spacy.ja.JapaneseTokenizer": {"sudachipy": "sudachipy", "sudachidict-core": "sudachidict_core"},
    "spacy.ko.KoreanTokenizer": {"natto-py": "natto"},
    "spacy.th.ThaiTokenizer": {"pythainlp": "pythainlp"},
    "use_pyvi = true": {"pyvi": "pyvi"},
    '"spacy-curated-transformers.': {"spacy-curated-transformers": "spacy_curated_transformers"},
    '"spacy-transformers.': {"spacy-transformers": "spacy_transformers"},
}


def list_plugins(config: str) -> dict[str, str]:
    """Return the packages that the text of a pipeline's config needs, each with its module."""
    return {name: module for sign, needed in PLUGINS.items() if sign in config for name, module in needed.items()}


def check_plugins(config: str, pipeline: str) -> None:
    if missing := [name for name, module in list_plugins(config).items() if find_spec(module) is None]:
        raise ModelError(f"{pipeline} needs {' and '.join(missing)}. Run: pip install {' '.join(missing)}")


UNCLEANED_VERSION, SIGNS_VERSION, LINES_VERSION = 1, 4, 5  # of the processor's format
CONFIG_FILE = "parser.cfg"
WEIGHTS_FILE = "parser.msgpack"
NOTICE_FILE = "PARSER_LICENSE.txt"
# Not spaCy's `memory_zone`: it spans the vocabulary, so one thread leaving it frees words that another still reads.
MAX_NEW_WORDS = 20_000  # spaCy remembers every word that it has met, so the pipeline is built anew after so many
MOST_WORDS = 25_000  # that are parsed together, at about 15 KB each. The longest text has fewer if it is prose
TAGGERS = ("tagger", "morphologizer", "attribute_ruler")  # the components that only give parts of speech
LONGEST_LIST = 32  # of conjuncts that each depend on the one before


class Parser:
    """Holds the pipeline as bytes and builds it on first use, so that it pickles and hashes the same every time.

    A model must get its texts as it learned them, so its switches follow the format of its processor.

    Args:
        cleans: Remove markup and emoji. It is false in format 1.
        reads_signs: Spell emoji as words, and end a sentence at a line break. It is false before format 4.
    """

    has_tree = True
    language: str | None = None  # of a `Splitter`
    new_words = 0

    def __init__(self, config: str, weights: bytes, notice: str, cleans: bool = True, reads_signs: bool = True) -> None:
        self.config, self.weights, self.notice = config, weights, notice
        self.cleans, self.reads_signs = cleans, cleans and reads_signs
        # Give a one-pass encoder a full stop where a line ends without one. It is false before format 5.
        self.marks_lines = self.reads_signs

    def in_format(self, version: int) -> Self:
        """Return a copy that prepares texts as a processor of that format version does."""
        parser = copy.copy(self)
        parser.cleans, parser.reads_signs = version > UNCLEANED_VERSION, version >= SIGNS_VERSION
        parser.marks_lines = version >= LINES_VERSION
        return parser

    @classmethod
    def from_spacy(cls, nlp: Language) -> Self:
        name = f"{nlp.meta['lang']}_{nlp.meta['name']} {nlp.meta['version']}"
        if "parser" not in nlp.pipe_names:
            raise InputError(f"The spaCy pipeline {name} has no dependency parser. Use one such as en_core_web_sm.")
        notice = (
            f"{CONFIG_FILE} and {WEIGHTS_FILE} hold the pipeline {name}, saved with spaCy {spacy.about.__version__}.\n"
            f"Author: {nlp.meta.get('author') or 'not stated'}. Licence: {nlp.meta.get('license') or 'not stated'}.\n"
        )
        for licence in sorted(nlp.path.glob("LICENSE*")) if nlp.path else ():
            notice += f"\n{licence.read_text(encoding='utf-8')}"
        return cls(nlp.config.to_str(), nlp.to_bytes(), notice)

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> Self:
        """Read a saved parser. `fetch` gives the local path of one of the checkpoint's files."""
        return cls(
            fetch(CONFIG_FILE).read_text(encoding="utf-8"),
            fetch(WEIGHTS_FILE).read_bytes(),
            fetch(NOTICE_FILE).read_text(encoding="utf-8"),
        )

    def save(self, folder: Path) -> None:
        (folder / CONFIG_FILE).write_text(self.config, encoding="utf-8")
        (folder / WEIGHTS_FILE).write_bytes(self.weights)
        (folder / NOTICE_FILE).write_text(self.notice, encoding="utf-8")

    def __getstate__(self) -> dict[str, Any]:
        names = ("config", "weights", "notice", "cleans", "reads_signs", "marks_lines")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def nlp(self) -> Language:
        check_plugins(self.config, "The checkpoint's spaCy pipeline")
        try:
            config = spacy.util.load_config_from_str(self.config)
            nlp = spacy.util.get_lang_class(config["nlp"]["lang"]).from_config(config).from_bytes(self.weights)
        except Exception as error:  # damaged bytes fail in many ways
            raise ModelError(
                f"spaCy cannot read the checkpoint's {CONFIG_FILE} and {WEIGHTS_FILE} ({excerpt(str(error), 200)}). "
                "Copy the checkpoint again, and install any plugin that its parser needs."
            ) from error
        multiply_with_numpy(nlp)
        return nlp

    @property
    def relations(self) -> list[str]:
        return list(self.nlp.pipe_labels["parser"])

    @property
    def tags(self) -> list[str]:
        """A pipeline without a tagger has its parts of speech among the morphologizer's features."""
        labels = self.nlp.pipe_labels
        if "tagger" in labels:
            return list(labels["tagger"])
        return sorted(set(re.findall(r"\bPOS=(\w+)", " ".join(labels.get("morphologizer", ())))))

    def prepare(self, text: str) -> Traced:
        """Return the text as spaCy gets it."""
        return tidy(clean(compose(text), self.reads_signs) if self.cleans else compose(text))

    def make_doc(self, nlp: Language, text: str, traced: Traced) -> Doc:
        """Split a prepared text into words, with a sentence beginning after each of its line breaks."""
        doc = nlp.make_doc(traced.text)
        if self.reads_signs and (breaks := [found.start() for found in LINE_BREAK.finditer(text)]):
            starts = read_words(doc, traced)[1]
            firsts: Any = doc.to_array("SENT_START")
            firsts[[word for offset in breaks if (word := bisect_left(starts, offset)) < len(doc)]] = 1
            doc.from_array(["SENT_START"], firsts)
        return doc

    def __call__(self, texts: Iterable[str], with_tags: bool = True) -> list[Parse]:
        """Return a parse for each text. Equal texts are parsed once. Noun phrases need `with_tags`."""
        texts = list(texts)
        tidied = {text: self.prepare(text) for text in dict.fromkeys(texts)}
        nlp = self.nlp
        known = len(nlp.vocab)
        words = [self.make_doc(nlp, text, traced) for text, traced in tidied.items()]
        docs = parse_texts(nlp, words, [] if with_tags else TAGGERS)
        parses = {text: self.read(doc, tidied[text]) for text, doc in zip(tidied, docs, strict=True)}
        self.new_words += len(nlp.vocab) - known
        if self.new_words > MAX_NEW_WORDS:
            self.new_words = 0
            vars(self).pop("nlp", None)
            del nlp, words, docs
            gc.collect()  # the pipeline's parts refer to each other
        return [parses[text] for text in texts]

    def read(self, doc: Doc, traced: Traced) -> Parse:
        return Parse(
            *read_words(doc, traced),
            heads=[-1 if token.head.i == token.i else token.head.i for token in doc],
            relations=[token.dep_ for token in doc],
            tags=[token.tag_ or token.pos_ for token in doc],
            sentences=[number for number, sentence in enumerate(doc.sents) for _ in sentence],
            phrases=tag_noun_phrases(doc),  # last, as it may change the document's heads
        )


def multiply_with_numpy(nlp: Language) -> None:
    """Replace BLIS, spaCy's default for matrix multiplication, which is a third as fast as NumPy on some CPUs.

    Torch would be as fast, but its threads hang in a process that `datasets.map` has forked.
    """
    models: Iterable[Any] = (getattr(component, "model", None) for _, component in nlp.pipeline)
    for layer in (layer for model in models if hasattr(model, "walk") for layer in model.walk()):
        if getattr(layer.ops, "use_blis", False):
            layer.ops = copy.copy(layer.ops)  # which the caller's own pipelines share
            layer.ops.use_blis = False


def parse_texts(nlp: Language, docs: Sequence[Doc], disabled: Sequence[str] = ()) -> Iterator[Doc]:
    """Parse as `nlp.pipe` does. A text of very many words is parsed in parts, which bounds the memory."""
    whole = nlp.pipe((doc for doc in docs if len(doc) <= MOST_WORDS), disable=disabled)
    for doc in docs:
        if len(doc) <= MOST_WORDS:
            yield next(whole)
        else:
            parts = [nlp(doc[start : start + MOST_WORDS].as_doc()) for start in range(0, len(doc), MOST_WORDS)]
            yield Doc.from_docs(parts, ensure_whitespace=False, exclude=["tensor"])  # type: ignore[call-arg]


def shorten_lists(doc: Doc) -> None:
    """Attach the further items of a very long list to one head, in place.

    spaCy's noun chunks walk from each item back to the first, which takes time by the square of the list's length.
    """
    depths: dict[int, int] = {}
    heads: Any = doc.to_array("HEAD")  # as offsets from each word, in unsigned numbers
    offsets = heads.view("int64")
    for word in (doc.to_array("DEP") == doc.vocab.strings["conj"]).nonzero()[0].tolist():
        head = word + int(offsets[word])
        depths[word] = depths.get(head, 0) + 1
        if depths[word] > LONGEST_LIST:
            offsets[word] += offsets[head]
    if max(depths.values(), default=0) > LONGEST_LIST:
        doc.from_array(["HEAD"], heads)


def tag_noun_phrases(doc: Doc) -> list[int]:
    """Return BIO tags for the nouns that end each noun chunk, such as "battery life" in "its poor battery life"."""
    if doc.vocab.get_noun_chunks is None or not doc.has_annotation("POS"):
        return []
    shorten_lists(doc)
    tags = [OTHER] * len(doc)
    for chunk in doc.noun_chunks:
        start = chunk.root.i + 1
        while start > chunk.start and doc[start - 1].pos_ in ("NOUN", "PROPN"):
            start -= 1
        for word in range(start, chunk.root.i + 1):
            tags[word] = BEGIN if word == start else INSIDE
    return tags


def read_words(doc: Doc, traced: Traced) -> tuple[list[str], list[int], list[int]]:
    """Return the words, and their starts and ends in the caller's text."""
    places = doc.to_array(["IDX", "LENGTH"]).tolist()
    words = [traced.text[start : start + length] for start, length in places]
    starts = [traced.starts[start] for start, _ in places]
    return words, starts, [traced.ends[start + length - 1] for start, length in places]


# Words and sentences without a parser, for a model that uses no tree.

# Language -> what loads a parser for the noun phrases that a splitter cannot find. The installed package adds English.
PHRASE_PARSERS: dict[str, Callable[[], Parser]] = {}
ELISION = r"(?i:[cdjlmnst]|(?:jus|lors|puis)?qu|[dns]?[aeu]ll)['\u2019](?=\w)"  # as in "l'addition" and "dell'albergo"


class Splitter(Parser):
    """Splits by spaCy's rules for a language, which have no weights. Punctuation or a line break ends a sentence."""

    has_tree = False
    language: str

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
                f"({excerpt(str(error), 200)}). Install that, or train with the parser blank:xx, for any language."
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
