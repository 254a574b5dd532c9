"""A request's id, its line in the log, and its count in the metrics."""

import logging
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.broker import metrics
from mien.broker.tracing import request_id

HEADER = b"x-request-id"
SAFE_ID = re.compile(rb"[\w.-]{1,64}")
QUIET_ROUTES = ("/healthz", "/readyz", "/metrics")

log = logging.getLogger(__name__)


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = next((value for name, value in scope["headers"] if name == HEADER), b"")
        own = given if SAFE_ID.fullmatch(given) else secrets.token_hex(8).encode()
        request_id.set(own.decode())
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 500

        async def tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (HEADER, own)]
            await send(message)

        try:
            await self._app(scope, receive, tagged)
        finally:
            # The route's pattern, since a path or a query may hold a name or a key.
            route = getattr(scope.get("route"), "path", "other")
            metrics.REQUESTS.labels(route, status).inc()
            fields = {
                "route": route,
                "status": status,
                "ms": round(1000 * (time.monotonic() - began), 1),
            }
            routine = scope["method"] == "GET" and (status < 400 or route in QUIET_ROUTES)
            level = logging.DEBUG if routine else logging.INFO
            log.log(level, "%s %s %d", scope["method"], route, status, extra=fields)
