"""A gateway, a real Redis and worker processes, and what happens when one of them stops."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import redis
from websockets import ConnectionClosed

from benchmarks import processes
from benchmarks.client import (
    chunked,
    exported,
    finished,
    run_job,
    socket_to,
    started,
    stream,
    submit,
)
from benchmarks.videos import rewrapped
from tests.pictures import JPEG, blinking_mp4, scene_jpeg

pytestmark = pytest.mark.usefixtures("needs_redis")

CLIP = [scene_jpeg((120 + 2 * t, 200, 1), *[(480, 260, 0.8)] * (t > 20)) for t in range(80)]
POISONED_WORKER = """
import os
from mien.worker import images
decode = images.decode
images.decode = lambda data: os._exit(1) if data.endswith(b"poison") else decode(data)
"""


def chunks():
    return chunked(rewrapped(blinking_mp4(), "mpegts", 2), 4000)


def count(service, metric):
    lines = service.http.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(metric))


def interrupted(cluster, inputs, action):
    """The inputs, with `action` taken once the first worker is well into them."""
    half = len(inputs) // 2
    yield from inputs[:half]
    processes.wait_for(
        lambda: count(cluster, "mien_frames_total") > 20, "some frames to be analysed"
    )
    action()
    yield from inputs[half:]


@pytest.fixture(scope="module")
def expected(service):
    return stream(service, CLIP)


def test_two_workers_give_the_in_process_numbers_and_leave_nothing_in_redis(service, expected):
    with processes.cluster(workers=2) as cluster, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: stream(cluster, CLIP), range(4))) == [expected] * 4
        stills = [each.http.post("/v1/analyze", content=JPEG).json() for each in (cluster, service)]
        assert stills[0] == stills[1]
        assert cluster.http.get("/v1/info").json()["broker"] == "redis"
        stream(cluster, CLIP, resumable=True)
        with redis.Redis.from_url(cluster.redis_url) as store:
            processes.wait_for(
                lambda: all(key.startswith(b"mien:worker") for key in store.scan_iter()),
                "Redis to empty",
            )


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_frames_chunks_and_a_job_outlive_their_worker(service, expected, stop):
    clip = rewrapped(blinking_mp4(), "mp4", 4)
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        cluster = stack.enter_context(processes.cluster(workers=1))
        (first,) = cluster.workers
        sockets = [
            stack.enter_context(started(cluster, mode="lossless", fps=30, input=kind))
            for kind in ("frames", "video")
        ]
        answers = [pool.submit(lambda each=each: list(map(json.loads, each))) for each in sockets]
        second = stack.enter_context(processes.process(*first.handle.args))
        second.printed("Started")
        second.handle.send_signal(signal.SIGSTOP)
        cluster.wait_for_workers(1)
        job = submit(cluster, clip)
        processes.wait_for(
            lambda: count(cluster, "mien_frames_total") > 20, "the job to be under way"
        )
        second.handle.send_signal(signal.SIGCONT)
        halves = [
            (inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]) for inputs in (CLIP, chunks())
        ]
        for socket, (early, _) in zip(sockets, halves, strict=True):
            list(map(socket.send, early))
        cluster.wait_for_workers(2)
        first.handle.send_signal(stop)
        for socket, (_, late) in zip(sockets, halves, strict=True):
            list(map(socket.send, [*late, '{"type": "end"}']))
        assert [each.result() for each in answers] == [
            expected,
            stream(service, chunks(), input="video"),
        ]
        assert exported(cluster, finished(cluster, job), "jsonl") == exported(
            service, run_job(service, clip), "jsonl"
        )
        assert count(cluster, "mien_failovers_total") >= 2 * (stop != signal.SIGTERM)
        if stop == signal.SIGTERM:
            assert first.handle.wait() == 0
            assert count(cluster, 'mien_failovers_total{cause="silence"}') == 0


def test_a_stream_outlives_a_redis_that_restarts_empty(expected):
    with ExitStack() as stack:
        cluster = stack.enter_context(processes.cluster(workers=1))

        def restart():
            cluster.redis.kill()
            stack.enter_context(processes.process(*cluster.redis.handle.args))

        assert stream(cluster, interrupted(cluster, CLIP, restart)) == expected


def test_a_stream_outlives_lost_mail(expected):
    with processes.cluster(workers=1) as cluster, redis.Redis.from_url(cluster.redis_url) as store:
        worker = cluster.workers[0].handle

        def lose():
            processes.wait_for(lambda: count(cluster, "mien_frames_total") == 40, "the answers")
            store.client_kill_filter(_type="normal", skipme=True)
            worker.send_signal(signal.SIGSTOP)

        def inputs():
            yield from interrupted(cluster, CLIP, lose)
            store.delete(*processes.wait_for(lambda: store.keys("mien:mail:worker*"), "mail"))
            worker.send_signal(signal.SIGCONT)

        assert stream(cluster, inputs()) == expected


def test_a_frame_that_kills_workers_costs_only_itself(service, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(POISONED_WORKER)
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        url, _ = stack.enter_context(processes.redis_server())
        command = (*processes.MIEN, "worker", "--redis", url)
        workers = [
            stack.enter_context(processes.process(*command, PYTHONPATH=str(tmp_path)))
            for _ in range(3)
        ]
        cluster = stack.enter_context(processes.gateway("--redis", url))
        cluster.wait_for_workers(3)
        innocent = [pool.submit(stream, cluster, CLIP * 2) for _ in range(3)]
        answers = stream(cluster, [*CLIP[:30], JPEG + b"poison", *CLIP[30:]])
        assert [(a["index"], a["code"]) for a in answers if a["type"] == "error"] == [
            (30, "analysis_failed")
        ]
        assert answers[31:] == stream(service, [*CLIP[:30], b"", *CLIP[30:]])[31:]
        assert [each.result() for each in innocent] == [stream(service, CLIP * 2)] * 3
        assert sum(worker.handle.poll() is None for worker in workers) == 1


def until_checkpoint(socket):
    answers = []
    while (message := json.loads(socket.recv()))["type"] != "checkpoint":
        answers.append(message)
    return answers, message["index"]


@pytest.mark.parametrize("kind", ["frames", "video"])
def test_a_stream_resumes_on_another_gateway(service, kind):
    inputs, keys = CLIP if kind == "frames" else chunks(), {"MIEN_API_KEYS": "one,two"}
    start = {"type": "start", "input": kind, "mode": "lossless", "fps": 30, "key": "one"}
    with (
        processes.cluster(1, **keys) as first,
        processes.gateway("--redis", first.redis_url, **keys) as second,
    ):
        with socket_to(first) as socket:
            socket.send(json.dumps(start | {"resumable": True}))
            ready = json.loads(socket.recv())
            for at, data in enumerate(inputs[:-2]):
                time.sleep(1.1 * (at == len(inputs) // 2))
                socket.send(data)
            before, index = until_checkpoint(socket)
            first.gateway.kill()
        resume = {"session": ready["session"], "secret": ready["secret"], "index": index}
        for wrong in (
            {"resume": resume | {"secret": "guess"}, "key": "one"},
            {"resume": resume, "key": "two"},
        ):
            with pytest.raises(RuntimeError, match="cannot_resume"):
                stream(second, [], **wrong)
        after = stream(second, inputs[index * (kind == "frames") :], resume=resume, key="one")
    assert index > 0
    assert before + [a for a in after if a["type"] != "checkpoint"] == stream(
        service, inputs, input=kind
    )


def test_a_job_moves_to_a_gateway_that_shares_the_folder(service, tmp_path):
    clip, shared = rewrapped(blinking_mp4(), "mp4", 8), {"MIEN_DATA_DIR": str(tmp_path)}
    with processes.cluster(1, **shared) as first:
        job = submit(first, clip)
        with processes.gateway("--redis", first.redis_url, **shared) as second:
            assert count(second, "mien_frames_total") == 0
            first.gateway.kill()
            assert exported(second, finished(second, job), "jsonl") == exported(
                service, run_job(service, clip), "jsonl"
            )


def test_sigterm_lets_a_gateway_answer_what_it_has_taken():
    with processes.cluster(workers=1) as cluster, started(cluster, mode="lossless") as socket:
        cluster.workers[0].handle.send_signal(signal.SIGSTOP)
        list(map(socket.send, [JPEG] * 3))
        time.sleep(0.2)
        cluster.gateway.handle.terminate()
        processes.wait_for(lambda: cluster.http.get("/readyz").status_code == 503, "draining")
        cluster.workers[0].handle.send_signal(signal.SIGCONT)
        answers = [json.loads(socket.recv()) for _ in range(4)]
        assert [a.get("code", a["type"]) for a in answers] == ["frame"] * 3 + ["shutting_down"]
        with pytest.raises(ConnectionClosed, match="1012"):
            socket.recv()
        assert cluster.gateway.handle.wait() == 0


def test_without_a_worker_requests_are_refused_not_queued():
    with processes.cluster(workers=1) as cluster:
        assert cluster.http.get("/readyz").status_code == 200
        cluster.workers[0].handle.kill()
        in_flight = cluster.http.post("/v1/analyze", content=JPEG)
        later = [cluster.http.post(f"/v1/{route}", content=JPEG) for route in ("analyze", "jobs")]
        for response in (in_flight, *later, cluster.http.get("/readyz")):
            assert (response.status_code, response.json()["code"]) == (503, "no_worker")
            assert response.headers["retry-after"]
        assert cluster.http.get("/healthz").status_code == 200
        with socket_to(cluster) as socket:
            socket.send('{"type": "start"}')
            assert json.loads(socket.recv())["code"] == "no_worker"
        with redis.Redis.from_url(cluster.redis_url) as store:
            assert store.keys() == []
