"""How much a gateway takes on. Past that, new work is told to come back."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from mien.broker import metrics
from mien.gateway.switchboard import Switchboard, no_worker
from mien.protocol.errors import Code, MienError
from mien.protocol.limits import Capacity

MEMORY_BYTES = 2**30
"""For images being received or analysed, and answers that clients have not read."""


class Budget:
    held = 0

    @property
    def scarce(self) -> bool:
        return self.held > MEMORY_BYTES // 2


def overloaded(cause: str) -> MienError:
    return MienError(Code.OVERLOADED, f"The server is at capacity: {cause}. Try again shortly.")


def shutting_down() -> MienError:
    return MienError(Code.SHUTTING_DOWN, "This gateway is shutting down. Connect again.")


class Admission:
    def __init__(self, board: Switchboard, capacity: Capacity) -> None:
        self._board, self._capacity = board, capacity
        self.budget = Budget()
        self.streams = self.requests = 0
        self.draining = asyncio.Event()

    def check_ready(self) -> None:
        if self.draining.is_set():
            raise shutting_down()
        if not self._board.available:
            raise no_worker()

    @contextmanager
    def stream(self, *, camera: bool) -> Iterator[None]:
        """A `camera` is a new live stream."""
        self.check_ready()
        if self.streams >= self._capacity.max_streams:
            raise overloaded(f"it has {self.streams} streams")
        if camera and not self._board.has_room_for_live:
            raise overloaded("its workers are behind with the live streams that they have")
        self.streams += 1
        try:
            with metrics.STREAMS.track_inprogress():
                yield
        finally:
            self.streams -= 1

    @contextmanager
    def request(self) -> Iterator["Claim"]:
        if self.requests >= self._capacity.max_requests:
            raise overloaded(f"it has {self.requests} requests under way")
        self.requests += 1
        claim = Claim(self.budget)
        try:
            yield claim
        finally:
            self.requests -= 1
            self.budget.held -= claim.size


class Claim:
    """One request's part of the budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self.size = budget, 0

    def grow(self, size: int) -> None:
        # Large uploads are refused first, so that slow ones cannot shut out the usual ones.
        most = MEMORY_BYTES * (2 if self.size + size < 4 * 2**20 else 1)
        if self._budget.held + size > most:
            raise overloaded("its memory for uploads is in use")
        self._budget.held += size
        self.size += size
