"""Starting a gateway, alone or with a worker beside it."""

import logging
import socket
import sys
from contextlib import suppress

import uvicorn

from mien.cli.process import connected, embedded, redis_broker, run_event_loop
from mien.cli.settings import WorkerSettings
from mien.gateway.access import Access, is_loopback
from mien.gateway.app import create_app
from mien.gateway.context import Gateway
from mien.protocol.limits import MAX_MESSAGE_BYTES

SHUTDOWN_S = 10

log = logging.getLogger(__name__)


def run_gateway(
    host: str, port: int, keys: list[str], redis: str | None, settings: WorkerSettings
) -> None:
    if not keys and not is_loopback(host):
        sys.exit(
            f"Listening on {host!r} lets other machines in, so it needs keys. Set MIEN_API_KEYS "
            "to one or more long random strings, separated by commas."
        )
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        run_event_loop(_serve(listener, Access(keys), redis, settings))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        sys.exit(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        )


async def _serve(
    listener: socket.socket, access: Access, redis: str | None, settings: WorkerSettings
) -> None:
    async with connected(redis_broker(redis)) if redis else embedded(settings) as board:
        config = uvicorn.Config(
            create_app(Gateway(board, access)),
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,  # Images do not compress, and trying triples the cost.
            lifespan="off",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=SHUTDOWN_S,
        )
        host, port = listener.getsockname()[:2]
        log.info("Mien is listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        await uvicorn.Server(config).serve([listener])
