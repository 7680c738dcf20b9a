"""From the labels that a file spells to class names."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..errors_absc import InputError, excerpt
from .examples import Example, Reading

logger = logging.getLogger(__name__)

SENTIMENTS = ("negative", "neutral", "positive")
CONFLICT = "conflict"
SPELLINGS = {spelling: name for name in SENTIMENTS for spelling in (name, name[:3])} | {CONFLICT: CONFLICT}
SIGNED = dict(zip(("-1", "0", "1"), SENTIMENTS, strict=True)) | {"+1": "positive"}
COUNTED = dict(zip(("0", "1", "2"), SENTIMENTS, strict=True))


@dataclass
class Labeller:
    """Names the labels of one or more files alike.

    Args:
        classes: The classes, if the user or a checkpoint has fixed them.
        label_map: The user's names for labels as they are spelled.
        keep_conflict: Keep SemEval's `conflict` as a class.
    """

    classes: Sequence[str] | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    keep_conflict: bool = False
    numbering: Mapping[str, str] | None = None  # the first file's, for a later one that cannot settle its own

    def __call__(self, reading: Reading) -> list[Example]:
        """The file's examples under their class names. Reports the mapping, and all that was left out."""
        places = {example.label: example.place for example in reversed(reading.examples) if example.label is not None}
        names = self._name(dict(reversed(places.items())), reading.name)
        if renamed := [f"{label} = {name}" for label, name in sorted(names.items()) if label != name]:
            logger.info("%s: labels read as %s", reading.name, ", ".join(renamed))

        examples = [e if e.label is None else e._replace(label=names[e.label]) for e in reading.examples]
        kept = examples
        if not self.keep_conflict and CONFLICT not in (self.classes or ()):
            kept = [example for example in examples if example.label != CONFLICT]
        notes = {**reading.notes, "conflict labels left out (--keep_conflict keeps them)": len(examples) - len(kept)}
        for note, count in notes.items():
            if count:
                logger.info("%s: %d %s", reading.name, count, note)
        if self.classes is not None:
            check_labels([example for example in kept if example.label is not None], self.classes)
        return kept

    def _name(self, places: Mapping[str, str], file: str) -> dict[str, str]:
        classes = {name.casefold(): name for name in self.classes or ()}
        given = classes | {label.casefold(): name for label, name in self.label_map.items()}
        open_labels = {label.casefold() for label in places if label not in (self.classes or ())} - set(given)
        known = SPELLINGS | self._numbering(open_labels, file)
        strangers = [label for label in places if label.casefold() in open_labels - set(known)]
        # Among sentiments, one other label is more likely a slip than a class.
        if (
            strangers
            and self.classes is None
            and not open_labels.isdisjoint({*SPELLINGS, *SIGNED, *COUNTED} - {CONFLICT})
        ):
            raise InputError(
                f"{places[strangers[0]]}: the label {excerpt(strangers[0])} is unknown. Correct it, rename it with "
                "--label_map OLD=NEW, or list your own classes with --labels A,B,C."
            )
        names = {}
        for label in places:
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


def check_labels(examples: Sequence[Example], classes: Sequence[str] | None = None) -> None:
    """Every example must have a label, and one of `classes` if they are given."""
    for example in examples:
        if example.label is None:
            raise InputError(f"{example.place}: the aspect has no label. Add one.")
        if classes is not None and example.label not in classes:
            raise InputError(
                f"{example.place}: the label {excerpt(example.label)} is not one of the model's classes "
                f"({', '.join(classes)}). Correct it, or rename it with --label_map OLD=NEW."
            )


def order_classes(examples: Sequence[Example]) -> list[str]:
    """The classes that occur: the sentiments in their usual order, then any others by name."""
    found = {example.label for example in examples if example.label is not None}
    return [name for name in SENTIMENTS if name in found] + sorted(found - set(SENTIMENTS))
