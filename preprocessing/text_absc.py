"""Checks, cleans and searches a text. Every tidied copy remembers where each of its characters came from."""

import html.entities
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from .errors_absc import InputError, excerpt

Span = tuple[int, int]

MAX_CHARACTERS = 100_000
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
# Whitespace that the parser should not see: at the ends, all but the first of a run, and what a tokenizer leaves
# before closing punctuation and clitics or after an opening bracket.
SPARE_SPACE = re.compile(
    r"""(?<!\S)\s+ | (?<=[(\[])\s+
      | \s+(?= $ | [)\]] | [.,!?;:%]+ (?:\s|$) | (?: n['\u2019]t | ['\u2019](?:s|d|m|ll|re|ve) ) \b )""",
    re.VERBOSE | re.IGNORECASE,
)
# spaCy's tokenizer takes time by the square of such a run's length. The letters of scripts without spaces are no part.
LONG_RUN = re.compile(r"(?:[!-~]|[^\w\s\0-\x7f]){500}(?=\S)")
# Han and kana, which are written without spaces, and their punctuation.
UNSPACED = re.compile(r"[\u3001-\u30ff\u3400-\u9fff\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]")
# Direction marks, soft hyphens, zero-width spaces and their like. The two joiners are part of the spelling in Persian,
# in Indic scripts and in emoji, so they count as invisible only after Latin, Greek, Cyrillic and their neighbours.
IGNORABLE = r"\p{Default_Ignorable_Code_Point}"
INVISIBLE = regex.compile(rf"(?:(?![\u200c\u200d]){IGNORABLE}|(?<![^\0-\u05ff{IGNORABLE}])[\u200c\u200d])+")
# The most characters in a letter with its accents. No language has more, and composing takes time by its square.
LONGEST_CLUSTER = 32


class Traced(NamedTuple):
    """Holds a text whose character i came from `original[starts[i]:ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def origin(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]

    def replace(self, pattern: Any, replacement: Callable[[Any], str]) -> "Traced":
        """Replace as `pattern.sub` does. Characters that are kept keep their origin, and new ones get the match's."""
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for match in pattern.finditer(self.text):
            new = replacement(match)
            kept = match.end() if new.startswith(match[0]) else match.start()
            added = new[kept - match.start() :]
            start, end = self.origin(*match.span())
            parts += [self.text[done:kept], added]
            starts += [*self.starts[done:kept], *[start] * len(added)]
            ends += [*self.ends[done:kept], *[end] * len(added)]
            done = match.end()
        if not done:
            return self
        return Traced("".join(parts) + self.text[done:], [*starts, *self.starts[done:]], [*ends, *self.ends[done:]])


def check_text(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"the text is {excerpt(text)}. Give a string with at least one word.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}. Split it.")
    if broken := re.search("[\ud800-\udfff]", text):
        raise InputError(f"the text has a broken character at offset {broken.start()}. Remove it, or save as UTF-8.")
    return text


def restore_brackets(text: str) -> str:
    """Undo the Penn Treebank's names for brackets."""
    return re.sub("|".join(BRACKETS), lambda match: BRACKETS[match[0].upper()], text, flags=re.IGNORECASE)


def joins(cluster: str, character: str) -> bool:
    """Return whether composing may join the character to those before it."""
    if character.isascii():
        return False
    if unicodedata.combining(character):
        return True
    apart = unicodedata.normalize("NFC", cluster) + unicodedata.normalize("NFC", character)
    return not unicodedata.is_normalized("NFC", apart)


@lru_cache(maxsize=4)  # a text is searched for each of its aspects in turn
def compose(text: str) -> Traced:
    """Return the text in Unicode's composed form (NFC)."""
    if unicodedata.is_normalized("NFC", text):
        return Traced(text, range(len(text)), range(1, len(text) + 1))
    clusters: list[Span] = [(0, 1)]
    for index, character in enumerate(text[1:], 1):
        start = clusters[-1][0]
        if index - start < LONGEST_CLUSTER and joins(text[start:index], character):
            clusters[-1] = (start, index + 1)
        else:
            clusters.append((index, index + 1))
    rows = [(new, start, end) for start, end in clusters for new in unicodedata.normalize("NFC", text[start:end])]
    characters, starts, ends = zip(*rows, strict=True)
    return Traced("".join(characters), starts, ends)


def tidy(composed: Traced) -> Traced:
    """Normalise the spacing for the parser, so that `food .` and `food.` are the same string."""
    spaced = composed.replace(SPARE_SPACE, lambda _: "").replace(LONG_RUN, lambda run: f"{run[0]} ")
    return spaced._replace(text=re.sub(r"\s", " ", spaced.text))


# Takes from a text what scraping and hasty typing leave in it: markup, entities, emoji, invisible characters and
# glued sentences.

ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});")
INLINE_TAGS = "a|b|i|u|em|strong|span|font|small|sub|sup|mark"
BLOCK_TAGS = "br|p|div|li|ul|ol|h[1-6]|hr|img|table|tbody|tr|td|th|blockquote|pre|html|body"
TAG = re.compile(rf"</?(?:{INLINE_TAGS}|(?P<block>{BLOCK_TAGS}))(?:\s+[\w-]+=[^<>]{{0,2000}})?\s?/?>", re.IGNORECASE)
# BBCode, as forums and Steam's reviews have it. An image's address goes with its tags.
INLINE_CODES = "b|i|u|s|strike|spoiler|noparse|url|color|size|font|sub|sup"
BLOCK_CODES = r"\*|h[1-6]|p|br|hr|list|olist|ul|ol|li|quote|code|center|table|tr|td|th|img|previewyoutube"
BBCODE = re.compile(
    rf"""(?P<image> \[img\] [^\[\s]* \[/img\] )
       | \[ /? (?: {INLINE_CODES} | (?P<block> {BLOCK_CODES} ) ) (?: (?: \s\w+ )? = [^\[\]]{{0,2000}} )? \]""",
    re.VERBOSE | re.IGNORECASE,
)
# Brackets also occur in prose, as in "size [S]" and "[I]t broke". Only one of these shows that a text is in BBCode.
SURE_BBCODE = re.compile(rf"\[(?:/(?:{INLINE_CODES}|{BLOCK_CODES})\]|(?:\*|br|hr|h[1-6])\]|url=)", re.IGNORECASE)
EMOJI = regex.compile(
    r"(?:[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\ufe0f\u20e3\u2605\u2606]"
    r"[\u200d\U000e0020-\U000e007f]*)+"
)
STAR = r"[\u2605\u2606\u2b50\U0001f31f]\ufe0f?+"
STARS = regex.compile(rf"(?P<count>\d ?){STAR}(?! ?{STAR})|{STAR}(?: ?{STAR})*")
FILLED_STAR = re.compile("[\u2605\u2b50\U0001f31f]")
# One emoji, with its modifiers and its repeats. The signs for copyright and trade marks say nothing.
NAMED_EMOJI = regex.compile(
    r"(?![\xa9\xae\u2122])(\p{Extended_Pictographic})(?:[\p{Emoji_Modifier}\ufe0f]|\u200d\p{Extended_Pictographic}|\1)*"
)
# The oldest emoji were a printer's signs, whose names tell how they are inked: the red heart is a "heavy black heart".
LAST_DINGBAT = "\u2bff"
TYPEFACE_WORDS = re.compile(r"\b(?:heavy|black|white) | suit$")
# A site's button, scraped with the review above it. It would read as a request.
EXPAND_BUTTON = re.compile(
    r"(?:(?<=\S)(?:Show|Read|See) More|(?<=[.!?\u2026])\s{0,4}(?:Show|Read|See) [Mm]ore)\s{0,4}\Z"
)
LINE_BREAK = re.compile(r"[\n\r\u2028\u2029]|<br ?/?>|</(?:p|li|div)>", re.IGNORECASE)
NAME_ENDINGS = (
    "com|org|net|edu|gov|io|co|uk|de|fr|ca|au|tv|ai|js|py|exe|zip|pdf|docx?|xlsx?|csv|txt|jpe?g|png|gif|mp[34]"
)
# An address is matched whole, so that it stays whole.
GLUED = re.compile(
    rf"""(?<!\S) (?P<address> \S*? (?: :// | www\. | \w@\w ) \S* )
       | (?<= \w\w | .[\d)%"'\u201d] | \sI ) (?! \.(?:{NAME_ENDINGS})\b ) [.!?,;]+ (?= [^\W\d_]{{2}} | [ai]\b )""",
    re.VERBOSE | re.IGNORECASE,
)


def unescape(entity: re.Match[str]) -> str:
    """Scrapers often escape twice, as in `&amp;quot;`. An unknown name stays."""
    name = entity[1]
    if name.startswith("#") or f"{name};" in html.entities.html5:
        return html.unescape(f"&{name};")
    return entity[0].replace("&amp;", "&")


def spell_stars(stars: Any) -> str:
    """Count a run of stars. One star by itself may be a bullet, or follow its number, as in "5\u2605"."""
    if stars["count"]:
        return f"{stars['count']} stars "
    return (
        " star "
        if FILLED_STAR.fullmatch(stars[0].rstrip("\ufe0f"))
        else f" {len(FILLED_STAR.findall(stars[0]))} stars "
    )


def spell_emoji(emoji: Any) -> str:
    name = unicodedata.name(emoji[1], "").lower().removesuffix(" sign")
    return f" {TYPEFACE_WORDS.sub('', name) if emoji[1] <= LAST_DINGBAT else name} "


def clean(composed: Traced, reads_signs: bool = True) -> Traced:
    """Remove markup. With `reads_signs`, spell emoji by their Unicode names, and without it remove them too.

    A text with no word left keeps its first character, as a model needs something to read.
    """
    plain = composed.replace(ENTITY, unescape).replace(TAG, lambda tag: " " if tag["block"] else "")
    if SURE_BBCODE.search(plain.text):
        plain = plain.replace(BBCODE, lambda tag: " " if tag["block"] or tag["image"] else "")
    if reads_signs:
        plain = plain.replace(EXPAND_BUTTON, lambda _: "")
    if reads_signs and not plain.text.isascii():
        plain = plain.replace(STARS, spell_stars).replace(NAMED_EMOJI, spell_emoji)
    plain = plain.replace(EMOJI, lambda _: " ").replace(INVISIBLE, lambda _: "")
    if not plain.text.strip():
        first = len(composed.text) - len(composed.text.lstrip())
        return Traced(composed.text[first], [composed.starts[first]], [composed.ends[first]])
    return plain.replace(GLUED, lambda match: match["address"] or f"{match[0]} ")


# The one matcher that finds a named aspect in a text, for the pipeline, the processor, the commands and the readers.
#
# A name matches whole words, in any case and with its English plurals. Spaces and hyphens match each other, and
# invisible characters are ignored. In scripts that have no spaces between words, a name matches anywhere.

# Thai, Chinese and their kin have no spaces between words, and Korean has none before a noun's particle.
UNSPACED_SCRIPTS = r"\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff"
INSIDE_WORD = regex.compile(
    rf"[\p{{L}}\p{{M}}\p{{N}}--[{UNSPACED_SCRIPTS}]]{{2}}|\p{{L}}[\p{{M}}--\p{{Variation_Selector}}]", regex.VERSION1
)
# These two leave a single space alone, so that most texts need no copy.
ODD_SPACING = re.compile(r"\s{2,}|[^\S ]")
HYPHENS = re.compile(r" ?[\-\u2010-\u2013][ \-\u2010-\u2013]*")
TURKISH_I = str.maketrans("\u0130\u0131", "ii")  # `casefold` does not pair these with their other case

PRONOUNS = {"it", "he", "she", "me", "we", "us", "her", "him", "you", "they", "them", "this", "that"}
NO_PLURALS = {"news", "goods", "means", "lens"}  # which only look like those of other words
# A noun's ending and that of its plural. A checkpoint's code cannot import a library for this.
IRREGULAR_PLURALS = [
    (re.compile(f"{singular}$"), plural)
    for singular, plural in {
        r"([^aeiou]|qu)y": r"\1ies",
        r"(kni|wi|\bli)fe": r"\1ves",
        r"([ae]l|lea|loa|shea|thie|hoo|ar)f": r"\1ves",
        r"man": "men",
        r"person": "people",
        r"child": "children",
        r"foot": "feet",
        r"tooth": "teeth",
        r"goose": "geese",
        r"\b([ml])ouse": r"\1ice",
        r"\box": "oxen",
        r"quiz": "quizzes",
        r"(\w{3}s|\bax)is": r"\1es",
        r"(cact|fung|radi|stimul|syllab|alumn|nucle)us": r"\1i",
        r"(criteri|phenomen)on": r"\1a",
        r"(bacteri|curricul|\bdat|\bmedi)um": r"\1a",
        r"(ind|vert|matr|append)[ei]x": r"\1ices",
        r"(antenn|formul|larv|vertebr)a": r"\1ae",
        r"eau": "eaux",
    }.items()
]


# A text is searched for each of its aspects in turn, so these three remember their last results.
@lru_cache(maxsize=4)
def fold_spacing(text: str) -> Traced:
    """Return the text in composed form, without invisible characters and with single spaces."""
    return compose(text).replace(INVISIBLE, lambda _: "").replace(ODD_SPACING, lambda _: " ")


@lru_cache(maxsize=4)
def fold_case(text: str) -> Traced:
    """Return `fold_spacing(text)` in lower case."""
    spaced = fold_spacing(text)
    folded = spaced.text.translate(TURKISH_I).casefold()
    if len(folded) == len(spaced.text):
        return spaced._replace(text=folded)
    # Folding makes two characters of some, such as the German sharp s.
    owners = [index for index, letter in enumerate(spaced.text.translate(TURKISH_I)) for _ in letter.casefold()]
    return Traced(folded, [spaced.starts[index] for index in owners], [spaced.ends[index] for index in owners])


@lru_cache(maxsize=4)
def fold_spelling(text: str) -> Traced:
    """Return `fold_case(text)` with spaces for hyphens, and with straight apostrophes."""
    folded = fold_case(text).replace(HYPHENS, lambda _: " ")
    return folded._replace(text=folded.text.replace("\u2019", "'"))


def spelling_key(term: str) -> str:
    """Return one key for spellings that differ in case, spacing, hyphens, apostrophes or invisible characters."""
    return fold_spelling(term).text.strip() or term


def plurals(key: str) -> set[str]:
    """Return the English plurals of a `spelling_key`: the right one, and the regular one that people also write."""
    if not (len(key) > 1 and key[-2:].isalpha()) or key.rpartition(" ")[2] in PRONOUNS:
        return set()
    endings = ["es"] if key.endswith("s") else ["s", "es"] if key.endswith(("x", "z", "ch", "sh", "o", "i")) else ["s"]
    forms = {key + ending for ending in endings}
    forms |= {singular.sub(plural, key) for singular, plural in IRREGULAR_PLURALS}
    noun, of, rest = key.partition(" of ")
    if of:  # as in "glasses of wine"
        forms |= {form + of + rest for form in plurals(noun)}
    return forms - {key, *NO_PLURALS}


def is_inside_word(text: str, offset: int) -> bool:
    """Return whether the offset lies between two characters of one word."""
    return offset > 0 and INSIDE_WORD.match(text, offset - 1) is not None


def search(folded: Traced, form: str, in_words: bool = False) -> Iterator[Span]:
    """Yield the matches of a form that was folded as the text was, as offsets into the caller's text."""
    start = folded.text.find(form) if form else -1
    while start >= 0:
        end = start + len(form)
        is_match = in_words or not (is_inside_word(folded.text, start) or is_inside_word(folded.text, end))
        if is_match:
            yield folded.origin(start, end)
        start = folded.text.find(form, end if is_match else start + 1)


class Terms:
    """Finds every mention of some terms. Of mentions that overlap, the first and then the longest wins.

    Args:
        topics: Pairs of a term and the topic that its mentions get.
    """

    def __init__(self, topics: Iterable[tuple[str, str]]) -> None:
        self.topics: dict[str, str] = {}  # under each term's `spelling_key`
        for term, topic in topics:
            if not term.strip():
                raise InputError("a term is blank. Give words to look for.")
            first = self.topics.setdefault(spelling_key(term), topic.strip())
            if spelling_key(first) != spelling_key(topic):
                raise InputError(f"the term {excerpt(term)} is under both {first!r} and {topic!r}. Keep one.")
        self.forms = {form: topic for key, topic in self.topics.items() for form in sorted(plurals(key))} | self.topics

    def find(self, text: str) -> list[tuple[Span, str]]:
        """Return each mention with its topic, in the text's order."""
        folded = fold_spelling(text)
        present = [form for form in self.forms if form in folded.text]
        matches = [(span, self.forms[form]) for form in present for span in search(folded, form)]
        mentions: list[tuple[Span, str]] = []
        for (start, end), topic in sorted(matches, key=lambda match: (match[0][0], -match[0][1])):
            if not mentions or mentions[-1][0][1] <= start:
                mentions.append(((start, end), topic))
        return mentions


def find_mentions(text: str, name: str, any_case: bool = False, in_words: bool = True) -> list[Span]:
    """Return those mentions of one name that are spelt most like it, in the text's order.

    Of the mentions that `Terms` finds, these are the exact ones or, failing that, those in another case, or else all.

    Args:
        any_case: Do not prefer the name's own case.
        in_words: If no whole word matches, accept a part of a word. This is for labelled data, whose label says that
            the aspect is there.
    """

    def find_literally(in_words: bool) -> list[Span]:
        folds = [fold_case] if any_case else [fold_spacing, fold_case]
        found = (list(search(fold(text), fold(name).text.strip(), in_words)) for fold in folds)
        return next(filter(None, found), [])

    mentions = find_literally(False) or [span for span, _ in Terms([(name, name)]).find(text)]
    return mentions or (find_literally(True) if in_words else [])
