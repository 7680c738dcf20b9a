"""Describes the bodies of `POST /predict` for OpenAPI. The pipeline checks each text, so a bad one fails alone."""

from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, with_config
from typing_extensions import TypedDict  # pydantic takes typing's own only from Python 3.12

Names = Annotated[list[str], Field(fail_fast=True)]  # or a long list of numbers would get an error for each


class Place(TypedDict, total=False):
    """Names an aspect, by its words and their occurrence, or by its offsets in code points."""

    aspect: str
    occurrence: int
    start: int
    end: int
    spans: list[tuple[int, int]]


@with_config(ConfigDict(extra="allow"))  # so that the pipeline names an unknown key
class DescribedTopic(TypedDict):
    """Names a topic, and says in a few words what belongs to it."""

    topic: str
    description: NotRequired[str | None]


class TextRequest(TypedDict):
    """Asks about one text. Without aspects, topics or text_pair, the model finds the text's aspects."""

    text: str
    aspects: NotRequired[list[str | Place]]
    topics: NotRequired[list[str | DescribedTopic]]
    text_pair: NotRequired[str]
    parse: NotRequired[str]


class Parameters(BaseModel):
    """Holds the pipeline's keyword arguments, which apply to all the inputs."""

    model_config = ConfigDict(extra="forbid")

    aspects: SkipValidation[str | list[str | Place] | None] = None
    topics: str | Annotated[list[str | DescribedTopic], Field(fail_fast=True)] | None = None
    text_pair: str | Names | None = None
    top_k: int | None = None
    function_to_apply: str | None = None
    max_length: int | None = None
    truncation: bool | str | None = None
    padding: bool | str | None = None
    check_language: bool = True


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: SkipValidation[str | TextRequest | list[str | TextRequest]] = Field(
        examples=[["Sharp screen, mushy keys."]]
    )
    parameters: Parameters | None = None


class OpinionResult(TypedDict):
    text: str
    start: int
    end: int
    label: str
    score: float
    request: NotRequired[bool]


class AspectResult(TypedDict):
    """Holds the prediction for one aspect or topic."""

    aspect: str
    start: int
    end: int
    label: str
    score: float
    scores: dict[str, float]
    windowed: bool
    spans: NotRequired[list[tuple[int, int]]]
    implicit: NotRequired[bool]
    opinions: NotRequired[list[OpinionResult]]
    request: NotRequired[bool]
    topic: NotRequired[str]
    mentioned: NotRequired[float]
    foreign_language: NotRequired[str]


class Label(TypedDict):
    """Holds the prediction for a text_pair."""

    label: str
    score: float
    mentioned: NotRequired[float]
    foreign_language: NotRequired[str]


class Error(TypedDict):
    error: str


Answer = list[AspectResult] | Label | list[Label]
RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Answer | list[Answer | Error],
        "description": "The answer or, for a list, an answer or an error each",
    },
    400: {"model": Error, "description": "The only text is bad, or a parameter is"},
    401: {"model": Error, "description": "The bearer token is missing or wrong"},
    408: {"model": Error, "description": "The body took too long to arrive"},
    413: {"model": Error, "description": "The request is past a limit on its bytes, inputs, work or answer"},
    422: {"model": Error, "description": "The body does not fit the schema"},
    500: {"model": Error, "description": "The model failed"},
    503: {"model": Error, "description": "The queue is full"},
}
