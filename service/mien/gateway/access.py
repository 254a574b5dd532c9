"""Who may use a gateway: holders of a key or, when there are no keys, programs on this machine."""

import hashlib
import hmac
import ipaddress
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from itsdangerous import BadData, URLSafeSerializer
from starlette.requests import HTTPConnection

from mien.protocol.errors import Code, MienError

KEYLESS = "local"
"""The owner of all that is made without keys."""
STRETCHING = 20_000
"""Owners are on disk and tokens are in pages, so a key must be costly to guess from either."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class _Holder(NamedTuple):
    key: bytes
    owner: str
    signer: URLSafeSerializer

    @classmethod
    def of(cls, key: bytes) -> "_Holder":
        derived = hashlib.pbkdf2_hmac("sha512", key, b"mien", STRETCHING)
        signer = URLSafeSerializer(derived[32:], signer_kwargs={"digest_method": hashlib.sha256})
        return cls(key, derived[:12].hex(), signer)


class Access:
    def __init__(self, keys: Iterable[str], origins: Iterable[str] = ()) -> None:
        self._holders = [_Holder.of(key.encode()) for key in keys]
        self.origins = list(origins)

    def check(
        self, connection: HTTPConnection, key: str | None = None, *, stream: bool = False
    ) -> str:
        """The owner of what this caller makes. A stream may bring a `key`, or a token as one."""
        self._check_origin(connection)
        if not self._holders:
            return KEYLESS
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        offered = key.encode() if key else bearer.encode("latin-1")
        if owners := [h.owner for h in self._holders if hmac.compare_digest(offered, h.key)]:
            return owners[0]
        for holder in self._holders if stream else ():
            with suppress(BadData):
                if holder.signer.loads(offered) >= time.time():
                    return holder.owner
                raise MienError(Code.UNAUTHORIZED, "The stream token has expired. Get a new one.")
        raise MienError(
            Code.UNAUTHORIZED,
            "The API key is missing or wrong. Send one of the server's MIEN_API_KEYS as "
            "`Authorization: Bearer KEY`, or as `key` in a stream's start message.",
        )

    def mint(self, owner: str, seconds: int) -> str:
        """A token for starting streams, which any gateway with the same key accepts."""
        holder = next((h for h in self._holders if h.owner == owner), None) or _Holder.of(b"")
        return holder.signer.dumps(round(time.time() + seconds, 3))

    def _check_origin(self, connection: HTTPConnection) -> None:
        """A web page can reach loopback through the browser, but cannot fake these two headers."""
        host, origin = connection.headers.get("host", "localhost"), connection.headers.get("origin")
        listed = origin is None or origin in self.origins or "*" in self.origins
        if self._holders:
            if listed or not self.origins or (origin or "").partition("://")[2] == host:
                return
        elif _is_local(f"//{host}") and (listed or _is_local(origin or "")):
            return
        raise MienError(
            Code.FOREIGN_ORIGIN,
            "This page's origin is not in the server's MIEN_ALLOWED_ORIGINS."
            if self._holders
            else "Without API keys, Mien answers only requests whose Host and Origin are on this "
            "machine. Use localhost, or set MIEN_API_KEYS or MIEN_ALLOWED_ORIGINS on the server.",
        )


def _is_local(address: str) -> bool:
    try:
        return is_loopback(urlsplit(address).hostname or "")
    except ValueError:
        return False
