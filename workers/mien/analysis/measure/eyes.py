"""Lids, irises and gaze. Pairs hold the left eye, then the right."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.analysis import landmarks as lm
from mien.analysis.arrays import Floats, clamp

CORNERS = np.array(
    [[lm.LEFT_EYE_OUTER, lm.LEFT_EYE_INNER], [lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE_INNER]]
)
UPPER_LIDS = np.array([lm.LEFT_UPPER_LID, lm.RIGHT_UPPER_LID])
LOWER_LIDS = np.array([lm.LEFT_LOWER_LID, lm.RIGHT_LOWER_LID])
IRISES = np.array([lm.LEFT_IRIS, lm.RIGHT_IRIS])

# The gap between the lids over the eye's width, on labelled FairFace faces: the lower quartile
# with AU43, and the upper quartile with AU5.
SHUT_GAP, WIDE_GAP = 0.04, 0.40

# From the middle of the eye's corners, in head coordinates. On FairFace, whose people mostly look
# at the camera, this is the point that the iris covers whichever way the head is turned.
EYEBALL_CENTRES_MM = ((0.7, -1.6, 6.5), (-0.7, -1.6, 6.5))
EYEBALL_RADIUS_MM = 9.5


class EyeMeasures(NamedTuple):
    openness: float
    """From 0 to 1."""
    iris: tuple[float, float]
    """Rightward and upward in the head, in half eye widths."""
    gaze: tuple[float, float]
    """Yaw and pitch in degrees."""


def _spans() -> Floats:
    """(2, 3, 478) weights for each eye's vectors: across it, lid to lid, and middle to iris."""
    point = np.eye(lm.COUNT)
    outer, inner = point[CORNERS.T]
    gap = (point[LOWER_LIDS] - point[UPPER_LIDS]).mean(axis=1)
    return np.stack([outer - inner, gap, point[IRISES] - (outer + inner) / 2], axis=1)


_SPANS = _spans()


def measure_eyes(shape: Floats, rotation: Floats) -> list[EyeMeasures]:
    """`shape` is (478, 3) in head coordinates, and `rotation` the head's.

    The few numbers are worked in plain Python, which is several times faster here than NumPy.
    """
    rightward, downward, _ = axes = rotation.tolist()
    measured = []
    for (across, gap, iris), centre in zip(
        (_SPANS @ shape).tolist(), EYEBALL_CENTRES_MM, strict=True
    ):
        width = math.hypot(*across)
        offset = [
            (at - origin) / EYEBALL_RADIUS_MM for at, origin in zip(iris, centre, strict=True)
        ]
        # The mesh knows where an iris is in the picture, but only guesses its depth.
        x, y = _dot(offset, rightward), _dot(offset, downward)
        reach = max(math.hypot(x, y), 1)
        x, y = x / reach, y / reach
        toward = math.sqrt(max(1 - x * x - y * y, 0))
        right, down, _ = (
            _dot((x, y, -toward), axis) * 2 * EYEBALL_RADIUS_MM / width
            for axis in zip(*axes, strict=True)
        )
        openness = (gap[1] / width - SHUT_GAP) / (WIDE_GAP - SHUT_GAP)
        gaze = math.degrees(math.atan2(x, toward)), -math.degrees(math.asin(y))
        measured.append(
            EyeMeasures(clamp(openness, 0, 1), (clamp(right, -1, 1), clamp(-down, -1, 1)), gaze)
        )
    return measured


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
