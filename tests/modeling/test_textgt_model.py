import random
from itertools import permutations
from typing import get_args

import pytest
import reference_textgt as reference
import torch
from helpers import random_forest, write_jsonl
from huggingface_hub.errors import StrictDataclassError
from torch.nn.utils.rnn import pad_sequence
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

import absc
from absc import AbscProcessor
from absc.models.word_vectors import load_vectors
from modeling_textgt import TextGtConfig, TextGtForSequenceClassification
from modeling_textgt.graph_textgt import CONVOLUTIONS, build_graph
from modeling_textgt.modeling_textgt import run_bilstm

TEXTS = ["The ambience was nice, but service wasn't so great, and the wine list is short.", "Decent tea. Go now."]
ASPECTS = ["wine list", "tea"]
LABELS = torch.tensor([0, 2])
BLOCKS = get_args(TextGtConfig.__annotations__["block"])
# name -> (a backbone family or None for word vectors, config fields)
VARIANTS = {
    **{block: (None, {"block": block}) for block in BLOCKS},
    **{conv: (None, {"conv": conv}) for conv in CONVOLUTIONS if conv != "gin"},
    **{f"{conv} with edge update": ("bert", {"conv": conv, "edge_update": True}) for conv in CONVOLUTIONS},
    "stacked with edge update": (None, {"block": "graph_then_transformer", "edge_update": True}),
    "deep": (None, {"num_hidden_layers": 7}),
    "bilstm": (None, {"encoder": "bilstm"}),
    **{family: (family, {}) for family in ("bert", "roberta", "xlm-roberta", "modernbert")},
    **{f"{family} with features": (family, {"encoder_features": True}) for family in ("roberta", "modernbert")},
    "narrower than the backbone": ("bert", {"hidden_size": 8}),
}


@pytest.fixture(scope="module")
def make(backbone, parser, vectors_file):
    """A model with the given fields, its processor, and a padded batch."""
    words, table = load_vectors(str(vectors_file), ["tea"], 1000)

    def make(family=None, fields=()):
        torch.manual_seed(0)
        tokenizer = AutoTokenizer.from_pretrained(backbone(family)) if family else words
        processor = AbscProcessor(tokenizer, parser, "graph" if family else "word_graph")
        fields = {"relations": processor.relations, "tags": processor.tags, "num_hidden_layers": 2, **dict(fields)}
        if family:
            model = TextGtForSequenceClassification.from_backbone(backbone(family), **fields)
        else:
            model = TextGtForSequenceClassification.from_vectors(torch.from_numpy(table), hidden_size=16, **fields)
        return model, processor, processor(TEXTS, ASPECTS, return_tensors="pt")

    return make


def random_piece_graphs(rng):
    """word_index, head_index and relation_ids of a batch, with tokens outside the sentence at both ends."""
    rows = []
    for _ in range(rng.randint(1, 4)):
        heads = random_forest(rng, rng.randint(1, 9), trees=rng.randint(1, 3))
        words = [(word, head, rng.randint(1, 4)) for word, head in enumerate(heads)]
        pieces = [word for word in words for _ in range(rng.choice([1, 1, 2, 4]))]
        rows.append(torch.tensor([(-1, -1, 0)] * rng.randint(0, 1) + pieces + [(-1, -1, 0)] * rng.randint(0, 2)))
    word_index, head_index, relation_ids = pad_sequence(rows, batch_first=True, padding_value=-1).unbind(-1)
    return word_index, head_index, relation_ids.clamp(min=0)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_convolution_equals_its_dense_form_in_outputs_and_gradients(name, seed):
    torch.manual_seed(seed)
    features = random_piece_graphs(random.Random(seed))
    config = TextGtConfig(conv=name, hidden_size=8, relation_size=3)
    conv = CONVOLUTIONS[name](config).double().eval()
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter)
    states = torch.randn(*features[0].shape, 8, dtype=torch.double, requires_grad=True)
    table = torch.randn(6, config.edge_size, dtype=torch.double, requires_grad=True)

    graph, labels = build_graph(*features, self_loop=5), reference.adjacency(*features, self_loop=5)
    assert len(graph.labels) == labels.count_nonzero()
    ours = conv(graph.pack(states), table, graph)
    dense = reference.CONVOLUTIONS[name](conv, states, table[labels], labels > 0)[features[0] >= 0]
    assert_close(ours, dense)
    direction, inputs = torch.randn_like(ours), [states, table, *conv.parameters()]
    assert_close(torch.autograd.grad(ours, inputs, direction), torch.autograd.grad(dense, inputs, direction))


def test_the_graph_of_a_case_worked_by_hand():
    # [CLS] a1 a2 b c: the two-piece word a hangs from b by relation 3, and c is another tree.
    graph = build_graph(*torch.tensor([[[-1, 0, 0, 1, 2]], [[-1, 1, 1, -1, -1]], [[0, 3, 3, 2, 2]]]), self_loop=9)
    edges = sorted(zip(graph.sources.tolist(), graph.targets.tolist(), graph.labels.tolist(), strict=True))
    loops = [(0, 0, 9), (0, 1, 9), (1, 0, 9), (1, 1, 9), (2, 2, 9), (3, 3, 9)]
    assert edges == sorted([*loops, (0, 2, 3), (2, 0, 3), (1, 2, 3), (2, 1, 3)])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_padded_batch_equals_the_dense_equations_example_by_example(make, variant):
    model, processor, batch = make(*VARIANTS[variant])
    with torch.no_grad():
        model.double()
        alone = [processor(text, aspect, return_tensors="pt") for text, aspect in zip(TEXTS, ASPECTS, strict=True)]
        expected = torch.stack([reference.logits(model, example) for example in alone])
        assert_close(model(**batch).logits, expected)
        assert_close(model(**batch, output_attentions=True).logits, expected)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parameter_gets_a_gradient_and_survives_a_reload(make, variant, tmp_path):
    model, _, batch = make(*VARIANTS[variant])
    model(**batch, labels=LABELS).loss.backward()
    for name, parameter in model.named_parameters():
        assert name.endswith("key.bias") or parameter.grad.any(), name
        parameter.data += 0.01
    model.save_pretrained(tmp_path)
    loaded = TextGtForSequenceClassification.from_pretrained(tmp_path)
    assert_close(loaded.state_dict(), model.state_dict())
    assert_close(loaded(**batch).logits, model(**batch).logits)
    assert loaded.num_parameters(only_trainable=True) == model.num_parameters(only_trainable=True)


@pytest.mark.parametrize(
    ("relations", "fields", "count"),
    [
        (42, {"num_hidden_layers": 8}, 395_673),
        (41, {}, 257_583),
        (41, {"conv": "gcn"}, 202_983),
        (41, {"conv": "gat"}, 222_183),
        (42, {"num_hidden_layers": 8, "encoder": "bilstm"}, 596_433),
    ],
)
def test_the_trainable_parameters_number_as_in_the_authors_code(relations, fields, count):
    model = TextGtForSequenceClassification.from_vectors(
        torch.ones(9, 300), relations=["r"] * relations, tags=["t"] * 46, **fields
    )
    assert model.num_parameters(only_trainable=True) == count


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert"])
def test_the_backbone_keeps_its_pretrained_function(make, backbone, family):
    model, _, batch = make(family)
    inputs = {"input_ids": batch.input_ids, "attention_mask": batch.attention_mask}
    stock = AutoModel.from_pretrained(backbone(family))(**inputs)
    assert_close(model.textgt.encoder.backbone(**inputs).last_hidden_state, stock.last_hidden_state)


def test_a_pretrained_pooler_is_kept(backbone, tmp_path):
    stock = AutoModel.from_pretrained(backbone("bert"))
    stock.save_pretrained(tmp_path)
    model = TextGtForSequenceClassification.from_backbone(str(tmp_path), relations=["r"])
    assert_close(model.textgt.encoder.pooler.state_dict(), stock.pooler.dense.state_dict())


@pytest.mark.parametrize("family", [None, "bert"])
def test_word_attention_covers_the_sentence_alone(make, family):
    model, _, batch = make(family)
    seen = []
    model.textgt.blocks[0].steps[1].register_forward_hook(lambda _, __, nodes: seen.append(nodes))
    outputs = model(**batch, output_attentions=True, output_hidden_states=True)
    inside = batch.word_index >= 0
    assert (len(outputs.attentions), len(outputs.hidden_states)) == (2, 3)
    for weights in outputs.attentions:
        assert torch.equal(weights > 0, (inside[:, None, :, None] & inside[:, None, None, :]).expand_as(weights))
        row = weights[0, 0, 3][inside[0]]
        assert row.sum().item() == pytest.approx(1)
    # The first block's weights are the softmax of its own queries and keys.
    step = model.textgt.blocks[0].steps[2]
    [nodes] = seen
    queries, keys = (
        layer(nodes[: inside[0].sum()]).unflatten(1, (step.heads, -1))[:, 0] for layer in (step.query, step.key)
    )
    expected = (queries @ keys.T / queries.shape[1] ** 0.5).softmax(-1)
    assert_close(outputs.attentions[0][0, 0][inside[0]][:, inside[0]], expected)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("variant", ["bilstm", "transformer_only", "gin with edge update"])
def test_checkpointing_leaves_the_gradients_alone(make, variant, reentrant):
    gradients, calls = [], []
    for checkpointing in (False, True):
        model, _, batch = make(*VARIANTS[variant])
        if checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": reentrant})
            model.textgt.blocks[0].steps[0].register_forward_hook(lambda *_: calls.append(1))
        model.train()(**batch, labels=LABELS).loss.backward()
        gradients.append({name: parameter.grad for name, parameter in model.named_parameters()})
    assert len(calls) == 2
    assert_close(*gradients)


@pytest.mark.parametrize("variant", ["textgt", "gcn", "gat with edge update", "modernbert"])
def test_it_runs_under_autocast(make, variant):
    model, _, batch = make(*VARIANTS[variant])
    with torch.autocast("cpu", torch.bfloat16):
        low = model(**batch).logits
    assert_close(low.float(), model(**batch).logits, atol=0.15, rtol=0)


def test_a_window_keeps_the_aspect_and_its_tree(make):
    _, whole, _ = make()
    text = "We sat there all day and " * 9 + "the old screen broke"
    processor = AbscProcessor(whole.tokenizer, whole.parser, "word_graph", max_length=12)
    row, full = processor(text, "screen"), whole(text, "screen")
    cut = len(full["input_ids"]) - 12
    assert row["word_index"] == list(range(12))
    assert row["head_index"] == [max(head - cut, -1) for head in full["head_index"][cut:]]
    assert row["aspect_offsets"] == list(range(-10, 2))
    assert row["input_ids"][10] == processor.tokenizer.convert_tokens_to_ids("screen")


def test_sentences_stay_unlinked_and_pieces_share_their_word(make):
    _, processor, _ = make("bert")
    row = processor("Unputdownable tea. Go now.", "tea")
    heads = dict(zip(row["word_index"], row["head_index"], strict=True))
    assert row["word_index"].count(0) > 1
    assert [word for word, head in heads.items() if word >= 0 and head < 0] == [1, 3]


def test_a_model_refuses_another_layout(make, backbone, parser):
    (words, _, word_batch), (pieces, processor, piece_batch) = make(), make("bert")
    sir_batch = AbscProcessor(processor.tokenizer, parser)(TEXTS, ASPECTS, return_tensors="pt")
    for model, batch in ((words, piece_batch), (pieces, word_batch), (pieces, sir_batch)):
        with pytest.raises(ValueError, match=f"takes the '{model.config.layout}' layout"):
            model(**batch)


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"block": "serial"}, "no_middle"),
        ({"num_attention_heads": 7}, "does not divide"),
        ({"conv": "gat", "gat_heads": 7}, "gat_heads=7"),
        ({"num_hidden_layers": 0}, "1 or more"),
        ({"encoder": "transformer"}, "word vectors go with"),
    ],
)
def test_a_wrong_config_value_names_the_right_ones(fields, hint):
    with pytest.raises(StrictDataclassError, match=hint):
        TextGtConfig(**fields)


@pytest.mark.slow
def test_it_learns_to_read_the_opinion_that_the_tree_links_to_the_aspect(vectors_file, tmp_path):
    verdicts = [("great", "positive", "awful", "negative"), ("terrible", "negative", "good", "positive")]
    rows = [
        {
            "text": f"The {first} was {one} but the {second} was {other}.",
            "aspects": [{"aspect": first, "label": label}, {"aspect": second, "label": other_label}],
        }
        for first, second in permutations(["soup", "screen", "room", "staff", "bread"], 2)
        for one, label, other, other_label in verdicts
    ]
    record = absc.train(
        model="textgt",
        vectors=vectors_file,
        train_file=write_jsonl(tmp_path / "train.jsonl", rows[:32]),
        test_file=write_jsonl(tmp_path / "test.jsonl", rows[32:]),
        config_overrides={"num_hidden_layers": 2, "input_dropout": 0, "dropout": 0},
        num_train_epochs=25,
        learning_rate=3e-3,
        select_on="last",
        save_strategy="no",
        output_dir=tmp_path / "out",
    )
    assert record["accuracy"] == 1  # each text has both labels, and each aspect and place has both equally often


def test_the_bilstm_stays_in_float32_under_autocast():
    lstm = torch.nn.LSTM(4, 3, batch_first=True, bidirectional=True)
    states, mask = torch.randn(2, 5, 4).bfloat16(), torch.arange(5) < torch.tensor([[5], [3]])
    expected = run_bilstm(lstm, states.float(), mask)
    with torch.autocast("cpu", torch.bfloat16):
        found = run_bilstm(lstm, states, mask)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
