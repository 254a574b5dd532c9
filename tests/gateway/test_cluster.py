"""A gateway, a real Redis and worker processes, and what happens when one of them stops."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks import processes
from benchmarks.client import socket_to, stream
from tests.pictures import JPEG, scene_jpeg

pytestmark = pytest.mark.usefixtures("needs_redis")

CLIP = [scene_jpeg((120 + 2 * t, 200, 1), *[(480, 260, 0.8)] * (t > 20)) for t in range(80)]


def interrupted(cluster, action):
    """The clip, with `action` taken once the first worker is well into it."""
    worker = cluster.workers[0]
    before = worker.cpu_seconds()
    yield from CLIP[:40]
    processes.wait_for(lambda: worker.cpu_seconds() > before + 0.05, "some frames to be analysed")
    action()
    yield from CLIP[40:]


@pytest.fixture(scope="module")
def expected(service):
    return stream(service, CLIP)


def test_two_workers_give_the_in_process_numbers(service, expected):
    with processes.cluster(workers=2) as cluster, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: stream(cluster, CLIP), range(4))) == [expected] * 4
        stills = [each.http.post("/v1/analyze", content=JPEG).json() for each in (cluster, service)]
        assert stills[0] == stills[1]
        assert cluster.http.get("/v1/info").json()["broker"] == "redis"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_a_stream_outlives_its_worker(expected, stop):
    with ExitStack() as stack:
        cluster = stack.enter_context(processes.cluster(workers=1))
        (first,) = cluster.workers

        def inputs():
            stack.enter_context(processes.process(*first.handle.args))
            cluster.wait_for_workers(2)
            yield from interrupted(cluster, lambda: first.handle.send_signal(stop))

        assert stream(cluster, inputs()) == expected
        if stop == signal.SIGTERM:
            assert first.handle.wait() == 0


def test_a_stream_outlives_a_redis_that_restarts_empty(expected):
    with ExitStack() as stack:
        cluster = stack.enter_context(processes.cluster(workers=1))

        def restart():
            cluster.redis.handle.kill()
            cluster.redis.handle.wait()
            arguments = cluster.redis.handle.args
            stack.enter_context(processes.process(*arguments))

        assert stream(cluster, interrupted(cluster, restart)) == expected


def test_without_a_worker_requests_are_refused_not_queued():
    with processes.cluster(workers=1) as cluster:
        assert cluster.http.get("/readyz").status_code == 200
        cluster.workers[0].handle.kill()
        in_flight = cluster.http.post("/v1/analyze", content=JPEG)
        for response in (
            in_flight,
            cluster.http.post("/v1/analyze", content=JPEG),
            cluster.http.get("/readyz"),
        ):
            assert (response.status_code, response.json()["code"]) == (503, "no_worker")
            assert response.headers["retry-after"]
        assert cluster.http.get("/healthz").status_code == 200
        with socket_to(cluster) as socket:
            socket.send('{"type": "start"}')
            assert json.loads(socket.recv())["code"] == "no_worker"
