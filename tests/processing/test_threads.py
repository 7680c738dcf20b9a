import threading
from itertools import count, islice

import pytest
import torch
from helpers import rounded

import absc
from absc_preprocessing import pipeline_absc
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import run_in_threads


def test_calls_overlap_keep_their_order_and_read_little_ahead():
    both, read = threading.Barrier(2, timeout=60), count()

    def call(number):
        if number < 2:
            both.wait()
        return number

    assert list(islice(run_in_threads(call, zip(read), 2), 6)) == list(range(6))
    assert next(read) <= 8


def test_two_threads_parse_a_list_with_the_results_and_the_numbering_of_one(tagger, monkeypatch):
    pipe, texts = absc.load(tagger), [f"Good tea, bad cake {number}." for number in range(6)]
    monkeypatch.setattr(pipeline_absc, "CHARACTERS_IN_A_STEP", 80)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    alone = pipe(texts)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    assert pipe(texts) == rounded(alone)
    with pytest.raises(InputError, match="Text 6"):
        pipe([*texts, {"text": "Good tea.", "parse": "no CoNLL-U"}])

    both, parse = threading.Barrier(2, timeout=60), pipe.processor.parse_documents

    def parse_together(*arguments):
        both.wait()
        return parse(*arguments)

    monkeypatch.setattr(pipe.processor, "parse_documents", parse_together)
    assert pipe(texts[:4]) == rounded(alone[:4])
