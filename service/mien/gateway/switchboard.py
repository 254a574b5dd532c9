"""A gateway's end of the broker: who the workers are, mail to them, and their replies."""

import asyncio
import random
import secrets
from collections import Counter
from typing import Protocol

from mien.broker import metrics
from mien.broker.interface import Broker
from mien.broker.outages import Outages
from mien.broker.outbox import Outbox
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Reply, WorkerStatus

ROLL_CALL_S = 0.2
MAIL_WAIT_S = 1.0
MAIL_LIMIT = 256
LIVE_WAIT_S = 0.05
"""A worker whose live frames wait longer has no room for another camera."""


class Subscriber(Protocol):
    def receive(self, reply: Reply) -> None: ...

    def check(self) -> None:
        """Called after each roll call."""


def no_worker() -> MienError:
    return MienError(
        Code.NO_WORKER,
        "No worker is ready. Check that Redis is up and `mien worker` is running, then try again.",
    )


class Switchboard:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.mailbox = f"gateway-{secrets.token_hex(6)}"
        self.workers: dict[str, WorkerStatus] = {}
        self.available: dict[str, WorkerStatus] = {}
        """Those that take new work."""
        self.outages = Outages()
        self.outbox = Outbox(broker, self.outages)
        self._subscribers: dict[str, Subscriber] = {}
        self._load = Counter[str]()
        self._load_elsewhere: dict[str, int] = {}

    @property
    def has_room_for_live(self) -> bool:
        return any(status.live_wait_s < LIVE_WAIT_S for status in self.available.values())

    def subscribe(self, subscriber: Subscriber) -> tuple[str, str | None]:
        """A new token, and the least busy worker, if there is any."""
        token = secrets.token_hex(12)
        self._subscribers[token] = subscriber
        worker = min(self.available, key=self._rank, default=None)
        if worker:
            self._load[worker] += 1
        return token, worker

    def unsubscribe(self, token: str, worker: str | None) -> None:
        """Replies with this token are dropped from now on."""
        del self._subscribers[token]
        if worker:
            self._load[worker] -= 1
            if not self._load[worker]:
                del self._load[worker]

    async def call_roll(self) -> None:
        workers: list[WorkerStatus] = []
        async with self.outages.tolerated():
            workers = await self.broker.workers()
        before, self.workers = self.workers, {status.id: status for status in workers}
        self.available = {status.id: status for status in workers if not status.draining}
        self._load_elsewhere = {w.id: max(w.sessions - self._load[w.id], 0) for w in workers}
        metrics.WORKERS.set(len(self.available))
        metrics.WORKERS_BUSY.set(sum(status.busy for status in workers))
        for subscriber in list(self._subscribers.values()):
            subscriber.check()
        for gone in before.keys() - self.workers.keys():  # No frame may lie in Redis unread.
            self.outbox.withdraw(gone)
            async with self.outages.tolerated():
                await self.broker.discard(gone)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for job in (self._watch, self.outbox.run, self._read):
                group.create_task(job())

    def _rank(self, worker: str) -> tuple[bool, float, float]:
        # What others have pinned is a heartbeat old, so it counts for less than what is known.
        load = self._load[worker] + 0.9 * self._load_elsewhere[worker]
        return self.available[worker].live_wait_s >= LIVE_WAIT_S, load, random.random()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(ROLL_CALL_S)
            await self.call_roll()

    async def _read(self) -> None:
        while True:
            async with self.outages.tolerated():
                for reply in await self.broker.receive(self.mailbox, MAIL_LIMIT, MAIL_WAIT_S):
                    if isinstance(reply, Reply) and reply.token in self._subscribers:
                        self._subscribers[reply.token].receive(reply)
