"""Builds a new model with its processor."""

import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedModel

from absc.loading import loading
from absc.overrides import idle_settings
from absc.vectors import load_vectors
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.layouts_absc import Layout, name_vocabulary, relation_vocabulary
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.processing_absc import DEFAULT_LENGTH, AbscProcessor
from absc_preprocessing.readers import Example
from absc_preprocessing.trees_absc import Parse, walk_tree
from modeling_sir_absc import SirAbscForSequenceClassification, SirOnePassForSequenceClassification
from modeling_textgt import TextGtForSequenceClassification

# The parameters that come from the backbone. All others are new.
PRETRAINED = {
    **dict.fromkeys(
        ("sir-absc", "sir-onepass"), r"sir\.(embeddings|encoder)\.(?!g_embedding|.*\.(relation|radius_\w+)\.)"
    ),
    "textgt": r"textgt\.encoder\.backbone\.",
}


def collect_relations(layout: Layout, examples: Sequence[Example], parses: Sequence[Parse]) -> list[str]:
    """The vocabulary of `relation_ids` for this training data."""
    paths = (
        path
        for example, parse in zip(examples, parses, strict=True)
        for path in walk_tree(parse.heads, parse.relations, parse.covering_all(example.spans))[1]
    )
    return relation_vocabulary(layout, (relation for parse in parses for relation in parse.relations), paths)


def has_supplied_parses(examples: Sequence[Example]) -> bool:
    supplied = examples[0].parse is not None
    if odd := next((example for example in examples if (example.parse is not None) != supplied), None):
        raise InputError(
            f"{odd.place}: this row {'has no' if supplied else 'has a'} parse, unlike the first. Two parsers' "
            "relations do not mix, so give a parse for every training row or for none."
        )
    return supplied


def build(
    options: Namespace,
    settings: dict[str, Any],
    classes: Sequence[str],
    parser: Parser,
    examples: Sequence[Example],
    parses: Sequence[Parse],
) -> tuple[PreTrainedModel, AbscProcessor]:
    """The model that the flags ask for, with vocabularies from the training examples and their parses."""
    supplied = has_supplied_parses(examples)
    fields = {**settings, "id2label": dict(enumerate(classes))}
    fields["relations"] = collect_relations("graph" if options.model == "textgt" else "g", examples, parses)
    if options.model == "textgt":
        fields["tags"] = name_vocabulary(tag for parse in parses for tag in parse.tags)

    model: PreTrainedModel
    source = options.vectors or options.backbone
    with loading(source):
        if options.vectors:
            words = {word for parse in parses for word in parse.words}
            tokenizer, table = load_vectors(source, words, options.extra_words)
            model = TextGtForSequenceClassification.from_vectors(torch.from_numpy(table), **fields)
        else:
            if options.model == "textgt":
                model = TextGtForSequenceClassification.from_backbone(source, **fields)
            elif options.model == "sir-onepass":
                model = SirOnePassForSequenceClassification.from_backbone(source, **fields)
            else:
                model = SirAbscForSequenceClassification.from_backbone(source, kind=options.model, **fields)
            tokenizer = AutoTokenizer.from_pretrained(source)
    for name in sorted(settings.keys() & idle_settings(model.config)):
        # Not an error: an ablation of a recipe leaves some of the recipe's settings idle.
        warnings.warn(f"--config_overrides: {name} has no effect with the other settings.", stacklevel=1)
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):  # or Trainer does it, with a warning
        setattr(model.config, name, getattr(tokenizer, name))

    limit = model.config.max_pieces
    length = options.max_length or limit or DEFAULT_LENGTH
    if limit is not None and length > limit:
        raise InputError(f"--max_length {length} is more than {source} takes. Use {limit} or less.")
    layout = model.config.layout
    return model, AbscProcessor(tokenizer, parser, layout, length, fields["relations"], fields.get("tags"), supplied)
