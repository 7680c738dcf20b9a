import threading
from itertools import count, islice

import pytest
from helpers import rounded

import absc
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.lanes_absc import run_in_lanes


def test_calls_overlap_keep_their_order_and_read_little_ahead():
    both, read = threading.Barrier(2, timeout=60), count()

    def call(number):
        if number < 2:
            both.wait()
        return number

    assert list(islice(run_in_lanes(call, zip(read), 2), 6)) == list(range(6))
    assert next(read) <= 8


def test_an_export_answers_the_same_in_two_lanes(all_heads_export):
    pipe = absc.load(all_heads_export)
    texts = [f"The pizza was great but wait {number} was long." for number in range(200)]
    texts[150] = " "
    pipe.model.lanes = 1
    expected = pipe(texts, errors="return")
    pipe.model.lanes = 2
    assert pipe(texts, errors="return") == rounded(expected)
    with pytest.raises(InputError, match="Text 150"):
        pipe(texts)
