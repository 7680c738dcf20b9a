"""The parse of a text: its words, the distances and paths in its tree, BIO tags over its words, and CoNLL-U."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from .errors_absc import InputError, excerpt
from .text_absc import LINE_BREAK, UNSPACED, Span, compose, restore_brackets

NO_PATH = "none"
SELF_PATH = "self"
ROOT_LINK = "sentence"  # the relation between a sentence's head and the dummy root
MAX_NAMED_HOPS = 2
MAX_COUNTED_HOPS = 11
LINKING_VERBS = frozenset(("is", "are", "was", "were"))
# A line that ends in one of these is unfinished, as in hard-wrapped text.
LEADING_ON = LINKING_VERBS | {":", "a", "an", "the", "not", "n't", "n\u2019t", "never", "very", "really"}


class Parse(NamedTuple):
    """Holds a text's words and their dependency tree. Every list has an entry for each word. Whitespace is no word.

    Attributes:
        words: The words, as the parser split them.
        starts: The offset of each word's first character in the caller's text.
        ends: The offset after its last character.
        heads: The index of each word's head, or -1 for the head of a sentence.
        relations: Each word's relation to its head, such as `nsubj`.
        tags: Each word's part of speech. spaCy's English pipelines give Penn Treebank tags, such as `JJ` or `NNS`.
        sentences: The number of each word's sentence.
        phrases: The noun phrases, as BIO tags. It is empty if the parser knows of none.
    """

    words: list[str]
    starts: list[int]
    ends: list[int]
    heads: list[int]
    relations: list[str]
    tags: list[str]
    sentences: list[int]
    phrases: Sequence[int] = ()

    def covering(self, span: Span) -> range:
        """Return the words that overlap a span. One with only markup or emoji gets the word before, or the first."""
        first, stop = bisect_right(self.ends, span[0]), bisect_left(self.starts, span[1])
        return range(first, stop) if first < stop else range(max(stop - 1, 0), max(stop, 1))

    def covering_all(self, spans: Iterable[Span]) -> list[int]:
        return sorted({word for span in spans for word in self.covering(span)})


NO_PARSE = Parse([], [], [], [], [], [], [])


def find_line_ends(text: str, parse: Parse) -> set[int]:
    """Return the words after which a line break parts two statements."""
    firsts = {bisect_left(parse.starts, found.start()) for found in LINE_BREAK.finditer(text)}
    return {
        word - 1
        for word in firsts
        if 0 < word < len(parse.words)
        and parse.words[word - 1] not in LEADING_ON
        and parse.words[word] not in LINKING_VERBS
    }


def walk_tree(heads: Sequence[int], relations: Sequence[str], aspect: Sequence[int]) -> tuple[list[int], list[str]]:
    """Return each word's number of hops from the nearest aspect word, and the path that leads to it.

    A step is `<relation` up to a head or `>relation` down to a dependent, and names the dependent's relation. A path
    is `self`, one or two steps, or the bare distance beyond that. The heads of sentences hang from a dummy root.
    """
    root = len(heads)
    steps: list[list[tuple[int, str]]] = [[] for _ in range(root + 1)]
    for word, (head, relation) in enumerate(zip(heads, relations, strict=True)):
        if head < 0:
            head, relation = root, ROOT_LINK
        steps[word].append((head, f"<{relation}"))
        steps[head].append((word, f">{relation}"))

    hops, paths = [-1] * (root + 1), [NO_PATH] * (root + 1)
    for word in aspect:
        hops[word], paths[word] = 0, SELF_PATH
    queue = deque(aspect)
    while queue:
        word = queue.popleft()
        for neighbour, step in steps[word]:
            if hops[neighbour] < 0:
                hops[neighbour] = distance = hops[word] + 1
                if distance > MAX_NAMED_HOPS:
                    paths[neighbour] = str(min(distance, MAX_COUNTED_HOPS))
                else:
                    paths[neighbour] = step if distance == 1 else f"{paths[word]} {step}"
                queue.append(neighbour)
    return hops[:root], paths[:root]


def walk_part(parse: Parse, aspect: Sequence[int], wanted: range) -> tuple[list[int], list[str]]:
    """Run `walk_tree` for the wanted words alone. A path between two words leads only through the words above them."""
    if len(wanted) == len(parse.heads):
        return walk_tree(parse.heads, parse.relations, aspect)
    kept: set[int] = set()
    for word in (*wanted, *aspect):
        while word >= 0 and word not in kept:
            kept.add(word)
            word = parse.heads[word]
    numbers = {word: number for number, word in enumerate(sorted(kept))}
    heads = [numbers.get(parse.heads[word], -1) for word in numbers]
    hops, paths = walk_tree(heads, [parse.relations[word] for word in numbers], [numbers[word] for word in aspect])
    return [hops[numbers[word]] for word in wanted], [paths[numbers[word]] for word in wanted]


def named_paths(parse: Parse, aspect: Sequence[int]) -> set[str]:
    """Return every path of up to two steps from the aspect. Its own sentences and one on each side have them all."""
    start = bisect_left(parse.sentences, parse.sentences[aspect[0]] - 1)
    stop = bisect_right(parse.sentences, parse.sentences[aspect[-1]] + 1)
    return set(walk_part(parse, aspect, range(start, stop))[1])


def surface_offsets(length: int, aspect: Sequence[int]) -> list[int]:
    """Return each word's offset from the nearest of the sorted aspect words: negative before it, positive on a tie."""
    first, last = aspect[0], aspect[-1]
    if first >= 0 and last < length and last - first + 1 == len(aspect):  # one run of words, as most aspects are
        return [*range(-first, 0), *[0] * len(aspect), *range(1, length - last)]
    offsets = []
    for word in range(length):
        after = bisect_left(aspect, word)
        offsets.append(min((word - anchor for anchor in aspect[max(after - 1, 0) : after + 1]), key=abs))
    return offsets


def path_vocabulary(relations: Iterable[str], seen: Iterable[str] = ()) -> list[str]:
    """Return every path of one step or none, every bare distance, and the two-step paths in `seen`. Id 0 is none."""
    counted = [str(hops) for hops in range(MAX_NAMED_HOPS + 1, MAX_COUNTED_HOPS + 1)]
    single = [direction + relation for relation in sorted({*relations, ROOT_LINK}) for direction in "<>"]
    return list(dict.fromkeys([NO_PATH, SELF_PATH, *counted, *single, *sorted(set(seen))]))


def path_id(path: str, ids: dict[str, int]) -> int:
    """An unseen path falls back to its last step."""
    return ids[path] if path in ids else ids.get(path.rpartition(" ")[2], 0)


# BIO tags, which encode the spans of aspects or opinions as a tag for each word.

OTHER, INSIDE, BEGIN = 0, 1, 2  # where spans overlap, the higher tag wins
LONGEST_FOUND = 200  # characters. More are a pasted address or a key held down


def tag_words(parse: Parse, spans: Iterable[Span]) -> list[int]:
    tags = [OTHER] * len(parse.words)
    for span in spans:
        for rank, word in enumerate(parse.covering(span)):
            tags[word] = max(tags[word], INSIDE if rank else BEGIN)
    return tags


def choose_tag(probabilities: Sequence[float]) -> int:
    """Whether the word is in an aspect is settled first, so that doubt about where one begins cannot lose it."""
    if probabilities[INSIDE] + probabilities[BEGIN] <= probabilities[OTHER]:
        return OTHER
    return BEGIN if probabilities[BEGIN] > probabilities[INSIDE] else INSIDE


def is_wording(words: Sequence[str]) -> bool:
    """Signs and emoji alone name nothing."""
    characters = "".join(words)
    return len(characters) <= LONGEST_FOUND and any(map(str.isalnum, characters))


def runs_on(parse: Parse, word: int) -> bool:
    """Return whether the word and the one before are letters of an unspaced script that no parser has split.

    A model that learned from spaced languages would begin an aspect at each of them.
    """
    pair = parse.words[word - 1 : word + 1]
    is_touching = parse.ends[word - 1] == parse.starts[word]
    return is_touching and not parse.relations[word] and all(UNSPACED.fullmatch(one) and one.isalpha() for one in pair)


def read_spans(parse: Parse, tags: Mapping[int, int], line_ends: Container[int] = ()) -> list[Span]:
    """Decode the tags of the words that are in a span. An inside tag with no span before it in its line begins one."""
    runs: list[slice] = []
    for word, tag in sorted(tags.items()):
        if word - 1 in tags and word - 1 not in line_ends and (tag == INSIDE or runs_on(parse, word)):
            runs[-1] = slice(runs[-1].start, word + 1)
        else:
            runs.append(slice(word, word + 1))
    spans = ((parse.starts[run.start], parse.ends[run.stop - 1]) for run in runs if is_wording(parse.words[run]))
    return list(dict.fromkeys(spans))


def noun_phrases(parse: Parse) -> list[Span]:
    return read_spans(parse, {word: tag for word, tag in enumerate(parse.phrases) if tag != OTHER})


# Parses that another parser made, as CoNLL-U.

QUOTES = {"``": '"\u201c', "''": '"\u201d', "`": "'\u2018", "'": "\u2019"}  # as the Penn Treebank rewrites them


def check_heads(heads: Sequence[object]) -> list[int]:
    """Turn heads that count from 1, with 0 for a root, into word indices. They must form trees."""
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
    """Return the columns of each token line, by sentence."""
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
        """Return the next character that is not whitespace, or "" at the end."""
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
    """Read a text's parse from CoNLL-U. The tag is XPOS, or UPOS where there is none."""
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
