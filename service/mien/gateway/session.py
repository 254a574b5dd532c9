"""A run of inputs pinned to one worker, and moved to another when that one falls silent.

The session keeps the worker's last checkpoint and the inputs since. To start over, it draws a new
token and sends both again. It passes on each frame's answer once, with the same numbers.
"""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from mien.broker import metrics
from mien.broker.tracing import request_id
from mien.gateway.switchboard import Switchboard, no_worker
from mien.protocol import mail
from mien.protocol.errors import MienError
from mien.protocol.mail import Answer, Asked, Checkpoint, Done, Input, Picture, Reply, Setup
from mien.protocol.options import Options

TRIAL_AFTER_CRASHES = 2
"""Inputs that this many workers died on are tried in a spare process before they meet another."""
MAX_CRASHES = 8
WORKER_WAIT_S = 5
PROBE_AFTER_S = 0.5
MAX_REPLAY_BYTES = 256 * 2**20
"""Past this without a keyframe, a failover costs a video the frames up to its next one."""

log = logging.getLogger(__name__)

Outcome = Done | MienError


class Wishes(NamedTuple):
    """A caller's options, ready for a worker."""

    asked: Asked = Asked()
    models: Mapping[str, bytes] = {}
    """The recognizers' files, by digest."""

    @classmethod
    def plain(cls, options: Options) -> "Wishes":
        return cls(Asked(options.model_dump_json(exclude_defaults=True)))


@dataclass(slots=True, eq=False)
class _Pending:
    number: int
    item: Input
    wishes: Wishes
    settle: Callable[[Outcome], None] | None
    """None once it has been called."""
    fatal: bool = False


class Session:
    def __init__(
        self,
        board: Switchboard,
        setup: Setup,
        checkpoint: Checkpoint | None = None,
        patience_s: float = WORKER_WAIT_S,
    ) -> None:
        """Without a worker for `patience_s`, inputs fail. Call `close` when done."""
        if not board.available and patience_s < math.inf:
            raise no_worker()
        self._board, self._setup, self._patience_s = (
            board,
            replace(setup, request=request_id.get()),
            patience_s,
        )
        self._state = checkpoint.state if checkpoint else None
        self.next_number = checkpoint.replay_from if checkpoint else 0
        self._kept: deque[_Pending] = deque()
        self._kept_bytes = 0
        self._next_index = self._crashes = self._suspected_until = 0
        self._early: list[Answer] = []
        """New answers to inputs that were settled before: a fresh decoder may hold back less."""
        self.unanswered = self.unanswered_bytes = 0
        self.progress = 0.0
        self._pin()

    def _pin(self) -> None:
        self._token, self._worker = self._board.subscribe(self)
        self._in_flight: deque[_Pending] = deque()
        self._sent = 0
        self._open = self._drained = self._lost = False
        self._needed: tuple[str, float] | None = None
        self._heard_at = self._probed_at = time.monotonic()

    def submit(self, item: Input, wishes: Wishes, settle: Callable[[Outcome], None]) -> None:
        if not self._in_flight:
            self._heard_at = time.monotonic()
        pending = _Pending(self.next_number, item, wishes, settle)
        self.next_number, self.unanswered = self.next_number + 1, self.unanswered + 1
        self._kept.append(pending)
        self._kept_bytes += len(item.data)
        self.unanswered_bytes += len(item.data)
        self._post(pending)

    def close(self) -> None:
        if self._open and self._worker in self._board.workers:
            self._board.outbox.post(self._worker or "", mail.Close(self._token))
        self._board.unsubscribe(self._token, self._worker)

    def receive(self, reply: Reply) -> None:
        self._heard_at, answered = time.monotonic(), self._sent - len(self._in_flight)
        match reply:
            case Done() | mail.Failed() if self._in_flight and reply.sequence == answered:
                self._answered(self._in_flight.popleft(), reply)
            case mail.Alive() if reply.answered == answered:
                self.progress = reply.progress
                if self._needed and self._needed[1] < self._probed_at - 4 * PROBE_AFTER_S:
                    self._send_model(self._needed[0])
            case mail.Need():
                self._send_model(reply.digest)
            case mail.Fatal():
                self._give_up_on(reply.number)
                self._start_over("silence")
            case _:
                self._start_over("lost_mail")

    def check(self) -> None:
        board, now = self._board, time.monotonic()
        status = board.workers.get(self._worker or "")
        self._drained |= bool(status and status.draining)
        movable = self._setup.kind in ("stream", "examples", "training") or not self._open
        if board.available and (status is None or (status.draining and movable)):
            crashed = self._worker is not None and not self._drained
            if crashed:
                self._note_crash()
            self._start_over("silence" if crashed else "drain")
        elif status is None:
            self._lost = True
            if self.unanswered and now - self._heard_at > self._patience_s:
                for pending in [each for each in self._kept if each.settle]:
                    self._fail(pending, no_worker())
                self._start_over("silence")
        elif self._lost:
            self._start_over("lost_mail")
        elif self._in_flight and now - max(self._heard_at, self._probed_at) > PROBE_AFTER_S:
            self._probed_at = now
            board.outbox.post(status.id, mail.Probe(self._token, board.mailbox, self._sent))

    def _start_over(self, cause: str) -> None:
        if self._open:
            metrics.FAILOVERS.labels(cause).inc()
            log.info("Session %s leaves %s (%s)", self._setup.request, self._worker, cause)
        self.close()
        self._pin()
        for pending in self._kept:
            self._post(pending)

    def _post(self, pending: _Pending) -> None:
        board, token = self._board, self._token
        if self._worker and not self._lost:
            if not self._open:
                suspected = self._crashes >= TRIAL_AFTER_CRASHES and self._setup.kind != "training"
                trial = len(self._kept) * suspected
                opening = mail.Open(token, board.mailbox, self._setup, self._state, trial)
                board.outbox.post(self._worker, opening)
                self._open = True
            place = token, board.mailbox, self._sent, pending.number
            feed = mail.Feed(*place, pending.wishes.asked, pending.item, pending.fatal)
            board.outbox.post(self._worker, feed, urgent=len(self._in_flight) < 2)
        self._in_flight.append(pending)
        self._sent += 1

    def _send_model(self, digest: str) -> None:
        files = (each.wishes.models.get(digest) for each in self._in_flight)
        if self._worker and (data := next(filter(None, files), None)):
            self._needed = digest, time.monotonic()
            self._board.outbox.post(self._worker, mail.Model(self._token, digest, data))

    def _answered(self, pending: _Pending, reply: Done | mail.Failed) -> None:
        self._crashes *= pending.number + 1 < self._suspected_until
        self._needed = None
        self._open = not mail.is_last(self._setup, pending.item)
        if isinstance(reply, mail.Failed):
            self._fail(pending, MienError(reply.code, reply.detail))
            return
        if reply.checkpoint:
            self._state = reply.checkpoint.state
        self._trim(reply.checkpoint.replay_from if reply.checkpoint else 0)
        new = [answer for answer in reply.answers if answer.index >= self._next_index]
        self._next_index = new[-1].index + 1 if new else self._next_index
        if pending.settle is None:
            self._early += new
            return
        if self._early or len(new) < len(reply.answers):
            reply, self._early = replace(reply, answers=(*self._early, *new)), []
        self._settle(pending, reply)

    def _trim(self, replay_from: int) -> None:
        kept, most = self._kept, math.inf if self._setup.kind == "training" else MAX_REPLAY_BYTES
        while kept and (
            kept[0].number < replay_from or (self._kept_bytes > most and not kept[0].settle)
        ):
            self._kept_bytes -= len(kept.popleft().item.data)

    def _fail(self, pending: _Pending, error: MienError) -> None:
        if pending in self._kept:
            self._kept.remove(pending)
            self._kept_bytes -= len(pending.item.data)
        self._settle(pending, error)

    def _settle(self, pending: _Pending, outcome: Outcome) -> None:
        settle, pending.settle = pending.settle, None
        if settle:
            self.unanswered -= 1
            self.unanswered_bytes -= len(pending.item.data)
            settle(outcome)

    def _note_crash(self) -> None:
        """Replies go out in batches, so any unanswered input may have been the cause."""
        if first := next((each for each in self._kept if each.settle), None):
            self._crashes, self._suspected_until = self._crashes + 1, self.next_number
            if self._crashes >= MAX_CRASHES:
                self._give_up_on(first.number)

    def _give_up_on(self, number: int) -> None:
        log.warning(
            "Session %s gave up on input %d, which stops workers", self._setup.request, number
        )
        for pending in (each for each in self._kept if each.number == number):
            self._kept_bytes -= len(pending.item.data)
            self.unanswered_bytes -= len(pending.item.data) if pending.settle else 0
            pending.item, pending.fatal = replace(pending.item, data=b""), True


async def exchange(session: Session, item: Input, wishes: Wishes) -> Done:
    future = asyncio.Future[Outcome]()
    session.submit(
        item, wishes, lambda outcome: None if future.done() else future.set_result(outcome)
    )
    if isinstance(outcome := await future, MienError):
        raise outcome
    return outcome


async def ask(board: Switchboard, setup: Setup, file: bytes, wishes: Wishes) -> str:
    """A worker's answer to one file, as JSON."""
    started = time.monotonic()
    with closing(Session(board, setup)) as session:
        try:
            done = await exchange(session, Picture(0, 0.0, file), wishes)
        except MienError:
            metrics.frames("failed").inc()
            raise
    metrics.frames("analysed").inc()
    metrics.stage("total").observe(time.monotonic() - started)
    return done.answers[0].text
