"""Builds the tables of the corpus's sources, and of the agreement between two labellings of it."""

from collections.abc import Sequence

from absc.data.corpus.labels import Labels, read_labels, read_stored_labels
from absc.data.corpus.sources import SOURCES
from benchmarks.views.records import ROOT, markdown_table
from corpus.agreement import measure_agreement


def count(texts: Sequence[Labels]) -> list[str]:
    """Count the texts, their opinions, the requests among those, and the different topic names."""
    opinions = [opinion for text in texts for opinion in text.opinions]
    names = {name for opinion in opinions for name in opinion.topics}
    return [f"{number:,}" for number in (len(texts), len(opinions), sum(o.request for o in opinions), len(names))]


def sources_table() -> str:
    texts = read_stored_labels()
    rows = [
        (f"`{name}`", about["credit"], about["terms"], about["commercial"], *count(own))
        for name, about in SOURCES.items()
        if (own := [text for text in texts if text.source == name])
    ]
    header = ("Source", "Texts by", "Terms", "Commercial use", "Texts", "Opinions", "Requests", "Topic names")
    return markdown_table(header, [*rows, ("All", "", "", "", *count(texts))])


def agreement_table() -> str:
    scores = measure_agreement(read_stored_labels(), read_labels(ROOT / "corpus" / "second_labels.jsonl"))
    return markdown_table(("Agreement on", "F1, per cent"), scores.items())
