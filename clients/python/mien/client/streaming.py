"""A stream that outlives its connection."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from mien.client.frames import to_pandas
from mien.client.sources import Timed
from mien.client.transport import Transport
from mien.protocol.errors import PASSING, MienError
from mien.protocol.results import FrameResult
from mien.protocol.stream import Error, Summary

if TYPE_CHECKING:
    import pandas as pd

AHEAD = {"live": 4, "lossless": 16}
"""Frames sent and not answered. Past this, a camera's are skipped, and a recording's wait."""
MAX_HELD_BYTES = 512 * 2**20
RETRY_S, GIVE_UP_S = 0.25, 45
MAX_ERRORS = 1000


class AsyncStream:
    """Iterate over it once, for the frame results. Afterwards it has a `summary`."""

    def __init__(
        self,
        transport: Transport,
        start: dict[str, Any],
        source: Callable[[], Generator[Timed, None, None]],
        *,
        paced: bool,
    ) -> None:
        """A `paced` source does not wait for its reader. That of a video can be opened again."""
        self.summary: Summary | None = None
        self.errors: deque[Error] = deque(maxlen=MAX_ERRORS)
        """The frames that failed."""
        self._transport, self._start, self._open_source = transport, start, source
        self._paced, self._is_video = paced, start["input"] == "video"
        self._thread = ThreadPoolExecutor(1, "source")
        self._source = source()
        self._reading: Future[Timed | None] | None = None
        self._held: deque[tuple[int, Timed]] = deque()
        """The frames since the last checkpoint."""
        self._sent = self._answered = self._held_bytes = 0
        self._room = asyncio.Event()
        self._resume: dict[str, Any] | None = None
        self._stopped = False

    def stop(self) -> None:
        """Send nothing more. The iteration ends with the answers that are still due."""
        self._stopped = True

    async def to_pandas(self) -> "pd.DataFrame":
        return to_pandas([result async for result in self])

    async def __aiter__(self) -> AsyncGenerator[FrameResult, None]:
        broke_at: float | None = None
        try:
            while self.summary is None:
                try:
                    async with aclosing(self._connection()) as results:
                        async for result in results:
                            broke_at = None
                            yield result
                except (_BrokenError, MienError) as error:
                    broke_at = broke_at or time.monotonic()
                    final = isinstance(error, MienError) and error.code not in PASSING
                    if final or not self._resume or time.monotonic() - broke_at > GIVE_UP_S:
                        if isinstance(error, MienError):
                            raise
                        raise self._transport.unreachable(error) from error
                    await asyncio.sleep(RETRY_S)
        finally:
            self._thread.submit(self._source.close)
            self._thread.shutdown(wait=False)

    async def _connection(self) -> AsyncGenerator[FrameResult, None]:
        transport = self._transport
        start = self._start | {"key": transport.key, "resumable": True, "resume": self._resume}
        try:
            socket = await connect(
                f"ws{transport.url.removeprefix('http')}/v1/stream",
                compression=None,
                max_size=None,
                ping_timeout=None,  # A pong may wait long behind the frames.
                close_timeout=1,
                proxy=None if transport.direct else True,
            )
        except (OSError, WebSocketException) as error:
            raise _BrokenError(error) from error
        sender = None
        try:
            await socket.send(json.dumps(start))
            self._begin(json.loads(await socket.recv()))
            sender = asyncio.create_task(self._send(socket))
            while self.summary is None:
                if result := self._take(msgspec.json.decode(await socket.recv(decode=False))):
                    yield result
        except ConnectionClosed as error:
            if sender and sender.done() and (failure := sender.exception()):
                raise failure from None
            raise _BrokenError(error) from error
        finally:
            if sender:
                sender.cancel()
            await socket.close()

    def _begin(self, ready: dict[str, Any]) -> None:
        if ready["type"] == "error":
            refusal = Error(**ready)
            raise MienError(refusal.code, refusal.detail)
        if self._resume and self._is_video:  # The server skips what it has analysed.
            self._thread.submit(self._source.close)
            self._source, self._reading = self._open_source(), None
        self._resume = self._resume or {
            "session": ready["session"],
            "secret": ready["secret"],
            "index": 0,
        }

    def _take(self, message: Any) -> FrameResult | None:
        assert self._resume is not None
        kind, index = message["type"], message.get("index")
        if kind == "summary":
            self.summary = Summary(**message)
        elif kind == "checkpoint":
            self._resume["index"] = index
            while self._held and self._held[0][0] < index:
                self._held_bytes -= len(self._held.popleft()[1][1])
        elif index is None:
            error = Error(**message)
            if error.code not in PASSING:
                raise MienError(error.code, error.detail)
        elif index >= self._answered:  # Those before came ahead of the break.
            self._answered = index + 1
            self._room.set()
            if kind == "error":
                self.errors.append(Error(**message))
            return message if kind == "frame" else None
        return None

    async def _send(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            try:
                await self._send_all(socket)
            except ConnectionClosed:
                raise
            except Exception:  # The source has failed: closing wakes the reader, which reports it.
                socket.transport.abort()
                raise

    async def _send_all(self, socket: ClientConnection) -> None:
        for _, frame in list(self._held):
            await _send_frame(socket, frame)
        ahead = AHEAD[self._start["mode"]]
        while not self._stopped and (frame_or_end := await self._read()):
            while not self._is_video and not self._paced and self._sent - self._answered >= ahead:
                self._room.clear()
                await self._room.wait()
            self._reading = None
            if not self._is_video:
                if self._sent - self._answered >= ahead:
                    continue
                self._hold(frame_or_end)
            await _send_frame(socket, frame_or_end)
        await socket.send('{"type": "end"}')

    async def _read(self) -> Timed | None:
        """What it gives stays in `_reading` until it is held, so that a break loses nothing."""
        self._reading = self._reading or self._thread.submit(next, self._source, None)
        return await asyncio.shield(asyncio.wrap_future(self._reading))

    def _hold(self, frame: Timed) -> None:
        self._held.append((self._sent, frame))
        self._sent, self._held_bytes = self._sent + 1, self._held_bytes + len(frame[1])
        while self._held_bytes > MAX_HELD_BYTES:  # The place is kept, so the indices stay right.
            at, (index, (when, data)) = next(
                each for each in enumerate(self._held) if each[1][1][1]
            )
            self._held[at], self._held_bytes = (index, (when, b"")), self._held_bytes - len(data)


class _BrokenError(Exception):
    pass


async def _send_frame(socket: ClientConnection, frame: Timed) -> None:
    at, data = frame
    if at is not None:
        await socket.send(json.dumps({"type": "time", "time": round(float(at), 6)}))
    await socket.send(data)
