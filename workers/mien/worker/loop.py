"""The worker's loop: read the mailbox, run a round, reply, and beat."""

import asyncio
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from mien.analysis.networks import Networks
from mien.broker.interface import Broker, BrokerError
from mien.broker.outages import Outages
from mien.protocol.mail import Close, Frame, Gap, WorkerStatus
from mien.worker.rounds import run_round
from mien.worker.sessions import Sessions

BEAT_S = 0.25
MAIL_WAIT_S = 0.5
MAIL_LIMIT = 64
HUNG_AFTER_S = 30
"""The beat stops when a round takes this long. The largest picture takes a few seconds."""


class Worker:
    def __init__(self, broker: Broker, networks: Networks) -> None:
        self.id = f"worker-{secrets.token_hex(6)}"
        self._broker, self._networks = broker, networks
        self._sessions = Sessions()
        self._outages = Outages()
        self._idle_waits = 0
        self._looped_at = time.monotonic()

    async def announce(self) -> None:
        networks = self._networks
        await self._broker.announce(
            WorkerStatus(self.id, networks.device, networks.digests, self._idle_waits)
        )

    async def run(self) -> None:
        """Work until cancelled. Gateways then replay what was unanswered on another worker."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._beat())
                group.create_task(self._work())
        finally:
            with suppress(BrokerError):
                await self._broker.retire(self.id)

    async def _beat(self) -> None:
        while True:
            if time.monotonic() - self._looped_at < HUNG_AFTER_S:
                async with self._outages.tolerated():
                    await self.announce()
            await asyncio.sleep(BEAT_S)

    async def _work(self) -> None:
        loop, sessions = asyncio.get_running_loop(), self._sessions
        with ThreadPoolExecutor(1, "analysis") as thread:
            while True:
                self._looped_at = time.monotonic()
                async with self._outages.tolerated():
                    await self._read_mail()
                    if sessions.round_size():
                        replies = await loop.run_in_executor(
                            thread, run_round, self._networks.run, sessions
                        )
                        for mailbox, letters in replies.items():
                            await self._broker.send(mailbox, letters)

    async def _read_mail(self) -> None:
        wait_s = 0 if self._sessions.round_size() else MAIL_WAIT_S
        letters = await self._broker.receive(self.id, MAIL_LIMIT, wait_s)
        if wait_s and not letters:
            self._idle_waits += 1
        self._sessions.forget_idle()
        for letter in letters:
            if isinstance(letter, Close):
                self._sessions.close(letter.token)
            elif isinstance(letter, Frame) and not self._sessions.accept(letter):
                await self._broker.send(letter.reply_to, [Gap(letter.token)])
