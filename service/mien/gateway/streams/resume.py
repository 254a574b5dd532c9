"""Checkpoints of a stream in the broker, from which its client can resume on any gateway."""

import asyncio
import hashlib
import hmac
import secrets
import time
from collections import deque
from contextlib import suppress

from msgspec import DecodeError, Struct, msgpack
from msgspec.structs import replace

from mien.broker.interface import Broker, BrokerError
from mien.gateway.flow import Ledger
from mien.gateway.switchboard import no_worker
from mien.protocol.errors import Code, MienError
from mien.protocol.stream import Resume

EVERY_S = 1.0
KEPT_S = 60
KEPT_COUNT = 16
"""A client may not have read the last few."""
RENEWED_COUNT = 3
"""Of those, how many outlast `KEPT_S` while the client is connected."""
WAIT_S = 1.0


class Bookmark(Struct):
    proof: str
    """A digest of the owner and the secret."""
    start: str
    """The start message, with the options as they stand."""
    ledger: Ledger
    saved_at: float = 0
    indices: list[int] = []
    """Of all the stream's bookmarks."""


def _proof(owner: str, secret: str) -> str:
    return hashlib.sha256(f"{owner}:{secret}".encode(errors="replace")).hexdigest()


async def find(broker: Broker, owner: str, resume: Resume) -> Bookmark:
    try:
        stored = await broker.fetch(f"{resume.session!a}:{resume.index}")
    except BrokerError:
        raise no_worker() from None
    with suppress(DecodeError):
        bookmark = msgpack.decode(stored or b"", type=Bookmark)
        if hmac.compare_digest(bookmark.proof, _proof(owner, resume.secret)):
            return bookmark
    raise MienError(
        Code.CANNOT_RESUME,
        "No stream has this session, secret and checkpoint. A broken stream is kept for "
        f"{KEPT_S} s. Start a new one.",
    )


class Keeper:
    def __init__(
        self, broker: Broker, owner: str, resume: Resume | None, found: Bookmark | None
    ) -> None:
        self.session = resume.session if resume else secrets.token_hex(12)
        self.secret = resume.secret if resume else secrets.token_urlsafe(24)
        self._broker, self._proof = broker, _proof(owner, self.secret)
        self._indices = found.indices if found else []
        self._newest: deque[tuple[int, bytes]] = deque(maxlen=RENEWED_COUNT)
        self._saved_at = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= EVERY_S

    async def save(self, start: str, ledger: Ledger) -> bool:
        self._saved_at = time.monotonic()
        indices = sorted({*self._indices, ledger.frames})
        self._indices, old = indices[-KEPT_COUNT:], indices[:-KEPT_COUNT]
        bookmark = Bookmark(self._proof, start, replace(ledger), time.time(), self._indices)
        newest = ledger.frames, msgpack.encode(bookmark)
        if saved := await self._store(*newest):
            self._newest.append(newest)
            await self._forget(old)
        return saved

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(KEPT_S / 4)
            for each in list(self._newest):
                await self._store(*each)

    async def clear(self) -> None:
        await self._forget(self._indices)

    async def _store(self, index: int, data: bytes) -> bool:
        with suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(WAIT_S):
                await self._broker.keep(f"{self.session!a}:{index}", data, KEPT_S)
            return True
        return False

    async def _forget(self, indices: list[int]) -> None:
        with suppress(BrokerError):
            for index in indices:
                await self._broker.forget(f"{self.session!a}:{index}")
