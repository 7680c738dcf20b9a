"""Gives uvicorn a deadline for a client to read its response, which would else hold memory and block a shutdown."""

import asyncio
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

DOWNLOAD_SECONDS = 30


class DeadlineProtocol(H11Protocol):
    """Drops a connection whose unsent bytes have waited too long. uvicorn has no such setting."""

    download_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that writing is paused for as long as any byte waits

    def pause_writing(self) -> None:
        super().pause_writing()
        self.download_timer = self.loop.call_later(DOWNLOAD_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        self.cancel_download_timer()
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self.cancel_download_timer()
        super().connection_lost(exc)

    def cancel_download_timer(self) -> None:
        if self.download_timer is not None:
            self.download_timer.cancel()


def make_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, http=DeadlineProtocol, ws="none", log_level="warning", access_log=False))
