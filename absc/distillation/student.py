"""Builds the student, a one-pass model that has the teacher's heads and classes and uses no dependency tree."""

from typing import Any

from transformers import AutoTokenizer

from absc.data.parsers import BLANK, DEFAULT_LANGUAGE, load_parser
from absc.distillation.teacher import Teacher
from absc.models.building import fitting_processor, read_start
from absc.models.families import FAMILIES
from absc.models.heads import HEADS
from absc.models.loading import loading
from absc.models.pair_classifiers import PairPipeline
from absc.models.settings import read_settings
from absc.training.config import TrainConfig
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.processing_absc import AbscProcessor

# With g_token=cls it has [g], which then counts words.
SETTINGS = {"g_token": "none", "distance": "surface", "daa": "none", "vdc": "increasing"}


def keep_layers(model: Any, count: int) -> Any:
    """Return a model with only `count` of the encoder's layers, evenly spaced from the first to the last."""
    layers = model.base_model.encoder["layer"]
    if count > len(layers):
        raise InputError(f"--layers {count} is more than the backbone has. Use {len(layers)} or fewer.")
    model.config.num_hidden_layers = count
    step = (len(layers) - 1) / max(count - 1, 1)
    model.base_model.encoder["layer"] = type(layers)(layers[round(place * step)] for place in range(count))
    smaller = type(model)(model.config)  # whose radii follow the new depth
    smaller.load_state_dict(model.state_dict())
    return smaller


def build_student(config: TrainConfig, teacher: Teacher, layers: int | None) -> tuple[Any, AbscProcessor]:
    backbone = str(config.backbone)
    if read_start(backbone) is not None:
        raise InputError(f"--backbone {backbone} is a checkpoint. A student starts from a plain encoder.")
    settings = read_settings(str(config.model), config.config_overrides)
    if any(head.name in settings for head in HEADS):
        raise InputError("A student has its teacher's heads. Leave them out of --config_overrides.")
    is_stock = isinstance(teacher.pipe, PairPipeline)
    language = DEFAULT_LANGUAGE if is_stock else teacher.pipe.processor.parser.nlp.lang
    parser = load_parser(config.parser or f"{BLANK}{language}")
    if parser.has_tree:
        raise InputError(f"A student has no parser. Name only its language, as in --parser {BLANK}{parser.nlp.lang}.")
    fields = SETTINGS | settings | {head.name: True for head in teacher.heads}
    with loading(backbone):
        model_class = FAMILIES[str(config.model)].model_class
        if model_class.config_class(**fields).uses_tree:
            raise InputError("A student has no parser. Leave distance and daa out of --config_overrides.")
        model = model_class.from_backbone(backbone, **fields, id2label=dict(enumerate(teacher.classes)))
        tokenizer = AutoTokenizer.from_pretrained(backbone)
    if layers is not None:
        model = keep_layers(model, layers)
    return model, fitting_processor(model.config, tokenizer, parser, config.max_length)
