import json

import pytest
from helpers import DOCUMENTS, assert_refused, rows, run_cli, write_jsonl

from absc.evaluation.heads import score_complaints, score_spans, score_topics, score_triplets
from absc_preprocessing.document_absc import Aspect, Document, Opinion, Topic


def result(span, label, opinions=(), implicit=False):
    said = [{"start": start, "end": end, "label": own} for (start, end), own in opinions]
    return {"start": span[0], "end": span[1], "label": label, "implicit": implicit, "opinions": said}


def test_span_scores_on_a_known_case():
    marked = [((0, 1), "good"), ((2, 3), "good"), ((4, 5), None), ((6, 7), "bad")]
    first = Document("a b c d", tuple(Aspect((span,), label) for span, label in marked))
    found = [
        result((0, 1), "good"),
        result((2, 3), "bad"),
        result((4, 5), "good"),
        result((6, 7), "bad", implicit=True),
    ]
    scores = score_spans([(first, found), (Document("e"), [result((0, 1), "good")])])
    assert scores == pytest.approx({"span_f1": 6 / 8, "span_sentiment_f1": 2 / 6})


@pytest.mark.parametrize(
    ("complete", "expected"), [("opinions", 2 * 2 / (4 + 3)), ("explicit_opinions", 2 * 1 / (2 + 2))]
)
def test_a_triplet_needs_both_spans_and_the_label(complete, expected):
    aspects = (Aspect(((0, 1),)), Aspect(((2, 3),)))
    opinions = (Opinion((4, 5), "good", (0, 1)), Opinion((6, 7), "bad"))
    found = [
        result((0, 1), "bad", [((4, 5), "good")]),
        result((2, 3), "good", [((4, 5), "bad")]),
        result((6, 7), "bad", [((6, 7), "bad")], implicit=True),
        result((8, 9), "bad", [((8, 9), "bad")], implicit=True),
    ]
    document = Document("a b c d e", aspects, opinions, complete=frozenset([complete]))
    assert score_triplets([(document, found)]) == {"triplet_f1": pytest.approx(expected)}


def test_a_complaint_is_found_by_any_negative_opinion_in_its_sentence(parser):
    text = "It is slow and loud. It is big. It broke. It is red."

    def span(word):
        return text.index(word), text.index(word) + len(word)

    marked = {"slow": "negative", "loud": "negative", "big": "positive", "broke": "negative"}
    found = {"and": "negative", "big": "negative", "broke": "positive", "red": "negative"}
    document = Document(text, opinions=tuple(Opinion(span(word), label) for word, label in marked.items()))
    results = [result(span(word), label, [(span(word), label)], implicit=True) for word, label in found.items()]
    scores = score_complaints([(document, results)], list(parser([text])))
    assert scores == pytest.approx({"complaint_recall": 1 / 2, "complaint_precision": 1 / 3})


def test_topic_accuracy_counts_given_topics_whether_or_not_they_are_detected():
    topics = (Topic("a", "good"), Topic("b", "good"), Topic("c", "bad"), Topic("d"), Topic("e", mentioned=False))
    results = [{"label": "good", "mentioned": chance} for chance in (0.9, 0.1, 0.9, 0.9, 0.6)]
    scores = score_topics([(Document("x", topics=topics), results)])
    assert scores == pytest.approx({"topic_accuracy": 2 / 3, "topic_detection_f1": 2 * 3 / (4 + 4)})
    assert score_topics([(Document("x", topics=topics[:4]), results[:4])]).keys() == {"topic_accuracy"}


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
