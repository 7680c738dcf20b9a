"""What a GPU needs of the models. `make test-gpu` runs these on one, and `make test` on the CPU."""

import os

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from transformers.modeling_layers import GradientCheckpointingLayer

import absc

DEVICE = os.environ.get("ABSC_TEST_DEVICE", "cpu")


def load(checkpoint):
    pipe = absc.load(checkpoint, device=DEVICE)
    tags = {"span_tags": True} if getattr(pipe.model.config, "tagger", False) else {}
    batch = pipe.processor(["Sharp screen, but mushy keys.", "Tea!"], [["screen", "mushy keys"], "tea"], "pt", **tags)
    return pipe.model, {**batch.to(DEVICE), "labels": torch.tensor([0, 1, 2], device=DEVICE)}


class Waits(TorchDispatchMode):
    """Records the operations whose result, or its shape, the host must wait for, and copies from the host."""

    def __init__(self):
        super().__init__()
        self.depth, self.inside, self.outside = 0, [], []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags)
        if function is torch.ops.aten.index.Tensor:  # only with a mask
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        if waits or function is torch.ops.aten.lift_fresh.default:
            (self.inside if self.depth else self.outside).append(function)
        return function(*args, **kwargs or {})

    def step(self, change):
        self.depth += change


def test_no_layer_waits_for_the_device(checkpoint):
    (model, batch), waits = load(checkpoint), Waits()
    layers = [module for module in model.modules() if isinstance(module, GradientCheckpointingLayer | torch.nn.LSTM)]
    for layer in layers:
        layer.register_forward_pre_hook(lambda *_: waits.step(1))
        layer.register_forward_hook(lambda *_: waits.step(-1))
    with waits:
        model.train()(**batch)
    assert layers
    assert torch.ops.aten.nonzero.default in waits.outside
    assert waits.inside == []


class IndexSums(TorchDispatchMode):
    """Records the dtype of each sum by index."""

    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.__name__.startswith(("index_add", "scatter_add", "scatter_reduce")):
            self.dtypes.add(args[0].dtype)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("settings", [{"model": "sir"}, {"model": "sir-onepass"}, {"model": "textgt", "conv": "gcn"}])
def test_nothing_sums_int64_by_index_which_mps_cannot(backbone, settings):
    model, processor = absc.from_backbone(backbone("bert"), **settings)
    batch = processor("Good tea, bad cake.", ["tea", "cake"], "pt").to(DEVICE)
    with IndexSums() as sums:
        model.to(DEVICE)(**batch).logits.sum().backward()
    assert sums.dtypes == {torch.int32, torch.float32}


def test_the_pipeline_gives_the_answers_of_the_cpu(checkpoint):
    requests = [{"text": "Sharp screen, but mushy keys.", "aspects": ["screen", "keys"]}]
    pipe = absc.load(checkpoint, device=DEVICE)
    assert pipe.device.type == pipe.model.device.type == DEVICE
    [expected] = absc.load(checkpoint, device="cpu")(requests)
    for options, tolerance in (({}, 1e-4), ({"dtype": "bfloat16"}, 0.05)):
        [found] = absc.load(checkpoint, device=DEVICE, **options)(requests)
        assert [result["scores"] for result in found] == [pytest.approx(r["scores"], abs=tolerance) for r in expected]


def test_it_trains_under_bfloat16_autocast_with_sdpa(checkpoint):
    model, batch = load(checkpoint)
    assert model.config._attn_implementation == "sdpa"
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):  # whose LSTM needs a processor with bfloat16
        with torch.autocast(DEVICE, torch.bfloat16):
            low, loss = model.eval()(**batch).logits, model.train()(**batch).loss
        loss.backward()
    assert_close(low.float(), model.eval()(**batch).logits, atol=0.15, rtol=0)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bert"])
def test_it_compiles_as_one_graph(trained, name):
    model, batch = load(trained(name))
    compiled = torch.compile(model, fullgraph=True, backend="inductor" if DEVICE == "cuda" else "aot_eager")
    losses = [compiled(**batch).loss, model(**batch).loss]
    assert_close(*losses)
    assert_close(*(torch.autograd.grad(loss, list(model.parameters())) for loss in losses))
