"""The Python client."""

import asyncio
import gc
import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
import redis

from benchmarks import processes
from benchmarks.client import started
from benchmarks.videos import rewrapped, video
from mien.client import AsyncClient, Client, Code, MienError, UnreachableError, streaming, to_pandas
from tests.client.rtsp import camera
from tests.pictures import JPEG, PORTRAIT, blinking, blinking_mp4, scene_jpeg
from tests.recordings import shifted, with_sound


@pytest.fixture
def mien(service):
    with Client(service.url) as client:
        yield client


def test_importing_it_loads_nothing_heavy():
    script = "import sys, mien.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"onnxruntime", "cv2", "av", "pandas", "fastapi"} & set(loaded)


def test_paths_bytes_files_and_arrays_give_one_result(mien, tmp_path):
    PORTRAIT.save(path := tmp_path / "a.png")
    forms = [
        path,
        str(path),
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        np.asarray(PORTRAIT),
        PORTRAIT,
    ]
    first, *others = (mien.analyze(form, include=["landmarks"]) for form in forms)
    assert others == [first] * 5
    assert to_pandas(first).loc[0, ["facs", "x_0"]].tolist() == [
        first["faces"][0]["facs"],
        first["faces"][0]["landmarks"][0][0],
    ]
    assert mien.analyze(path, baseline=mien.baseline(path))["faces"][0]["facs"] == ""
    with pytest.raises(TypeError, match="uint8"):
        mien.analyze(np.zeros((9, 9, 3)))


def test_errors_say_what_to_do(mien, keyed):
    with pytest.raises(MienError, match="max_faces") as refusal:
        mien.analyze(JPEG, max_faces=0)
    assert refusal.value.code is Code.INVALID_OPTIONS
    with pytest.raises(FileNotFoundError):
        list(mien.stream("missing.mp4"))
    with (
        Client(keyed.url, "wrong") as refused,
        Client(f"127.0.0.1:{processes.free_port()}") as nowhere,
    ):
        for call in (lambda client: client.info(), lambda client: list(client.stream([JPEG]))):
            with pytest.raises(MienError, match="API key"):
                call(refused)
            with pytest.raises(UnreachableError, match="mien serve"):
                call(nowhere)


@pytest.mark.parametrize(
    ("container", "codec", "pixels"),
    [
        ("mp4", "libx264", "yuv420p"),
        ("mp4", "libvpx-vp9", "yuv420p"),
        ("avi", "mpeg4", "yuv420p"),
        ("flv", "libx264", "yuv420p"),
        ("gif", "gif", "rgb8"),
    ],
)
def test_a_file_streams_to_the_results_of_its_job(mien, tmp_path, container, codec, pixels):
    turned = container == "mp4"
    pictures = [each.rotate(-90 * turned, expand=True) for each in blinking()[:40]]
    (path := tmp_path / "clip").write_bytes(
        video(pictures, container, codec, pixels=pixels, rotation=(90, False) * turned)
    )
    seen, streamed = [], mien.stream(path)
    job = mien.wait(mien.submit(path), lambda now: seen.append(now.progress))
    assert (seen[-1], job.name, job.id in [each.id for each in mien.jobs()]) == (1, "clip", True)
    assert [(r["time"], r["faces"]) for r in streamed] == [
        (r["time"], r["faces"]) for r in mien.results(job)
    ]
    assert streamed.summary.tracks == job.summary.tracks
    assert mien.to_pandas(job, "events").query("kind == 'blink'").shape[0] == 1


@pytest.mark.parametrize("cut", [1, 2, 3, 17, 44])
def test_a_trimmed_file_streams_without_what_was_edited_out(mien, tmp_path, cut):
    (path := tmp_path / "a.mp4").write_bytes(shifted(blinking_mp4(), "mp4", -cut / 30))
    streamed, job = list(mien.stream(path)), mien.results(mien.wait(mien.submit(path)))
    assert [(r["time"], r["faces"]) for r in streamed] == [(r["time"], r["faces"]) for r in job]
    assert len(streamed) == 90 - cut


@pytest.mark.parametrize("container", ["flv", "mp4", "matroska", "mpegts"])
def test_a_file_whose_sound_comes_first_streams(mien, tmp_path, container):
    (path := tmp_path / "clip").write_bytes(with_sound(blinking_mp4(), container, 3, 0.2))
    assert [r["time"] for r in mien.stream(path)] == pytest.approx(np.arange(90) / 30, abs=2e-3)


async def test_the_asynchronous_client(service):
    async with AsyncClient(service.url) as mien:
        results = await asyncio.gather(*(mien.analyze(JPEG) for _ in range(3)))
        frames = mien.stream([(0.5, JPEG), (1, b"junk"), (2, JPEG)])
        assert (await frames.to_pandas())[["frame", "time"]].to_numpy().tolist() == [
            [0, 0.5],
            [2, 2],
        ]
    assert [error.index for error in frames.errors] == [1]
    assert results[0] == results[2]


def test_leaving_the_loop_ends_the_stream(mien, service):
    for _ in mien.stream(iter(lambda: JPEG, None)):
        break
    processes.wait_for(lambda: "mien_streams 0.0" in service.http.get("/metrics").text, "the end")
    endless = mien.stream(iter(lambda: JPEG, None))
    assert len([endless.stop() for _ in endless]) == endless.summary.frames


@pytest.mark.parametrize("kind", ["frames", "video"])
def test_a_stream_resumes_when_its_gateway_is_replaced(service, needs_redis, tmp_path, kind):
    (path := tmp_path / "a.mp4").write_bytes(rewrapped(blinking_mp4(), "mp4", 6))
    source = (
        [scene_jpeg((200 + t % 40, 200, 1)) for t in range(40)] * 8 if kind == "frames" else path
    )
    with ExitStack() as stack:
        cluster = stack.enter_context(processes.cluster(workers=1))
        results, frames = [], stack.enter_context(Client(cluster.url)).stream(source, fps=30)
        for result in frames:
            results.append(result)
            time.sleep(1.1 * (len(results) == 20))
            if len(results) == 100:
                cluster.gateway.kill()
                stack.enter_context(
                    processes.gateway("--redis", cluster.redis_url, "--port", cluster.port)
                )
    with Client(service.url) as calm:
        expected = calm.stream(source, fps=30)
        assert (results, frames.summary) == (list(expected), expected.summary)


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_a_video_stops_soon_and_whole(mien, tmp_path, container):
    (path := tmp_path / "clip").write_bytes(rewrapped(blinking_mp4(), container, 30))
    stream = mien.stream(path)
    for result in stream:
        if result["index"] == 10:
            time.sleep(1)
            stream.stop()
    assert (stream.errors, stream.summary.failed) == ([], 0)
    assert stream.summary.frames < 600


def test_a_source_that_waits_holds_up_neither_stop_nor_the_exit(service, tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    script = f"""
import queue, mien.client
(pictures := queue.Queue()).put("a.jpg")
stream = mien.client.Client("{service.url}").stream(iter(pictures.get, None))
print(len([stream.stop() for _ in stream]), stream.summary.frames)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, timeout=30)
        == b"1 1\n"
    )


def test_callbacks_and_the_garbage_collector_may_use_the_client(mien):
    seen = []
    mien.wait(mien.submit(blinking_mp4()), lambda job: seen.append(mien.job(job).id))
    assert seen
    cycle = [iter(mien.stream(iter(lambda: JPEG, None)))]
    cycle.append(cycle)
    next(cycle[0])
    del cycle
    collecting = type("File", (), {"write": lambda *_: gc.collect()})
    mien.download(seen[0], collecting(), "csv")  # It writes in the client's own thread.


@pytest.mark.parametrize("finished", [False, True])
def test_checkpoints_last_until_the_client_closes(needs_redis, tmp_path, finished):
    (path := tmp_path / "a.mp4").write_bytes(rewrapped(blinking_mp4(), "mp4", 2))
    with (
        processes.cluster(workers=1) as cluster,
        redis.Redis.from_url(cluster.redis_url) as store,
        Client(cluster.url) as mien,
    ):

        def kept():
            return [key for key in store.scan_iter() if b"worker" not in key and b"mail" not in key]

        for result in mien.stream(path):
            if result["index"] == (140 if finished else 5):
                time.sleep(1)
                assert kept()
                if not finished:
                    break
        time.sleep(0.5)
        assert not kept()


def test_a_silent_gateway_is_given_up_on(monkeypatch):
    monkeypatch.setitem(streaming.SILENCE_S, "lossless", 2)
    monkeypatch.setattr(streaming, "GIVE_UP_S", -1)
    with processes.gateway() as service, Client(service.url) as mien:
        results = iter(mien.stream(iter(lambda: JPEG, None)))
        next(results)
        service.gateway.handle.send_signal(signal.SIGSTOP)
        with pytest.raises(UnreachableError, match="silent for 2 s"):
            list(results)


def test_a_busy_server_is_asked_again():
    with (
        processes.gateway(MIEN_MAX_STREAMS="1") as service,
        Client(service.url) as mien,
        started(service) as other,
    ):
        threading.Timer(0.5, other.close).start()
        assert len(list(mien.stream([JPEG]))) == 1


def test_a_lossless_stream_waits_out_an_absence_of_workers(needs_redis, tmp_path):
    hurry = "from mien.gateway.streams import route\nroute.LOSSLESS_WAIT_S = 0.1"
    (tmp_path / "sitecustomize.py").write_text(hurry)
    with ExitStack() as stack:
        cluster = stack.enter_context(processes.cluster(1, PYTHONPATH=str(tmp_path)))
        indices = []
        for result in stack.enter_context(Client(cluster.url)).stream([JPEG] * 60):
            indices.append(result["index"])
            if result["index"] == 5:
                cluster.workers[0].kill()
                processes.wait_for(lambda: "no_worker" in cluster.gateway.log.read_text(), "it")
                stack.enter_context(processes.process(*cluster.workers[0].command))
    assert indices == list(range(60))


def test_a_network_camera(mien):
    with camera(blinking()) as address:
        results = list(mien.stream(address))
    assert len(results) > 30
    assert all(result["faces"][0]["id"] == 1 for result in results)
    assert results[-1]["time"] == pytest.approx(3, abs=0.7)
