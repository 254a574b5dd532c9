"""From a stream's binary messages to a flow's inputs: one way for frames, and one for video."""

import asyncio
import time
from contextlib import closing

from msgspec.structs import replace

from mien.gateway.flow import Flow
from mien.gateway.session import Wishes
from mien.gateway.streams.chunks import Chunks
from mien.gateway.unpack import Unpacker
from mien.protocol.errors import Code, MienError, check_image_bytes
from mien.protocol.mail import Finish, Picture


class Frames:
    """A frame's time is as stated just before it, else from the frame rate, else its arrival."""

    def __init__(self, flow: Flow, wishes: Wishes, fps: float | None, begins_at: float) -> None:
        self.wishes = wishes
        self.stated: float | None = None
        self._flow, self._fps, self._begins_at = flow, fps, begins_at
        self._index = flow.ledger.frames
        self._zero: float | None = None

    async def room(self) -> None:
        await self._flow.room()

    async def run(self) -> None:
        """Whatever must go on beside the reading of messages."""

    def add(self, data: bytes) -> None:
        index, self._index, (stated, arrival) = self._index, self._index + 1, self._times()
        at = round(index / self._fps if self._fps else arrival, 6) if stated is None else stated
        try:
            check_image_bytes(len(data))
        except MienError as error:
            self._flow.refuse(error, index)
        else:
            self._flow.add(Picture(index, at, data), self.wishes)

    def end(self) -> None:
        self._flow.add(Finish(), self.wishes)

    def _times(self) -> tuple[float | None, float]:
        stated, self.stated, now = self.stated, None, time.monotonic()
        if self._zero is None:
            self._zero = now - self._begins_at
        return stated, now - self._zero


class Video(Frames):
    def __init__(
        self, flow: Flow, wishes: Wishes, fps: float | None, begins_at: float, skip: int
    ) -> None:
        """`skip` packets were analysed before the stream was resumed."""
        super().__init__(flow, wishes, fps, 0)
        self._chunks, self._offset, self._skip = Chunks(fps), begins_at, skip
        self._ended = asyncio.Event()
        self._trailing = False

    async def room(self) -> None:
        await self._chunks.hungry.wait()
        await self._flow.room()

    def add(self, data: bytes) -> None:
        if not self._trailing:
            self._chunks.put(data, *self._times())

    def end(self) -> None:
        self._chunks.close()
        self._ended.set()

    async def run(self) -> None:
        chunks = self._chunks
        with closing(Unpacker(lambda: chunks, chunks.time_at)) as unpacker, closing(chunks):
            try:
                await self._unpack(unpacker)
            except MienError as error:
                if chunks.size:
                    self._flow.refuse(error)
        self._flow.add(Finish(), self.wishes)

    async def _unpack(self, unpacker: Unpacker) -> None:
        demuxer = await unpacker.open()
        async for packet in unpacker.packets(self._skip):
            self._chunks.unused = 0
            if demuxer.raw and self._fps:
                packet = replace(packet, step=1 / self._fps)
            if packet.time is not None and self._offset:
                packet = replace(packet, time=packet.time + self._offset)
            await self._flow.room()
            self._flow.add(packet, self.wishes)
        if demuxer.has_trailer and not demuxer.warnings:
            self._trailing = True
            self._chunks.hungry.set()
            await self._ended.wait()
        if not self._ended.is_set():
            cause = " ".join(demuxer.warnings[-1:]) or "It has ended."
            raise MienError(Code.DAMAGED_VIDEO, f"The video cannot be read on. {cause}")
