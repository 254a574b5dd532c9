"""A video stream's bytes, as a file that a demuxer's thread can read."""

import asyncio
import queue
from collections import deque
from contextlib import suppress

from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_MESSAGE_BYTES

MAX_HEADER_BYTES = 16 * 2**20
MAX_MARKS = 4096


class Chunks:
    def __init__(self, fps: float | None) -> None:
        self._loop, self._fps = asyncio.get_running_loop(), fps
        self._queue = queue.SimpleQueue[bytes]()
        self._rest: memoryview | None = None
        self._ended = False
        self._marks: deque[tuple[int, float | None, float]] = deque(maxlen=MAX_MARKS)
        """Where each chunk begins, the time stated before it, and its arrival."""
        self.size = 0
        self.unused = 0
        """The bytes read since the caller last got a packet, and set this to 0."""
        self.hungry = asyncio.Event()
        """Set while the demuxer waits for more."""

    def put(self, data: bytes, stated: float | None, arrival: float) -> None:
        if data:
            self._marks.append((self.size, stated, arrival))
            self.size += len(data)
            self.hungry.clear()
            self._queue.put(data)

    def close(self) -> None:
        self._queue.put(b"")

    def read(self, size: int, /) -> bytes:
        if self._rest is None:
            self._rest = memoryview(self._beginning())
        elif not self._rest:
            self._rest = memoryview(self._next())
        data, self._rest = bytes(self._rest[:size]), self._rest[size:]
        return data

    def time_at(self, position: int, has_rate: bool) -> float | None:
        """For a raw stream's frame: as stated, else by `fps` or its own rate, else by arrival."""
        marks, stated = self._marks, None
        while len(marks) > 1 and marks[1][0] <= position:
            passed = marks.popleft()[1]
            stated = stated if passed is None else passed
        start, own, arrival = marks[0]
        marks[0] = start, None, arrival
        stated = stated if own is None else own
        return stated if stated is not None or has_rate or self._fps else arrival

    def _next(self) -> bytes:
        if self._ended:
            return b""
        if self.unused > MAX_MESSAGE_BYTES:
            detail = f"No frame was found in {MAX_MESSAGE_BYTES // 2**20} MB of the stream."
            raise MienError(Code.DAMAGED_VIDEO, detail)
        if self._queue.empty():
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self.hungry.set)
        data = self._queue.get()
        self._ended, self.unused = not data, self.unused + len(data)
        return data

    def _beginning(self) -> bytes:
        """FFmpeg seeks within an MP4's header, which works only if that comes in one piece."""
        data, at = bytearray(), 0
        while at + 8 <= MAX_HEADER_BYTES:
            while len(data) < at + 8 and (more := self._next()):
                data += more
            size, kind = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8]
            if data[4:8] != b"ftyp" or size < 8:
                break
            if kind == b"mdat":
                raise MienError(
                    Code.UNSUPPORTED_VIDEO,
                    "This MP4 has its index at the end, so it cannot be streamed. Send it to "
                    "/v1/jobs, or record fragmented MP4.",
                )
            at += size
            if kind == b"moov":
                while len(data) < min(at, MAX_HEADER_BYTES) and (more := self._next()):
                    data += more
                break
        return bytes(data)
