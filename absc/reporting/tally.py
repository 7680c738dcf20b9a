"""Counts mentions by topic, group and label, and keeps a sample of their sentences."""

import math
import zlib
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from absc.prediction.terms import plurals, spelling_key
from absc.reporting.mentions import Mention

SENTENCES_A_BAR = 20
Z = 1.96

Sentence = tuple[str, str, str]


@dataclass
class Cell:
    """One topic in one group."""

    counts: Counter[str] = field(default_factory=Counter)
    rows: set[str] = field(default_factory=set)
    spellings: Counter[str] = field(default_factory=Counter)
    samples: dict[str, list[tuple[int, Sentence]]] = field(default_factory=dict)

    def keep(self, label: str, entries: Iterable[tuple[int, Sentence]]) -> None:
        """The lowest hashes make a sample that favours neither early rows nor sure answers."""
        sample = self.samples.setdefault(label, [])
        for entry in entries:
            if entry not in sample:
                insort(sample, entry)
        del sample[SENTENCES_A_BAR:]

    def absorb(self, other: "Cell") -> None:
        self.counts += other.counts
        self.rows |= other.rows
        self.spellings += other.spellings
        for label, sample in other.samples.items():
            self.keep(label, sample)


@dataclass
class Topic:
    given_name: str | None = None
    spellings: Counter[str] = field(default_factory=Counter)
    groups: defaultdict[str, Cell] = field(default_factory=lambda: defaultdict(Cell))

    @property
    def name(self) -> str:
        return self.given_name or self.spellings.most_common(1)[0][0]

    def total(self) -> Cell:
        total = Cell()
        for cell in self.groups.values():
            total.absorb(cell)
        return total

    def absorb(self, other: "Topic") -> None:
        self.spellings += other.spellings
        for group, cell in other.groups.items():
            self.groups[group].absorb(cell)


def tally(mentions: Iterable[Mention]) -> list[Topic]:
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
        cell.keep(label, [(zlib.crc32(ascii(sentence).encode()), sentence)])
    return merge_spellings(topics)


def merge_spellings(topics: dict[str, Topic]) -> list[Topic]:
    """A plural joins its singular, and `wait staff` joins `waitstaff`. The user's own topics stay as they are."""
    homes: dict[str, Topic] = {}
    kept = []
    for key, topic in sorted(topics.items(), key=lambda entry: (len(entry[0].replace(" ", "")), entry[0])):
        home = topic if topic.given_name else homes.setdefault(key.replace(" ", ""), topic)
        if home is topic:
            kept.append(topic)
        else:
            home.absorb(topic)
    for key in sorted(topics, key=len):
        singular = homes.get(key.replace(" ", ""))
        for form in sorted(plurals(key)) if singular and singular.spellings else ():
            plural = homes.get(form.replace(" ", ""))
            is_acronym = plural and len(form) < 5 and plural.spellings and plural.name.endswith("S")  # GPS, iOS
            if singular and plural and plural is not singular and not is_acronym:
                singular.absorb(plural)
                plural.spellings.clear()
                plural.groups.clear()
    return [topic for topic in kept if topic.spellings]


def negativity(cell: Cell, negative: str) -> float:
    """The lower end of Wilson's 95% interval for the negative share, so that 1 of 1 ranks below 80 of 100."""
    count, share = cell.counts.total(), cell.counts[negative] / cell.counts.total()
    spread = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return round((share + Z**2 / (2 * count) - spread) / (1 + Z**2 / count), 6) + 0.0


def find_negative(classes: Sequence[str]) -> str:
    """Classes of the user's own are taken to run from bad to good."""
    return next((name for name in classes if name.casefold() == "negative"), classes[0])
