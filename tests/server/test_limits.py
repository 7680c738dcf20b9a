"""No request holds up the others, the memory or a shutdown. The model is a stand-in, and nothing is timed."""

import asyncio
import json
import socket
import threading
import tracemalloc

import pytest
from fastapi.testclient import TestClient
from posting import post_directly
from transformers import AutoTokenizer

from absc.models.pair_classifiers import PairProcessor
from absc.server import batching, connections, limits
from absc.server.app import create_app
from absc.server.batching import MEDIUM_WORK, Batcher, Job
from absc.server.limits import MOST_WORK, TooLarge, check_work
from absc.server.running import listen
from absc_preprocessing import text_absc

PATIENCE = 60  # seconds, after which a test fails and does not hang
TOPICS = [f"topic {number}" for number in range(1000)]
MEDIUM = {"text": "a" * 10_000, "topics": TOPICS[:35]}
LARGEST = {"text": "a" * 10_000, "topics": TOPICS[:495]}


class StandIn:
    """Answers each text with `results`. A request with topics goes on, step by step, until it may end."""

    _threads = 1

    def __init__(self, results=()):
        self.results, self.asked, self.stopped, self.may_end = list(results), [], threading.Event(), threading.Event()

    def __call__(self, requests, before_step, **_):
        self.asked += requests
        try:
            while "topics" in requests[0] and not self.may_end.wait(0.001):
                before_step()
        finally:
            self.stopped.set()
        return [self.results] * len(requests)


def upload(inputs):
    return {"type": "http.request", "body": json.dumps({"inputs": inputs}).encode()}


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.001)


@pytest.fixture
def pipe():
    pipe = StandIn()
    yield pipe
    pipe.may_end.set()


@pytest.mark.parametrize(
    ("inputs", "parameters", "status", "hint"),
    [
        ({"text": "a" * 10_000, "topics": TOPICS}, {}, 413, "10,050,000 units of work"),
        ("a" * 10_000, {"topics": TOPICS}, 413, "units of work"),
        (["Good."] * 256, {"topics": TOPICS}, 413, "units of work"),
        (["Good."] * 256, {"aspects": ["a" * 10_000]}, 413, "units of work"),
        ({"text": "a" * 10_000, "aspects": [{"spans": [[0, 1]] * 1000}]}, {}, 413, "units of work"),
        ({"text": "é" * 100_000, "topics": ["price"] * 1000}, {}, 413, "units of work"),
        ({"text": "é" * 100_000, "topics": ["price"] * 40}, {}, 413, "The answer could have"),
        ({"text": "a" + "\u0301" * 490_000, "term": "a"}, {"aspects": "a"}, 400, "490,001 characters"),
    ],
    ids=["topics", "shared topics", "short texts", "long name", "spans", "huge answer", "large answer", "accents"],
)
def test_a_request_past_a_limit_is_refused_before_any_work(pipe, inputs, parameters, status, hint):
    body = json.dumps({"inputs": inputs, "parameters": parameters}, ensure_ascii=False).encode()
    pipe.may_end.set()
    with TestClient(create_app(pipe)) as client:
        tracemalloc.start()
        response = client.post("/predict", content=body, headers={"Content-Type": "application/json"})
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert (response.status_code, hint in response.text, pipe.asked) == (status, True, [])
    assert peak < 20_000_000


def test_the_limits_admit_what_the_docs_say():
    assert check_work(["a" * 500] * 256, {"topics": TOPICS[:30]}) < check_work([LARGEST], {}) == MOST_WORK
    assert check_work(["a" * 100_000] * 10, {}) == MOST_WORK  # so a body of plain texts is never too much work
    with pytest.raises(TooLarge):
        check_work([LARGEST], {"aspects": "a"})


@pytest.mark.parametrize("inputs", ["Tea.", ["Tea."]])
def test_an_answer_that_turns_out_too_large_is_refused(monkeypatch, inputs):
    with TestClient(create_app(StandIn([{"aspect": "tea"}] * 3))) as client:
        size = len(client.post("/predict", json={"inputs": inputs}).content)
        for most, status in ((size, 200), (size - 1, 413)):
            monkeypatch.setattr(limits, "MOST_ANSWER_BYTES", most)
            assert client.post("/predict", json={"inputs": inputs}).status_code == status


def test_no_text_is_searched_on_the_event_loop(pipe, monkeypatch):
    threads, compose = set(), text_absc.compose
    monkeypatch.setattr(text_absc, "compose", lambda text: threads.add(threading.current_thread()) or compose(text))
    body = {"inputs": {"text": "Off the loop.", "term": "loop"}, "parameters": {"aspects": "off"}}
    assert asyncio.run(post_directly(create_app(pipe), {**upload(None), "body": json.dumps(body).encode()})) == 200
    assert threads
    assert threading.current_thread() not in threads


def test_a_small_request_is_answered_while_larger_ones_run_and_fill_their_queue(pipe):
    async def ask():
        app = create_app(pipe)
        large = [asyncio.create_task(post_directly(app, upload(inputs))) for inputs in [MEDIUM] + [LARGEST] * 5]
        await until(lambda: len(pipe.asked) == 2 and any(task.done() for task in large))
        small = await asyncio.wait_for(post_directly(app, upload("Tea.")), PATIENCE)
        unanswered = sum(not task.done() for task in large)
        pipe.may_end.set()
        return small, unanswered, sorted(await asyncio.gather(*large))

    assert asyncio.run(ask()) == (200, 5, [200] * 5 + [503])


def test_work_stops_when_its_client_leaves(pipe):
    async def leave():
        await until(lambda: pipe.asked)
        return {"type": "http.disconnect"}

    async def ask():
        status = await post_directly(create_app(pipe), upload(LARGEST), leave())
        await until(pipe.stopped.is_set)
        return status

    assert asyncio.run(ask()) == 499


def test_a_batch_goes_on_for_the_client_that_stays():
    def pipe(requests, before_step, **_):
        before_step()
        return requests

    async def ask():
        leaving, staying = Job(["a"], {}, 1), Job(["b"], {}, 1)
        leaving.abandoned.set()
        return batching.answer_jobs(pipe, [leaving, staying])

    assert asyncio.run(ask()) == [["a"], ["b"]]


def test_jobs_share_a_batch_only_up_to_a_limit_on_its_work():
    async def ask():
        batcher = Batcher(lambda requests, **_: requests, 1, sizes.append)
        await asyncio.gather(*(batcher.answer(Job(["a"], {}, 1, MEDIUM_WORK // 2)) for _ in range(6)))

    sizes = []
    asyncio.run(ask())
    assert sizes == [1, 2, 2, 1]


@pytest.mark.parametrize("size", [50_000, 5_000_000])  # asyncio's own mark for a full buffer lies between these
def test_a_client_that_does_not_read_its_answer_blocks_no_shutdown(monkeypatch, size):
    monkeypatch.setattr(connections, "DOWNLOAD_SECONDS", 0)
    pipe = StandIn(["a" * size])
    server = connections.make_server(create_app(pipe))
    with listen("127.0.0.1", 0) as listener, socket.socket() as client:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(listener.getsockname())
        head = b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 15\r\n\r\n"
        client.sendall(head + b'{"inputs": "a"}')
        serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
        serving.start()
        assert pipe.stopped.wait(PATIENCE)
        server.should_exit = True
        serving.join(PATIENCE)
        assert not serving.is_alive()


def test_a_stock_classifiers_tokenizer_is_not_changed_under_another_queue(backbone):
    tokenizer, stock = (AutoTokenizer.from_pretrained(backbone("roberta")) for _ in range(2))
    processor, text = PairProcessor(tokenizer, 24), "Unbelievably overpriced pizzas. " * 20
    for start in range(0, 200, 7):
        span = start, start + 3
        expected = stock(processor.window(text, span), text[slice(*span)], truncation="only_first", max_length=24)
        assert processor.aspect_row(text, [span]).features == dict(expected)
        assert tokenizer.backend_tokenizer.truncation is None
