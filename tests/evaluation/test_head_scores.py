import json

import pytest
from helpers import DOCUMENTS, assert_refused, rows, run_cli, write_jsonl

from absc.evaluation.heads import score
from absc.models.heads import HEADS, OPINIONS_HEAD, TAGGER_HEAD, TOPICS_HEAD
from absc_preprocessing.document_absc import Aspect, Document, Opinion, Topic, read_document


def with_aspects(text, labels):
    return Document(text, tuple(Aspect((span,), label) for span, label in labels), complete=frozenset(["aspects"]))


def test_span_scores_on_a_known_case():
    marked = with_aspects("a b c d", [((0, 1), "good"), ((2, 3), "good"), ((4, 5), None), ((6, 7), "bad")])
    found = with_aspects("a b c d", [((0, 1), "good"), ((2, 3), "bad"), ((4, 5), "good")])
    found = found._replace(opinions=(Opinion((6, 7), "bad"),))
    scores = score([marked, with_aspects("e", [])], [found, with_aspects("e", [((0, 1), "good")])], [TAGGER_HEAD])
    assert scores == pytest.approx({"span_f1": 6 / 8, "span_sentiment_f1": 2 / 6})


@pytest.mark.parametrize(
    ("complete", "expected"), [("opinions", 2 * 2 / (4 + 3)), ("explicit_opinions", 2 * 1 / (2 + 2))]
)
def test_a_triplet_needs_both_spans_and_the_label(complete, expected):
    document = with_aspects("a b c d e", [((0, 1), "bad"), ((2, 3), "good")])._replace(complete=frozenset([complete]))
    marked = (Opinion((4, 5), "good", (0, 1)), Opinion((6, 7), "bad"))
    found = (Opinion((4, 5), "good", (0,)), Opinion((4, 5), "bad", (1,)), marked[1], Opinion((8, 9), "bad"))
    scores = score([document._replace(opinions=marked)], [document._replace(opinions=found)], [OPINIONS_HEAD])
    assert scores == {"triplet_f1": pytest.approx(expected)}


def test_a_complaint_is_found_by_any_negative_opinion_in_its_sentence(parser):
    text = "It is slow and loud. It is big. It broke. It is red."

    def with_opinions(**labels):
        row = {"text": text, "opinions": [{"text": word, "label": label} for word, label in labels.items()]}
        return read_document(row)._replace(parse=parser([text])[0])

    marked = with_opinions(slow="negative", loud="negative", big="positive", broke="negative")
    found = with_opinions(**{"and": "negative"}, big="negative", broke="positive", red="negative")
    scores = score([marked], [found], [OPINIONS_HEAD])
    assert (scores["complaint_recall"], scores["complaint_precision"]) == pytest.approx((1 / 2, 1 / 3))


def test_topic_accuracy_counts_given_topics_whether_or_not_they_are_detected():
    marked = (Topic("a", "good"), Topic("b", "good"), Topic("c", "bad"), Topic("d"), Topic("e", mentioned=False))
    found = tuple(Topic(name, "good", mentioned=name != "b") for name in "abcde")

    def score_first(count):
        return score([Document("x", topics=marked[:count])], [Document("x", topics=found[:count])], [TOPICS_HEAD])

    assert score_first(5) == pytest.approx({"topic_accuracy": 2 / 3, "topic_detection_f1": 2 * 3 / (4 + 4)})
    assert score_first(4).keys() == {"topic_accuracy"}


@pytest.mark.parametrize(
    ("head", "name"), [("tagger", "span_f1"), ("opinions", "triplet_f1"), ("topics", "topic_accuracy")]
)
def test_a_document_scores_only_the_heads_that_it_teaches(head, name):
    gold = read_document(DOCUMENTS[1])._replace(
        teaches=frozenset([head]), complete=frozenset(["aspects", "explicit_opinions"])
    )
    assert score([gold], [gold], HEADS).keys() & {"span_f1", "triplet_f1", "topic_accuracy"} == {name}


def test_train_and_evaluate_report_every_head(all_heads):
    [scores] = rows(run_cli("evaluate", all_heads, "--test_file", all_heads.parent / "rows.jsonl", "--json"))
    names = ["span_f1", "triplet_f1", "complaint_recall", "complaint_precision", "topic_accuracy", "topic_detection_f1"]
    record = json.loads((all_heads / "results.json").read_text())
    assert [scores[name] for name in names] == [record[name] for name in names] == [1] * len(names)
    assert "Complaint recall" in (all_heads / "README.md").read_text()


def test_a_table_of_topics_is_scored_on_its_topics_alone(all_heads, tagger, tmp_path):
    table = [{"text": row["text"], **topic} for row in DOCUMENTS for topic in row["topics"]]
    table[0]["label"] = "positive"
    flags = ["--test_file", write_jsonl(tmp_path / "topics.jsonl", table)]
    printed = run_cli("evaluate", all_heads, *flags).out
    assert printed.split() == ["topic_accuracy", "0.7500", "topic_detection_f1", "1.0000"]
    assert_refused(run_cli("evaluate", tagger, *flags), "no labelled aspect", "absc train general")


def test_opinions_without_labels_give_no_triplet_score(all_heads, tmp_path):
    row = {**DOCUMENTS[1], "opinions": [{"text": "great", "aspects": [0]}]}
    result = run_cli("evaluate", all_heads, "--test_file", write_jsonl(tmp_path / "rows", [row]), "--json")
    assert "triplets are not scored" in result.err
    assert {"span_f1", "triplet_f1"} & rows(result)[0].keys() == {"span_f1"}
