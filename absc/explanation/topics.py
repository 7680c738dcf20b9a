"""What the name of a topic attends to."""

from contextlib import ExitStack
from typing import Any

import torch
from numpy.typing import NDArray

from absc_preprocessing.layouts_absc import Query
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.queries_absc import make_arranger
from absc_preprocessing.topics_absc import lay_out_questions
from modeling_sir_absc.names_sir_absc import name_weights


@torch.no_grad()
def read_name_attention(pipe: AbscPipeline, passage: Query, window: range, topic: str) -> NDArray:
    """The (layers, tokens + 1) weights, as the mean over heads and the name's pieces. The last is the name's own."""
    arrange = make_arranger(pipe.processor, [passage], [topic])
    tile = arrange.tile(passage, window)
    question = lay_out_questions([(topic, tile.locate(passage.parse.covering(passage.spans[0])))], arrange.pieces)
    layers = []

    def record(layer: Any, inputs: tuple[Any, ...]) -> None:
        states, _, _, pieces, names = inputs
        weights = name_weights(layer.attention.self, pieces, states, names)[0].float().mean((0, 1))
        by_token = weights.new_zeros(len(tile.input_ids) + 1)
        by_token[names.rows] = weights[: len(names.rows)]
        by_token[-1] = weights[len(names.rows) :].sum()
        layers.append(by_token)

    sentences = pipe.model.encode(torch.tensor([tile.input_ids], device=pipe.device))
    inputs = {name: torch.tensor([values], device=pipe.device) for name, values in question.items()}
    with ExitStack() as hooks:
        for layer in pipe.model.base_model.layers:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        pipe.model.ask_topics(sentences, torch.tensor([0], device=pipe.device), **inputs)
    return torch.stack(layers).cpu().numpy()
