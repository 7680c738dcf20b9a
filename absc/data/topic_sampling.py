"""Samples the topics that each training text is paired with.

A model would learn a few dozen fixed names as classes, and would not generalise to a new name. So the names vary: those
of the named sets are often replaced by synonyms, and aspect terms also serve as topic names.
"""

import json
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from absc.data.free_topics import FreeTopicSampler
from absc.data.mixing import Source
from absc_preprocessing.document_absc import ASPECTS, MAX_TOPIC_CHARACTERS, OPINIONS, TOPICS, Document, Topic
from absc_preprocessing.text_absc import Span
from absc_preprocessing.trees_absc import Parse

OTHER_NAMES: dict[str, list[str]] = json.loads(Path(__file__).with_name("topic_names.json").read_bytes())
ABSENT_TOPICS = 4  # for each text
RENAMED_SHARE = 0.4
TERM_SHARE = 0.5  # of the texts with a labelled aspect, which are asked about its term and about another text's


def list_terms(documents: Sequence[Document]) -> list[str]:
    """Return the lowercased term of every aspect, keeping repeats."""
    terms = (document.text[slice(*aspect.spans[0])].lower() for document in documents for aspect in document.aspects)
    return [term for term in terms if len(term) <= MAX_TOPIC_CHARACTERS]


def sentence_around(parse: Parse, span: Span) -> Span:
    numbers = {parse.sentences[word] for word in parse.covering(span)}
    words = [word for word, number in enumerate(parse.sentences) if number in numbers]
    return parse.starts[words[0]], parse.ends[words[-1]]


class TopicSampler:
    """Samples positive and negative topics for the texts of one source, given all the `sources` of a run."""

    def __init__(self, source: Source, sources: Sequence[Source], generator: random.Random) -> None:
        self.generator = generator
        self.counts = Counter(topic.name.casefold() for document in source.documents for topic in document.topics)
        self.other_names = {
            name: [other for other in OTHER_NAMES.get(name, ()) if source.is_named and other not in self.counts]
            for name in self.counts
        }
        # A text may well mention such a topic without its word: "food" in "Great pizza."
        self.broad_names = {topic.name.casefold() for s in sources for doc in s.documents for topic in doc.topics}
        self.broad_names.update(*(OTHER_NAMES.get(name, ()) for name in list(self.broad_names)))
        self.own_terms = list_terms(source.documents)
        self.all_terms = sorted({term for other in sources for term in list_terms(other.documents)})
        has_free_names = any(opinion.topics for document in source.documents for opinion in document.opinions)
        everything = (document for other in sources for document in other.documents)
        self.free_topics = FreeTopicSampler(everything, generator) if has_free_names else None

    def __call__(self, document: Document) -> Document:
        """Return the parsed document with its topics replaced by the sampled ones."""
        if self.free_topics is not None and OPINIONS in document.complete:
            return document._replace(topics=tuple(self.free_topics(document)))
        topics = [self.rename(topic) for topic in (*document.topics, *self.draw_absent(document))]
        if self.generator.random() < TERM_SHARE:
            topics += self.draw_terms(document)
        return document._replace(topics=tuple(topics))

    def draw_absent(self, document: Document) -> list[Topic]:
        """Sample negative topics. Common ones are drawn more often, so that a name alone does not reveal the target."""
        if TOPICS not in document.complete:
            return []
        listed = {topic.name.casefold() for topic in document.topics}
        names = [name for name in self.counts if name not in listed]
        names.sort(key=lambda name: self.generator.expovariate(self.counts[name] ** 0.5))
        return [Topic(name, mentioned=False) for name in names[:ABSENT_TOPICS]]

    def rename(self, topic: Topic) -> Topic:
        others = self.other_names[topic.name.casefold()]
        if others and self.generator.random() < RENAMED_SHARE:
            return topic._replace(name=self.generator.choice(others))
        return topic

    def draw_terms(self, document: Document) -> list[Topic]:
        """Sample one of the text's aspect terms as a positive topic, and a term that the text lacks as a negative.

        Both apply only to the sentence that contains the aspect.
        """
        labelled = [aspect for aspect in document.aspects if aspect.label is not None]
        if not labelled:
            return []
        aspect = self.generator.choice(labelled)
        passage = sentence_around(document.parse, aspect.spans[0])
        own = list_terms([document._replace(aspects=(aspect,))])
        topics = [Topic(term, aspect.label, passage=passage) for term in own]
        if ASPECTS in document.complete and self.own_terms:
            other = self.generator.choice(self.generator.choice([self.own_terms, self.all_terms]))
            text = document.text.lower()
            if other not in self.broad_names and not any(word.removesuffix("s") in text for word in other.split()):
                topics.append(Topic(other, mentioned=False, passage=passage))
        return topics
