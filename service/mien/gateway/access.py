"""Who may use a gateway: holders of a key or, when there are no keys, programs on this machine."""

import hmac
import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from mien.protocol.errors import Code, MienError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = [key.encode() for key in keys]

    def check(self, connection: HTTPConnection, key: str | None = None) -> None:
        """`key` is from a stream's `start`; otherwise the Authorization header must hold one."""
        if not self._keys:
            _check_local(connection)
            return
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        offered = key.encode() if key else bearer.strip().encode("latin-1")
        matches = [hmac.compare_digest(offered, each) for each in self._keys]
        if not any(matches) or not (key or scheme.lower() == "bearer"):
            raise MienError(
                Code.UNAUTHORIZED,
                "The API key is missing or wrong. Send one of the server's MIEN_API_KEYS as "
                "`Authorization: Bearer KEY`, or as `key` in a stream's start message.",
            )


def _check_local(connection: HTTPConnection) -> None:
    """A web page can reach loopback through the browser, but cannot fake these two headers."""
    headers = connection.headers
    for address in (f"//{headers.get('host', 'localhost')}", headers.get("origin", "//localhost")):
        try:
            host = urlsplit(address).hostname or ""
        except ValueError:
            host = ""
        if not is_loopback(host):
            raise MienError(
                Code.FOREIGN_ORIGIN,
                "Without API keys, Mien answers only requests whose Host and Origin are on this "
                "machine. Use localhost, or set MIEN_API_KEYS on the server.",
            )
