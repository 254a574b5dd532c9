"""What every kind of job has to hand, and the sending of a video to a worker."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mien.gateway.flow import Delivery, Flow, Ledger
from mien.gateway.jobs.store import Place, Record
from mien.gateway.recognizers.store import RecognizerStore
from mien.gateway.session import Session, Wishes
from mien.gateway.switchboard import Switchboard
from mien.gateway.unpack import Unpacker
from mien.protocol.mail import Finish, Input, Setup
from mien.protocol.video import Packet

if TYPE_CHECKING:
    from mien.media.demux import Demuxer

T = TypeVar("T")

WINDOW = 32
"""Wider than a stream's: nobody waits for these frames, and mail in bulk costs less."""


@dataclass
class Work:
    place: Place
    record: Record
    """The runner saves it often, so changes to its job show as progress."""
    board: Switchboard
    recognizers: RecognizerStore
    emotion: bool

    async def pump(
        self,
        setup: Setup,
        inputs: AsyncIterator[Input],
        wishes: Wishes,
        take: Callable[[Delivery], Awaitable[None]],
        ledger: Ledger | None = None,
    ) -> Delivery:
        """Send all the inputs, and hand each one's delivery to `take`. Returns the last."""
        ledger = ledger or Ledger()

        async def send() -> None:
            async for item in inputs:
                await flow.room()
                flow.add(item, wishes)
            flow.add(Finish(), wishes)

        with (
            closing(Session(self.board, setup, ledger.checkpoint, math.inf)) as session,
            closing(Flow(session, ledger, window=WINDOW)) as flow,
        ):
            async with asyncio.TaskGroup() as group:
                group.create_task(send())
                while True:
                    if (delivery := await flow.next()).error:
                        raise delivery.error
                    await take(delivery)
                    if delivery.last:
                        return delivery

    @asynccontextmanager
    async def video(self, skip: int = 0) -> AsyncIterator[tuple["Demuxer", AsyncIterator[Packet]]]:
        with closing(Unpacker(partial(self.place.upload.open, "rb"))) as unpacker:
            demuxer = await unpacker.open()
            self.record.job.duration = demuxer.duration and round(demuxer.duration, 3)
            yield demuxer, unpacker.packets(skip, WINDOW)

    def advance(self, progress: float) -> None:
        job = self.record.job
        if (progress := round(min(progress, 0.999), 3)) > job.progress:
            job.progress, self.record.attempts = progress, 0


async def in_thread(call: Callable[..., T], *arguments: object) -> T:
    """Like `asyncio.to_thread`, but a cancellation waits for it, so its files can be closed."""
    task = asyncio.ensure_future(asyncio.to_thread(call, *arguments))
    try:
        return await asyncio.shield(task)
    finally:
        if not task.done():
            await asyncio.wait([task])
