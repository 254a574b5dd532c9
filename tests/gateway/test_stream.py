"""The WebSocket protocol of /v1/stream."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from websockets import ConnectionClosedError

from benchmarks.client import socket_to, started, stream
from mien.protocol.limits import MAX_IMAGE_BYTES
from mien.protocol.stream import ServerMessage
from tests.pictures import JPEG, scene_jpeg


def kinds(answers):
    return [(answer["type"], answer.get("index")) for answer in answers]


def test_lossless_answers_every_frame_in_order(service):
    *frames, summary = stream(service, [JPEG] * 40, fps=25)
    assert kinds(frames) == [("frame", index) for index in range(40)]
    assert [frame["time"] for frame in frames] == [index / 25 for index in range(40)]
    track = {"id": 1, "start": 0, "end": 39 / 25, "frames": 40}
    assert summary.items() >= {"frames": 40, "dropped": 0, "failed": 0}.items()
    assert [each.items() >= track.items() for each in summary["tracks"]] == [True]


def test_the_first_frame_equals_the_still(service):
    assert stream(service, [JPEG])[0] == service.http.post("/v1/analyze", content=JPEG).json()


def test_live_drops_stale_frames_but_never_the_newest(service):
    *answers, summary = stream(service, [JPEG] * 300, mode="live")
    assert [answer["index"] for answer in answers] == list(range(300))
    assert summary["dropped"] == sum(answer["type"] == "dropped" for answer in answers) > 0
    assert answers[-1]["faces"][0]["id"] == 1


def test_live_is_the_default_and_drops_nothing_for_a_patient_client(service):
    with started(service) as socket:
        times = []
        for _ in range(5):
            socket.send(JPEG)
            times.append(json.loads(socket.recv())["time"])
    assert times[0] == 0
    assert times == sorted(set(times))


def test_a_stated_time_holds_for_one_frame(service):
    frames = stream(service, [JPEG, {"type": "time", "time": 7.5}, JPEG, JPEG], fps=10)[:-1]
    assert [frame["time"] for frame in frames] == [0, 7.5, 0.2]


def test_an_options_message_changes_only_what_it_names(service):
    two = scene_jpeg((150, 200, 1), (450, 200, 1.4))
    change = {"type": "options", "options": {"include": ["landmarks"]}}
    before, after, _ = stream(service, [two, change, two], options={"max_faces": 1})
    assert ["landmarks" in face for face in before["faces"] + after["faces"]] == [False, True]


@pytest.mark.parametrize("mode", ["live", "lossless"])
def test_a_bad_frame_costs_only_itself(service, mode):
    bad = {
        "empty_image": b"",
        "unsupported_image": b"hello",
        "damaged_image": JPEG[:2000],
        "too_many_bytes": bytes(MAX_IMAGE_BYTES + 1),
    }
    with started(service, mode=mode, fps=30) as socket:
        for turn, (code, frame) in enumerate(bad.items()):
            socket.send(frame)
            error = json.loads(socket.recv())
            socket.send(JPEG)
            assert (error["type"], error["index"], error["code"]) == ("error", 2 * turn, code)
            assert json.loads(socket.recv())["faces"][0]["id"] == 1
        socket.send('{"type": "end"}')
        assert json.loads(socket.recv())["failed"] == len(bad)


@pytest.mark.parametrize(
    ("first", "code", "named"),
    [
        (JPEG, "invalid_message", "start"),
        ('{"type": "end"}', "invalid_message", "start"),
        ("start", "invalid_message", "JSON"),
        ('{"type": "start", "mode": "fast"}', "invalid_message", "lossless"),
        ('{"type": "start", "fps": 0}', "invalid_message", "fps"),
        ('{"type": "start", "options": {"faces": 1}}', "invalid_options", "'faces'"),
    ],
    ids=range(6),
)
def test_a_bad_start_is_explained_before_the_close(service, first, code, named):
    with socket_to(service) as socket:
        socket.send(first)
        error = json.loads(socket.recv())
        with pytest.raises(ConnectionClosedError, match="1008"):
            socket.recv()
    assert error["code"] == code
    assert named in error["detail"]


BAD_TEXTS = [
    "",
    "[]",
    "{}",
    '{"type": "start"}',
    '{"type": "time", "time": NaN}',
    '{"type": "options"}',
]


@settings(max_examples=25)
@given(
    inputs=st.lists(
        st.sampled_from([JPEG, JPEG, JPEG[:900], b"", *BAD_TEXTS])
        | st.builds(dict, type=st.just("time"), time=st.floats(-1e9, 1e9)),
        max_size=25,
    ),
    mode=st.sampled_from(["live", "lossless"]),
)
def test_any_mix_of_messages_gets_one_answer_a_frame(service, inputs, mode):
    answers = stream(service, inputs, mode=mode)
    TypeAdapter(list[ServerMessage]).validate_python(answers)
    *answers, summary = answers
    indices = iter(range(len(inputs)))
    answered = [item for item in inputs if not isinstance(item, dict)]
    expected = [next(indices) if isinstance(item, bytes) else None for item in answered]
    assert [answer["index"] for answer in answers] == expected
    analysed = sum(answer["type"] == "frame" for answer in answers)
    assert summary["frames"] == analysed + summary["dropped"] + summary["failed"]
    assert mode == "live" or analysed == inputs.count(JPEG)


def test_a_client_may_send_everything_before_it_reads(service):
    with started(service, mode="lossless", options={"include": ["landmarks"]}) as socket:
        for message in [JPEG] * 400 + ['{"type": "end"}']:
            socket.send(message)
        assert len(list(socket)) == 401


def test_clients_that_vanish_harm_no_other(service):
    for mode in ("live", "lossless"):
        with started(service, mode=mode) as socket:
            for _ in range(20):
                socket.send(JPEG)
            socket.close_socket()
    assert stream(service, [JPEG])[0]["faces"]


def test_sessions_that_share_batches_get_the_numbers_they_would_alone(service):
    clips = [
        [scene_jpeg(*[(110 + 200 * n + 3 * t, 200, 1) for n in range(count)]) for t in range(15)]
        for count in (1, 2, 3)
    ]
    alone = [stream(service, clip) for clip in clips]
    with ThreadPoolExecutor(len(clips)) as pool:
        assert list(pool.map(lambda clip: stream(service, clip), clips)) == alone
