"""Builds a new model with its processor."""

from __future__ import annotations

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from os import fspath
from typing import Any, Literal

import pandas
import torch
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel

from absc.data import named_sets
from absc.data.features import with_parses
from absc.data.flags import read_options
from absc.data.parsers import BLANK, DEFAULT_LANGUAGE, DEFAULT_PARSER, load_parser
from absc.data.readers import ReadOptions, read_file
from absc.data.readers.frames import naming_tables
from absc.models.checkpoint_code import names_our_pipeline
from absc.models.families import FAMILIES, Family, ModelOptions, find_family, find_model
from absc.models.heads import HEADS
from absc.models.loading import check_class, load_processor, loading
from absc.models.user_models import check_distances, check_tensors, find_processor, remember_code
from absc.models.word_vectors import load_vectors
from absc.utils.keywords import check_keywords, public
from absc.utils.types import Data, StrPath
from absc.utils.user_code import refuse_class
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.features_absc import LAYOUTS, LayoutName, name_vocabulary, relation_vocabulary
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.processing_absc import DEFAULT_LENGTH, AbscProcessor
from absc_preprocessing.trees_absc import named_paths
from modeling_sir_absc.loss_sir_absc import check_problem_type

logger = logging.getLogger(__name__)

NO_TREE = (
    "This model reads the dependency tree, so it needs a parser. Name one, as in --parser en_core_web_sm, or use a "
    "model without: the baseline, or the settings distance=surface,daa=none."
)


def vocabulary_layout(family: Family) -> LayoutName:
    """Return the layout of the vocabularies: relations and tags for a graph model, and paths for the others."""
    return "graph" if LAYOUTS[family.default_config().layout].is_graph else "g"


def collect_relations(layout: LayoutName, documents: Sequence[Document]) -> list[str]:
    """Return the vocabulary of `relation_ids` for these parsed training documents."""
    paths = (
        path
        for document in documents
        for aspect in document.aspects
        for path in named_paths(document.parse, document.parse.covering_all(aspect.spans))
    )
    return relation_vocabulary(layout, (name for document in documents for name in document.parse.relations), paths)


def has_supplied_parses(documents: Sequence[Document]) -> bool:
    supplied = documents[0].conllu is not None
    if odd := next((document for document in documents if (document.conllu is not None) != supplied), None):
        raise InputError(
            f"{odd.place}: this row {'has no' if supplied else 'has a'} parse, unlike the first. Two parsers' "
            "relations do not mix, so give a parse for every training row or for none."
        )
    return supplied


def uses_tree(family: Family, settings: Mapping[str, Any]) -> bool:
    config = family.default_config()
    vars(config).update({name: settings[name] for name in family.setting_names() if name in settings})
    return getattr(config, "uses_tree", LAYOUTS[config.layout].needs_parse)


def choose_parser(name: str | None, needs_tree: bool) -> Parser:
    """Load the named parser or, by default, the smallest English pipeline that the model needs."""
    parser = load_parser(name or (DEFAULT_PARSER if needs_tree else BLANK + DEFAULT_LANGUAGE))
    if needs_tree and not parser.has_tree:
        raise InputError(NO_TREE)
    return parser


def read_training_data(data: Data | Sequence[Mapping[str, Any]], options: ReadOptions) -> list[Document]:
    """Return the training examples of a named set, a file, or rows in memory."""
    if isinstance(data, str) and data in named_sets.NAMES:
        return named_sets.read_split(data, "train").examples
    with naming_tables() as name_of:
        name = name_of(pandas.DataFrame(data) if isinstance(data, list | tuple) else data, "train_data")
        return read_file(name, options, "train").examples


def vocabularies(family: Family, documents: Sequence[Document]) -> dict[str, list[str]]:
    """Return the config's `relations` for this training data, and its `tags` if it has any."""
    layout = vocabulary_layout(family)
    fields = {"relations": collect_relations(layout, documents)}
    if LAYOUTS[layout].is_graph:
        fields["tags"] = name_vocabulary(tag for document in documents for tag in document.parse.tags)
    return fields


@public()
def from_backbone(
    backbone: StrPath,
    model: str = "sir",
    labels: Sequence[str] | None = None,
    parser: str | None = None,
    *,
    processor: str | None = None,
    train_data: Data | Sequence[Mapping[str, Any]] | None = None,
    problem_type: Literal["single_label_classification", "multi_label_classification", "regression"] | None = None,
    revision: str | None = None,
    attn_implementation: Literal["eager", "sdpa"] | None = None,
    text_column: str | None = None,
    aspect_column: str | None = None,
    label_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_bad_rows: bool | None = None,
    **settings: Any,
) -> tuple[PreTrainedModel, AbscProcessor]:
    """Build a new model and its processor from a pretrained encoder, to train with a trainer or a loop of your own.

    Args:
        backbone: The Hub name or the folder of a pretrained encoder.
        model: `"sir"`, `"baseline"`, `"sir-onepass"`, `"textgt"`, or a class of your own as `"module:Class"`.
        labels: The classes, in order. The default is negative, neutral and positive, or one `score` for regression.
        parser: A spaCy pipeline's name or folder. The default is en_core_web_sm, if the model reads the tree.
        processor: A subclass of `AbscProcessor`, as `"module:Class"`.
        train_data: A named set, a path, a pandas DataFrame, a `datasets.Dataset`, a `datasets.DatasetDict` or a list
            of rows. The model gets ids for the two-step dependency paths from its aspects, as in `absc.train`.
        problem_type: The kind of labels, as in a stock classifier.
        revision: The branch, tag or commit of the backbone and its tokenizer on the Hub.
        attn_implementation: `"eager"` lets the model return its attention weights. The default is `"sdpa"`.
        text_column: The column of texts in `train_data`. The default is the one with a usual name.
        aspect_column: The column of aspects. The default is the one with a usual name.
        label_column: The column of labels, if there is one. The default is the one with a usual name.
        format: The format of a file. By default it is detected from the content.
        encoding: The encoding of a text file that is not UTF-8.
        sheet: The sheet of a workbook that has texts on several.
        skip_bad_rows: Leave bad rows out with a warning, and do not raise an error.
        **settings: The model's settings, such as `vdc="increasing"` or `tagger=True`.

    Returns:
        The model, in evaluation mode, and its processor.

    Raises:
        InputError: An argument or the data is wrong, or the backbone does not suit the model.

    Examples:
        >>> model, processor = absc.from_backbone("FacebookAI/roberta-base", "sir", train_data="laptop14")
        >>> model(**processor("Great screen, flimsy keys.", "keys", return_tensors="pt")).logits
    """
    for name, value in (("--model", model), ("--processor", processor)):
        with located(name):
            refuse_class(value)
    if model not in FAMILIES and ":" not in str(model):
        raise InputError(f"model={model!r} is not valid. Use one of {', '.join(FAMILIES)}, or module:Class.")
    family = find_model(model)
    own = [name for name in inspect.signature(from_backbone).parameters if name != "settings"]
    advice = f"The {model} model's settings are {', '.join(family.setting_names())}."
    check_keywords(settings, [*family.setting_names(), *own], "from_backbone", advice)
    loaded = choose_parser(parser, uses_tree(family, settings))
    fields = {**family.fields, **settings, "problem_type": problem_type and check_problem_type(problem_type)}
    if labels is not None or problem_type == "regression":
        fields["id2label"] = dict(enumerate(labels or ["score"]))
    supplied = False
    if train_data is None:
        layout = vocabulary_layout(family)
        fields["relations"] = relation_vocabulary(layout, loaded.relations)
        if LAYOUTS[layout].is_graph:
            fields["tags"] = name_vocabulary(loaded.tags)
    else:
        columns = {"text_column": text_column, "aspect_column": aspect_column, "label_column": label_column}
        files = {"format": format, "encoding": encoding, "sheet": sheet, "skip_bad_rows": skip_bad_rows}
        if not (examples := read_training_data(train_data, read_options({**columns, **files}))):
            raise InputError("train_data has no aspect. Give rows with a text and an aspect each.")
        supplied = has_supplied_parses(examples)
        fields |= vocabularies(family, with_parses(examples, loaded))
    source, options = fspath(backbone), {"revision": revision, "attn_implementation": attn_implementation}
    fields |= {name: value for name, value in options.items() if value is not None}
    with loading(source):
        built = family.model_class.from_backbone(source, **fields)
        tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
    check_tensors(built)
    fitting = fitting_processor(built.config, tokenizer, loaded, supplied=supplied, processor=processor)
    remember_code(built, fitting)
    return built, fitting


def fitting_processor(
    config: Any,
    tokenizer: Any,
    parser: Parser,
    max_length: int | None = None,
    supplied: bool = False,
    processor: str | None = None,
) -> AbscProcessor:
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):  # or Trainer does it, with a warning
        setattr(config, name, getattr(tokenizer, name))
    limit = config.max_pieces
    length = max_length or limit or DEFAULT_LENGTH
    if limit is not None and length > limit:
        raise InputError(f"--max_length {length} is more than the backbone takes. Use {limit} or less.")
    tags = getattr(config, "tags", None)
    built = find_processor(processor)(tokenizer, parser, config.layout, length, config.relations, tags, supplied)
    check_distances(built, config)
    return built


def read_start(backbone: str | None) -> dict[str, Any] | None:
    """Return the config of `--backbone`, if that is one of our checkpoints."""
    if backbone is None:
        return None
    with loading(backbone):
        config = PreTrainedConfig.get_config_dict(backbone)[0]
    if find_family(config) is None and not names_our_pipeline(config):
        return None
    return {**config, "id2label": dict(sorted((int(index), name) for index, name in config["id2label"].items()))}


def resize_classifiers(model: PreTrainedModel, more_classes: int) -> None:
    """Give the model, and each of its heads, a new last layer."""
    for owner in (model, *(getattr(model, head.name, None) for head in HEADS)):
        if owner is not None and (old := getattr(owner, "classifier", None)) is not None:
            owner.classifier = torch.nn.Linear(old.in_features, old.out_features + more_classes)


def continued_model(
    family: Family, source: str, start: dict[str, Any], settings: dict[str, Any], classes: Sequence[str]
) -> PreTrainedModel:
    """Load a checkpoint's model with its vocabularies, and with a new classifier if the classes are others."""
    if start.get("problem_type") not in (None, "single_label_classification"):
        raise InputError(
            f"{source} is a model for {start['problem_type']}, and `absc train` teaches one class for each aspect. "
            "Train it with absc.AbscTrainer."
        )
    model, report = family.model_class.from_pretrained(
        source, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True, **settings
    )
    check_class(source, start, model, report["unexpected_keys"])
    is_subclass = family.name not in FAMILIES and start.get("architectures") != [type(model).__name__]
    if is_subclass and report["missing_keys"]:
        logger.info("%s lacks weights such as %s, which start anew", source, min(report["missing_keys"]))
        new = family.model_class(model.config).state_dict()  # transformers leaves a bare parameter uninitialised
        model.load_state_dict({name: new[name] for name in report["missing_keys"]}, strict=False)
    changed = [*report["unexpected_keys"], *(() if is_subclass else report["missing_keys"])]
    heads = tuple(f"{head.name}." for head in HEADS if any(other.name in settings for other in HEADS))
    if report["mismatched_keys"] or not all(key.startswith(heads) for key in changed):
        raise InputError(
            f"The weights of {source} do not fit the model. Drop the --config_overrides that add, remove or resize "
            "layers, or start from a plain backbone."
        )
    if list(classes) != list(start["id2label"].values()):
        logger.info("The classes differ from those of %s, so the classifier starts anew", source)
        model.config.id2label = dict(enumerate(classes))
        model.config.label2id = {name: index for index, name in enumerate(classes)}
        resize_classifiers(model, len(classes) - len(start["id2label"]))
    return model


def build(
    options: ModelOptions,
    start: dict[str, Any] | None,
    settings: dict[str, Any],
    classes: Sequence[str],
    parser: Parser,
    documents: Sequence[Document],
) -> tuple[PreTrainedModel, AbscProcessor]:
    """Build the model that the flags ask for. A new one gets its vocabularies from the parsed training documents."""
    supplied, length = has_supplied_parses(documents), options.max_length
    family = find_model(str(options.model))
    fields = {**family.fields, **settings, "id2label": dict(enumerate(classes))}
    fields |= vocabularies(family, documents)

    source = str(options.vectors or options.backbone)
    with loading(source):
        if start is not None:
            model = continued_model(family, source, start, settings, classes)
            inherited = load_processor(source, options.processor)
            inherited.warn_of_other_parser(documents)
            tokenizer, length = inherited.tokenizer, length or inherited.max_length
            model.config.relations = inherited.relations
        elif options.vectors:
            words = {word for document in documents for word in document.parse.words}
            tokenizer, table = load_vectors(source, words, options.extra_words)
            model = family.model_class.from_vectors(torch.from_numpy(table), **fields)
        else:
            model = family.model_class.from_backbone(source, **fields)
            tokenizer = AutoTokenizer.from_pretrained(source)
    check_tensors(model)
    for name in sorted(settings.keys() & model.config.unused_settings()):
        # Not an error: an ablation of a recipe leaves some of the recipe's settings unused.
        warnings.warn(f"--config_overrides: {name} has no effect with the other settings.", stacklevel=1)
    return model, fitting_processor(model.config, tokenizer, parser, length, supplied, options.processor)
