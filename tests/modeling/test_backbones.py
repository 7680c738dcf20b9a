"""Each family of encoders under each model that takes it, on tiny random weights."""

import json
import logging

import pytest
import torch
import transformers
from helpers import ROOT, assert_refused, run_cli
from torch.testing import assert_close
from transformers import AutoModel

import absc

TEXTS = ["The ambience was nice, but service wasn't so great.", "Decent tea. Go now."]
ASPECTS = ["ambience", "tea"]
LIKE_ROBERTA = ["camembert", "electra", "distilbert"]
OTHERS = ["deberta-v2", "modernbert", "mpnet", "albert"]


@pytest.fixture(scope="module")
def make(backbone):
    def make(family, name, **settings):
        torch.manual_seed(0)
        model, processor = absc.from_backbone(backbone(family), name, **settings)
        return model, processor, processor(TEXTS, ASPECTS, return_tensors="pt")

    return make


def stock_states(folder, batch):
    types = {"token_type_ids": batch["token_type_ids"]} if "token_type_ids" in batch else {}
    encoder = AutoModel.from_pretrained(folder)
    if encoder.config.model_type not in ("electra", "albert"):
        types = {}
    states = encoder(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"], **types).last_hidden_state
    return states * batch["attention_mask"][..., None]


@pytest.mark.parametrize("family", LIKE_ROBERTA)
def test_with_g_off_both_syntax_models_are_the_stock_encoder(make, backbone, family):
    model, _, batch = make(family, "sir", vdc=[0], daa="none")
    opened = model.sir(**{**batch, "distances": torch.zeros_like(batch.distances)})
    assert_close(opened.last_hidden_state, stock_states(backbone(family), batch))
    model, _, batch = make(family, "sir-onepass")
    assert_close(model.sir(**batch).last_hidden_state, stock_states(backbone(family), batch))


@pytest.mark.parametrize("family", LIKE_ROBERTA + OTHERS)
def test_the_baseline_and_textgt_hold_the_stock_encoder(make, backbone, family):
    model, _, batch = make(family, "baseline")
    assert_close(model.sir(**batch).last_hidden_state, stock_states(backbone(family), batch))
    model, _, batch = make(family, "textgt")
    seen = []
    model.textgt.encoder.backbone.register_forward_hook(lambda *call: seen.append(call[2].last_hidden_state))
    model(**batch)
    assert_close(seen[0] * batch.attention_mask[..., None], stock_states(backbone(family), batch))


@pytest.mark.parametrize(
    ("family", "name", "settings"),
    [
        *((family, name, {}) for family in OTHERS for name in ("baseline", "textgt")),
        *((family, "sir", {}) for family in LIKE_ROBERTA),
        ("electra", "textgt", {"encoder_features": True}),
    ],
)
def test_a_model_learns_takes_its_longest_input_and_loads_again(make, tmp_path, family, name, settings):
    model, processor, batch = make(family, name, **settings)
    model(**batch, labels=torch.tensor([0, 2])).loss.backward()
    assert [name for name, weights in model.named_parameters() if weights.grad is None] == []
    longest = processor("tea" + " a" * 300, "tea", return_tensors="pt")
    assert model.config.max_pieces - 1 <= longest.input_ids.shape[1] <= model.config.max_pieces
    assert model(**longest).logits.isfinite().all()
    absc.AbscPipeline(model, processor).save_pretrained(tmp_path)
    assert_close(absc.load(tmp_path).model(**batch).logits, model(**batch).logits)
    if name == "baseline":
        remote = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path, trust_remote_code=True)
        assert_close(remote(**batch).logits, model(**batch).logits)
    is_new = (family, name) != ("modernbert", "textgt")
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1 + is_new


def test_narrow_embeddings_serve_the_topics_head(make):
    model, processor, _ = make("electra", "sir-onepass", topics=True)
    [result] = absc.AbscPipeline(model, processor)({"text": TEXTS[0], "topics": ["price"]})
    assert 0 < result["mentioned"] < 1


@pytest.mark.parametrize("name", ["sir", "sir-onepass"])
def test_a_refusal_names_the_models_that_take_the_family(backbone, name):
    with pytest.raises(ValueError, match=r"'deberta-v2' backbone.*baseline and textgt take it"):
        absc.from_backbone(backbone("deberta-v2"), name)


@pytest.mark.parametrize("family", ["gpt2", "bart"])
def test_what_is_no_encoder_is_refused(tmp_path, family):
    transformers.AutoConfig.for_model(family).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="none of transformers' text encoders"):
        absc.from_backbone(str(tmp_path), "baseline")


def test_the_baselines_dropout_settings_reach_another_familys_layers(make):
    model, _, batch = make("deberta-v2", "baseline", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    assert_close(model.train()(**batch).logits, model.eval()(**batch).logits)
    assert "attention_probs_dropout_prob" in make("modernbert", "baseline")[0].config.unused_settings()


def test_no_table_of_unused_weights_is_printed(make, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    make("bert", "sir")
    make("bert", "textgt")
    assert "UNEXPECTED" not in caplog.text
    assert transformers.logging.get_verbosity() == logging.WARNING


@pytest.mark.slow
def test_the_command_trains_explains_and_sets_its_rate_by_the_layers_width(backbone, train_file, tmp_path):
    config = transformers.AutoConfig.from_pretrained(backbone("albert"), hidden_size=768, num_hidden_layers=1)
    AutoModel.from_config(config).save_pretrained(tmp_path / "wide")
    transformers.AutoTokenizer.from_pretrained(backbone("albert")).save_pretrained(tmp_path / "wide")
    flags = ["--backbone", tmp_path / "wide", "--train_file", train_file, "--output_dir", tmp_path / "out"]
    assert_refused(run_cli("train", *flags), "baseline and textgt")
    result = run_cli("train", *flags, "--model", "baseline", "--max_steps", 1)
    assert json.loads(result.out)["hyperparameters"]["learning_rate"] == 3e-5
    [view] = absc.explain(tmp_path / "out", TEXTS[1], "tea")._views
    assert view.attention.sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "name"), [("roberta", "textgt"), (None, "textgt"), ("deberta-v2", "baseline"), ("electra", "sir")]
)
def test_embeddings_can_be_given_and_resized(make, trained, tmp_path, family, name):
    if family is None:
        pipe = absc.load(trained("textgt-linear"))
        model, processor = pipe.model, pipe.processor
    else:
        model, processor, _ = make(family, name)
    batch = dict(processor(TEXTS, ASPECTS, return_tensors="pt"))
    before = model(**batch).logits
    embedded = model.get_input_embeddings()(batch.pop("input_ids"))
    assert_close(model(**batch, inputs_embeds=embedded).logits, before)
    assert not torch.allclose(model(**batch, inputs_embeds=embedded.flip(1)).logits, before)

    processor.tokenizer.add_tokens(["zzyzx"])
    model.resize_token_embeddings(len(processor.tokenizer), mean_resizing=False)
    absc.AbscPipeline(model, processor).save_pretrained(tmp_path)
    loaded = absc.load(tmp_path)
    assert_close(loaded.model(**processor(TEXTS, ASPECTS, return_tensors="pt")).logits, before)
    batch = loaded.processor("Good zzyzx", "zzyzx", return_tensors="pt")
    assert len(processor.tokenizer) - 1 in batch.input_ids
    assert_close(loaded.model(**batch).logits, model(**batch).logits)


@pytest.mark.parametrize("stem", ["backbone", "loss"])
def test_both_packages_have_the_same_copy(stem):
    first = ROOT / "modeling_sir_absc" / f"{stem}_sir_absc.py"
    assert first.read_text() == (ROOT / "modeling_textgt" / f"{stem}_textgt.py").read_text()
