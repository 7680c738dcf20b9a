"""Placeholders: what people and review sites put into a text box that was not answered, such as "none" or "N/A"."""

import re
import unicodedata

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
    really | much | else | special | specific | major | yet | whatsoever | given | provided | here | thanks | thank\ you
  | at\ (?: all | the\ moment | this\ (?:time|moment|point) | present ) | (?:so|thus)\ far | (?:for|right|as\ of)\ now
  | as\ such | in\ particular | to\ (?: add | say | report | mention | note | improve | complain\ about )
  | (?: that\ )? (?: i\ (?:can|could)\ think\ of | comes\ to\ mind )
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


def is_placeholder(text: object) -> bool:
    """Return whether the whole text only says that there is no answer, as punctuation does, but not an emoji."""
    if not isinstance(text, str) or not 0 < len(text := text.strip().casefold()) <= LONGEST:
        return False
    if re.search(r"[:;]-?[()]", text):  # an emoticon is a verdict
        return False
    letters = (" " if unicodedata.category(sign)[0] == "P" else sign for sign in re.sub("['\u2019]", "", text))
    return text in REMOVED or PLACEHOLDER.fullmatch(" ".join("".join(letters).split()) + " ") is not None
