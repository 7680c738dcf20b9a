"""The fields of an InputError, which callers read in place of its wording."""

import pickle

import pytest

from absc_preprocessing.errors_absc import InputError, ModelError, located


@pytest.mark.parametrize("kind", [InputError, ModelError])
def test_an_error_in_a_text_has_its_index_and_cause_also_after_crossing_processes(kind):
    with pytest.raises(InputError) as caught, located(3), located("opinion 1"):
        raise kind("it is empty.\nFill it.")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert type(error) is kind
        assert str(error) == "Text 3: opinion 1: it is empty.\nFill it."
        assert (error.text_index, error.cause) == (3, "opinion 1: it is empty.\nFill it.")


def test_an_error_elsewhere_has_no_index_and_keeps_its_place():
    with pytest.raises(InputError) as caught, located("reviews.csv, line 2"):
        raise InputError("it is empty.")
    assert (caught.value.text_index, caught.value.cause) == (None, "reviews.csv, line 2: it is empty.")
