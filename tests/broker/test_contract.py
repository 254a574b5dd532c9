"""What gateways and workers rely on, held against both brokers."""

import asyncio
import time
from contextlib import aclosing

import pytest
import redis

from benchmarks.processes import free_port
from mien.broker.in_process import InProcessBroker
from mien.broker.interface import BrokerError
from mien.broker.redis import MAILBOX, RedisBroker
from mien.protocol.errors import Code
from mien.protocol.mail import Answer, Asked, Close, Done, Failed, Feed, Gap, Picture, WorkerStatus

TTL_S = 1.0


def status(name, sessions=0):
    return WorkerStatus(name, "cpu", {"mesh": "00"}, sessions)


def letters(count, prefix=""):
    return [Close(f"{prefix}{number}") for number in range(count)]


@pytest.fixture
def store(redis_url):
    with redis.Redis.from_url(redis_url) as connection:
        connection.flushall()
        yield connection


@pytest.fixture(params=["in-process", "redis"])
async def broker(request):
    if request.param == "redis":
        request.getfixturevalue("store")
        made = RedisBroker(request.getfixturevalue("redis_url"), TTL_S, TTL_S)
    else:
        made = InProcessBroker(TTL_S, TTL_S)
    assert made.kind == request.param
    async with aclosing(made):
        yield made


async def test_every_kind_of_letter_arrives_unchanged(broker):
    sent = [
        Feed("t", "gateway", 0, 7, Asked(), Picture(7, 0.1 + 0.2, bytes(range(256)) * 9000)),
        Close("t"),
        Done("t", 0, (Answer(7, "analysed", '{"é": 1}'),)),
        Failed("t", 1, Code.DAMAGED_IMAGE, "cut off"),
        Gap("t"),
    ]
    await broker.send("box", sent)
    assert await broker.receive("box", 10, 0) == sent


async def test_letters_come_once_in_order_and_up_to_the_limit(broker):
    sent = letters(7)
    await broker.send("box", sent[:2])
    await broker.send("box", [])
    await broker.send("box", sent[2:])
    assert [await broker.receive("box", 5, 0.01) for _ in range(3)] == [sent[:5], sent[5:], []]


async def test_mailboxes_are_separate(broker):
    await broker.send("one", letters(1))
    assert await broker.receive("two", 5, 0) == []
    assert await broker.receive("one", 5, 0) == letters(1)


async def test_a_waiting_reader_gets_a_lone_letter(broker):
    reading = asyncio.create_task(broker.receive("box", 64, 1))
    await asyncio.sleep(0.05)
    assert not reading.done()
    await broker.send("box", letters(1))
    assert await reading == letters(1)


async def test_concurrent_senders_each_keep_their_order(broker):
    async def send_singly(prefix):
        for letter in letters(30, prefix):
            await broker.send("box", [letter])

    await asyncio.gather(*map(send_singly, "abc"))
    received = await broker.receive("box", 100, 0)
    for prefix in "abc":
        assert [each for each in received if each.token[0] == prefix] == letters(30, prefix)


async def test_a_worker_is_listed_with_its_last_beat_until_it_retires(broker):
    for beat in (status("a"), status("b"), status("a", 5)):
        await broker.announce(beat)
    assert sorted(await broker.workers(), key=str) == [status("a", 5), status("b")]
    await broker.send("a", letters(1))
    await broker.retire("a")
    assert await broker.workers() == [status("b")]
    assert await broker.receive("a", 5, 0) == []


async def test_silent_workers_and_unread_mail_expire(broker):
    await broker.announce(status("silent"))
    await broker.send("box", letters(1))
    until = time.monotonic() + 1.2 * TTL_S
    while time.monotonic() < until:
        await asyncio.sleep(0.1)
        await broker.announce(status("beating"))
    assert await broker.workers() == [status("beating")]
    assert await broker.receive("box", 5, 0) == []


async def test_every_redis_key_expires_and_foreign_values_are_skipped(redis_url, store):
    async with aclosing(RedisBroker(redis_url)) as broker:
        store.rpush(MAILBOX("box"), b"\x80\x04not ours")
        await broker.announce(status("a"))
        await broker.send("box", letters(1))
        assert [store.pttl(key) > 0 for key in store.scan_iter()] == [True] * 3
        assert await broker.receive("box", 5, 0) == letters(1)


async def test_an_unreachable_redis_is_a_broker_error():
    async with aclosing(RedisBroker(f"redis://127.0.0.1:{free_port()}")) as broker:
        with pytest.raises(BrokerError):
            await broker.workers()


async def test_a_kept_value_lasts_until_it_is_forgotten_or_expires(broker):
    for name, ttl_s in (("a", 9), ("b", 9), ("c", 0.05)):
        await broker.keep(name, name.encode(), ttl_s)
    await broker.forget("b")
    await asyncio.sleep(0.1)
    assert [await broker.fetch(name) for name in "abc"] == [b"a", None, None]
    await broker.forget("a")
