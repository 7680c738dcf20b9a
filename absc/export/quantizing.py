"""Quantises the linear layers of an ONNX graph to int8.

Each row of activations gets its own scale. With one scale for the batch, as in ONNX Runtime's dynamic quantisation, a
prediction would depend on the other texts. A static scale would clip values that calibration had not seen. Its
`MatMulNBits` does scale each row, but takes over half as long again as these nodes.
"""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
LARGEST_WEIGHT = 63  # 7 bits, as 8 overflow the 16-bit sums of processors without VNNI
CONSTANTS = {
    "int8/last_axis": np.array([-1]),
    "int8/least": np.array(1e-12, np.float32),  # for a row of zeros
    "int8/step": np.array(1 / 127, np.float32),
    "int8/zero": np.array(128, np.uint8),
}


def read_weights(node: onnx.NodeProto, tensors: dict[str, onnx.TensorProto]) -> NDArray | None:
    """Return the (inputs, outputs) weight matrix of a linear layer, or None for any other node."""
    if node.op_type not in ("MatMul", "Gemm") or node.input[1] not in tensors:
        return None
    options = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    is_plain = not options.get("transA") and options.get("alpha", 1) == options.get("beta", 1) == 1
    weights = numpy_helper.to_array(tensors[node.input[1]])
    if not is_plain or weights.ndim != 2 or weights.dtype != np.float32:
        return None
    return weights.T if options.get("transB") else weights


def quantize_rows(name: str) -> list[onnx.NodeProto]:
    """Return the nodes that quantise a tensor to `name/bytes`, with each row's largest magnitude in `name/range`."""
    return [
        helper.make_node("Abs", [name], [f"{name}/sizes"]),
        helper.make_node("ReduceMax", [f"{name}/sizes", "int8/last_axis"], [f"{name}/largest"]),
        helper.make_node("Max", [f"{name}/largest", "int8/least"], [f"{name}/range"]),
        helper.make_node("Div", [name, f"{name}/range"], [f"{name}/unit"]),
        helper.make_node("QuantizeLinear", [f"{name}/unit", "int8/step", "int8/zero"], [f"{name}/bytes"]),
    ]


def multiply(node: onnx.NodeProto, weights: str) -> list[onnx.NodeProto]:
    """Return the nodes that replace a linear layer with an int8 matrix multiplication."""
    source, _, *bias = node.input
    [result] = node.output
    factors = [f"{source}/bytes", f"{weights}/bytes", "int8/step", f"{weights}/steps", "int8/zero"]
    scaled = f"{result}/unbiased" if bias else result
    return [
        helper.make_node("MatMulIntegerToFloat", factors, [f"{result}/product"], domain=RUNTIME),
        helper.make_node("Mul", [f"{result}/product", f"{source}/range"], [scaled]),
        *(helper.make_node("Add", [scaled, name], [result]) for name in bias),
    ]


def quantize(model: onnx.ModelProto) -> None:
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    added = dict(CONSTANTS)
    nodes = []
    quantized: set[str] = set()  # queries, keys and values share their input
    for node in graph.node:
        if (weights := read_weights(node, tensors)) is None:
            nodes.append(node)
            continue
        name = f"{node.output[0]}/weights"
        steps = np.abs(weights).max(0).clip(1e-12) / LARGEST_WEIGHT  # one for each output
        added |= {f"{name}/bytes": np.round(weights / steps).astype(np.int8), f"{name}/steps": steps}
        if node.input[0] not in quantized:
            nodes += quantize_rows(node.input[0])
            quantized.add(node.input[0])
        nodes += multiply(node, name)

    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    kept += [numpy_helper.from_array(values, name) for name, values in added.items() if name in used]
    shapes = [shape for shape in graph.value_info if shape.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept, value_info=shapes))
    if all(opset.domain != RUNTIME for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(RUNTIME, 1))
