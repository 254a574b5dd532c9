"""Riding out the times when a broker cannot be reached."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mien.broker.interface import BrokerError

RETRY_S = 0.25
LOG_EVERY_S = 10

log = logging.getLogger(__name__)


class Outages:
    def __init__(self) -> None:
        self._logged_at = -math.inf

    @asynccontextmanager
    async def tolerated(self) -> AsyncIterator[None]:
        """Swallow a BrokerError, after a pause that keeps the caller's loop from spinning."""
        try:
            yield
        except BrokerError as error:
            if time.monotonic() - self._logged_at > LOG_EVERY_S:
                self._logged_at = time.monotonic()
                log.warning("%s (trying again)", error)
            await asyncio.sleep(RETRY_S)
        # A cancellation that comes as a Redis call completes can be lost inside the client.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError
