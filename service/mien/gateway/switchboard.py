"""A gateway's end of the broker: who the workers are, mail to them, and their replies."""

import asyncio
import random
import secrets
from collections import Counter, defaultdict
from typing import Protocol

from mien.broker.interface import Broker
from mien.broker.outages import Outages
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Close, Frame, Mail, Reply, WorkerStatus

ROLL_CALL_S = 0.2
MAIL_WAIT_S = 1.0
MAIL_LIMIT = 256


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
        self._subscribers: dict[str, Subscriber] = {}
        self._load = Counter[str]()
        self._outbox: dict[str, list[Mail]] = defaultdict(list)
        self._posted = asyncio.Event()
        self._outages = Outages()

    def subscribe(self, subscriber: Subscriber) -> tuple[str, str | None]:
        """A new token, and the least busy worker, if there is any."""
        token = secrets.token_hex(12)
        self._subscribers[token] = subscriber
        worker = min(self.workers, key=lambda w: (self._load[w], random.random()), default=None)
        self._load.update([worker] if worker else [])
        return token, worker

    def unsubscribe(self, token: str, worker: str | None) -> None:
        """Replies with this token are dropped from now on."""
        del self._subscribers[token]
        self._load -= Counter([worker] if worker else [])

    def post(self, worker: str, letter: Frame | Close) -> None:
        self._outbox[worker].append(letter)
        self._posted.set()

    async def call_roll(self) -> None:
        workers: list[WorkerStatus] = []
        async with self._outages.tolerated():
            workers = await self.broker.workers()
        self.workers = {status.id: status for status in workers}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for job in (self._watch, self._write, self._read):
                group.create_task(job())

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(ROLL_CALL_S)
            await self.call_roll()
            for subscriber in list(self._subscribers.values()):
                subscriber.check()

    async def _write(self) -> None:
        while True:
            await self._posted.wait()
            self._posted.clear()
            outbox, self._outbox = self._outbox, defaultdict(list)
            while outbox:
                async with self._outages.tolerated():
                    await self.broker.send(*outbox.popitem())

    async def _read(self) -> None:
        while True:
            async with self._outages.tolerated():
                for reply in await self.broker.receive(self.mailbox, MAIL_LIMIT, MAIL_WAIT_S):
                    if isinstance(reply, Reply) and reply.token in self._subscribers:
                        self._subscribers[reply.token].receive(reply)
