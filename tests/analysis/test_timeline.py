"""Events from made-up signals, whose right answers are known, at any frame rate."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from mien.analysis import memory
from mien.analysis.recognize.action_units import KEYS
from mien.analysis.timeline.moments import Lowpass, Moment
from mien.analysis.timeline.smoother import smooth_4253h
from mien.analysis.timeline.tally import Tally
from mien.analysis.timeline.timeline import Timeline
from mien.protocol.events import Event, TrackSummary
from mien.protocol.facs import EMOTIONS

RATES = (15, 30, 60)


def shape(*knots):
    """Straight lines through (time, value) points."""
    return lambda time: float(np.interp(time, *zip(*knots, strict=True)))


def wave(start, cycles, hertz, size):
    return lambda t: size * (1 - math.cos(math.tau * min(max((t - start) * hertz, 0), cycles))) / 2


def frame(signals, time):
    def read(name, rest=0.0):
        return signals[name](time) if name in signals else rest

    levels = [read(key) for key in KEYS]
    units = {
        key: {"intensity": level, "present": level >= 1}
        for key, level in zip(KEYS, levels, strict=True)
    }
    eyes = {}
    for side in ("left", "right"):
        openness = read(side, read("lids", 0.7))
        iris = read("iris") if openness >= 0.15 else None
        eyes[side] = {"openness": openness, "iris_x": iris, "iris_y": iris and 0}
        units["AU43"][side] = 2.0 * (openness < 0.15)
    happy, pose = read("happiness"), (read("yaw"), read("pitch"), 0, 0, 0, 600)
    face = {
        "box": {"x": 10, "y": 20, "width": 100, "height": 120},
        "quality": {"level": "action_units"},
        "pose": dict(zip(("yaw", "pitch", "roll"), pose, strict=False)),
        "action_units": units,
        "eyes": eyes,
        "emotion": {
            "scores": dict.fromkeys(EMOTIONS, 0) | {"neutral": 1 - happy, "happiness": happy}
        },
    }
    corners = [25 + read("left_corner"), 60, 25 + read("right_corner"), 60]
    return face, Moment([*levels, levels[1], levels[2], *pose[:2], read("lips")], corners, pose)


def run(fps=30, seconds=5, hidden=(0, 0), saved=False, **signals):
    timeline, events = Timeline(1, Tally(0, 0)), []
    for time in (index / fps for index in range(round(seconds * fps))):
        gone = hidden[0] <= time < hidden[1]
        found = timeline.miss(time) if gone else timeline.step(*frame(signals, time), time)
        assert all(0 <= time - event["end"] + 1e-3 <= 0.501 for event in found)
        events += found
        timeline = memory.load(memory.save(timeline), Timeline) if saved else timeline
    events += timeline.close()
    TypeAdapter(list[Event]).validate_python(events, extra="forbid")
    TypeAdapter(TrackSummary).validate_python(timeline.summary(), extra="forbid")
    return events, timeline


def of(kinds, **arguments):
    return [event for event in run(**arguments)[0] if event["kind"] in kinds.split()]


EYES = "blink flutter wink eyes_closed"
BLINK = shape((1, 0.7), (1.08, 0.05), (1.14, 0.05), (1.3, 0.7))
CASES = {
    "blink": ({"lids": BLINK}, 1.02, 1.26),
    "wink": ({"left": shape((1, 0.7), (1.1, 0), (1.4, 0), (1.5, 0.7))}, 1.03, 1.47),
    "eyes_closed": ({"lids": shape((1, 0.7), (1.1, 0), (2.5, 0), (2.6, 0.7))}, 1.03, 2.57),
    "flutter": (
        {
            "lids": shape(
                (1, 0.7),
                (1.07, 0),
                (1.13, 0),
                (1.2, 0.42),
                (1.27, 0.42),
                (1.33, 0),
                (1.4, 0),
                (1.5, 0.7),
            )
        },
        1.02,
        1.47,
    ),
    "nod": ({"pitch": wave(1, 2, 2, -12)}, 1, 2.05),
    "shake": ({"yaw": wave(1, 2, 2, 16)}, 1, 2.05),
    "speaking": ({"lips": wave(1, 8, 4, 7)}, 0.95, 3.05),
    "brow_raise": ({"AU02": shape((1, 0), (1.3, 3), (2, 3), (2.5, 0))}, 1.1, 2.4),
    "brow_lower": ({"AU04": shape((1, 0), (1.3, 3), (2, 3), (2.5, 0))}, 1.1, 2.4),
}


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("kind", CASES)
def test_each_event_is_found_alone_and_on_time_at_any_frame_rate(kind, fps):
    signals, start, end = CASES[kind]
    (event,) = of(" ".join(CASES), fps=fps, **signals)
    assert (event["kind"], event["complete"]) == (kind, True)
    assert (event["start"], event["end"]) == pytest.approx((start, end), abs=1 / 15)
    assert event.get("side", "left") == "left"


@pytest.mark.parametrize(
    "signals",
    [
        {"lids": shape((1, 0.7), (1.15, 0.3), (3, 0.3), (3.2, 0.7))},
        {"lids": shape((0, 0.7), (2, 0.2), (4, 0.7))},
        {"pitch": shape((1, 0), (1.4, -20), (3, -20), (3.4, 0))},
        {"yaw": shape((1, 0), (2, 40), (3, -40), (4, 40))},
        {"lips": wave(1, 1, 0.5, 30)},
    ],
    ids=["looking down", "a slow squint", "a bowed head", "looking around", "a yawn"],
)
def test_look_alikes_are_no_events(signals):
    assert of(" ".join(CASES), **signals) == []


@pytest.mark.parametrize("fps", RATES)
def test_a_unit_that_hovers_at_its_threshold_is_one_episode(fps):
    ramp = shape((1, 0), (1.2, 1.1), (2.5, 1.1), (2.7, 4), (2.9, 1.1), (4, 1.1), (4.2, 0))
    (event,) = of("action_unit", fps=fps, AU15=lambda t: ramp(t) * (1 + 0.3 * math.sin(20 * t)))
    assert (event["unit"], event["apex"]) == ("AU15", pytest.approx(2.65, abs=0.12))
    assert event["onset"] < event["apex"] < event["offset"]


def test_one_action_gives_way_to_another_without_a_neutral_face():
    events = of(
        "action_unit",
        AU15=shape((1, 0), (1.2, 3), (2, 3), (2.4, 0)),
        AU20=shape((1.8, 0), (2.2, 3)),
    )
    assert [(e["unit"], e["offset"] is None) for e in events] == [("AU15", False), ("AU20", True)]


def test_what_happened_out_of_sight_is_not_guessed():
    events = of("smile action_unit", hidden=(2, 3), AU12=shape((0, 3), (4, 3), (4.5, 0)))
    assert [(e["start"], e["complete"]) for e in events] == [(0, False)] * 2 + [(3, False)] * 2
    assert [e["amplitude"] for e in events if e["kind"] == "smile"] == [None, None]
    assert [e["onset"] for e in events if e["kind"] == "action_unit"] == [None, None]


@pytest.mark.parametrize("fps", RATES)
def test_expressions_follow_one_another_and_ignore_a_twitch(fps):
    happiness = shape(
        (1, 0), (1.01, 1), (1.1, 1), (1.11, 0), (1.9, 0), (2.1, 1), (3.9, 1), (4.1, 0)
    )
    events = of("expression", fps=fps, happiness=happiness)
    assert [event["label"] for event in events] == ["neutral", "happiness", "neutral"]
    assert [event["start"] for event in events] == pytest.approx([0, 2, 4], abs=1 / fps)
    assert all(first["end"] == second["start"] for first, second in pairwise(events))


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("held_s", [0.5, 20])
def test_a_smiles_dynamics(fps, held_s):
    course = shape((1, 0), (1.5, 1), (1.5 + held_s, 1), (2.5 + held_s, 0))
    scaled = {"AU12": 4, "AU06": 2, "left_corner": 12, "right_corner": 8, "pitch": -2, "iris": 0.2}
    signals = {name: lambda t, size=size: size * course(t) for name, size in scaled.items()}
    (smile,) = of("smile", fps=fps, seconds=held_s + 4, **signals)
    assert (smile["start"], smile["duration"]) == pytest.approx((1, held_s + 1.35), abs=0.07)
    assert smile["amplitude"] == pytest.approx(10, abs=0.3)
    assert smile["onset_speed"] == pytest.approx(20, rel=0.1)
    assert (smile["asymmetry"], smile["au6"], smile["during_speech"]) == (0.2, True, False)
    expected = dict.fromkeys(smile["correlations"]) | {"pitch": -1, "iris_x": 1}
    assert smile["correlations"] == expected


def test_a_long_smile_does_not_grow_the_state():
    timeline, sizes = Timeline(1, Tally(0, 0)), []
    for time in np.arange(0, 60, 1 / 30).tolist():
        timeline.step(*frame({"AU12": shape((1, 0), (2, 3))}, time), time)
        sizes.append(len(memory.save(timeline)))
    assert max(sizes[900:]) <= max(sizes[:900]) + 100


def test_lower_face_events_say_whether_they_overlap_speech():
    twice = shape((1, 0), (1.2, 2), (2, 2), (2.2, 0), (4, 0), (4.2, 2))
    assert [e["during_speech"] for e in of("smile", lips=wave(0.5, 8, 4, 7), AU12=twice)] == [
        True,
        False,
    ]


def test_the_summary_counts_over_the_time_that_was_seen():
    summary = run(
        seconds=10, hidden=(4, 6), lids=BLINK, AU04=shape((7, 0), (7.01, 2), (9, 2), (9.01, 0))
    )[1].summary()
    assert (summary["measurable"], summary["blink_rate"]) == pytest.approx((0.8, 7.5), rel=0.02)
    assert summary["action_units"] == {
        "AU04": pytest.approx({"share": 0.25, "per_minute": 7.5}, rel=0.05)
    }
    assert run(fps=5, lids=BLINK)[1].summary()["blink_rate"] is None


def signal(low, high):
    knots = st.lists(st.floats(low, high), min_size=2, max_size=30)
    return knots.map(
        lambda values: shape(*zip(np.linspace(0, 4, len(values)), values, strict=True))
    )


@given(
    signals=st.fixed_dictionaries(
        {
            "lids": signal(0, 1),
            "AU12": signal(0, 3),
            "pitch": signal(-20, 20),
            "happiness": signal(0, 1),
            "lips": signal(0, 9),
        }
    ),
    fps=st.sampled_from([10, 15, 30]),
    gone=st.floats(0, 3),
)
def test_any_signals_give_prompt_orderly_events_that_survive_a_checkpoint(signals, fps, gone):
    arguments = {"fps": fps, "seconds": 4, "hidden": (1, 1 + gone), **signals}
    events = run(**arguments)[0]
    assert events == run(saved=True, **arguments)[0]
    for kind in {event["kind"] for event in events}:
        times = [time for e in events if e["kind"] == kind for time in (e["start"], e["end"])]
        assert times == sorted(times)


def test_the_lowpass_does_not_depend_on_the_frame_rate():
    def after(steps):
        lowpass = Lowpass()
        return [lowpass.step([time], 0.2 / steps) for time in np.linspace(0, 0.2, steps + 1)][-1]

    assert after(2) == pytest.approx(after(12))


def test_4253h_keeps_a_line_and_removes_a_spike():
    line = np.arange(40.0)[:, None]
    assert smooth_4253h(line)[8:-8] == pytest.approx(line[8:-8], abs=0.01)
    assert not smooth_4253h(50.0 * (line == 20)).any()
