"""Other people's sentence-pair classifiers, behind the pipeline's own requests and results."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from absc.data.parsers import default_parser
from absc.data.readers.labels import SPELLINGS
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.features_absc import AspectRow, read_special_tokens
from absc_preprocessing.languages_absc import ANY_LANGUAGE
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import DEFAULT_LENGTH
from absc_preprocessing.text_absc import Span
from modeling_sir_absc.backbone_sir_absc import longest_input, without_load_report

UNNAMED = re.compile(r"(LABEL_)?\d+", re.IGNORECASE)


@dataclass
class PairProcessor:
    """Gives the tokenizer the text and the aspect as they stand, as the stock pipeline does."""

    tokenizer: Any
    max_length: int
    layout = "pair"
    languages = (ANY_LANGUAGE,)

    def window(self, text: str, aspect: Span) -> str:
        """Return as much of the text around the aspect as fits beside it."""
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        subwords = self.tokenizer(text, **options)["offset_mapping"]
        repeated = self.tokenizer(text[slice(*aspect)], **options)["offset_mapping"]
        room = self.max_length - self.tokenizer.num_special_tokens_to_add(pair=True) - len(repeated)
        if room <= len(repeated):
            raise InputError(
                f"the aspect {excerpt(text[slice(*aspect)])} does not fit in the {self.max_length} subwords that the "
                "model takes. Choose a shorter span."
            )
        if len(subwords) <= room:
            return text
        before = sum(end <= aspect[0] for _, end in subwords)
        first = min(max(before - (room - len(repeated)) // 2, 0), len(subwords) - room)
        return text[subwords[first][0] : subwords[first + room - 1][1]]

    def aspect_row(self, text: str, spans: Sequence[Span]) -> AspectRow:
        window = self.window(text, spans[0])
        pair = self.tokenizer(window, text[slice(*spans[0])], verbose=False)
        # A window may split into more subwords by itself. `truncation` would change the tokenizer for every thread.
        end = max((column + 1 for column, side in enumerate(pair.sequence_ids()) if side == 0), default=0)
        kept = end - max(len(pair["input_ids"]) - self.max_length, 0)
        features = {name: values[:kept] + values[end:] for name, values in pair.items()}
        return AspectRow(features, window != text, range(0))

    def parse_documents(
        self, documents: Sequence[Document], first: int = 0, with_phrases: bool = False
    ) -> list[Document]:
        return list(documents)

    def feature_builders(self, documents: Sequence[Document]) -> list[Any]:
        return [SimpleNamespace(aspect_row=partial(self.aspect_row, document.text)) for document in documents]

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


def name_classes(source: str, labels: Sequence[str], given: Mapping[str, str]) -> list[str]:
    """Return a model's labels under our names: `POSITIVE` and `Pos` are positive. `given` is `--model_labels`."""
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
    """Load a stock classifier with its labels mapped to ours. Its repo's own code is never run."""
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
    read_special_tokens(tokenizer)  # which refuses one that is missing
    max_length = min(tokenizer.model_max_length, longest_input(config.to_dict()) or DEFAULT_LENGTH)
    return model, PairProcessor(tokenizer, max_length)
