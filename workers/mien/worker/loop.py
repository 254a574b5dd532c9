"""The worker: an event loop reads mail, sends replies and beats, while one thread analyses."""

import asyncio
import queue
import secrets
import time
from collections.abc import Callable
from contextlib import closing, suppress

from mien.analysis.networks import Networks
from mien.broker import metrics
from mien.broker.interface import Broker, BrokerError
from mien.broker.outages import Outages
from mien.broker.outbox import Outbox
from mien.protocol.limits import WINDOW
from mien.protocol.mail import Order, Reply, WorkerStatus
from mien.worker.kit import Kit
from mien.worker.sessions import Sessions

BEAT_S = 0.25
MAIL_WAIT_S = 1.0
MAIL_LIMIT = 256
HUNG_AFTER_S = 30
"""The beat stops when a round takes this long."""
REPLY_BATCH, REPLY_WITHIN_S = WINDOW // 2, 0.02
"""While work remains, replies that no camera awaits go out together, which costs less."""
BUSY_MEMORY = 8
"""In beats."""
DRAIN_S, DRAINED_AFTER_S = 10, 0.6


class Worker:
    def __init__(self, broker: Broker, networks: Networks, threads: int = 1) -> None:
        self.id = f"worker-{secrets.token_hex(6)}"
        self._broker, self._networks = broker, networks
        self._inbox = queue.SimpleQueue[list[Order] | str | None]()
        """Letters, the token of a session that can go on, or None to stop."""
        self._kit = Kit(networks.device, threads)
        self._sessions = Sessions(networks, self._kit, self._inbox.put)
        self._outages = Outages()
        self._outbox = Outbox(broker, self._outages)
        self._looped_at = self._worked_at = self._beat_at = time.monotonic()
        self._worked_s = self._counted_s = self._busy = 0.0
        self._draining = False

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._looped_at < HUNG_AFTER_S

    async def announce(self) -> None:
        networks, sessions, now = self._networks, self._sessions, time.monotonic()
        worked_s, self._counted_s = self._worked_s - self._counted_s, self._worked_s
        share, self._beat_at = worked_s / max(now - self._beat_at, BEAT_S), now
        self._busy += (share - self._busy) / BUSY_MEMORY
        sessions.live_wait_s *= 1 - 1 / BUSY_MEMORY
        metrics.QUEUE_DEPTH.set(sessions.backlog)
        load = len(sessions), min(self._busy, 1), sessions.live_wait_s
        await self._broker.announce(
            WorkerStatus(self.id, networks.device, networks.digests, *load, self._draining)
        )

    async def run(self) -> None:
        """Work until cancelled. Gateways then replay what was unanswered on another worker."""
        loop = asyncio.get_running_loop()

        def send(replies: list[tuple[str, Reply]]) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._outbox.post_all, replies)

        try:
            async with asyncio.TaskGroup() as group:
                for job in (self._beat, self._read, self._outbox.run):
                    group.create_task(job())
                await asyncio.to_thread(self._work, send)
        finally:
            self._inbox.put(None)
            with suppress(BrokerError):
                await self._broker.retire(self.id)

    async def drain(self) -> None:
        """Ask the gateways to move their sessions, and wait until no work is left."""
        self._draining, began = True, time.monotonic()
        while (now := time.monotonic()) - began < DRAIN_S:
            if not self._sessions.backlog and now - max(began, self._worked_at) > DRAINED_AFTER_S:
                return
            await asyncio.sleep(BEAT_S / 5)

    async def _beat(self) -> None:
        while True:
            if self.healthy:
                async with self._outages.tolerated():
                    await self.announce()
            await asyncio.sleep(BEAT_S)

    async def _read(self) -> None:
        while True:
            async with self._outages.tolerated():
                letters = await self._broker.receive(self.id, MAIL_LIMIT, MAIL_WAIT_S)
                self._inbox.put([letter for letter in letters if isinstance(letter, Order)])

    def _work(self, send: Callable[[list[tuple[str, Reply]]], None]) -> None:
        sessions, sent_at, tidied_at = self._sessions, 0.0, 0.0
        with closing(self._kit):
            while self._take_inbox():
                self._looped_at, live = time.monotonic(), False
                if sessions.ready:
                    live = sessions.run_round()
                    self._worked_at = time.monotonic()
                    self._worked_s += self._worked_at - self._looped_at
                due = live or not sessions.ready or self._worked_at - sent_at > REPLY_WITHIN_S
                if sessions.replies and (due or len(sessions.replies) >= REPLY_BATCH):
                    send(sessions.replies)
                    sessions.replies, sent_at = [], self._worked_at
                if self._looped_at - tidied_at > MAIL_WAIT_S:
                    sessions.forget()
                    tidied_at = self._looped_at
            sessions.forget(silent_s=0)

    def _take_inbox(self) -> bool:
        """Waits a while if there is nothing else to do. False once it is time to stop."""
        wait = not self._sessions.ready
        while wait or not self._inbox.empty():
            try:
                item, wait = self._inbox.get(timeout=2 * MAIL_WAIT_S), False
            except queue.Empty:
                break
            if item is None:
                return False
            if isinstance(item, str):
                self._sessions.resume(item)
                continue
            for letter in item:
                self._sessions.read(letter)
        return True
