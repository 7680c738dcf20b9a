"""Combines several data sets in one run, each with a weight, for `--mix`."""

import logging
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from absc.data import named_sets
from absc.data.readers import ReadOptions, read_file
from absc.data.readers.arrow import is_dataset
from absc.data.readers.labels import Labeller
from absc.data.splits import SPLIT_SEED, loose_key
from absc_preprocessing.document_absc import TEACHABLE, Document, with_absent_topics
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

MIX_ALONE = "mix"  # the `dataset` in the record of a run that has no data but its mix
VALIDATION_TEXTS = 100  # from each set, which keeps a run's own scoring short


class Source(NamedTuple):
    """Holds the training texts of one set or file. `weight` is the number of passes over them in an epoch."""

    documents: list[Document]
    weight: float = 1
    is_named: bool = False


class MixedSet(NamedTuple):
    """Holds one entry of `--mix`. A set with the weight 0 only keeps its validation and test texts out of training."""

    name: str
    weight: float
    splits: dict[str, list[Document]]


def list_topics(documents: Iterable[Document]) -> list[str]:
    """Return the distinct topic names of the documents, ignoring case."""
    return list({topic.name.casefold(): topic.name for document in documents for topic in document.topics}.values())


def with_all_topics(documents: Sequence[Document]) -> list[Document]:
    """Add to each document those of its source's topics that it is known not to mention."""
    names = list_topics(documents)
    return [with_absent_topics(document, names) for document in documents]


def check_mix(mix: Mapping[str, float], mix_heads: Mapping[str, str]) -> None:
    """Refuse an unknown set or head, before any set is downloaded or read."""
    for name in mix:
        if name not in named_sets.NAMES and not (Path(name).exists() or is_dataset(name)):
            closest = get_close_matches(name, named_sets.NAMES, 1)
            fix = f"Did you mean {closest[0]}?" if closest else "Give a set's name, or a file's path."
            raise InputError(f"--mix: {name} is no named set and no file. {fix}")
    for name, heads in mix_heads.items():
        if name not in mix:
            raise InputError(f"--mix_heads: {name} is not in --mix. Add it there, or drop it.")
        if unknown := set(heads.split("+")) - set(TEACHABLE):
            raise InputError(f"--mix_heads: there is no head {min(unknown)!r}. Use {', '.join(TEACHABLE)}.")


def read_set(name: str, weight: float, labeller: Labeller, options: ReadOptions) -> MixedSet:
    """Read a named set with its splits, or a file as training texts. A file with the weight 0 counts as test texts."""
    if name not in named_sets.NAMES:
        documents = labeller.documents(read_file(name, options, "train"))
        return MixedSet(name, weight, {"train" if weight else "test": documents})
    splits = [split for split in named_sets.splits_of(name) if weight or split != "train"]
    if weight and "train" not in splits:
        raise InputError(f"--mix: the {name} set has no train split. Give it the weight 0, or drop it.")
    return MixedSet(name, weight, {split: labeller.documents(named_sets.read_split(name, split)) for split in splits})


def limit_heads(sets: Sequence[MixedSet], mix_heads: Mapping[str, str]) -> list[MixedSet]:
    """Apply `--mix_heads`, by which a set's texts train and validate only some heads."""
    limited = []
    for mixed in sets:
        if mixed.name in mix_heads:
            heads = frozenset(mix_heads[mixed.name].split("+"))
            splits = {name: [doc._replace(teaches=heads) for doc in some] for name, some in mixed.splits.items()}
            mixed = mixed._replace(splits=splits)
        limited.append(mixed)
    return limited


def scored_keys(sets: Sequence[MixedSet]) -> set[str]:
    """Return the `loose_key` of each text that one of the sets keeps for validation or test."""
    splits = (documents for mixed in sets for name, documents in mixed.splits.items() if name != "train")
    return {loose_key(document.text) for documents in splits for document in documents}


def mix_sources(sets: Sequence[MixedSet], scored: Iterable[str]) -> list[Source]:
    """Return the sets' training texts, without the `scored` texts and any set's validation or test texts."""
    held = set(map(loose_key, scored)) | scored_keys(sets)
    sources = []
    for name, weight, splits in sets:
        if "train" in splits:
            kept = [document for document in splits["train"] if loose_key(document.text) not in held]
            left_out = len(splits["train"]) - len(kept)
            logger.info("%s: %d texts in the mix, %d left out as validation or test texts", name, len(kept), left_out)
            sources.append(Source(kept, weight, name in named_sets.NAMES))
    return sources


def mix_validation(sets: Sequence[MixedSet]) -> list[Document]:
    """Sample validation texts from each set that the run trains on."""
    chosen = []
    for mixed in sets:
        documents = with_all_topics(mixed.splits.get("validation", []) if mixed.weight else [])
        chosen += random.Random(SPLIT_SEED).sample(documents, min(len(documents), VALIDATION_TEXTS))
    return chosen


def draw_documents(source: Source, generator: random.Random) -> list[Document]:
    """Draw one epoch of a source. A weight of 2.5 gives every text twice, and a random half of them once more."""
    share, passes = math.modf(source.weight)
    rest = generator.sample(source.documents, math.ceil(share * len(source.documents)))
    return source.documents * int(passes) + rest
