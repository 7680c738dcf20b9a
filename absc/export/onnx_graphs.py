"""Converts a model to ONNX graphs, in float32 or int8."""

import copy
import logging
import operator
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxscript import opset20 as op
from torch import Tensor, nn

from absc.export.quantizing import quantize
from absc.models.heads import ASK_TOPICS, CLASSIFY, Stage, second_stages
from absc.models.onnx_model import GRAPH_INPUT_NAMES, SENTENCES_GRAPH, WHOLE_GRAPH, stage_inputs
from absc_preprocessing.features_absc import LAYOUTS
from modeling_sir_absc.onepass_encoder_sir_absc import Sentences

OPSET = 20  # which has GELU as one operator. The fused attention and layer norm of ONNX Runtime gain nothing on a CPU
LARGEST_FILE = 2**31 - 2**26  # protobuf's limit, less room for the nodes
# Of the inputs that also have fixed sizes: the depth and width of the states, and the columns of a pair or a passage.
FREE_SIZES: dict[str, Sequence[int]] = {
    "states": [1],
    "opinion_pairs": [0],
    "topic_passages": [0, 1],
    "topic_states": [0, 1],
}

Inputs = Mapping[str, Tensor]


class Exportable(nn.Module):
    """Wraps a function of a model and named tensors as a module with positional inputs, for the exporter."""

    def __init__(self, model: nn.Module, function: Callable[..., Tensor], names: list[str]) -> None:
        super().__init__()
        self.model, self.function, self.names = model, function, names

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.function(self.model, **dict(zip(self.names, tensors, strict=True)))


class OnnxLstm(nn.Module):
    """Runs a one-layer, batch-first BiLSTM as ONNX's own operator. The exporter would fix nn.LSTM to one length."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.size = lstm.hidden_size

        def stacked(name: str) -> Tensor:
            """Stack both directions' weights, with the gates in ONNX's order: input, output, forget, cell."""
            directions = torch.stack([getattr(lstm, f"{name}_l0{suffix}") for suffix in ("", "_reverse")])
            return directions.unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

        biases = torch.cat([stacked("bias_ih"), stacked("bias_hh")], 1)
        self.weights = nn.ParameterList([stacked("weight_ih"), stacked("weight_hh"), biases])

    def forward(self, states: Tensor) -> tuple[Tensor]:
        outputs = torch.onnx.ops.symbolic(
            "LSTM",
            (states.transpose(0, 1), *self.weights),
            {"hidden_size": self.size, "direction": "bidirectional"},
            dtype=states.dtype,
            shape=(states.shape[1], 2, states.shape[0], self.size),
            version=OPSET,
        )
        return (outputs.permute(2, 0, 1, 3).flatten(2),)


def whole(model: Any, **batch: Tensor) -> Tensor:
    return model(**batch, output_hidden_states=False, output_attentions=False, return_dict=True).logits


def reads_every_layer(stage: Stage, config: Any) -> bool:
    return stage == ASK_TOPICS or (stage == CLASSIFY and config.uses_syntax)


def first_stage(model: Any, **batch: Tensor) -> Tensor:
    """Return the hidden states of every layer, or only of the last one if no later stage reads the others."""
    states = model.encode(**batch).states
    is_deep = any(reads_every_layer(stage, model.config) for stage in second_stages(model.config))
    return torch.stack(states) if is_deep else states[-1][None]


def second_stage(stage: Stage, model: Any, states: Tensor, attention_mask: Tensor, **features: Tensor) -> Tensor:
    return getattr(model, stage.method)(Sentences(states.unbind(), attention_mask.bool()), **features)


def example_questions(width: int) -> dict[str, Tensor]:
    """Return example inputs for tracing the heads: seven pairs, and seven rows of six topic names or subwords."""
    return {
        "sentence_index": torch.arange(7) % 2,
        "opinion_pairs": torch.tensor([[1, 3, 3, 5]]).repeat(7, 1),
        "topic_ids": torch.arange(6).repeat(7, 1),
        "topic_index": torch.arange(6).repeat(7, 1) // 2,
        "topic_states": torch.ones(7, 6, width),
        "topic_passages": torch.tensor([1, 5]).repeat(7, 6, 1),
    }


def index_add(self: Any, dim: int, index: Any, source: Any, alpha: float = 1) -> Any:
    """Translate index_add to ScatterElements, because the threads of ScatterND may race on a repeated index."""
    columns = op.Reshape(index, op.Constant(value_ints=[-1] + [1] * (len(source.shape) - 1)))
    return op.ScatterElements(self, op.Expand(columns, op.Shape(source)), source, axis=dim, reduction="add")


def at_most(self: Any, other: Any) -> Any:
    """Translate `<=` with its bound clamped, because the exporter's own bounds on sizes may not fit in 64 bits."""
    return op.LessOrEqual(self, min(other, 2**63 - 1) if isinstance(other, int) else other)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the exporter's messages about its internals. The check after the export reports real problems."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def write_graph(
    model: nn.Module, function: Callable[..., Tensor], inputs: Inputs, output: str, path: Path, int8: bool
) -> None:
    free = torch.export.Dim.DYNAMIC
    shapes = tuple(dict.fromkeys(FREE_SIZES.get(name, range(x.dim())), free) for name, x in inputs.items())
    with quiet(), torch.no_grad():
        program = torch.onnx.export(
            Exportable(model, function, list(inputs)).eval(),
            tuple(inputs.values()),
            input_names=[GRAPH_INPUT_NAMES.get(name, name) for name in inputs],
            output_names=[output],
            dynamic_shapes=(shapes,),
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten.index_add.default: index_add, operator.le: at_most},
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with the paths of the user's machine
        large = sum(tensor.nbytes for tensor in model.state_dict().values()) > LARGEST_FILE
        if int8:
            write_int8(program.model_proto, path, large)
        else:
            program.save(path, external_data=large)


def write_int8(graph: onnx.ModelProto, path: Path, large: bool) -> None:
    quantize(graph)
    onnx.save(graph, path, save_as_external_data=large, location=f"{path.name}.data")


def write_graphs(model: Any, batch: Inputs, folder: Path, int8: bool) -> None:
    """Write all of a model's graphs into `folder`. `batch` is an example input, with no dimension of size 1."""
    if getattr(model.config, "encoder", None) == "bilstm":
        model = copy.deepcopy(model)
        model.base_model.encoder.lstm = OnnxLstm(model.base_model.encoder.lstm)
    if not LAYOUTS[model.config.layout].is_staged:
        write_graph(model, whole, batch, "logits", folder / WHOLE_GRAPH, int8)
        return
    sentences, aspects = stage_inputs(batch)
    write_graph(model, first_stage, sentences, "states", folder / SENTENCES_GRAPH, int8)
    with torch.no_grad():
        encoded = {"states": first_stage(model, **sentences), "attention_mask": sentences["attention_mask"]}
    for stage in second_stages(model.config):
        examples = aspects if stage == CLASSIFY else example_questions(model.config.hidden_size)
        inputs = encoded | {name: examples[name] for name in stage.inputs}
        is_deep = reads_every_layer(stage, model.config)
        if not is_deep:
            inputs["states"] = inputs["states"][-1:].clone()
        # A last layer alone is too small to gain by int8.
        write_graph(model, partial(second_stage, stage), inputs, stage.output, folder / stage.graph, int8 and is_deep)
