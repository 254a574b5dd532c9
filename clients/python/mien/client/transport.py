"""Requests, with errors that say what to do."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import httpx
from pydantic import ValidationError

from mien.protocol.errors import PASSING, MienError, Problem

DEFAULT_URL = "http://localhost:8000"
RETRIES = 3
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class UnreachableError(ConnectionError):
    """No Mien answers at the address."""


class Transport:
    def __init__(self, url: str | None, key: str | None, timeout: float) -> None:
        url = (url or os.environ.get("MIEN_SERVER") or DEFAULT_URL).strip().rstrip("/")
        self.url = url if "://" in url else f"http://{url}"
        self.key = (key or os.environ.get("MIEN_API_KEY") or "").strip() or None
        try:
            self.direct = httpx.URL(self.url).host in LOOPBACK
        except httpx.InvalidURL as error:
            raise self.unreachable(error) from None
        self._http = httpx.AsyncClient(
            base_url=self.url,
            headers={b"Authorization": f"Bearer {self.key}".encode()} if self.key else {},
            timeout=httpx.Timeout(timeout, connect=5, pool=None),
            trust_env=not self.direct,
            verify=self.url.startswith("https"),  # Loading certificates takes a while.
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def request(self, method: str, path: str, **arguments: Any) -> bytes:
        async with self.open(method, path, **arguments) as response:
            return await response.aread()

    @asynccontextmanager
    async def open(self, method: str, path: str, **arguments: Any) -> AsyncIterator[httpx.Response]:
        """Tries again a few times if the server is busy."""
        try:
            for left in reversed(range(RETRIES + 1)):
                request = self._http.build_request(method, path, **arguments)
                async with aclosing(await self._http.send(request, stream=True)) as response:
                    if response.is_success:
                        yield response
                        return
                    error = self._problem(response.status_code, await response.aread())
                if not left or not isinstance(error, MienError) or error.code not in PASSING:
                    raise error
                await asyncio.sleep(float(response.headers.get("retry-after", 1)))
        except httpx.TransportError as failure:
            raise self.unreachable(failure) from failure

    def unreachable(self, cause: object) -> UnreachableError:
        return UnreachableError(
            f"Cannot reach Mien at {self.url} ({str(cause) or type(cause).__name__}). Check the "
            "address, or start a server with `mien serve`."
        )

    def _problem(self, status: int, body: bytes) -> MienError | UnreachableError:
        try:
            problem = Problem.model_validate_json(body)
        except ValidationError:
            return self.unreachable(f"something else answers there, with status {status}")
        return MienError(problem.code, problem.detail)
