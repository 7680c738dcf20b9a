"""Maps the tokens of a model's input back to the words and the characters of its text."""

from collections.abc import Mapping, Sequence
from typing import Any

from transformers import BatchFeature, PreTrainedTokenizerBase

from .features_absc import FeatureBuilder, sentence_words
from .text_absc import Span
from .trees_absc import Parse

WordIds = list[int | None]


class AbscFeatures(BatchFeature):
    """Holds what the processor returns: the model's inputs, and the word that each token belongs to.

    Attributes:
        parses: The `Parse` of each row's text, whose `words`, `tags` and other lists `word_ids` indexes.
    """

    def __init__(
        self, data: Mapping[str, Any] | None = None, parses: Sequence[Parse] = (), word_ids: Sequence[WordIds] = ()
    ) -> None:
        super().__init__(data)
        self.parses = list(parses)
        self._word_ids = list(word_ids)

    def word_ids(self, batch_index: int = 0) -> WordIds:
        """Return the index of each token's word in `parses[batch_index]`, as a tokenizer's `word_ids` does.

        It is None for special tokens, for [g], for the copy of the aspect that follows the text, and for padding.
        """
        ids, row = self._word_ids[batch_index], self["input_ids"]
        is_batch = hasattr(row[0], "__len__")
        return [*ids, *[None] * (len(row[batch_index] if is_batch else row) - len(ids))]

    def __getstate__(self) -> dict[str, Any]:
        return dict(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)


def subword_offsets(tokenizer: PreTrainedTokenizerBase, builder: FeatureBuilder, words: range) -> list[Span]:
    """Return the characters of each subword of some words.

    Where cleaning the text changed a word, as it does `&amp;`, each of its subwords gets the whole word's characters.
    """
    parse, spelt = builder.parse, sentence_words(builder.parse)[words.start : words.stop]
    encoded = tokenizer(spelt, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    offsets = []
    for word, ids, spans in zip(words, encoded["input_ids"], encoded["offset_mapping"], strict=True):
        start, end = parse.starts[word], parse.ends[word]
        if ids == builder.subword_ids[word] and builder.text[start:end] == parse.words[word]:
            space = int(word > 0)  # which `sentence_words` put in front
            offsets += [(start + max(first - space, 0), start + max(stop - space, 0)) for first, stop in spans]
        else:
            offsets += [(start, end)] * builder.sizes[word]
    return offsets


def token_offsets(
    tokenizer: PreTrainedTokenizerBase, builder: FeatureBuilder, words: range, word_ids: WordIds
) -> list[Span]:
    """Return the characters of each token of an input. One that belongs to no word gets (0, 0)."""
    offsets = iter(subword_offsets(tokenizer, builder, words))
    return [(0, 0) if word is None else next(offsets) for word in word_ids]
