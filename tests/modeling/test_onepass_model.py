import random

import pytest
import torch
from helpers import HEAD_DOCUMENTS, assert_refused, run_cli
from reference_sir import OnePassReference
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

import absc
from absc_preprocessing.features_absc import most_central, sliding_windows
from modeling_sir_absc import SirAbscForSequenceClassification, SirOnePassForSequenceClassification

TEXTS = ["The ambience was nice, but table service wasn't so great.", "Decent tea. Go now."]
ASPECTS = [["ambience", "table service"], ["tea"]]
PAIRS = [(text, aspect) for text, aspects in zip(TEXTS, ASPECTS, strict=True) for aspect in aspects]
CLASSES = ["negative", "neutral", "positive"]
FEATURES = ("distances", "surface_distances", "relation_ids")
# name -> (config fields, the radius of each of the two layers)
VARIANTS = {
    "full": ({}, None),
    "fixed": ({"vdc": [0, 2], "daa": "none"}, [0, 2]),
    "fixed with daa": ({"vdc": "increasing", "daa": "no_direction"}, [1, 3]),
    "surface, blocked": ({"distance": "surface", "s_g_interaction": False}, None),
    "no g": ({"g_token": "none"}, None),
}


@pytest.fixture(scope="module")
def make(backbone, parser):
    def make(family="roberta", max_length=100, **fields):
        torch.manual_seed(0)
        processor = absc.AbscProcessor(AutoTokenizer.from_pretrained(backbone(family)), parser, "onepass", max_length)
        fields = {"relations": processor.relations, "relation_size": 6, "initializer_range": 0.3, **fields}
        model = SirOnePassForSequenceClassification.from_backbone(backbone(family), **fields)
        return model, processor, processor(TEXTS, ASPECTS, return_tensors="pt")

    return make


@pytest.mark.parametrize("family", ["roberta", "bert"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_equals_the_plain_equations_with_their_gradients(make, variant, family):
    fields, radii = VARIANTS[variant]
    model, processor, batch = make(family, **fields)
    parameters = list(model.double().parameters())
    for parameter in parameters:
        parameter.data += 0.1 * torch.randn_like(parameter)
    states, logits = zip(*(OnePassReference(model, radii)(processor(*pair)) for pair in PAIRS), strict=True)
    for found, expected in zip(model.sir(**batch).last_hidden_state, states, strict=True):
        assert_close(found[: len(expected)], expected)
    outputs = (model(**batch).logits, torch.stack(logits))
    assert_close(*outputs)
    assert_close(*(torch.autograd.grad(output[:, 0].sum(), parameters) for output in outputs))


def test_the_sentence_is_encoded_once_and_as_the_backbone_would(make, backbone):
    model, _, batch = make()
    rows = []
    dense = model.sir.layers[0].intermediate
    dense.forward = lambda states, run=dense.forward: (
        rows.append(len(states)) or run(states)
    )  # a hook stops the merging
    states, real = model.sir(**batch).last_hidden_state, batch.attention_mask.bool()
    assert rows == [real[1:].sum() + 3]
    stock = AutoModel.from_pretrained(backbone("roberta"))(batch.input_ids, batch.attention_mask)
    assert_close(states[real], stock.last_hidden_state[real])


def test_the_stages_run_apart(make):
    model, _, batch = make()
    sentences = model.encode(batch.input_ids[1:], batch.attention_mask[1:])
    for order, index in (([2, 0, 1], [1, 0, 0]), ([1], [0])):
        logits = model.classify(sentences, torch.tensor(index), *(batch[name][order] for name in FEATURES))
        assert_close(logits, model(**batch).logits[order])


def test_embeddings_can_stand_in_for_ids(make):
    model, _, batch = make()
    embedded = {**batch, "input_ids": None, "inputs_embeds": model.get_input_embeddings()(batch.input_ids)}
    assert_close(model(**embedded).logits, model(**batch).logits)


def test_g_sees_s_itself_and_the_words_within_its_radius(make):
    model, _, batch = make(vdc=[0, 2])
    model.set_attn_implementation("eager")
    outputs = model(**batch, output_g_attentions=True, output_attentions=True)
    assert [weights.shape[0] for weights in outputs.attentions] == [3, 3]
    for weights, radius in zip(outputs.g_attentions, [0, 2], strict=True):
        visible = torch.nn.functional.pad((batch.distances >= 0) & (batch.distances <= radius), (0, 1), value=True)
        visible[:, 0] = True
        assert torch.equal(weights > 0, visible[:, None].expand_as(weights))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_leaves_the_gradients_alone(make, reentrant):
    gradients = []
    for checkpointing in (False, True):
        model, _, batch = make()
        if checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": reentrant})
        model.train()(**batch, labels=torch.tensor([0, 2, 1])).loss.backward()
        gradients.append({name: parameter.grad for name, parameter in model.named_parameters()})
    assert_close(*gradients)


def test_a_row_may_hold_all_aspects_of_its_text(make):
    _, processor, batch = make()
    first, second = ({**processor(text, aspects)} for text, aspects in zip(TEXTS, ASPECTS, strict=True))
    shared = {**first, "input_ids": first["input_ids"][0], "attention_mask": first["attention_mask"][0]}
    only_ids = {**first, "input_ids": first["input_ids"][0]}
    for row in (first, shared, only_ids, {name: torch.tensor(value) for name, value in first.items()}):
        collated = processor.collate([{**row, "label": [0, 2]}, {**second, "label": [1]}])
        assert collated["labels"].tolist() == [[0, 2], [1, -100]]
        for name, expected in batch.items():
            found = collated[name][collated["labels"] != -100] if name in FEATURES else collated[name][[0, 0, 1]]
            assert_close(found, expected)
        with pytest.raises(ValueError, match=r"for \[1, 2\] aspects"):
            processor.collate([{**row, "label": 0}])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_row_for_each_window_gives_what_a_row_for_each_aspect_gives(make, variant):
    model, processor, _ = make("bert", max_length=32, **VARIANTS[variant][0])
    texts = [*TEXTS, "Good soup. " + "We sat there all day. " * 9 + "Cold tea."]
    aspects = [*ASPECTS, ["soup", "tea"]]
    documents = [
        {"text": text, "aspects": [{"aspect": name, "label": model.config.id2label[len(name) % 3]} for name in names]}
        for text, names in zip(texts, aspects, strict=True)
    ]
    columns = processor.encode_documents(documents, model.config)
    windows = processor.collate([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
    labels = torch.tensor([len(name) % 3 for names in aspects for name in names])
    is_aspect = windows["labels"] != -100
    assert len(is_aspect) >= 4 and not is_aspect.all()
    assert torch.equal(windows["labels"][is_aspect], labels)

    model.double()
    by_window, by_aspect = model(**windows), model(**processor(texts, aspects, return_tensors="pt"), labels=labels)
    assert by_window.logits.shape == (*is_aspect.shape, 3)
    assert_close(by_window.logits[is_aspect], by_aspect.logits)
    assert_close(by_window.loss, by_aspect.loss)
    gradients = (torch.autograd.grad(outputs.loss, list(model.parameters())) for outputs in (by_window, by_aspect))
    assert_close(*gradients, atol=1e-5, rtol=1e-4)  # the loss is taken in float32


@pytest.fixture(scope="module", params=["bi_encoder", "cross_attention"])
def with_heads(make, request):
    """A model with every head, and a batch with padding and with each kind of target."""
    model, processor, _ = make(requests=True, topics=True, topic_head=request.param, id2label=dict(enumerate(CLASSES)))
    unlabelled = {"text": "Slow lift.", "aspects": ["lift"], "topics": ["speed"], "complete": []}
    columns = processor.encode_documents([*HEAD_DOCUMENTS, unlabelled], model.config, ["price", "food"])
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return model, processor.collate(rows)


def list_known(logits, targets):
    cells = zip(logits.flatten(0, 1), targets.flatten().tolist(), strict=True)
    return [(row, target) for row, target in cells if target != -100]


def class_loss(logits, target):
    return -logits.softmax(0)[target].log()


def detection_loss(logits, target):
    """The target is 0 for absent, 1 for present with no label, and else 2 plus the class."""
    presence = -(logits[0].sigmoid() if target else 1 - logits[0].sigmoid()).log()
    return presence + (class_loss(logits[1:], target - 2) if target >= 2 else 0)


# Each term's name -> its logits, its targets, and the loss of one target
TERMS = {
    "classifier": ("logits", "labels", class_loss),
    "tagger": ("tag_logits", "span_tags", class_loss),
    "opinion_tagger": ("opinion_tag_logits", "opinion_tags", class_loss),
    "pairs": ("pair_logits", "pair_targets", detection_loss),
    "topics": ("topic_logits", "topic_targets", detection_loss),
    "requests": ("request_logits", "request_targets", class_loss),
}


def test_each_term_of_the_loss_is_a_mean_over_its_own_targets(with_heads, monkeypatch):
    model, batch = with_heads
    assert {-100, 0, 1, 2, 4} <= set(batch["topic_targets"].flatten().tolist())
    weights = dict(zip(TERMS, (0.5, 2.0, 3.0, 5.0, 7.0, 11.0), strict=True))
    assert model.loss_weights.keys() == weights.keys()
    monkeypatch.setattr(model, "loss_weights", weights)
    outputs = model(**batch)
    losses = {
        name: torch.stack([loss(*cell) for cell in list_known(outputs[logits], batch[targets])])
        for name, (logits, targets, loss) in TERMS.items()
    }
    assert_close(outputs.losses, {name: own.mean() for name, own in losses.items()})
    assert_close(outputs.loss, sum(weights[name] * own.mean() for name, own in losses.items()))
    assert_close(model(**batch, loss_options={"counts": weights}).loss, sum(own.sum() for own in losses.values()))


def test_smoothing_and_class_weights_change_only_the_classifiers_term(with_heads):
    model, batch = with_heads
    plain, weights = model(**batch), [2.0, 3.0, 5.0]
    losses = [
        weights[label] * (0.7 * class_loss(logits, label) + 0.1 * sum(class_loss(logits, other) for other in range(3)))
        for logits, label in list_known(plain.logits, batch["labels"])
    ]
    outputs = model(**batch, loss_options={"smoothing": 0.3, "class_weights": weights})
    assert_close(outputs.losses, {**plain.losses, "classifier": torch.stack(losses).mean()})


def test_the_heads_logits_in_a_batch_are_those_of_the_stages(with_heads):
    model, batch = with_heads
    outputs, sentences = model(**batch), model.encode(batch["input_ids"], batch["attention_mask"])
    assert_close(outputs.tag_logits, model.tag(sentences))
    assert_close(outputs.opinion_tag_logits, model.tag_opinions(sentences))
    known = batch["pair_targets"] != -100
    pairs = model.score_pairs(sentences, known.nonzero()[:, 0], batch["opinion_pairs"][known])
    assert_close(torch.cat([outputs.pair_logits[known], outputs.request_logits[known]], 1), pairs)


@pytest.mark.parametrize("g_token", ["cls", "none"])
def test_names_that_go_through_the_layers_with_the_sentences_are_encoded_as_alone(make, g_token):
    model, _, batch = make(g_token=g_token)
    encoder, names = model.sir.eval(), [[2, 40, 41, 42, 3], [2, 43, 3]]
    together = encoder(**batch, output_sentences=True, name_ids=torch.tensor([names[0], [*names[1], -1, -1]]))
    alone = torch.stack([encoder.encode(torch.tensor([ids])).states[-1].mean(0) for ids in names])
    assert_close((together.name_vectors, together.pooler_output), (alone, encoder(**batch).pooler_output))
    weight = encoder.layers[0].attention.self.key.weight
    assert_close(*(torch.autograd.grad(vectors[:, 0].sum(), weight) for vectors in (together.name_vectors, alone)))


@pytest.mark.parametrize(
    ("family", "head"), [("roberta", "bi_encoder"), ("bert", "bi_encoder"), ("roberta", "cross_attention")]
)
def test_a_topics_logits_in_training_are_those_that_the_pipeline_decodes(make, family, head):
    """The rows share some names, and differ in their number. One has none, and one name is very long."""
    model, processor, _ = make(family, topics=True, topic_head=head, id2label=dict(enumerate(CLASSES)))
    long = {"topic": "tea", "description": "q " * (100 if head == "bi_encoder" else 3)}
    asked = {"Go now": [], "Decent tea": ["price", "ease of use", long], "The lift was slow": ["speed", "price"]}
    documents = [{"text": text, "topics": topics} for text, topics in asked.items()]
    columns = processor.encode_documents(documents, model.config)
    batch = processor.collate([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
    logits = model.eval()(**batch).topic_logits[batch["topic_targets"] != -100]
    answers = absc.AbscPipeline(model, processor)(documents[1:], function_to_apply="none")
    decoded = [[result["mentioned"], *result["scores"].values()] for results in answers for result in results]
    assert_close(torch.cat([logits[:, :1].sigmoid(), logits[:, 1:]], 1), torch.tensor(decoded))


@pytest.mark.parametrize(
    ("fields", "version"), [({"opinions": True}, 1), ({"requests": True}, 3), ({"topics": True}, 3)]
)
def test_only_a_model_that_an_earlier_release_would_misread_has_the_new_format(make, fields, version):
    assert make(**fields)[0].config.format_version == version


def test_the_two_layouts_refuse_each_other(make, backbone, parser):
    model, processor, batch = make()
    paper = SirAbscForSequenceClassification.from_backbone(backbone("roberta"), daa="none")
    with pytest.raises(ValueError, match="takes the 'g' layout"):
        paper(**batch)
    with pytest.raises(ValueError, match="takes the 'onepass' layout"):
        model(**absc.AbscProcessor(processor.tokenizer, parser)(TEXTS, ASPECTS, return_tensors="pt"))


@pytest.mark.parametrize("setting", ["pooling=max", "g_token=aspect"])
def test_the_papers_own_settings_are_refused(train_file, tmp_path, setting):
    flags = ["--model", "sir-onepass", "--train_file", train_file, "--output_dir", tmp_path]
    assert_refused(run_cli("train", *flags, "--config_overrides", setting), setting.partition("=")[0])


@pytest.mark.parametrize("seed", range(30))
def test_windows_fit_overlap_and_cover_every_word_that_can_fit(seed):
    rng = random.Random(seed)
    sizes = rng.choices([1, 2, 3, 50], [60, 20, 10, seed % 2], k=rng.randint(1, 300))
    sentences, budget = sorted(rng.choices(range(20), k=len(sizes))), rng.randint(16, 49)
    windows = sliding_windows(sizes, sentences, budget)
    assert all(0 < sum(sizes[word] for word in window) <= budget for window in windows)
    assert {word for window in windows for word in window} == {word for word, n in enumerate(sizes) if n <= budget}
    if max(sizes) <= budget:
        assert all(most_central(windows, sizes, [range(word, word + 2)]) for word in range(len(sizes) - 1))


def test_windows_end_with_sentences_and_an_aspect_gets_its_most_central_one():
    windows = sliding_windows([1] * 40, [word // 5 for word in range(40)], 22)
    assert windows == [range(20), range(10, 30), range(20, 40)]
    chosen = [most_central(windows, [1] * 40, [range(word, word + 1)]) for word in (0, 12, 18, 28, 39)]
    assert chosen == [windows[index] for index in (0, 0, 1, 2, 2)]


def test_a_long_texts_windows_do_not_depend_on_the_aspects_and_cut_none(make):
    _, processor, _ = make("bert", max_length=32)
    text = "We sat there all day. " * 9 + "The soup and the tea were hot. " + "We sat there all day. " * 9
    first, second = processor(text, ["soup", "and"])["input_ids"]
    assert first == second
    assert len(first) <= 32
    wide = "all day. The soup and the tea were hot. We sat there all day. We"
    row = processor(text, wide)
    aspect = [token for token, distance in zip(row["input_ids"], row["distances"], strict=True) if distance == 0]
    assert aspect == processor.tokenizer(wide, add_special_tokens=False)["input_ids"]
