"""Finds the test examples whose text a model has been trained on."""

import hashlib
import warnings
from collections.abc import Iterable, Sequence, Set
from pathlib import Path

from absc.data.splits import loose_key
from absc.utils.files import write_durably
from absc_preprocessing.document_absc import Document

SEEN_FILE = "seen_texts.txt"  # never uploaded: it tells anyone who has a text whether the model learned from it


def digest(text: str) -> str:
    return hashlib.sha256(loose_key(text).encode()).hexdigest()[:16]


def digests(examples: Iterable[Document]) -> set[str]:
    return {digest(example.text) for example in examples}


def read_seen(checkpoint: str | None) -> set[str]:
    """Return the digests of a checkpoint's training texts. They are empty unless `absc train` wrote its folder."""
    path = Path(checkpoint or "", SEEN_FILE)
    return set(path.read_text(encoding="ascii", errors="replace").split()) if checkpoint and path.is_file() else set()


def write_seen(folder: Path, seen: Set[str]) -> None:
    write_durably(folder / SEEN_FILE, "".join(f"{entry}\n" for entry in sorted(seen)))


def warn_of_overlap(seen: Set[str], examples: Sequence[Document], split: str) -> None:
    if shared := [example for example in examples if digest(example.text) in seen]:
        warnings.warn(
            f"{len(shared)} of the {len(examples)} {split} examples have a text that training used too (the first: "
            f"{shared[0].place}), which may inflate their scores. Take those texts out of one side.",
            stacklevel=1,
        )
