"""The wiring that the commands share."""

import asyncio
import errno
import math
import socket
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeVar

from mien.broker.in_process import InProcessBroker
from mien.broker.interface import Broker
from mien.cli.settings import WorkerSettings
from mien.gateway.switchboard import Switchboard

T = TypeVar("T")


def run_event_loop(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def listen(host: str, port: int, options: str) -> socket.socket:
    """`options` are those that the user can change if it fails."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (
            "another program, perhaps Mien, has it"
            if error.errno == errno.EADDRINUSE
            else error.strerror
        )
        sys.exit(f"Cannot listen on {host}, port {port}: {cause}. Try another {options}.")


def redis_broker(url: str) -> Broker:
    from mien.broker.redis import RedisBroker

    try:
        return RedisBroker(url)
    except ValueError:  # Its message may quote the URL, and so a password.
        sys.exit("--redis needs a URL such as redis://localhost:6379, rediss://... or unix://...")


@asynccontextmanager
async def connected(
    broker: Broker, *jobs: Callable[[], Coroutine[Any, Any, None]]
) -> AsyncIterator[Switchboard]:
    """A running switchboard. The block is cancelled if it, or one of the other jobs, fails."""
    board = Switchboard(broker)
    async with aclosing(broker), asyncio.TaskGroup() as group:
        await board.call_roll()
        tasks = [group.create_task(job()) for job in (board.run, *jobs)]
        yield board
        for task in tasks:
            task.cancel()


@asynccontextmanager
async def embedded(settings: WorkerSettings) -> AsyncIterator[Switchboard]:
    """A running switchboard with a worker in this process."""
    from mien.cli.worker import make_worker

    # Here a worker cannot die unnoticed, and a pause (a laptop's lid) is no death.
    broker = InProcessBroker(worker_ttl_s=math.inf)
    worker = make_worker(broker, settings)
    await worker.announce()
    async with connected(broker, worker.run) as board:
        yield board
