"""Other people's sentence-pair classifiers, behind the pipeline's own requests and results."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from absc.data.parsers import default_parser
from absc.data.readers.labels import SPELLINGS
from absc_preprocessing.errors_absc import InputError, excerpt, located
from absc_preprocessing.layouts_absc import Encoded, Query
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.pieces_absc import read_frame
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import DEFAULT_LENGTH
from absc_preprocessing.spans_absc import resolve_aspects
from absc_preprocessing.text_absc import Span, check_text
from absc_preprocessing.trees_absc import Parse
from modeling_sir_absc.backbone_sir_absc import longest_input, without_load_report

UNNAMED = re.compile(r"(LABEL_)?\d+", re.IGNORECASE)
NO_PARSE = Parse([], [], [], [], [], [], [])


@dataclass
class PairProcessor:
    """Gives the tokenizer the text and the aspect as they stand, as the stock pipeline does."""

    tokenizer: Any
    max_length: int

    def window(self, text: str, aspect: Span) -> str:
        """As much of the text around the aspect as fits beside it."""
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        pieces = self.tokenizer(text, **options)["offset_mapping"]
        repeated = self.tokenizer(text[slice(*aspect)], **options)["offset_mapping"]
        room = self.max_length - self.tokenizer.num_special_tokens_to_add(pair=True) - len(repeated)
        if room <= len(repeated):
            raise InputError(
                f"the aspect {excerpt(text[slice(*aspect)])} does not fit in the {self.max_length} pieces that the "
                "model takes. Choose a shorter span."
            )
        if len(pieces) <= room:
            return text
        before = sum(end <= aspect[0] for _, end in pieces)
        first = min(max(before - (room - len(repeated)) // 2, 0), len(pieces) - room)
        return text[pieces[first][0] : pieces[first + room - 1][1]]

    def encode(self, query: Query) -> Encoded:
        aspect = query.spans[0]
        text = self.window(query.text, aspect)
        pair = self.tokenizer(text, query.text[slice(*aspect)], verbose=False)
        # A window may split into more subwords by itself. `truncation` would change the tokenizer for every thread.
        end = max((column + 1 for column, side in enumerate(pair.sequence_ids()) if side == 0), default=0)
        kept = end - max(len(pair["input_ids"]) - self.max_length, 0)
        features = {name: values[:kept] + values[end:] for name, values in pair.items()}
        return Encoded(features, text != query.text, range(0))

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        return dict(self.tokenizer.pad(list(rows), return_tensors="pt"))

    def to_dict(self) -> dict[str, Any]:
        return {"max_length": self.max_length}


class PairPipeline(AbscPipeline):
    @property
    def _phrase_parser(self) -> Callable[[], Parser]:
        return default_parser

    def _check_processor(self, config: Any, processor: Any) -> None:
        """A stock config names no layout."""

    def preprocess(self, requests: Sequence[Any], first: int = 0) -> list[Any]:
        mentions = []
        for number, request in enumerate(requests, first):
            with located(number):
                aspects = request.get("aspects")
                mentions.append(resolve_aspects(check_text(request["text"]), [] if aspects is None else aspects))
        return [(Query(request["text"], NO_PARSE), spans) for request, spans in zip(requests, mentions, strict=True)]

    def _encode(self, queries: Sequence[Query], processor: Any) -> list[Encoded]:
        return list(map(processor.encode, queries))


def name_classes(source: str, labels: Sequence[str], given: Mapping[str, str]) -> list[str]:
    """A model's labels under our names: `POSITIVE` and `Pos` are positive. `given` is `--model_labels`."""
    if unknown := [label for label in given if label not in labels]:
        raise InputError(f"--model_labels: {source} has no label {excerpt(unknown[0])}. It has {', '.join(labels)}.")
    if unnamed := [label for label in labels if UNNAMED.fullmatch(label) and label not in given]:
        blanks = ",".join(f"{label}=..." for label in unnamed)
        raise InputError(
            f"The labels {', '.join(unnamed)} of {source} do not say what they mean. Look that up on its card, and "
            f"name each as negative, neutral or positive: --model_labels {blanks}"
        )
    classes = [given.get(label, label) for label in labels]
    classes = [SPELLINGS.get(name.casefold(), name) for name in classes]
    if len(set(classes)) < len(classes):
        raise InputError(f"The labels of {source} would be {', '.join(classes)}. Give each its own in --model_labels.")
    return classes


def load_classifier(
    source: str, model_labels: Mapping[str, str], options: Mapping[str, Any]
) -> tuple[Any, PairProcessor]:
    """A stock classifier with its labels mapped to ours. Its repo's own code is never run."""
    with without_load_report():
        model, report = AutoModelForSequenceClassification.from_pretrained(
            source, trust_remote_code=False, output_loading_info=True, **{"dtype": "float32", **options}
        )
    config = model.config
    if report["missing_keys"]:
        raise InputError(f"{source} lacks weights such as {min(report['missing_keys'])}. Give a trained classifier.")
    if config.num_labels < 2 or config.problem_type == "regression":
        raise InputError(f"{source} gives a score, and no class. Choose a classifier with two labels or more.")
    classes = name_classes(source, [label for _, label in sorted(config.id2label.items())], model_labels)
    config.id2label = dict(enumerate(classes))
    config.label2id = {name: index for index, name in enumerate(classes)}
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    read_frame(tokenizer)  # which refuses one that is missing
    max_length = min(tokenizer.model_max_length, longest_input(config.to_dict()) or DEFAULT_LENGTH)
    return model, PairProcessor(tokenizer, max_length)
