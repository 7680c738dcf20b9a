"""Runs this repo's checkpoint on Hugging Face Inference Endpoints."""

import inspect
from typing import Any

from transformers import pipeline


class EndpointHandler:
    def __init__(self, path: str = ".") -> None:
        self.pipe = pipeline(model=path, trust_remote_code=True)
        takes_errors = (
            "errors" in inspect.signature(self.pipe).parameters
        )  # which the oldest checkpoints' code does not
        self.defaults = {"errors": "return"} if takes_errors else {}

    def __call__(self, data: dict[str, Any]) -> Any:
        """`inputs` holds the pipeline's requests, and `parameters` its keywords. A bad text gets its own error."""
        if "inputs" not in data:
            raise ValueError('The body has no inputs. Send {"inputs": ...}.')
        return self.pipe(data["inputs"], **self.defaults | (data.get("parameters") or {}))
