"""All the data of a run: its own splits, `--extra_data` and `--mix`."""

import logging
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from absc.data import named_sets
from absc.data.joining import ORDER_SEED
from absc.data.mixing import (
    MixedSet,
    Source,
    check_mix,
    draw_documents,
    limit_heads,
    mix_sources,
    mix_validation,
    read_set,
    with_all_topics,
)
from absc.data.readers import Reading, read_file
from absc.data.readers.examples import list_examples, list_labels
from absc.data.readers.labels import Labeller, order_classes
from absc.data.readers.merging import merge_documents
from absc.data.splits import (
    CORRECTIONS_SHARE,
    VALIDATION_SHARE,
    DataOptions,
    Splits,
    divide,
    follow_split,
    has_split,
    hold_out,
    loose_key,
    read_labelled,
    read_source,
    text_key,
    unlabelled,
)
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

SPLITS = ("train", "validation", "test")


@dataclass
class RunData:
    """What a run learns from, and is scored on.

    Args:
        classes: The names of the classes, in order.
        splits: The labelled aspects of each split.
        others: The `unlabelled` examples of each split of the run's own files.
        sources: The training documents, which the heads learn from.
        scored: The documents of the validation and test splits.
    """

    classes: list[str] = field(default_factory=list)
    splits: Splits = field(default_factory=lambda: {"train": []})
    others: Splits = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    scored: dict[str, list[Document]] = field(default_factory=dict)

    def examples(self, split: str) -> list[Document]:
        """Return a split's examples: those with a label, and then those without."""
        return self.splits[split] + self.others.get(split, [])

    def training_documents(self) -> list[Document]:
        return [document for source in self.sources for document in source.documents]

    def documents(self, split: str) -> list[Document]:
        """Return a split's documents. A model without heads has only examples, which are merged into documents."""
        documents = self.training_documents() if split == "train" else self.scored.get(split, [])
        return documents or merge_documents(self.splits.get(split, ()))


def name_files(options: DataOptions) -> dict[str, str]:
    """Return the source of each of the run's own splits."""
    files = dict(zip(SPLITS, (options.train_file, options.validation_file, options.test_file), strict=True))
    if options.dataset:
        if any(files.values()):
            raise InputError(
                "--dataset brings its own splits. Drop --validation_file and --test_file, or give the training data "
                "in --train_file."
            )
        files = {name: options.dataset if has_split(options.dataset, name) else None for name in files}
        if not files["train"]:
            raise InputError(f"The {options.dataset} set has no train split. Name another set, or give --train_file.")
    if options.select_on == "test" and not files["test"]:
        raise InputError("--select_on test needs a test split. Give --test_file, or select on validation.")
    if options.select_on == "test" and options.skip_test:
        raise InputError("--select_on test and --skip_test contradict each other. Drop one.")
    return {name: file for name, file in files.items() if file}


def among(documents: Iterable[Document], examples: Iterable[Document]) -> list[Document]:
    """Return the documents that have the text of one of the examples."""
    keys = {text_key(example.text) for example in examples}
    return [document for document in documents if text_key(document.text) in keys]


@dataclass
class Loader:
    """Reads a run's data. A model `with_heads` learns from documents, and any other from labelled aspects alone."""

    options: DataOptions
    with_heads: bool
    labeller: Labeller
    data: RunData = field(default_factory=RunData)

    def read_examples(self, reading: Reading) -> list[Document]:
        if self.with_heads and not reading.examples:
            return []
        if reading.has_rejected_words and not self.with_heads:
            reading.tell("the rejected words are left out, as the model has no tagging head to learn them")
        if not reading.examples:
            raise InputError(
                f"{reading.name} has opinions or topics, and no labelled aspect. To learn from it, add --model "
                "sir-onepass --select_on last, with --config_overrides topics=true or opinions=true."
            )
        return read_labelled(reading, self.labeller)

    def read_documents(self, reading: Reading) -> list[Document]:
        return self.labeller.documents(reading) if self.with_heads or self.options.negate else []

    def choose_classes(self, labels: Sequence[str], inherited: list[str] | None, name: str) -> None:
        """Set the run's classes. The `inherited` ones stay if they cover the labels."""
        covered = inherited is not None and set(labels) <= set(inherited)
        classes = self.options.labels or (inherited if covered else None) or order_classes(labels)
        if len(classes) < 2:
            found = f"every label is {classes[0]!r}" if classes else "nothing has a label"
            raise InputError(f"{name}: {found}. Add examples of another class.")
        self.labeller.classes = self.data.classes = classes

    def add_own(self, readings: Mapping[str, Reading], may_hold_out: bool) -> None:
        """Add the run's own splits. Without a validation file, some of the training texts may stand in."""
        splits, others = self.data.splits, self.data.others
        documents = {}
        for name, reading in readings.items():
            splits[name] = splits["train"] if name == "train" else self.read_examples(reading)
            others[name] = unlabelled(reading, splits[name])
            documents[name] = self.read_documents(reading)
        if self.options.corrections:
            documents["train"] = [document._replace(complete=frozenset()) for document in documents["train"]]
        self.data.scored = {name: with_all_topics(documents[name]) for name in documents if name != "train"}
        if "train" not in readings:
            return
        if may_hold_out and "validation" not in readings:
            share = CORRECTIONS_SHARE if self.options.corrections else VALIDATION_SHARE
            own = splits["train"]
            splits["train"], splits["validation"] = hold_out(own, share=share) if own else ([], [])
            others["train"], others["validation"] = follow_split(others["train"], splits, share)
            self.data.scored["validation"] = among(
                with_all_topics(documents["train"]), self.data.examples("validation")
            )
        kept = among(documents["train"], self.data.examples("train"))
        self.data.sources.append(Source(kept, is_named=self.options.dataset in named_sets.NAMES))

    def add_mix(self, sets: Sequence[MixedSet], scored: Iterable[str]) -> None:
        """Add the sets of `--mix`. A run with no validation texts of its own gets some of theirs."""
        data = self.data
        own = [example.text for name in data.splits if name != "train" for example in data.examples(name)]
        sources = mix_sources(sets, [*own, *scored])
        generator = random.Random(ORDER_SEED)
        data.sources += sources
        drawn = (document for source in sources for document in draw_documents(source, generator))
        data.splits["train"] += list_examples(drawn)
        has_own = self.options.dataset or self.options.train_file or self.options.validation_file
        if not has_own and (validation := mix_validation(sets)):
            data.scored["validation"] = validation
            data.splits["validation"] = list_examples(validation)

    def add_extra(self, scored: Iterable[str]) -> None:
        """Add the texts of `--extra_data` that are not `scored`, and that no split and no earlier source has."""
        splits, others = self.data.splits, self.data.others
        known = {loose_key(example.text) for name in splits for example in self.data.examples(name)}
        known.update(map(loose_key, scored))
        for source in self.options.extra_data or ():
            is_named = source in named_sets.NAMES
            reading = (
                named_sets.read_split(source, "train") if is_named else read_file(source, self.options.reading, "train")
            )
            labelled = self.read_examples(reading)
            new, repeated = divide(labelled, known, loose_key)
            rest = divide(unlabelled(reading, labelled), known, loose_key)[0]
            logger.info(
                "%s: %d examples added, %d left out as the run has their texts", source, len(new), len(repeated)
            )
            splits["train"] += new
            others["train"] = others.get("train", []) + rest
            self.data.sources.append(Source(among(self.read_documents(reading), new + rest), is_named=is_named))
            known |= {loose_key(example.text) for example in new + rest}


def load_data(
    options: DataOptions, inherited: list[str] | None = None, with_heads: bool = False, train: Reading | None = None
) -> RunData:
    """Read the data that `absc train` was asked for.

    `inherited` are the classes of the checkpoint that it starts from, and `train` is its file, if that has been read.
    """
    loader = Loader(options, with_heads, Labeller(options.labels, options.label_map, options.keep_conflict))
    data, files = loader.data, name_files(options)
    check_mix(options.mix or {}, options.mix_heads or {})
    # A run that skips its test must lose the same texts as the one that is scored.
    skipped = files.pop("test", None) if options.skip_test else None
    readings = {} if train is None else {"train": train}
    readings |= {name: read_source(options, file, name) for name, file in files.items() if name not in readings}
    is_needed = skipped and (options.extra_data or options.mix)
    unscored = [text.text for text in read_source(options, str(skipped), "test").texts] if is_needed else []
    sets = [read_set(name, weight, loader.labeller, options.reading) for name, weight in (options.mix or {}).items()]
    sets = limit_heads(sets, options.mix_heads or {})

    documents = [document for mixed in sets for document in mixed.splits.get("train", ())]
    if "train" in readings:
        data.splits["train"] = loader.read_examples(readings["train"])
        documents += loader.read_documents(readings["train"])
    labels = list_labels([*data.splits["train"], *documents])
    loader.choose_classes(labels, inherited, readings["train"].name if "train" in readings else "--mix")

    loader.add_own(readings, may_hold_out=options.select_on == "validation" or options.hold_out)
    loader.add_mix(sets, unscored)
    loader.add_extra(unscored)
    data.splits = {name: data.splits[name] for name in SPLITS if name in data.splits}
    return data
