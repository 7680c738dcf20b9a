"""Words and offsets of tokens, and a subclass's own distances."""

import pickle

import numpy
import pytest
from transformers import AutoTokenizer

import absc
from absc import AbscProcessor
from absc_preprocessing.errors_absc import InputError

TEXT = "Fish &amp; chips were flimsy, but the café's screen is great."


@pytest.fixture
def make(backbone, parser):
    def make(processor_class=AbscProcessor, family="roberta", layout="g", max_length=128):
        return processor_class(AutoTokenizer.from_pretrained(backbone(family)), parser, layout, max_length)

    return make


@pytest.mark.parametrize("layout", ["g", "pair", "onepass", "word_graph"])
@pytest.mark.parametrize("family", ["roberta", "bert", "xlm-roberta"])
def test_each_token_has_its_word_and_its_characters(make, family, layout):
    processor = make(family=family, layout=layout)
    inputs = processor([TEXT, "Good tea."], [["chips", "screen"], "tea"], "pt", return_offsets_mapping=True)
    assert [parse.words[-2] for parse in inputs.parses] == ["great", "great", "tea"]
    for row, text in enumerate([TEXT, TEXT, "Good tea."]):
        parse, word_ids, offsets = inputs.parses[row], inputs.word_ids(row), inputs.offset_mapping[row].tolist()
        assert len(word_ids) == len(offsets) == inputs.input_ids.shape[1]
        assert all(span == [0, 0] for word, span in zip(word_ids, offsets, strict=True) if word is None)
        for word in range(len(parse.words)):
            own = [span for owner, span in zip(word_ids, offsets, strict=True) if owner == word]
            assert (own[0][0], own[-1][1]) == (parse.starts[word], parse.ends[word])
        tokens = processor.tokenizer.convert_ids_to_tokens(inputs.input_ids[row])
        for token, word, (start, end) in zip(tokens, word_ids, offsets, strict=True):
            letters = token.lstrip("#Ġ▁")
            if word is not None and letters.isalpha() and parse.words[word].isascii():
                assert text[start:end].lower() == letters.lower()
        if "distances" in inputs:
            assert [word is None for word in word_ids] == (inputs.distances[row] < 0).tolist()


def test_word_ids_of_a_window_index_the_whole_text_and_survive_a_pickle(make):
    inputs = pickle.loads(pickle.dumps(make(max_length=32)("We left at noon. " * 20 + "Good tea.", "tea")))
    pairs = zip(inputs.word_ids(), inputs["distances"], strict=True)
    assert {inputs.parses[0].words[word] for word, distance in pairs if distance == 0} == {"tea"}
    assert 0 not in inputs.word_ids()


class OnlyAdjectives(AbscProcessor):
    def word_distances(self, parse, aspect):
        return numpy.array([0 if n in aspect else 1 if tag == "JJ" else -5 for n, tag in enumerate(parse.tags)])


@pytest.mark.parametrize("layout", ["g", "pair_distances", "onepass"])
def test_own_distances_replace_only_the_distances(make, layout):
    text = "We left at noon. " * 20 + "The tea is good."
    own, plain = (make(kind, layout=layout, max_length=48)(text, "tea") for kind in (OnlyAdjectives, AbscProcessor))
    words = [None if word is None else own.parses[0].words[word] for word in own.word_ids()]
    assert own.pop("distances") == [{"tea": 0, "good": 1}.get(word, -1) for word in words]
    assert dict(own) == {name: values for name, values in plain.items() if name != "distances"}


@pytest.mark.parametrize("name", ["sir", "onepass"])
def test_the_pipeline_gives_the_model_the_own_distances(trained, name):
    plain, request = absc.load(trained(name)), {"text": "The tea is very good.", "aspects": ["tea"]}
    processor = OnlyAdjectives.from_pretrained(trained(name))
    [result] = absc.AbscPipeline(plain.model, processor)(request)
    expected = plain.model(**processor(request["text"], "tea", "pt")).logits.softmax(-1)[0].tolist()
    assert list(result["scores"].values()) == pytest.approx(expected, abs=1e-7)
    assert result["scores"] != plain(request)[0]["scores"]


@pytest.mark.parametrize(
    ("distances", "layout", "hint"),
    [
        ([0, 1], "g", "for a text of 3 words"),
        ([1, 0, 0.5], "g", "a whole number"),
        (None, "g", "returned None"),
        ([0, 0, 1], "onepass", "give 0 to those and to no others"),
        ([1, 0, 1], "graph", "reads no distances"),
    ],
)
def test_wrong_distances_are_refused(make, distances, layout, hint):
    class Fixed(AbscProcessor):
        def word_distances(self, parse, aspect):
            return distances

    with pytest.raises(InputError, match=hint):
        make(Fixed, layout=layout)("Good tea.", "tea")
