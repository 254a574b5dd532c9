"""A stream's flow control: which frames are analysed, which are dropped, and answers in order."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass
from functools import partial

from mien.gateway.session import Input, Outcome, Session
from mien.protocol.errors import MienError
from mien.protocol.limits import MAX_IMAGE_BYTES, WINDOW
from mien.protocol.mail import Analysed
from mien.protocol.stream import Dropped, Error, Summary, TrackSummary

LIVE_IN_FLIGHT = 2
"""One frame in analysis and one behind it keep a worker busy without building a queue."""
STALE_S = 0.1
"""A live frame that has waited this long gives way to a newer one."""
MAX_UNSENT_BYTES = 32 * 2**20
"""Answers that the client has not read. Past this, its frames are not read either."""
SLOT_BYTES = 200


@dataclass
class _Slot:
    """A place in the order of answers."""

    text: str | None = None


class Flow:
    def __init__(self, session: Session, *, live: bool) -> None:
        self._session, self._live = session, live
        self._waiting: deque[tuple[float, Input, _Slot]] = deque()
        self._slots: deque[_Slot] = deque()
        self._unsent_bytes = 0
        self._ended = False
        self._changed = asyncio.Event()
        self._tracks: dict[int, TrackSummary] = {}
        self._summary = Summary()

    @property
    def next_index(self) -> int:
        return self._summary.frames

    def add_frame(self, item: Input) -> None:
        self._summary.frames += 1
        slot = self._reserve()
        item.outcome.add_done_callback(partial(self._settled, item, slot))
        self._waiting.append((time.monotonic(), item, slot))
        self._dispatch()

    def refuse_frame(self, error: MienError) -> None:
        self._fail(self._reserve(), self.next_index, error)
        self._summary.frames += 1

    def refuse_message(self, error: MienError) -> None:
        self._fill(self._reserve(), Error.of(error).model_dump_json())

    def end(self) -> None:
        self._ended = True
        self._changed.set()

    def close(self) -> None:
        """Send the worker nothing more."""
        self._waiting.clear()

    async def room(self) -> None:
        """Wait until another message may be read."""
        while self._unsent_bytes > MAX_UNSENT_BYTES or (not self._live and self._full()):
            await self._change()

    async def next_answer(self) -> str | None:
        """The next answer as JSON, or None after the last."""
        while not self._slots or (text := self._slots[0].text) is None:
            if self._ended and not self._slots:
                return None
            await self._change()
        self._slots.popleft()
        self._unsent_bytes -= len(text) + SLOT_BYTES
        self._changed.set()
        return text

    def summary(self) -> Summary:
        return self._summary.model_copy(update={"tracks": list(self._tracks.values())})

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _full(self) -> bool:
        held = [*self._session.unanswered, *(item for _, item, _ in self._waiting)]
        return len(held) >= WINDOW + self._live or sum(len(i.image) for i in held) > MAX_IMAGE_BYTES

    def _dispatch(self) -> None:
        waiting, stale = self._waiting, time.monotonic() - STALE_S
        while len(waiting) > 1 and (waiting[0][0] < stale or self._full()):
            _, item, slot = waiting.popleft()
            self._summary.dropped += 1
            self._fill(slot, Dropped(index=item.index).model_dump_json())
        while waiting and not (self._live and len(self._session.unanswered) >= LIVE_IN_FLIGHT):
            self._session.submit(waiting.popleft()[1])

    def _settled(self, item: Input, slot: _Slot, future: asyncio.Future[Outcome]) -> None:
        outcome = future.result()
        if isinstance(outcome, Analysed):
            self._count_faces(outcome.face_ids, item.time)
            self._fill(slot, outcome.result)
        else:
            self._fail(slot, item.index, outcome)
        self._dispatch()

    def _count_faces(self, ids: list[int], at: float) -> None:
        for face_id in ids:
            if face_id not in self._tracks:
                self._tracks[face_id] = TrackSummary(id=face_id, start=at, end=at, frames=0)
            self._tracks[face_id].end = at
            self._tracks[face_id].frames += 1

    def _fail(self, slot: _Slot, index: int, error: MienError) -> None:
        self._summary.failed += 1
        self._fill(slot, Error.of(error, index).model_dump_json())

    def _reserve(self) -> _Slot:
        self._slots.append(_Slot())
        self._unsent_bytes += SLOT_BYTES
        return self._slots[-1]

    def _fill(self, slot: _Slot, text: str) -> None:
        slot.text = text
        self._unsent_bytes += len(text)
        self._changed.set()
