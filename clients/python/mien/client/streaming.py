"""A stream that outlives its connection."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from mien.client.frames import to_pandas
from mien.client.reader import Reader
from mien.client.sources import Timed
from mien.client.transport import RETRIES, Transport
from mien.protocol.errors import PASSING, MienError
from mien.protocol.results import FrameResult
from mien.protocol.stream import Error, Summary

if TYPE_CHECKING:
    import pandas as pd

AHEAD = {"live": 4, "lossless": 16}
"""Frames sent and not answered. Past this, a camera's are skipped, and a recording's wait."""
LEAST_AHEAD_BYTES, UNANSWERED_FRAMES = 2**16, 48
"""The second is about how many frames of a video a gateway has read and not answered."""
MAX_HELD_BYTES = 512 * 2**20
RETRY_S, BUSY_RETRY_S, GIVE_UP_S = 0.25, 1, 45
SILENCE_S = {"live": 10, "lossless": 35}
"""A gateway that owes an answer for so long is gone. It would have said that it has no worker."""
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
        self._held: deque[tuple[int, Timed]] = deque()
        """The frames since the last checkpoint."""
        self._sent = self._answered = self._held_bytes = 0
        self._furthest = 0
        """The bytes of a video that have been sent on any connection."""
        self._changed = asyncio.Event()
        self._resume: dict[str, Any] | None = None
        self._stopped = self._ended = False
        self._receipts = 0
        """For chunks of a video, which show that a gateway is alive while it answers nothing."""
        self._wake: Callable[[], object] = lambda: None

    def stop(self) -> None:
        """Send nothing more. The iteration ends with the answers that are still due."""
        self._stopped = True
        with suppress(RuntimeError):  # The loop has closed.
            self._wake()

    async def to_pandas(self) -> "pd.DataFrame":
        return to_pandas([result async for result in self])

    async def __aiter__(self) -> AsyncGenerator[FrameResult, None]:
        broke_at: float | None = None
        self._reader, refusals = Reader(self._open_source), 0
        self._wake = partial(asyncio.get_running_loop().call_soon_threadsafe, self._changed.set)
        try:
            while self.summary is None:
                try:
                    async with aclosing(self._connection()) as results:
                        async for result in results:
                            broke_at = None
                            yield result
                except MienError as error:
                    broke_at, refusals = broke_at or time.monotonic(), refusals + 1
                    late = time.monotonic() - broke_at > GIVE_UP_S
                    if error.code not in PASSING or (late if self._resume else refusals > RETRIES):
                        raise
                    await asyncio.sleep(BUSY_RETRY_S)
                except _BrokenError as error:
                    broke_at = broke_at or time.monotonic()
                    if not self._resume or time.monotonic() - broke_at > GIVE_UP_S:
                        raise self._transport.unreachable(error) from error
                    await asyncio.sleep(RETRY_S)
        finally:
            await self._reader.close()

    async def _connection(self) -> AsyncGenerator[FrameResult, None]:
        transport = self._transport
        start = self._start | {"key": transport.key, "resumable": True, "resume": self._resume}
        try:
            socket = await connect(
                f"ws{transport.url.removeprefix('http')}/v1/stream",
                compression=None,
                max_size=None,
                ping_timeout=None,  # A pong may wait long behind the frames.
                close_timeout=2,
                proxy=None if transport.direct else True,
            )
        except (OSError, WebSocketException) as error:
            raise _BrokenError(error) from error
        sender = None
        try:
            await socket.send(json.dumps(start))
            await self._begin(await self._receive(socket, ready=False))
            sender = asyncio.create_task(self._send(socket))
            while self.summary is None:
                if result := self._take(await self._receive(socket)):
                    yield result
        except ConnectionClosed as error:
            if sender and sender.done() and (failure := sender.exception()):
                raise failure from None
            raise _BrokenError(error) from error
        finally:
            if sender:
                sender.cancel()
            await asyncio.gather(socket.close(), _discard_rest(socket))

    async def _receive(self, socket: ClientConnection, *, ready: bool = True) -> Any:
        silent_s = 0
        while silent_s < SILENCE_S[self._start["mode"]]:
            receipts = self._receipts
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    return msgspec.json.decode(await socket.recv(decode=False))
            owed = not ready or self._is_video or self._ended or self._sent > self._answered
            silent_s = silent_s + 1 if owed and receipts == self._receipts else 0
        socket.transport.abort()  # A close would tell the gateway to forget the stream.
        raise _BrokenError(f"it has been silent for {silent_s} s")

    async def _begin(self, ready: dict[str, Any]) -> None:
        if ready["type"] == "error":
            refusal = Error(**ready)
            raise MienError(refusal.code, refusal.detail)
        if self._resume and self._is_video:  # The server skips what it has analysed.
            await self._reader.close()
            self._reader = Reader(self._open_source)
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
            self._changed.set()
            if kind == "error":
                self.errors.append(Error(**message))
            return message if kind == "frame" else None
        return None

    async def _send(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            try:
                self._ended = False
                await (self._send_video if self._is_video else self._send_frames)(socket)
                self._ended = True
                await socket.send('{"type": "end"}')
            except ConnectionClosed:
                raise
            except Exception:  # The source has failed: closing wakes the reader, which reports it.
                socket.transport.abort()
                raise

    async def _send_frames(self, socket: ClientConnection) -> None:
        for _, frame in list(self._held):
            await _send_frame(socket, frame)
        ahead = AHEAD[self._start["mode"]]
        while new := await self._next_frame():
            if not self._paced:
                await self._until(lambda: self._sent - self._answered < ahead)
            self._reader.advance()
            if self._sent - self._answered < ahead:
                self._hold(new)
                await _send_frame(socket, new)

    async def _send_video(self, socket: ClientConnection) -> None:
        """Pongs serve as receipts. Buffers would else take minutes of video, and hold up `stop`."""
        unread: deque[tuple[int, Awaitable[float]]] = deque()
        sent = read = 0
        while chunk := await asyncio.shield(self._reader.peek()):
            if self._stopped and sent >= self._furthest:
                return
            self._reader.advance()
            sent += len(chunk[1])
            self._furthest = max(self._furthest, sent)
            await socket.send(chunk[1])
            unread.append((sent, await socket.ping()))
            frame_bytes = read / (self._answered + UNANSWERED_FRAMES)
            while sent - read > LEAST_AHEAD_BYTES + AHEAD["lossless"] * frame_bytes:
                read, pong = unread.popleft()
                await pong
                self._receipts += 1

    async def _next_frame(self) -> Timed | None:
        """None once the source has ended, or the stream is stopped."""
        coming = self._reader.peek()
        coming.add_done_callback(lambda _: self._changed.set())
        await self._until(coming.done)
        return None if self._stopped else coming.result()

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Or until the stream is stopped."""
        while not self._stopped and not condition():
            self._changed.clear()
            await self._changed.wait()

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


async def _discard_rest(socket: ClientConnection) -> None:
    """The server's half of a close comes behind the answers that are still due."""
    with suppress(ConnectionClosed):
        async for _ in socket:
            pass


async def _send_frame(socket: ClientConnection, frame: Timed) -> None:
    at, data = frame
    if at is not None:
        await socket.send(json.dumps({"type": "time", "time": round(float(at), 6)}))
    await socket.send(data)
