"""Recognises what people and review sites put into an unanswered text box, such as "none" or "N/A"."""

import re
import unicodedata

from absc.data.readers.columns import LAST_RESORT, ROLES, name_key

LONGEST = 80  # characters
# What a form asks for. "No parking" is a complaint, so only these nouns may follow "no".
ASKED_FOR = (
    r"(?: comment | answer | response | review | text | opinion | idea | remark | suggestion | advice"
    r"  | negative | positive | con | pro | downside | drawback | disadvantage | dislike | complaint | issue | problem"
    r"  | concern ) s?"
)
NOTHING = rf"""
    none | nothing | nil | null | nan | no | nope | n\ ?a | not\ (?: applicable | really | any ) | unanswered | blank
  | (?: there\ (?:is|are)\ | i\ have\ )? no\ (?: (?: real | major | other | further | more | additional )\ )?
    {ASKED_FOR}
  | (?: i\ )? (?: cant | cannot | can\ not )\ (?: really\ )? think\ of\ (?: anything | any (?:\ {ASKED_FOR})? )
  | (?: i\ )? (?: dont | do\ not )\ know | idk | not\ sure
"""
QUALIFIER = r"""
    really | much | else | special | specific | particular | major | yet | whatsoever | given | provided | needed
  | here | thanks | thank\ you | (?:till|until)\ now | for\ the\ moment
  | at\ (?: all | the\ moment | this\ (?:time|moment|point) | present ) | (?:so|thus)\ far | (?:for|right|as\ of)\ now
  | as\ such | in\ particular | to\ (?: add | say | report | mention | note | improve | complain\ about | speak\ of )
  | (?: that\ )? (?: i\ (?:can|could)\ think\ of | (?:i\ am|im)\ aware\ of | comes\ to\ mind )
"""
# Booking.com's own sentence, and the commonest words of other languages.
OTHERS = r"""
    there\ are\ no\ comments\ available\ for\ this\ review
  | nada | ningun[oa] | sin\ comentarios | rien | ras | r\ a\ s | aucune? | nichts | keine | nein | kein\ kommentar
  | niente | nulla | nessuno | niets | geen | nvt | n\ v\ t | nenhuma?
  | ничего | нет | 无 | 無 | 没有 | なし | 特になし | 없음
"""
PLACEHOLDER = re.compile(rf"(?: (?:{NOTHING})\ (?: (?:{QUALIFIER})\ )* )+ | (?:{OTHERS})\ | \ ", re.VERBOSE)
REMOVED = ("[deleted]", "[removed]")
# No export fills a box with these words, so they complain that nobody replied.
NO_REPLY = re.compile(r"\bno (?:response|answer)s? (?:yet|at all|whatsoever|so far|(?:till|until) now)\b")
# These leave a question such as "Any cons?" unanswered, but as a whole review they praise or complain.
VERDICT = re.compile(
    r"\bno (?:\w+ )?(?:problem|issue|complaint|concern|response|answer)s?\b|\bno (?:positives|thanks|advice given)\b"
    r"|\bto complain about\b|\bnothing special\b"
)
SURVEY_BOXES = ("comment", "comments", "feedback")  # names of a text column that is seldom a whole review


def holds_reviews(column: str) -> bool:
    """Return whether the column is named like whole reviews, and not like a question or a box such as `cons`."""
    keys = {name_key(name) for name in (column, column.rpartition(".")[2])}
    return any(key == LAST_RESORT or (ROLES.get(key) == "text" and key not in SURVEY_BOXES) for key in keys)


def is_placeholder(text: object, column: str) -> bool:
    """Return whether the whole text only says that there is no answer. Bare punctuation does, but an emoji does not.

    Args:
        column: The name of the text's column, which decides whether "No problems" is an answer.
    """
    if not isinstance(text, str) or not 0 < len(text := text.strip().casefold()) <= LONGEST:
        return False
    if re.search(r"[:;]-?[()]", text):  # an emoticon is a verdict
        return False
    letters = (" " if unicodedata.category(sign)[0] == "P" else sign for sign in re.sub("['\u2019]", "", text))
    words = " ".join("".join(letters).split())
    if not PLACEHOLDER.fullmatch(f"{words} "):
        return text in REMOVED
    if text.startswith(("(", "[")):  # as an export marks its own words
        return True
    return not (NO_REPLY.search(words) or (holds_reviews(column) and VERDICT.search(words)))
