"""Makes a run's model, its processor and its rows of features from its config."""

import hashlib
import json
import logging
import random
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from datasets import Dataset
from transformers import set_seed

from absc.data.epochs import draw_epoch
from absc.data.features import featurize, with_parses
from absc.data.languages import TextSample, choose_languages, model_languages, warn_before_training
from absc.data.mixing import Source, draw_documents
from absc.data.negating import add_negated
from absc.data.readers import Reading
from absc.data.readers.examples import describe_example, label_of, list_examples
from absc.data.run_data import RunData, load_data
from absc.data.splits import Splits
from absc.models.building import NO_TREE, build, choose_parser, uses_tree
from absc.models.families import find_model
from absc.models.heads import HEADS, OPINIONS_HEAD, REQUESTS_HEAD, TAGGER_HEAD, TOPICS_HEAD, Head, heads_in
from absc.models.loading import load_processor
from absc.models.settings import read_settings
from absc.training.config import TrainConfig
from absc.training.correcting import add_own_answers, choose_other_texts
from absc_preprocessing.document_absc import Document, describe_document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import LAYOUTS
from absc_preprocessing.parsing_absc import UNCLEANED_VERSION
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import PARSER_VERSION, AbscProcessor

logger = logging.getLogger(__name__)


class Origin(NamedTuple):
    """Holds what has been read to complete a run's config."""

    config: dict[str, Any] | None  # of the checkpoint that the run starts from
    train: Reading | None = None


class Prepared(NamedTuple):
    model: Any
    processor: AbscProcessor
    data: RunData
    rows: dict[str, Dataset]  # of the training split, and one for each example of the other splits
    digest: str
    reports: Mapping[str, Callable[[AbscPipeline], object]]  # for the record, each made from the saved model
    facts: Mapping[str, Any] = {}  # for the record and the cards
    make_head_rows: Callable[[], Dataset | None] = lambda: None  # to evaluate on in training, with the heads' targets


def report_splits(splits: Splits, classes: Sequence[str]) -> None:
    for name, documents in splits.items():
        examples = list_examples(documents)
        counts = Counter(map(label_of, examples))
        logger.info(
            "%s: %d examples in %d texts; %s; %d with several sentences",
            name,
            len(examples),
            len({document.text for document in documents}),
            ", ".join(f"{counts[label]} {label}" for label in classes),
            sum(len(set(example.parse.sentences)) > 1 for example in examples),
        )


def report_windows(splits: Splits, processor: AbscProcessor) -> None:
    """Log how many examples are cut. A text with fewer bytes than the model takes subwords is not looked at."""
    for name, documents in splits.items():
        long = [document for document in documents if len(document.text.encode()) > processor.max_length]
        cut = sum(
            len(builder.words_around(aspect.spans)) < len(builder.sizes)
            for builder, document in zip(processor.feature_builders(long), long, strict=True)
            for aspect in document.aspects
            if aspect.label
        )
        if cut:
            logger.info("%s: %d examples are cut to a window of %d subwords", name, cut, processor.max_length)


def count_marks(document: Document, head: Head) -> int:
    """Count what the head can learn from in a document."""
    if head == REQUESTS_HEAD:
        return sum(bool(opinion.request) for opinion in document.opinions)
    on_opinions = sum(len(opinion.topics) for opinion in document.opinions) if head == TOPICS_HEAD else 0
    return len(getattr(document, head.layer)) or on_opinions


def check_heads(heads: Sequence[Head], inherited: Sequence[Head], data: RunData) -> None:
    """Refuse a new head that has nothing to learn from, and tell of a layer that no head learns."""
    documents = data.training_documents()
    counts = {head.name: sum(count_marks(doc, head) for doc in documents if doc.can_teach(head.name)) for head in HEADS}
    is_limited = any(document.teaches is not None for document in documents)
    learned = []
    for head in HEADS:
        count = counts[head.name]
        if head in heads and count:
            learned.append(f"{count} {head.layer}")
        elif head in heads and head not in inherited and not (head == TAGGER_HEAD and OPINIONS_HEAD in heads):
            raise InputError(
                f"The training data has no {head.layer} for the {head.name} head. Add some, or drop {head.name}=true."
                + " --mix_heads must name the head for a set that has them." * is_limited
            )
        elif count and head != TAGGER_HEAD:
            logger.info("%d %s are left out. --config_overrides %s=true learns them", count, head.layer, head.name)
    if learned:
        logger.info("The heads learn from %d texts, with %s", len(documents), ", ".join(learned))
    if not learned and not data.splits["train"]:
        raise InputError("The training data has no aspect. To learn its topics, add --config_overrides topics=true.")
    if not data.splits["train"] and not inherited:
        warnings.warn("No aspect in the data has a label, so ask this model about topics alone.", stacklevel=1)


def group_by_text(examples: Sequence[Document]) -> list[Document]:
    """Return a document for each distinct text, with the aspects of all its examples, repeats included."""
    aspects: dict[tuple[str, str | None], list[Document]] = {}
    for example in examples:
        aspects.setdefault((example.text, example.conllu), []).append(example)
    return [same[0]._replace(aspects=tuple(example.aspects[0] for example in same)) for same in aspects.values()]


def digest_data(data: RunData, heads: Sequence[Head]) -> str:
    """Return a digest of the training and validation data, as far as a model with these heads learns from it."""
    splits = {name: data.examples(name) if heads else data.splits[name] for name in data.splits if name != "test"}
    rows = {name: list(map(describe_example, examples)) for name, examples in splits.items()}
    if heads and list(heads) != [TAGGER_HEAD]:
        rows["documents"] = list(map(describe_document, data.training_documents()))
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def sample_texts(data: RunData) -> TextSample:
    """Return a sample of the training texts, in which a set counts by its weight."""
    generator = random.Random(0)
    drawn = [document.text for source in data.sources for document in draw_documents(source, generator)]
    in_sources = {document.text for document in data.training_documents()}
    others = dict.fromkeys(example.text for example in data.splits["train"] if example.text not in in_sources)
    return TextSample([*drawn, *others])


def brings_parses(data: RunData) -> bool:
    return any(document.conllu is not None for document in (*data.splits["train"], *data.training_documents()))


def prepare(config: TrainConfig, origin: Origin, seed: int, begun_format: int | None = None) -> Prepared:
    """Prepare all that training needs. A resumed run keeps the preprocessing of its processor's `begun_format`."""
    start = origin.config
    settings = read_settings(str(config.model), config.config_overrides)
    heads = heads_in({**(start or {}), **settings})
    data = load_data(config, None if start is None else list(start["id2label"].values()), bool(heads), origin.train)
    digest = digest_data(data, heads)  # before the model's own answers, which another processor may round otherwise
    sample = sample_texts(data)  # before negated copies, and the English texts that hold a corrected model in place
    is_parsed = brings_parses(data)
    if config.negate:
        add_negated(data, config.negate, config.num_proc)
    reports = {}
    if config.corrections:
        watched, kept = choose_other_texts(config, data)
        digest = hashlib.sha256(json.dumps([digest, *(document.text for document in kept)]).encode()).hexdigest()
        data, correction = add_own_answers(config, data, watched, kept)
        reports["corrections"] = correction.compare
    if heads:
        check_heads(heads, heads_in(start or {}), data)
    family = find_model(str(config.model))
    needs_tree = uses_tree(family, {**(start or {}), **settings})
    inherited = None if start is None else load_processor(str(config.backbone), config.processor)
    if inherited is None or config.parser:
        parser = choose_parser(config.parser, needs_tree or begun_format in (UNCLEANED_VERSION, PARSER_VERSION))
    else:
        parser = inherited.parser
        if needs_tree and not parser.has_tree:
            raise InputError(NO_TREE)
    if begun_format is not None:
        parser = parser.in_format(begun_format)
    parser_language = None if is_parsed else parser.nlp.lang
    warn_before_training(sample, parser_language, config.backbone)

    num_proc = config.num_proc
    with_tags = LAYOUTS[family.default_config().layout].is_graph or config.processor is not None
    parse = partial(with_parses, parser=parser, num_proc=num_proc, with_tags=with_tags)
    scored = {name: parse(some) for name, some in data.splits.items() if name != "train" and some}
    sources = data.sources if heads else [Source(group_by_text(data.splits["train"]))]
    train = draw_epoch(sources, parser, TOPICS_HEAD in heads, config.join or 1, num_proc, with_tags)
    if not train:
        raise InputError("No training example is left. Give data with labelled aspects, apart from the scored texts.")
    report_splits({"train": train, **scored}, data.classes)

    set_seed(seed)
    model, processor = build(config, start, settings, data.classes, parser, train)
    earlier = [] if inherited is None else model_languages(inherited)
    processor.languages = choose_languages(sample, parser_language, config.backbone, earlier)
    names = [head.name for head in heads]
    rows = {"train": featurize(train, processor, data.classes, names, num_proc)}
    rows |= {name: featurize(examples, processor, data.classes, num_proc=num_proc) for name, examples in scored.items()}
    report_windows({"train": train, **scored}, processor)
    logger.info("%s trainable parameters", f"{model.num_parameters(only_trainable=True):,}")

    def make_head_rows() -> Dataset | None:
        documents = data.scored.get("test" if config.select_on == "test" else "validation")
        return featurize(parse(documents), processor, data.classes, names, num_proc) if heads and documents else None

    return Prepared(model, processor, data, rows, digest, reports, make_head_rows=make_head_rows)
