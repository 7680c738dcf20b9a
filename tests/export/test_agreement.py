from types import SimpleNamespace

import pytest
from helpers import SAMPLE

from absc.data.readers import Reading, read_file
from absc.export.agreement import CHECK_REVIEWS, CLASSIFYING, FINDING, Agreement, make_requests, measure_agreement
from absc.export.exporting import check_float32, check_int8
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError

ALL_HEADS = SimpleNamespace(tagger=True, opinions=True, topics=True)


def result(start, label="positive", opinions=(), **more):
    opinions = [{"start": place, "end": place + 4, "label": label, "score": 0.9} for place in opinions]
    return {"start": start, "end": start + 3, "label": label, "scores": {label: 0.9}, "opinions": opinions, **more}


def test_a_changed_span_or_label_and_a_lost_or_added_result_each_count_once():
    expected = [[result(0, opinions=[9])], [result(0), result(5)], [result(0)], [], [result(0)]]
    actual = [[result(0, opinions=[8])], [result(0, "negative"), result(5)], [], [result(0)], [result(0)]]
    assert measure_agreement(FINDING, expected, actual, actual) == Agreement(5, 4, 0, 6, 4, 0.0)
    assert measure_agreement(FINDING, expected, expected, actual).reviews_changed_by_batching == 4


def test_an_opinion_that_is_no_longer_a_request_has_changed():
    expected, actual = [[result(0, opinions=[9])]], [[result(0, opinions=[9])]]
    expected[0][0]["opinions"][0]["request"], actual[0][0]["opinions"][0]["request"] = True, False
    assert measure_agreement(FINDING, expected, actual, actual).results_changed == 1


def test_a_topics_label_counts_only_where_it_is_mentioned():
    def answers(*topics):
        return [[result(0, label, topic="price", mentioned=mentioned)] for label, mentioned in topics]

    expected = answers(("positive", 0.1), ("positive", 0.6), ("positive", 0.9))
    actual = answers(("negative", 0.1), ("positive", 0.4), ("negative", 0.9))
    assert measure_agreement(CLASSIFYING, expected, actual, actual) == Agreement(3, 2, 0, 3, 2, pytest.approx(0.2))


def changing(task, changed, results):
    return {task: Agreement(50, 1, 0, results, changed, 0.0)}


@pytest.mark.parametrize(
    ("task", "results", "most_kept"),
    [(CLASSIFYING, 10, 3), (CLASSIFYING, 300, 24), (FINDING, 700, 127), (FINDING, 10_000, 1584), (FINDING, 0, 1)],
)
def test_int8_is_refused_only_if_chance_does_not_explain_its_changes(task, results, most_kept):
    check_int8(changing(task, most_kept, results), None)
    with pytest.raises(InputError, match="not kept"):
        check_int8(changing(task, most_kept + 1, results), None)


@pytest.mark.parametrize("percent", [0, 40])
def test_a_share_that_the_user_gives_is_exact(percent):
    check_int8(changing(FINDING, percent, 100), percent / 100)
    with pytest.raises(InputError, match="not kept"):
        check_int8(changing(FINDING, percent + 1, 100), percent / 100)


def test_a_float32_export_that_finds_other_spans_is_refused():
    expected, actual = [[result(0)]] * 10, [[result(5)]] * 10
    check_float32(changing(FINDING, 1, 100))
    with pytest.raises(InputError, match=r"changes 100\.0% of the found aspects"):
        check_float32({FINDING: measure_agreement(FINDING, expected, actual, actual)})


def test_the_default_check_is_on_whole_reviews_that_the_sample_lacks():
    requests = make_requests(read_file(CHECK_REVIEWS), ALL_HEADS)
    texts = {request["text"] for request in requests[FINDING]}
    assert len(texts) == len(requests[CLASSIFYING]) == 50
    assert min(len(text.split()) for text in texts) > 30
    assert texts.isdisjoint(example.text for example in SAMPLE)


def test_a_long_file_is_checked_on_reviews_from_all_over_it():
    reviews = Reading("own", texts=[Document(f"Review {number}") for number in range(3000)])
    [(task, requests)] = make_requests(reviews, SimpleNamespace()).items()
    assert (task, [request["text"] for request in requests]) == (FINDING, [f"Review {n}" for n in range(0, 3000, 3)])
