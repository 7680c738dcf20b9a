"""The pipeline and the processor, called as those of a stock sentence-pair classifier are."""

import json
import runpy
import subprocess
import sys

import numpy
import pytest
import torch
import transformers
from datasets import Dataset
from helpers import MODELS, ROOT, TRAINING_ROWS, rounded
from tiny_backbones import save_classifier
from torch.testing import assert_close
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments, default_data_collator

import absc
from absc_preprocessing.errors_absc import InputError

TEXT = "The ambience was nice, but service wasn't so great."
PAIR = {"text": TEXT, "text_pair": "service"}
LONG = "Good tea. " + "We sat there. " * 5


@pytest.fixture(scope="module")
def stock(backbone, tmp_path_factory):
    return save_classifier(
        backbone("deberta-v2"), tmp_path_factory.mktemp("stock"), ["negative", "neutral", "positive"]
    )


@pytest.fixture(scope="module")
def pipe(trained):
    return absc.load(trained("sir"))


def shape(value):
    if isinstance(value, dict):
        return {name: shape(inner) for name, inner in value.items()}
    return list(map(shape, value)) if isinstance(value, list) else type(value)


def run_script(model, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(model)])
    return runpy.run_path(str(ROOT / "examples" / "pair_classifier.py"))["answers"]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_one_script_runs_on_a_stock_model_and_on_ours(stock, trained, monkeypatch, name):
    answers = run_script(trained(name), monkeypatch)
    assert shape(answers) == shape(run_script(stock, monkeypatch))
    expected = absc.load(trained(name))({"text": TEXT, "aspects": ["ambience", "service"]})
    best = rounded([{"label": result["label"], "score": result["score"]} for result in expected])
    assert [answers["a list"], answers["a data set"], [answers["a dict"], *answers["one"]]] == [best] * 3
    assert {entry["label"]: entry["score"] for entry in answers["every label"]} == rounded(expected[1]["scores"])


@pytest.mark.parametrize("built_with", [{}, {"top_k": None}, {"top_k": 1, "function_to_apply": "sigmoid"}])
def test_options_of_the_pipeline_and_of_the_call_give_the_stock_shapes(stock, pipe, built_with):
    theirs = transformers.pipeline("text-classification", stock, **built_with)
    ours = absc.AbscPipeline(pipe.model, pipe.processor, **built_with)
    for options in ({}, {"top_k": 1}, {"top_k": 2, "padding": True}):
        for inputs, pair in ((TEXT, {"text_pair": "service"}), ([TEXT] * 2, {"text_pair": "service"}), (PAIR, {})):
            assert shape(ours(inputs, **pair, **options)) == shape(theirs(inputs, **pair, **options))


def test_the_function_is_applied_to_the_logits(pipe):
    [logits] = pipe.model(**pipe.processor(TEXT, "service", return_tensors="pt")).logits
    for name, expected in {"none": logits, "sigmoid": logits.sigmoid(), "SOFTMAX": logits.softmax(-1)}.items():
        scores = [entry["score"] for entry in pipe(PAIR, top_k=None, function_to_apply=name)]
        assert scores == pytest.approx(sorted(expected.tolist(), reverse=True), abs=1e-5)


def test_released_requests_keep_their_shape_and_take_the_options(all_heads):
    pipe = absc.load(all_heads)
    request = {"text": "Crashes a lot, but the camera is superb.", "topics": ["price"], "aspects": ["camera"]}
    assert pipe(request, top_k=None) == pipe(request)
    with pytest.raises(ValueError, match="Give either"):
        pipe({**request, "text_pair": "lot"})
    for plain, raw in zip(pipe(request), pipe(request, function_to_apply="none"), strict=True):
        assert torch.tensor([*raw["scores"].values()]).softmax(-1).tolist() == rounded([*plain["scores"].values()])
    assert [result["scores"] for result in pipe(request, top_k=1)] == [{r["label"]: r["score"]} for r in pipe(request)]


def test_each_text_may_have_its_own_pair(pipe):
    texts = [TEXT, "Good tea."]
    assert pipe(texts, text_pair=["service", "tea"]) == pipe([PAIR, {"text": texts[1], "text_pair": "tea"}])
    data = Dataset.from_dict({"text": texts})
    results = pipe(data, text_pair=numpy.array(["service", "tea"]))
    assert (len(results), list(results)) == (2, pipe(texts, text_pair=["service", "tea"]))
    assert pipe(texts, text_pair="tea", errors="return")[0].keys() == {"error"}
    assert pipe(TEXT, text_pair="tea", errors="return").keys() == {"error"}


def test_a_pair_that_is_not_in_the_text_is_a_topic(all_heads, pipe):
    general = absc.load(all_heads)
    for text in ("It cost me a fortune.", "Overpriced."):
        [topic] = general({"text": text, "topics": ["price"]})
        assert general(text, text_pair="price") == [{name: topic[name] for name in ("label", "score", "mentioned")}]
    assert general("It cost me a fortune.", text_pair="fortune")[0].keys() == {"label", "score"}
    with pytest.raises(InputError, match="topics head"):
        pipe("It cost me a fortune.", text_pair="price")


def test_the_length_options_are_honoured(pipe):
    request = {"text": LONG, "aspects": ["tea"]}
    assert [pipe(request, max_length=length)[0]["windowed"] for length in (16, 10_000)] == [True, False]
    assert pipe.processor.max_length > 16
    with pytest.raises(InputError, match="Text 0: the text is longer"):
        pipe(request, max_length=16, truncation=False)
    assert len(pipe.processor(LONG, text_pair="tea", truncation=True, max_length=16).input_ids) <= 16
    with pytest.raises(InputError, match="Text 1: the text is longer"):
        pipe.processor(["tea", LONG], text_pair=["tea", "tea"], truncation=False, max_length=16)


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"top_k": 0}, "1 or more"),
        ({"function_to_apply": "tanh"}, "softmax"),
        ({"return_all_scores": True}, "top_k=None"),
        ({"stride": 4}, "no option stride"),
        ({"truncation": "only_second"}, "only the text is cut"),
        ({"padding": "left"}, "'longest'"),
        ({"max_length": 3}, "12 or more"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(pipe, options, hint):
    with pytest.raises(InputError, match=hint):
        pipe(PAIR, **options)
    with pytest.raises(InputError, match=hint):
        absc.AbscPipeline(pipe.model, pipe.processor, **options)


def test_unclear_calls_are_refused(pipe, stock):
    with pytest.raises(InputError, match="one for each text"):
        pipe([TEXT, TEXT], text_pair=["service"])
    with pytest.raises(InputError, match="Give either"):
        pipe(TEXT, text_pair="service", aspects=["ambience"])
    with pytest.raises(InputError, match="Give either"):
        pipe([PAIR], aspects=["ambience"])
    for request in (PAIR, {"text": TEXT, "aspects": ["service"]}):
        with pytest.raises(InputError, match="Drop the call's text_pair"):
            pipe(request, text_pair="ambience")
    with pytest.warns(UserWarning, match="cache_dir"):
        assert absc.AbscPipeline(pipe.model, pipe.processor, framework="pt", cache_dir="cache")(PAIR) == pipe(PAIR)
    with pytest.warns(UserWarning, match="num_workers has no effect"):
        pipe(PAIR, num_workers=2)
    for tokenizer in (stock, transformers.AutoTokenizer.from_pretrained(stock)):
        with pytest.raises(InputError, match="not the checkpoint's own"):
            absc.AbscPipeline(pipe.model, pipe.processor, tokenizer=tokenizer)
    assert absc.AbscPipeline(pipe.model, pipe.processor, tokenizer=pipe.model.name_or_path)(PAIR) == pipe(PAIR)
    with pytest.raises(ValueError, match=r'call pipeline\("text-classification", model=NAME'):
        transformers.pipeline("text-classification", model=pipe.model, tokenizer=pipe.tokenizer)(PAIR)


@pytest.mark.parametrize("name", ["sir", "onepass", "textgt-bert"])
def test_every_way_of_padding_gives_the_same_logits(trained, name):
    pipe = absc.load(trained(name))
    model, processor = pipe.model, pipe.processor
    texts, aspects = [TEXT, "Good tea."], ["service", "tea"]
    expected = model(**processor(texts, aspects, return_tensors="pt")).logits

    def rows(**options):
        return [processor(text, text_pair=aspect, **options) for text, aspect in zip(texts, aspects, strict=True)]

    batches = {
        48: default_data_collator(rows(padding="max_length", max_length=48)),
        64: DataCollatorWithPadding(processor, pad_to_multiple_of=64)(rows()),
        50: processor(texts, text_pair=aspects, padding="max_length", max_length=50, return_tensors="pt"),
        len(rows()[0].input_ids): processor(texts, aspects, padding=True).convert_to_tensors("pt"),
    }
    for length, batch in batches.items():
        assert batch["input_ids"].shape == (2, length)
        assert_close(model(**batch).logits, expected, atol=1e-5, rtol=0)


def test_the_stock_trainer_needs_no_collator(trained, tmp_path):
    pipe = absc.load(trained("sir"))
    data = Dataset.from_list([{"text": row["text"], "aspect": row["aspect"], "label": 1} for row in TRAINING_ROWS[:6]])
    data = data.map(lambda rows: pipe.processor(rows["text"], text_pair=rows["aspect"], truncation=True), batched=True)
    arguments = TrainingArguments(tmp_path, max_steps=1, use_cpu=True)
    assert Trainer(pipe.model, arguments, train_dataset=data, processing_class=pipe.processor).train().training_loss > 0


WITHOUT_TRUST = """
import json, sys
import absc
assert "torch" not in sys.modules
import absc_preprocessing.processing_absc  # which is half imported when a hook runs
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoProcessor, AutoTokenizer
from transformers import pipeline

found = []
for folder in sys.argv[1:]:
    classes = AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoProcessor, AutoTokenizer
    loaded = [auto_class.from_pretrained(folder) for auto_class in classes]
    loaded += [pipeline("absc", folder), AutoModel.from_pretrained(folder, trust_remote_code=True)]
    found.append([type(one).__module__.partition(".")[0] for one in loaded])
print(json.dumps(found))
"""


@pytest.mark.slow
def test_importing_absc_registers_the_classes_and_trust_still_runs_the_checkpoints_code(trained):
    folders = [trained(name) for name in ("sir", "onepass", "textgt-linear")]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TRUST, *folders], stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    others = ["absc_preprocessing", "transformers", "absc_preprocessing", "transformers_modules"]
    packages = ["modeling_sir_absc", "modeling_sir_absc", "modeling_textgt"]
    assert json.loads(done.stdout) == [[package] * 3 + others for package in packages]
