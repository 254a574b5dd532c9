"""Furrows: dark lines in three patches of skin on each side of the pose-stabilised face."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.analysis.acquire.regions import resample
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure.mean_face import MEAN_FACE, TWINS
from mien.protocol.baseline import Furrow

MIN_FACE_PX = 100
"""Below this, a pixel is wider than a fine wrinkle."""
SAMPLES_IN_SIGMA = 1.5
ANCHORS = 12
"""A patch follows this many of the landmarks nearest to it."""


class Patch(NamedTuple):
    """On the left side of the mean face, in head millimetres."""

    x: tuple[float, float]
    y: tuple[float, float]
    sigma_mm: float
    """About half the width of the lines sought."""
    angles: tuple[int, ...]
    """Their directions: degrees from running outward, through straight down at 90."""


PATCHES: dict[Furrow, Patch] = {
    "crows_feet": Patch((48, 56), (2, 16), 0.9, (0, 20, 40, 60)),
    "nasal_root": Patch((0, 8), (-12, 10), 1.0, (-30, -15, 0, 15, 30)),
    "nasolabial": Patch((23, 40), (36, 54), 2.0, tuple(range(30, 91, 5))),
}


class Reading(NamedTuple):
    depth: float
    """How much darker the lines are than the skin beside them, in percent."""
    angle: float


class _Sampler:
    def __init__(self, patch: Patch) -> None:
        self._patch = patch
        step = patch.sigma_mm / SAMPLES_IN_SIGMA
        self._margin = math.ceil(3 * SAMPLES_IN_SIGMA)
        corner = np.array([patch.x[0], patch.y[0]]) - self._margin * step
        width, height = (
            round(np.ptp(span) / step) + 2 * self._margin for span in (patch.x, patch.y)
        )
        self._size = (width, height)
        in_patch = (MEAN_FACE.points[:, :2] - corner) / step
        nearest = np.argsort(np.hypot(*(in_patch - [width / 2, height / 2]).T))[:ANCHORS]
        self._anchors = (nearest, TWINS[nearest])
        self._solve = np.linalg.pinv(np.column_stack([in_patch[nearest], np.ones(ANCHORS)]))
        normals = np.radians(patch.angles) + math.pi / 2
        self._across = np.array([np.cos(normals) ** 2, np.sin(2 * normals), np.sin(normals) ** 2]).T

    def read(self, image: Pixels, points: Floats, side: int) -> Reading:
        matrix = (self._solve @ points[self._anchors[side], :2]).T
        grey = cv2.cvtColor(resample(image, matrix, self._size, samples=3), cv2.COLOR_RGB2GRAY)
        # The logarithm makes depth a share of the skin's own brightness, light or dark.
        smooth = cv2.GaussianBlur(np.log(grey + 8.0), (0, 0), SAMPLES_IN_SIGMA)
        inner = (slice(self._margin, -self._margin),) * 2
        orders = ((2, 0), (1, 1), (0, 2))
        hessian = np.array([cv2.Sobel(smooth, -1, *o, scale=0.25)[inner].ravel() for o in orders])
        valleys = np.maximum(self._across @ hessian, 0) * SAMPLES_IN_SIGMA**2
        depths = 100 * np.sqrt((valleys**2).mean(axis=1))
        return Reading(float(depths.max()), self._patch.angles[depths.argmax()])


_SAMPLERS = {name: _Sampler(patch) for name, patch in PATCHES.items()}


def read_furrows(image: Pixels, points: Floats) -> dict[Furrow, tuple[Reading, Reading]]:
    """Left and right for each furrow. `points` is the mesh in picture pixels."""
    return {
        name: (s.read(image, points, 0), s.read(image, points, 1)) for name, s in _SAMPLERS.items()
    }
