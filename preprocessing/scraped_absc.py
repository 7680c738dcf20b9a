"""Takes from a text what scraping and hasty typing leave in it: markup, entities, emoji, invisible characters and
glued sentences."""

import html.entities
import re

import regex

from .text_absc import INVISIBLE, Traced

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


def clean(composed: Traced) -> Traced:
    """A text with no word left keeps its first character, as a model needs something to read."""
    plain = composed.replace(ENTITY, unescape).replace(TAG, lambda tag: " " if tag["block"] else "")
    if SURE_BBCODE.search(plain.text):
        plain = plain.replace(BBCODE, lambda tag: " " if tag["block"] or tag["image"] else "")
    plain = plain.replace(EMOJI, lambda _: " ").replace(INVISIBLE, lambda _: "")
    if not plain.text.strip():
        first = len(composed.text) - len(composed.text.lstrip())
        return Traced(composed.text[first], [composed.starts[first]], [composed.ends[first]])
    return plain.replace(GLUED, lambda match: match["address"] or f"{match[0]} ")
