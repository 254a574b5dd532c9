"""Head pose: three angles and a position."""

import math
from pathlib import Path

import msgspec
import numpy as np

from mien.analysis.arrays import Floats, clamp


class Corrections(msgspec.Struct, frozen=True):
    """Fitted by training/pose.py."""

    yaw_cubic: float
    """The mesh turns less than the head does: 75 degrees read as 56."""
    pitch_gain: float
    pitch_offset: float
    pitch_weights: list[float]
    """Degrees for each millimetre of the flattened shape. The mesh takes a smile for a nod."""


CORRECTIONS_FILE = Path(__file__).with_suffix(".json")
_FIX = msgspec.json.decode(CORRECTIONS_FILE.read_bytes(), type=Corrections)
_PITCH_WEIGHTS = np.array(_FIX.pitch_weights)

Triple = tuple[float, float, float]


def angles(rotation: Floats, shape: Floats) -> Triple:
    """Yaw, pitch and roll in degrees. `shape` is (478, 3), in head coordinates."""
    yaw, pitch, roll = fitted_angles(rotation)
    yaw += _FIX.yaw_cubic * yaw**3
    pitch = _FIX.pitch_gain * pitch + float(shape.ravel() @ _PITCH_WEIGHTS) + _FIX.pitch_offset
    return clamp(yaw, -90, 90), clamp(pitch, -90, 90), roll


def fitted_angles(rotation: Floats) -> Triple:
    """The mesh's own angles. Roll is outermost, so turning the picture changes nothing else."""
    (xx, _, _), (yx, _, _), (zx, zy, zz) = rotation.tolist()
    yaw, pitch, roll = math.asin(clamp(zx, -1, 1)), math.atan2(-zy, zz), math.atan2(yx, xx)
    return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)


def position(origin: Floats, scale: float, size: tuple[int, int], fov: float) -> Triple:
    """Millimetres from a pinhole camera with `fov` degrees along the picture's longer side."""
    x, y, _ = origin.tolist()
    focal_px = max(size) / 2 / math.tan(math.radians(fov) / 2)
    return (x - size[0] / 2) / scale, (y - size[1] / 2) / scale, focal_px / scale
