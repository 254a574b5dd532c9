"""A broker for a gateway and workers that share one event loop."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from mien.broker.interface import MAIL_TTL_S, WORKER_TTL_S
from mien.protocol.mail import Mail, WorkerStatus


class InProcessBroker:
    kind: Final = "in-process"

    def __init__(self, worker_ttl_s: float = WORKER_TTL_S, mail_ttl_s: float = MAIL_TTL_S) -> None:
        self._worker_ttl_s, self._mail_ttl_s = worker_ttl_s, mail_ttl_s
        self._mailboxes: dict[str, asyncio.Queue[Mail]] = defaultdict(asyncio.Queue)
        self._expiries: dict[str, asyncio.TimerHandle] = {}
        self._kept: dict[str, tuple[bytes, asyncio.TimerHandle]] = {}
        self._workers: dict[str, tuple[WorkerStatus, float]] = {}

    async def send(self, mailbox: str, letters: Sequence[Mail]) -> None:
        for letter in letters:
            self._mailboxes[mailbox].put_nowait(letter)
        if expiry := self._expiries.get(mailbox):
            expiry.cancel()
        loop = asyncio.get_running_loop()
        self._expiries[mailbox] = loop.call_later(self._mail_ttl_s, self._empty, mailbox)

    async def receive(self, mailbox: str, limit: int, wait_s: float) -> list[Mail]:
        queue, letters = self._mailboxes[mailbox], []
        if queue.empty() and wait_s:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    letters.append(await queue.get())
        while len(letters) < limit and not queue.empty():
            letters.append(queue.get_nowait())
        return letters

    async def announce(self, status: WorkerStatus) -> None:
        self._workers[status.id] = status, time.monotonic() + self._worker_ttl_s

    async def retire(self, worker: str) -> None:
        self._workers.pop(worker, None)
        self._empty(worker)

    async def workers(self) -> list[WorkerStatus]:
        return [status for status, until in self._workers.values() if time.monotonic() < until]

    async def discard(self, mailbox: str) -> None:
        self._empty(mailbox)

    async def keep(self, name: str, value: bytes, ttl_s: float) -> None:
        await self.forget(name)
        self._kept[name] = value, asyncio.get_running_loop().call_later(ttl_s, self._kept.pop, name)

    async def fetch(self, name: str) -> bytes | None:
        return self._kept[name][0] if name in self._kept else None

    async def forget(self, name: str) -> None:
        if name in self._kept:
            self._kept.pop(name)[1].cancel()

    async def aclose(self) -> None:
        for name in list(self._kept):
            await self.forget(name)
        for expiry in self._expiries.values():
            expiry.cancel()

    def _empty(self, mailbox: str) -> None:
        while not self._mailboxes[mailbox].empty():
            self._mailboxes[mailbox].get_nowait()
