"""themes.yaml, as people edit and save it."""

import pytest

from absc.themes.themes_file import Theme, ThemeSet, format_themes, read_themes
from absc_preprocessing.errors_absc import InputError

PLAIN = "complaints:\n  late:\n    - café was late\n  lost:\n"


def read(folder, content, encoding="utf-8"):
    (folder / "themes.yaml").write_bytes(content.encode(encoding))
    return read_themes(folder / "themes.yaml")


def test_reviewers_words_come_back_as_the_same_text(tmp_path):
    examples = [
        "no",
        "1.10",
        "a: b # c",
        "!!python/object:os.system",
        "- [x] 'y' \"z\" *w &v",
        "👎 نعم",
        "word " * 60 + "end",
    ]
    themes = [Theme("complaints", "yes", examples), Theme("complaints", "yes", []), Theme("praise", "x" * 200, ["a"])]
    written = ThemeSet(themes, ["app", "on"], [])
    assert read(tmp_path, format_themes(written)) == written


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (PLAIN.replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN, "utf-16"),
        (PLAIN.replace("was ", "was\n      "), "utf-8"),
        (PLAIN.replace("  ", "\t"), "utf-8"),
        (PLAIN.replace(" ", "\N{NO-BREAK SPACE}"), "utf-8"),
        ("Complaints:\n- late: café was late\n- lost\n", "utf-8"),
        ("complaints:\n  late: [café was late]\ncomplaints: lost", "utf-8"),
    ],
)
def test_other_ways_to_write_it_give_the_same_themes(tmp_path, content, encoding):
    expected = [Theme("complaints", "late", ["café was late"]), Theme("complaints", "lost", [])]
    assert read(tmp_path, content, encoding).themes == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "    - note: lost\n", "line 5: a plain text belongs here.*quotes"),
        (PLAIN + "  damaged\n  rude:\n", "line 5: .*with a colon"),
        (PLAIN + "    my bag\n    my box\n", "line 5: these lines run together"),
        ("complaints:\n  late\n  lost\n", "line 2: these lines run together"),
        (PLAIN + "damaged:\n", "line 5: 'damaged' is no section.*Indent"),
        ("complains:\n  late:\n", "Did you mean complaints"),
        (PLAIN + "  n/a:\n", "line 5: 'n/a' reads as a blank cell"),
        ("format_version: 2\n" + PLAIN, "line 1: .*Upgrade"),
        ("format_version:\n" + PLAIN, "line 1: format_version is not a whole number"),
        ("complaints:\n", "has no theme"),
        ("late, lost", "is no themes file"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f"themes.yaml.*{message}"):
        read(tmp_path, content)
