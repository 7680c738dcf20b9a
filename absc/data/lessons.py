"""The documents that a model with heads goes through in one epoch."""

import random
from collections.abc import Sequence

from absc.data.features import parse_examples
from absc.data.joining import ORDER_SEED, join_documents, join_parses
from absc.data.mixing import Source, draw_documents
from absc.data.questions import Questioner
from absc_preprocessing.documents_absc import Document
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.trees_absc import Parse

Parsed = tuple[Document, Parse]


def join_at_random(documents: Sequence[Parsed], count: int, generator: random.Random) -> list[Parsed]:
    """Reviews of up to `count` documents each. Only those that mark the same layers completely are joined."""
    alike: dict[frozenset[str], list[Parsed]] = {}
    for document, parse in generator.sample(documents, len(documents)):
        alike.setdefault(document.complete, []).append((document, parse))
    joined = []
    for members in alike.values():
        for first in range(0, len(members) - 1, count):
            parts, parses = zip(*members[first : first + count], strict=True)
            joined.append((join_documents(parts), join_parses(parts, parses)))
    return joined


def draw_epoch(
    sources: Sequence[Source], parser: Parser, with_topics: bool, join: int = 1, num_proc: int | None = None
) -> list[Parsed]:
    """Each source as often as its weight says, and with `join` as often again in joined reviews."""
    generator = random.Random(ORDER_SEED)
    epoch = []
    for source in sources:
        keys = [(document.text, document.parse) for document in source.documents]
        parses = dict(zip(keys, parse_examples(source.documents, parser, num_proc), strict=True))
        ask = Questioner(source, sources, generator) if with_topics else None
        for count in dict.fromkeys([1, join]):
            drawn = []
            for document in draw_documents(source, generator):
                parse = parses[document.text, document.parse]
                drawn.append((ask(document, parse) if ask else document, parse))
            epoch += drawn if count == 1 else join_at_random(drawn, count, generator)
    return epoch
