"""Past capacity, and clients that stall."""

import asyncio
import json
import socket
import time
from contextlib import ExitStack

import pytest
from websockets import ConnectionClosed

from benchmarks import processes
from benchmarks.client import socket_to, started, stream
from benchmarks.live import Load, camera, cameras
from tests.pictures import JPEG, scene_jpeg


@pytest.fixture(scope="module")
def tight():
    limits = {
        "MAX_STREAMS": "2",
        "MAX_REQUESTS": "2",
        "IDLE_SECONDS": "1",
        "MAX_VIDEO_BYTES": "1000",
    }
    with processes.gateway(**{f"MIEN_{name}": value for name, value in limits.items()}) as running:
        yield running
        assert "Traceback" not in running.gateway.log.read_text()


def raw(service, data):
    connection = socket.create_connection(("127.0.0.1", int(service.port)), timeout=10)
    connection.sendall(data)
    return connection


def upload(route, size):
    return (
        f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\nabc"
    ).encode()


def no_streams(service):
    return "mien_streams 0.0" in service.http.get("/metrics").text


def test_the_limits_are_shown(tight):
    assert (
        tight.http.get("/v1/info").json()["limits"].items()
        >= {"max_streams": 2, "idle_seconds": 1}.items()
    )


def test_a_stream_too_many_is_told_to_come_back_and_idle_ones_make_room(tight):
    with started(tight) as first, started(tight), socket_to(tight) as third:
        third.send('{"type": "start"}')
        assert json.loads(third.recv())["code"] == "overloaded"
        with pytest.raises(ConnectionClosed, match="1013"):
            third.recv()
        assert json.loads(first.recv())["code"] == "too_slow"
        assert stream(tight, [JPEG])[0]["faces"]


def test_stalled_uploads_hold_their_places_only_briefly(tight):
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(raw(tight, upload(route, 900))) for route in ("analyze", "jobs")
        ]
        time.sleep(0.2)
        refused = tight.http.post("/v1/analyze", content=JPEG)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert [each.recv(99)[:12] for each in stalled] == [b"HTTP/1.1 408"] * 2
    assert tight.http.post("/v1/analyze", content=JPEG).status_code == 200
    assert tight.http.get("/v1/jobs").json()["jobs"] == []


def test_a_trickle_does_not_keep_an_upload_alive(tight):
    def trickle():
        for _ in range(40):
            connection.sendall(b"x")
            time.sleep(0.1)

    with raw(tight, upload("analyze", 900)) as connection, pytest.raises(ConnectionError):
        trickle()


def test_a_video_past_the_limit_is_refused_before_it_is_sent(tight):
    with raw(tight, upload("jobs", 10**10)) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("beginning", [b"", b"GET / HTTP/1.1\r\nHost: local"])
def test_a_connection_that_never_asks_is_closed(tight, beginning):
    with raw(tight, beginning) as connection:
        assert connection.recv(99) == b""


def test_a_stream_may_not_send_much_before_its_start(tight):
    def flood():
        stranger.send(bytes(20_000_000))
        stranger.recv()

    with socket_to(tight) as stranger, pytest.raises(ConnectionClosed, match="no close frame"):
        flood()


def test_a_client_that_stops_reading_is_cut_off(tight):
    with socket_to(tight, max_queue=1, close_timeout=0) as deaf:
        deaf.send(
            json.dumps({"type": "start", "mode": "lossless", "options": {"include": ["landmarks"]}})
        )
        crowd, deadline = (
            scene_jpeg(*[(100 + 150 * n, 200, 0.8) for n in range(4)]),
            time.monotonic() + 60,
        )

        def talk():
            while time.monotonic() < deadline:
                deaf.send(crowd)

        with pytest.raises(ConnectionClosed):
            talk()
    processes.wait_for(lambda: no_streams(tight), "its place to be free")


async def test_overloaded_cameras_share_fairly_and_a_new_one_is_refused(service):
    frames, late = (
        [scene_jpeg(*[(100 + 150 * n + t, 200, 0.8) for n in range(4)]) for t in range(3)],
        Load(),
    )

    async def come_late():
        await asyncio.sleep(3)
        await camera(service, frames, 0.1, 0, late)

    load, _ = await asyncio.gather(cameras(service, frames, 48, 4), come_late())
    assert (late.refused, load.refused, load.dropped > 0.5) == (1, 0, True)
    assert min(load.served) > max(load.served) / 4
