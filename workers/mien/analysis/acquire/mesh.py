"""Fitting the 478-point mesh to faces."""

import math
from typing import NamedTuple

import numpy as np

from mien.analysis import landmarks as lm
from mien.analysis.acquire.regions import Region, crop
from mien.analysis.arrays import Floats, Pixels, sigmoid
from mien.analysis.steps import Call, Steps

MESH_PX = 192
MARGIN = 1.5
"""The mesh was trained on crops this many times the face's size."""
PRESENT_SCORE = 0.5

MAX_PASSES = 3


class Slack(NamedTuple):
    """A fit is repeated when the face that it found lies further than this from the crop's."""

    distance: float
    growth: float
    degrees: float

    def allows(self, expected: Region, found: Region) -> bool:
        turned = math.degrees(abs(math.remainder(expected.angle - found.angle, math.tau)))
        near = expected.distance(found) < self.distance and expected.growth(found) < self.growth
        return near and turned < self.degrees


FOLLOWED = Slack(0.06, 1.08, 4)
DETECTED = Slack(0.1, 1.15, 8)
"""On the calibration faces, this saves a third of the passes and costs the action units nothing."""


class Mesh(NamedTuple):
    points: Floats
    """(478, 3) in picture pixels; z grows away from the camera."""
    region: Region
    """The level square around the points."""
    score: float


def fit(image: Pixels, places: list[Region], slack: Slack = FOLLOWED) -> Steps[list[Mesh | None]]:
    """For each square around a face, the mesh, or None if the face is not there."""
    meshes: list[Mesh | None] = [None] * len(places)
    pending = dict(enumerate(places))
    for _ in range(MAX_PASSES):
        if not pending:
            break
        views = [place._replace(side=place.side * MARGIN) for place in pending.values()]
        crops = np.array([crop(image, view, MESH_PX, _samples(view)) for view in views])
        points, logits = yield Call("mesh", (crops,))
        fitted = zip(list(pending), views, points, sigmoid(logits).tolist(), strict=True)
        for at, view, in_crop, score in fitted:
            place, mesh = pending.pop(at), _in_picture(in_crop, view, score)
            meshes[at] = mesh if score >= PRESENT_SCORE else None
            if meshes[at] and not slack.allows(place, mesh.region):
                pending[at] = mesh.region
    return meshes


def _samples(view: Region) -> int:
    return min(4, math.ceil(view.side / (6 * MESH_PX)))


def _in_picture(in_crop: Floats, view: Region, score: float) -> Mesh:
    (cos, _, left), (sin, _, top) = view.matrix(MESH_PX).tolist()
    points = in_crop @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, view.side / MESH_PX]])
    points[:, 0] += left
    points[:, 1] += top
    across, down, _ = (points[lm.LEFT_EYE_OUTER] - points[lm.RIGHT_EYE_OUTER]).tolist()
    angle = math.atan2(down, across)
    cos, sin = math.cos(angle), math.sin(angle)
    level = np.array([[cos, sin, 0], [-sin, cos, 0]]) @ points.T
    (left, top), (right, bottom) = level.min(axis=1).tolist(), level.max(axis=1).tolist()
    x, y = (left + right) / 2, (top + bottom) / 2
    side = max(right - left, bottom - top)
    return Mesh(points, Region(x * cos - y * sin, x * sin + y * cos, side, angle), score)
