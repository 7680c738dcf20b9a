"""Draws the parsed documents that a model trains on in one epoch."""

import random
from collections.abc import Sequence

from absc.data.features import with_parses
from absc.data.joining import ORDER_SEED, join_at_random
from absc.data.mixing import Source, draw_documents
from absc.data.topic_sampling import TopicSampler
from absc_preprocessing.document_absc import Document
from absc_preprocessing.parsing_absc import Parser


def draw_epoch(
    sources: Sequence[Source],
    parser: Parser,
    with_topics: bool,
    join: int = 1,
    num_proc: int | None = None,
    with_tags: bool = True,
) -> list[Document]:
    """Draw each source as often as its weight says, and with `join` as often again in joined reviews."""
    generator = random.Random(ORDER_SEED)
    epoch = []
    for source in sources:
        parsed = source._replace(documents=with_parses(source.documents, parser, num_proc, with_tags))
        add_topics = TopicSampler(source, sources, generator) if with_topics else None
        for count in dict.fromkeys([1, join]):
            drawn = draw_documents(parsed, generator)
            drawn = list(map(add_topics, drawn)) if add_topics else drawn
            epoch += drawn if count == 1 else join_at_random(drawn, count, generator)
    return epoch
