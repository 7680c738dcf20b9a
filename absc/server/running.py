"""Loads a checkpoint and runs the server."""

import ipaddress
import logging
import os
import socket
import warnings
from collections.abc import Callable
from typing import Any

from absc.utils.extras import require
from absc.utils.memory import prepare_for_predicting
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

TOKEN_VARIABLE = "ABSC_API_TOKEN"


def read_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and not token.strip():
        raise InputError(f"{TOKEN_VARIABLE} is set, and blank. Give it a token, or unset it for an open server.")
    return token and token.strip()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"The server cannot listen on {host}, port {port}: {error}. Change --host or --port."
        ) from None
    # asyncio does not set this for such a socket's connections, whose answers would wait for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def serve(load: Callable[[], Any], host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until a signal comes, and then answer what has been accepted. `announce` gets the server's address."""
    require("serve", "fastapi", "uvicorn", "prometheus_client")
    from absc.server.app import create_app
    from absc.server.connections import make_server

    token = read_token()
    with listen(host, port) as listener:  # before the model is loaded, so that a port in use shows at once
        address, port = listener.getsockname()[:2]
        if token is None and not ipaddress.ip_address(address).is_loopback:
            logger.warning("Anyone who reaches %s can use the model. Set %s to ask for a token.", host, TOKEN_VARIABLE)
        pipe = load()
        pipe("Good tea.", text_pair="tea", check_language=True)  # loads what the first client would wait for
        if pipe.device.type == "cpu":
            prepare_for_predicting()
        server = make_server(create_app(pipe, token))
        announce(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        with warnings.catch_warnings(action="ignore"):  # the pipeline's quote the texts
            server.run([listener])
