"""The formats of the sets with opinions and topics. Every line here is made up."""

import json

import pytest
from helpers import assert_refused, rows

from absc.data.readers import Input
from absc.data.readers.aware import read_aware
from absc.data.readers.categories import name_category

ALL = ["aspects", "opinions", "topics"]
TEXT = "Weak tea , far too dear ."
DMASTE = f"{TEXT}####[([1], [0], 'NEG'), ([-1], [3, 5], 'NEG')]####Drinks"
ACOS = f"{TEXT}\t1,2 DRINKS#QUALITY 0 0,1\t-1,-1 DRINKS#PRICES 0 3,6"
ASQP = f"{TEXT}####[['tea', 'drinks quality', 'negative', 'Weak'], ['NULL', 'drinks prices', 'NEG', 'far too dear']]"
AWARE = "review_id,review,sentence,is_opinion,category,term,from,to,sentiment\n"
XML = '<sentences><sentence><text>Weak tea.</text><aspectTerm term="tea" from="5" to="8"/></sentence></sentences>'


def memd(**changes):
    def words(first, stop):
        return {"from": first, "to": stop, "term": TEXT.split()[first:stop] or ["NULL"]}

    quads = [
        {"aspect": words(1, 2), "category": "Drinks#Quality", "opinion": words(0, 1), "sentiment": "NEG", **changes},
        {"aspect": words(-1, -1), "category": "Drinks#Price", "opinion": words(3, 6), "sentiment": "NEG"},
    ]
    return json.dumps([{"raw_words": TEXT, "quadruples": quads}])


def layers(result):
    """Each document's aspects, opinions with the words of their aspects, topics, and what is complete."""
    return [
        (
            {aspect["aspect"]: aspect["label"] for aspect in row["aspects"]},
            [(o["text"], o["label"], *(row["aspects"][n]["aspect"] for n in o["aspects"])) for o in row["opinions"]],
            {topic["topic"]: topic["mentioned"] and topic["label"] for topic in row["topics"]},
            row["complete"],
        )
        for row in rows(result)
    ]


OPINIONS = [("Weak", "negative", "tea"), ("far too dear", "negative")]
TOPICS = {"drinks": "negative", "price": "negative"}


@pytest.mark.parametrize(
    ("content", "name", "topics", "complete"),
    [
        (DMASTE, "dmaste", {}, ["aspects", "opinions"]),
        (ACOS, "acos", TOPICS, ALL),
        (ACOS.replace("\t", "####"), "acos", TOPICS, ALL),
        (ASQP, "asqp", TOPICS, ALL),
        (memd(), "json", TOPICS, ALL),
    ],
    ids=["dmaste", "acos", "acos with hashes", "asqp", "memd"],
)
def test_each_format_gives_the_same_review(convert, content, name, topics, complete):
    for flags in ([], ["--format", name]):
        assert layers(convert(content, "--documents", *flags)) == [({"tea": "negative"}, OPINIONS, topics, complete)]
    plain = convert(content)
    assert rows(plain) == [{"text": TEXT, "aspect": "tea", "start": 5, "end": 8, "label": "negative"}]
    assert "--documents keeps them" in plain.err


@pytest.mark.parametrize("tail", ["", "####Drinks"])
def test_aste_keeps_a_row_for_each_triplet_and_marks_only_the_opinions_of_aspects(convert, tail):
    content = f"Hot but weak tea and cake####[([3], [0], 'POS'), ([3], [2], 'NEG'), ([5], [2], 'NEG')]{tail}"
    assert [row["label"] for row in rows(convert(content))] == ["positive", "negative", "negative"]
    opinions = [("Hot", "positive", "tea"), ("weak", "negative", "tea", "cake")]
    expected = ({"tea": None, "cake": "negative"}, opinions, {}, ["aspects", "explicit_opinions"])
    assert layers(convert(content, "--documents")) == [expected]


def test_an_empty_run_in_acos_is_not_taken_for_no_words(convert):
    result = convert(ACOS.replace("0 0,1", "0 3,3"), "--documents")
    assert layers(result) == [({"tea": "negative"}, OPINIONS[1:], TOPICS, ["aspects", "topics"])]
    assert "1 opinions left out" in result.err
    result = convert(ACOS.replace("1,2", "1,1"), "--documents")
    assert layers(result) == [({}, OPINIONS[1:], TOPICS, ["topics"])]
    assert "1 aspects left out with their opinions" in result.err


def test_asqp_takes_whole_words_and_the_aspect_nearest_to_the_opinion(convert):
    content = "Steak , tea or tea ca n't please teams####[['tea', 'drinks quality', 'negative', \"can't please\"]]"
    [row] = rows(convert(content, "--documents"))
    assert (row["aspects"][0]["start"], row["opinions"][0]["text"]) == (15, "ca n't please")


def test_asqp_counts_what_is_not_in_the_text_and_lines_with_no_label(convert):
    lines = [ASQP.replace("'tea'", "'eak'"), "Awful .####[]", ASQP.replace("'Weak'", "'thin'").replace(" .", " !")]
    result = convert("\n".join(lines), "--documents")
    assert layers(result) == [
        ({}, OPINIONS[1:], TOPICS, ["topics"]),
        ({"tea": "negative"}, OPINIONS[1:], TOPICS, ["aspects", "topics"]),
    ]
    assert all(note in result.err for note in ("1 aspects left out", "1 lines with an empty", "1 opinions left out"))


def test_three_fields_hold_a_category_unless_they_may_hold_an_opinion(convert):
    expected = ({"Tee": "negative"}, [], {"drinks": "negative"}, ["aspects", "topics"])
    assert layers(convert("Kalter Tee####[['Tee', 'drinks quality', 'negative']]", "--documents")) == [expected]
    unclear = "Cold Tee drinks####[['Tee', 'drinks', 'negative']]"
    assert_refused(convert(unclear), "the opinion or the category", "--format asqp")
    assert layers(convert(unclear, "--documents", "--format", "asqp")) == [expected]


@pytest.mark.parametrize(
    ("category", "names"),
    [
        ("FOOD#PRICES", ["food", "price"]),
        ("service general", ["service"]),
        ("FANS&COOLING#OPERATION_PERFORMANCE", ["fans and cooling", "performance"]),
        ("battery life", ["battery life"]),
        ("anecdotes/miscellaneous", []),
    ],
)
def test_a_category_gives_plain_names(category, names):
    assert name_category(category) == names


def test_cebab_tells_not_mentioned_from_not_asked(convert):
    majorities = {"food": "Negative", "service": "unknown", "noise": "", "ambiance": "no majority"}
    row = {"description": "Stale.", **{f"{name}_aspect_majority": label for name, label in majorities.items()}}
    result = convert(json.dumps([row]), "--documents")
    assert layers(result) == [({}, [], {"food": "negative", "service": False}, [])]
    assert "1 topics left out" in result.err


def test_aware_counts_from_one_and_is_complete_in_nothing(convert):
    lines = "a,All.,Sync or sync.,TRUE,reliability,sync,9,12,negative\nb,All.,Cheap.,TRUE,cost,N/A,N/A,N/A,positive"
    result = convert(AWARE + lines, "--documents")
    assert layers(result) == [
        ({"sync": "negative"}, [], {"reliability": "negative"}, []),
        ({}, [], {"cost": "positive"}, []),
    ]
    assert "moved" not in result.err


def test_awares_splits_keep_a_review_together():
    lines = [f"r{n // 2},All.,{n // 2} {n},TRUE,cost,N/A,N/A,N/A,positive\n" for n in range(200)]
    file = Input("aware", data="".join([AWARE, *lines]).encode())
    splits = [list(read_aware(file, split)) for split in ("train", "validation", "test")]
    reviews = [{row.cells["text"].split()[0] for row in split} for split in splits]
    assert sum(map(len, splits)) == 200
    assert sum(map(len, reviews)) == 100
    assert len(reviews[0]) > 70
    assert all(reviews)


def test_semeval_categories_and_null_targets_are_topics(convert):
    content = """<sentences><sentence><text>Weak tea, dear.</text>
    <Opinion target="tea" category="DRINKS#QUALITY" polarity="negative" from="5" to="8"/>
    <Opinion target="NULL" category="RESTAURANT#PRICES" polarity="conflict" from="0" to="0"/></sentence>
    <sentence><text>We left.</text></sentence><sentence OutOfScope="TRUE"><text>Ugh.</text></sentence></sentences>"""
    result = convert(content, "--documents")
    assert layers(result) == [
        ({"tea": "negative"}, [], {"drinks": "negative", "restaurant": None, "price": None}, ["aspects", "topics"]),
        ({}, [], {}, ["aspects", "topics"]),
        ({}, [], {}, []),
    ]
    assert "2 conflict labels of opinions and topics" in result.err
    assert "NULL" not in result.err


def test_xml_with_only_categories_says_nothing_of_aspects(convert):
    content = '<sentence><text>Rude staff.</text><aspectCategory category="staff" polarity="negative"/></sentence>'
    assert layers(convert(content, "--documents")) == [({}, [], {"staff": "negative"}, ["topics"])]


@pytest.mark.parametrize(
    "content",
    [
        XML.replace("<sentences>", '<sentences xmlns="urn:reviews" xsi:unbound="1">'),
        XML.replace("Weak tea", "<![CDATA[Weak]]> <b>t&#101;a</b><!-- sic -->"),
        f'\n\n<?xml version="1.0" encoding="UTF-16"?>{XML}',
        f'<!DOCTYPE sentences SYSTEM "sentences.dtd">{XML}',
    ],
    ids=["namespaces", "markup", "declaration", "dtd"],
)
def test_xml_reads_alike_whatever_surrounds_its_sentences(convert, content):
    assert rows(convert(content)) == [{"text": "Weak tea.", "aspect": "tea", "start": 5, "end": 8, "label": None}]


def test_an_external_dtd_is_never_opened(convert, tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY drink "tea">')
    content = f'\n<!DOCTYPE sentences SYSTEM "{tmp_path / "own.dtd"}">\n' + XML.replace("Weak tea", "Weak &drink;")
    assert_refused(convert(content), "line 3", "entity 'drink'")


@pytest.mark.parametrize(
    ("content", "fragments"),
    [
        (f"{DMASTE}\n{DMASTE.replace('[3, 5]', '[3, 7]')}", ["line 2", "from 0 to 6"]),
        (f"{DMASTE}\n{DMASTE.replace('[0]', '[-1]')}", ["line 2", "no triplet"]),
        (f"{DMASTE}\n{DMASTE}\nNo list", ["line 3", "no list of triplets"]),
        (f"{ACOS}\n{ACOS.replace('3,6', '8,8')}", ["line 2", "8,8 is no run of words"]),
        (f"{ACOS}\n{ACOS.replace('3,6', '-2,-2')}", ["line 2", "-2,-2 is no run of words"]),
        (f"{ACOS}\n{ACOS.replace('3,6', '6,3')}", ["line 2", "6,3 is no run of words"]),
        (f"{ACOS}\n{ACOS.replace('PRICES 0', 'PRICES 3')}", ["line 2", "is no quad"]),
        (f"{ACOS}\n{ACOS}\nno quad", ["line 3", "no quad after a tab"]),
        (f"{ASQP}\n" + ASQP.replace("'tea'", "'Al's'"), ["line 2", "no readable list"]),
        (f"{ASQP}\nTea####[['Tea', 'drinks']]", ["line 2", "is no quad"]),
        (memd(aspect={"from": 1, "to": 9}), ["line 1", "no run of words"]),
        (memd(aspect={"from": 0, "to": 1, "term": ["tea"]}), ["line 1", "counts to the words 'Weak'"]),
        (memd(category=7), ["line 1", "the category is 7"]),
        (AWARE + "a,All.,Slow.,TRUE,efficiency,sync,1,4,negative", ["line 2", "'sync' is not in the sentence"]),
        (f"\n\n{XML[:-1]}", ["line 3", "malformed"]),
        (f"\n\n{XML.replace('Weak', 'R&B ')}", ["line 3", "column 31"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_line_gets_one_message_with_its_place(convert, tmp_path, content, fragments):
    assert_refused(convert(content, "--documents"), tmp_path / "data", *fragments)
