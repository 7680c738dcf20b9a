"""Float32 prediction through oneDNN. These take that path on any CPU, and for products of any size."""

import importlib

import pytest
import torch
from helpers import ROOT
from peft import LoraConfig, get_peft_model
from torch import nn
from torch.testing import assert_close
from transformers import pipeline

import absc
from modeling_sir_absc import products_sir_absc
from modeling_textgt import products_textgt

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")

TEXTS, ASPECTS = ["Sharp screen, but mushy keys.", "Tea!"], [["screen", "mushy keys"], "tea"]


def force_onednn(monkeypatch, *modules):
    """The list of the weights that oneDNN has multiplied by."""
    weights = []
    for module in modules:

        def counted(states, weight, bias, product=module.onednn_linear):
            weights.append(weight)
            return product(states, weight, bias)

        monkeypatch.setattr(module, "onednn_linear", counted)
        monkeypatch.setattr(module, "onednn_is_faster", lambda: True)
        monkeypatch.setattr(module, "MIN_MULTIPLICATIONS", 1)
    return weights


@pytest.fixture
def multiplied(monkeypatch):
    return force_onednn(monkeypatch, products_sir_absc, products_textgt)


def load(checkpoint):
    pipe = absc.load(checkpoint)
    return pipe.model, pipe.processor(TEXTS, ASPECTS, "pt")


@pytest.mark.parametrize("job", ["products", "extending"])
def test_the_two_copies_are_the_same(job):
    paths = [f"modeling_sir_absc/{job}_sir_absc.py", f"modeling_textgt/{job}_textgt.py"]
    assert len({(ROOT / path).read_bytes() for path in paths}) == 1


def test_prediction_takes_it_with_the_same_logits_and_training_does_not(checkpoint, multiplied):
    model, batch = load(checkpoint)
    expected = model(**batch).logits
    assert multiplied == []
    with torch.no_grad():
        assert_close(model(**batch).logits, expected, atol=1e-5, rtol=0)
    layers = [module for name, module in model.named_modules() if name.endswith(".query")]
    assert layers
    assert all(any(layer.weight is weight for weight in multiplied) for layer in layers)


@pytest.mark.slow
def test_remote_code_takes_it_in_both_stages(tagger, monkeypatch):
    pipe = pipeline(model=str(tagger), trust_remote_code=True)
    package = type(pipe.model).__module__.rpartition(".")[0]
    assert package.startswith("transformers_modules.")
    expected = pipe("Great tea.")
    multiplied = force_onednn(monkeypatch, importlib.import_module(f"{package}.products_sir_absc"))
    assert [result["scores"] for result in pipe("Great tea.")] == [pytest.approx(expected[0]["scores"], abs=1e-5)]
    attention = pipe.model.sir.layers[0].attention.self
    assert {id(attention.key.weight), id(attention.radius_queries.weight)} <= set(map(id, multiplied))


def test_adapters_hooks_and_changed_weights_all_count(trained, multiplied):
    model, batch = load(trained("sir"))
    before = model(**batch).logits
    adapted = get_peft_model(model, LoraConfig(target_modules=["query", "value"], init_lora_weights=False)).eval()
    layer = model.sir.layers[0]
    layer.intermediate.dense.register_forward_hook(lambda _, inputs, output: output + inputs[0][:, :1])
    with torch.no_grad():
        adapted(**batch)
        layer.output.dense.weight.data.mul_(2)
        found = adapted(**batch).logits
    assert multiplied
    assert_close(found, adapted(**batch).logits, atol=1e-5, rtol=0)
    assert (found - before).abs().max() > 1e-3


@pytest.mark.slow
@torch.no_grad()
def test_compilation_autocast_other_dtypes_and_the_switch_keep_pytorchs_product(trained, multiplied):
    model, batch = load(trained("baseline"))
    torch.compile(model, fullgraph=True, backend="eager")(**batch)
    with torch.autocast("cpu"):
        model(**batch)
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        model(**batch)
    model.double()(**batch)
    assert multiplied == []


@pytest.mark.parametrize(
    ("shape", "rows", "has_bias", "calls"),
    [((40, 768), 768, True, 1), ((4, 10, 768), 768, False, 1), ((4, 768), 768, True, 0), ((0, 768), 768, True, 0)],
)
def test_large_products_take_it_and_agree_with_float64(monkeypatch, shape, rows, has_bias, calls):
    least = products_sir_absc.MIN_MULTIPLICATIONS
    multiplied = force_onednn(monkeypatch, products_sir_absc)
    monkeypatch.setattr(products_sir_absc, "MIN_MULTIPLICATIONS", least)
    layer, states = nn.Linear(768, rows, has_bias).requires_grad_(False), torch.randn(shape)
    found = products_sir_absc.linear(states, layer.weight, layer.bias)
    assert_close(found, layer.double()(states.double()).float(), atol=1e-5, rtol=0)
    assert len(multiplied) == calls


@pytest.mark.parametrize(
    ("name", "instructions", "has_operator", "expected"),
    [
        ("AMD EPYC 9654", "AVX512", True, True),
        ("AMD EPYC 9654", "AVX512", False, False),
        ("AMD Ryzen 9 5950X", "AVX2", True, False),
        ("Intel Xeon Platinum 8480", "AVX512", True, False),
    ],
)
def test_it_is_chosen_on_amd_with_avx512(monkeypatch, name, instructions, has_operator, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name}, raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    if not has_operator:
        monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert products_sir_absc.onednn_is_faster.__wrapped__() is expected
