"""The pipeline: texts and aspects in, labels out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import torch
from transformers import Pipeline

from .batches_absc import plan_batches
from .errors_absc import InputError, excerpt
from .layouts_absc import Encoded, Query
from .spans_absc import describe_aspect

Request = Mapping[str, Any]
Prediction = dict[str, Any]

BATCH_SIZE = 32
TEXTS_AT_ONCE = 256  # parsed together, then sorted by length so that batches hold little padding


class AbscPipeline(Pipeline):
    """Gives the sentiment of each aspect that is asked for.

    >>> pipe = transformers.pipeline(model=checkpoint, trust_remote_code=True)
    >>> pipe({"text": "Sharp screen, mushy keys.", "aspects": ["screen", "keys"]})
    [{"aspect": "screen", "start": 6, "end": 12, "label": "positive", "score": ..., "scores": {...},
      "windowed": False}, ...]

    A list of requests gives a list of such lists. Any other iterable, such as a generator, gives an iterator.
    """

    _load_processor = True
    _load_tokenizer = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __init__(self, model: Any, processor: Any, **kwargs: Any) -> None:
        config = model.config
        if processor.layout != config.layout or config.relations not in (None, processor.relations):
            raise InputError(
                f"The processor ({processor.layout!r} layout) was not made for this model ({config.layout!r} layout): "
                "their layouts or relations differ. Load both from the same checkpoint."
            )
        super().__init__(model=model.eval(), processor=processor, **kwargs)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        return {}, {}, {}

    def __call__(self, inputs: Request | Iterable[Request], *, batch_size: int | None = None) -> Any:
        if batch_size is None:
            batch_size = BATCH_SIZE if self._batch_size is None else self._batch_size
        if batch_size < 1:
            raise InputError(f"batch_size={batch_size} is not valid. Use 1 or more.")
        if isinstance(inputs, Mapping | str) or not (isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")):
            return next(self._stream([inputs], batch_size))
        results = self._stream(inputs, batch_size)
        return list(results) if isinstance(inputs, list | tuple) else results

    def _stream(self, requests: Iterable[Any], batch_size: int) -> Iterator[list[Prediction]]:
        remaining, done = iter(requests), 0
        while chunk := list(islice(remaining, TEXTS_AT_ONCE)):
            queries = self.preprocess(chunk, first=done)
            rows = self.processor._encode([query for found in queries for query in found])
            answers = zip(rows, self._score(rows, batch_size), strict=True)
            for found in queries:
                yield [self.postprocess(query, *next(answers)) for query in found]
            done += len(chunk)

    def preprocess(self, requests: Sequence[Any], first: int = 0) -> list[list[Query]]:
        for number, request in enumerate(requests, first):
            if not isinstance(request, Mapping) or "text" not in request or "aspects" not in request:
                raise InputError(
                    f"Text {number}: the request is {excerpt(request)}. "
                    'Give a text and its aspects, as in {"text": "Great tea.", "aspects": ["tea"]}.'
                )
        columns = ([request.get(key) for request in requests] for key in ("text", "aspects", "parse"))
        return self.processor._queries(*columns, first)

    def _score(self, rows: Sequence[Encoded], batch_size: int) -> list[list[float]]:
        """Each row's class probabilities, in the rows' order."""
        scores: dict[int, list[float]] = {}
        for indices in plan_batches([row.features for row in rows], batch_size):
            logits = self.forward(self.processor.collate([rows[index].features for index in indices]))
            if not logits.isfinite().all():
                raise InputError("The model's outputs are not finite. Load it in float32, or train it at a lower rate.")
            scores.update(zip(indices, logits.float().softmax(-1).tolist(), strict=True))
        return [scores[index] for index in range(len(rows))]

    def _forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.model(**batch, return_dict=True).logits

    def postprocess(self, query: Query, row: Encoded, probabilities: list[float]) -> Prediction:
        scores = {self.model.config.id2label[index]: value for index, value in enumerate(probabilities)}
        label = max(scores, key=scores.__getitem__)
        return {
            **describe_aspect(query.text, query.spans),
            "label": label,
            "score": scores[label],
            "scores": scores,
            "windowed": row.windowed,
        }

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)
