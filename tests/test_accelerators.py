"""What a GPU needs of the models. These run on one where there is one, and else on the CPU."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from transformers.modeling_layers import GradientCheckpointingLayer

import absc

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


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


def test_it_trains_under_bfloat16_autocast_with_sdpa(checkpoint):
    model, batch = load(checkpoint)
    assert model.config._attn_implementation == "sdpa"
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):  # whose LSTM needs a processor with bfloat16
        with torch.autocast(DEVICE, torch.bfloat16):
            low, loss = model.eval()(**batch).logits, model.train()(**batch).loss
        loss.backward()
    assert_close(low.float(), model.eval()(**batch).logits, atol=0.15, rtol=0)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bert"])
def test_it_compiles_as_one_graph(trained, name):
    model, batch = load(trained(name))
    compiled = torch.compile(model, fullgraph=True, backend="inductor" if DEVICE == "cuda" else "aot_eager")
    losses = [compiled(**batch).loss, model(**batch).loss]
    assert_close(*losses)
    assert_close(*(torch.autograd.grad(loss, list(model.parameters())) for loss in losses))
