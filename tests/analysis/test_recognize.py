"""The rules between the network's outputs and the result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.analysis.measure.quality import Visibility
from mien.analysis.recognize.action_units import KEYS, position_codes, read_units, unit_codes
from mien.analysis.recognize.emotion import prototype, read_emotion
from mien.analysis.recognize.expression import Expression
from mien.protocol.facs import EMOTIONS, facs_code

ALL_SEEN = Visibility(["upper", "lower"], (True, True), True, True, "frontal", [])


def expression(log_odds, strong=0.5, threshold=0.3):
    shape = (len(KEYS), 3)
    return Expression(
        np.full(shape, log_odds), np.full(shape, strong), np.full(shape[0], threshold), *[None] * 3
    )


def units(*numbers, left=2.0, right=2.0):
    reading = {"present": True, "intensity": 2.0, "left": left, "right": right}
    return {f"AU{number:02}": reading for number in numbers} | {"AU43": None}


@given(st.floats(-30, 30), st.floats(0, 1), st.floats(0.1, 0.9))
def test_intensity_rises_smoothly_and_agrees_with_presence(log_odds, strong, threshold):
    now, later = (
        read_units(expression(x, strong, threshold), ALL_SEEN) for x in (log_odds, log_odds + 0.01)
    )
    unit = now["AU12"]
    assert 0 <= unit["intensity"] <= later["AU12"]["intensity"] <= min(5, unit["intensity"] + 0.06)
    assert unit["present"] == (unit["intensity"] >= 1) == bool(unit_codes(now))
    assert abs(unit["probability"] - threshold) < 0.01 or unit["present"] == (
        unit["probability"] > threshold
    )


def test_letters_round_the_intensity():
    assert [facs_code(4, x) for x in (1, 1.49, 1.5, 3.1, 4.5, 9)] == [
        "4A",
        "4A",
        "4B",
        "4C",
        "4E",
        "4E",
    ]


def test_a_side_that_is_turned_away_is_null():
    reading = read_units(expression(3), ALL_SEEN._replace(sides=(False, True)))["AU12"]
    assert (reading["left"], reading["right"]) == (None, reading["intensity"])


@pytest.mark.parametrize(
    ("pose", "iris", "codes", "in_a_mirror"),
    [
        ((5, -5, 5), (0.1, 0), [], []),
        ((45, 0, 0), (0, 0), ["51C"], ["52C"]),
        ((0, 24, -12), (0, 0), ["53B", "56A"], ["53B", "55A"]),
        ((0, -13, 0), (0.3, -0.16), ["54A", "61B", "64A"], ["54A", "62B", "64A"]),
        ((0, 0, 0), (None, None), [], []),
    ],
)
def test_position_codes_name_the_persons_own_sides(pose, iris, codes, in_a_mirror):
    pose = dict(zip(("yaw", "pitch", "roll"), pose, strict=True))
    eyes = {"left": {"iris_x": iris[0], "iris_y": iris[1]}, "right": None}
    assert [position_codes(pose, eyes, mirrored=m) for m in (False, True)] == [codes, in_a_mirror]


@pytest.mark.parametrize(
    ("present", "label", "support"),
    [
        (units(6, 12, 25), "happiness", ["AU06", "AU12"]),
        (units(1, 2, 5, 25, 26), "surprise", ["AU01", "AU02", "AU05", "AU26"]),
        (units(1, 2, 4, 5, 25, 26), "fear", ["AU01", "AU02", "AU04", "AU05", "AU25"]),
        (units(1, 4, 15), "sadness", ["AU01", "AU04", "AU15"]),
        (units(4, 7, 24), "anger", ["AU04", "AU07", "AU24"]),
        (units(9), "disgust", ["AU09"]),
        (units(12, left=2.5, right=0.2), "contempt", ["AU12"]),
        (units(12, left=2.5, right=None), "happiness", ["AU12"]),
    ],
)
def test_prototypes(present, label, support):
    assert prototype(present) == {"label": label, "action_units": support}


def test_other_units_match_no_prototype():
    assert prototype(units(25, 26)) is None


def test_valence_and_arousal_follow_the_scores():
    read = {name: read_emotion(20.0 * np.equal(EMOTIONS, name), {}) for name in EMOTIONS}
    assert (read["neutral"]["valence"], read["neutral"]["arousal"]) == (0, 0)
    assert read["happiness"]["valence"] > 0.5 > -0.5 > read["sadness"]["valence"]
    assert read["surprise"]["arousal"] > 0.5 > 0 > read["sadness"]["arousal"]
