"""Uvicorn, made safe against clients that stall, and taught to drain."""

import asyncio
import logging
import socket
import time
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from mien.gateway.app import create_app
from mien.gateway.context import Gateway
from mien.protocol.limits import MAX_MESSAGE_BYTES

HEAD_WAIT_S = 30
MAX_HEAD_BYTES = 2**20
MAX_START_BYTES = 4 * 2**20
"""The most that a WebSocket may make the gateway hold before its key has been checked."""
SHUTDOWN_S = 10

log = logging.getLogger(__name__)


class _Impatient:
    """Cuts a connection whose peer has taken nothing for too long, which frees its buffers."""

    transport: Any
    config: Any
    loop: asyncio.AbstractEventLoop
    _cut: asyncio.TimerHandle | None = None

    def cut_in(self, seconds: float | None) -> None:
        if self._cut:
            self._cut.cancel()
        self._cut = None if seconds is None else self.loop.call_later(seconds, self.transport.abort)

    def pause_writing(self) -> None:
        super().pause_writing()  # type: ignore[misc]
        self.cut_in(self.config.app.state.gateway.capacity.idle_seconds)

    def resume_writing(self) -> None:
        super().resume_writing()  # type: ignore[misc]
        self.cut_in(None)

    def connection_lost(self, error: Exception | None) -> None:
        self.cut_in(None)
        super().connection_lost(error)  # type: ignore[misc]


class _Http(_Impatient, HttpToolsProtocol):
    _head_bytes: int | None = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._await_head()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._await_head()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self.cut_in(None)
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.transport.abort()

    def _await_head(self) -> None:
        self._head_bytes = 0
        self.cut_in(min(HEAD_WAIT_S, self.config.app.state.gateway.capacity.idle_seconds))


class _WebSocket(_Impatient, WebSocketsSansIOProtocol):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._allowance: float = MAX_START_BYTES
        self._farewell: asyncio.Future[int | None] = self.loop.create_future()
        """The code with which the client closes, or None if the connection breaks."""
        self.app_state = {**self.app_state, "admit": self._admit, "farewell": self._farewell}

    def data_received(self, data: bytes) -> None:
        self._allowance -= len(data)
        if self._allowance < 0:
            self.transport.abort()
        else:
            super().data_received(data)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        close = self.conn.close_rcvd
        self._farewell.set_result(close.code if close else None)

    def _admit(self) -> None:
        self._allowance = float("inf")
        # Once the socket is closed, a ping from a slow reader resets it, and unread answers go.
        self.close_timeout = self.config.app.state.gateway.capacity.idle_seconds


class Server(uvicorn.Server):
    def __init__(self, gateway: Gateway) -> None:
        config = uvicorn.Config(
            create_app(gateway),
            http=_Http,
            ws=_WebSocket,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,  # Images do not compress, and trying triples the cost.
            ws_ping_timeout=None,  # A pong may wait long behind the frames of a lossless stream.
            lifespan="off",
            log_config=None,
            access_log=False,
            timeout_keep_alive=75,  # Longer than proxies keep theirs.
            timeout_graceful_shutdown=SHUTDOWN_S,
        )
        super().__init__(config)
        self._gateway = gateway

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        admission, deadline = self._gateway.admission, time.monotonic() + SHUTDOWN_S
        admission.draining.set()
        while admission.streams and not self.force_exit and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: Any) -> None:
        """Uvicorn's own would raise the signal again before jobs and mail are put in order."""
        self.force_exit, self.should_exit = self.should_exit, True
