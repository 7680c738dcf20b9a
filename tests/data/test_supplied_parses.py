import json
import warnings

import pytest
from helpers import assert_refused, run_cli, write_jsonl

import absc
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.trees_absc import read_conllu

TEXT = 'I don\'t  like (del) "tea". Go!'
CONLLU = """# text = I don't like (del) "tea".
1	I	I	PRON	PRP	_	4	nsubj	_	_
2-3	don't	_	_	_	_	_	_	_	_
2	do	do	AUX	VBP	_	4	aux	_	_
3	n't	not	PART	RB	_	4	advmod	_	_
4	like	like	VERB	VB	_	0	root	_	_
4.1	like	like	VERB	VB	_	_	_	4:conj	_
5	-LRB-	_	PUNCT	_	_	7	punct	_	_
6-7	del	_	_	_	_	_	_	_	_
6	de	_	ADP	_	_	7	case	_	_
7	el	_	DET	_	_	10	det	_	_
8	-RRB-	_	PUNCT	_	_	7	punct	_	_
9	``	_	PUNCT	_	_	10	punct	_	_
10	tea	tea	NOUN	NN	_	4	obj	_	_
11	''	_	PUNCT	_	_	10	punct	_	_
12	.	.	PUNCT	.	_	4	punct	_	_

1 Go go VERB VB _ 0 root _ _
2 ! ! PUNCT . _ 1 punct _ _
"""


def sentence(adjective="good", polarity="positive", **changes):
    return {
        "token": ["-LRB-", "Wi-Fi", "range", "is", adjective],
        "pos": ["-LRB-", "NN", "NN", "VBZ", "JJ"],
        "head": [5, 3, 5, 5, 0],
        "deprel": ["punct", "compound", "nsubj", "cop", "ROOT"],
        "aspects": [{"term": ["Wi-Fi", "range"], "from": 1, "to": 3, "polarity": polarity}],
        **changes,
    }


def write_json(path, sentences):
    path.write_text("[\n" + ",\n".join(map(json.dumps, sentences)) + "\n]")
    return path


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_conllu_is_aligned_with_the_text(line_end):
    parse = read_conllu(TEXT, CONLLU.replace("\n", line_end))
    spelled = [TEXT[start:end] for start, end in zip(parse.starts, parse.ends, strict=True)]
    assert spelled == ["I", "do", "n't", "like", "(", "del", "del", ")", '"', "tea", '"', ".", "Go", "!"]
    assert parse.words[4:7] == ["(", "de", "el"]
    assert parse.heads == [3, 3, 3, -1, 6, 6, 9, 6, 9, 3, 9, 3, -1, 12]
    assert parse.tags[3:6] == ["VB", "PUNCT", "ADP"]
    assert parse.sentences == [0] * 12 + [1] * 2


@pytest.mark.parametrize(
    ("text", "conllu", "message"),
    [
        (TEXT.replace("tea", "pie"), CONLLU, "has 'tea' where the text has 'pie"),
        (TEXT + " Now.", CONLLU, "ends before the text's 'Now.'"),
        (TEXT, CONLLU.replace("_ 0 root", "_ 2 root"), "circle"),
        (TEXT, CONLLU.replace("_ 0 root", "_ 3 root"), "Use 1 to 2"),
        (TEXT, CONLLU.replace("\n\n", "\n"), "blank line between"),
        (TEXT, CONLLU.replace("6-7", "6-99"), "6-99"),
        (TEXT, "1 I 0 root", "line 1 of the parse"),
        (TEXT, ["I"], "Give a CoNLL-U string"),
    ],
)
def test_a_wrong_parse_is_refused(text, conllu, message):
    with pytest.raises(ValueError, match=message):
        read_conllu(text, conllu)


def test_corenlp_json_keeps_its_tokens_tags_and_trees_through_convert(tmp_path):
    converted = run_cli("convert", write_json(tmp_path / "data", [sentence()])).out
    row = json.loads(converted)
    assert (row["text"], row["aspect"], row["start"], row["label"]) == (
        "( Wi-Fi range is good",
        "Wi-Fi range",
        2,
        "positive",
    )
    parse = read_conllu(row["text"], row["parse"])
    assert (parse.words[1], parse.heads) == ("Wi-Fi", [4, 2, 4, 4, -1])
    assert (parse.tags, parse.relations) == (sentence()["pos"], sentence()["deprel"])
    assert run_cli("convert", write_jsonl(tmp_path / "again", [row])).out == converted


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"head": [5, 3, 2, 5, 0]}, "circle"),
        ({"head": [5, 3, None, 5, 0]}, "word 3 has the head"),
        ({"pos": ["NN"]}, "all of one length"),
        ({"token": ["(", "", "range", "is", "good"]}, "token holds ''"),
        ({"aspects": [{"from": 4, "to": 9}]}, "no run of tokens"),
        ({"aspects": [{"term": ["speed"], "from": 2, "to": 3}]}, "'speed'"),
    ],
)
def test_a_bad_corenlp_sentence_is_named_by_its_line(tmp_path, changes, message):
    assert_refused(
        run_cli("convert", write_json(tmp_path / "data", [sentence(), sentence(**changes)])), "line 3", message
    )


@pytest.mark.parametrize("model", ["textgt", "sir"])
def test_a_model_trained_on_supplied_parses_uses_them_and_warns_of_raw_text(backbone, tmp_path, monkeypatch, model):
    file = write_json(tmp_path / "data", [sentence(), sentence("awful", "negative")])
    flags = ["--model", model, "--backbone", backbone("bert"), "--select_on", "last", "--max_steps", 1]
    with monkeypatch.context() as patch, warnings.catch_warnings():
        patch.setattr(Parser, "__call__", None)
        warnings.filterwarnings("error", "This model was trained")
        assert run_cli("train", *flags, "--train_file", file, "--output_dir", tmp_path / "out").code == 0
        assert run_cli("evaluate", tmp_path / "out", "--test_file", file).code == 0
        pipe = absc.load(tmp_path / "out")
        [supplied] = pipe({"text": TEXT, "aspects": ["tea"], "parse": CONLLU})
        batch = pipe.processor([TEXT], ["tea"], parse=[CONLLU], return_tensors="pt")
        assert pipe.model(**batch).logits.softmax(-1).max().item() == pytest.approx(supplied["score"])
    assert any(name.endswith("cop") for name in pipe.processor.relations)
    with pytest.warns(UserWarning, match="spaCy's relations differ"):
        assert pipe({"text": TEXT, "aspects": ["tea"]})[0]["scores"] != supplied["scores"]
    assert "absc: warning: This model" in run_cli("predict", tmp_path / "out", "--text", TEXT, "--aspect", "tea").err


def test_a_model_trained_on_spacy_warns_of_supplied_parses(trained):
    with pytest.warns(UserWarning, match="trained on spaCy's parses"):
        absc.load(trained("textgt-bert"))({"text": TEXT, "aspects": ["tea"], "parse": CONLLU})


def test_training_rows_with_and_without_parses_do_not_mix(backbone, tmp_path):
    rows = [
        {"text": TEXT, "aspect": "tea", "label": "neg", "parse": CONLLU},
        {"text": "Tea!", "aspect": "tea", "label": "pos"},
    ]
    flags = ["--backbone", backbone("bert"), "--select_on", "last", "--output_dir", tmp_path / "out"]
    assert_refused(
        run_cli("train", *flags, "--train_file", write_jsonl(tmp_path / "data", rows)), "line 2", "has no parse"
    )
