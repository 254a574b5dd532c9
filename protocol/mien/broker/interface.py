"""What every broker does. tests/broker/test_contract.py holds both to it."""

from collections.abc import Sequence
from typing import Literal, Protocol

from mien.protocol.mail import Mail, WorkerStatus

WORKER_TTL_S = 1.0
MAIL_TTL_S = 30.0


class BrokerError(Exception):
    """The broker cannot be reached. It may be again later."""


class Broker(Protocol):
    @property
    def kind(self) -> Literal["in-process", "redis"]: ...

    async def send(self, mailbox: str, letters: Sequence[Mail]) -> None:
        """Deliver each letter at most once, in order. Mail that lies unread expires."""

    async def receive(self, mailbox: str, limit: int, wait_s: float) -> list[Mail]:
        """Take up to `limit` letters, waiting up to `wait_s` (at most 1) only if there is none."""

    async def announce(self, status: WorkerStatus) -> None:
        """List a worker, until it has been silent for the time to live."""

    async def retire(self, worker: str) -> None:
        """Unlist a worker now, and empty its mailbox."""

    async def discard(self, mailbox: str) -> None:
        """Empty a mailbox whose reader is gone."""

    async def workers(self) -> list[WorkerStatus]: ...

    async def keep(self, name: str, value: bytes, ttl_s: float) -> None:
        """Hold a value for any gateway to fetch, until it expires."""

    async def fetch(self, name: str) -> bytes | None: ...

    async def forget(self, name: str) -> None: ...

    async def aclose(self) -> None: ...
