"""Defines the routes, their limits and their metrics. Nothing here logs a text, or a message that may quote one."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Coroutine, Mapping
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.process_collector import ProcessCollector
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from absc import __version__
from absc.server.batching import Job, QueueFull, Queues
from absc.server.limits import MOST_BYTES, MOST_INPUTS, TOO_MANY_BYTES, TooLarge, check_work, encode_answer
from absc.server.schema import RESPONSES, Body, Parameters
from absc_preprocessing.errors_absc import InputError, OutputError, nearest_key
from absc_preprocessing.requests_absc import PAIR_OR_SEVERAL, is_pair, with_pairs
from absc_preprocessing.text_absc import check_text

logger = logging.getLogger(__name__)

UPLOAD_SECONDS = 30  # a stalled upload would hold up a shutdown for ever
OPEN_PATHS = ("/health",)


class AsciiResponse(JSONResponse):
    def render(self, content: Any) -> bytes:
        """Encode the JSON as ASCII, because an error may quote a lone surrogate, which UTF-8 cannot encode."""
        return json.dumps(content).encode()


def refuse(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return AsciiResponse({"error": message}, status, headers)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "absc", "registry": self.registry}
        self.requests = Counter("requests", "Requests to /predict.", ["status"], **own)
        self.seconds = Histogram("request_seconds", "The time to answer a request to /predict.", **own)
        self.texts = Counter("texts", "Texts that the model has had.", ["outcome"], **own)
        self.batches = Histogram("batch_texts", "The texts in a batch.", buckets=[2**n for n in range(9)], **own)
        self.waiting = Gauge("waiting_texts", "Texts that are accepted and not yet answered.", **own)
        ProcessCollector(registry=self.registry)


class Gate:
    """Checks the token and the size before a body is read, limits the time to send it, and counts the requests."""

    def __init__(self, app: ASGIApp, token: str | None, metrics: Metrics) -> None:
        self.app = app
        self.token = token
        self.metrics = metrics

    def admits(self, scope: Scope) -> bool:
        if self.token is None or scope["path"] in OPEN_PATHS:
            return True
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), self.token.encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        begun = time.perf_counter()
        is_uploading = True

        async def count(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"] == "/predict":
                self.metrics.requests.labels(message["status"]).inc()
                self.metrics.seconds.observe(time.perf_counter() - begun)
            await send(message)

        async def receive_in_time() -> Message:
            nonlocal is_uploading
            try:
                async with asyncio.timeout(begun + UPLOAD_SECONDS - time.perf_counter() if is_uploading else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
            is_uploading = message.get("more_body", False)
            return message

        app = self.app
        if not self.admits(scope):
            app = refuse(401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})
        elif int(Headers(scope=scope).get("content-length", 0)) > MOST_BYTES:
            app = refuse(413, TOO_MANY_BYTES)
        await app(scope, receive_in_time, count)


def make_job(body: Body, size: int) -> Job:
    """Check a request against the limits. This runs on the event loop, so it never searches a text.

    What differs from client to client goes into the requests, so that they can share a batch.
    """
    inputs: Any = body.inputs
    options = (
        {name: getattr(body.parameters, name) for name in body.parameters.model_fields_set} if body.parameters else {}
    )
    requests = inputs if isinstance(inputs, list) else [inputs]
    if len(requests) > MOST_INPUTS:
        raise TooLarge(f"There are {len(requests):,} inputs. Send up to {MOST_INPUTS} at a time.")
    if isinstance(inputs, str) or (isinstance(inputs, dict) and "text" in inputs):
        check_text(inputs if isinstance(inputs, str) else inputs["text"])  # so that its refusal waits in no queue
    work = check_work(requests, options)
    named = {name: value for name in ("aspects", "topics") if (value := options.get(name)) is not None}
    if (text_pair := options.pop("text_pair", None)) is not None:
        if named:
            raise InputError(PAIR_OR_SEVERAL)
        requests = list(with_pairs(requests, text_pair))
    elif isinstance(inputs, str | dict) and not is_pair(inputs):  # a text alone must have each aspect
        return Job(requests, {name: value for name, value in options.items() if name not in named}, size, work, named)
    return Job(requests, options, size, work)


def shape_answers(body: Body, answers: list[Any]) -> Response:
    """Return the response, in the shape that the pipeline gives for the same inputs."""
    if isinstance(body.inputs, list):
        return Response(encode_answer(answers), media_type="application/json")
    [answer] = answers
    if "error" in answer:
        return refuse(400, answer["error"])
    if isinstance(answer, dict):
        return AsciiResponse([answer] if isinstance(body.inputs, str) else answer)
    return Response(encode_answer(answer), media_type="application/json")


async def explain_invalid(_: Request, error: Any) -> Response:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return refuse(422, f"The body is no JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}.")
    fix = 'Send {"inputs": ...} with Content-Type: application/json'
    if "parameters" in fault["loc"]:
        fix = f"The parameters are {', '.join(Parameters.model_fields)}"
    if fault["type"] == "extra_forbidden":
        known = (Parameters if len(fault["loc"]) > 2 else Body).model_fields
        if nearest := nearest_key(fault["loc"][-1], known):
            fix = f"Did you mean {nearest!r}? {fix}"
    return refuse(422, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}. {fix}.")


async def explain_http_error(_: Request, error: Any) -> Response:
    if error.status_code == 400:  # which FastAPI gives only for a body that it cannot decode
        return refuse(422, "The body is no JSON in UTF-8.")
    return refuse(error.status_code, TOO_MANY_BYTES if error.status_code == 413 else error.detail, error.headers)


async def while_connected(request: Request, work: Coroutine[Any, Any, list[Any]]) -> list[Any]:
    """Await the work, and cancel it if the client disconnects first."""
    working = asyncio.create_task(work)
    leaving = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def create_app(pipe: Any, token: str | None = None) -> FastAPI:
    metrics = Metrics()
    queues = Queues(pipe, pipe._threads, metrics.batches.observe)
    metrics.waiting.set_function(lambda: queues.texts)
    # No pages of documentation: they would load their scripts from another host.
    app = FastAPI(title="syntax-absc", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BYTES)  # for a body that names no size
    app.add_middleware(Gate, token=token, metrics=metrics)
    app.add_exception_handler(RequestValidationError, explain_invalid)
    app.add_exception_handler(HTTPException, explain_http_error)

    security = [Depends(HTTPBearer(auto_error=False))] if token else []  # for the schema

    @app.post("/predict", responses=RESPONSES, dependencies=security)
    async def predict(body: Body, request: Request) -> Response:
        """Predict the sentiment of the aspects and topics of one text, or of each text in a list."""
        try:
            answers = await while_connected(request, queues.answer(make_job(body, len(await request.body()))))
            for answer in answers:
                metrics.texts.labels("rejected" if "error" in answer else "answered").inc()
            return shape_answers(body, answers)
        except TooLarge as error:
            return refuse(413, str(error))
        except ClientDisconnect:
            return refuse(499, "The client has left.")
        except QueueFull:
            return refuse(503, "The queue is full. Try again shortly.", {"Retry-After": "1"})
        except OutputError as error:
            return refuse(500, error.cause)
        except InputError as error:
            return refuse(400, error.cause)
        except Exception as error:
            logger.error("A request failed with %s", type(error).__name__)
            return refuse(500, f"The model failed with {type(error).__name__}.")

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response, dependencies=security)
    async def read_metrics() -> Response:
        """Return the server's metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
