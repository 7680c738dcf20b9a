"""Extracts a model's attention for one aspect or topic, summed by word and averaged over the attention heads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from absc.data.parsers import with_tree
from absc.explanation.topics import read_match_attention, read_name_attention
from absc.utils.figures import visible
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import LAYOUTS
from absc_preprocessing.pipeline_absc import AbscPipeline, Prediction
from absc_preprocessing.requests_absc import Defaults, request_to_document
from absc_preprocessing.text_absc import Span
from absc_preprocessing.trees_absc import Parse, surface_offsets, walk_tree

MAX_WORDS = 60
REST = "rest"  # the column of all tokens that have none of their own


class Word(NamedTuple):
    text: str
    head: int | None  # among the words that are shown
    relation: str
    distance: int


class View(NamedTuple):
    name: str
    prediction: Prediction
    words: list[Word]
    notes: list[str]
    reader: str = ""  # whose attention it is
    extras: tuple[str, ...] = ()  # the columns after the words
    attention: NDArray | None = None  # (layers, words + extras)
    radii: NDArray | None = None  # (layers, k + 1)
    pairs: NDArray | None = None  # (words, words + extras), in one layer
    layer: int = 0
    subwords: tuple[int, ...] = ()  # how many tokens each word's weight sums
    is_layered: bool = True  # or else `attention` has one row, which is a head's own


def choose_words(window: range, centre: int) -> range:
    start = max(window.start, min(centre - MAX_WORDS // 2, window.stop - MAX_WORDS))
    return range(start, min(start + MAX_WORDS, window.stop))


def describe_words(
    parse: Parse, spans: Sequence[Span], shown: range, config: Any, own_distances: list[int] | None
) -> tuple[list[Word], list[str]]:
    aspect = parse.covering_all(spans)
    if own_distances is not None:
        distances, notes = own_distances, ["Distances are those of the checkpoint's own processor."]
    elif getattr(config, "distance", None) == "surface" or not any(parse.relations):
        distances, notes = list(map(abs, surface_offsets(len(parse.words), aspect))), ["Distances count words."]
    else:
        distances, notes = walk_tree(parse.heads, parse.relations, aspect)[0], []
        if len({parse.sentences[word] for word in shown}) > 1:
            unused = " TextGT's graph does not join them." if LAYOUTS[config.layout].is_graph else ""
            notes.append(f"The heads of two sentences count as two hops apart.{unused}")
    if len(shown) < len(parse.words):
        notes.append(f"Shown: words {shown.start + 1} to {shown.stop} of {len(parse.words)}.")
    heads = {word: parse.heads[word] - shown.start for word in shown if parse.heads[word] in shown}
    return [Word(parse.words[w], heads.get(w), parse.relations[w], distances[w]) for w in shown], notes


@contextmanager
def eager_attention(config: Any) -> Iterator[None]:
    before, config._attn_implementation = config._attn_implementation, "eager"
    try:
        yield
    finally:
        config._attn_implementation = before


def by_layer(tensors: Any) -> NDArray:
    return torch.stack(tensors)[:, 0].float().cpu().numpy()


def run_model(pipe: AbscPipeline, features: dict[str, list[int]]) -> tuple[str, NDArray | None, NDArray | None]:
    """Return the name of the token that attends, its attention weights, and Auto-VDC's weights.

    The attention weights are (layers, tokens), or (layers, tokens, tokens) for TextGT.
    """
    model, batch = pipe.model, {k: v.to(pipe.device) for k, v in pipe.processor.collate([features]).items()}
    layout = LAYOUTS[model.config.layout]
    with torch.no_grad():
        if layout.is_graph:
            layers = model(**batch, output_attentions=True, return_dict=True).attentions
            return "the aspect", by_layer(layers).mean(1) if layers else None, None
        if not layout.needs_parse:
            stock = getattr(model.base_model, "backbone", None)  # of another family, with a config of its own
            with eager_attention(model.config if stock is None else stock.config):
                layers = model(**batch, output_attentions=True, return_dict=True).attentions
            return "[s]", by_layer([layer[:, :, 0] for layer in layers]).mean(1), None
        outputs = model(**batch, output_g_attentions=True, return_dict=True)
    reader = "[g]" if layout.has_g_tokens or layout.is_staged else "the repeated aspect"
    weights = by_layer(outputs.g_attentions).mean(1) if outputs.g_attentions else None
    return reader, weights, by_layer(outputs.vdc_weights) if outputs.vdc_weights else None


def describe_findings(prediction: Prediction) -> list[str]:
    """Return the captions about a topic's passage, or about an aspect's opinions."""
    if "topic" in prediction:
        return [f"The name reads the passage in bold. It is mentioned with probability {prediction['mentioned']:.2f}."]
    return [
        f'{"Request" if opinion.get("request") else "Opinion"}: "{visible(opinion["text"])}" is '
        f"{visible(opinion['label'])} ({opinion['score']:.2f})."
        for opinion in prediction.get("opinions", ())
    ]


def read_attention(pipe: AbscPipeline, name: str, request: dict[str, Any], layer: int | None) -> View:
    """Run a request for one aspect or one topic, and collect everything that its picture shows."""
    processor = pipe.processor
    layout = LAYOUTS[processor.layout]
    [prediction] = pipe(request)
    [document] = pipe.preprocess([request_to_document(request, Defaults())])
    [builder] = processor.feature_builders([document])
    spans = document.aspects[0].spans if document.aspects else ((prediction["start"], prediction["end"]),)
    row = builder.aspect_row(spans)
    shown = choose_words(row.words, document.parse.covering(spans[0]).start)
    own = builder.own_distances(document.parse.covering_all(spans)) if processor.has_own_distances else None
    words, notes = describe_words(with_tree(document, processor.parser).parse, spans, shown, pipe.model.config, own)
    view = View(name, prediction, words, [*describe_findings(prediction), *notes])
    if document.aspects:
        reader, weights, radii = run_model(pipe, row.features)
    else:
        view = view._replace(is_layered=pipe.model.config.topic_head == "cross_attention")
        read = read_name_attention if view.is_layered else read_match_attention
        reader, weights, radii = "the name", read(pipe, builder, row.words, spans[0], document.topics[0].query), None
    if weights is None:
        return view._replace(notes=[*view.notes, "This model has no [g] or word attention to draw."])

    special = {} if layout.is_graph else {0: "[s]"}
    if layout.has_g_tokens:
        special[1] = "[g]"
    elif layout.is_staged and view.is_layered:
        special[weights.shape[-1] - 1] = "[g]" if document.aspects else "name"
    first = len(builder.surround(spans)[0])
    owners = enumerate((word for word in row.words for _ in range(builder.sizes[word])), first)
    columns = {token: word - shown.start for token, word in owners if word in shown}
    columns |= {token: column for column, token in enumerate(special, len(shown))}
    extras = (*special.values(), REST)
    belongs = np.eye(len(shown) + len(extras))[[columns.get(token, -1) for token in range(weights.shape[-1])]]
    if not (weights @ belongs)[..., -1].any():
        extras, belongs = extras[:-1], belongs[:, :-1]
    view = view._replace(reader=reader, extras=extras, subwords=tuple(builder.sizes[word] for word in shown))
    if weights.ndim == 2:
        return view._replace(attention=weights @ belongs, radii=radii)

    layer = layer or (len(weights) + 1) // 2
    if layer > len(weights):
        raise InputError(f"{name} has {len(weights)} Transformer layers, and no layer {layer}. Choose one of those.")
    senders = belongs[:, : len(shown)].T
    pairs = senders / senders.sum(1, keepdims=True) @ weights @ belongs  # a word's subwords send their mean
    attention = pairs[:, [word.distance == 0 for word in view.words]].mean(1)
    return view._replace(attention=attention, pairs=pairs[layer - 1], layer=layer)
