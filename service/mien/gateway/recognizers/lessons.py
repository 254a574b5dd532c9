"""Having a worker learn something."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec import msgpack

from mien.gateway.session import WORKER_WAIT_S, Session, Wishes, exchange
from mien.gateway.switchboard import Switchboard
from mien.protocol.lessons import Lesson
from mien.protocol.mail import Finish, Picture, Setup

PART_BYTES = 2 * 2**20
PROGRESS_S = 0.5


async def learn(
    board: Switchboard,
    lesson: Lesson,
    data: Sequence[bytes],
    report: Callable[[float], None] | None = None,
) -> bytes:
    """The recognizer's file. Only a job, which has a `report` to make, waits long for a worker."""
    setup, patience_s = Setup("training", "background"), math.inf if report else WORKER_WAIT_S
    with closing(Session(board, setup, None, patience_s)) as session:
        part = bytearray()
        for at, piece in enumerate(data, 1):
            part += piece
            if len(part) >= PART_BYTES or at == len(data):
                await exchange(session, Picture(at, 0, bytes(part)), Wishes())
                part.clear()
        task = asyncio.create_task(exchange(session, Finish(msgpack.encode(lesson)), Wishes()))
        try:
            while not (await asyncio.wait([task], timeout=PROGRESS_S))[0]:
                if report:
                    report(session.progress)
        finally:
            task.cancel()
    return task.result().answers[0].data
