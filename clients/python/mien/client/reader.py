"""A stream's source, read beside the event loop."""

import asyncio
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue

from mien.client.sources import Timed

CLOSE_WAIT_S = 0.5
"""Time for a camera to finish its frame and be released before the program ends."""


class Reader:
    """Its thread is a daemon, unlike an executor's: a source may wait for ever."""

    def __init__(self, opener: Callable[[], Generator[Timed, None, None]]) -> None:
        self._orders = SimpleQueue[Future[Timed | None] | None]()
        self._next: asyncio.Future[Timed | None] | None = None
        self._closed = Future[None]()
        self._closed.set_running_or_notify_cancel()
        threading.Thread(target=self._serve, args=[opener()], name="source", daemon=True).start()

    def peek(self) -> "asyncio.Future[Timed | None]":
        """The same until `advance`, so that a break loses nothing. None marks the end."""
        if self._next is None:
            self._orders.put(order := Future[Timed | None]())
            self._next = asyncio.wrap_future(order)
        return self._next

    def advance(self) -> None:
        self._next = None

    async def close(self) -> None:
        self._orders.put(None)
        if self._next:
            self._next.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(self._closed), CLOSE_WAIT_S)

    def _serve(self, source: Generator[Timed, None, None]) -> None:
        while (order := self._orders.get()) and order.set_running_or_notify_cancel():
            try:
                order.set_result(next(source, None))
            except Exception as error:
                order.set_exception(error)
        source.close()
        self._closed.set_result(None)
