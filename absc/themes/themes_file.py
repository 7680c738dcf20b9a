"""Reads and writes `themes.yaml`, in which a user edits the themes."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike, fspath
from textwrap import indent
from typing import NamedTuple

import yaml

from absc.data.readers import Input
from absc.data.readers.inputs import SAVE_AS_UTF8
from absc.reporting.cells import is_missing, visible_words
from absc.themes.passages import KINDS
from absc.themes.wording import PRODUCT_NOUNS
from absc_preprocessing.errors_absc import InputError, excerpt

FORMAT_VERSION = 1
DROPPED = "(none)"
SECTIONS = ("format_version", "product_words", "common_words", *KINDS)
HEADER = f"""\
# A passage of a review counts under the theme whose examples it is most like, or under none.
# Edit this file, and give it to `absc analyze --themes_file`.
#   Rename a theme   Change its name.
#   Merge themes     Give them the same name.
#   Drop a theme     Name it {DROPPED}. If you delete it, similar themes take some of its passages.
#   Add a theme      Add a line such as `lost luggage:`. A few examples under it find more than the name alone.
# product_words name the product as a whole, and are ignored. common_words count for less than other words.
"""
SHAPE = (
    "Write a theme's name with a colon, and under it each example after a dash. Put quotes around a text with a colon."
)


class Theme(NamedTuple):
    kind: str  # one of KINDS
    name: str
    examples: list[str]  # without any, the name is the example


class ThemeSet(NamedTuple):
    """All that decides a passage's theme."""

    themes: list[Theme]
    product_words: list[str]
    common_words: list[str]


def format_themes(themes: ThemeSet) -> str:
    """Return the content of a themes file."""

    def dump(value: object, is_inline: bool | None = False) -> str:
        return yaml.safe_dump(value, allow_unicode=True, default_flow_style=is_inline, sort_keys=False, width=10_000)

    words = {"product_words": themes.product_words, "common_words": themes.common_words}
    content = HEADER + dump({"format_version": FORMAT_VERSION, **words}, None)
    for kind in KINDS:
        content += f"\n{kind}:\n"
        for theme in themes.themes:
            if theme.kind == kind:
                content += indent(dump({theme.name: theme.examples}), "  ").replace("\n  - ", "\n    - ")
    return content


@dataclass
class ThemesReader:
    """Reads YAML's nodes, which keep their lines, a repeated name, and `no` or `1.10` as text."""

    file: Input

    def error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self.file.name}, line {node.start_mark.line + 1}: {message}")

    def text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, f"a plain text belongs here. {SHAPE}")
        return visible_words(node.value)

    def texts(self, node: yaml.Node) -> list[str]:
        if isinstance(node, yaml.ScalarNode) and node.start_mark.line != node.end_mark.line:
            raise self.error(node, f"these lines run together. {SHAPE}")
        return list(filter(None, map(self.text, node.value if isinstance(node, yaml.SequenceNode) else [node])))

    def entries(self, node: yaml.Node) -> Iterator[tuple[yaml.Node, list[str]]]:
        """Yield each theme's name and examples. The themes of a section may also be a list."""
        if isinstance(node, yaml.MappingNode):
            yield from ((name, self.texts(examples)) for name, examples in node.value)
        elif isinstance(node, yaml.SequenceNode):
            for entry in node.value:
                if isinstance(entry, yaml.SequenceNode) or (isinstance(entry, yaml.MappingNode) and entry.value[1:]):
                    raise self.error(entry, f"this is not one theme. {SHAPE}")
                yield from self.entries(entry)
        elif self.texts(node):
            yield node, []

    def themes(self, kind: str, section: yaml.Node) -> Iterator[Theme]:
        for node, examples in self.entries(section):
            name = self.text(node)
            if name.casefold() == DROPPED:
                name = DROPPED
            elif is_missing(name):
                raise self.error(node, f"{name!r} reads as a blank cell. Rename the theme, or drop it with {DROPPED}.")
            yield Theme(kind, name, examples)

    def compose(self) -> yaml.MappingNode:
        try:
            root = yaml.compose(self.file.content().expandtabs(2).replace("\N{NO-BREAK SPACE}", " "), yaml.BaseLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
            place = f"{self.file.name}, line {mark.line + 1}" if mark else self.file.name
            cause = getattr(error, "problem", None) or str(error).splitlines()[0]
            raise InputError(f"{place}: {cause}. {SHAPE} Indent it as its neighbours are.") from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{self.file.name} is no themes file. Start from the themes.yaml of `absc analyze`.")
        return root

    def read(self) -> ThemeSet:
        themes: list[Theme] = []
        words = {"product_words": list(PRODUCT_NOUNS), "common_words": []}
        for key, value in self.compose().value:
            section = self.text(key).casefold()
            if section in KINDS:
                themes += self.themes(section, value)
            elif section in words:
                words[section] = [word.strip() for text in self.texts(value) for word in text.split(",")]
            elif section != "format_version":
                closest = get_close_matches(section, SECTIONS, 1)
                fix = f"Did you mean {closest[0]}?" if closest else f"Indent a theme under one of {', '.join(KINDS)}."
                raise self.error(key, f"{excerpt(self.text(key))} is no section of a themes file. {fix}")
            elif not self.text(value).isdecimal():
                raise self.error(key, f"format_version is not a whole number. Set it to {FORMAT_VERSION}.")
            elif self.text(value) != str(FORMAT_VERSION):
                raise self.error(value, f"this release reads format_version {FORMAT_VERSION}. Upgrade syntax-absc.")
        if not themes:
            raise InputError(f"{self.file.name} has no theme. Add one under complaints, or drop --themes_file.")
        return ThemeSet(themes, **words)


def read_themes(path: str | PathLike[str]) -> ThemeSet:
    """Read a themes file. `--encoding` is the reviews' encoding, so it does not apply here."""
    return ThemesReader(Input(fspath(path), encoding_advice=SAVE_AS_UTF8)).read()
