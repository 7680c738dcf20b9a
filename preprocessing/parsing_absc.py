"""A spaCy pipeline that travels inside a checkpoint as flat files."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from .errors_absc import InputError, ModelError, excerpt
from .plugins_absc import check_plugins
from .scraped_absc import clean
from .tags_absc import BEGIN, INSIDE, OTHER
from .text_absc import Traced, compose, tidy
from .trees_absc import Parse

CONFIG_FILE = "parser.cfg"
WEIGHTS_FILE = "parser.msgpack"
NOTICE_FILE = "PARSER_LICENSE.txt"
# Not spaCy's `memory_zone`: it spans the vocabulary, so one thread leaving it frees words that another still reads.
MAX_NEW_WORDS = 20_000  # spaCy remembers every word that it has met, so the pipeline is built anew after so many
MOST_WORDS = 25_000  # that are parsed together, at about 15 KB each. The longest text has fewer if it is prose
LONGEST_LIST = 32  # of conjuncts that each depend on the one before


class Parser:
    """Holds the pipeline as bytes and builds it on first use, so that it pickles and hashes the same every time.

    `cleans` is false in a processor of format 1, whose model learned from texts with their markup and emoji left in.
    """

    has_tree = True
    new_words = 0
    cleans = False  # for a parser that was pickled without it

    def __init__(self, config: str, weights: bytes, notice: str, cleans: bool = True) -> None:
        self.config, self.weights, self.notice, self.cleans = config, weights, notice, cleans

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
    def load(cls, fetch: Callable[[str], Path], cleans: bool = True) -> Self:
        """`fetch` gives the local path of one of the checkpoint's files."""
        return cls(
            fetch(CONFIG_FILE).read_text(encoding="utf-8"),
            fetch(WEIGHTS_FILE).read_bytes(),
            fetch(NOTICE_FILE).read_text(encoding="utf-8"),
            cleans,
        )

    def save(self, folder: Path) -> None:
        (folder / CONFIG_FILE).write_text(self.config, encoding="utf-8")
        (folder / WEIGHTS_FILE).write_bytes(self.weights)
        (folder / NOTICE_FILE).write_text(self.notice, encoding="utf-8")

    def __getstate__(self) -> dict[str, Any]:
        return {"config": self.config, "weights": self.weights, "notice": self.notice, "cleans": self.cleans}

    @cached_property
    def nlp(self) -> Language:
        check_plugins(self.config, "The checkpoint's spaCy pipeline")
        try:
            config = spacy.util.load_config_from_str(self.config)
            return spacy.util.get_lang_class(config["nlp"]["lang"]).from_config(config).from_bytes(self.weights)
        except Exception as error:  # damaged bytes fail in many ways
            raise ModelError(
                f"spaCy cannot read the checkpoint's {CONFIG_FILE} and {WEIGHTS_FILE} ({excerpt(str(error), 200)}). "
                "Copy the checkpoint again, and install any plugin that its parser needs."
            ) from error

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
        """The text as spaCy gets it."""
        return tidy(clean(compose(text)) if self.cleans else compose(text))

    def __call__(self, texts: Iterable[str]) -> list[Parse]:
        """One parse for each text. Equal texts are parsed once."""
        texts = list(texts)
        tidied = {text: self.prepare(text) for text in dict.fromkeys(texts)}
        nlp = self.nlp
        known = len(nlp.vocab)
        docs = parse_texts(nlp, (traced.text for traced in tidied.values()))
        parses = {text: self.read(doc, tidied[text]) for text, doc in zip(tidied, docs, strict=True)}
        self.new_words += len(nlp.vocab) - known
        if self.new_words > MAX_NEW_WORDS:
            self.new_words = 0
            vars(self).pop("nlp", None)
            del nlp, docs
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


def parse_texts(nlp: Language, texts: Iterable[str]) -> Iterator[Doc]:
    """As `nlp.pipe`, but a text of very many words, such as a run of signs, is parsed in parts to bound the memory."""
    docs = [nlp.make_doc(text) for text in texts]
    whole = nlp.pipe(doc for doc in docs if len(doc) <= MOST_WORDS)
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
    """The nouns that end each noun chunk: "battery life" of "its poor battery life"."""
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
    """The words, and their starts and ends in the caller's text."""
    places = doc.to_array(["IDX", "LENGTH"]).tolist()
    words = [traced.text[start : start + length] for start, length in places]
    starts = [traced.starts[start] for start, _ in places]
    return words, starts, [traced.ends[start + length - 1] for start, length in places]
