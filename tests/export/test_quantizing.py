import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from absc.export.quantizing import quantize

RANDOM = np.random.default_rng(0)
WEIGHTS, BIAS = RANDOM.normal(size=(24, 8)).astype("f"), RANDOM.normal(size=8).astype("f")


def quantized(nodes, **tensors):
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy")
    graph = helper.make_graph(nodes, "layer", *ends, [numpy_helper.from_array(v, name) for name, v in tensors.items()])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    quantize(model)
    assert "w" not in [tensor.name for tensor in model.graph.initializer]
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda rows: session.run(None, {"x": rows})[0]


@pytest.mark.parametrize(
    ("node", "tensors", "shape", "bias"),
    [
        (helper.make_node("Gemm", ["x", "w", "b"], ["y"], transB=1), {"w": WEIGHTS.T, "b": BIAS}, (6, 24), BIAS),
        (helper.make_node("MatMul", ["x", "w"], ["y"]), {"w": WEIGHTS}, (6, 5, 24), 0),
    ],
)
def test_a_row_is_close_to_its_product_whatever_the_other_rows_hold(node, tensors, shape, bias):
    layer = quantized([node], **tensors)
    rows = RANDOM.normal(size=shape).astype("f")
    rows[-2] = 0
    rows[-1] *= 1000
    outputs = layer(rows)
    assert outputs[:-1] == pytest.approx(rows[:-1] @ WEIGHTS + bias, abs=0.25)
    assert np.array_equal(outputs[:1], layer(rows[:1]))
