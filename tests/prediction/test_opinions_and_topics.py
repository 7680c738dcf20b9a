import csv

import pytest
import torch
import transformers
from datasets import Dataset
from helpers import DOCUMENTS, assert_refused, rounded, run_cli, write_jsonl
from safetensors.torch import load_file

import absc
from absc_preprocessing.decoding_absc import Detection, is_about, is_implicit
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.trees_absc import BEGIN

CRASHES, PIZZA, FORTUNE, _, NOON = TEXTS = [row["text"] for row in DOCUMENTS]
TOPICS = ["price", "food", "stability"]
LONG = " ".join([NOON] * 8 + [CRASHES] + [NOON] * 8)
REQUESTS = [*TEXTS, LONG, *({"text": text, "topics": TOPICS} for text in (*TEXTS, LONG))]


@pytest.fixture(scope="module")
def pipe(all_heads):
    return absc.load(all_heads)


def test_an_opinion_stands_with_its_aspect_or_by_itself(pipe):
    crashes, camera = pipe(CRASHES)
    assert (crashes["aspect"], crashes["label"], crashes["implicit"]) == ("Crashes", "negative", True)
    assert (camera["aspect"], camera["label"], camera["implicit"]) == ("camera", "positive", False)
    [builder] = pipe.processor.feature_builders(pipe.processor.parse_documents([Document(CRASHES)]))
    [window] = builder.windows()
    columns = [column for span in ((33, 39), (23, 29)) for column in window.locate(builder.parse.covering(span))]
    sentences = pipe.model.encode(torch.tensor([window.input_ids]))
    [logits] = pipe.model.score_pairs(sentences, torch.tensor([0]), torch.tensor([columns]))
    score = pytest.approx(logits[1:].softmax(0)[pipe.model.config.label2id["positive"]].item(), abs=1e-6)
    assert camera["opinions"] == [{"text": "superb", "start": 33, "end": 39, "label": "positive", "score": score}]
    assert [opinion["text"] for opinion in crashes["opinions"]] == ["Crashes"]
    assert pipe(NOON) == []


def test_an_aspect_that_is_asked_for_gets_its_own_opinions_alone(pipe):
    [wait] = pipe({"text": PIZZA, "aspects": ["wait"]})
    assert [opinion["text"] for opinion in wait["opinions"]] == ["long"]
    assert wait == rounded(pipe(PIZZA)[1])


def test_each_topic_gets_a_result_in_order_with_its_passage(pipe):
    price, food, again = pipe({"text": FORTUNE, "topics": ["price", "food", " PRICE"]})
    assert (price["topic"], price["label"], price["aspect"], price["end"]) == ("price", "negative", FORTUNE, 21)
    assert price["mentioned"] > 0.5 > food["mentioned"]
    assert again == rounded(price | {"topic": " PRICE"})


def test_an_answer_depends_on_no_other_topic_and_no_other_text(pipe):
    many = [f"topic number {number}" for number in range(20)]
    alone = [pipe({"text": text, "topics": ["ease of use"]}) for text in (PIZZA, LONG)]
    together = pipe([{"text": text, "topics": [*many, "ease of use"]} for text in (PIZZA, LONG, CRASHES)])
    assert [results[-1:] for results in together[:2]] == rounded(alone)
    assert pipe(REQUESTS, batch_size=1) == rounded(pipe(REQUESTS))


def test_a_text_is_encoded_once_for_its_aspects_opinions_and_topics(all_heads):
    pipe, calls = absc.load(all_heads), []
    pipe.model.sir.embeddings.register_forward_pre_hook(lambda _, inputs: calls.append(bool(inputs)))
    results = pipe({"text": PIZZA, "aspects": ["pizza"], "topics": TOPICS})
    assert [result.get("topic") for result in results] == [None, *TOPICS]
    assert sum(calls) == 1


def test_every_word_and_sentence_of_a_long_text_is_read_once(all_heads):
    pipe = absc.load(all_heads)
    pipe.model.opinions.tagger.bias.data[BEGIN] = 1000
    results = pipe(LONG)
    starts = {opinion["start"] for result in results for opinion in result["opinions"]}
    [parse] = pipe.processor.parser([LONG])
    assert starts == {start for word, start in zip(parse.words, parse.starts, strict=True) if word.isalpha()}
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
    before = [head.weight.clone() for head in heads]
    data = Dataset.from_dict(dict(processor.encode_documents(DOCUMENTS, model.config, TOPICS)))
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


def test_a_names_subwords_are_words_that_nothing_reads(pipe):
    """With its marker at zero, a name gets the states that the backbone gives it after the text, under a mask."""
    model = pipe.model.sir
    text, name = torch.tensor([[38, 40, 41, 42, 43, 39]]), torch.tensor([[50, 51]])
    passage = torch.tensor([[[1, 5], [1, 5]]])
    found = model.read_names(
        model.encode(text, torch.ones_like(text)), torch.zeros(1, 16), torch.tensor([0]), name, name * 0, passage
    )

    stock = transformers.RobertaModel.from_pretrained(pipe.model.name_or_path, key_mapping={"^sir.": ""})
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


def test_explain_draws_a_topic_and_names_an_aspects_opinions(pipe):
    [view] = absc.explain(pipe, f"{NOON} {FORTUNE}", {"topic": "price"})._views
    passage = [word.distance == 0 for word in view.words]
    assert view.attention.sum(1) == pytest.approx([1, 1])
    assert (view.attention[0, : len(passage)] > 0).tolist() == passage != [True] * len(passage)
    [view] = absc.explain(pipe, CRASHES, "camera")._views
    assert view.notes[0].startswith('Opinion: "superb" is positive')


@pytest.mark.parametrize(
    ("request_", "fragment"),
    [({"topics": [" "]}, "Give a name"), ({"topics": 3}, "list of names"), ({"topic": "price"}, "Give a list")],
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
    flags += ["--backbone", tagger, "--output_dir", tmp_path / "no"]
    assert_refused(run_cli(*flags), "topics=true")
    assert_refused(run_cli(*flags, "--config_overrides", "opinions=true"), "no opinions for the opinions head")
