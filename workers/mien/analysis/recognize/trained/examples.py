"""An example: all that any method may read of one face, in measurements with a fixed meaning."""

import numpy as np

from mien.analysis.arrays import Pixels
from mien.analysis.measure import furrows
from mien.analysis.measure.appearance import crop_points
from mien.analysis.measure.mean_face import TWINS
from mien.analysis.measurements import Measured
from mien.analysis.recognize.action_units import KEYS, intensities
from mien.protocol.baseline import Furrow
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.outline import FACE_68

FURROWS: tuple[Furrow, ...] = ("crows_feet", "nasolabial", "nasal_root")
_NUMBERS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 16, 17, 18, 20, 22, 23, 24, 25, 26, 27, 28, 43)
UNITS = [f"AU{number:02}" for number in _NUMBERS]
"""Stored recognizers read these, in this order, whatever units are added later."""
EXAMPLE = np.dtype(
    [
        ("index", "<i4"),
        ("time", "<f8"),
        ("crop", "u1", (96, 96)),
        ("shape", "<f2", (478, 3)),  # Head millimetres.
        ("points", "<f2", (68, 2)),  # In sides of the crop.
        ("units", "<f2", (len(UNITS), 3)),  # Intensities: whole, left, right. NaN if hidden.
        ("furrows", "<f2", (len(FURROWS), 2)),  # NaN on a small face.
    ]
)
_UNIT_ROWS = [KEYS.index(key) for key in UNITS]


def example_of(face: Measured, image: Pixels | None, *, mirrored: bool) -> np.ndarray:
    """One record, as the face looks without a mirror. Furrows are read only from an `image`."""
    example = np.zeros((), EXAMPLE)
    crop, shape, points = face.crop, face.shape, crop_points(face.points)
    depths = np.full((len(FURROWS), 2), np.nan)
    if image is not None and face.side_px >= furrows.MIN_FACE_PX:
        lines = furrows.read_furrows(image, face.points)
        depths = np.array([[side.depth for side in lines[name]] for name in FURROWS])
    if mirrored:
        crop, shape, depths = crop[:, ::-1], shape[TWINS] * (-1, 1, 1), depths[:, ::-1]
        points = points[TWINS] * (-1, 1) + (1, 0)
    example["crop"], example["shape"], example["furrows"] = crop, shape, depths
    example["points"] = points[list(FACE_68)]
    example["units"] = intensities(face.expression)[_UNIT_ROWS]
    example["units"][[ACTION_UNITS[row].region not in face.seen.regions for row in _UNIT_ROWS]] = (
        np.nan
    )
    return example
