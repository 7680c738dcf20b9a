"""Embeds gists with a sentence encoder."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm
from transformers import AutoModel, AutoTokenizer

from absc.models.loading import loading

MAX_SUBWORDS = 24
SUBWORDS_PER_BATCH = 1024
COMMON_WORD_WEIGHT = 0.3

Vectors = NDArray[np.float32]


def normalize(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


class SentenceEncoder:
    """A model from a folder or the Hub, whose mean last state embeds a text. It embeds each distinct text once."""

    def __init__(self, name: str, device: str | torch.device | None = None) -> None:
        with loading(name):
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.model = AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
        self.model.to(device or "cpu").eval()
        self.name = name
        self.known: dict[str, Vectors] = {}

    @torch.inference_mode()
    def encode(self, wanted: Iterable[str]) -> None:
        """Add texts to `known`. A batch holds texts of one length, so nothing is padded."""
        if not (texts := sorted({text for text in wanted if text not in self.known})):
            return
        by_length = defaultdict(list)
        subwords = self.tokenizer(texts, truncation=True, max_length=MAX_SUBWORDS)["input_ids"]
        for text, ids in zip(texts, subwords, strict=True):
            by_length[len(ids)].append((text, ids))
        with tqdm(desc="Finding themes", total=len(texts), unit=" passages", delay=2, leave=False) as progress:
            for length, rows in by_length.items():
                for first in range(0, len(rows), size := SUBWORDS_PER_BATCH // length):
                    batch, input_ids = zip(*rows[first : first + size], strict=True)
                    states = self.model(input_ids=torch.tensor(input_ids, device=self.model.device)).last_hidden_state
                    self.known.update(zip(batch, normalize(states.mean(1).cpu().numpy()), strict=True))
                    progress.update(len(batch))

    def embed(self, texts: Sequence[str], common_words: Sequence[str] = ()) -> Vectors:
        """Return a unit vector for each text, in which the directions of `common_words` count for less.

        Otherwise "driver cancelled" is nearer to "driver was rude" than to "ride cancelled".
        """
        self.encode([*texts, *common_words])
        vectors = np.array([self.known[text] for text in texts])
        if common_words:
            basis = np.linalg.qr(np.array([self.known[word] for word in common_words]).T)[0]
            vectors -= (1 - COMMON_WORD_WEIGHT) * (vectors @ basis) @ basis.T
        return normalize(vectors)
