"""What `help()` and a type checker show of the public names."""

import inspect
import re
from dataclasses import fields

import pytest

import absc
from absc.cli import build_parser
from absc.evaluation.scores import HeadScores
from absc.models.heads import HEADS
from absc.prediction.frames import PredictOptions
from absc.training.config import READ_FLAGS, TrainConfig

FUNCTIONS = [name for name in absc.__all__ if inspect.isfunction(getattr(absc, name))]


def keywords(function):
    return {name for name, each in inspect.signature(function).parameters.items() if each.kind is not each.VAR_KEYWORD}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_every_argument_and_an_example(name):
    function = getattr(absc, name)
    signature, text = inspect.signature(function), inspect.getdoc(function)
    arguments = text.partition("Args:\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"^    \**(\w+):", arguments, re.MULTILINE)) == signature.parameters.keys()
    assert re.search(rf"Examples:\n(.*\n)*    >>> .*absc\.{name}\(", text)
    assert not re.search(r"(?<!\S)--\w|`--\w", text)
    types = [signature.return_annotation, *(signature.parameters[keyword].annotation for keyword in keywords(function))]
    assert {"Any", "typing.Any"}.isdisjoint(map(str, types))


def test_train_and_evaluate_have_a_keyword_for_each_flag():
    settings = {field.name for field in fields(TrainConfig)} - {
        "reading",
        "trainer_flags",
        "uses_vectors",
        "code_digest",
    }
    assert keywords(absc.train) == {"recipe", *settings, *READ_FLAGS}
    assert keywords(absc.evaluate) == vars(build_parser().parse_args(["evaluate", "a", "--test_file=b"])).keys() - {
        "command",
        "json",
    }


def test_the_overloads_of_predict_have_its_keywords():
    assert PredictOptions.__annotations__.keys() == keywords(absc.predict) - {"checkpoint", "table"}


def test_the_results_types_have_the_scores_of_every_head():
    metrics = {metric for head in HEADS for metric in head.metrics}
    assert HeadScores.__annotations__.keys() == metrics
    assert {f"validation_{metric}" for metric in metrics} <= absc.TrainingRecord.__annotations__.keys()
