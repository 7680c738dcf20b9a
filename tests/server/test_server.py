import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from fastapi.testclient import TestClient
from helpers import assert_refused, rounded, run_cli
from posting import post_directly

import absc
from absc.models.loading import load_for_command
from absc.server import batching
from absc.server.app import create_app
from absc.server.batching import Batcher, Job, QueueFull
from absc.server.limits import MOST_BYTES, MOST_INPUTS
from absc.server.running import listen

TEXT = "The pizza was great but the wait was long."
PAIR = {"text": TEXT, "text_pair": "wait"}


@pytest.fixture(scope="module")
def pipe(all_heads):
    return absc.load(all_heads)


@pytest.fixture
def client(pipe):
    with TestClient(create_app(pipe)) as client:
        yield client


@pytest.mark.parametrize(
    ("inputs", "parameters"),
    [
        (TEXT, {}),
        ([], {}),
        ({"text": TEXT, "aspects": [{"start": 4, "end": 9}], "topics": ["food"]}, {}),
        ([TEXT, " ", PAIR, 7, None, {"text": TEXT, "aspects": ["tea"]}, "\ud800", {"text": TEXT, "aspects": 5}], {}),
        ([TEXT, "Cheap."], {"aspects": ["pizza"], "topics": "price"}),
        (TEXT, {"aspects": ["pizza"], "max_length": 12}),
        ({"text": TEXT}, {"aspects": ["PIZZA"]}),
        (TEXT, {"text_pair": "wait"}),
        (TEXT, {"text_pair": "wait", "top_k": None}),
        ([TEXT, "Cheap."], {"text_pair": ["wait", "price"], "function_to_apply": "none"}),
        (PAIR, {}),
        (["Please add a menu.", {"text": TEXT, "topics": [{"topic": "food", "description": "meals"}]}], {}),
        ([TEXT, "Cheap."], {"topics": ["food", {"topic": "price", "description": "what it cost"}]}),
    ],
)
def test_it_answers_as_the_pipeline_does(client, pipe, inputs, parameters):
    body = json.dumps({"inputs": inputs, "parameters": parameters})
    response = client.post("/predict", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()) == (200, rounded(pipe(inputs, errors="return", **parameters)))


@pytest.mark.parametrize(
    ("body", "status", "hint"),
    [
        ({"inputs": " "}, 400, "at least one word"),
        ({"inputs": TEXT, "parameters": {"aspects": ["tea"]}}, 400, "not in the text"),
        ({"inputs": [TEXT], "parameters": {"top_k": 0}}, 400, "1 or more"),
        ({"inputs": [TEXT], "parameters": {"text_pair": []}}, 400, "one for each text"),
        ({"inputs": TEXT, "parameters": {"stride": 2}}, 422, "The parameters are aspects"),
        ({"inputs": {"text": TEXT, "topic": ["price"]}}, 400, "Did you mean 'topics'"),
        ({"inputs": {"text": TEXT, "topic": ["price"]}, "parameters": {"aspects": "wait"}}, 400, "mean 'topics'"),
        ({"inputs": TEXT, "parameters": {"topic": ["price"]}}, 422, "Did you mean 'topics'"),
        ({"inputs": TEXT, "parameters": {"topics": [{"topic": "price", "about": "cost"}]}}, 400, "unknown key 'about'"),
        (
            {"inputs": TEXT * 100, "parameters": {"topics": [{"topic": "a", "description": "b" * 200}] * 300}},
            413,
            "work",
        ),
        ({"text": TEXT}, 422, "inputs"),
        ({"inputs": TEXT, "parameter": {}}, 422, "body.parameter"),
        ({"inputs": ["a"] * (MOST_INPUTS + 1)}, 413, "at a time"),
        ({"inputs": "a" * MOST_BYTES}, 413, "1,000,000 bytes"),
    ],
)
def test_a_bad_request_gets_its_status_and_its_cause(client, body, status, hint):
    response = client.post("/predict", json=body)
    assert (response.status_code, hint in response.text) == (status, True)


@pytest.mark.parametrize(
    ("content", "status", "hint"),
    [(b"{bad", 422, "no JSON"), (b'"caf\xe9"', 422, "UTF-8"), (iter([b" " * MOST_BYTES, b"{}"]), 413, "bytes")],
)
def test_a_body_that_cannot_be_read_says_why(client, content, status, hint):
    response = client.post("/predict", content=content, headers={"Content-Type": "application/json"})
    assert (response.status_code, hint in response.json()["error"]) == (status, True)


def test_a_rows_other_columns_are_passed_over(client, pipe):
    response = client.post("/predict", json={"inputs": {"text": TEXT, "stars": 2}})
    assert response.json() == rounded(pipe(TEXT))
    body = {"inputs": {"text": TEXT, "topic": "billing"}, "parameters": {"topics": "price"}}
    assert client.post("/predict", json=body).json() == rounded(pipe(TEXT, topics="price"))


def test_a_text_in_another_language_is_marked(all_heads):
    german = "Der Kellner war sehr freundlich, aber das Essen war leider kalt."
    with TestClient(create_app(load_for_command(str(all_heads), None))) as client, pytest.warns(match="language"):
        answers = client.post("/predict", json={"inputs": [german, TEXT], "parameters": {"topics": "price"}}).json()
        unchecked = {"inputs": german, "parameters": {"topics": "price", "check_language": False}}
        answers.append(client.post("/predict", json=unchecked).json())
    assert [result.get("foreign_language") for [result] in answers] == ["de", None, None]


def test_a_missing_head_fails_one_text_and_a_broken_model_the_server(tagger):
    pipe = absc.load(tagger)
    with TestClient(create_app(pipe)) as client:
        good, bad = client.post("/predict", json={"inputs": [TEXT, {"text": TEXT, "topics": ["price"]}]}).json()
        assert (good, "no topics head" in bad["error"]) == (rounded(pipe(TEXT)), True)
        pipe.model.classifier.bias.data[0] = float("nan")
        assert client.post("/predict", json={"inputs": [TEXT]}).status_code == 500


def test_a_stalled_upload_is_given_up(pipe, monkeypatch):
    monkeypatch.setattr("absc.server.app.UPLOAD_SECONDS", 0)
    assert (
        asyncio.run(post_directly(create_app(pipe), {"type": "http.request", "body": b"{", "more_body": True})) == 408
    )


def test_a_client_that_has_left_loses_its_turn():
    asked, may_go_on = [], threading.Event()

    def pipe(requests, **_):
        asked.extend(requests)
        may_go_on.wait()
        return [[]] * len(requests)

    async def ask():
        first, second = ({"type": "http.request", "body": json.dumps({"inputs": [text]}).encode()} for text in "ab")
        staying = asyncio.create_task(post_directly(app, first))
        while not asked:
            await asyncio.sleep(0)
        left = await post_directly(app, second, {"type": "http.disconnect"})
        await asyncio.sleep(0)
        may_go_on.set()
        return await staying, left

    pipe._threads = 1
    app = create_app(pipe)
    assert (asyncio.run(ask()), asked) == ((200, 499), ["a"])


def test_health_metrics_and_schema(client, monkeypatch):
    assert client.get("/health").json() == {"status": "ok"}
    client.post("/predict", json={"inputs": [TEXT, " ", TEXT]})
    monkeypatch.setattr(batching, "MOST_WAITING_TEXTS", 1)
    full = client.post("/predict", json={"inputs": [TEXT] * 2})
    assert (full.status_code, full.headers["Retry-After"]) == (503, "1")
    assert {
        'absc_requests_total{status="200"} 1.0',
        'absc_requests_total{status="503"} 1.0',
        'absc_texts_total{outcome="answered"} 2.0',
        'absc_texts_total{outcome="rejected"} 1.0',
        "absc_batch_texts_sum 3.0",
        "absc_waiting_texts 0.0",
    } <= set(client.get("/metrics").text.splitlines())
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    [result, *_] = client.post("/predict", json={"inputs": TEXT}).json()
    assert set(schemas["AspectResult"]["required"]) <= result.keys() <= schemas["AspectResult"]["properties"].keys()
    assert "TextRequest" in json.dumps(schemas["Body"])


def test_a_token_guards_all_but_health(pipe):
    with TestClient(create_app(pipe, "sesame")) as client:
        assert client.get("/health").status_code == 200
        for header, status in {"": 401, "Bearer sesam": 401, "Basic sesame": 401, "bearer sesame": 200}.items():
            headers = {"Authorization": header}
            assert client.post("/predict", json={"inputs": TEXT}, headers=headers).status_code == status
            assert client.get("/metrics", headers=headers).status_code == status
        paths = client.get("/openapi.json", headers=headers).json()["paths"]
        assert [path for path, route in paths.items() if "security" not in json.dumps(route)] == ["/health"]


def test_waiting_clients_share_a_batch_and_none_fails_another(monkeypatch):
    calls, may_go_on = [], threading.Event()
    monkeypatch.setattr(batching, "MOST_WAITING_BYTES", 5)

    def pipe(requests, errors, **options):
        calls.append("".join(requests))
        may_go_on.wait()
        if "!" in requests:
            raise RuntimeError
        return [request.upper() for request in requests]

    async def ask():
        batcher = Batcher(pipe, 1, lambda count: None)
        jobs = [("a", {}), ("bc", {}), ("d", {"top_k": 1}), ("!", {}), ("e", {}), ("f", {})]
        tasks = [asyncio.create_task(batcher.answer(Job(list(texts), options, 1))) for texts, options in jobs]
        await asyncio.wait(tasks[-1:])
        may_go_on.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    outcomes = [type(outcome) if isinstance(outcome, Exception) else outcome for outcome in asyncio.run(ask())]
    assert outcomes == [["A"], ["B", "C"], ["D"], RuntimeError, ["E"], QueueFull]
    assert calls == ["a", "bc!e", "bc", "!", "e", "d"]


@pytest.mark.parametrize(("most", "expected"), [(16, [1, 1, 8, 6]), (5, [1, 1, 5, 5, 4])])
def test_each_lane_takes_its_share_of_the_waiting_texts(monkeypatch, most, expected):
    monkeypatch.setattr(batching, "TEXTS_AT_ONCE", most)
    sizes, may_go_on = [], threading.Event()

    def pipe(requests, **_):
        may_go_on.wait()
        return requests

    async def ask():
        batcher = Batcher(pipe, 2, sizes.append)
        tasks = [asyncio.create_task(batcher.answer(Job([number], {}, 1))) for number in range(16)]
        await asyncio.sleep(0)
        may_go_on.set()
        return await asyncio.gather(*tasks)

    assert asyncio.run(ask()) == [[number] for number in range(16)]
    assert sizes == expected


def test_a_connection_sends_its_answers_without_delay():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.slow
def test_the_command_logs_no_text_and_finishes_what_it_has_accepted(all_heads_export):
    unused = ["datasets", "evaluate", "matplotlib", "onnx", "onnxscript", "pandas", "peft", "sklearn"]
    script = f"import sys; sys.modules.update(dict.fromkeys({unused})); from absc.cli import main; main()"
    command = [sys.executable, "-c", script, "serve", all_heads_export, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"ABSC_API_TOKEN": "sesame"}, **pipes) as server:
        try:
            host, port = server.stdout.readline().removeprefix("Listening on http://").split(":")
            assert host == "127.0.0.1"

            def call(method, path, inputs=None):
                connection = HTTPConnection(host, int(port))
                headers = {"Authorization": "Bearer sesame", "Content-Type": "application/json"}
                connection.request(method, path, inputs and json.dumps({"inputs": inputs}), headers)
                return connection.getresponse().read().decode()

            assert "score" in call("POST", "/predict?q=pizza", {"text": TEXT, "target": "izza"})  # which warns
            with ThreadPoolExecutor() as clients:
                slow = clients.submit(call, "POST", "/predict", [f"{n} {TEXT * 5}" for n in range(MOST_INPUTS)])
                while "absc_batch_texts_count 2.0" not in call("GET", "/metrics"):
                    assert not slow.done() or slow.result()
                server.send_signal(signal.SIGTERM)
                assert len(json.loads(slow.result())) == MOST_INPUTS
        finally:
            server.terminate()
        assert server.communicate() == ("", "")


def test_mistakes_show_before_the_model_is_loaded(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused(run_cli("serve", "missing", "--port", taken.getsockname()[1]), "Change --host or --port")
    monkeypatch.setenv("ABSC_API_TOKEN", " ")
    assert_refused(run_cli("serve", "missing"), "blank")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert_refused(run_cli("serve", "missing"), "[serve]")
