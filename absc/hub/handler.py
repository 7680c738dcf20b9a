"""Runs this repo's checkpoint on Hugging Face Inference Endpoints."""

from typing import Any

from transformers import pipeline


class EndpointHandler:
    def __init__(self, path: str = ".") -> None:
        self.pipe = pipeline(model=path, trust_remote_code=True)

    def __call__(self, data: dict[str, Any]) -> Any:
        """`inputs` holds the pipeline's requests, and `parameters` its keywords. A bad text gets its own error."""
        return self.pipe(data["inputs"], **{"errors": "return", **(data.get("parameters") or {})})
