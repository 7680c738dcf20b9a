from types import SimpleNamespace

import pytest
from helpers import SAMPLE

from absc.data.readers import Example, Reading, read_file
from absc.export.agreement import CHECK_REVIEWS, CLASSIFYING, FINDING, Agreement, make_requests, measure_agreement
from absc.export.exporting import check_int8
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


def test_a_topics_label_counts_only_where_it_is_mentioned():
    def answers(*topics):
        return [[result(0, label, topic="price", mentioned=mentioned)] for label, mentioned in topics]

    expected = answers(("positive", 0.1), ("positive", 0.6), ("positive", 0.9))
    actual = answers(("negative", 0.1), ("positive", 0.4), ("negative", 0.9))
    assert measure_agreement(CLASSIFYING, expected, actual, actual) == Agreement(3, 2, 0, 3, 2, pytest.approx(0.2))


@pytest.mark.parametrize(("task", "percent"), [(CLASSIFYING, 5), (FINDING, 15)])
def test_int8_is_refused_past_the_stated_share_unless_the_user_accepts_more(task, percent):
    at_limit, past_limit = ({task: Agreement(50, 1, 0, 100, changed, 0.1)} for changed in (percent, percent + 1))
    check_int8(at_limit, None)
    check_int8(past_limit, 0.2)
    for agreements, limit in [(past_limit, None), (at_limit, 0)]:
        with pytest.raises(InputError, match="not kept"):
            check_int8(agreements, limit)


def test_the_default_check_is_on_whole_reviews_that_the_sample_lacks():
    requests = make_requests(read_file(CHECK_REVIEWS), ALL_HEADS)
    texts = {request["text"] for request in requests[FINDING]}
    assert len(texts) == len(requests[CLASSIFYING]) == 50
    assert min(len(text.split()) for text in texts) > 30
    assert texts.isdisjoint(example.text for example in SAMPLE)


def test_a_long_file_is_checked_on_reviews_from_all_over_it():
    reviews = Reading("own", texts=[Example(f"Review {number}", (), None, "") for number in range(3000)])
    [(task, requests)] = make_requests(reviews, SimpleNamespace()).items()
    assert (task, [request["text"] for request in requests]) == (FINDING, [f"Review {n}" for n in range(0, 3000, 3)])
