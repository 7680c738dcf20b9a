"""Defines the pipeline, which takes texts and their aspects, and gives their labels."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, starmap
from typing import Any, Literal, NamedTuple, TypeVar, overload

import torch
from transformers import Pipeline

from .decoding_absc import PRAISE, Decoder, OnePassDecoder
from .document_absc import ASPECTS, NO_TOPICS, Document, check_count, describe_aspect, describe_opinion
from .errors_absc import InputError, ModelError, excerpt, located
from .features_absc import LAYOUTS
from .languages_absc import FOREIGN_LANGUAGE, check_languages
from .parsing_absc import PHRASE_PARSERS, Parser
from .requests_absc import (
    PAIR_OR_SEVERAL,
    TOO_LONG,
    Defaults,
    Options,
    is_pair,
    is_table,
    list_rows,
    number_chunks,
    read_defaults,
    read_options,
    request_to_document,
    take_chunks,
    with_length,
    with_pairs,
)
from .targets_absc import list_heads
from .text_absc import Span
from .topics_absc import TopicDecoder
from .trees_absc import Parse, noun_phrases

Request = str | Mapping[str, Any]
Prediction = dict[str, Any]
T = TypeVar("T")

BATCH_SIZE = 32
CHARACTERS_IN_A_STEP = 25_000  # that are parsed together
NO_TAGGER = (
    "This checkpoint has no tagging head, so spaCy's noun phrases stand in for the aspects, and many of them are none. "
    "Name the aspects, or train a one-pass model with the setting tagger=true."
)


class Call(NamedTuple):
    """Holds the settings for every request of one call."""

    decoder: Decoder
    options: Options
    defaults: Defaults = Defaults()


class SizedResults(Iterator[Any]):
    """Yields the results for a data set, and has the length that a progress bar asks for."""

    def __init__(self, results: Iterator[Any], length: int) -> None:
        self.results = results
        self.length = length

    def __next__(self) -> Any:
        return next(self.results)

    def __len__(self) -> int:
        return self.length


def run_in_threads(function: Callable[..., T], calls: Iterator[tuple[Any, ...]], count: int) -> Iterator[T]:
    """Yield the results of the calls in order. Unlike an executor's `map`, this reads only a little ahead."""
    first = list(islice(calls, count))
    if len(first) == 1:
        yield from starmap(function, chain(first, calls))
        return
    threads = ThreadPoolExecutor(count)
    try:
        running: deque[Future[T]] = deque()
        for arguments in chain(first, calls):
            running.append(threads.submit(function, *arguments))
            if len(running) > count:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        threads.shutdown(cancel_futures=True)


def isolate_errors(
    answer: Callable[[Sequence[Any], int], list[Any]], on_error: Callable[[str], Any], items: Sequence[Any], first: int
) -> list[Any]:
    """Answer the items. Halve the list until one that is refused stands alone, and put `on_error` in its place."""
    try:
        return answer(items, first)
    except ValueError as error:
        if type(error).__name__ != InputError.__name__:  # by name, as a processor of remote code has its own class
            raise
        if len(items) == 1:
            return [on_error(vars(error)["cause"])]
    half = len(items) // 2
    before = isolate_errors(answer, on_error, items[:half], first)
    return before + isolate_errors(answer, on_error, items[half:], first + half)


def check_tokenizer(tokenizer: Any, model: Any, processor: Any) -> None:
    """Accept only the checkpoint's own tokenizer, which a script for a stock model may pass."""
    if isinstance(tokenizer, str | os.PathLike):
        is_own = os.fspath(tokenizer) == model.config.name_or_path
    else:
        is_own = tokenizer is None or tokenizer.get_vocab() == processor.tokenizer.get_vocab()
    if not is_own:
        raise InputError("The tokenizer is not the checkpoint's own, which its processor holds. Leave it out.")


def move_model(model: Any, device: str | int | torch.device | None) -> None:
    """Move the model to the device, which `Pipeline` omits once `torch.distributed` is initialised."""
    if device is None or not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return
    if not isinstance(device, int) or (device >= 0 and torch.accelerator.is_available()):  # a number means a GPU
        model.to(device)


class AbscPipeline(Pipeline):
    """Gives the sentiment of each aspect that is asked for or, for a text alone, of each that it finds.

    With an opinions head, a result also has its `opinions`, and one with no aspect word is a result of its own that is
    `implicit`. With a requests head, both say in `request` whether the writer asks for a change. With a topics head, a
    request may name `topics`, and gets a result for each.

    A list of requests, or a DataFrame of them, gives a list of such lists. Any other iterable, such as a generator,
    gives an iterator.

    Examples:
        >>> pipe = transformers.pipeline(model=checkpoint, trust_remote_code=True)
        >>> pipe({"text": "Sharp screen, mushy keys.", "aspects": ["screen", "keys"]})
        [{"aspect": "screen", "start": 6, "end": 12, "label": "positive", "score": ..., "scores": {...},
          "windowed": False}, ...]
        >>> pipe("Sharp screen, mushy keys.", text_pair="keys")  # as a stock sentence-pair classifier is asked
        [{"label": "negative", "score": ...}]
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
    def _threads(self) -> int:
        """Return how many chunks of texts run at once. An export runs several, so that it never waits for Python."""
        return getattr(self.model, "threads", 1)

    @property
    def _phrase_parser(self) -> Callable[[], Parser] | None:
        return PHRASE_PARSERS.get(self.processor.parser.language or "")

    @property
    def _decoder_class(self) -> type[Decoder]:
        if "topics" in list_heads(self.model.config):
            return TopicDecoder
        return OnePassDecoder if LAYOUTS[self.processor.layout].is_staged else Decoder

    def _check_processor(self, config: Any, processor: Any) -> None:
        if not hasattr(processor, "feature_builders"):
            raise InputError(
                "The processor runs an earlier release's code, or is no AbscProcessor. Load it with "
                "absc.AbscProcessor.from_pretrained, or load the whole pipeline with trust_remote_code=True."
            )
        if type(processor).__call__.__qualname__ != "AbscProcessor.__call__":
            raise InputError(
                f"{type(processor).__name__} overrides __call__, which the pipeline does not go through, so the model "
                "would get other features than it learned from. Call the model on the processor's output yourself."
            )
        if processor.layout != config.layout or config.relations not in (None, processor.relations):
            raise InputError(
                f"The processor ({processor.layout!r} layout) was not made for this model ({config.layout!r} layout): "
                "their layouts or relations differ. Load both from the same checkpoint."
            )
        if getattr(config, "uses_tree", False) and not processor.parser.has_tree:  # only SIR-ABSC's configs say
            raise InputError("The model reads the dependency tree, and the processor has no parser. Give it one.")

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        """Check the options that the pipeline is built with, which hold for every call."""
        for name in ("local_files_only", "framework", "trust_remote_code"):  # which concern only the loading
            options.pop(name, None)
        if options.pop("cache_dir", None):
            warnings.warn("transformers has ignored cache_dir. Give it in model_kwargs.", stacklevel=1)
        read_options(options, self.model.config)
        return {}, {}, options

    # The shape of a dict's result depends on its keys, so only texts have a fixed type.
    @overload
    def __call__(
        self, inputs: str, *, text_pair: None = None, errors: Literal["raise"] = "raise", **options: Any
    ) -> list[Prediction]: ...
    @overload
    def __call__(
        self, inputs: list[str], *, text_pair: None = None, errors: Literal["raise"] = "raise", **options: Any
    ) -> list[list[Prediction]]: ...
    @overload
    def __call__(self, inputs: Request | Iterable[Request], **options: Any) -> Any: ...

    def __call__(
        self,
        inputs: Request | Iterable[Request],
        *,
        batch_size: int | None = None,
        aspects: str | Sequence[str] | None = None,
        topics: str | Sequence[str | Mapping[str, str]] | None = None,
        text_pair: str | Sequence[str] | None = None,
        errors: str = "raise",
        num_workers: int | None = None,
        before_step: Callable[[], None] = lambda: None,
        **options: Any,
    ) -> Any:
        """Answer one request, or many.

        Args:
            inputs: Texts, or requests such as `{"text": ..., "aspects": [...]}`.
            batch_size: The aspects in a batch or, for the one-pass model, the windows.
            aspects: For the requests that name none. Each text of a list is asked about those that it has.
            topics: For the requests that name none. Each is a name, or `{"topic": name, "description": text}`.
            text_pair: An aspect, or one for each text. The results then have a stock classifier's shape.
            errors: With `"return"`, a bad text gives `{"error": message}` in the place of its results.
            num_workers: More than 0 gets a warning, as the texts are prepared in this process.
            before_step: Is called before each step of the work, such as a batch, and may raise to stop the call.
            options: The stock pipeline's `top_k`, `function_to_apply`, `max_length`, `truncation` and `padding`, and
                `check_language`.
        """
        call = self._make_call(batch_size, before_step, options)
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
        takes_topics = "topics" in list_heads(self.model.config)
        call = call._replace(defaults=read_defaults(aspects, topics, is_single)._replace(takes_topics=takes_topics))

        requests: Iterable[Any] = [inputs] if is_single else inputs
        answer = partial(self._answer, call=call)
        if errors == "return":
            answer = partial(isolate_errors, answer, lambda cause: {"error": cause})
        results = self._stream(answer, requests if text_pair is None else with_pairs(requests, text_pair))
        if isinstance(inputs, list | tuple):
            return list(results)
        if not is_single:
            return SizedResults(results, len(inputs)) if isinstance(inputs, Sized) else results
        result = next(results)
        # As the stock pipeline has it, where a `top_k` of the call itself makes a list already.
        is_wrapped = isinstance(inputs, str) and text_pair is not None and "top_k" not in options
        return [result] if is_wrapped and "error" not in result else result

    def predict_documents(self, documents: Iterable[Document], skip_errors: bool = False) -> Iterator[Document]:
        """Yield a predicted document for each, with the aspects and topics that it lists.

        The aspects are found, unless they are `complete`. With `skip_errors`, a text that is refused gives a document
        with no words.
        """
        predict = partial(self._predict, call=self._make_call(None, lambda: None, {}))
        if skip_errors:
            predict = partial(isolate_errors, predict, lambda cause: Document("", place=cause))
        return self._stream(predict, documents)

    def _make_call(self, batch_size: int | None, before_step: Callable[[], None], given: Mapping[str, Any]) -> Call:
        if batch_size is None:
            batch_size = BATCH_SIZE if self._batch_size is None else self._batch_size
        if batch_size < 1:
            raise InputError(f"batch_size={batch_size} is not valid. Use 1 or more.")
        options = read_options(self._postprocess_params | given, self.model.config)
        processor = with_length(self.processor, options.max_length)
        decoder = self._decoder_class(self.model, processor, self.device, batch_size, options.activate, before_step)
        return Call(decoder, options)

    def _stream(self, answer: Callable[..., list[Any]], items: Iterable[Any]) -> Iterator[Any]:
        for results in run_in_threads(answer, number_chunks(items, self._threads), self._threads):
            yield from results

    def _answer(self, requests: Sequence[Any], first: int, call: Call) -> list[Any]:
        """Turn requests into documents, and the predicted documents into results."""
        documents = []
        for number, request in enumerate(requests, first):
            with located(number):
                documents.append(request_to_document(request, call.defaults))
        documents = self._predict(documents, first, call)
        foreign: Sequence[str | None] = [None] * len(requests)
        if call.options.checks_language:
            foreign = check_languages([document.text for document in documents], self.processor)
        answers: list[Any] = []
        for index, (request, document, language) in enumerate(zip(requests, documents, foreign, strict=True)):
            results = self.postprocess(document)
            if not call.options.truncates and any(result["windowed"] for result in results):
                raise InputError(TOO_LONG, text_index=first + index)
            if language:
                results = [{**result, FOREIGN_LANGUAGE: language} for result in results]
            if is_pair(request):
                answers.append(call.options.shape_pair(results[0]))
            else:
                answers.append([call.options.shape_result(result) for result in results])
        return answers

    def _predict(self, documents: Sequence[Document], first: int, call: Call) -> list[Document]:
        return self._forward(self.preprocess(documents, first, call.decoder.before_step), first, call.decoder)

    def preprocess(
        self, documents: Sequence[Document], first: int = 0, before_step: Callable[[], None] = lambda: None
    ) -> list[Document]:
        """Parse the documents. For a model with no tagging head, noun phrases stand in for the aspects to find."""
        heads = list_heads(self.model.config)
        if "topics" not in heads and any(document.topics for document in documents):
            raise ModelError(NO_TOPICS)
        with_phrases = "tagger" not in heads and any(ASPECTS not in document.complete for document in documents)
        parsed: list[Document] = []
        shared: dict[tuple[str, str | None], Parse] = {}  # documents with the same parse share their encoding
        for part in take_chunks(documents, characters=CHARACTERS_IN_A_STEP):
            before_step()
            for document in self.processor.parse_documents(part, first + len(parsed), with_phrases):
                parse = shared.setdefault((document.text, document.conllu), document.parse)
                parsed.append(document._replace(parse=parse))
        return parsed if "tagger" in heads else self._ask_about_noun_phrases(parsed, first)

    def _ask_about_noun_phrases(self, documents: list[Document], first: int) -> list[Document]:
        bare = {index: document for index, document in enumerate(documents) if ASPECTS not in document.complete}
        if not bare:
            return documents
        parses = [document.parse for document in bare.values()]
        if self._phrase_parser is not None:
            parses = self._phrase_parser()(document.text for document in bare.values())
        for (index, document), parse in zip(bare.items(), parses, strict=True):
            with located(first + index):
                cause = "no aspects are given, the checkpoint has no tagging head, and"
                if not parse.phrases and document.conllu is not None:
                    raise InputError(f"{cause} a supplied parse has no noun phrases. Name the aspects.")
                if not parse.phrases:
                    raise ModelError(f"{cause} its spaCy pipeline finds no noun phrases in any text. Name the aspects.")
                check_count(len(phrases := noun_phrases(parse)))
            documents[index] = document.asking([(span,) for span in phrases], document.topics)
        warnings.warn(NO_TAGGER, stacklevel=1)
        return documents

    def _forward(self, documents: Sequence[Document], first: int, decoder: Decoder) -> list[Document]:
        with self.device_placement():
            return decoder(documents, first)

    def postprocess(self, document: Document) -> list[Prediction]:
        """Describe a predicted document: its aspects, its opinions that have none, and then its topics."""
        text, names = document.text, self.model.config.id2label
        heads = list_heads(self.model.config)

        def describe(spans: Sequence[Span], label: str | None, scores: Sequence[float], windowed: bool) -> Prediction:
            by_name = {names[index]: score for index, score in enumerate(scores)}
            prediction = {"label": label, "score": max(scores), "scores": by_name, "windowed": windowed}
            return describe_aspect(text, spans) | prediction

        results = [describe(*aspect) for aspect in document.aspects]
        if "opinions" in heads:
            results = [{**result, "implicit": False, "opinions": []} for result in results]
        for opinion in document.opinions:
            entry = {**describe_opinion(text, opinion.span), "label": opinion.label, "score": max(opinion.scores)}
            if opinion.request is not None:
                entry["request"] = opinion.request
            for number in opinion.aspects:
                results[number]["opinions"].append(entry)
            if not opinion.aspects:
                result = describe([opinion.span], opinion.label, opinion.scores, document.windowed)
                results.append({**result, "implicit": True, "opinions": [entry]})
        if "requests" in heads:
            for result in results:
                result["request"] = result["label"] != PRAISE and any(entry["request"] for entry in result["opinions"])
        if ASPECTS not in document.complete:
            results.sort(key=lambda result: (result["start"], result["end"]))
        for topic in document.topics:
            assert topic.passage is not None
            result = describe([topic.passage], topic.label, topic.scores, document.windowed)
            results.append({"topic": topic.name, "mentioned": topic.probability, **result})
        return results

    def push_to_hub(self, *args: Any, private: bool | None = True, **kwargs: Any) -> Any:
        """Upload as transformers does, but a new repo is private unless `private` is False."""
        return super().push_to_hub(*args, private=private, **kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)
