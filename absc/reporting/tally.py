"""Counts mentions by topic, group and label, and keeps a sample of their sentences."""

import math
import zlib
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from absc.prediction.terms import plurals, spelling_key
from absc.reporting.mentions import Mention

SENTENCES_PER_BAR = 20
Z = 1.96  # the normal quantile of a 95% interval

Sentence = tuple[str, str, str]


@dataclass
class Cell:
    """One topic in one group."""

    counts: Counter[str] = field(default_factory=Counter)
    rows: set[str] = field(default_factory=set)
    spellings: Counter[str] = field(default_factory=Counter)
    samples: dict[str, list[tuple[int, Sentence]]] = field(default_factory=dict)

    def add_samples(self, label: str, entries: Iterable[tuple[int, Sentence]]) -> None:
        """Keep the sentences with the lowest hashes: a sample that favours neither early rows nor sure answers."""
        sample = self.samples.setdefault(label, [])
        for entry in entries:
            if entry not in sample:
                insort(sample, entry)
        del sample[SENTENCES_PER_BAR:]

    def merge(self, other: "Cell") -> None:
        self.counts += other.counts
        self.rows |= other.rows
        self.spellings += other.spellings
        for label, sample in other.samples.items():
            self.add_samples(label, sample)


@dataclass
class Topic:
    """An aspect in all its spellings, or a topic that the user named, with its counts in each group."""

    given_name: str | None = None
    spellings: Counter[str] = field(default_factory=Counter)
    groups: defaultdict[str, Cell] = field(default_factory=lambda: defaultdict(Cell))

    @property
    def name(self) -> str:
        return self.given_name or self.spellings.most_common(1)[0][0]

    def total(self) -> Cell:
        """Sum the counts of all groups."""
        total = Cell()
        for cell in self.groups.values():
            total.merge(cell)
        return total

    def merge(self, other: "Topic") -> None:
        self.spellings += other.spellings
        for group, cell in other.groups.items():
            self.groups[group].merge(cell)


def tally(mentions: Iterable[Mention]) -> list[Topic]:
    """Count the mentions by topic, group and label."""
    topics: defaultdict[str, Topic] = defaultdict(Topic)
    for row, group, given, label, sentence in mentions:
        spelling = " ".join(sentence[1].split())
        topic = topics[spelling_key(given or spelling)]
        topic.given_name = given
        topic.spellings[spelling] += 1
        cell = topic.groups[group]
        cell.counts[label] += 1
        cell.rows.add(row)
        cell.spellings[spelling] += 1
        cell.add_samples(label, [(zlib.crc32(ascii(sentence).encode()), sentence)])
    return merge_spellings(topics)


def merge_spellings(topics: dict[str, Topic]) -> list[Topic]:
    """A plural joins its singular, and `wait staff` joins `waitstaff`. The user's own topics stay as they are."""
    by_letters: dict[str, Topic] = {}
    kept = []
    for key, topic in sorted(topics.items(), key=lambda entry: (len(entry[0].replace(" ", "")), entry[0])):
        target = topic if topic.given_name else by_letters.setdefault(key.replace(" ", ""), topic)
        if target is topic:
            kept.append(topic)
        else:
            target.merge(topic)
    for key in sorted(topics, key=len):
        singular = by_letters.get(key.replace(" ", ""))
        for form in sorted(plurals(key)) if singular and singular.spellings else ():
            plural = by_letters.get(form.replace(" ", ""))
            is_acronym = plural and len(form) < 5 and plural.spellings and plural.name.endswith("S")  # GPS, iOS
            if singular and plural and plural is not singular and not is_acronym:
                singular.merge(plural)
                plural.spellings.clear()
                plural.groups.clear()
    return [topic for topic in kept if topic.spellings]


def negativity(cell: Cell, negative: str) -> float:
    """The lower end of Wilson's 95% interval for the negative share, so that 1 of 1 ranks below 80 of 100."""
    count = cell.counts.total()
    share = cell.counts[negative] / count
    spread = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return round((share + Z**2 / (2 * count) - spread) / (1 + Z**2 / count), 6) + 0.0  # never -0.0


def find_negative(classes: Sequence[str]) -> str:
    """Return the class "negative", or else the first, as a user's own classes are taken to run from bad to good."""
    return next((name for name in classes if name.casefold() == "negative"), classes[0])
