"""Finds the aspects of texts that came without any."""

import warnings
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .batches_absc import check_outputs
from .errors_absc import InputError, ModelError, located
from .layouts_absc import DISTANCE_INPUTS, PADDING, Arranger, Query, Tile
from .spans_absc import check_count
from .tags_absc import choose_tag, read_tags
from .text_absc import Span

PIECES_AT_ONCE = 1024  # every layer's states are kept for the second stage
ASPECTS_AT_ONCE = 128
NO_TAGGER = (
    "This checkpoint has no tagging head, so spaCy's noun phrases stand in for the aspects, and many of them are none. "
    "Name the aspects, or train a one-pass model with --config_overrides tagger=true."
)


class Found(NamedTuple):
    query: Query
    probabilities: list[float] | None = None  # where the encoding that found the aspect has served to classify it


def ask(number: int, text: Query, spans: Sequence[Span]) -> list[Query]:
    with located(f"Text {number}"):
        check_count(len(spans))
    return [text._replace(spans=(span,)) for span in spans]


def find_noun_phrases(texts: Mapping[int, Query], supplied: Container[int]) -> dict[int, list[Found]]:
    """`supplied` numbers the texts that came with a parse of their own."""
    for number, text in texts.items():
        if not text.parse.phrases:
            cause = f"Text {number}: no aspects are given, the checkpoint has no tagging head, and"
            if number in supplied:
                raise InputError(f"{cause} a supplied parse has no noun phrases. Name the aspects.")
            raise ModelError(f"{cause} its spaCy pipeline finds no noun phrases in any text. Name the aspects.")
    warnings.warn(NO_TAGGER, stacklevel=1)
    return {
        number: [Found(query) for query in ask(number, text, read_tags(text.parse, text.parse.phrases))]
        for number, text in texts.items()
    }


def batch_tiles(tiles: Sequence[tuple[int, Tile]], size: int) -> Iterator[list[tuple[int, Tile]]]:
    batch: list[tuple[int, Tile]] = []
    for number, tile in sorted(tiles, key=lambda entry: len(entry[1].input_ids)):
        if batch and (len(batch) == size or (len(batch) + 1) * len(tile.input_ids) > PIECES_AT_ONCE):
            yield batch
            batch = []
        batch.append((number, tile))
    yield batch


class Tagger(NamedTuple):
    """Runs a one-pass model's tagging head between its two stages."""

    model: Any
    processor: Any
    device: torch.device

    @torch.inference_mode()
    def __call__(self, texts: Mapping[int, Query], batch_size: int) -> dict[int, list[Found]]:
        """The aspects of each numbered text. A word in several windows takes its tag from the one that has it most in
        the middle, and the aspects of such a text are left to classify."""
        arrange = self.processor._arranger(texts.values())
        tiles = []
        found: dict[int, list[Found]] = {}
        for number, text in texts.items():
            with located(f"Text {number}"):
                tiles += [(number, tile) for tile in arrange.tiles(text)]
        votes = {number: [(-1, 0)] * len(text.parse.words) for number, text in texts.items()}  # margin and tag

        def queries(number: int) -> list[Query]:
            return ask(number, texts[number], read_tags(texts[number].parse, [tag for _, tag in votes[number]]))

        for batch in batch_tiles(tiles, batch_size):
            ids = self.pad([tile.input_ids for _, tile in batch], self.processor.tokenizer.pad_token_id)
            sentences = self.model.encode(ids, self.pad([[1] * len(tile.input_ids) for _, tile in batch], 0))
            scores = check_outputs(self.model.tag(sentences)).float().softmax(-1).tolist()
            asked = []
            for row, (number, tile) in enumerate(batch):
                for word, column in zip(tile.window, tile.columns, strict=True):
                    vote = min(word - tile.window.start, tile.window.stop - 1 - word), choose_tag(scores[row][column])
                    votes[number][word] = max(votes[number][word], vote)
                if len(tile.window) == len(votes[number]):
                    found[number] = []
                    asked += [(number, row, query) for query in queries(number)]
            for start in range(0, len(asked), ASPECTS_AT_ONCE):
                numbers, rows, part = zip(*asked[start : start + ASPECTS_AT_ONCE], strict=True)
                for number, *answer in zip(numbers, part, self.classify(sentences, rows, part, arrange), strict=True):
                    found[number].append(Found(*answer))
        return found | {number: [Found(query) for query in queries(number)] for number in texts if number not in found}

    def pad(self, rows: Sequence[list[int]], filler: int, length: int = 0) -> torch.Tensor:
        length = length or max(map(len, rows))
        return torch.tensor([row + [filler] * (length - len(row)) for row in rows], device=self.device)

    def classify(self, sentences: Any, rows: Sequence[int], queries: Sequence[Query], arrange: Arranger) -> list[Any]:
        encoded, length = [arrange(query).features for query in queries], sentences.mask.shape[1]
        features = [self.pad([row[name] for row in encoded], PADDING.get(name, 0), length) for name in DISTANCE_INPUTS]
        logits = self.model.classify(sentences, torch.tensor(rows, device=self.device), *features)
        return check_outputs(logits).float().softmax(-1).tolist()
