"""`/v1/stream` with video chunks."""

import io
import json
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.client import (
    chunked,
    encode,
    events_of,
    job_results,
    run_job,
    started,
    stream,
    video_frames,
)
from benchmarks.videos import FRAGMENTED, rewrapped, video
from tests.pictures import blinking, blinking_mp4

STREAMABLE = {"mpegts": None, "h264": None, "matroska": None, "mp4": FRAGMENTED}


def cut_anywhere(data, seed=0):
    sizes, at = random.Random(seed), 0
    while at < len(data):
        size = sizes.choice([1, 2, 7, 100, 1000, 20_000])
        yield data[at : at + size]
        at += size


@pytest.fixture(scope="module")
def as_job(service):
    return job_results(service, run_job(service, blinking_mp4()))


def assert_same(answers, as_job):
    assert [a["faces"] for a in answers[:-1]] == [frame["faces"] for frame in as_job]
    assert events_of(answers) == events_of(as_job)


def test_the_blinks_are_found(as_job):
    blinks = [(e["start"], e["end"]) for e in events_of(as_job) if e["kind"] == "blink"]
    assert blinks == [pytest.approx((at / 30, (at + 4) / 30), abs=1 / 30) for at in (20, 60)]


@pytest.mark.parametrize("container", ["mpegts", "h264", "mp4"])
def test_chunks_cut_anywhere_give_the_jobs_results(service, as_job, container):
    data = rewrapped(blinking_mp4(), container, layout=STREAMABLE[container])
    assert_same(stream(service, cut_anywhere(data), input="video", fps=None), as_job)


def test_lossless_pictures_give_the_jobs_results(service, as_job):
    assert_same(stream(service, map(encode, video_frames(io.BytesIO(blinking_mp4()))[0])), as_job)


@pytest.mark.parametrize(
    ("container", "codec"), [("webm", "libvpx"), ("mpegts", "libx264"), ("mp4", "libx264")]
)
def test_frames_are_answered_before_the_video_ends(service, container, codec):
    data = video(blinking(), container, codec, layout=STREAMABLE.get(container))
    with started(service, input="video", mode="lossless") as socket:
        for chunk in chunked(data[: len(data) * 6 // 10], 500):
            socket.send(chunk)
        assert [json.loads(socket.recv(10))["index"] for _ in range(25)] == list(range(25))


def test_a_raw_stream_takes_its_times_from_fps_or_from_messages(service):
    pictures = [video(blinking()[:1], "h264")] * 4
    assert [a["time"] for a in stream(service, pictures, input="video", fps=10)[:-1]] == [
        0,
        0.1,
        0.2,
        0.3,
    ]
    timed = [
        item
        for at, data in enumerate(pictures)
        for item in ({"type": "time", "time": 5 + at * at}, data)
    ]
    assert [a["time"] for a in stream(service, timed, input="video")[:-1]] == [5, 6, 9, 14]


def test_live_video_drops_after_decoding_and_accounts_for_every_frame(service):
    data = rewrapped(blinking_mp4(), "mpegts", 15)
    *answers, summary = stream(service, [data], input="video", mode="live")
    assert [answer["index"] for answer in answers] == list(range(1350))
    assert summary["dropped"] > 0 == summary["failed"]
    assert answers[-1]["faces"]


@pytest.mark.parametrize(
    ("make", "named"), [(blinking_mp4, "/v1/jobs"), (lambda: b"hello" * 999, "WebM")]
)
def test_what_cannot_be_streamed_is_explained(service, make, named):
    with started(service, input="video") as socket:
        socket.send(make())
        socket.send('{"type": "end"}')
        error, summary = map(json.loads, socket)
    assert (error["code"], summary["frames"]) == ("unsupported_video", 0)
    assert named in error["detail"]


@pytest.mark.parametrize(("container", "codec"), [("asf", "wmv2"), ("avi", "mpeg4")])
def test_an_index_after_the_last_frame_is_no_damage(service, container, codec):
    with started(service, input="video", mode="lossless") as socket:
        socket.send(video(blinking()[:30], container, codec))
        answers = [json.loads(socket.recv()) for _ in range(28)]
        time.sleep(0.3)
        socket.send('{"type": "end"}')
        answers += map(json.loads, socket)
    assert [answer["type"] for answer in answers] == ["frame"] * 30 + ["summary"]


def test_an_empty_video_stream_has_an_empty_summary(service):
    assert [answer["frames"] for answer in stream(service, [b""], input="video")] == [0]


@settings(max_examples=40)
@given(
    container=st.sampled_from(list(STREAMABLE)),
    harm=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 400), st.binary(max_size=20)), max_size=4
    ),
    kept=st.floats(0, 1),
    mode=st.sampled_from(["live", "lossless"]),
)
def test_a_damaged_or_cut_video_never_hangs(service, container, harm, kept, mode):
    data = bytearray(rewrapped(blinking_mp4(), container, layout=STREAMABLE[container]))
    del data[int(len(data) * kept / 2) :]
    for place, size, junk in harm:
        data[int(place * len(data)) : int(place * len(data)) + size] = junk
    *answers, summary = stream(service, chunked(bytes(data), 3000), input="video", mode=mode)
    assert [a["index"] for a in answers if a["index"] is not None] == list(range(summary["frames"]))
    assert "analysis_failed" not in [answer.get("code") for answer in answers]
