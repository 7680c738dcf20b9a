import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from absc.utils.downloads import download


class ScriptedHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        status, headers = self.server.answers.pop(0)
        if status is None:  # the connection is dropped
            return
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"content")


@pytest.fixture
def server():
    """A loopback server that gives its `answers` in turn. Each is a status and its headers."""
    with HTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/file"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the HTTP library would have slept."""
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=waits.append, time=time.time))
    return waits


def test_a_download_outlasts_a_rate_limit_a_busy_server_and_a_dropped_connection(server, waits):
    limited = [(429, {"Retry-After": seconds}) for seconds in ("7", "86400")]
    server.answers = [*limited, (503, {}), (None, {}), (200, {})]
    assert download(server.url) == b"content"
    assert waits == [7, 120, 4, 8]


def test_a_download_gives_up_after_about_a_minute_and_names_the_status(server, waits):
    server.answers = [(429, {})] * 10
    with pytest.raises(OSError, match="429"):
        download(server.url)
    assert sum(waits) == 62


def test_a_missing_file_or_network_fails_without_a_wait(server, waits):
    server.answers = [(404, {}), (200, {})]
    with pytest.raises(OSError, match="404"):
        download(server.url)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match="refused"):
            download(f"http://127.0.0.1:{not_listening.getsockname()[1]}/file")
    assert waits == []
