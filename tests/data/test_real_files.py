"""Files as people bring them are read right, or refused by name."""

import json

import pytest
from helpers import CASES, assert_refused, rows, run_cli

from absc.data.readers import Input, ReadOptions, read_rows
from absc.prediction.terms_file import gather_terms

TEXT = "The kettle is lovely but the lid is flimsy."
BOTH = [("kettle", "positive"), ("lid", "negative")]
HINGE = [("kettle", "positive"), ("lid hinge", "negative")]
TEXTS_ALONE = ("--aspect_column", "none")
TEA_AND_CAKE = ["Good tea", "Bad cake"]
LABELLED = {
    "acos_hash.txt": BOTH,
    "acos_tab.tsv": BOTH,
    "asqp.txt": BOTH,
    "doccano.jsonl": BOTH,
    "doccano_entities.jsonl": BOTH,
    "e2e_tags.txt": HINGE,
    "instruct.csv": BOTH,
    "iob.atepc": HINGE,
    "label_studio.csv": BOTH,
    "label_studio.json": BOTH,
    "label_studio_min.json": BOTH,
    "label_studio_min.json --aspect_column label": BOTH,
    "nested_label_flag.jsonl --aspect_column opinions --label_column feeling": BOTH,
    "null_beside_real.jsonl": BOTH[::-1],
    "null_corenlp.json": BOTH[:1],
    "prodigy.jsonl": BOTH,
    "prodigy.jsonl --aspect_column spans": BOTH,
    "tuple_triplets.txt": HINGE[::-1],
    "two_marks_one_label.inference": BOTH,
}
VARIANTS = {
    "as it is": lambda text: text,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "spaces": lambda text: "\n" + text.replace("\n", " \n") + "\n\n",
    "capitals": lambda text: text.replace("ositive", "OSITIVE").replace("egative", "EGATIVE"),
}


def aspects(result):
    return [(row["aspect"], row["label"]) for row in rows(result)]


def texts(result):
    return [row["text"] for row in rows(result)]


def case(name, *flags):
    return run_cli("convert", CASES / name, *flags)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("command", LABELLED)
def test_a_labelled_file_gives_its_aspects(convert, command, variant):
    name, *flags = command.split()
    content = VARIANTS[variant]((CASES / name).read_text(encoding="utf-8"))
    assert aspects(convert(content, *flags, name=name)) == LABELLED[command]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("prodigy.jsonl", "1 rejected or ignored annotations left out"),
        ("instruct.csv", "1 NULL targets left out"),
        ("null_corenlp.json", "1 NULL targets left out"),
        ("null_beside_real.jsonl", "1 NULL targets left out"),
        ("repeated_term.csv", "1 repeated terms given to their next mention"),
    ],
)
def test_what_is_left_out_or_moved_is_counted(name, note):
    assert note in case(name).err


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("api.json", TEA_AND_CAKE),
        ("lists.json --aspect_column none", TEA_AND_CAKE),
        ("joined_bom.csv --aspect_column none", ["Good tea", "Good tea"]),
        ("survey.csv --text_column Q1 --aspect_column none", ["The waiter was rude."]),
        ("declared_latin2.xml", ["Świetny ekran, zła mysz"]),
    ],
)
def test_a_file_gives_its_texts(command, expected):
    result = case(*command.split())
    assert texts(result) == expected
    assert "warning" not in result.err


@pytest.mark.parametrize(
    "content",
    [
        '{"status": "ok", "data": {"reviews": [{"body": "Good tea"}, {"body": "Bad cake"}]}, "links": ["a"]}',
        '{"message": "ok", "results": ["Good tea", "Bad cake"]}',
        '{"data": [{"text": "Good tea"}, {"text": "Bad cake"}], "includes": {"tweets": [{"text": "x"}]}}',
        '{"message": "ok", "payload": ["Good tea", "Bad cake"], "errors": [{"message": "partial"}]}',
        "text\nGood tea\n\ufeffText\nBad cake\n",
        '\ufeff{"text": "Good tea"}\n\ufeff{"text": "Bad cake"}\n',
        "Respondent,Comments\n,Open-Ended Response\n1,Good tea\n2,Bad cake\n",
    ],
)
def test_envelopes_and_further_headers_are_no_reviews(convert, content):
    assert texts(convert(content, *TEXTS_ALONE)) == TEA_AND_CAKE


@pytest.mark.parametrize(
    ("name", "fragments"),
    [
        ("feedback_flag.tsv", ["'verified_reviews'", "--text_column"]),
        ("joined_reordered.csv", ["line 3", "second header"]),
        ("other.xml", ["<reviews>", "SemEval"]),
        ("brat.ann", ["brat"]),
    ],
)
def test_a_file_is_refused_by_name(name, fragments):
    assert_refused(case(name, *TEXTS_ALONE, "--skip_bad_rows"), *fragments)


@pytest.mark.parametrize(
    ("content", "fragment"),
    [
        ('{"feedback": true, "said": "Good tea"}\n{"feedback": false, "said": "Bad cake"}', "'said' has the most"),
        ("Review,Notes\nPositive,Good tea\nNegative,Bad cake\n", "'Notes' has the most"),
        ('{"message": "ok", "data": [{"text": "a"}]}\n{"message": "ok", "data": [{"text": "b"}]}', "under 'data'"),
        ('{"message": "success", "data": []}', "under 'data'"),
        ('{"message": "success", "data": [{"said": "Good tea"}]}', "--text_column"),
        ("review,verbatim\n31-Jul-18,Good tea\nR1ABC,Bad cake\n", "'verbatim' has the most"),
        ('{"old": [{"text": "a"}], "new": [{"text": "b"}]}', "['old', 'new']"),
        ("<rss>\n<item>Good tea</item>\n</rss>", "<rss>"),
        ("1\tGood\t_\tADJ\t_\t_\t2\tamod\t_\t_\n2\ttea\t_\tNOUN\t_\t_\t0\troot\t_\t_\n", "CoNLL-U"),
        ("__label__2 Good tea\n__label__1 Bad cake\n", "fastText"),
        ("Good tea####POS\nBad cake####NEG\n", "####"),
        ('```json\n[{"text": "Good tea"}]\n```\n', "not JSON"),
    ],
)
def test_what_holds_no_reviews_is_not_taken_for_them(convert, content, fragment):
    assert_refused(convert(content, *TEXTS_ALONE), fragment)


@pytest.mark.parametrize(
    "lines",
    [
        ["<b>Good</b> tea", "<br />Bad cake", "Fine <3"],
        ["<p>Good tea</p>", "<p>Bad cake</p>"],
        ["<user> good tea <url>", "<user> bad cake <url>"],
        ["Grade A", "Vitamin B", "Plan B"],
        ["[UPDATED] Good tea", "#### Bad cake", "So #### slow", "Fine"],
    ],
)
def test_reviews_that_only_look_like_a_format_are_reviews(convert, lines):
    assert texts(convert("\n".join(lines))) == lines


def test_a_named_text_column_may_hold_anything():
    assert texts(case("feedback_flag.tsv", "--text_column", "feedback", *TEXTS_ALONE)) == ["1", "0", "1"]


def test_offsets_that_cut_words_get_a_warning():
    result = case("utf16_offsets.jsonl")
    [warning] = [line for line in result.err.splitlines() if "warning" in line]
    assert (result.code, [part for part in ("line 1", "'ttle i'", "emoji") if part not in warning]) == (0, [])


def test_two_stray_quotes_join_no_rows():
    texts = ['"Best laptop ever', "The battery died", "Keys are mushy", 'I love the 15"', "Fine speakers"]
    assert [row["text"] for row in rows(case("quote_pair.csv"))] == texts


def test_a_cell_with_line_breaks_stays_whole(convert):
    assert rows(convert('id,text,stars\n1,"Cheap,fast\n2, maybe 3 days",5\n')) == [
        {"text": "Cheap,fast\n2, maybe 3 days"}
    ]
    in_last_column = convert('id,text\n1,"It costs\n2,50 euros"\n')
    assert rows(in_last_column) == [{"text": "It costs\n2,50 euros"}]
    assert "lines 2 to 3 are read as one row" in in_last_column.err


def test_an_ordinary_review_of_several_lines_gets_no_warning(convert):
    result = convert('id,text\n1,"Good tea, I think\n2 cups, no less"\n2,"Bad\ncake"\n', *TEXTS_ALONE)
    assert (len(rows(result)), "warning" in result.err) == (2, False)


def test_an_aspect_inside_a_word_is_read_with_a_warning(convert):
    result = convert("text,aspect,label\nterrible coffee,fee,negative\n屏幕很好,屏幕,positive\n")
    assert [row["start"] for row in rows(result)] == [12, 0]
    assert result.err.count("warning") == 1
    assert "line 2: the aspect 'fee' is only a part of 'coffee'" in result.err


def test_a_repeated_term_takes_its_mentions_in_turn(convert):
    assert [(row["start"], row["label"]) for row in rows(case("repeated_term.csv"))] == [
        (4, "positive"),
        (36, "negative"),
    ]
    table = "text,aspect,label\nHot soup then cold soup,soup,positive\nHot soup then cold soup,soup,negative\n"
    assert "line 3: this row and the one before both label the same 'soup'" in convert(table).err


def test_two_marks_with_one_label_are_one_aspect():
    assert rows(case("two_marks_one_label.inference"))[0]["spans"] == [[4, 10], [30, 36]]


def test_null_is_an_aspect_where_the_text_has_the_word(convert):
    assert aspects(convert("text,aspect,label\nIt shows NULL,NULL,negative\nSad,NULL,negative\n")) == [
        ("NULL", "negative")
    ]


def test_a_mistyped_label_column_is_named(convert):
    flags = ["--aspect_column", "thing", "--label_column", "felling"]
    assert_refused(convert("text,thing,feeling\nGood tea,tea,positive\n", *flags), "no column 'felling'")


@pytest.mark.parametrize(
    "content",
    [
        "Lovely\tO\nkettle\tB-POS\n\nFlimsy\tO\nlid\tB-NEG\nhinge\tI-NEG\n",
        "-DOCSTART- -X- O\nText -X- _ O\nkettle -X- _ B-Positive\n\nlid NN B-NP B-Negative\nhinge NN I-NP I-Negative\n",
        "token\ttag\n1\tLovely\tO\n2\tkettle\tB-POS\n\n1\tlid\tB-NEG\n2\thinge\tI-NEG\n",
        "Text\tO\nkettle\tB-POS\n\nlid\tB-NEG\nhinge\tI-NEG\n",
        "-DOCSTART- O\n\nLovely JJ O\nkettle NN S-positive\n\nFlimsy JJ o\nlid NN b-negative\nhinge NN e-negative\n",
        "kettle B-ASP Positive\nand O -100\nlid B-ASP -100\nhinge I-ASP -100\n\n"
        "kettle B-ASP -100\nand O -100\nlid B-ASP Negative\nhinge I-ASP Negative\n",
    ],
)
def test_every_scheme_of_tags_is_read(convert, content):
    assert aspects(convert(content)) == HINGE


def test_a_line_without_a_tag_is_named(convert):
    assert_refused(convert("Good O\ntea B-POS\nis O\nhere\n"), "line 4", "'here' is no tagged word")


def region(word, **value):
    return {"value": {"start": TEXT.index(word), "end": TEXT.index(word) + len(word), "text": word, **value}}


def test_label_studio_counts_only_finished_work_and_takes_a_regions_choice(convert):
    kettle = [region("kettle", labels=["Aspect"]), region("kettle", choices=["Positive"]), {"type": "relation"}]
    works = [
        [
            {"result": kettle},
            {"result": kettle},
            {"result": [region("lid", labels=["Neutral"])], "was_cancelled": True},
        ],
        [
            {"result": [region("lid", labels=["Negative"])], "ground_truth": True},
            {"result": [region("lid", labels=["Neutral"])]},
        ],
        [],
    ]
    result = convert(json.dumps([{"data": {"review": TEXT}, "annotations": work} for work in works]))
    assert aspects(result) == BOTH
    assert "1 skipped or unlabelled tasks left out" in result.err
    assert "2 labels left out, as they mark no words" in result.err
    several = [{"data": {"text": TEXT}, "annotations": [{"result": [region("lid", labels=["Negative", "Part"])]}]}]
    assert_refused(convert(json.dumps(several)), "'lid' has the labels")


def test_doccanos_texts_without_spans_have_no_aspect(convert):
    content = '{"data": "We left.", "label": []}\n{"data": "Flimsy lid.", "label": [[7, 10, "negative"]]}'
    assert [len(row["aspects"]) for row in rows(convert(content, "--documents"))] == [0, 1]


@pytest.mark.parametrize("name", ["label_studio.json", "doccano.jsonl", "prodigy.jsonl"])
def test_predict_gets_the_texts_of_an_export(name):
    first = next(read_rows(Input(str(CASES / name), ReadOptions(), wants_labels=False)))
    assert (first.problem, first.cells[first.columns["text"]]) == (None, TEXT)


@pytest.mark.parametrize("name", ["terms_saved_as_csv.csv", "terms_quoted.txt"])
def test_terms_mean_the_same_after_a_spreadsheet_has_saved_them(name):
    topics = gather_terms(["keyboard"], str(CASES / name)).topics
    battery = dict.fromkeys(["battery", "charger", "power adapter"], "battery")
    assert topics == battery | {"screen": "screen", "display": "screen", "keyboard": "keyboard"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"text": "Good tea", "replies": [{"text": "Thanks"}], "items": ["cup"]}', ["Good tea"]),
        ('{"message": "Good tea", "attachments": [{"text": "photo"}]}\n{"message": "Bad cake"}', TEA_AND_CAKE),
        ("text\n<p>Good tea</p>\n<p>Bad cake</p>", ["<p>Good tea</p>", "<p>Bad cake</p>"]),
        ("text,type\nGood tea,Open-Ended Response\nBad cake,Open-Ended Response", TEA_AND_CAKE),
        ("id,comment\n" + "1,No\n" * 19 + "2,Bad cake", ["No"] * 19 + ["Bad cake"]),
    ],
)
def test_ordinary_rows_are_not_taken_for_envelopes_or_headers(convert, content, expected):
    assert texts(convert(content, *TEXTS_ALONE)) == expected


def test_offsets_that_one_emoji_has_shifted_get_a_warning(convert):
    assert "'ettle,'" in convert('{"text": "😀 Lovely kettle, flimsy lid.", "label": [[10, 16, "positive"]]}').err


def test_label_studios_spans_win_over_a_tasks_own_columns_and_other_controls(convert):
    results = [region("kettle", labels=["Positive"]), region("lid", labels=["Negative"])]
    opinion = region("lovely", labels=["Opinion"])
    work = [result | {"from_name": "aspects"} for result in results] + [opinion | {"from_name": "opinion"}]
    task = {
        "data": {"text": TEXT, "aspect": "lid", "label": "neutral"},
        "annotations": [{"result": work}],
        "comments": [],
    }
    short = {"text": TEXT, "opinion": [opinion["value"]], "aspects": [result["value"] for result in results]}
    for content in (task, [short]):
        assert aspects(convert(json.dumps(content))) == BOTH
    apart = {"text": TEXT, "spans": [region("lid", labels=["Aspect"])["value"]], "label": ["Negative"]}
    assert_refused(convert(json.dumps([apart])), "Export as full JSON")


def test_a_rejected_row_is_left_out_in_any_shape(convert):
    rejected = {"text": TEXT, "aspect": "lid", "label": "positive", "answer": "reject"}
    content = json.dumps([rejected, rejected | {"label": "negative", "answer": "accept"}])
    assert aspects(convert(content)) == BOTH[1:]
