"""Maps labels, as a file spells them, to class names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from absc.data.readers import merging
from absc.data.readers.examples import DISAGREEMENTS, WITHOUT_ASPECT, WITHOUT_LABEL, Reading, label_of, list_labels
from absc.data.readers.merging import SENTIMENTS
from absc.data.readers.semeval import NULL_TARGETS
from absc.utils.keywords import keep_verbatim
from absc_preprocessing.document_absc import Aspect, Document, Opinion, Topic
from absc_preprocessing.errors_absc import InputError, excerpt

Entry = TypeVar("Entry", Aspect, Opinion, Topic)

CONFLICT = "conflict"
UNKNOWN_FIX = "Correct it, rename it with --label_map OLD=NEW, or list your own classes with --labels A,B,C."
SPELLINGS = merging.SPELLINGS | {CONFLICT: CONFLICT}
SIGNED = dict(zip(("-1", "0", "1"), SENTIMENTS, strict=True)) | {"+1": "positive"}
COUNTED = dict(zip(("0", "1", "2"), SENTIMENTS, strict=True))
CONFLICTS = "conflict labels left out (--keep_conflict keeps them)"
OTHER_CONFLICTS = "conflict labels of opinions and topics left out (--keep_conflict keeps them)"
EXAMPLE_NOTES = (WITHOUT_ASPECT, WITHOUT_LABEL, NULL_TARGETS)  # on what the examples lack and the documents have
DOCUMENT_NOTES = (DISAGREEMENTS,)


def report(reading: Reading, omitted: Collection[str] = ()) -> None:
    for note, count in reading.notes.items():
        if count and note not in omitted:
            reading.tell(f"{count} {note}")


def list_spellings(reading: Reading) -> list[str]:
    """Return the distinct labels in all the annotation layers of a file."""
    labels = list_labels([*reading.examples, *reading.documents])
    labels += [label for _, label in reading.label_places]
    return list(dict.fromkeys(labels))


@dataclass
class Labeller:
    """Maps the labels of one or more files to class names, in the same way for all of them.

    Args:
        classes: The classes, if the user or a checkpoint has fixed them.
        label_map: The user's names for labels as they are spelled.
        keep_conflict: Keep SemEval's `conflict` as a class.
    """

    classes: Sequence[str] | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    keep_conflict: bool = False
    numbering: Mapping[str, str] | None = None  # the first file's, for a later one that cannot settle its own

    def examples(self, reading: Reading, required: bool = False) -> list[Document]:
        """Return the file's examples under their class names, less those that lose their label.

        This reports the mapping and all that was left out. With `required`, an aspect with no label is refused.
        """
        kept = []
        for spelled, example in zip(reading.examples, self._rename(reading.examples, reading), strict=True):
            if required and label_of(spelled) is None:
                reading.reject(
                    f"{example.place}: the aspect has no label. Add one, or name its column with --label_column."
                )
            elif label_of(example) is not None or label_of(spelled) is None:
                kept.append(example)
        report(reading, omitted=DOCUMENT_NOTES)
        return kept

    def documents(self, reading: Reading) -> list[Document]:
        """Return the file's documents with their labels under class names, and report likewise."""
        names = self._name_all(reading)
        for (_, label), place in reading.label_places.items():  # also those that another row contradicts
            self._class_of(label, place, names, reading)
        documents = self._rename(reading.documents, reading, reading.label_places)
        others = [document._replace(aspects=()) for document in reading.documents]
        reading.notes[OTHER_CONFLICTS] = sum(self._drops(names.get(label)) for label in list_labels(others))
        report(reading, omitted=EXAMPLE_NOTES)
        return documents

    def _rename(
        self, documents: Sequence[Document], reading: Reading, places: Mapping[tuple[str, str], str] = {}
    ) -> list[Document]:
        """Replace each label with its class name. A dropped `conflict` or a skipped unknown label becomes None."""
        names = self._name_all(reading)

        def rename(entries: Sequence[Entry], document: Document) -> tuple[Entry, ...]:
            renamed = []
            for entry in entries:
                place = places.get((document.text, entry.label or ""), document.place)
                renamed.append(entry._replace(label=self._class_of(entry.label, place, names, reading)))
            return tuple(renamed)

        reading.notes[CONFLICTS] = sum(self._drops(names.get(label_of(example) or "")) for example in reading.examples)
        return [
            document._replace(
                aspects=rename(document.aspects, document),
                opinions=rename(document.opinions, document),
                topics=rename(document.topics, document),
            )
            for document in documents
        ]

    def list_classes(self, reading: Reading) -> set[str]:
        """Return the classes that the labels name, without logging. A stray label among sentiments is ignored."""
        return {name for name in self._name(list_spellings(reading), reading.name).values() if not self._drops(name)}

    def _name_all(self, reading: Reading) -> dict[str, str]:
        """Return one mapping from spellings to classes for all the layers of a file, and log it."""
        names = self._name(list_spellings(reading), reading.name)
        if renamed := [f"{label} = {name}" for label, name in sorted(names.items()) if label != name]:
            reading.tell(f"labels read as {', '.join(renamed)}")
        return names

    def _class_of(self, label: str | None, place: str, names: Mapping[str, str], reading: Reading) -> str | None:
        if label is None or self._drops(names.get(label)):
            return None
        if label not in names:
            fix = UNKNOWN_FIX if self.classes is None else "Correct it, or rename it with --label_map OLD=NEW."
            reading.reject(f"{place}: the label {excerpt(label)} is unknown. {fix}")
            return None
        if self.classes is not None and names[label] not in self.classes:
            keep_verbatim(self.classes)
            reading.reject(
                f"{place}: the label {excerpt(names[label])} is not one of the model's classes "
                f"({', '.join(self.classes)}). Correct it, or rename it with --label_map OLD=NEW."
            )
            return None
        return names[label]

    def _drops(self, name: str | None) -> bool:
        return name == CONFLICT and not self.keep_conflict and CONFLICT not in (self.classes or ())

    def _name(self, labels: Sequence[str], file: str) -> dict[str, str]:
        """Map each spelling to its class, leaving out stray labels that are probably typing mistakes."""
        classes = {name.casefold(): name for name in self.classes or ()}
        given = classes | {label.casefold(): name for label, name in self.label_map.items()}
        open_labels = {label.casefold() for label in labels if label not in (self.classes or ())} - set(given)
        known = SPELLINGS | self._numbering(open_labels, file)
        # Among sentiments, one other label is more likely a slip than a class.
        strict = self.classes is None and not open_labels.isdisjoint({*SPELLINGS, *SIGNED, *COUNTED} - {CONFLICT})
        slips = open_labels - set(known) if strict else set()
        names = {}
        for label in (label for label in labels if label.casefold() not in slips):
            key = label.casefold()
            name = label if label in (self.classes or ()) and label not in self.label_map else given.get(key)
            name = name or known.setdefault(key, label)  # `Good` and `good` are one class, spelled as it came first
            names[label] = classes.get(name.casefold(), name)
        return names

    def _numbering(self, labels: set[str], file: str) -> dict[str, str]:
        numbers = labels & {*SIGNED, *COUNTED}
        if not numbers:
            return {}
        if "-1" in numbers or "+1" in numbers:
            found: Mapping[str, str] | None = SIGNED
        else:
            found = COUNTED if numbers >= {"0", "2"} else self.numbering
        listed = [name for name in self.classes or () if name in SENTIMENTS]
        if found == COUNTED and listed != sorted(listed):
            raise InputError(
                f"{file}: the labels {', '.join(sorted(numbers))} could count from negative, or in the order of the "
                f"classes ({', '.join(listed)}). Say which, as in --label_map 0=positive,1=negative,2=neutral."
            )
        if found is None and labels - {CONFLICT} == numbers:
            raise InputError(
                f"{file}: the labels {', '.join(sorted(numbers))} could be on the scale -1/0/1, 0/1/2 or 0/1. "
                "Say what they mean, as in --label_map 0=negative,1=positive."
            )
        self.numbering = self.numbering or found
        return dict(found or {})


def order_classes(labels: Iterable[str]) -> list[str]:
    """Return the classes that occur: first the sentiments in their usual order, then any others by name."""
    found = set(labels)
    return [name for name in SENTIMENTS if name in found] + sorted(found - set(SENTIMENTS))
