"""`absc topics`: clusters the aspects and opinions that were found, as a draft of a terms file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from absc.reporting.mentions import Mention, read_predictions
from absc.reporting.phrases import JUDGEMENTS, complete_negations
from absc.reporting.tally import find_class
from absc.reporting.topics import ReportTopic, count_spellings, gather, make_namer
from absc.utils.outputs import OutputFile
from absc_preprocessing.document_absc import MAX_TOPIC_CHARACTERS
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Terms, spelling_key

MOST_TERMS = 3_000
ENOUGH_TERMS = 200
TERMS_A_TOPIC = 20
MOST_DISTANCE = 0.5  # the mean cosine distance between the terms of two clusters that are joined
TERMS_AT_ONCE = 128
PLAIN_TERM = re.compile(r"\w[\w '\u2019&/+.-]*")  # which has none of the signs that a terms file gives a meaning
HEADER = """\
# A draft of topics. A line has a topic's name, a colon, and its terms. Rename, move and delete them as you see fit.
# `absc report --terms_file` counts each aspect under the topic of a term in it, or else of a term in its opinion.
# So delete a vague topic, such as the product itself, and its mentions count under what is said of it.
"""


def embed(terms: Sequence[str], encoder: str) -> Any:
    """The mean of each term's last states, as a sentence encoder is trained to give it."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    from absc.models.loading import loading

    with loading(encoder):
        tokenizer = AutoTokenizer.from_pretrained(encoder)
        model = AutoModel.from_pretrained(encoder, trust_remote_code=False).eval()
    means = []
    with torch.inference_mode():
        for first in range(0, len(terms), TERMS_AT_ONCE):
            some = list(terms[first : first + TERMS_AT_ONCE])
            batch = tokenizer(some, padding=True, truncation=True, max_length=32, return_tensors="pt")
            mask = batch["attention_mask"][..., None]
            means.append((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(means).float().numpy()


def is_plain(term: str) -> bool:
    return len(term) <= MAX_TOPIC_CHARACTERS and PLAIN_TERM.fullmatch(term) is not None


def list_candidates(mentions: Sequence[Mention], negative: str) -> list[ReportTopic]:
    """The aspects, and the opinions that have none or that complain. Among many, those that occur once are noise."""
    complaints = [
        Mention(mention.review, mention.label, phrase, 0, len(phrase), implicit=True)
        for mention in mentions
        if mention.label == negative and not mention.implicit
        for phrase in mention.opinions
    ]
    topics = [topic for topic in gather([*mentions, *complaints]) if is_plain(topic.name)]
    recurring = [topic for topic in topics if len(topic.mentions) > 1]
    return (recurring if len(recurring) >= ENOUGH_TERMS else topics)[:MOST_TERMS]


def cluster(topics: Sequence[ReportTopic], encoder: str) -> list[list[ReportTopic]]:
    """Without the opinions that only judge. Each cluster keeps the order of its members."""
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.metrics.pairwise import cosine_distances

    vectors = embed([*(topic.name.lower() for topic in topics), *JUDGEMENTS], encoder)
    distances = cosine_distances(vectors[: len(topics)], vectors[len(topics) :]).min(1)
    kept = [index for index, topic in enumerate(topics) if not (topic.implicit and distances[index] < MOST_DISTANCE)]
    numbers = [0] * len(kept)
    if len(kept) > 1:
        clustering = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=MOST_DISTANCE)
        numbers = clustering.fit_predict(vectors[kept])
    clusters: dict[int, list[ReportTopic]] = {}
    for index, number in zip(kept, numbers, strict=True):
        clusters.setdefault(number, []).append(topics[index])
    return list(clusters.values())


def list_terms(clusters: Sequence[Sequence[ReportTopic]]) -> list[list[str]]:
    """Each cluster's terms, less those that an earlier one of them finds. None stands twice in the file."""
    written = {spelling_key(members[0].name) for members in clusters}
    lines = []
    for members in clusters:
        terms = [members[0].name]
        spellings = [count_spellings(topic.mentions) for topic in members if not topic.implicit]
        for term in filter(is_plain, chain((topic.name for topic in members), *spellings)):
            is_new = len(terms) < TERMS_A_TOPIC and spelling_key(term) not in written
            if is_new and not Terms((known, known) for known in terms).find(term):
                written.add(spelling_key(term))
                terms.append(term)
        lines.append(terms)
    return lines


def draft_topics(
    source: str, output: Path, most: int, encoder: str, overwrite: bool, encoding: str | None = None
) -> tuple[int, float]:
    """Write the draft. Returns the number of its topics, and their share of the mentions."""
    if output.suffix.lower() not in (".txt", ""):
        raise InputError(f"--output_file {output} is no plain text file. End it in .txt.")
    target = OutputFile(output, overwrite)
    target.check([source])
    found = read_predictions(source, encoding=encoding)
    mentions = [complete_negations(mention)._replace(topic=None) for mention in found.mentions if not mention.is_asked]
    negative = find_class(found.classes, "negative")
    candidates = list_candidates(mentions, negative)
    if not (clusters := candidates and cluster(candidates, encoder)):
        raise InputError(f"{source} has no aspect words to cluster. Predict again, without --topic and --topics_file.")

    def weight(members: Sequence[ReportTopic]) -> int:
        return sum(1 + (mention.label == negative) for topic in members for mention in topic.mentions)

    lines = list_terms(sorted(clusters, key=weight, reverse=True)[:most])
    counts = Counter(map(make_namer(Terms((term, terms[0]) for terms in lines for term in terms)), mentions))
    content = HEADER
    for name, *others in lines:
        content += f"\n# Mentions: {counts[name]:,}\n{name}{': ' if others else ''}{', '.join(others)}\n"
    target.write(content)
    return len(lines), 1 - counts[None] / len(mentions)
