"""Starting a gateway, alone or with a worker beside it."""

import asyncio
import logging
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mien.cli.process import connected, embedded, listen, redis_broker, run_event_loop
from mien.cli.settings import WorkerSettings
from mien.gateway.access import is_loopback
from mien.gateway.context import Gateway
from mien.gateway.server import Server
from mien.gateway.switchboard import Switchboard
from mien.protocol.limits import Capacity

ORIGIN = re.compile(r"\*|null|[a-z][a-z\d+.-]*://[^/\s*]+")

log = logging.getLogger(__name__)


class GatewaySettings(NamedTuple):
    data_dir: Path
    keys: list[str]
    origins: list[str] = []
    capacity: Capacity = Capacity()
    emotion: bool = True


def run_gateway(
    host: str, port: int, redis: str | None, settings: GatewaySettings, worker: WorkerSettings
) -> None:
    origins = [origin.lower().rstrip("/") for origin in settings.origins]
    if not settings.keys and (not is_loopback(host) or {"*", "null"} & set(origins)):
        opening = (
            f"Listening on {host!r} lets other machines"
            if not is_loopback(host)
            else "Those origins let any web page"
        )
        sys.exit(
            f"{opening} in, so it needs keys. Set MIEN_API_KEYS to one or more long random "
            "strings, separated by commas."
        )
    if odd := [origin for origin in origins if not ORIGIN.fullmatch(origin)]:
        sys.exit(
            f"{odd[0]!r} is not an origin. Write it like https://app.example.org, with no path."
        )
    with listen(host, port, "--port or --host") as listener, suppress(KeyboardInterrupt):
        run_event_loop(_serve(listener, redis, settings._replace(origins=origins), worker))


@asynccontextmanager
async def with_jobs(board: Switchboard, settings: GatewaySettings) -> AsyncIterator[Server]:
    """A server that has yet to be started, whose jobs are being run."""
    gateway = Gateway(board, *settings[:4], emotion=settings.emotion)
    runner = asyncio.create_task(gateway.runner.run())
    server = Server(gateway)
    runner.add_done_callback(lambda _: setattr(server, "should_exit", True))
    try:
        yield server
    finally:
        runner.cancel()
        with suppress(asyncio.CancelledError):
            await runner
        await board.outbox.flush()


async def _serve(
    listener: socket.socket, redis: str | None, settings: GatewaySettings, worker: WorkerSettings
) -> None:
    async with (
        connected(redis_broker(redis)) if redis else embedded(worker) as board,
        with_jobs(board, settings) as server,
    ):
        host, port = listener.getsockname()[:2]
        log.info("Mien is listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        await server.serve([listener])
