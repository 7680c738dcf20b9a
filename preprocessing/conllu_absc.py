"""Parses that another parser made, as CoNLL-U."""

import re
from collections.abc import Sequence

from .errors_absc import InputError, excerpt
from .text_absc import Span, compose, restore_brackets
from .trees_absc import Parse

QUOTES = {"``": '"\u201c', "''": '"\u201d', "`": "'\u2018", "'": "\u2019"}  # as the Penn Treebank rewrites them


def check_heads(heads: Sequence[object]) -> list[int]:
    """From heads that count from 1, with 0 for a root, to word indices. They must form trees."""
    for word, head in enumerate(heads, 1):
        if isinstance(head, bool) or not str(head).isdecimal() or int(str(head)) > len(heads):
            raise InputError(f"word {word} has the head {excerpt(head)}. Use 1 to {len(heads)}, or 0 for the root.")
    indices = [int(str(head)) - 1 for head in heads]
    rooted = {-1}
    for word in range(len(indices)):
        path: set[int] = set()
        while word not in rooted:
            if word in path:
                raise InputError(f"the heads of word {word + 1} run in a circle. Give a tree, with 0 for the root.")
            path.add(word)
            word = indices[word]
        rooted |= path
    return indices


def split_sentences(conllu: str) -> list[list[list[str]]]:
    """The columns of each token line, by sentence."""
    sentences: list[list[list[str]]] = [[]]
    for number, line in enumerate(re.split(r"\r\n?|\n", conllu), 1):
        if not line.strip():
            sentences.append([])
        elif not line.lstrip().startswith("#"):
            columns = [column.strip() for column in line.split("\t")] if "\t" in line else line.split()
            if len(columns) < 8 or not re.fullmatch(r"\d+([-.]\d+)?", columns[0]) or not columns[1]:
                raise InputError(
                    f"line {number} of the parse is {excerpt(line)}. "
                    "Give CoNLL-U columns: ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD and DEPREL."
                )
            if "." not in columns[0]:  # an empty node belongs to the enhanced graph only
                sentences[-1].append(columns)
    return [sentence for sentence in sentences if sentence]


class Aligner:
    """Finds the parse's tokens in the text, one after the other."""

    def __init__(self, text: str) -> None:
        self.composed, self.position = compose(text), 0

    def skip_space(self) -> str:
        """The next character that is not whitespace, or "" at the end."""
        while self.composed.text[self.position : self.position + 1].isspace():
            self.position += 1
        return self.composed.text[self.position : self.position + 1]

    def take(self, form: str) -> Span:
        self.skip_space()
        start, text = self.position, self.composed.text
        for spelling in (compose(form).text, restore_brackets(form), *QUOTES.get(form, "")):
            if text.startswith(spelling, start):
                self.position += len(spelling)
                return self.composed.origin(start, self.position)
        raise InputError(
            f"the parse has {excerpt(form)} where the text has {excerpt(text[start : start + 20])}. "
            "Give the parse of this very text."
        )


def read_conllu(text: str, conllu: object) -> Parse:
    """The tag is XPOS, or UPOS where there is none."""
    if not isinstance(conllu, str):
        raise InputError(f"the parse is {excerpt(conllu)}. Give a CoNLL-U string.")
    parse, aligner = Parse([], [], [], [], [], [], []), Aligner(text)
    for number, rows in enumerate(split_sentences(conllu)):
        words = [row for row in rows if "-" not in row[0]]
        if [row[0] for row in words] != [str(index) for index in range(1, len(words) + 1)]:
            raise InputError(
                f"the IDs of sentence {number + 1} do not count from 1. Put a blank line between sentences."
            )
        spans: list[Span] = []
        for row in rows:
            first, _, last = row[0].partition("-")
            if not int(first) <= int(last or first) <= len(words):
                raise InputError(f"the token {row[0]} covers words that sentence {number + 1} lacks. Correct its IDs.")
            if int(first) > len(spans):
                parts = [word[1] for word in words[int(first) - 1 : int(last or first)]]
                # "don't" is spelled by its words, but the words "de" and "el" both stand at all of "del".
                spelled = "".join(parts) == row[1]
                spans += [aligner.take(part) for part in parts] if spelled else [aligner.take(row[1])] * len(parts)
        before = len(parse.words)
        parse.heads.extend(head if head < 0 else before + head for head in check_heads([row[6] for row in words]))
        parse.words.extend(restore_brackets(compose(row[1]).text) for row in words)
        parse.starts.extend(start for start, _ in spans)
        parse.ends.extend(end for _, end in spans)
        parse.relations.extend(row[7] for row in words)
        parse.tags.extend(row[3] if row[4] == "_" else row[4] for row in words)
        parse.sentences.extend([number] * len(words))
    if aligner.skip_space():
        rest = excerpt(aligner.composed.text[aligner.position :])
        raise InputError(f"the parse ends before the text's {rest}. Give the parse of the whole text.")
    return parse
