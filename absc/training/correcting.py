"""Builds the data of a run that corrects a checkpoint, and compares the model before and after."""

import logging
import random
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from absc.data import named_sets
from absc.data.joining import ORDER_SEED
from absc.data.mixing import Source
from absc.data.readers import ReadOptions, read_file
from absc.data.readers.checked import read_other_texts
from absc.data.readers.examples import label_of, list_examples
from absc.data.readers.inputs import NO_COLUMN
from absc.data.run_data import RunData
from absc.data.splits import loose_key
from absc.evaluation.corrections import count_followed
from absc.models.heads import TAGGER_HEAD, heads_of
from absc.models.loading import load_for_run
from absc.training.config import TrainConfig
from absc.training.own_answers import add_topics, fill_in, find_aspects, without_rejected
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline

logger = logging.getLogger(__name__)

REPEATS = 4  # of each correction in an epoch
OTHER_TEXTS = 1_000
WATCHED_SHARE = 0.25  # of the other texts, which are not trained on
FEWEST_OTHER_TEXTS = 20
SAMPLE = "sample"  # the named set, which --other_texts may name in place of a file
ONE_SIDED = 0.8  # the share of one label
MOST_CHANGE = 0.1  # in the number of aspects found, and in a label's share of them
ADVICE = "Check more rows, with those that the model gets right, or give your own reviews in --other_texts."


def read_own_texts(config: TrainConfig) -> list[Document]:
    if config.other_texts is None:
        return read_other_texts(str(config.train_file))
    reading = config.reading
    options = ReadOptions(reading.text_column, NO_COLUMN, encoding=reading.encoding, skip_bad_rows=True)
    return read_file(config.other_texts, options, needs_aspects=False).documents


def choose_other_texts(config: TrainConfig, data: RunData) -> tuple[list[Document], list[Document]]:
    """Return two lists of unlabelled texts: one for measuring drift, and one for limiting forgetting.

    The user's own texts come first, and the sample makes up the number.
    """
    labelled = {loose_key(example.text) for name in data.splits for example in data.examples(name)}

    def draw(documents: Sequence[Document]) -> list[Document]:
        free = [document for document in documents if loose_key(document.text) not in labelled]
        return random.Random(ORDER_SEED).sample(free, min(len(free), OTHER_TEXTS))

    is_sample_asked = config.other_texts == SAMPLE
    own = [] if is_sample_asked else draw(read_own_texts(config))
    if len(own) < FEWEST_OTHER_TEXTS and not is_sample_asked:
        if config.other_texts is not None:
            raise InputError(
                f"{config.other_texts} has {len(own)} texts beside the labelled ones. "
                f"Give --other_texts a file with at least {FEWEST_OTHER_TEXTS}, or drop the flag."
            )
        own = []
        refuse_one_sided(data)
    texts = (own + draw(named_sets.read_split(SAMPLE, "train").documents))[:OTHER_TEXTS]
    logger.info("Other texts: %d of your own, and %d of the sample", len(own), len(texts) - len(own))
    cut = round(WATCHED_SHARE * len(own or texts))
    return texts[:cut], texts[cut:]


def refuse_one_sided(data: RunData) -> None:
    """Refuse corrections that mostly have one label, in a run without texts of the user's own.

    The sample neither prevents nor reveals a drift on the user's texts, because the model can tell the two apart.
    """
    labels = Counter(map(label_of, data.splits["train"]))
    for label, count in labels.most_common(1):
        if count > ONE_SIDED * labels.total():
            raise InputError(
                f"{count / labels.total():.0%} of the corrections are {label}, so the model may learn to call all such "
                f"texts {label}. Give a file of your own reviews in --other_texts, on which it keeps its answers. "
                f"If you have none, --other_texts {SAMPLE} takes the package's sample, which holds it less well."
            )


@dataclass
class Correction:
    """Holds what is needed to compare the corrected model with the one that the run started from.

    Args:
        held_out: The corrections that it does not learn from.
        watched: The other texts that it does not learn from.
        before: The `measure` of the model that it starts from.
    """

    held_out: list[Document]
    watched: list[Document]
    before: dict[str, Any]

    def compare(self, pipe: AbscPipeline) -> dict[str, Any]:
        """Log and return the figures before and after, with a warning for each that got worse."""
        after = measure(pipe, self.held_out, self.watched)
        logger.info("Before and after the corrections")
        if self.held_out:
            shown = self.before["right"], after["right"], after["held_out"]
            logger.info("  Held-out corrections that the model gets right: %d -> %d of %d", *shown)
        logger.info(
            "  Aspects in %d other texts: %d -> %d", len(self.watched), self.before["aspects"], after["aspects"]
        )
        for label, share in after["shares"].items():
            logger.info("  Of those, %s: %.0f%% -> %.0f%%", label, 100 * self.before["shares"][label], 100 * share)
        harms = list_harms(self.before, after, TAGGER_HEAD in heads_of(pipe.model.config))
        if not harms:
            gain = "It got better on held-out corrections" if after["right"] > self.before["right"] else "No gain shows"
            logger.info("%s, and no harm shows in other texts", gain)
        for harm in harms:
            warnings.warn(f"The model may have got worse: {harm}. {ADVICE}", stacklevel=1)
        return {"other_texts": len(self.watched), "before": self.before, "after": after, "warnings": harms}


def measure(pipe: AbscPipeline, held_out: Sequence[Document], watched: Sequence[Document]) -> dict[str, Any]:
    right, total = count_followed(pipe, held_out)
    labels = []
    for answer in find_aspects(pipe, watched):
        labels += [aspect.label for aspect in answer.aspects]
        labels += [opinion.label for opinion in answer.opinions if not opinion.aspects]
    shares = {name: labels.count(name) / max(len(labels), 1) for name in pipe.model.config.id2label.values()}
    return {"held_out": total, "right": right, "aspects": len(labels), "shares": shares}


def list_harms(before: Mapping[str, Any], after: Mapping[str, Any], finds_aspects: bool) -> list[str]:
    harms = []
    if after["right"] < before["right"]:
        harms.append(f"it gets {after['right']} held-out corrections right, and got {before['right']}")
    if finds_aspects and abs(after["aspects"] - before["aspects"]) > MOST_CHANGE * before["aspects"]:
        harms.append(f"it finds {after['aspects']} aspects in other texts, and found {before['aspects']}")
    label = max(before["shares"], key=lambda name: after["shares"][name] - before["shares"][name])
    if after["shares"][label] - before["shares"][label] > MOST_CHANGE:
        shares = f"{after['shares'][label]:.0%} of the aspects in other texts {label}"
        harms.append(f"it calls {shares}, and did so for {before['shares'][label]:.0%}")
    return harms


def add_own_answers(
    config: TrainConfig, data: RunData, watched: list[Document], kept: list[Document]
) -> tuple[RunData, Correction]:
    """Return the data with the checkpoint's own predictions for the `kept` texts mixed in.

    It predicts on the CPU, so that every process of a run gets the same rows.
    """
    pipe = load_for_run(str(config.backbone), config, device="cpu")
    held_out = data.documents("validation")
    correction = Correction(held_out, watched, measure(pipe, held_out, watched))

    corrections = data.documents("train")
    answers = [answer for answer in find_aspects(pipe, kept) if answer.aspects or answer.complete]
    fitting = without_rejected(answers, corrections)
    if len(fitting) < len(answers):
        logger.info(
            "%d other texts are left out, as the model finds rejected words in them", len(answers) - len(fitting)
        )
    answers = add_topics(pipe, fitting, corrections)
    if TAGGER_HEAD in heads_of(pipe.model.config):
        corrections = list(map(fill_in, corrections, find_aspects(pipe, corrections)))
    train = data.splits["train"] * REPEATS + list_examples(answers)
    sources = [Source(corrections, REPEATS), Source(answers)]
    return replace(data, splits=data.splits | {"train": train}, sources=sources), correction
