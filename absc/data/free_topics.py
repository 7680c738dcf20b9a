"""Draws the topic questions for texts whose opinions have topic names of the labeller's own choice.

Such a text is also about names that its labeller did not think of. So a name counts as absent only if it was judged to
be, or is unrelated to all of the sentence's own.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, permutations

from absc.data.readers.merging import overall_label
from absc_preprocessing.document_absc import Document, Topic
from absc_preprocessing.features_absc import sentence_cuts

PRESENT_NAMES = 4  # for each text, at most
ABSENT_NAMES = 4  # judged ones first, and one more drawn at random if all of those are judged
DESCRIBED_SHARE = 0.05  # of the questions, which get a few narrower names as their description
STEM_LETTERS = 5


def stems(name: str) -> set[str]:
    return {word[:STEM_LETTERS].removesuffix("s") for word in name.split() if len(word) > 2}


class FreeTopicSampler:
    """Draws the questions for a text, from the names of all the `documents` of a run."""

    def __init__(self, documents: Iterable[Document], generator: random.Random) -> None:
        self.generator = generator
        self.counts: Counter[str] = Counter()
        self.companions: defaultdict[str, set[str]] = defaultdict(set)  # the names that share an opinion with each
        for opinion in (opinion for document in documents for opinion in document.opinions):
            self.counts.update(opinion.topics)
            for name, other in permutations(opinion.topics, 2):
                self.companions[name].add(other)
        self.names = list(self.counts)
        # Common names are drawn more often, so that a name alone does not tell the answer.
        self.weights = list(accumulate(self.counts[name] ** 0.75 for name in self.names))

    def is_related(self, name: str, others: Iterable[str]) -> bool:
        return any(other in self.companions[name] or stems(name) & stems(other) for other in others)

    def sample(self, names: Sequence[str], most: int) -> list[str]:
        return self.generator.sample(names, min(len(names), most))

    def describe(self, name: str) -> str:
        if self.generator.random() >= DESCRIBED_SHARE:
            return ""
        narrower = sorted(other for other in self.companions[name] if 1 < self.counts[other] < self.counts[name])
        return ", ".join(self.sample(narrower, 3))

    def __call__(self, document: Document) -> list[Topic]:
        """Return some names that the parsed text is about and some that it is not, each asked of every sentence."""
        own = list(dict.fromkeys(name for opinion in document.opinions for name in opinion.topics))
        judged = self.sample([topic.name for topic in document.topics if not topic.mentioned], ABSENT_NAMES)
        drawn = self.generator.choices(self.names, cum_weights=self.weights, k=3 * ABSENT_NAMES)
        unrelated = [name for name in drawn if name not in own and not self.is_related(name, own)]
        absent = [*judged, *unrelated][: max(len(judged) + 1, ABSENT_NAMES)]
        descriptions = {name: self.describe(name) for name in (*self.sample(own, PRESENT_NAMES), *absent)}

        topics, parse = [], document.parse
        for first, stop in pairwise(sentence_cuts(parse.sentences)):
            passage = parse.starts[first], parse.ends[stop - 1]
            opinions = [o for o in document.opinions if o.span[0] < passage[1] and passage[0] < o.span[1]]
            here = {name for opinion in opinions for name in opinion.topics}
            for name, description in descriptions.items():
                if name in here:
                    label = overall_label([opinion.label for opinion in opinions if name in opinion.topics])
                    topics.append(Topic(name, label, passage=passage, description=description))
                elif name in absent or not self.is_related(name, here):
                    topics.append(Topic(name, mentioned=False, passage=passage, description=description))
        return topics
