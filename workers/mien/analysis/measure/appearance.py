"""What the expression network sees. Training and serving both get it from here."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.analysis.acquire.regions import Region, grey_crop
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure.mean_face import MEAN_FACE
from mien.analysis.measure.procrustes import Similarity

CROP_PX = 96
CROP_MM = 168
CROP_CENTRE_MM = np.array([[0.0, 33.0, -12.0]])
"""In head coordinates: on the midline, at the depth of brows and lips."""
SAMPLES = 2


def _regions(heads: Similarity) -> list[Region]:
    centres = heads.apply(CROP_CENTRE_MM)[:, 0, :2].tolist()
    downs = heads.rotation[:, :2, 1].tolist()
    return [
        Region(x, y, CROP_MM * scale, math.atan2(-across, down))
        for (x, y), (across, down), scale in zip(centres, downs, heads.scale.tolist(), strict=True)
    ]


def crop_points(points: Floats) -> Floats:
    """Where a face's (478, 3) landmarks lie in its aligned crop, in sides of that."""
    matrix = _regions(MEAN_FACE.fit(points[None]))[0].matrix(1)
    return np.asarray((points[:, :2] - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T)


def aligned_crops(image: Pixels, heads: Similarity) -> Pixels:
    """(N, 96, 96) grey, from mid forehead to chin, with the face's midline down the middle."""
    return np.array([grey_crop(image, region, CROP_PX, SAMPLES) for region in _regions(heads)])


def network_inputs(
    image: Pixels, shapes: Floats, heads: Similarity
) -> tuple[Pixels, NDArray[np.float32], NDArray[np.float32]]:
    """The crops, the (N, 478, 3) shapes in head coordinates, and each face's (N, 3) view.

    The view is the camera's axis in head coordinates, which holds yaw and pitch but not roll.
    """
    views = heads.rotation[:, 2]
    return aligned_crops(image, heads), shapes.astype(np.float32), views.astype(np.float32)


class Clarity(NamedTuple):
    contrast: float
    """The standard deviation of the face's grey levels, of 255."""
    sharpness: float
    """Detail of about 2 mm over detail of about 6 mm."""
    burnt: float
    """The share of the face that is pure white."""


def _blurs(side: int) -> NDArray[np.float32]:
    """(3, side, side) matrices that blur along one axis: slightly, more, and much."""
    identity = np.eye(side, dtype=np.float32)
    return np.array([cv2.GaussianBlur(identity, (1, size), 0) for size in (3, 5, 13)], np.float32)


_MIDDLE = (slice(16, 80), slice(24, 72))
_DOWN, _ACROSS = _blurs(64), _blurs(48).transpose(0, 2, 1).copy()


def clarity(aligned: Pixels) -> Clarity:
    """From an aligned crop's eyes, nose and mouth."""
    middle = aligned[_MIDDLE]
    # Even the finest is blurred a little, which keeps sensor noise from passing for detail.
    fine, soft, softer = _DOWN @ middle.astype(np.float32) @ _ACROSS
    sharpness = cv2.norm(fine, soft) / (cv2.norm(soft, softer) + 1e-6)
    contrast = float(cv2.meanStdDev(middle)[1][0, 0])
    return Clarity(contrast, sharpness, np.count_nonzero(middle > 250) / middle.size)
