"""The pipeline: texts and aspects in, labels out."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple

import torch
from transformers import Pipeline

from .batches_absc import check_outputs, plan_batches
from .documents_absc import describe_opinion
from .errors_absc import InputError, ModelError, excerpt, located
from .finding_absc import Found, find_noun_phrases
from .lanes_absc import run_in_lanes
from .languages_absc import FOREIGN_LANGUAGE, check_languages
from .layouts_absc import Encoded, Query
from .options_absc import TOO_LONG, Options, read_options, with_length
from .parsing_absc import Parser
from .queries_absc import encode_queries, has_tree, read_texts
from .reading_absc import ASPECTS_AT_ONCE, Answers, Reader, Task, in_parts
from .requests_absc import (
    PAIR_OR_SEVERAL,
    Defaults,
    is_pair,
    is_table,
    list_rows,
    number_chunks,
    read_defaults,
    read_requests,
    take_chunks,
    with_pairs,
)
from .spans_absc import describe_aspect
from .splitting_absc import PHRASE_PARSERS
from .topics_absc import NO_TOPICS, FoundTopic, check_topics

Request = str | Mapping[str, Any]
Prediction = dict[str, Any]

BATCH_SIZE = 32
CHARACTERS_IN_A_STEP = 25_000  # that are parsed together
ROWS_AT_ONCE = 1024  # whose features are in memory together


class Call(NamedTuple):
    """What holds for every request of one call."""

    batch_size: int
    defaults: Defaults
    options: Options
    processor: Any  # with the call's `max_length`
    before_step: Callable[[], None]


class SizedResults(Iterator[Any]):
    """The results for a data set, with the length that a progress bar asks for."""

    def __init__(self, results: Iterator[Any], length: int) -> None:
        self.results = results
        self.length = length

    def __next__(self) -> Any:
        return next(self.results)

    def __len__(self) -> int:
        return self.length


def check_tokenizer(tokenizer: Any, model: Any, processor: Any) -> None:
    """A script for a stock model may name the checkpoint's tokenizer, which the processor has already."""
    if isinstance(tokenizer, str | os.PathLike):
        is_own = os.fspath(tokenizer) == model.config.name_or_path
    else:
        is_own = tokenizer is None or tokenizer.get_vocab() == processor.tokenizer.get_vocab()
    if not is_own:
        raise InputError("The tokenizer is not the checkpoint's own, which its processor holds. Leave it out.")


def move_model(model: Any, device: str | int | torch.device | None) -> None:
    """Once `torch.distributed` is initialised, `Pipeline` keeps the model's device, whichever was asked for."""
    if device is None or not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return
    if not isinstance(device, int) or (device >= 0 and torch.accelerator.is_available()):  # a number means a GPU
        model.to(device)


class AbscPipeline(Pipeline):
    """Gives the sentiment of each aspect that is asked for or, for a text alone, of each that it finds.

    >>> pipe = transformers.pipeline(model=checkpoint, trust_remote_code=True)
    >>> pipe({"text": "Sharp screen, mushy keys.", "aspects": ["screen", "keys"]})
    [{"aspect": "screen", "start": 6, "end": 12, "label": "positive", "score": ..., "scores": {...},
      "windowed": False}, ...]

    >>> pipe("Sharp screen, mushy keys.", text_pair="keys")  # as a stock sentence-pair classifier is asked
    [{"label": "negative", "score": ...}]

    With an opinions head, a result also has its `opinions`, and one with no aspect word is a result of its own that is
    `implicit`. With a topics head, a request may name `topics`, and gets a result for each.

    A list of requests, or a DataFrame of them, gives a list of such lists. Any other iterable, such as a generator,
    gives an iterator.
    """

    _load_processor = True
    _load_tokenizer = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __init__(self, model: Any, processor: Any, **kwargs: Any) -> None:
        self._check_processor(model.config, processor)
        check_tokenizer(kwargs.pop("tokenizer", None), model, processor)
        device_map = getattr(model, "hf_device_map", None)
        if device_map is None:
            if kwargs.get("device") is None and torch.backends.mps.is_available():
                kwargs["device"] = model.device  # MPS keeps a graph for each shape of batch, so it must be asked for
            move_model(model, kwargs.get("device"))
            super().__init__(model=model.eval(), processor=processor, **kwargs)
            return
        # `Pipeline` would take "disk" for a device, or under a launcher the "meta" of an offloaded weight.
        device = next((device for device in device_map.values() if device != "disk"), "cpu")
        model.hf_device_map = {"": device}
        try:
            super().__init__(model=model.eval(), processor=processor, **kwargs)
        finally:
            model.hf_device_map = device_map
        self.device = torch.device(device)

    @property
    def _lanes(self) -> int:
        """The chunks of texts that run at once. An export asks for more, so that its encoder never waits for Python."""
        return getattr(self.model, "lanes", 1)

    @property
    def _phrase_parser(self) -> Callable[[], Parser] | None:
        return PHRASE_PARSERS.get(getattr(self.processor.parser, "language", ""))

    def _check_processor(self, config: Any, processor: Any) -> None:
        if processor.layout != config.layout or config.relations not in (None, processor.relations):
            raise InputError(
                f"The processor ({processor.layout!r} layout) was not made for this model ({config.layout!r} layout): "
                "their layouts or relations differ. Load both from the same checkpoint."
            )
        if getattr(config, "uses_tree", False) and not has_tree(processor):
            raise InputError("The model reads the dependency tree, and the processor has no parser. Give it one.")

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        """The options that the pipeline is built with hold for every call."""
        for name in ("local_files_only", "framework", "trust_remote_code"):  # which concern only the loading
            options.pop(name, None)
        if options.pop("cache_dir", None):
            warnings.warn("transformers has passed over cache_dir. Give it in model_kwargs.", stacklevel=1)
        read_options(options, self.model.config)
        return {}, {}, options

    def __call__(
        self,
        inputs: Request | Iterable[Request],
        *,
        batch_size: int | None = None,
        aspects: str | Sequence[str] | None = None,
        topics: str | Sequence[str] | None = None,
        text_pair: str | Sequence[str] | None = None,
        errors: str = "raise",
        num_workers: int | None = None,
        before_step: Callable[[], None] = lambda: None,
        **options: Any,
    ) -> Any:
        """Answer one request, or many.

        Args:
            inputs: Texts, or requests such as `{"text": ..., "aspects": [...]}`.
            batch_size: The aspects in a batch, or the texts while finding them.
            aspects: For the requests that name none. Each text of a list is asked about those that it has.
            topics: For the requests that name none.
            text_pair: An aspect, or one for each text. The results then have a stock classifier's shape.
            errors: With `"return"`, a bad text gives `{"error": message}` in the place of its results.
            num_workers: More than 0 gets a warning, as the texts are prepared in this process.
            before_step: Is called before each step of the work, such as a batch, and may raise to stop the call.
            options: The stock pipeline's `top_k`, `function_to_apply`, `max_length`, `truncation` and `padding`, and
                `check_language`.
        """
        if batch_size is None:
            batch_size = BATCH_SIZE if self._batch_size is None else self._batch_size
        if batch_size < 1:
            raise InputError(f"batch_size={batch_size} is not valid. Use 1 or more.")
        if errors not in ("raise", "return"):
            raise InputError(f"errors={excerpt(errors)} is not valid. Use 'raise' or 'return'.")
        if text_pair is not None and (aspects is not None or topics is not None):
            raise InputError(PAIR_OR_SEVERAL)
        if num_workers or self._num_workers:
            warnings.warn("num_workers has no effect: the texts are prepared in this process.", stacklevel=2)
        if is_table(inputs):
            inputs = list_rows(inputs)
        is_many = isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
        is_single = isinstance(inputs, Mapping | str) or not is_many
        defaults = read_defaults(aspects, topics, is_single)._replace(takes_topics=self._has("topics"))
        chosen = read_options(self._postprocess_params | options, self.model.config)
        call = Call(batch_size, defaults, chosen, with_length(self.processor, chosen.max_length), before_step)

        requests: Iterable[Any] = [inputs] if is_single else inputs
        results = self._stream(requests if text_pair is None else with_pairs(requests, text_pair), call, errors)
        if isinstance(inputs, list | tuple):
            return list(results)
        if not is_single:
            return SizedResults(results, len(inputs)) if isinstance(inputs, Sized) else results
        result = next(results)
        # As the stock pipeline has it, where a `top_k` of the call itself makes a list already.
        is_wrapped = isinstance(inputs, str) and text_pair is not None and "top_k" not in options
        return [result] if is_wrapped and "error" not in result else result

    def _stream(self, requests: Iterable[Any], call: Call, errors: str) -> Iterator[Any]:
        predict = self._predict_or_blame if errors == "return" else self._predict
        for results in run_in_lanes(partial(predict, call=call), number_chunks(requests, self._lanes), self._lanes):
            yield from results

    def _predict_or_blame(self, requests: Sequence[Any], first: int, call: Call) -> list[Any]:
        """Halves the list until a text that is refused stands alone."""
        try:
            return self._predict(requests, first, call)
        except ModelError:
            raise
        except InputError as error:
            if len(requests) == 1:
                return [{"error": error.cause}]
        half = len(requests) // 2
        before = self._predict_or_blame(requests[:half], first, call)
        return before + self._predict_or_blame(requests[half:], first + half, call)

    def _predict(self, requests: Sequence[Any], first: int, call: Call) -> list[Any]:
        answers = self._answer(read_requests(requests, first, call.defaults), first, call)
        foreign: Sequence[str | None] = [None] * len(requests)
        if call.options.checks_language:
            foreign = check_languages([request["text"] for request in requests], self.processor)
        predictions: list[Any] = []
        for number, results in enumerate(self._describe(answers, call), first):
            if not call.options.truncates and any(result["windowed"] for result in results):
                raise InputError(TOO_LONG, text_index=number)
            if language := foreign[number - first]:
                results = [{**result, FOREIGN_LANGUAGE: language} for result in results]
            if is_pair(requests[number - first]):
                predictions.append(call.options.shape_pair(results[0]))
            else:
                predictions.append([call.options.shape_result(result) for result in results])
        return predictions

    def _describe(self, answers: Sequence[Answers], call: Call) -> Iterator[list[Prediction]]:
        """Each request's results, once the aspects that have no scores yet are classified."""
        unscored = [found.query for some in answers for found in some.aspects if found.probabilities is None]
        scored = self._classify(unscored, call)
        for aspects, topics in answers:
            results = []
            for found in aspects:
                if found.probabilities is None:
                    windowed, probabilities = next(scored)
                    found = found._replace(probabilities=probabilities, windowed=windowed)
                results.append(self._describe_aspect(found))
            yield results + [self._describe_topic(topic) for topic in topics]

    def _classify(self, queries: Sequence[Query], call: Call) -> Iterator[tuple[bool, list[float]]]:
        """Yield for each aspect whether its text was cut to a window, and its class probabilities."""
        for some in in_parts(queries, ROWS_AT_ONCE):
            rows: list[Encoded] = []
            for part in in_parts(some, ASPECTS_AT_ONCE):
                call.before_step()
                rows += self._encode(part, call.processor)
            yield from zip([row.windowed for row in rows], self._score(rows, call), strict=True)

    def preprocess(self, requests: Sequence[Any], first: int = 0) -> list[Any]:
        """Each text with its parse, and the mentions of the aspects that were asked for."""
        requests = read_requests(requests, first)
        texts, aspects, parses = ([request.get(key) for request in requests] for key in ("text", "aspects", "parse"))
        return read_texts(self.processor, texts, [[] if given is None else given for given in aspects], parses, first)

    def _encode(self, queries: Sequence[Query], processor: Any) -> list[Encoded]:
        return encode_queries(processor, queries)

    def _has(self, head: str) -> bool:
        return getattr(self.model.config, head, False)

    def _make_task(self, request: Mapping[str, Any], number: int, text: Query, mentions: list[Any]) -> Task:
        """A request that names neither aspects nor topics asks for its aspects to be found."""
        topics = request.get("topics")
        if topics is not None and not self._has("topics"):
            raise ModelError(NO_TOPICS)
        with located(number):
            if topics is not None:
                return Task(text, mentions, check_topics(topics))
            if request.get("aspects") is not None:
                return Task(text, mentions)
        return Task(text, None)

    def _answer(self, requests: Sequence[Any], first: int, call: Call) -> list[Answers]:
        """All that the heads give for each request. Aspects with no probabilities yet are left to `_score`."""
        answers, for_reader, for_parser = {}, {}, {}
        parsed: list[Any] = []
        for part in take_chunks(requests, characters=CHARACTERS_IN_A_STEP):
            call.before_step()
            parsed += self.preprocess(part, first + len(parsed))
        for number, (text, mentions) in enumerate(parsed, first):
            task = self._make_task(requests[number - first], number, text, mentions)
            answers[number] = Answers([Found(text._replace(spans=spans)) for spans in mentions])
            if task.aspects is None and not self._has("tagger"):
                for_parser[number] = text
            elif task.aspects is None or task.topics or (task.aspects and self._has("opinions")):
                for_reader[number] = task
        if for_reader:
            reader = Reader(self.model, call.processor, self.device, call.options.activate, call.before_step)
            answers |= reader(for_reader, call.batch_size)
        if for_parser:
            supplied = {number for number in for_parser if requests[number - first].get("parse") is not None}
            parses = [text.parse for text in for_parser.values()]
            if self._phrase_parser is not None:
                parses = self._phrase_parser()(text.text for text in for_parser.values())
            phrases = find_noun_phrases(for_parser, supplied, parses)
            answers |= {number: Answers(found) for number, found in phrases.items()}
        return list(answers.values())

    def _score(self, rows: Sequence[Encoded], call: Call) -> list[list[float]]:
        """Each row's class probabilities, in the rows' order."""
        scores: dict[int, list[float]] = {}
        for indices in plan_batches([row.features for row in rows], call.batch_size):
            call.before_step()
            logits = self.forward(self.processor.collate([rows[index].features for index in indices]))
            scores.update(zip(indices, call.options.activate(check_outputs(logits).float()).tolist(), strict=True))
        return [scores[index] for index in range(len(rows))]

    def _forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.model(**batch, return_dict=True).logits

    def _describe_label(self, probabilities: Sequence[float]) -> Prediction:
        names = self.model.config.id2label
        scores = {names[index]: value for index, value in enumerate(probabilities)}
        label = max(scores, key=scores.__getitem__)
        return {"label": label, "score": scores[label], "scores": scores}

    def postprocess(self, query: Query, windowed: bool, probabilities: list[float]) -> Prediction:
        return {**describe_aspect(query.text, query.spans), **self._describe_label(probabilities), "windowed": windowed}

    def _describe_aspect(self, found: Found) -> Prediction:
        assert found.probabilities is not None
        result = self.postprocess(found.query, found.windowed, found.probabilities)
        if not self._has("opinions"):
            return result
        opinions = []
        for span, probabilities in found.opinions:
            verdict = self._describe_label(probabilities)
            opinions.append(
                {**describe_opinion(found.query.text, span), "label": verdict["label"], "score": verdict["score"]}
            )
        return {**result, "implicit": found.implicit, "opinions": opinions}

    def _describe_topic(self, topic: FoundTopic) -> Prediction:
        result = self.postprocess(topic.passage, topic.windowed, topic.verdict.probabilities)
        return {"topic": topic.name, "mentioned": topic.verdict.presence, **result}

    def push_to_hub(self, *args: Any, private: bool | None = True, **kwargs: Any) -> Any:
        """Upload as transformers does, but a new repo is private unless `private` is False."""
        return super().push_to_hub(*args, private=private, **kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)


# transformers takes these lines for imports. After a failed download it fetches only the missing files that this module
# names itself, so without them every later load would fail too.
INDIRECT_IMPORTS = """
import .conllu_absc
import .opinions_absc
import .pieces_absc
import .plugins_absc
import .scraped_absc
import .tags_absc
import .targets_absc
import .terms_absc
import .text_absc
import .trees_absc
import .verdicts_absc
import .windows_absc
"""
