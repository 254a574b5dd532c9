"""Flow control: which inputs are analysed, which are dropped, and their answers in order."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass
from functools import partial

from msgspec import Struct, msgpack
from msgspec.structs import replace

from mien.broker import metrics
from mien.gateway.admission import Budget
from mien.gateway.session import Outcome, Session, Wishes
from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_IMAGE_BYTES, WINDOW
from mien.protocol.mail import Answer, Checkpoint, Ending, Finish, Input, Picture
from mien.protocol.stream import Dropped, Error, Summary
from mien.protocol.video import Packet

STALE_S = 0.1
"""A live picture that has waited this long gives way to a newer one."""
SLOW_S = 0.03
"""While answers take longer, only the newest picture is worth sending, and only one at a time."""
STALE_PACKET_S = 0.5
"""Longer, because a recorder sends its frames in bursts."""
LIVE_PACKETS = 4096
MAX_UNSENT_BYTES = 32 * 2**20
"""Answers that the client has not read. Past this, its frames are not read either."""
LEAST_UNSENT_BYTES = 2**20
"""The same, while the gateway's memory is scarce."""
SLOT_BYTES = 200
MAX_TRACKS = 10_000


class Ledger(Struct):
    """What has been delivered. Taken with a checkpoint, it lets a run be picked up elsewhere."""

    frames: int = 0
    dropped: int = 0
    failed: int = 0
    time: float = 0
    inputs: int = 0
    tracks: list[bytes] = []
    checkpoint: Checkpoint | None = None

    def summary(self, ending: Ending | None) -> Summary:
        tracks = [*self.tracks, *(ending.tracks if ending else ())]
        return Summary.model_construct(
            frames=self.frames,
            dropped=self.dropped,
            failed=self.failed,
            tracks=sorted(map(msgpack.decode, tracks), key=lambda track: track["id"]),
            events=list(map(msgpack.decode, ending.events if ending else ())),
        )


@dataclass(slots=True)
class Delivery:
    """What came of one input."""

    wishes: Wishes | None = None
    answers: tuple[Answer, ...] = ()
    error: MienError | None = None
    """About no frame."""
    unserved: bool = False
    """It failed for want of a worker."""
    checkpoint: Checkpoint | None = None
    ending: Ending | None = None
    last: bool = False
    number: int = 0
    size: int = 0
    """In bytes, once it is complete."""


class Flow:
    def __init__(
        self,
        session: Session,
        ledger: Ledger,
        *,
        live: bool = False,
        window: int = WINDOW,
        budget: Budget | None = None,
    ) -> None:
        self._session, self._live, self._window = session, live, window
        self.ledger, self._budget = ledger, budget or Budget()
        self._waiting: deque[tuple[float, Input, Delivery]] = deque()
        self._waiting_bytes = self._unsent_bytes = 0
        self._slots: deque[Delivery] = deque()
        self._took_s = 0.0
        self._changed, self._ready = asyncio.Event(), asyncio.Event()

    @property
    def idle(self) -> bool:
        return not self._slots

    def add(self, item: Input, wishes: Wishes) -> None:
        self._slots.append(Delivery(wishes, last=isinstance(item, Finish)))
        self._waiting.append((time.monotonic(), item, self._slots[-1]))
        self._waiting_bytes += len(item.data)
        self._dispatch()

    def refuse(self, error: MienError, index: int | None = None) -> None:
        self._slots.append(Delivery())
        self._fail(self._slots[-1], error, index)

    def close(self) -> None:
        self._waiting.clear()
        self._hold(-self._unsent_bytes)

    async def room(self) -> None:
        """Wait until another input may be added."""
        while self._full():
            self._changed.clear()
            await self._changed.wait()

    async def next(self) -> Delivery:
        while not self._slots or not self._slots[0].size:
            self._ready.clear()
            await self._ready.wait()
        delivery, ledger = self._slots.popleft(), self.ledger
        self._hold(-delivery.size)
        for answer in delivery.answers:
            metrics.frames(answer.fate).inc()
            ledger.frames, ledger.time = ledger.frames + 1, answer.time or ledger.time
            ledger.dropped += answer.fate == "dropped"
            ledger.failed += answer.fate == "failed"
            ledger.tracks += answer.tracks
        if len(ledger.tracks) > MAX_TRACKS:
            ledger.tracks.sort(key=lambda track: -msgpack.decode(track)["frames"])
            del ledger.tracks[MAX_TRACKS * 9 // 10 :]
        if delivery.checkpoint:
            ledger.checkpoint, ledger.inputs = delivery.checkpoint, delivery.number + 1
        self._changed.set()
        return delivery

    def _full(self) -> bool:
        scarce = self._budget.scarce
        if self._unsent_bytes > (LEAST_UNSENT_BYTES if scarce else MAX_UNSENT_BYTES):
            return True
        if not self._live:
            session = self._session
            return session.unanswered >= self._window or session.unanswered_bytes > MAX_IMAGE_BYTES
        return len(self._waiting) >= LIVE_PACKETS or self._waiting_bytes > MAX_IMAGE_BYTES

    def _dispatch(self) -> None:
        waiting, session, now = self._waiting, self._session, time.monotonic()
        slow = self._took_s > SLOW_S
        while waiting:
            came_at, item, delivery = waiting[0]
            followed = len(waiting) > 1 and not isinstance(waiting[1][1], Finish)
            most = self._window
            if self._live and isinstance(item, Picture):
                crowded = len(waiting) > self._window or self._waiting_bytes > MAX_IMAGE_BYTES
                if followed and (slow or crowded or now - came_at > STALE_S):
                    self._take()
                    text = Dropped(index=item.index).model_dump_json()
                    self._complete(delivery, (Answer(item.index, "dropped", text, item.time),))
                    continue
                most = 1 if slow else 2
            if self._live and session.unanswered >= most:
                return
            self._take()
            if self._live and isinstance(item, Packet) and followed:
                item = replace(item, stale=now - came_at > STALE_PACKET_S)
            delivery.number, index = session.next_number, getattr(item, "index", None)
            settle = partial(self._settled, delivery, index, came_at, now)
            session.submit(item, delivery.wishes or Wishes(), settle)

    def _take(self) -> None:
        self._waiting_bytes -= len(self._waiting.popleft()[1].data)
        self._changed.set()

    def _settled(
        self,
        delivery: Delivery,
        index: int | None,
        came_at: float,
        sent_at: float,
        outcome: Outcome,
    ) -> None:
        now = time.monotonic()
        self._took_s += (now - sent_at - self._took_s) / 8
        metrics.stage("total").observe(now - came_at)
        if isinstance(outcome, MienError):
            self._fail(delivery, outcome, index)
        else:
            delivery.checkpoint, delivery.ending = outcome.checkpoint, outcome.ending
            self._complete(delivery, outcome.answers)
        if self._waiting:  # Not from within the session's own bookkeeping.
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _fail(self, delivery: Delivery, error: MienError, index: int | None) -> None:
        delivery.unserved = error.code is Code.NO_WORKER
        if index is None:
            delivery.error = error
            self._complete(delivery, ())
        else:
            text = Error.of(error, index).model_dump_json()
            self._complete(delivery, (Answer(index, "failed", text),))

    def _complete(self, delivery: Delivery, answers: tuple[Answer, ...]) -> None:
        delivery.answers = answers
        delivery.size = SLOT_BYTES + sum(len(each.text) + len(each.data) for each in answers)
        delivery.size += len(delivery.checkpoint.state) if delivery.checkpoint else 0
        self._hold(delivery.size)
        self._changed.set()
        self._ready.set()

    def _hold(self, size: int) -> None:
        self._unsent_bytes += size
        self._budget.held += size
