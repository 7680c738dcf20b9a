from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import torch
from helpers import ROOT, assert_refused, run_cli

import absc
from absc.explanation.attention import MAX_WORDS, read_attention
from absc.explanation.panels import draw

TEXT = "The waiters were not very friendly, but the tea that they brought was superb."
HOSTILE = "The <script>alert(1)</script> $x^$ tea & \x01 茶 was great."


def attention(pipe, text, aspect, layer=None):
    return read_attention(pipe, "", {"text": text, "aspects": [aspect]}, layer)


def drawn_texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.slow
def test_every_model_is_drawn_with_its_own_prediction_and_all_its_attention(checkpoint, tmp_path):
    pipe = absc.load(checkpoint)
    before = pipe({"text": TEXT, "aspects": ["waiters"]})
    found = absc.explain(pipe, TEXT, "waiters")
    assert found.predictions == before == pipe({"text": TEXT, "aspects": ["waiters"]})
    assert pipe.model.config._attn_implementation == "sdpa"
    [view] = found._views
    assert [word.distance for word in view.words[:4]] == [1, 0, 1, 2]
    assert view.attention.sum(1) == pytest.approx(1, abs=1e-5)
    assert view.pairs is None or view.pairs.sum(1) == pytest.approx(1, abs=1e-5)
    found.save(tmp_path / "picture.svg")
    assert {"waiters", "superb", "nsubj", "layer 1", f"{view.attention.max():.2f}"} <= {
        *drawn_texts(tmp_path / "picture.svg")
    }


@pytest.mark.parametrize(("name", "own"), [("sir", 1), ("onepass", -1)])
def test_a_words_weight_is_the_sum_of_its_subwords_and_zero_beyond_the_radius(trained, name, own):
    pipe = absc.load(trained(name))
    view, batch = attention(pipe, TEXT, "waiters"), pipe.processor(TEXT, "waiters", "pt")
    with torch.no_grad():
        outputs = pipe.model(**batch, output_g_attentions=True)
    weights, distances = torch.cat(outputs.g_attentions).mean(1), batch.distances[0]
    aspect = (distances == 0).nonzero()[:, 0]
    assert len(aspect) > 1
    assert view.extras == ("[s]", "[g]")
    expected = torch.stack([weights[:, aspect].sum(1), weights[:, 0], weights[:, own]], 1)
    np.testing.assert_allclose(view.attention[:, [1, -2, -1]], expected, atol=1e-6)
    np.testing.assert_allclose(view.radii, torch.cat(outputs.vdc_weights))
    reached = view.attention[:, : len(view.words)].any(0).tolist()
    assert reached == [word.distance <= 3 for word in view.words] != [True] * len(reached)


@pytest.mark.parametrize(("name", "split"), [("sir", True), ("textgt-linear", False)])
def test_the_subwords_are_counted_when_a_word_is_split(trained, tmp_path, name, split):
    pipe = absc.load(trained(name))
    found = absc.explain(pipe, TEXT, "waiters")
    found.save(tmp_path / "picture.svg")
    assert ("subwords" in drawn_texts(tmp_path / "picture.svg")) == split
    expected = int((pipe.processor(TEXT, "waiters", "pt").distances == 0).sum()) if split else 1
    assert found._views[0].subwords[1] == expected


def test_two_models_have_their_layers_level_though_their_trees_and_subwords_differ(trained):
    texts = {"sir": TEXT, "textgt-linear": "Good tea."}
    figure = draw([attention(absc.load(trained(name)), text, "tea") for name, text in texts.items()])
    left, right = (text.get_position()[1] for text in figure.axes[0].texts if text.get_text() == "layer 1")
    assert left == right


def test_textgt_shows_the_chosen_layer(trained):
    pipe = absc.load(trained("textgt-linear"))
    with torch.no_grad():
        layers = pipe.model(**pipe.processor(TEXT, "tea", "pt"), output_attentions=True).attentions
    for layer, index in ((None, 2), (5, 4)):
        np.testing.assert_allclose(attention(pipe, TEXT, "tea", layer).pairs, layers[index][0].mean(0), atol=1e-6)
    with pytest.raises(ValueError, match="5 Transformer layers, and no layer 6"):
        absc.explain(pipe, TEXT, "tea", layer=6)


@pytest.mark.parametrize("name", ["sir", "textgt-bilstm"])
def test_a_long_text_is_drawn_around_its_aspect(trained, name):
    view = attention(absc.load(trained(name)), "It was so. " * 300 + "The tea was cold.", "tea")
    assert 5 < len(view.words) <= MAX_WORDS
    assert [word.text for word in view.words if word.distance == 0] == ["tea"]
    assert view.words[view.words[-4].head].text == "was"
    assert view.attention.sum(1) == pytest.approx(1, abs=1e-5)
    assert any("of 1205" in note for note in view.notes)


def test_a_model_without_attention_gets_its_tree(backbone, tmp_path):
    pipe = absc.AbscPipeline(*absc.from_backbone(backbone("bert"), "sir-onepass", g_token="none"))
    absc.explain(pipe, "Tea", "tea").save(tmp_path / "tree.svg")
    assert {"Tea", "This model has no [g] or word attention to draw."} <= {*drawn_texts(tmp_path / "tree.svg")}


@pytest.mark.slow
def test_the_command_sets_two_models_side_by_side_and_text_stays_text(trained, tmp_path):
    flags = ["explain", trained("sir"), "--compare", trained("textgt-bert"), "--text", HOSTILE, "--aspect", "tea"]
    settings = dict(matplotlib.rcParams.copy())
    results = {
        kind: run_cli(*flags, "--output_file", tmp_path / "new" / f"x.{kind}") for kind in ("svg", "png", "html")
    }
    assert [(r.code, len(r.out.splitlines()), "font lacks" in r.err) for r in results.values()] == [
        (0, 3, kind == "png") for kind in results
    ]
    assert dict(matplotlib.rcParams.copy()) == settings
    texts = drawn_texts(tmp_path / "new" / "x.svg")
    assert [text[:14] for text in texts if ": tea is " in text] == ["model (1): tea", "model (2): tea"]
    assert {"茶", "&", "Auto-VDC radius"} <= {*texts}
    assert (tmp_path / "new" / "x.png").read_bytes().startswith(b"\x89PNG")
    tags, reader = [], HTMLParser()
    reader.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    reader.feed((tmp_path / "new" / "x.html").read_text(encoding="utf-8"))
    assert [found["class"] for tag, found in tags if tag == "svg"] == ["displacy"] * 2
    assert [found["src"][:5] for _, found in tags if "src" in found] == ["data:"] * 2
    assert "script" not in dict(tags)


def test_a_notebook_gets_the_pages_body(trained):
    shown = absc.explain(trained("sir"), "<b>Tea</b> rocks.", {"start": 0, "end": 10})._repr_html_()
    assert shown.startswith("<div")
    assert "displacy" in shown
    assert "<b>" not in shown


def test_mistakes_are_refused(trained, tmp_path):
    def explain(model, aspect, name, *flags):
        return run_cli("explain", model, "--text", TEXT, "--aspect", aspect, "--output_file", tmp_path / name, *flags)

    assert_refused(explain("nowhere", "tea", "x.jpg"), "x.jpg", ".html, .png or .svg")
    assert_refused(explain("nowhere", "coffee", "x.png"), "coffee")
    assert_refused(explain(trained("sir"), "tea", "x.png", "--layer", 1), "only for TextGT")
    assert_refused(explain(ROOT / "tests/fixtures/format-1/onepass-tagger-export", "tea", "x.png"), "An export")
    assert not list(tmp_path.iterdir())
