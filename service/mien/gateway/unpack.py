"""Demuxing beside the event loop, for jobs and streams."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from mien.protocol.video import Packet

if TYPE_CHECKING:
    from mien.media.demux import Clock, Demuxer

BATCH_BYTES = 4 * 2**20


class Unpacker:
    """Has a thread of its own, since a stream's reader may block for long. Call `close`."""

    def __init__(self, opener: Callable[[], Any], clock: "Clock | None" = None) -> None:
        self._opener, self._clock = opener, clock
        self._thread = ThreadPoolExecutor(1, "demux")
        self._file: Any = None
        self._demuxer: Demuxer | None = None

    async def open(self) -> "Demuxer":
        return await asyncio.wrap_future(self._thread.submit(self._open))

    async def packets(self, skip: int = 0, batch: int = 1) -> AsyncIterator[Packet]:
        assert self._demuxer is not None
        source = (packet for at, packet in enumerate(self._demuxer) if at >= skip)
        while packets := await asyncio.wrap_future(self._thread.submit(_take, source, batch)):
            for packet in packets:
                yield packet

    def close(self) -> None:
        self._thread.submit(self._close)
        self._thread.shutdown(wait=False)

    def _open(self) -> "Demuxer":
        from mien.media.demux import Demuxer  # FFmpeg is large, and pictures do without it.

        self._file = self._opener()
        self._demuxer = Demuxer(self._file, self._clock)
        return self._demuxer

    def _close(self) -> None:
        for each in (self._demuxer, self._file):
            if each:
                each.close()


def _take(source: Iterator[Packet], count: int) -> list[Packet]:
    packets, size = list[Packet](), 0
    while len(packets) < count and size < BATCH_BYTES and (packet := next(source, None)):
        packets.append(packet)
        size += len(packet.data)
    return packets
