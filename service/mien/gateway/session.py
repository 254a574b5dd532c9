"""A run of frames pinned to one worker, and moved to another when that one falls silent.

The session keeps the worker's last snapshot and every frame not yet answered. To start over, it
draws a new token and sends both again, so each frame gets one answer, with the same numbers.
"""

import asyncio
import logging
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field

from mien.gateway.switchboard import Switchboard, no_worker
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Analysed, Close, Failed, Frame, Gap, Kind, Reply
from mien.protocol.options import Options

MAX_CRASHES = 2
"""A frame is given up once this many workers died on it, before it takes down all the others."""
WORKER_WAIT_S = 5
LOST_AFTER_IDLE_WAITS = 4
"""A worker that idles this often (two seconds) while it owes a reply never got the frame."""
STALLED_AFTER_S = 45
"""For a frame lost on its way to a worker that others keep busy."""

log = logging.getLogger(__name__)

Outcome = Analysed | MienError


@dataclass
class Input:
    index: int
    time: float
    options: str
    image: bytes
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    crashes: int = 0

    def settle(self, outcome: Outcome) -> None:
        self.image = b""
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Session:
    def __init__(self, board: Switchboard, kind: Kind) -> None:
        """Call `close` when done."""
        if not board.workers:
            raise no_worker()
        self._board, self._kind = board, kind
        self._snapshot: bytes | None = None
        self.unanswered: deque[Input] = deque()
        self._pin()

    def submit(self, item: Input) -> None:
        if not self.unanswered:
            self._note_progress()
        self.unanswered.append(item)
        self._post(item)

    def close(self) -> None:
        if self._worker and self._sent and (self.unanswered or self._kind == "stream"):
            self._board.post(self._worker, Close(self._token))
        self._board.unsubscribe(self._token, self._worker)

    def receive(self, reply: Reply) -> None:
        if isinstance(reply, Gap) or reply.sequence != self._sent - len(self.unanswered):
            self._start_over()
            return
        self._note_progress()
        if isinstance(reply, Failed):
            self.unanswered.popleft().settle(MienError(reply.code, reply.detail))
        else:
            self._snapshot = reply.snapshot
            self.unanswered.popleft().settle(reply)

    def check(self) -> None:
        workers = self._board.workers
        waited_s = time.monotonic() - self._progress_at
        status = workers.get(self._worker or "")
        if status is None and workers:
            self._start_over(crashed=self._worker is not None)
        elif not self.unanswered:
            return
        elif status is None:
            if waited_s > WORKER_WAIT_S:
                while self.unanswered:
                    self.unanswered.popleft().settle(no_worker())
                self._start_over()
        elif waited_s > STALLED_AFTER_S:
            self._start_over(crashed=True)
        elif status.idle_waits - self._idle_waits >= LOST_AFTER_IDLE_WAITS:
            self._start_over()

    def _pin(self) -> None:
        self._token, self._worker = self._board.subscribe(self)
        self._sent = 0
        self._note_progress()

    def _start_over(self, *, crashed: bool = False) -> None:
        if crashed and self.unanswered:
            log.warning("%s fell silent; replaying %d frame(s)", self._worker, len(self.unanswered))
            self.unanswered[0].crashes += 1
            if self.unanswered[0].crashes >= MAX_CRASHES:
                detail = f"{MAX_CRASHES} workers stopped while they held this picture."
                self.unanswered.popleft().settle(MienError(Code.ANALYSIS_FAILED, detail))
        self.close()
        self._pin()
        for item in self.unanswered:
            self._post(item)

    def _post(self, item: Input) -> None:
        if self._worker:
            snapshot = None if self._sent else self._snapshot
            address = (self._token, self._board.mailbox, self._sent, snapshot)
            frame = Frame(*address, item.index, item.time, item.options, item.image, self._kind)
            self._board.post(self._worker, frame)
        self._sent += 1

    def _note_progress(self) -> None:
        self._progress_at = time.monotonic()
        status = self._board.workers.get(self._worker or "")
        self._idle_waits = status.idle_waits if status else 0


async def ask(board: Switchboard, kind: Kind, file: bytes, options: Options) -> str:
    """A worker's answer to one file, as JSON."""
    item = Input(0, 0.0, options.model_dump_json(), file)
    with closing(Session(board, kind)) as session:
        session.submit(item)
        outcome = await item.outcome
    if isinstance(outcome, MienError):
        raise outcome
    return outcome.result
