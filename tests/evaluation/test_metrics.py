import numpy as np
import pytest

from absc.evaluation.metrics import SCORES, class_scores, confusion_matrix, score, set_f1


def test_macro_f1_counts_a_class_that_is_only_predicted_and_not_one_that_is_absent():
    assert score([0, 3], [0, 3]) == {"accuracy": 1, "macro_f1": 1}
    assert score([0, 0, 3], [0, 0, 0]) == pytest.approx({"accuracy": 2 / 3, "macro_f1": (4 / 5 + 0) / 2})


@pytest.mark.filterwarnings("error")
def test_each_class_is_scored_even_if_it_is_absent_or_never_predicted():
    found = class_scores(confusion_matrix([0, 0, 3, 3, 3], [0, 1, 0, 3, 3], 4))
    assert {name: values.tolist() for name, values in found.items()} == {
        "precision": [1 / 2, 0, 0, 2 / 3],
        "recall": [1 / 2, 0, 0, 1],
        "f1": [1 / 2, 0, 0, 4 / 5],
        "support": [2, 1, 0, 2],
    }
    assert found["support"].dtype == int
    assert not any(values.any() for values in class_scores(np.zeros((3, 3), int)).values())


def test_the_bootstraps_scores_of_a_stack_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    cases = [rng.integers(4, size=(2, size)).tolist() for size in (1, 2, 3, 5, 8, 500) for _ in range(4)]
    matrices = np.stack([confusion_matrix(*case, 5) for case in cases])
    expected = [score(*case) for case in cases]
    for name, function in SCORES.items():
        assert function(matrices).tolist() == [scores[name] for scores in expected]


def test_the_f1_of_sets():
    assert set_f1({1, 2, 3}, {3, 4}) == 2 / 5
    assert set_f1(set(), set()) == 0
