"""From a model to ONNX graphs, in float32 or int8."""

import copy
import logging
import operator
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxscript import opset18 as op
from torch import Tensor, nn

from absc.models.onnx_model import ASPECTS_GRAPH, SENTENCES_GRAPH, TAGS_GRAPH, WHOLE_GRAPH, stage_inputs
from absc_preprocessing.layouts_absc import LAYOUTS
from modeling_sir_absc.onepass_sir_absc import Sentences

OPSET = 18
LARGEST_FILE = 2**31 - 2**26  # protobuf's limit, less room for the nodes

Inputs = Mapping[str, Tensor]


class Stage(nn.Module):
    """A function of a model and named tensors, as the module with positional inputs that the exporter takes."""

    def __init__(self, model: nn.Module, function: Callable[..., Tensor], names: list[str]) -> None:
        super().__init__()
        self.model, self.function, self.names = model, function, names

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.function(self.model, **dict(zip(self.names, tensors, strict=True)))


class OnnxLstm(nn.Module):
    """A one-layer, batch-first BiLSTM as ONNX's own operator. The exporter would fix nn.LSTM to one length."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.size = lstm.hidden_size

        def stacked(name: str) -> Tensor:
            """Both directions, with the gates in ONNX's order: input, output, forget, cell."""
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


def first_stage(model: Any, **batch: Tensor) -> Tensor:
    return torch.stack(model.encode(**batch).states)


def tagging(model: Any, states: Tensor, attention_mask: Tensor) -> Tensor:
    return model.tag(Sentences(states.unbind(), attention_mask.bool()))


def second_stage(model: Any, states: Tensor, attention_mask: Tensor, **aspects: Tensor) -> Tensor:
    return model.classify(Sentences(states.unbind(), attention_mask.bool()), **aspects)


def index_add(self: Any, dim: int, index: Any, source: Any, alpha: float = 1) -> Any:
    """Through ScatterElements, which adds one value at a time. Threads of ScatterND may race on a repeated index."""
    columns = op.Reshape(index, op.Constant(value_ints=[-1] + [1] * (len(source.shape) - 1)))
    return op.ScatterElements(self, op.Expand(columns, op.Shape(source)), source, axis=dim, reduction="add")


def at_most(self: Any, other: Any) -> Any:
    """The exporter's own checks compare sizes with bounds that may not fit in 64 bits."""
    return op.LessOrEqual(self, min(other, 2**63 - 1) if isinstance(other, int) else other)


@contextmanager
def quiet() -> Iterator[None]:
    """The exporter and the quantiser talk of their own internals. The check after an export tells what matters."""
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
    # The first size of `states` is the depth, and its last the width.
    shapes = tuple({1: free} if name == "states" else dict.fromkeys(range(x.dim()), free) for name, x in inputs.items())
    with quiet(), torch.no_grad():
        program = torch.onnx.export(
            Stage(model, function, list(inputs)).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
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
            quantize(program.model_proto, path, large)
        else:
            program.save(path, external_data=large)


def quantize(graph: onnx.ModelProto, path: Path, large: bool) -> None:
    del graph.graph.value_info[:]  # the quantiser transposes some weights, and infers the shapes again
    matrices = {tensor.name for tensor in graph.graph.initializer if len(tensor.dims) == 2}
    products = [n.name for n in graph.graph.node if n.op_type in ("MatMul", "Gemm") and n.input[1] in matrices]
    quantize_dynamic(
        graph,
        path,
        op_types_to_quantize=["MatMul"],
        nodes_to_quantize=[*products, *(f"{name}_MatMul" for name in products)],
        per_channel=True,
        reduce_range=True,  # 7-bit weights, as 8 overflow the 16-bit sums of processors without VNNI
        weight_type=QuantType.QInt8,
        use_external_data_format=large,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def write_graphs(model: Any, batch: Inputs, folder: Path, int8: bool) -> None:
    """`batch` is an example input, in which no size is 1."""
    if getattr(model.config, "encoder", None) == "bilstm":
        model = copy.deepcopy(model)
        model.base_model.encoder.lstm = OnnxLstm(model.base_model.encoder.lstm)
    if not LAYOUTS[model.config.layout].is_staged:
        write_graph(model, whole, batch, "logits", folder / WHOLE_GRAPH, int8)
        return
    sentences, aspects = stage_inputs(batch)
    write_graph(model, first_stage, sentences, "states", folder / SENTENCES_GRAPH, int8)
    with torch.no_grad():
        aspects = {"states": first_stage(model, **sentences), **aspects}
    write_graph(model, second_stage, aspects, "logits", folder / ASPECTS_GRAPH, int8)
    if model.config.tagger:
        inputs = {name: aspects[name] for name in ("states", "attention_mask")}
        write_graph(model, tagging, inputs, "tag_logits", folder / TAGS_GRAPH, int8=False)  # too small to gain by it
