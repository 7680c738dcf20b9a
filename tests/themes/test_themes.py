"""Finding themes with the real sentence encoder, and applying an edited themes file."""

import numpy as np
import pytest
from helpers import ROOT
from themed_reviews import CLASSES, DARK_MODE, LATE, REFUND, RUDE, STRAY, TRACKING, VERDICTS, list_mentions, mention

from absc.themes import ENCODER, sampling
from absc.themes.assigning import assign_themes
from absc.themes.common_words import find_common_words, list_bare_nouns
from absc.themes.embedding import SentenceEncoder
from absc.themes.passages import Passage, read_passages
from absc.themes.themes_file import format_themes, read_themes

MENTIONS = list_mentions()


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder(ENCODER)


@pytest.fixture(scope="module")
def found(encoder):
    return assign_themes(MENTIONS, CLASSES, encoder=encoder)


def themes_of(assigned, texts, mentions=MENTIONS):
    return {name for one, name in zip(mentions, assigned.names, strict=True) if one.text in texts}


@pytest.fixture
def apply(encoder, tmp_path):
    def assign(content, mentions=MENTIONS):
        (tmp_path / "themes.yaml").write_text(content)
        return assign_themes(mentions, CLASSES, themes=read_themes(tmp_path / "themes.yaml"), encoder=encoder)

    return assign


def test_passages_that_say_the_same_share_a_theme_that_is_named_in_their_words(found):
    assert [themes_of(found, texts) for texts in (LATE, REFUND, RUDE, TRACKING)] == [
        {"late delivery"},
        {"no refund"},
        {"rude courier"},
        {"great tracking"},
    ]
    [request] = themes_of(found, DARK_MODE)
    assert "dark mode" in request
    assert [theme.kind for theme in found.themes.themes] == ["complaints"] * 3 + ["requests", "praise"]


def test_a_request_is_named_by_what_is_wanted_and_not_by_what_is_missing(encoder):
    texts = ["No dark mode", "Still no dark mode", "There is no dark mode", "Add a dark mode"]
    wishes = [mention(review, text, "neutral", request=True) for review, text in enumerate(texts)]
    assert set(assign_themes(wishes, CLASSES, encoder=encoder).names) <= {"dark mode", "add a dark mode"}


def test_bare_verdicts_are_set_apart_and_a_stray_remark_has_no_theme(found):
    assert themes_of(found, VERDICTS + STRAY) == {None}
    assert [one.text for one, is_verdict in zip(MENTIONS, found.is_verdict, strict=True) if is_verdict] == VERDICTS


def test_the_order_of_the_reviews_changes_nothing(found):
    backwards = [one._replace(review=number) for number, one in enumerate(reversed(MENTIONS))]
    again = assign_themes(backwards, CLASSES)
    assert (again.themes, again.names[::-1]) == (found.themes, found.names)


def test_the_unedited_file_gives_each_passage_its_theme_whatever_is_beside_it(found, apply):
    assert apply(format_themes(found.themes)) == found
    assert apply(format_themes(found.themes), MENTIONS[::3]).names == found.names[::3]


def test_a_theme_is_renamed_merged_and_dropped_by_its_name(found, apply):
    content = format_themes(found.themes).replace("late delivery:", "Couriers:").replace("rude courier:", "Couriers:")
    edited = apply(content.replace("no refund:", "(None):"))
    assert [themes_of(edited, texts) for texts in (LATE + RUDE, REFUND)] == [{"Couriers"}, {None}]


def test_a_theme_is_added_by_a_name_or_widened_by_one_example(found, apply):
    new = [mention(0, "They lost my package"), mention(1, "The box was crushed and torn")]
    content = format_themes(found.themes)
    assert apply(content, new).names == [None, None]
    content = content.replace("  rude courier:\n", "  lost package:\n  rude courier:\n    - a crushed box\n")
    assert apply(content, new).names == ["lost package", "rude courier"]
    assert themes_of(apply(content), RUDE) == {"rude courier"}


def test_the_stored_themes_file_still_applies(apply):
    stored = apply((ROOT / "tests" / "fixtures" / "format-4" / "themes.yaml").read_text())
    assert [themes_of(stored, texts) for texts in (LATE, VERDICTS)] == [{"late delivery"}, {None}]
    assert sum(stored.is_verdict) == len(VERDICTS)


def test_reviews_with_nothing_in_common_have_no_theme(encoder):
    for texts in (STRAY, VERDICTS[:1]):
        assigned = assign_themes([mention(*pair) for pair in enumerate(texts)], CLASSES, encoder=encoder)
        assert (assigned.themes.themes, set(assigned.names)) == ([], {None})


def complaints(texts):
    return read_passages([mention(*pair) for pair in enumerate(texts * 10)], CLASSES, [])


def test_a_noun_counts_for_less_only_if_complaints_of_all_sorts_have_it(encoder):
    deeds = ["cancelled the booking", "shouted rude words", "took a wrong turn", "smoked a cigar", "wanted extra cash"]
    deeds += ["played loud music", "ran red lights", "lost the luggage", "ate fried fish", "forgot the change"]
    varied = [f"The driver {deed}" for deed in deeds]
    one_sort = [f"Sync keeps failing on my {device}" for device in ("phone", "tablet", "watch", "laptop")]
    assert find_common_words(complaints(varied + one_sort), encoder) == ["driver"]
    assert find_common_words(complaints([*varied, "Bad driver"]), encoder) == []


def test_a_name_is_a_bare_noun_if_its_complaints_always_say_more():
    said = complaints(["The cab smelt of fish", "My cab came an hour late", "Poor management", "Late delivery"])
    assert list_bare_nouns(["worst cab", "poor management", "late delivery"], said) == ["cab"]


def test_passages_that_share_only_a_foreign_language_are_no_theme(encoder):
    foreign = [f"El conductor no llegó {when} y nadie me ayudó" for when in ("ayer", "hoy", "el lunes", "nunca")]
    added = [mention(100 + number, text) for number, text in enumerate(foreign)]
    assert assign_themes(MENTIONS + added, CLASSES, encoder=encoder).names[-4:] == [None] * 4
    assert None not in assign_themes(added, CLASSES, encoder=encoder).names


def test_a_sample_of_gists_keeps_the_common_ones_and_the_total(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_GISTS", 500)
    said = [f"remark {number}" for number in range(5000)] + ["late"] * 300
    passages = [Passage(review, "complaints", gist, gist) for review, gist in enumerate(said)]
    gists, weights = sampling.sample_gists(sampling.group_by_gist(passages))
    assert (len(gists), weights[gists.index("late")]) == (500, 300)
    assert np.sum(weights) == pytest.approx(5300, rel=0.1)
