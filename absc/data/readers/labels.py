"""From the labels that a file spells to class names."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from absc.data.readers.examples import Example, Reading, report_notes
from absc_preprocessing.errors_absc import InputError, excerpt

logger = logging.getLogger(__name__)

SENTIMENTS = ("negative", "neutral", "positive")
CONFLICT = "conflict"
UNKNOWN_FIX = "Correct it, rename it with --label_map OLD=NEW, or list your own classes with --labels A,B,C."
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

    def __call__(self, reading: Reading, required: bool = False) -> list[Example]:
        """The file's examples under their class names. Reports the mapping, and all that was left out."""
        names = self._name(list(dict.fromkeys(e.label for e in reading.examples if e.label is not None)), reading.name)
        if renamed := [f"{label} = {name}" for label, name in sorted(names.items()) if label != name]:
            logger.info("%s: labels read as %s", reading.name, ", ".join(renamed))

        examples = []
        for example in reading.examples:
            if example.label is None or example.label in names:
                examples.append(example._replace(label=names.get(example.label or "")))
            else:
                reading.reject(f"{example.place}: the label {excerpt(example.label)} is unknown. {UNKNOWN_FIX}")
        kept = examples
        if not self.keep_conflict and CONFLICT not in (self.classes or ()):
            kept = [example for example in examples if example.label != CONFLICT]
        reading.notes["conflict labels left out (--keep_conflict keeps them)"] = len(examples) - len(kept)
        kept = [example for example in kept if self._accepts(example, reading, required)]
        report_notes(reading.name, reading.notes)
        return kept

    def _accepts(self, example: Example, reading: Reading, required: bool) -> bool:
        if example.label is None and required:
            reading.reject(
                f"{example.place}: the aspect has no label. Add one, or name its column with --label_column."
            )
        elif example.label is not None and self.classes is not None and example.label not in self.classes:
            reading.reject(
                f"{example.place}: the label {excerpt(example.label)} is not one of the model's classes "
                f"({', '.join(self.classes)}). Correct it, or rename it with --label_map OLD=NEW."
            )
        else:
            return True
        return False

    def _name(self, labels: Sequence[str], file: str) -> dict[str, str]:
        """Spelling -> class, for all but the slips."""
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


def order_classes(examples: Sequence[Example]) -> list[str]:
    """The classes that occur: the sentiments in their usual order, then any others by name."""
    found = {example.label for example in examples if example.label is not None}
    return [name for name in SENTIMENTS if name in found] + sorted(found - set(SENTIMENTS))
