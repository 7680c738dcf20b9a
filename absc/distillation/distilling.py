"""Prepares a training run from a teacher and files of reviews."""

import hashlib
import json
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset, concatenate_datasets
from transformers import set_seed

from absc.data.epochs import draw_epoch
from absc.data.features import column_types, featurize
from absc.data.languages import TextSample, choose_languages, warn_before_predicting, warn_before_training
from absc.data.mixing import MixedSet, Source, check_mix, limit_heads, mix_sources, read_set, scored_keys
from absc.data.readers import ReadOptions, read_file
from absc.data.readers.inputs import NO_COLUMN
from absc.data.readers.labels import Labeller
from absc.data.run_data import RunData
from absc.data.splits import SPLIT_SEED, VALIDATION_SHARE, loose_key
from absc.distillation.agreement import compare
from absc.distillation.soft_targets import soft_rows, soften
from absc.distillation.student import build_student
from absc.distillation.teacher import Teacher
from absc.models.heads import TOPICS_HEAD
from absc.models.records import DATA_FACTS, read_record
from absc.training.config import TrainConfig
from absc.training.preparing import Origin, Prepared, sample_texts
from absc.utils.sources import source_name
from absc_preprocessing.document_absc import NO_TOPICS, Document, describe_document
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import AbscProcessor
from modeling_sir_absc.loss_sir_absc import SINGLE_LABEL

logger = logging.getLogger(__name__)

FEWEST_TEXTS = 10
MOST_HELD_OUT = 300


def read_reviews(config: TrainConfig, files: Sequence[str], sets: Sequence[MixedSet]) -> list[Document]:
    """Return the distinct texts of the files, except those in a validation or test split of the mix."""
    options = replace(config.reading, aspect_column=NO_COLUMN)
    texts = [text for file in files for text in read_file(file, options, needs_aspects=False, wants_layers=False).texts]
    distinct = {loose_key(text.text): Document(text.text, place=text.place) for text in reversed(texts)}
    scored = scored_keys(sets)
    kept = [document for key, document in reversed(distinct.items()) if key not in scored]
    counts = len(kept), len(texts) - len(distinct), len(distinct) - len(kept)
    logger.info("%d texts to use. Left out: %d repeats, and %d that a set of --mix is scored on", *counts)
    if len(kept) < FEWEST_TEXTS:
        raise InputError(f"There are {len(kept)} different texts. Give at least {FEWEST_TEXTS}, and better thousands.")
    return kept


def ask_teacher(teacher: Teacher, reviews: Sequence[Document], processor: AbscProcessor) -> Iterator[Dataset]:
    """Yield the student's training rows, a chunk of reviews at a time."""
    heads = [head.name for head in teacher.heads]
    remaining = iter(reviews)
    for answers in teacher.answer([review.text for review in reviews]):
        names = ([] if isinstance(answer, str) else [name for name, *_ in answer["topics"]] for answer in answers)
        chunk = processor.parse_documents([next(remaining).asking(topics=some) for some in names])
        rows = []
        for review, builder, answer in zip(chunk, processor.feature_builders(chunk), answers, strict=True):
            try:
                with located(review.place):
                    if isinstance(answer, str):
                        raise InputError(answer)
                    rows += soft_rows(builder, answer, heads) if heads or answer["aspects"] else []
            except InputError as error:
                logger.warning("Left out %s", error)
        if rows:
            yield Dataset.from_list(rows, column_types(processor, heads, is_soft=True))


def describe_teacher(name: str) -> dict[str, Any]:
    """Return the teacher's name and training data for the student's record, as that data's terms may apply."""
    record = read_record(Path(name))
    return {"teacher": source_name(name), "teacher_data": {fact: record[fact] for fact in DATA_FACTS if fact in record}}


@dataclass
class Distillation:
    """Prepares a student and its training rows. `absc distill` calls it in place of `absc train`'s `prepare`."""

    teacher_name: str
    load_teacher: Callable[[], AbscPipeline]
    files: Sequence[str]
    topics: Sequence[str]
    layers: int | None

    def __call__(self, config: TrainConfig, origin: Origin, seed: int, begun_format: int | None) -> Prepared:
        check_mix(config.mix or {}, config.mix_heads or {})
        teacher = Teacher(self.load_teacher(), self.topics)
        if self.topics and TOPICS_HEAD not in teacher.heads:
            raise InputError(NO_TOPICS)
        if teacher.pipe.model.config.problem_type not in (None, SINGLE_LABEL):
            raise InputError(f"{self.teacher_name} does not give one class for each aspect. Choose another teacher.")
        set_seed(seed)
        model, processor = build_student(config, teacher, self.layers)
        labeller = Labeller(teacher.classes, config.label_map)
        sets = [read_set(name, weight, labeller, ReadOptions()) for name, weight in (config.mix or {}).items()]
        sets = limit_heads(sets, config.mix_heads or {})
        reviews = read_reviews(config, self.files, sets)
        random.Random(SPLIT_SEED).shuffle(reviews)
        cut = min(round(VALIDATION_SHARE * len(reviews)), MOST_HELD_OUT)
        held_out, reviews = reviews[:cut], reviews[cut:]
        sources = mix_sources(sets, [review.text for review in held_out])
        data = RunData(teacher.classes, sources=[Source(reviews), *sources])

        warn_before_predicting(TextSample(review.text for review in reviews), teacher.pipe.processor)
        sample = sample_texts(data)
        warn_before_training(sample, processor.parser.nlp.lang, config.backbone)
        processor.languages = choose_languages(sample, processor.parser.nlp.lang, config.backbone)

        parts = list(ask_teacher(teacher, reviews, processor))
        if not parts:
            raise InputError("The teacher found no aspect in any text. Check --text_column, and the texts' language.")
        if epoch := draw_epoch(sources, processor.parser, TOPICS_HEAD in teacher.heads):
            labelled = featurize(epoch, processor, teacher.classes, [head.name for head in teacher.heads])
            softened = [row | soften(row, len(teacher.classes)) for row in labelled.to_list()]
            parts.append(Dataset.from_list(softened, parts[0].features))
        model.config.problem_type = SINGLE_LABEL  # which a batch of one-hot labels would not show

        identity = [teacher.digest, self.topics, self.layers, list(map(describe_document, data.training_documents()))]
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        facts = describe_teacher(self.teacher_name)
        report = partial(compare, teacher.pipe, held_out=held_out, topics=self.topics)
        rows = {"train": concatenate_datasets(parts)}
        return Prepared(model, processor, data, rows, digest, {"distillation": report}, facts)
