"""Letters that await sending. Whatever gathers during one send goes out in the next."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from mien.broker.interface import Broker
from mien.broker.outages import Outages
from mien.protocol.mail import Mail

GATHER_S = 0.004


class Outbox:
    def __init__(self, broker: Broker, outages: Outages) -> None:
        self._broker, self._outages = broker, outages
        self._letters: dict[str, list[Mail]] = defaultdict(list)
        self._posted = asyncio.Event()

    def post(self, mailbox: str, letter: Mail, *, urgent: bool = True) -> None:
        """A letter that is not `urgent` waits a moment for others: each send has a fixed cost."""
        first = not self._letters
        self._letters[mailbox].append(letter)
        if urgent:
            self._posted.set()
        elif first:
            asyncio.get_running_loop().call_later(GATHER_S, self._posted.set)

    def post_all(self, addressed: Iterable[tuple[str, Mail]]) -> None:
        for mailbox, letter in addressed:
            self.post(mailbox, letter)

    def withdraw(self, mailbox: str) -> None:
        self._letters.pop(mailbox, None)

    async def flush(self) -> None:
        while self._letters:
            mailbox = next(iter(self._letters))
            async with self._outages.tolerated():
                await self._broker.send(mailbox, self._letters.pop(mailbox))

    async def run(self) -> None:
        while True:
            await self._posted.wait()
            self._posted.clear()
            await self.flush()
