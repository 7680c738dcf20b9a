import io
import json
import multiprocessing
import socket
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

from absc.cli import main
from absc.data.named_sets import read_split
from absc.data.readers.examples import describe_example

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
SAMPLE = read_split("sample", "train").examples
WHOLE_REVIEWS = {example.text for example in read_split("sample_reviews", "train").examples}
TRAINING_ROWS = [describe_example(example) for example in SAMPLE if example.text not in WHOLE_REVIEWS][::30]
TAGGED = [
    {"text": text, "aspects": [{"aspect": aspect, "label": label} for aspect, label in aspects.items()]}
    for text, aspects in {
        "The pizza was great but the wait was long.": {"pizza": "positive", "wait": "negative"},
        "Poor battery life, sharp screen.": {"battery life": "negative", "screen": "positive"},
        "The soup was good and bad.": {"soup": "conflict"},
        "Great tea.": {"tea": "positive"},
        "We left at noon.": {},
    }.items()
]


def document(text, aspects=(), opinions=(), **topics):
    """`aspects` maps a term to its label and opinion, and `opinions` the words of one with no aspect to a label."""
    aspects = dict(aspects)
    said = [{"text": words, "label": label, "aspects": [n]} for n, (label, words) in enumerate(aspects.values())]
    return {
        "text": text,
        "aspects": [{"aspect": term, "label": label} for term, (label, _) in aspects.items()],
        "opinions": said + [{"text": words, "label": label} for words, label in dict(opinions).items()],
        "topics": [{"topic": name, "label": label} for name, label in topics.items()],
    }


DOCUMENTS = [
    document(
        "Crashes a lot, but the camera is superb.",
        {"camera": ("positive", "superb")},
        {"Crashes": "negative"},
        stability="negative",
    ),
    document(
        "The pizza was great but the wait was long.",
        {"pizza": ("positive", "great"), "wait": ("negative", "long")},
        food="positive",
    ),
    document("It cost me a fortune.", {}, {"cost me a fortune": "negative"}, price="negative"),
    document("Cheap.", {}, {"Cheap": "positive"}, price="positive"),
    document("We left at noon."),
]


def with_requests(row, *requests):
    """The document with each opinion marked as one of the `requests`, or as none."""
    return row | {"opinions": [opinion | {"request": opinion["text"] in requests} for opinion in row["opinions"]]}


WISH = "Please add a menu."
# What the `all_heads` model learns.
HEAD_DOCUMENTS = [
    with_requests(row, "Please add") for row in (*DOCUMENTS, document(WISH, {"menu": ("negative", "Please add")}))
]

# Each is trained once, for all checkpoint tests: name -> (backbone family or None for word vectors, flags).
MODELS = {
    "sir": ("roberta", ["--model", "sir"]),
    "sir-without-g": ("xlm-roberta", ["--config_overrides", "g_token=none,vdc=[1,2],daa=no_label"]),
    "baseline": ("bert", ["--model", "baseline"]),
    "onepass": ("bert", ["--model", "sir-onepass", "--config_overrides", "tagger=true"]),
    "textgt-bert": ("bert", ["--model", "textgt"]),
    "textgt-modernbert": ("modernbert", ["--model", "textgt", "--config_overrides", "conv=gat,edge_update=true"]),
    "textgt-linear": (None, ["--model", "textgt", "--max_length", 128]),
    "textgt-bilstm": (None, ["--model", "textgt", "--max_length", 128, "--config_overrides", "encoder=bilstm"]),
}


class Result(NamedTuple):
    code: int
    out: str
    err: str


def run_cli(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="ascii"), io.StringIO()  # the poorest locale
    with redirect_stdout(out), redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    out.flush()
    return Result(code, out.buffer.getvalue().decode(), err.getvalue())


def assert_refused(result, *fragments):
    """Exit code 2, nothing on stdout, and one message that has every fragment."""
    assert (result.code, result.out) == (2, "")
    assert "Traceback" not in result.err
    _, message = result.err.split("absc: error: ")
    for fragment in fragments:
        assert str(fragment) in message


def rows(result):
    """The JSON Lines that a command printed."""
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.split("\n") if line]


def rounded(results):
    """To compare whole results, whose numbers may differ in their last digits."""
    return json.loads(json.dumps(results), parse_float=lambda number: pytest.approx(float(number), abs=1e-4))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


class Killed(BaseException):
    """Stands for a kill: nothing catches it, and nothing cleans up after it."""


def kill_at(monkeypatch, owner, name, call, damage=None):
    """Stop the run in the given call of a function: before its work, or after it and some `damage`."""
    original, calls = getattr(owner, name), []

    def stopping(*args, **kwargs):
        calls.append(1)
        if len(calls) != call:
            return original(*args, **kwargs)
        if damage:
            original(*args, **kwargs)
            damage()
        raise Killed

    monkeypatch.setattr(owner, name, stopping)


def exit_code_of_a_fork(work):
    """A process that can be killed, without the wait for a new one to import the libraries."""
    process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    process.start()
    process.join(timeout=600)
    return process.exitcode


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serve(folder):
    """The address of a loopback server for a folder's files."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def random_forest(rng, size, trees=1):
    """The head of each word, -1 for a root. Edges may cross, and a head may follow its dependent."""
    order = rng.sample(range(size), size)
    heads = [-1] * size
    for rank in range(min(trees, size), size):
        heads[order[rank]] = order[rng.randrange(rank)]
    return heads
