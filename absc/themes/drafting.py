"""`absc topics`: writes the themes of a file of predictions as a draft of a terms file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from absc.reporting.mentions import read_predictions
from absc.reporting.phrases import complete_negations
from absc.reporting.topics import make_namer
from absc.themes.assigning import match_passages
from absc.themes.embedding import SentenceEncoder
from absc.themes.finding import find_themes
from absc.themes.naming import STANCES, list_phrases
from absc.themes.passages import COMPLAINTS, Passage, read_passages
from absc.themes.wording import find_product_words, gist_of, with_endings
from absc.utils.outputs import OutputFile
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Terms, spelling_key

TERM_WORDS = 2  # the most
TERMS_PER_TOPIC = 12
OWN_SHARE = 0.6  # of a term's passages, which must be in its topic
PLAIN_TERM = re.compile(r"\w[\w ']{2,60}")  # which has none of the signs that a terms file gives a meaning
HEADER = """\
# A draft of topics. A line has a topic's name, a colon, and its terms. Rename, move and delete them as you see fit.
# `absc report --terms_file` counts each aspect under the topic of a term in it, or else of a term in its opinion.
"""


def list_terms(passages: Sequence[Passage], names: Sequence[str | None], ignored: Collection[str]) -> list[list[str]]:
    """Return each theme's own phrases, the most common first, but for those that an earlier one finds."""
    everywhere: Counter[str] = Counter()
    by_theme: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for passage, name in dict.fromkeys(zip(passages, names, strict=True)):
        phrases = sorted(set(list_phrases(passage.text, TERM_WORDS, ignored)))
        everywhere.update(phrases)
        by_theme[name].update(phrases)
    written: set[str] = set()
    lines = []
    for name, _ in Counter(filter(None, names)).most_common():
        terms: list[str] = []
        for term, count in sorted(by_theme[name].items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0])):
            is_own = (
                count >= OWN_SHARE * everywhere[term]
                and gist_of(term, ignored) == term
                and not STANCES.issuperset(term.split())
            )
            if len(terms) == TERMS_PER_TOPIC or (count == 1 and terms):
                break
            is_new = spelling_key(term) not in written and not Terms((known, known) for known in terms).find(term)
            if is_own and is_new and PLAIN_TERM.fullmatch(term):
                written.add(spelling_key(term))
                terms.append(term)
        lines.append(terms)
    return list(filter(None, lines))


def draft_topics(
    source: str, output: Path, most: int, encoder_name: str, overwrite: bool, encoding: str | None = None
) -> tuple[int, float]:
    """Write the draft, and return the number of its topics and their share of the mentions."""
    if output.suffix.lower() not in (".txt", ""):
        raise InputError(f"--output_file {output} is no plain text file. End it in .txt.")
    target = OutputFile(output, overwrite)
    target.check([source])
    found = read_predictions(source, encoding=encoding)
    mentions = [complete_negations(mention)._replace(topic=None) for mention in found.mentions if not mention.is_asked]
    if not mentions:
        raise InputError(f"{source} has no aspect words to cluster. Predict again, without --topic and --topics_file.")
    product_words = find_product_words(mentions)
    # A topic has both complaints and praise, so all the passages are clustered as one kind.
    passages = [passage._replace(kind=COMPLAINTS) for passage in read_passages(mentions, found.classes, product_words)]
    encoder = SentenceEncoder(encoder_name)
    names = match_passages(passages, find_themes(passages, product_words, encoder), encoder)
    if not (lines := list_terms(passages, names, with_endings(product_words))[:most]):
        raise InputError(
            f"{source}: no two reviews speak of the same thing, so there is no topic. Predict more reviews."
        )
    counts = Counter(map(make_namer(Terms((term, terms[0]) for terms in lines for term in terms)), mentions))
    content = HEADER
    for name, *others in lines:
        content += f"\n# Mentions: {counts[name]:,}\n{name}{': ' if others else ''}{', '.join(others)}\n"
    target.write(content)
    return len(lines), 1 - counts[None] / len(mentions)
