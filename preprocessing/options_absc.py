"""The options of transformers' text-classification pipeline and of its tokenizers, as they apply here."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from torch import Tensor

from .batches_absc import padded_length
from .errors_absc import InputError, excerpt, nearest_key
from .languages_absc import FOREIGN_LANGUAGE
from .spans_absc import is_whole_number

Activation = Callable[[Tensor], Tensor]
Processor = TypeVar("Processor")

MIN_LENGTH = 12
FUNCTIONS: dict[str, Activation] = {
    "softmax": lambda logits: logits.softmax(-1),
    "sigmoid": lambda logits: logits.sigmoid(),
    "none": lambda logits: logits,
}
# Whether a long text may be cut. The aspect never is.
TRUNCATIONS = {
    None: True,
    True: True,
    "only_first": True,
    "longest_first": True,
    False: False,
    "do_not_truncate": False,
}
NAMES = ("top_k", "function_to_apply", "max_length", "truncation", "padding", "check_language")
CALL_KEYWORDS = ("aspects", "topics", "text_pair", "batch_size", "errors")
TOO_LONG = "the text is longer than the model takes, and truncation is off. Drop that option for a window of the text."


def may_truncate(truncation: object) -> bool:
    truncation = getattr(truncation, "value", truncation)
    if not isinstance(truncation, bool | str | None) or truncation not in TRUNCATIONS:
        raise InputError(f"truncation={excerpt(truncation)} is not valid: only the text is cut. Use True or False.")
    return TRUNCATIONS[truncation]


def check_length(max_length: Any) -> int:
    if not is_whole_number(max_length) or max_length < MIN_LENGTH:
        raise InputError(f"max_length={excerpt(max_length)} leaves no room for words. Use {MIN_LENGTH} or more.")
    return max_length


def with_length(processor: Processor, max_length: int | None) -> Processor:
    """The processor, or a copy with another limit that shares its tokenizer and its parser."""
    if max_length is None:
        return processor
    shorter: Any = copy.copy(processor)
    shorter.max_length = check_length(max_length)
    return shorter


def choose_function(name: object, config: Any) -> Activation:
    """By default it goes by the model's `problem_type`."""
    key = str(getattr(name, "value", name)).lower()
    if name is None or key == "default":
        is_independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
        key = "none" if config.problem_type == "regression" else "sigmoid" if is_independent else "softmax"
    if key not in FUNCTIONS:
        raise InputError(f"function_to_apply={excerpt(name)} is not valid. Use one of {', '.join(FUNCTIONS)}.")
    return FUNCTIONS[key]


class Options(NamedTuple):
    activate: Activation  # from logits to scores
    ranks: bool  # `top_k` was given, so a pair gets a list of labels and not the best alone
    top_k: int | None
    max_length: int | None
    truncates: bool
    checks_language: bool

    def best(self, scores: Mapping[str, float]) -> list[str]:
        return sorted(scores, key=scores.__getitem__, reverse=True)[: self.top_k]

    def shape_pair(self, result: Mapping[str, Any]) -> dict[str, Any] | list[dict[str, Any]]:
        """What a stock classifier gives. It also keeps whether a topic is mentioned, and a foreign language."""
        kept = {key: result[key] for key in ("mentioned", FOREIGN_LANGUAGE) if key in result}
        scores = result["scores"]
        ranked = [{"label": label, "score": scores[label], **kept} for label in self.best(scores)]
        return ranked if self.ranks else ranked[0]

    def shape_result(self, result: dict[str, Any]) -> dict[str, Any]:
        if self.top_k is None:
            return result
        best = self.best(result["scores"])
        return {**result, "scores": {label: score for label, score in result["scores"].items() if label in best}}


def read_options(given: Mapping[str, Any], config: Any) -> Options:
    if unknown := [name for name in given if name not in NAMES]:
        fix = "top_k=None gives every label" if unknown[0] == "return_all_scores" else f"It has {', '.join(NAMES)}"
        nearest = nearest_key(unknown[0], (*NAMES, *CALL_KEYWORDS))
        guess = f" Did you mean {nearest}?" if nearest not in (None, unknown[0]) else ""
        raise InputError(f"The pipeline has no option {unknown[0]}.{guess} {fix}.")
    top_k = given.get("top_k")
    if top_k is not None and not (is_whole_number(top_k) and top_k >= 1):
        raise InputError(f"top_k={excerpt(top_k)} is not valid. Use 1 or more, or None for every label.")
    padded_length(given.get("padding", False), 1)  # only checked, as no result depends on it
    max_length = given.get("max_length")
    if max_length is not None:
        max_length = min(check_length(max_length), getattr(config, "max_pieces", None) or max_length)
    activate = choose_function(given.get("function_to_apply"), config)
    truncates = may_truncate(given.get("truncation"))
    return Options(activate, "top_k" in given, top_k, max_length, truncates, bool(given.get("check_language", True)))
