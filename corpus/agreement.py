"""Measures how well a second labelling of some texts agrees with the corpus: python -m corpus.agreement FILE"""

import json
from argparse import ArgumentParser
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from absc.data.corpus.labels import LabelledOpinion, Labels, read_labels, read_stored_labels

# What an opinion says of its text, at each level of strictness. Topic names are not compared, as the corpus has
# judged names beside the labeller's own.
LEVELS: dict[str, Callable[[LabelledOpinion], Iterable[Hashable]]] = {
    "Kinds of opinion in a text": lambda opinion: [(opinion.label, opinion.request)],
    "Exact opinion spans, with their kind": lambda opinion: [(opinion.span, opinion.label, opinion.request)],
    "Exact aspect spans": lambda opinion: opinion.aspects,
}


def list_claims(texts: Iterable[Labels], level: str) -> Iterator[Hashable]:
    for text in texts:
        for opinion in text.opinions:
            yield from ((text.hash, claim) for claim in LEVELS[level](opinion))


def measure_agreement(first: Sequence[Labels], second: Sequence[Labels]) -> dict[str, float]:
    """Return the F1 of one labelling against the other at each level, in per cent, on the texts that both have."""
    shared = {text.hash for text in first} & {text.hash for text in second}
    sides = [[text for text in texts if text.hash in shared] for texts in (first, second)]
    scores = {}
    for level in LEVELS:
        one, other = (set(list_claims(texts, level)) for texts in sides)
        scores[level] = round(200 * len(one & other) / max(len(one) + len(other), 1), 1)
    return scores


if __name__ == "__main__":
    parser = ArgumentParser("python -m corpus.agreement", description=__doc__)
    parser.add_argument("file", type=Path)
    print(json.dumps(measure_agreement(read_stored_labels(), read_labels(parser.parse_args().file)), indent=2))
