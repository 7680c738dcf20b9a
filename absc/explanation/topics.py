"""Extracts the attention of a topic's name to the words of a text."""

from contextlib import ExitStack
from typing import Any

import torch
from numpy.typing import NDArray

from absc_preprocessing.features_absc import FeatureBuilder
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.text_absc import Span
from absc_preprocessing.topics_absc import TopicDecoder
from modeling_sir_absc.names_sir_absc import name_weights


@torch.no_grad()
def read_match_attention(
    pipe: AbscPipeline, builder: FeatureBuilder, words: range, passage: Span, topic: str
) -> NDArray:
    """Return the bi-encoder's (1, tokens) weights, with which the encoded name reads the last layer."""
    window = builder.window(words)
    decoder = TopicDecoder(pipe.model, pipe.processor, pipe.device, batch_size=1)
    tokens = decoder.encode_ids([window.input_ids]).states[-1]
    is_read = torch.zeros(1, 1, len(tokens), dtype=torch.bool, device=tokens.device)
    is_read[..., slice(*window.locate(builder.parse.covering(passage)))] = True
    weights = pipe.model.topics.attend(tokens[None], decoder.embed_names([topic], builder)[None], is_read)
    return weights[0].float().cpu().numpy()


@torch.no_grad()
def read_name_attention(
    pipe: AbscPipeline, builder: FeatureBuilder, words: range, passage: Span, topic: str
) -> NDArray:
    """Return the cross-attention head's (layers, tokens + 1) weights, of which the last is the name's own.

    They are the mean over attention heads and over the name's subwords.
    """
    window = builder.window(words)
    question = builder.topic_inputs([(topic, window.locate(builder.parse.covering(passage)))])
    layers = []

    def record(layer: Any, inputs: tuple[Any, ...]) -> None:
        states, _, _, subwords, names = inputs
        weights = name_weights(layer.attention.self, subwords, states, names)[0].float().mean((0, 1))
        by_token = weights.new_zeros(len(window.input_ids) + 1)
        by_token[names.rows] = weights[: len(names.rows)]
        by_token[-1] = weights[len(names.rows) :].sum()
        layers.append(by_token)

    sentences = pipe.model.encode(torch.tensor([window.input_ids], device=pipe.device))
    inputs = {name: torch.tensor([values], device=pipe.device) for name, values in question.items()}
    with ExitStack() as hooks:
        for layer in pipe.model.base_model.layers:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        pipe.model.ask_topics(sentences, torch.tensor([0], device=pipe.device), **inputs)
    return torch.stack(layers).cpu().numpy()
