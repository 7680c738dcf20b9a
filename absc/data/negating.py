"""Augments English training texts by reversing one opinion with an added or removed "not", for `--negate`."""

import logging
import math
import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from absc.data.features import with_parses
from absc.data.joining import ORDER_SEED
from absc.data.languages import ENGLISH, is_foreign
from absc.data.mixing import Source
from absc.data.parsers import default_parser
from absc.data.readers.examples import list_examples
from absc.data.run_data import RunData
from absc_preprocessing.document_absc import TOPICS, Aspect, Document, Opinion
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Span
from absc_preprocessing.trees_absc import Parse

logger = logging.getLogger(__name__)

OPPOSITES = {"positive": "negative", "negative": "positive"}
NOT = {"not", "n't", "nt"}
SPLIT_NOT = re.compile(r"n ['\u2019`] ?t\b|n['\u2019`] t\b")  # as in "isn 't", which the parser misses
# With one of these in its sentence, one "not" more or less does not simply turn an opinion round.
OTHER_NEGATIONS = {"no", "never", "nothing", "none", "nor", "neither", "without", "hardly", "barely", "cannot", "ai"}
# A question, a wish or a condition states no opinion to reverse.
UNSTATED = {"?", "why", "if", "unless", "could", "should", "might", "wish", "hope"}
# A sentence with one of these keeps its "not", as in "not only" and "not at all".
NEED_NOT = {"only", "just", "too", "that", "as", "even", "any", "anything", "all", "much", "enough", "ever", "yet"}
# Beside adverbs in -ly, these may stand between an added "not" and the opinion.
DEGREES = {"very", "so", "well", "always"}
NEVER_BEFORE_NOT = {"-", "such", "than", "bit", "little", "much", "yet", "always"}
CLAUSES = {"advcl", "ccomp", "relcl", "mark"}
SHORT_SENTENCE = 20  # words
STEMS = {"ca": "can", "wo": "will"}  # of can't and won't
GRADED = ("JJ", "VBN", "VBG")


class Edit(NamedTuple):
    """An edit replaces the characters from `start` to `end` with `words`."""

    start: int
    end: int
    words: str

    @property
    def growth(self) -> int:
        return len(self.words) - (self.end - self.start)


def spelling(parse: Parse, word: int) -> str:
    return parse.words[word].casefold().replace("\u2019", "'")


def dependents(parse: Parse, head: int, *relations: str) -> list[int]:
    return [word for word, its in enumerate(parse.heads) if its == head and parse.relations[word] in relations]


def sentence_of(parse: Parse, word: int) -> list[int]:
    return [other for other, number in enumerate(parse.sentences) if number == parse.sentences[word]]


def remove_not(parse: Parse, word: int) -> Edit | None:
    """Return the edit that removes a "not", or None if removing it would break the sentence.

    The edit also removes the space before the word, or the space after it if the word opens a sentence.
    """
    if spelling(parse, word + 1) == "-":
        return None
    if sentence_of(parse, word)[0] == word:
        return Edit(parse.starts[word], parse.starts[word + 1], "")
    if spelling(parse, word - 1) in ("a", "an", "(", "-"):
        return None
    if stem := STEMS.get(spelling(parse, word - 1)):
        return Edit(parse.starts[word - 1], parse.ends[word], stem)
    return Edit(parse.ends[word - 1], parse.ends[word], "")


def phrase_start(parse: Parse, head: int) -> int | None:
    """Return the word that a "not" can be inserted before: the opinion's head, or its only adverb.

    Return None if there is no such place, as in "a bit salty".
    """
    first = head
    if modifiers := [word for word in dependents(parse, head, "advmod", "npadvmod") if word < head]:
        first = modifiers[-1]
        is_degree = spelling(parse, first) in DEGREES or spelling(parse, first).endswith("ly")
        if modifiers != [head - 1] or first in parse.heads or not is_degree:
            return None
    return None if first and spelling(parse, first - 1) in NEVER_BEFORE_NOT else first


def add_not(parse: Parse, head: int) -> Edit | None:
    """Return the edit that inserts a "not", or None if the grammar would require another word to change its form."""
    first = phrase_start(parse, head)
    if first is None:
        return None
    tag, relation, start = parse.tags[head], parse.relations[head], parse.starts[first]
    if auxiliaries := [word for word in dependents(parse, head, "aux", "auxpass") if word < head]:
        end = parse.ends[auxiliaries[0]]
        return None if parse.tags[auxiliaries[0]] == "TO" else Edit(end, end, " not")
    if tag == "VBP" and relation in ("ROOT", "conj", "ccomp"):
        return Edit(start, start, "do not ")
    if tag in GRADED and relation in ("acomp", "conj", "ROOT"):
        return Edit(start, start, "not ")
    if tag != "JJ" or relation != "amod":
        return None
    words = "not " if first < head else "not so "
    if first and spelling(parse, first - 1) == "an":
        return Edit(parse.ends[first - 1] - 1, start, f" {words}")
    return Edit(start, start, words)


def is_simple(parse: Parse, sentence: Sequence[int]) -> bool:
    return len(sentence) <= SHORT_SENTENCE and not any(parse.relations[word] in CLAUSES for word in sentence)


def turn_opinion(text: str, parse: Parse, opinion: Opinion) -> Edit | None:
    """Return the edit that reverses an opinion, or None if no rule can do so safely."""
    words = parse.covering(opinion.span)
    sentence = sentence_of(parse, words.start)
    spellings = {spelling(parse, word) for word in sentence}
    heads = [word for word in words if parse.heads[word] not in words and spelling(parse, word) not in NOT]
    if len(heads) != 1 or spellings & (OTHER_NEGATIONS | UNSTATED) or SPLIT_NOT.search(text):
        return None
    [head] = heads
    nots = [word for word in sentence if spelling(parse, word) in NOT]
    if not nots:
        # The other clauses of a complaint tend to give its cause, which a "not" would leave standing.
        return add_not(parse, head) if opinion.label == "positive" or is_simple(parse, sentence) else None
    scope = (head, parse.heads[head]) if parse.relations[head] == "acomp" else (head,)
    is_own = nots[0] < head and (nots[0] in words or parse.heads[nots[0]] in scope)
    return remove_not(parse, nots[0]) if len(nots) == 1 and is_own and not spellings & NEED_NOT else None


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    for start, end, words in sorted(edits, reverse=True):
        text = text[:start] + words + text[end:]
    return text


def recase(text: str, place: int, capital: bool) -> str:
    """Set the case of the letter at `place`, unless its word is written in capitals, as "USB" and "I" are."""
    letter = text[place].upper() if capital else text[place].lower()
    is_fixed = text[place:].split()[0].isupper() or len(letter) > 1
    return text if is_fixed else text[:place] + letter + text[place + 1 :]


def move_capitals(text: str, original: str, parse: Parse, edits: Sequence[Edit]) -> str:
    """Move the capital letter to the new first word wherever an edit opens a sentence. `text` is the edited text."""
    openings = {parse.starts[parse.sentences.index(number)] for number in set(parse.sentences)}
    for edit in edits:
        if edit.start in openings and original[edit.start].isupper():
            start = place_of(edit, edits)
            text = recase(recase(text, start + len(edit.words), capital=False), start, capital=True)
    return text


def place_of(edit: Edit, edits: Sequence[Edit]) -> int:
    """Return the offset at which the edit's words start in the edited text."""
    return edit.start + sum(other.growth for other in edits if other < edit)


def move(span: Span, edits: Sequence[Edit]) -> Span:
    """Return the span of the same words in the edited text, without any words that were removed."""
    start, end = span
    for edit in sorted(edits, reverse=True):
        if edit.end <= start:
            start, end = start + edit.growth, end + edit.growth
        elif edit.start < end:
            start, end = min(start, edit.start), max(end, edit.end) + edit.growth
    return start, end


def move_opinion(text: str, span: Span, edits: Sequence[Edit], own: Edit | None) -> Span:
    """Return an opinion's span in the edited `text`, extended over a "not" that was inserted before it."""
    start, end = move(span, edits)
    if own is not None and "not" in own.words:
        start = min(start, place_of(own, edits) + own.words.index("not"))
    return end - len(text[start:end].lstrip()), end


def reverse_opinion(document: Document, parse: Parse, chosen: Opinion) -> Document | None:
    """Return a copy with the chosen opinion and all others on the same aspects reversed, or None if that fails.

    The copy has no topics, because their labels may have changed. It also has no `not_aspects`.
    """
    aspects = set(chosen.aspects)
    turned = [opinion for opinion in document.opinions if opinion == chosen or aspects & set(opinion.aspects)]
    labels = {opinion.label for opinion in turned} | {document.aspects[number].label for number in aspects}
    if labels != {chosen.label} or chosen.label not in OPPOSITES or any(set(o.aspects) != aspects for o in turned):
        return None
    own_edits = {opinion: edit for opinion in turned if (edit := turn_opinion(document.text, parse, opinion))}
    edits = list(set(own_edits.values()))
    if len(edits) < len(turned):
        return None
    text = move_capitals(apply_edits(document.text, edits), document.text, parse, edits)
    label = OPPOSITES[chosen.label]
    moved_aspects = (
        Aspect(tuple(move(span, edits) for span in aspect.spans), label if number in aspects else aspect.label)
        for number, aspect in enumerate(document.aspects)
    )
    moved_opinions = (
        opinion._replace(
            span=move_opinion(text, opinion.span, edits, own_edits.get(opinion)),
            label=label if opinion in turned else opinion.label,
        )
        for opinion in document.opinions
    )
    negated = Document(text, tuple(moved_aspects), tuple(moved_opinions), (), document.complete - {TOPICS})
    return (
        negated._replace(place=document.place, teaches=document.teaches)
        if aspect_words(negated) == aspect_words(document)
        else None
    )


def aspect_words(document: Document) -> list[str]:
    return [document.text[slice(*span)].casefold() for aspect in document.aspects for span in aspect.spans]


def negate(document: Document, parse: Parse, generator: random.Random) -> Document | None:
    """Return a copy with one opinion reversed. Negative opinions are tried first, because reviews have fewer."""
    opinions = generator.sample(document.opinions, len(document.opinions))
    opinions.sort(key=lambda opinion: opinion.label != "negative")
    return next(filter(None, (reverse_opinion(document, parse, opinion) for opinion in opinions)), None)


def add_negated(data: RunData, share: float, num_proc: int | None = None) -> None:
    """Add a negated copy of that share of the training texts that allow one."""
    if not set(OPPOSITES) <= set(data.classes):
        raise InputError("--negate swaps the classes positive and negative. Name yours so with --label_map.")
    generator = random.Random(ORDER_SEED)
    documents = [document for document in data.training_documents() if document.opinions and document.conllu is None]
    documents = [document for document in documents if not is_foreign(document.text, [ENGLISH])]
    documents = with_parses(documents, default_parser(), num_proc)
    copies = [copy for document in documents if (copy := negate(document, document.parse, generator))]
    if not copies:
        raise InputError(
            "--negate found no opinion to reverse. It needs English texts with their opinions marked, and without "
            "supplied parses. Add some, as with --mix aste_laptop14 or aste_rest14, at a weight above 0."
        )
    chosen = generator.sample(copies, math.ceil(share * len(copies)))
    logger.info("%d negated copies, of the %d English texts with opinions", len(chosen), len(documents))
    data.sources.append(Source(chosen))
    data.splits["train"] += list_examples(chosen)
