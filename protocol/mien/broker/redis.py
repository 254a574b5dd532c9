"""A broker on Redis 7 or Valkey. Every key expires, and every command names one key."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final, TypeVar

from msgspec import DecodeError, msgpack
from redis.asyncio import Redis
from redis.exceptions import RedisError

from mien.broker.interface import MAIL_TTL_S, WORKER_TTL_S, BrokerError
from mien.protocol.mail import Mail, WorkerStatus

T = TypeVar("T")

ROSTER = "mien:workers"
WORKER = "mien:worker:{}".format
MAILBOX = "mien:mail:{}".format
KEPT = "mien:kept:{}".format
_MAIL = msgpack.Decoder[Mail](Mail)
_STATUS = msgpack.Decoder(WorkerStatus)

log = logging.getLogger(__name__)


class RedisBroker:
    kind: Final = "redis"

    def __init__(
        self, url: str, worker_ttl_s: float = WORKER_TTL_S, mail_ttl_s: float = MAIL_TTL_S
    ) -> None:
        # Unlike the constructor, from_url does not retry, which could deliver a letter twice.
        self._redis: Any = Redis.from_url(url, socket_connect_timeout=2)
        self._worker_ttl_ms, self._mail_ttl_ms = int(worker_ttl_s * 1000), int(mail_ttl_s * 1000)

    async def send(self, mailbox: str, letters: Sequence[Mail]) -> None:
        if letters:
            with _reaching_redis():
                write = self._redis.pipeline(transaction=True)
                write.rpush(MAILBOX(mailbox), *map(msgpack.encode, letters))
                await write.pexpire(MAILBOX(mailbox), self._mail_ttl_ms).execute()

    async def receive(self, mailbox: str, limit: int, wait_s: float) -> list[Mail]:
        key = MAILBOX(mailbox)
        with _reaching_redis():
            if wait_s:
                popped = await self._redis.blmpop(wait_s, 1, key, direction="LEFT", count=limit)
            else:
                popped = await self._redis.lmpop(1, key, direction="LEFT", count=limit)
        return list(_decoded(_MAIL, popped[1])) if popped else []

    async def announce(self, status: WorkerStatus) -> None:
        with _reaching_redis():
            await self._redis.set(WORKER(status.id), msgpack.encode(status), px=self._worker_ttl_ms)
            write = self._redis.pipeline(transaction=True).sadd(ROSTER, status.id)
            await write.pexpire(ROSTER, self._worker_ttl_ms).execute()

    async def retire(self, worker: str) -> None:
        with _reaching_redis():
            write = self._redis.pipeline(transaction=False).srem(ROSTER, worker)
            await write.delete(WORKER(worker)).delete(MAILBOX(worker)).execute()

    async def workers(self) -> list[WorkerStatus]:
        with _reaching_redis():
            ids = [member.decode() for member in await self._redis.smembers(ROSTER)]
            read = self._redis.pipeline(transaction=False)
            for worker in ids:
                read.get(WORKER(worker))
            beats = await read.execute()
            if silent := [worker for worker, beat in zip(ids, beats, strict=True) if not beat]:
                await self._redis.srem(ROSTER, *silent)
        return list(_decoded(_STATUS, list(filter(None, beats))))

    async def discard(self, mailbox: str) -> None:
        with _reaching_redis():
            await self._redis.delete(MAILBOX(mailbox))

    async def keep(self, name: str, value: bytes, ttl_s: float) -> None:
        with _reaching_redis():
            await self._redis.set(KEPT(name), value, px=int(ttl_s * 1000))

    async def fetch(self, name: str) -> bytes | None:
        with _reaching_redis():
            value: bytes | None = await self._redis.get(KEPT(name))
        return value

    async def forget(self, name: str) -> None:
        with _reaching_redis():
            await self._redis.delete(KEPT(name))

    async def aclose(self) -> None:
        await self._redis.aclose()


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        raise BrokerError(f"Redis: {error}") from error


def _decoded(decoder: msgpack.Decoder[T], values: list[bytes]) -> Iterator[T]:
    for value in values:
        try:
            yield decoder.decode(value)
        except DecodeError:
            log.warning("Skipped a value in Redis that this version of Mien did not write")
