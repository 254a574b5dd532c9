"""Video jobs: formats, damage, and their life in the data folder."""

import io
import json
import resource
import socket
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import ImageOps

from benchmarks import processes
from benchmarks.client import events_of, exported, finished, job_results, run_job, submit
from benchmarks.videos import rewrapped, video
from tests.pictures import JPEG, blinking, blinking_mp4, centre, scene
from tests.recordings import shifted, with_sound

UPRIGHT = scene((110, 120, 1), size=(320, 240))


def long_clip(repeats=20):
    return rewrapped(blinking_mp4(), "mp4", repeats)


@pytest.mark.parametrize(
    ("container", "codec", "pixels"),
    [
        ("mp4", "libx264", "yuv420p"),
        ("mov", "libx265", "yuv420p10le"),
        ("mov", "prores", "yuv422p10le"),
        ("matroska", "ffv1", "yuv444p"),
        ("webm", "libvpx", "yuv420p"),
        ("webm", "libvpx-vp9", "yuv420p"),
        ("avi", "libx264", "yuv420p"),
        ("avi", "mpeg4", "yuv420p"),
        ("avi", "mjpeg", "yuvj420p"),
        ("avi", "rawvideo", "bgr24"),
        ("flv", "flv", "yuv420p"),
        ("mpeg", "mpeg2video", "yuv420p"),
        ("mpegts", "libx264", "yuv420p"),
        ("asf", "wmv2", "yuv420p"),
        ("gif", "gif", "rgb8"),
        ("h264", "libx264", "yuv420p"),
    ],
)
def test_every_format_gives_every_frame_in_order_and_on_time(service, container, codec, pixels):
    pictures = [scene((100 + 4 * t, 120, 1), size=(320, 240)) for t in range(20)]
    job = run_job(service, video(pictures, container, codec, fps=25, pixels=pixels))
    assert (job["status"], job["progress"], job["frames"], job["warnings"]) == ("done", 1, 20, [])
    frames = job_results(service, job)
    assert [frame["time"] for frame in frames] == pytest.approx(
        [t / 25 for t in range(20)], abs=1e-3
    )
    places = [centre(frame["faces"][0])[0] for frame in frames]
    assert places == pytest.approx([100 + 4 * t for t in range(20)], abs=3.5)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_phones_rotation_is_applied(service, degrees, mirror):
    stored = (ImageOps.mirror(UPRIGHT) if mirror else UPRIGHT).rotate(-degrees, expand=True)
    frame = job_results(service, run_job(service, video([stored] * 3, rotation=(degrees, mirror))))[
        0
    ]
    assert (frame["width"], frame["height"]) == (320, 240)
    assert centre(frame["faces"][0]) == pytest.approx((110, 120), abs=5)


def test_pixels_are_made_square(service):
    clip = video([UPRIGHT.resize((240, 240))] * 3, pixel_aspect=Fraction(4, 3))
    frame = job_results(service, run_job(service, clip))[0]
    assert (frame["width"], centre(frame["faces"][0])[0]) == (320, pytest.approx(110, abs=5))


def test_times_come_from_the_container(service):
    times = [0, 0.033, 0.1, 0.45, 0.48, 1.5, 1.533]
    job = run_job(service, video([UPRIGHT] * 7, "matroska", times=times))
    assert [frame["time"] for frame in job_results(service, job)] == times


def test_joined_recordings_of_two_sizes_play_on(service):
    parts = [video([UPRIGHT.resize(size)] * 45, "mpegts") for size in ((320, 240), (640, 480))]
    frames = job_results(service, run_job(service, b"".join(parts)))
    assert [frame["width"] for frame in frames] == [320] * 45 + [640] * 45
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(90) / 30, abs=0.01)
    assert {face["id"] for frame in frames for face in frame["faces"]} == {1}


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_a_cut_off_file_yields_its_beginning_and_says_so(service, container, tmp_path):
    clip = video(blinking(), container, "libx264" if container != "avi" else "mpeg4")
    if container == "mp4":
        with (
            av.open(io.BytesIO(clip)) as source,
            av.open(tmp_path / "a.mp4", "w", options={"movflags": "faststart"}) as copy,
        ):
            stream = copy.add_stream_from_template(source.streams.video[0])
            for packet in filter(lambda packet: packet.size, source.demux()):
                packet.stream = stream
                copy.mux(packet)
        clip = (tmp_path / "a.mp4").read_bytes()
    job = run_job(service, clip[: len(clip) * 6 // 10])
    assert job["status"] == "done"
    assert 25 < job["frames"] < 75
    assert "cut off" in job["warnings"][0]


def test_damage_in_the_middle_costs_only_those_frames(service):
    clip = bytearray(blinking_mp4())
    with av.open(io.BytesIO(clip)) as source:
        packet = list(source.demux())[40]
        clip[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    job = run_job(service, bytes(clip))
    frames = job_results(service, job)
    assert [frame["index"] for frame in frames] == list(range(90))
    assert {frame["code"] for frame in frames if frame["type"] == "error"} == {"damaged_video"}
    assert 1 <= job["failed"] <= 20
    assert f"{job['failed']} of 90 frames" in job["warnings"][0]
    assert all(frame["faces"] for frame in frames[:35] + frames[62:])


@pytest.mark.parametrize("cut", range(1, 6))
def test_a_trimmed_file_starts_at_0(service, cut):
    frames = job_results(service, run_job(service, shifted(blinking_mp4(), "mp4", -cut / 30)))
    assert [f["time"] for f in frames] == pytest.approx(np.arange(90 - cut) / 30, abs=1e-3)


@pytest.mark.parametrize("container", ["matroska", "flv", "mp4", "mpegts"])
def test_longer_sound_or_a_late_start_is_no_damage(service, container):
    for clip in (with_sound(blinking_mp4(), container, 6), shifted(blinking_mp4(), container, 5)):
        assert run_job(service, clip)["warnings"] == []


@pytest.mark.parametrize("container", ["avi", "mpegts", "mp4"])
def test_a_few_lost_frames_are_told_of_and_leave_the_times_in_order(service, container):
    clip = bytearray(video(blinking(), container, "mpeg4" if container == "avi" else "libx264"))
    with av.open(io.BytesIO(clip)) as source:
        places = [packet.pos for packet in source.demux()]
    clip[places[40] : places[44]] = bytes(places[44] - places[40])
    job = run_job(service, bytes(clip))
    times = pd.read_csv(io.StringIO(exported(service, job, "csv"))).time
    assert job["warnings"]
    assert times.diff().min() > 0.03


def sound_only():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as output:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate, stream = 8000, output.add_stream("aac", 8000, layout="mono")
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (sound_only, "no video"),
        (lambda: b"hello" * 99, "not a video"),
        (lambda: blinking_mp4()[:9000], "cut off"),
        (lambda: JPEG, "not a video"),
    ],
)
def test_a_file_without_video_fails_with_the_reason(service, make, named):
    job = run_job(service, make())
    assert (job["status"], job["error"]["code"]) == ("failed", "unsupported_video")
    assert named in job["error"]["detail"]
    assert service.http.get(f"/v1/jobs/{job['id']}/result").json()["code"] == "no_result"


def test_an_upload_cannot_make_ffmpeg_open_anything_else(service, tmp_path):
    (tmp_path / "secret.ts").write_bytes(video([UPRIGHT] * 3, "mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as trap:
        for target in (tmp_path / "secret.ts", f"http://127.0.0.1:{trap.getsockname()[1]}/a.ts"):
            for script in (
                f"ffconcat version 1.0\nfile '{target}'\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
            ):
                job = run_job(service, script.encode(), name="list.m3u8")
                assert job["error"]["code"] == "unsupported_video"
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_an_interval_of_the_video_serves_as_its_baseline(service):
    def smiles(**options):
        job = run_job(service, blinking_mp4(), **options)
        return job.get("error") or [
            e for e in events_of(job_results(service, job)) if e["kind"] == "smile"
        ]

    assert len(smiles()) == 1
    assert smiles(baseline_start=1.2, baseline_end=1.8) == []
    assert "after the video ends" in smiles(baseline_start=9, baseline_end=10)["detail"]
    refused = service.http.post("/v1/jobs?baseline_start=2&baseline_end=1", content=blinking_mp4())
    assert refused.json()["code"] == "invalid_options"


def test_a_form_gives_the_name_and_the_options(service):
    options = {"options": json.dumps({"include": ["landmarks"], "mirrored": True})}
    job = service.http.post(
        "/v1/jobs?fov=70", files={"file": ("é 1.mp4", blinking_mp4())}, data=options
    )
    job = finished(service, job.json())
    assert job["name"] == "é 1.mp4"
    assert job["provenance"]["models"] == service.http.get("/v1/info").json()["models"]
    assert job["provenance"]["options"].items() >= {"fov": 70, "mirrored": True}.items()
    assert len(job_results(service, job)[0]["faces"][0]["landmarks"]) == 478


def files_in(folder):
    return sorted(path.name for path in Path(folder).rglob("*") if path.is_file())


def test_jobs_are_listed_cancelled_and_deleted_and_their_videos_go(tmp_path):
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path), MIEN_MAX_JOBS="3") as service:
        done = run_job(service, blinking_mp4())
        first, second, queued = (submit(service, long_clip()) for _ in range(3))
        full = service.http.post("/v1/jobs", content=blinking_mp4())
        assert (full.status_code, full.headers["retry-after"]) == (429, "1")
        page = service.http.get("/v1/jobs?limit=3").json()
        rest = service.http.get("/v1/jobs", params={"before": page["next"]}).json()
        assert [j["id"] for j in page["jobs"] + rest["jobs"]] == [
            j["id"] for j in (queued, second, first, done)
        ]
        for job in (queued, first):
            assert (
                service.http.post(f"/v1/jobs/{job['id']}/cancel").json()["error"]["code"]
                == "cancelled"
            )
        assert service.http.post(f"/v1/jobs/{done['id']}/cancel").json()["status"] == "done"
        assert service.http.delete(f"/v1/jobs/{second['id']}").status_code == 204
        assert service.http.get(f"/v1/jobs/{second['id']}").status_code == 404
        time.sleep(0.6)
        assert files_in(tmp_path) == ["job.json"] * 3 + ["results.sqlite"]
        assert (tmp_path / "jobs").stat().st_mode & 0o077 == 0


def test_results_expire(tmp_path):
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path), MIEN_KEEP_HOURS="0.0002") as service:
        job = run_job(service, video([UPRIGHT] * 3))
        processes.wait_for(lambda: not files_in(tmp_path), "the job to expire")
        assert service.http.get(f"/v1/jobs/{job['id']}").status_code == 404


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_job_picks_up_after_a_restart_with_the_same_results(service, tmp_path, stop):
    clip = long_clip(12)
    expected = run_job(service, clip)
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path)) as first:
        job = submit(first, clip)
        processes.wait_for(
            lambda: first.http.get(f"/v1/jobs/{job['id']}").json()["frames"] > 500, "progress"
        )
        getattr(first.gateway.handle, stop)()
        first.gateway.handle.wait()
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path)) as second:
        job = finished(second, job)
        assert job["summary"] == expected["summary"]
        for kind in ("jsonl", "events"):
            assert exported(second, job, kind) == exported(service, expected, kind)
        analysed = (
            second.http.get("/metrics")
            .text.split('mien_frames_total{fate="analysed"} ')[1]
            .split()[0]
        )
        assert float(analysed) < 900


def test_a_full_disk_fails_that_job_alone(tmp_path):
    with processes.gateway(MIEN_DATA_DIR=str(tmp_path)) as service:
        before = run_job(service, blinking_mp4())
        psutil.Process(service.gateway.handle.pid).rlimit(resource.RLIMIT_FSIZE, (1_500_000,) * 2)
        large, small = submit(service, long_clip(8)), submit(service, blinking_mp4())
        assert finished(service, large)["error"]["code"] == "storage_failed"
        refused = service.http.post("/v1/jobs", content=bytes(3_000_000))
        assert (refused.status_code, "too large" in refused.json()["detail"]) == (507, True)
        assert exported(service, finished(service, small), "csv") == exported(
            service, before, "csv"
        )
        assert files_in(tmp_path) == ["job.json"] * 3 + ["results.sqlite"] * 2
