import pytest
import torch
from huggingface_hub.errors import StrictDataclassError
from peft import LoraConfig, get_peft_model
from reference_sir import Reference
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer
from transformers.models.roberta.modeling_roberta import RobertaSelfAttention

from absc import AbscProcessor
from absc.models.building import collect_relations
from absc_preprocessing.document_absc import Aspect, Document, resolve_aspect
from modeling_sir_absc import SirAbscConfig, SirAbscForSequenceClassification
from modeling_sir_absc.dropout_sir_absc import CheapDropout

TEXTS = ["The ambience was nice, but service wasn't so great.", "Decent tea. Go now."]
ASPECTS = ["ambience", "tea"]
# name -> (config fields, the radius of each of the two layers)
VARIANTS = {
    "full": ({}, None),
    "g from the aspect": ({"g_token": "aspect"}, None),
    "no g": ({"g_token": "none"}, None),
    "no g, blocked, fixed": ({"g_token": "none", "s_g_interaction": False, "vdc": [1, 2]}, [1, 2]),
    "increasing": ({"vdc": "increasing"}, [1, 3]),
    "constant": ({"vdc": "constant"}, [2, 2]),
    "decreasing": ({"vdc": "decreasing"}, [2, 0]),
    "list without daa": ({"vdc": [0, 4], "daa": "none"}, [0, 4]),
    "surface": ({"distance": "surface"}, None),
    "auto alone": ({"daa": "none"}, None),
    "k = 1": ({"auto_vdc_radius": 1}, None),
    "no label": ({"daa": "no_label"}, None),
    "no direction": ({"daa": "no_direction"}, None),
    "average": ({"pooling": "average"}, None),
    "max": ({"pooling": "max"}, None),
    "blocked": ({"s_g_interaction": False}, None),
    "baseline": ({"kind": "baseline"}, None),
}


@pytest.fixture(scope="module")
def make(backbone, parser):
    """A model with the given fields, its processor, and a padded batch."""
    examples = [
        Document(text, (Aspect(resolve_aspect(text, aspect)),), parse=parse)
        for text, aspect, parse in zip(TEXTS, ASPECTS, parser(TEXTS), strict=True)
    ]
    relations = collect_relations("g", examples)

    def make(family="roberta", attention="eager", **fields):
        torch.manual_seed(0)
        fields = {"relations": relations, "relation_size": 6, "initializer_range": 0.3, **fields}
        model = SirAbscForSequenceClassification.from_backbone(backbone(family), **fields)
        model.set_attn_implementation(attention)
        processor = AbscProcessor(
            AutoTokenizer.from_pretrained(backbone(family)), parser, model.config.layout, 100, relations
        )
        return model, processor, processor(TEXTS, ASPECTS, return_tensors="pt")

    return make


@pytest.mark.parametrize(("family", "attention"), [("roberta", "sdpa"), ("bert", "eager")])
@pytest.mark.parametrize("variant", VARIANTS)
def test_equals_the_papers_equations(make, variant, family, attention):
    fields, radii = VARIANTS[variant]
    model, processor, batch = make(family, attention, **fields)
    assert model.config._attn_implementation == attention
    model.double()
    with torch.no_grad():
        for parameter in model.parameters():  # biases start at 0, and [g] as a copy of [s]
            parameter.add_(0.1 * torch.randn_like(parameter))
        outputs = model(**batch, output_hidden_states=True)
        for index, (text, aspect) in enumerate(zip(TEXTS, ASPECTS, strict=True)):
            states, logits = Reference(model, radii)(processor(text, aspect))
            assert_close(outputs.hidden_states[-1][index, : len(states)], states)
            assert_close(outputs.logits[index], logits)
        assert_close(model(**batch).logits, outputs.logits)  # whose last layer updates only the pooled rows
        assert_close(model.sir(**batch).last_hidden_state, outputs.hidden_states[-1])


@pytest.mark.parametrize("variant", ["full", "no g", "no label", "baseline"])
def test_its_gradients_are_those_of_the_equations(make, variant):
    model, processor, batch = make(attention="sdpa", **VARIANTS[variant][0])
    parameters = list(model.double().parameters())
    plain = sum(Reference(model, None)(processor(*pair))[1][0] for pair in zip(TEXTS, ASPECTS, strict=True))
    assert_close(*(torch.autograd.grad(total, parameters) for total in (model(**batch).logits[:, 0].sum(), plain)))


def test_no_linear_layer_works_on_padding_and_the_last_only_on_s_and_g(make):
    model, _, batch = make(attention="sdpa")
    rows = []
    for layer in model.sir.encoder.layer:
        layer.intermediate.register_forward_hook(lambda _, inputs, __: rows.append(inputs[0].shape[:-1].numel()))
    model(**batch)
    assert rows == [batch.attention_mask.sum(), 4]
    assert not batch.attention_mask.all()


def test_lora_on_keys_and_values_reaches_g(make):
    model, _, batch = make(attention="sdpa")
    before = model(**batch).logits
    adapted = get_peft_model(model, LoraConfig(target_modules=["key", "value"], init_lora_weights=False)).eval()
    through_adapters = adapted(**batch).logits
    assert not torch.allclose(through_adapters, before, atol=1e-3)
    assert_close(adapted.merge_and_unload()(**batch).logits, through_adapters, atol=1e-4, rtol=0)


def test_folding_holds_under_attention_dropout(make):
    model, _, batch = make(attention_probs_dropout_prob=0.5)
    outputs = []
    for layer in model.sir.encoder.layer:
        torch.nn.init.normal_(layer.attention.self.value.bias)
    for _ in range(2):
        torch.manual_seed(0)
        outputs.append(model.train()(**batch).logits)
        for layer in model.sir.encoder.layer:  # a hooked layer is called, not folded
            layer.attention.self.value.register_forward_hook(lambda *_: None)
    assert_close(*outputs)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_cheap_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    ones = torch.ones(100_001, 5, requires_grad=True)
    dropped = CheapDropout(rate)(ones)
    zeros = (dropped == 0).float()
    assert_close(zeros.mean(0), torch.full((5,), rate), atol=0.006, rtol=0)
    assert_close(torch.corrcoef(zeros.T), torch.eye(5), atol=0.015, rtol=0)
    assert dropped.max().item() == pytest.approx(1 / (1 - rate), rel=1e-4)
    assert_close(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert CheapDropout(rate).eval()(ones) is ones


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("family", ["roberta", "xlm-roberta", "bert"])
def test_with_an_open_mask_it_is_the_stock_encoder(make, backbone, family, attention):
    model, _, batch = make(family, attention, vdc=[0], daa="none")
    assert all(isinstance(layer.attention.self, RobertaSelfAttention) for layer in model.sir.encoder.layer)
    stock = AutoModel.from_pretrained(backbone(family))(batch.input_ids, batch.attention_mask, batch.token_type_ids)
    real = batch.attention_mask.bool()
    opened = model.sir(**{**batch, "distances": torch.zeros_like(batch.distances)})
    assert_close(opened.last_hidden_state[real], stock.last_hidden_state[real])
    assert not torch.allclose(model.sir(**batch).last_hidden_state[real], stock.last_hidden_state[real], atol=1e-3)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("variant", ["full", "increasing", "decreasing", "list without daa", "surface", "blocked"])
def test_g_gives_weight_within_its_radius_and_none_beyond(make, variant, attention):
    fields, radii = VARIANTS[variant]
    model, _, batch = make(attention=attention, **fields)
    outputs = model(**batch, output_g_attentions=True)
    distances = batch.surface_distances if variant == "surface" else batch.distances
    for weights, radius in zip(outputs.g_attentions, radii or [3, 3], strict=True):
        visible = (distances >= 0) & (distances <= radius)
        visible[:, 0], visible[:, 1] = variant != "blocked", True
        assert torch.equal(weights > 0, visible[:, None].expand_as(weights))
        assert_close(weights.sum(-1), torch.ones(2, 2))
    if radii is None:
        assert [weights.shape for weights in outputs.vdc_weights] == [(2, 4), (2, 4)]
        assert_close(torch.stack(outputs.vdc_weights).sum(-1), torch.ones(2, 2))
    else:
        assert outputs.vdc_weights is None


def radius_mask(batch, radii):
    return torch.stack([(batch.distances >= 0) & (batch.distances <= radius) for radius in radii], 1)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("variant", ["increasing", "decreasing", "list without daa", "no g, blocked, fixed"])
def test_the_radius_given_as_a_mask_gives_the_same_logits(make, variant, attention):
    fields, radii = VARIANTS[variant]
    model, _, batch = make(attention=attention, **fields)
    other, _, _ = make(attention=attention, **fields | {"vdc": [0]})  # whose own radius the mask replaces
    expected, mask = model(**batch).logits, radius_mask(batch, radii)
    assert not torch.allclose(other(**batch).logits, expected, atol=1e-3)
    assert_close(other(**batch, g_mask=mask).logits, expected)
    assert_close(other(**batch, g_mask=mask.long()).logits, expected)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("variant", ["full", "increasing", "blocked"])
def test_g_reads_what_any_mask_allows_but_never_padding(make, variant, attention):
    model, processor, batch = make(attention=attention, **VARIANTS[variant][0])
    real = batch.attention_mask.bool()
    mask = (torch.rand(2, 2, real.shape[1]) < 0.5) | ~real[:, None]
    mask[0, 1] = False
    outputs = model(**batch, g_mask=mask, output_g_attentions=True)
    visible = mask & real[:, None]
    visible[..., 0], visible[..., 1] = variant != "blocked", True
    assert torch.equal(torch.stack(outputs.g_attentions, 1).mean(2) > 0, visible)
    alone = processor(TEXTS[1], ASPECTS[1], return_tensors="pt")
    assert_close(model(**alone, g_mask=mask[1:, :, real[1]]).logits, outputs.logits[1:])


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_mask_gives_the_radius_gradients_under_checkpointing(make, reentrant):
    (model, _, batch), (masked, _, _) = make(vdc=[1, 3]), make(vdc=[0])
    masked.gradient_checkpointing_enable({"use_reentrant": reentrant})
    for each, mask in ((model, None), (masked, radius_mask(batch, [1, 3]))):
        torch.manual_seed(0)
        each.train()(**batch, labels=torch.tensor([0, 2]), g_mask=mask).loss.backward()
    assert_close(*([parameter.grad for parameter in each.parameters()] for each in (model, masked)))


def test_a_column_of_masks_is_padded_with_its_rows(make):
    model, processor, batch = make(vdc=[1, 3])
    rows = [dict(processor(*pair)) for pair in zip(TEXTS, ASPECTS, strict=True)]
    rows = [row | {"g_mask": [[0 <= hops <= radius for hops in row["distances"]] for radius in (1, 3)]} for row in rows]
    padded = processor.pad(rows, pad_to_multiple_of=64, return_tensors="pt")
    assert_close(model(**padded).logits, model(**batch).logits)


def test_a_wrong_mask_is_refused(make):
    model, _, batch = make()
    mask = radius_mask(batch, [1, 3])
    for wrong, error, hint in [
        (mask.tolist(), TypeError, "is a list"),
        (mask.float(), TypeError, "torch.float32"),
        (mask.long() * 2, TypeError, "all 0 or 1"),
        (mask[:, 0], ValueError, r"mask\[:, None\].expand\(-1, 2, -1\)"),
        (mask[:, :1], ValueError, rf"\(batch, layers, tokens\) = \(2, 2, {mask.shape[2]}\)"),
    ]:
        with pytest.raises(error, match=hint):
            model(**batch, g_mask=wrong)
    baseline, _, batch = make(kind="baseline")
    with pytest.raises(ValueError, match="neither the baseline nor"):
        baseline(**batch, g_mask=mask)


def test_returned_attentions_hold_the_row_that_g_really_used(make):
    model, _, batch = make(s_g_interaction=False)
    outputs = model(**batch, output_attentions=True, output_g_attentions=True)
    for everything, g in zip(outputs.attentions, outputs.g_attentions, strict=True):
        assert_close(everything[:, :, 1], g)
        assert not everything[:, :, 0, 1].any()
        assert everything[:, :, 2, 1].all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parameter_gets_a_gradient(make, variant):
    model, _, batch = make(**VARIANTS[variant][0])
    model(**batch, labels=torch.tensor([0, 2])).loss.backward()
    for name, parameter in model.named_parameters():
        if name.endswith("key.bias"):  # softmax ignores it, in any transformer
            continue
        blocks = parameter.grad.split(16) if "radius_queries" in name else [parameter.grad]
        assert all(block.abs().max() > 1e-9 for block in blocks), name


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "full"])
def test_each_switch_changes_the_logits_with_the_weights_held(make, variant):
    full, _, full_batch = make()
    model, _, batch = make(**VARIANTS[variant][0])
    shared = full.state_dict()
    model.load_state_dict({name: shared[name][: len(value)] for name, value in model.state_dict().items()})
    assert (model(**batch).logits - full(**full_batch).logits).abs().max() > 1e-3


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("variant", ["full", "no g", "baseline"])
def test_checkpointing_leaves_the_gradients_alone(make, variant, reentrant):
    gradients, calls = [], []
    for checkpointing in (False, True):
        model, _, batch = make(attention="sdpa", **VARIANTS[variant][0])
        if checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": reentrant})
            model.sir.encoder.layer[0].intermediate.register_forward_hook(lambda *_: calls.append(1))
        model.train()(**batch, labels=torch.tensor([0, 2])).loss.backward()
        gradients.append({name: parameter.grad for name, parameter in model.named_parameters()})
    assert len(calls) == 2
    assert_close(*gradients)


@pytest.mark.parametrize("family", ["roberta", "bert"])
def test_g_starts_from_s_and_keeps_what_it_learns(make, family, tmp_path):
    model, processor, _ = make(family)
    embeddings = model.sir.embeddings
    assert torch.equal(embeddings.g_embedding, embeddings.word_embeddings.weight[processor.tokenizer.cls_token_id])
    embeddings.g_embedding.data += 1
    model.save_pretrained(tmp_path)
    assert_close(SirAbscForSequenceClassification.from_pretrained(tmp_path).state_dict(), model.state_dict())


def test_the_new_layers_are_those_that_the_backbone_lacks(make, backbone):
    names = {name for name, _ in make()[0].named_parameters()}
    stock = {
        f"sir.{name}" for name in AutoModel.from_pretrained(backbone("roberta"), add_pooling_layer=False).state_dict()
    }
    assert {name for name in names if SirAbscForSequenceClassification.backbone_parameters.search(name)} == stock


@pytest.mark.parametrize(
    ("depth", "radii"),
    [(12, [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]), (6, [0, 1, 1, 2, 3, 3]), (24, sorted([0, 1, 2, 3] * 6))],
)
def test_a_schedule_is_stretched_to_the_depth(depth, radii):
    config = SirAbscConfig(vdc="increasing", num_hidden_layers=depth)
    assert [config.radii(layer) for layer in range(depth)] == [[radius] for radius in radii]


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"pooling": "sum"}, "average"),
        ({"vdc": "rising"}, "increasing"),
        ({"vdc": []}, "list of radii"),
        ({"vdc": [1, -1]}, "0 or more"),
        ({"auto_vdc_radius": 0}, "1 or more"),
    ],
)
def test_a_wrong_config_value_names_the_right_ones(fields, hint):
    with pytest.raises(StrictDataclassError, match=hint):
        SirAbscConfig(**fields)


def test_a_model_refuses_another_layout(make):
    made = [make(), make(g_token="none"), make(kind="baseline")]
    for model, _, _ in made:
        for other, _, batch in made:
            if other is not model:
                with pytest.raises(ValueError, match=f"takes the '{model.config.layout}' layout"):
                    model(**batch)


def test_a_plain_backbone_is_not_mistaken_for_a_checkpoint(backbone):
    with pytest.raises(ValueError, match="from_backbone"):
        SirAbscForSequenceClassification.from_pretrained(backbone("bert"))
