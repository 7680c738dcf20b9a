"""What a release made public still works. In interface.json, `*` marks a keyword-only argument and `?` a default."""

import inspect
import json
from pkgutil import resolve_name

import pytest
from helpers import ROOT

from absc.cli import build_parser
from absc.models.families import FAMILIES

RELEASES = [json.loads(path.read_text()) for path in sorted(ROOT.glob("tests/fixtures/*/interface.json"))]


def released(part):
    return [(name, words.split()) for release in RELEASES for name, words in release[part].items()]


@pytest.mark.parametrize(("name", "arguments"), released("calls"))
def test_a_released_call_still_fits(name, arguments):
    function = resolve_name(name)
    if not arguments:
        assert callable(function)
        return
    signature = inspect.signature(function)
    instance = [None] if "self" in signature.parameters else []
    positional = [argument.strip("?") for argument in arguments if not argument.startswith("*")]
    keywords = {argument.strip("*?"): None for argument in arguments if argument.startswith("*")}
    bound = signature.bind(*instance, *positional, **keywords).arguments
    assert [bound.get(argument) for argument in positional] == positional
    assert keywords.keys() <= signature.parameters.keys()
    signature.bind(*instance, **{argument.strip("*"): None for argument in arguments if not argument.endswith("?")})


@pytest.mark.parametrize(("command", "flags"), released("flags"))
def test_a_command_keeps_its_flags(command, flags):
    parser = build_parser()._subparsers._group_actions[0].choices[command]
    assert set(flags) <= parser._option_string_actions.keys()


@pytest.mark.parametrize(("model", "settings"), released("settings"))
def test_a_model_keeps_its_settings(model, settings):
    assert set(settings) <= set(FAMILIES[model].setting_names())
