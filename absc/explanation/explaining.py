"""Implements `absc.explain`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absc.explanation.attention import View, read_attention
from absc.explanation.page import fragment, page
from absc.explanation.panels import draw
from absc.models.families import find_family
from absc.models.loading import load
from absc.models.onnx_model import ExportedModel
from absc.models.pair_classifiers import PairPipeline
from absc.utils.figures import check_picture_file, render
from absc.utils.keywords import public
from absc.utils.outputs import OutputFile
from absc.utils.sources import source_name
from absc_preprocessing.document_absc import read_asked_topics, resolve_aspects
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.pipeline_absc import AbscPipeline, Prediction
from absc_preprocessing.text_absc import check_text

Model = str | os.PathLike[str] | AbscPipeline


class Explanation:
    """Holds the picture that `absc.explain` returns. A notebook displays it inline."""

    def __init__(self, views: Sequence[View]) -> None:
        self._views = views

    @property
    def predictions(self) -> list[Prediction]:
        """Return each model's result, as the pipeline gives it."""
        return [view.prediction for view in self._views]

    @public()
    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the picture as HTML, PNG or SVG, according to the file's extension.

        An existing file is replaced only if syntax-absc wrote it and it is unchanged, or if `overwrite` is true.
        """
        kind = check_picture_file(target := OutputFile(Path(path), overwrite, "save"))
        content = page(self._views).encode() if kind == "html" else render(lambda: draw(self._views), kind)
        target.write(content)

    def _repr_html_(self) -> str:
        return fragment(self._views)


def open_model(model: Model) -> tuple[AbscPipeline, str]:
    if not isinstance(model, str | os.PathLike | AbscPipeline):
        raise InputError(f"{excerpt(model)} cannot be explained. Give a checkpoint, or a pipeline from absc.load.")
    pipe = model if isinstance(model, AbscPipeline) else load(model)
    if isinstance(pipe.model, ExportedModel):
        raise InputError("An export gives no attention weights. Give the checkpoint that it was made from.")
    source = pipe.model.name_or_path
    if isinstance(pipe, PairPipeline):
        raise InputError(f"{source} is a stock classifier, which cannot be drawn. Give one of our checkpoints.")
    if find_family(pipe.model.config.to_dict()) is None:
        raise InputError(f"{source} is no subclass of SIR-ABSC or TextGT, so it cannot be drawn. Give one that is.")
    return pipe, source_name(source) if source else pipe.model.config.model_type


def make_request(text: str, aspect: str | Mapping[str, Any]) -> dict[str, Any]:
    """Validate a text with one aspect or topic, and return them as a request for the pipeline."""
    if isinstance(aspect, Mapping) and aspect.keys() - {"description"} == {"topic"}:
        read_asked_topics([aspect])
        return {"text": check_text(text), "topics": [aspect]}
    resolve_aspects(check_text(text), [aspect])
    return {"text": text, "aspects": [aspect]}


@public()
def explain(
    model: Model, text: str, aspect: str | Mapping[str, Any], compare: Model | None = None, layer: int | None = None
) -> Explanation:
    """Draw a text's dependency tree, and what a model attends to when it judges one aspect.

    Args:
        model: A checkpoint's folder or Hub name, or a pipeline from `absc.load`.
        text: The text, which the model's own parser parses.
        aspect: The aspect, in any form that the pipeline takes, or `{"topic": name}` for a model with a topics head.
            A topic may have a `description`.
        compare: A second model, drawn beside the first on the same scale.
        layer: The layer for TextGT's word-by-word picture, counted from 1. The default is the middle layer.

    Examples:
        >>> picture = absc.explain("outputs/demo", "Great screen, flimsy keys.", "keys")
        >>> picture.save("why.html")
    """
    request = make_request(text, aspect)
    if layer is not None and not (isinstance(layer, int) and layer >= 1):
        raise InputError(f"layer={layer!r} is not valid. Count from 1.")
    models = [open_model(one) for one in (model, compare) if one is not None]
    alike = len({name for _, name in models}) < len(models)
    views = [
        read_attention(pipe, f"{name} ({number})" if alike else name, request, layer)
        for number, (pipe, name) in enumerate(models, 1)
    ]
    if layer is not None and all(view.pairs is None for view in views):
        raise InputError("A layer is chosen only for TextGT's word attention. Leave it out, as all layers are drawn.")
    return Explanation(views)
