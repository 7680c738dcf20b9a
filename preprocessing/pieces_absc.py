"""From words to the tokenizer's pieces, and the special tokens around them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from .errors_absc import InputError
from .text_absc import UNSPACED

if TYPE_CHECKING:  # the readers import this file, and `absc --help` starts without transformers
    from transformers import PreTrainedTokenizerBase

MOST_REMEMBERED = 30_000
# For each tokenizer: its number of added tokens, and the pieces of words as it split them with those.
REMEMBERED: WeakKeyDictionary["PreTrainedTokenizerBase", tuple[int, dict[str, list[int]]]] = WeakKeyDictionary()


class Frame(NamedTuple):
    """The special tokens of a sentence pair: `opening sentence middle aspect closing`."""

    opening: list[int]
    middle: list[int]
    closing: list[int]
    aspect_type: int  # the token type of the aspect and the closing tokens


def read_frame(tokenizer: "PreTrainedTokenizerBase") -> Frame:
    if not tokenizer.is_fast:
        raise InputError(f"{type(tokenizer).__name__} has no tokenizer.json. Use a backbone with a fast tokenizer.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes of a folder without a tokenizer
        raise InputError(f"{tokenizer.name_or_path} has no tokenizer files. Save the tokenizer there too.")
    pair = tokenizer("a", "a", return_token_type_ids=True)
    ids, sides = pair["input_ids"], pair.sequence_ids()
    first, second = ([index for index, side in enumerate(sides) if side == wanted] for wanted in (0, 1))
    return Frame(
        ids[: first[0]], ids[first[-1] + 1 : second[0]], ids[second[-1] + 1 :], pair["token_type_ids"][second[0]]
    )


def split_words(tokenizer: "PreTrainedTokenizerBase", words: Iterable[str]) -> dict[str, list[int]]:
    """The pieces of each distinct word. Most words of a text have been met before, and are remembered."""
    added = len(tokenizer.added_tokens_decoder)
    added_before, known = REMEMBERED.get(tokenizer, (added, {}))
    if added != added_before or len(known) > MOST_REMEMBERED:
        known = {}
    REMEMBERED[tokenizer] = added, known
    distinct = dict.fromkeys(words)
    if new := [word for word in distinct if word not in known]:
        known |= split_new_words(tokenizer, new)
    return {word: known[word] for word in distinct}


def split_new_words(tokenizer: "PreTrainedTokenizerBase", distinct: list[str]) -> dict[str, list[int]]:
    """At least one piece for each, and never a special token other than the unknown one."""

    def encode(strings: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return tokenizer(strings, return_attention_mask=False, **options)["input_ids"] if strings else []

    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    pieces = {}
    for word, ids in zip(distinct, encode(distinct), strict=True):
        if not special.isdisjoint(ids):  # XLM-R's vocabulary matches `<s>` whatever the options say
            ids = [piece for character in encode(list(word.strip())) for piece in character if piece not in special]
        pieces[word] = ids or [tokenizer.unk_token_id]
    return pieces


def without_spaces(tokenizer: "PreTrainedTokenizerBase", pieces: dict[str, list[int]]) -> dict[str, list[int]]:
    """SentencePiece starts every word with a space, which it has never seen between Chinese or Japanese characters."""
    characters = [word for word in pieces if not word.isascii() and UNSPACED.fullmatch(word.strip())]
    own = {word: tokenizer.backend_tokenizer.token_to_id(word.strip()) for word in characters}
    return pieces | {word: [piece] for word, piece in own.items() if piece is not None}
