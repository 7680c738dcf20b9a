import csv
from types import SimpleNamespace

import pytest
import torch
import transformers
from datasets import Dataset
from helpers import DOCUMENTS, HEAD_DOCUMENTS, ROOT, WISH, assert_refused, rounded, run_cli, write_jsonl
from safetensors.torch import load_file

import absc
from absc_preprocessing.decoding_absc import (
    DecodingState,
    Detection,
    OnePassDecoder,
    is_about,
    is_fragment,
    is_implicit,
)
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.topics_absc import NAMES_AT_ONCE
from absc_preprocessing.trees_absc import BEGIN, INSIDE

CRASHES, PIZZA, FORTUNE, _, NOON = TEXTS = [row["text"] for row in DOCUMENTS]
TOPICS = ["price", "food", "stability"]
LONG = " ".join([NOON] * 8 + [CRASHES] + [NOON] * 8)
DESCRIBED = {"topic": "price", "description": "what it cost"}
REQUESTS = [*TEXTS, WISH, LONG, *({"text": text, "topics": [*TOPICS, DESCRIBED]} for text in (*TEXTS, LONG))]


@pytest.fixture(scope="module")
def pipe(all_heads):
    return absc.load(all_heads)


@pytest.fixture(scope="module")
def cross_attention():
    return absc.load(ROOT / "tests/fixtures/format-2/onepass-heads")


def test_an_opinion_stands_with_its_aspect_or_by_itself(pipe):
    crashes, camera = pipe(CRASHES)
    assert (crashes["aspect"], crashes["label"], crashes["implicit"]) == ("Crashes", "negative", True)
    assert (camera["aspect"], camera["label"], camera["implicit"]) == ("camera", "positive", False)
    [builder] = pipe.processor.feature_builders(pipe.processor.parse_documents([Document(CRASHES)]))
    [window] = builder.windows()
    columns = [column for span in ((33, 39), (23, 29)) for column in window.locate(builder.parse.covering(span))]
    sentences = pipe.model.encode(torch.tensor([window.input_ids]))
    [logits] = pipe.model.score_pairs(sentences, torch.tensor([0]), torch.tensor([columns]))
    score = pytest.approx(logits[1:-2].softmax(0)[pipe.model.config.label2id["positive"]].item(), abs=1e-6)
    superb = {"text": "superb", "start": 33, "end": 39, "label": "positive", "score": score, "request": False}
    assert camera["opinions"] == [superb]
    assert [opinion["text"] for opinion in crashes["opinions"]] == ["Crashes"]
    assert pipe(NOON) == []


def test_an_aspect_that_is_asked_for_gets_its_own_opinions_alone(pipe):
    [wait] = pipe({"text": PIZZA, "aspects": ["wait"]})
    assert [opinion["text"] for opinion in wait["opinions"]] == ["long"]
    assert wait == rounded(pipe(PIZZA)[1])


@pytest.mark.parametrize(
    ("gap", "version", "is_paired"),
    [
        *((gap, 4, False) for gap in ("\n", "<BR>", ".\n\nIs it ", ":\nhot\n")),
        *((gap, 4, True) for gap in (" ", ":\r\n", "\nwas ", " is <br> ")),
        ("\n", 2, True),
    ],
)
def test_an_opinion_pairs_with_no_aspect_across_a_line_break(all_heads, monkeypatch, gap, version, is_paired):
    """The model is made to tag both words, and to prefer any aspect to none."""
    pipe, text = absc.load(all_heads), f"pizza{gap}great"
    pipe.processor.parser = pipe.processor.parser.in_format(version)
    spans = {"tagger": [(0, 5)], "opinions": [(len(text) - 5, len(text))]}
    monkeypatch.setattr(DecodingState, "spans", lambda state, head, near=None: spans[head])
    monkeypatch.setattr(pipe.model, "score_pairs", lambda _, __, pairs: pairs[:, 3:].float().expand(-1, 5))
    results = [(result["aspect"], [opinion["text"] for opinion in result["opinions"]]) for result in pipe(text)]
    assert results == ([("pizza", ["great"])] if is_paired else [("pizza", []), ("great", ["great"])])
    assert bool(pipe(text, aspects=["pizza"])[0]["opinions"]) == is_paired


@pytest.mark.parametrize(
    ("text", "version", "expected"),
    [
        ("Won't charge\nVery slow", 4, ["Won't charge", "Very slow"]),
        ("3/10<br>Screen\r\n\r\nbad", 4, ["3/10", "Screen", "bad"]),
        ("not\ngood", 4, ["not\ngood"]),
        ("Won't charge\nVery slow", 2, ["Won't charge\nVery slow"]),
    ],
)
def test_an_opinion_ends_with_its_line(all_heads, text, version, expected):
    """The model is made to tag every word as the continuation of a span."""
    pipe = absc.load(all_heads)
    pipe.processor.parser = pipe.processor.parser.in_format(version)
    pipe.model.opinions.tagger.bias.data[INSIDE] = 1000
    [document] = pipe.predict_documents([Document(text)])
    assert [text[slice(*opinion.span)] for opinion in document.opinions] == expected


@pytest.mark.parametrize(
    ("lines", "version", "sentences"),
    [
        ("\ngreat food\nawful service\n", 5, "great food. awful service"),
        ("great food!<br>awful service", 5, "great food! awful service"),
        ("the food was\ngreat", 5, "the food was great"),
        ("great food\nawful service", 4, "great food awful service"),
        ("great food\nawful service", 2, "great food awful service"),
    ],
)
def test_the_encoder_reads_a_line_break_as_a_full_stop(all_heads, lines, version, sentences):
    processor = absc.load(all_heads).processor
    processor.parser = processor.parser.in_format(version)
    assert processor(lines, "great")["input_ids"] == processor(sentences, "great")["input_ids"]


def test_a_request_is_marked_on_its_opinion_and_its_aspect(pipe):
    [menu] = pipe(WISH)
    assert (menu["aspect"], menu["request"]) == ("menu", True)
    assert [(opinion["text"], opinion["request"]) for opinion in menu["opinions"]] == [("Please add", True)]
    assert pipe(WISH, aspects=["menu"]) == rounded([menu])
    assert [result["request"] for result in pipe(CRASHES)] == [False, False]


@pytest.mark.parametrize("other", ["negative", "neutral"])
def test_a_request_is_never_praise(all_heads, other):
    pipe = absc.load(all_heads, id2label={0: other, 1: "positive"})
    texts = [CRASHES, PIZZA, "Cheap."]
    praise = [result for results in pipe(texts) for result in results if result["label"] == "positive"]
    assert {result["implicit"] for result in praise} == {True, False}

    pipe.model.requests.bias.data[1] = 1000
    for result in (result for results in pipe(texts) for result in results):
        assert result["scores"][other] == result["score"] > result["scores"]["positive"]
        assert {(entry["label"], entry["request"]) for entry in (result, *result["opinions"])} == {(other, True)}


def test_a_request_that_seems_praise_is_neutral_even_if_a_complaint_is_likelier():
    config = SimpleNamespace(id2label=dict(enumerate(["negative", "neutral", "positive"])))
    config.label2id = {label: index for index, label in config.id2label.items()}
    decoder = OnePassDecoder(SimpleNamespace(config=config), None, torch.device("cpu"), 1)
    wish, praise = (decoder.to_opinion((0, 1), Detection(1, [0.3, 0.1, 0.6], chance), ()) for chance in (0.99, 0.01))
    assert (wish.label, wish.request, wish.scores) == ("neutral", True, [0.3, 0.6, 0.1])
    assert (praise.label, praise.request) == ("positive", False)


def test_only_function_words_are_a_fragment(pipe):
    fragments = ["very", "IS", "wasn\u2019t really", "too ,"]
    texts = [*fragments, "very slow", "not for me", "so-so", "👎"]
    parses = zip(texts, pipe.processor.parser(texts), strict=True)
    assert [text for text, parse in parses if is_fragment(parse, (0, len(text)))] == fragments


def test_each_topic_gets_a_result_in_order_with_its_passage(pipe):
    price, food, again = pipe({"text": FORTUNE, "topics": ["price", "food", " PRICE"]})
    assert (price["topic"], price["label"], price["aspect"], price["end"]) == ("price", "negative", FORTUNE, 21)
    assert price["mentioned"] > 0.5 > food["mentioned"]
    assert again == rounded(price | {"topic": " PRICE"})


def test_a_description_is_read_with_its_name_and_the_result_keeps_the_name(pipe):
    topics = [DESCRIBED, "price: what it cost", "price", {"topic": "price", "description": None}]
    described, joined, bare, blank = pipe({"text": PIZZA, "topics": topics})
    assert described == rounded(joined | {"topic": "price"})
    assert described["mentioned"] != bare["mentioned"] == blank["mentioned"]
    assert pipe([PIZZA], topics=[DESCRIBED]) == rounded([[described]])


@pytest.mark.parametrize(("name", "count"), [("pipe", NAMES_AT_ONCE + 2), ("cross_attention", 20)])
def test_an_answer_depends_on_no_other_topic_and_no_other_text(request, name, count):
    pipe, many = request.getfixturevalue(name), [f"topic number {number}" for number in range(count)]
    alone = [pipe({"text": text, "topics": ["ease of use"]}) for text in (PIZZA, LONG)]
    together = pipe([{"text": text, "topics": [*many, "ease of use"]} for text in (PIZZA, LONG, CRASHES)])
    assert [results[-1:] for results in together[:2]] == rounded(alone)
    assert pipe(REQUESTS, batch_size=1) == rounded(pipe(REQUESTS))


def test_each_text_and_each_name_is_encoded_once_in_a_call(all_heads):
    pipe, rows = absc.load(all_heads), []
    begin = pipe.model.sir.begin
    pipe.model.sir.begin = lambda ids, *others: rows.append(len(ids)) or begin(ids, *others)
    texts = [f"The pizza was great {number}." for number in range(6)]
    results = pipe(texts, aspects=["pizza"], topics=TOPICS, batch_size=2)
    assert [result.get("topic") for result in results[-1]] == [None, *TOPICS]
    assert sum(rows) == len(texts) + len(TOPICS)


def test_no_name_is_remembered_after_the_weights_change(all_heads):
    used, fresh = absc.load(all_heads), absc.load(all_heads)
    used(PIZZA, topics=TOPICS)
    for pipe in (used, fresh):
        pipe.model.get_input_embeddings().weight.data.neg_()
    assert used(PIZZA, topics=TOPICS) == fresh(PIZZA, topics=TOPICS)


def test_every_word_and_sentence_of_a_long_text_is_read_once(all_heads):
    pipe = absc.load(all_heads)
    pipe.model.opinions.tagger.bias.data[BEGIN] = 1000
    results = pipe(LONG)
    starts = {opinion["start"] for result in results for opinion in result["opinions"]}
    [parse] = pipe.processor.parser([LONG])
    judging = {"left", "noon", "Crashes", "lot", "camera", "superb"}  # the other words are fragments
    assert starts == {start for word, start in zip(parse.words, parse.starts, strict=True) if word in judging}
    assert all(result["windowed"] for result in results)

    for result in pipe({"text": LONG, "topics": TOPICS}):
        assert result["aspect"] == LONG[result["start"] : result["end"]]
        assert result["aspect"] in (NOON, CRASHES)


def test_an_opinion_keeps_its_best_aspect_and_any_likely_one():
    tea, cake, soup = found = [(0, 1), (2, 3), (4, 5)]

    def owners(none, *chances):
        pairings = {
            span: Detection(chance, [1.0]) for span, chance in zip([None, *found], [none, *chances], strict=True)
        }
        own = [span for span in found if is_about(pairings, span, found)]
        return own + [None] * is_implicit(pairings, found)

    assert owners(0.1, 0.3, 0.2, 0.0) == [tea]
    assert owners(0.1, 0.2, 0.9, 0.6) == [cake, soup]
    assert owners(0.7, 0.6, 0.2, 0.0) == [None]


@pytest.mark.slow
def test_remote_code_and_an_export_give_the_same(pipe, all_heads, all_heads_export):
    expected = rounded(pipe(REQUESTS))
    for other in (transformers.pipeline(model=str(all_heads), trust_remote_code=True), absc.load(all_heads_export)):
        assert other(REQUESTS) == expected
        assert other({"text": "Cheap", "topics": ["a"]}) == rounded(pipe({"text": "Cheap", "topics": ["a"]}))


def test_the_stock_trainer_trains_every_head_from_documents(all_heads, tmp_path):
    pipe = absc.load(all_heads)
    model, processor = pipe.model, pipe.processor
    heads = [model.tagger, model.opinions.tagger, model.opinions.classifier, model.topics.classifier]
    heads.append(model.requests)
    before = [head.weight.clone() for head in heads]
    data = Dataset.from_dict(dict(processor.encode_documents(HEAD_DOCUMENTS, model.config, TOPICS)))
    arguments = transformers.TrainingArguments(tmp_path, max_steps=1, save_strategy="no", use_cpu=True)
    transformers.Trainer(model, arguments, processor.collate, data).train()
    assert not any(head.weight.equal(old) for head, old in zip(heads, before, strict=True))


@pytest.mark.parametrize(
    ("complete", "taught"),
    [([], set()), (["aspects"], {"tagger"}), (["opinions"], {"opinions"}), (["topics"], {"topics"})],
)
def test_what_is_unmarked_teaches_only_in_a_complete_layer(all_heads, complete, taught):
    pipe = absc.load(all_heads)
    columns = pipe.processor.encode_documents([{"text": CRASHES, "complete": complete}], pipe.model.config, TOPICS)
    pipe.model(**pipe.processor.collate(list(Dataset.from_dict(dict(columns))))).loss.backward()
    gradients = {name: parameter.grad for name, parameter in pipe.model.named_parameters()}
    assert all(gradient is not None for gradient in gradients.values())  # as several processes need
    assert {name.split(".")[0] for name, gradient in gradients.items() if gradient.any()} - {"sir"} == taught


def test_a_names_subwords_are_words_that_nothing_reads(backbone):
    """With its marker at zero, a name gets the states that the backbone gives it after the text, under a mask."""
    model = absc.from_backbone(backbone("roberta"), "sir-onepass", g_token="none")[0].sir.eval()
    text, name = torch.tensor([[38, 40, 41, 42, 43, 39]]), torch.tensor([[50, 51]])
    passage = torch.tensor([[[1, 5], [1, 5]]])
    found = model.read_names(
        model.encode(text, torch.ones_like(text)), torch.zeros(1, 16), torch.tensor([0]), name, name * 0, passage
    )

    stock = transformers.RobertaModel.from_pretrained(backbone("roberta"))
    mask = torch.zeros(1, 1, 8, 8)
    mask[..., :6, 6:] = -torch.inf
    expected = stock(torch.cat([text, name], 1), attention_mask=mask).last_hidden_state[0, 6:].mean(0)
    torch.testing.assert_close(found[0, 0], expected)


def test_the_command_prints_opinions_and_topics(all_heads):
    def cells(*flags):
        lines = run_cli("predict", all_heads, *flags).out.splitlines()
        return [[cell.strip() for cell in line.split("  ") if cell and not cell.strip()[0].isdigit()] for line in lines]

    assert cells("--text", CRASHES) == [["Crashes", "negative", "(no aspect word)"], ["camera", "positive", '"superb"']]
    topics = cells("--text", FORTUNE, "--topic", "price", "--topic", "food")
    assert topics == [["price", "negative", f'"{FORTUNE}"'], ["food", "not mentioned"]]


def test_a_file_gains_the_columns_that_the_checkpoint_gives(all_heads, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": text} for text in (CRASHES, NOON, FORTUNE)])
    (tmp_path / "topics.txt").write_text("price: cost, fee\nFood\n")

    def predict(*flags):
        result = run_cli("predict", all_heads, "--input_file", source, "--output_file", tmp_path / "out.csv", *flags)
        assert result.code == 0, result.err
        assert run_cli("report", tmp_path / "out.csv", "--output_file", tmp_path / "report.html").code == 0
        with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file)), result.err

    found, _ = predict()
    assert "mentioned" not in found[0]
    assert [(row["aspect"], row["implicit"].lower(), row["opinion"]) for row in found[:3]] == [
        ("Crashes", "true", "Crashes"),
        ("camera", "false", "superb"),
        ("", "", ""),
    ]
    asked, log = predict("--topics_file", tmp_path / "topics.txt", "--topic", "stability", "--topic", "food")
    assert [(row["topic"], row["label"]) for row in asked] == [
        ("stability", "negative"),
        ("", ""),
        ("price", "negative"),
    ]
    assert float(asked[0]["mentioned"]) > 0.5
    assert "opinion" not in asked[0]
    assert "['cost', 'fee'] are not asked about" in log
    assert "No text mentions ['Food']" in log


@pytest.mark.parametrize(("name", "rows"), [("pipe", 1), ("cross_attention", 2)])
def test_explain_draws_what_a_topics_name_reads(request, name, rows):
    [view] = absc.explain(request.getfixturevalue(name), "We left at noon . It cost me a fortune .", DESCRIBED)._views
    passage = [word.distance == 0 for word in view.words]
    assert view.attention.sum(1) == pytest.approx([1] * rows)
    assert (view.attention[0, : len(passage)] > 0).tolist() == passage != [True] * len(passage)


def test_explain_draws_the_weights_that_the_bi_encoder_answers_with(pipe, monkeypatch):
    used, attend = [], pipe.model.topics.attend
    monkeypatch.setattr(pipe.model.topics, "attend", lambda *inputs: used.append(attend(*inputs)) or used[-1])
    [view] = absc.explain(pipe, FORTUNE, DESCRIBED)._views
    by_word = [float(weights.sum()) for weights in used[0].flatten().split(view.subwords)]
    assert view.attention[0, : len(by_word)] == pytest.approx(by_word, abs=1e-5)


def test_explain_names_an_aspects_opinions_and_requests(pipe):
    [view] = absc.explain(pipe, WISH, "menu")._views
    assert view.notes[0].startswith('Request: "Please add"')
    [view] = absc.explain(pipe, CRASHES, "camera")._views
    assert view.notes[0].startswith('Opinion: "superb" is positive')


@pytest.mark.parametrize(
    ("request_", "fragment"),
    [
        ({"topics": [" "]}, "Give a name"),
        ({"topics": 3}, "list of names"),
        ({"topic": "price"}, "Give a list"),
        ({"topics": [DESCRIBED | {"description": 0}]}, "description of 'price' is 0"),
        ({"topics": [DESCRIBED | {"description": "a" * 201}]}, "up to 200 characters"),
        ({"topics": [{"topic": "price", "about": "cost"}]}, "unknown key 'about'"),
    ],
)
def test_a_bad_topic_is_refused_with_its_text(pipe, request_, fragment):
    with pytest.raises(InputError, match=f"Text 1: .*{fragment}"):
        pipe([NOON, {"text": FORTUNE, **request_}])


def test_a_checkpoint_without_the_head_says_how_to_get_one(tagger, all_heads, tmp_path):
    file = ["--input_file", all_heads.parent / "rows.jsonl", "--output_file", tmp_path / "out.csv"]
    for source in (["--text", FORTUNE], file):
        assert_refused(run_cli("predict", tagger, *source, "--topic", "price"), "absc train general", "topics=true")
    assert_refused(run_cli("predict", all_heads, *file, "--topic", "price", "--aspect", "tea"), "one or the other")


@pytest.mark.slow
def test_a_checkpoint_gains_topics_from_a_table_with_other_classes(all_heads, tagger, tmp_path):
    table = [{"text": FORTUNE, "topic": "price", "label": "poor"}, {"text": PIZZA, "topic": "food", "label": "fine"}]
    table.append({"text": NOON, "topic": "food", "label": "odd"})
    flags = ["train", "--train_file", write_jsonl(tmp_path / "rows", table), "--max_steps", 1, "--select_on", "last"]
    for source in (tagger, all_heads):
        folder = tmp_path / source.parent.name
        result = run_cli(*flags, "--backbone", source, "--config_overrides", "topics=true", "--output_dir", folder)
        assert result.code == 0, result.err
        assert len(load_file(folder / "model.safetensors")["topics.classifier.bias"]) == 4
        assert absc.load(folder)({"text": NOON, "topics": ["food"]})[0]["scores"].keys() == {"fine", "odd", "poor"}
    assert len(load_file(folder / "model.safetensors")["requests.bias"]) == 2
    flags += ["--backbone", tagger, "--output_dir", tmp_path / "no"]
    assert_refused(run_cli(*flags), "topics=true")
    assert_refused(run_cli(*flags, "--config_overrides", "opinions=true"), "no opinions for the opinions head")
