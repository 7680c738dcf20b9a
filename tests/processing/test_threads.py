import threading
from itertools import count, islice

from absc_preprocessing.pipeline_absc import run_in_threads


def test_calls_overlap_keep_their_order_and_read_little_ahead():
    both, read = threading.Barrier(2, timeout=60), count()

    def call(number):
        if number < 2:
            both.wait()
        return number

    assert list(islice(run_in_threads(call, zip(read), 2), 6)) == list(range(6))
    assert next(read) <= 8
