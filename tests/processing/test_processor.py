import importlib
import shutil
import unicodedata

import pytest
import spacy
import torch
from datasets import Dataset
from datasets.fingerprint import Hasher
from helpers import ROOT, SAMPLE, assert_refused, run_cli
from transformers import AutoProcessor, AutoTokenizer, ProcessorMixin

import absc
from absc import AbscProcessor
from absc.data.features import featurize, with_parses
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.trees_absc import walk_tree

CLASSES = ["negative", "neutral", "positive"]
REAL = {
    "bert": "sentence-transformers/all-MiniLM-L6-v2",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}


@pytest.fixture(scope="module", params=REAL)
def processor(request, parser):
    return AbscProcessor(AutoTokenizer.from_pretrained(REAL[request.param]), parser)


@pytest.fixture
def tiny(backbone, parser):
    return lambda family="bert", **options: AbscProcessor(
        AutoTokenizer.from_pretrained(backbone(family)), parser, **options
    )


def spell(processor, row, keep):
    ids = [token for token, wanted in zip(row["input_ids"], keep, strict=True) if wanted]
    return "".join(processor.tokenizer.decode(ids).replace("##", "").split()).lower()


def test_the_layouts(processor):
    assert isinstance(processor, ProcessorMixin)
    stock = processor.tokenizer("Good food", " food", return_token_type_ids=True)
    pair = AbscProcessor(processor.tokenizer, processor.parser, "pair")("Good food", "food")
    assert dict(pair) == dict(stock)

    row = processor("Good food", "food")
    s, *sentence, aspect, end = stock["input_ids"]
    separators = len(sentence) - 2
    assert row["input_ids"] == [s, s, *sentence, s, aspect, end]
    assert row["g_token_mask"] == [0, 1, 0, 0, *[0] * separators, 1, 0, 0]
    assert row["aspect_mask"] == [0, 0, 0, 0, *[0] * separators, 0, 1, 0]
    assert row["distances"] == row["surface_distances"] == [-1, -1, 1, 0, *[-1] * separators, -1, -1, -1]
    assert row["token_type_ids"] == [0] * (4 + separators) + [stock["token_type_ids"][-1]] * 3
    assert [processor.relations[index] for index in row["relation_ids"][:5]] == [
        "none",
        "none",
        ">amod",
        "self",
        "none",
    ]


def test_every_subword_carries_its_words_distance(processor):
    text = "Unputdownable e-reader, awful backlight."
    [parse] = processor.parser([text])
    hops, _ = walk_tree(parse.heads, parse.relations, [parse.words.index("backlight")])
    row = processor(text, "backlight")
    assert sum(distance >= 0 for distance in row["distances"]) > len(parse.words)
    for wanted in set(hops):
        words = "".join(word for word, hop in zip(parse.words, hops, strict=True) if hop == wanted)
        assert spell(processor, row, [distance == wanted for distance in row["distances"]]) == words.lower()


@pytest.mark.parametrize(
    "variant",
    [
        "The café 's food ( mostly ) was n't good .",
        "\n  The café's  food\u00a0(mostly)\twasn't good. \n",
        unicodedata.normalize("NFD", "The café's food (mostly) wasn't good."),
    ],
)
def test_spacing_and_normal_form_do_not_change_the_features(processor, variant):
    assert dict(processor(variant, "café")) == dict(processor("The café's food (mostly) wasn't good.", "café"))


def test_mentions_encode_differently_and_all_marked_ones_are_at_zero(processor):
    text = "The soup at noon was lovely but the soup at night was cold."
    first, second, both = processor(text, ["soup", {"start": 36, "end": 40}, {"spans": [[4, 8], [36, 40]]}])[
        "distances"
    ]
    assert first != second
    assert both == [min(pair) for pair in zip(first, second, strict=True)]


def test_a_span_inside_a_word_anchors_on_the_word(processor):
    row = processor("Nice bigscreen.", {"start": 8, "end": 14})
    assert spell(processor, row, [distance == 0 for distance in row["distances"]]) == "bigscreen"
    assert spell(processor, row, row["aspect_mask"]) == "screen"


def test_no_special_token_comes_from_a_users_words(processor):
    names = ["<s>", "</s>", "<pad>", "<mask>", "[SEP]", "[CLS]", "[PAD]", "[MASK]", "[g]"]
    row = processor(f"tea {' '.join(names)} a{'a'.join(names)}a \u200b", "tea")
    inside = {token for token, distance in zip(row["input_ids"], row["distances"], strict=True) if distance >= 0}
    assert inside & set(processor.tokenizer.all_special_ids) <= {processor.tokenizer.unk_token_id}
    assert sum(row["g_token_mask"]) == 2


@pytest.mark.parametrize("filler", ["We sat there all day. " * 140 + "Then ", "and so on " * 234 + "until "])
def test_a_long_text_keeps_the_aspect_and_its_tree(processor, filler):
    text = f"{filler}the hinge snapped."
    row = processor(text, "hinge")
    assert 490 < len(row["input_ids"]) <= 512
    assert spell(processor, row, [distance == 0 for distance in row["distances"]]) == "hinge"
    assert spell(processor, row, [distance == 1 for distance in row["distances"]]) == "thesnapped"


def test_an_aspect_longer_than_the_model_is_refused(tiny):
    with pytest.raises(ValueError, match="does not fit in the 16 subwords"):
        tiny(max_length=16)("a b c d e f g h", "a b c d e f g")


def test_batches_pad_and_take_labels(tiny):
    processor = tiny("roberta")
    batch = processor(["Good tea, bad cake.", "Tea."], [["tea", "cake"], "tea"], return_tensors="pt")
    padding = batch.attention_mask == 0
    assert len(padding) == 3 and padding[2].any()
    assert (batch.input_ids[padding] == processor.tokenizer.pad_token_id).all()
    assert (batch.distances[padding] == -1).all()
    row = processor("Tea.", "tea")
    assert torch.equal(processor.collate([{**row, "label": 2, "text": "Tea."}])["labels"], torch.tensor([2]))
    with pytest.raises(ValueError, match="label2id"):
        processor.collate([{**row, "label": "positive"}])
    with pytest.raises(ValueError, match="one entry a text"):
        processor(["Tea.", "Cake."], ["tea"])
    with pytest.raises(ValueError, match="Text 1: the aspect 'pie'"):
        processor(["Tea.", "Cake."], ["tea", "pie"])


def test_the_hash_is_steady_in_use_and_follows_every_setting(tiny):
    processor = tiny()
    before = Hasher.hash(processor)
    data = Dataset.from_dict({"text": ["Good tea."], "aspect": ["tea"]})
    mapped = data.map(lambda batch: processor(batch["text"], batch["aspect"]), batched=True)
    assert mapped[0]["distances"] == processor("Good tea.", "tea")["distances"]
    assert Hasher.hash(processor) == before
    others = [tiny("roberta"), tiny(layout="pair"), tiny(max_length=20), tiny(relations=["none"])]
    assert len({before, *map(Hasher.hash, others)}) == 5


@pytest.mark.slow
def test_features_are_cached_and_the_same_from_several_processes(tiny, parser, tmp_path, monkeypatch):
    examples, processor = SAMPLE[:40], tiny()

    def features(processor, num_proc=None):
        return featurize(with_parses(examples, parser, num_proc), processor, CLASSES, num_proc=num_proc).to_dict()

    parallel = features(processor, num_proc=2)
    monkeypatch.setenv("ABSC_CACHE_DIR", str(tmp_path))
    parsed, parse = [], Parser.__call__
    monkeypatch.setattr(
        Parser, "__call__", lambda self, texts, *rest: parsed.extend(texts) or parse(self, texts, *rest)
    )
    encoded, encode = [], AbscProcessor.training_columns
    monkeypatch.setattr(
        AbscProcessor, "training_columns", lambda self, some, *rest: encoded.extend(some) or encode(self, some, *rest)
    )
    assert features(processor) == parallel
    assert len(encoded) == len(examples)
    assert parsed == list(dict.fromkeys(example.text for example in examples))
    assert features(tiny(max_length=24)) != parallel
    assert features(tiny("roberta")) != parallel

    encoded.clear()
    assert features(processor) == parallel
    assert encoded == []
    assert len(parsed) == len(set(parsed))
    with_parses(examples, Parser(parser.config + "\n", parser.weights, parser.notice))
    assert len(parsed) == 2 * len(set(parsed))
    assert not any(with_parses(examples, parser, with_tags=False)[0].parse.tags)
    assert all(with_parses(examples, parser)[0].parse.tags)


def test_a_pipeline_without_a_parser_is_refused(backbone):
    with pytest.raises(ValueError, match="no dependency parser"):
        AbscProcessor(AutoTokenizer.from_pretrained(backbone("bert")), spacy.blank("en"))


@pytest.mark.parametrize("layout", ["g", "onepass"])
def test_an_unknown_column_is_passed_on_if_it_is_numeric_and_else_refused(tiny, layout):
    processor = tiny(layout=layout)
    rows = [processor("Good tea, bad cake.", "tea"), processor("Tea.", "tea")]
    marked = [{**row, "weight": n + 0.5, "marks": [7] * len(row["input_ids"])} for n, row in enumerate(rows)]
    batch = processor.pad(marked, pad_to_multiple_of=64, return_tensors="pt")
    assert batch["weight"].tolist() == [0.5, 1.5]
    assert torch.equal(batch["marks"], 7 * batch["attention_mask"])
    for value in ("shop", None, {"stars": 3}):
        with pytest.raises(InputError, match=r"The column 'source' holds .*remove_columns"):
            processor.collate([{**row, "source": value} for row in rows])
    with pytest.raises(InputError, match="1 of the rows have no weight"):
        processor.collate([marked[0], rows[1]])


def test_a_papers_model_gets_a_row_for_each_labelled_aspect(trained):
    pipe = absc.load(trained("sir"))
    text, processor = "Good tea, bad cake, some soup.", pipe.processor
    nested = processor(text, ["tea", "cake"])
    with pytest.raises(InputError, match=r"one labelled aspect in a row.*encode_documents"):
        processor.collate([{**nested, "label": [2, 0]}])
    aspects = [{"aspect": "tea", "label": "positive"}, {"aspect": "cake", "label": "negative"}, "soup"]
    columns = processor.encode_documents([{"text": text, "aspects": aspects}], pipe.model.config)
    assert dict(columns) == {**nested, "label": [2, 0]}


SUBCLASSES = """
from absc import AbscProcessor

class Lowering(AbscProcessor):
    def __call__(self, text, *args, **kwargs):
        return super().__call__(text.lower(), *args, **kwargs)

class Counting(AbscProcessor):
    parsed = 0

    def parse_documents(self, documents, *others):
        self.parsed += len(documents)
        return super().parse_documents(documents, *others)
"""


@pytest.fixture
def subclasses(tmp_path, monkeypatch):
    (tmp_path / "my_processors.py").write_text(SUBCLASSES)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("my_processors")


def test_the_pipeline_uses_a_subclass_or_refuses_it(trained, subclasses):
    pipe, request = absc.load(trained("sir")), {"text": "Good tea.", "aspects": ["tea"]}
    counting = subclasses.Counting.from_pretrained(trained("sir"))
    assert absc.AbscPipeline(pipe.model, counting)(request) == pipe(request)
    assert counting.parsed == 1
    with pytest.raises(InputError, match="Lowering overrides __call__"):
        absc.AbscPipeline(pipe.model, subclasses.Lowering.from_pretrained(trained("sir")))


def test_a_subclass_saves_every_file_and_no_other_class_loads_it(trained, train_file, subclasses, tmp_path):
    folder = tmp_path / "saved"
    subclasses.Lowering.from_pretrained(trained("sir")).save_pretrained(folder)
    shipped = {path.name for path in ROOT.glob("preprocessing/*_absc.py")}
    assert {path.name for path in folder.glob("*.py")} == {*shipped, "my_processors.py"}
    for name in ("config.json", "model.safetensors"):
        shutil.copy(trained("sir") / name, folder)

    assert type(subclasses.Lowering.from_pretrained(folder)) is subclasses.Lowering
    for load in (AbscProcessor.from_pretrained, subclasses.Counting.from_pretrained):
        with pytest.raises(InputError, match="saved by the class Lowering"):
            load(folder)
    assert type(AutoProcessor.from_pretrained(folder, trust_remote_code=True)).__name__ == "Lowering"
    assert_refused(run_cli("evaluate", folder, "--test_file", train_file), "my_processors.py", "--trust_remote_code")
