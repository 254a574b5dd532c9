"""The feature sets. Stored recognizers name them, so none may ever change: add another instead."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from mien.analysis.measure import geometry
from mien.analysis.measure.mean_face import MEAN_FACE, TWINS
from mien.analysis.measure.texture import Bank, Singles, region_texture
from mien.analysis.recognize.trained.examples import FURROWS, UNITS
from mien.protocol.baseline import MidlineDistance, Resting, SidedDistance
from mien.protocol.outline import FACE_68

FACE_BANK = Bank(48, (3, 4.5, 6.75, 10, 15), 8)
JET_BANK = Bank(48, (3, 6, 12), 6)
UPPER_POINTS = [17, 19, 21, 22, 24, 26, 27, 28, 36, 37, 39, 41, 42, 44, 45, 46, 0, 16, 1, 15]
LOWER_POINTS = [30, 31, 33, 35, 48, 50, 51, 52, 54, 56, 57, 58, 62, 66, 3, 13, 8, 29]
UPPER_PARAMETERS, LOWER_PARAMETERS = 15, 9
UPPER_JETS = len(UPPER_POINTS) * len(JET_BANK.wavelengths_px) * JET_BANK.orientations
LEAST_RESTING_SIZE = 3
"""A floor for the divisor of a ratio, in millimetres or percent."""
MOTION_UNITS = [0, 1, 4, 5, 10, 11, 12, 16, 17, 18, 19, 20]
"""Of the 24 parameters: brows, eyes, cheeks, brow distance, lip width, corners and both lips."""
CELLS = 6
FAINT_INTENSITY = 0.03
PART_STARTS = (17, 27, 36, 48)
"""Of the brows, nose, eyes and mouth, among the 68 points."""
MEASUREMENT_STARTS = (138, 248)
"""Of the shape and of the skin, among the features `measurements`."""
HIDDEN_LEVELS = 3
MILLIMETRES_A_LEVEL = 4
"""On a map, this much motion weighs as much as a level of intensity."""

_UPPER: tuple[SidedDistance, ...] = (
    "inner_brow",
    "outer_brow",
    "eye_height",
    "top_lid",
    "bottom_lid",
    "cheek",
)
_DISTANCES = [*range(13), *range(15, 21)]


def _parameters(
    sided: dict[SidedDistance, tuple[float, float]],
    midline: dict[MidlineDistance, float],
    depths: np.ndarray,
) -> Singles:
    """The AFA system's 15 upper-face and 9 lower-face measurements."""
    upper = [
        *(size for name in _UPPER for size in sided[name]),
        midline["brow_distance"],
        *depths[0],
    ]
    lips = [midline["lip_height"], midline["lip_width"], *sided["lip_corner"]]
    lips += [midline["top_lip"], midline["bottom_lip"]]
    return np.array([*upper, *lips, *depths[1], depths[2].mean()], np.float32)


_MEAN_DISTANCES = _parameters(*geometry.distances(MEAN_FACE.points), np.zeros((3, 2)))[_DISTANCES]


def parameters(example: np.ndarray) -> Singles:
    return _parameters(*geometry.distances(example["shape"].astype(float)), example["furrows"])


def resting_parameters(resting: Resting) -> Singles:
    depths = np.array([resting.furrows.get(name, (np.nan, np.nan)) for name in FURROWS])
    return _parameters(resting.sided, resting.midline, depths)


def _pixels(example: np.ndarray) -> Singles:
    small = cv2.resize(example["crop"], (32, 32), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.equalizeHist(small).ravel() / np.float32(64), np.float32)


def _uniform_codes() -> np.ndarray:
    """The 58 patterns with at most two changes each have a bin, and the rest share one."""
    uniform = [(code ^ (code << 1 & 255 | code >> 7)).bit_count() <= 2 for code in range(256)]
    return np.where(uniform, np.cumsum(uniform), 0)


_BINS = _uniform_codes()
_CELL = np.add.outer(np.arange(60) // 10 * CELLS, np.arange(60) // 10) * 59
_AROUND = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def _lbp(example: np.ndarray) -> Singles:
    face = cv2.resize(example["crop"][4:92, 10:86], (62, 62), interpolation=cv2.INTER_AREA)
    codes = np.zeros((60, 60), np.uint8)
    for bit, (y, x) in enumerate(_AROUND):
        codes |= (face[y : y + 60, x : x + 60] >= face[1:-1, 1:-1]).view(np.uint8) << bit
    counts = np.bincount((_BINS[codes] + _CELL).ravel(), minlength=59 * CELLS**2)
    return np.asarray(np.sqrt(counts), np.float32)


def _gabor(example: np.ndarray) -> Singles:
    energy = FACE_BANK.magnitudes(example["crop"]) ** 2
    pooling = np.repeat(np.eye(8, dtype=np.float32), 6, axis=0)
    # The fourth root evens out their range; each filter's mean takes off the face's contrast.
    pooled = (pooling.T @ energy @ pooling) ** 0.25
    return np.asarray(
        (pooled / (pooled.mean(axis=(1, 2), keepdims=True) + 1e-3)).ravel(), np.float32
    )


def _afa(example: np.ndarray) -> Singles:
    places = example["points"][UPPER_POINTS + LOWER_POINTS] * JET_BANK.side_px
    x, y = places.astype(int).clip(0, JET_BANK.side_px - 1).T
    jets = JET_BANK.magnitudes(example["crop"])[:, y, x].T
    return np.concatenate([parameters(example), np.log(jets + 0.01).ravel()])


def _measurements(example: np.ndarray) -> Singles:
    """The units, the shape of each part of the face with its sides averaged, and the skin."""
    units, shape = example["units"].astype(np.float32).ravel(), example["shape"].astype(np.float32)
    even = (shape + shape[TWINS] * (-1, 1, 1))[list(FACE_68), :2] / 2
    places = [
        part
        for points in np.split(even, PART_STARTS)[1:]
        for part in (points - points.mean(axis=0), points.mean(axis=0))
    ]
    parts = [np.log(units + FAINT_INTENSITY), units, *places, _lbp(example)]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


def _expression(example: np.ndarray) -> Singles:
    """A hidden half of the face is marked as such, and its values are the same for everyone."""
    units = example["units"][:, 0].astype(np.float32)
    hidden = np.isnan(units[[UNITS.index("AU01"), UNITS.index("AU12")]])
    moved = (parameters(example)[_DISTANCES] - _MEAN_DISTANCES) / MILLIMETRES_A_LEVEL
    moved[np.where(np.less(_DISTANCES, UPPER_PARAMETERS), *hidden)] = 0
    return np.concatenate([np.nan_to_num(units), moved, hidden * HIDDEN_LEVELS], dtype=np.float32)


class FeatureSet(NamedTuple):
    extract: Callable[[np.ndarray], Singles]
    resting: Callable[[Resting], Singles] | None = None
    """What the first features are on a resting face; NaN where that is not known."""
    as_shares: bool = False
    reads_halves: bool = False
    """Whether it can do with the upper or the lower face alone."""

    def relative(self, features: Singles, rest: Singles) -> Singles:
        """The features with the resting face taken off. What was not measured has not changed."""
        count = rest.shape[-1]
        change = features[..., :count] - rest
        if self.as_shares:
            change /= np.maximum(np.abs(rest), LEAST_RESTING_SIZE)
        return np.concatenate([np.nan_to_num(change), features[..., count:]], axis=-1)


FEATURES = {
    "measurements": FeatureSet(_measurements),
    "expression": FeatureSet(_expression, reads_halves=True),
    "pixels": FeatureSet(_pixels),
    "lbp": FeatureSet(_lbp),
    "gabor": FeatureSet(_gabor),
    "afa": FeatureSet(_afa, resting_parameters, as_shares=True),
    "motion": FeatureSet(
        lambda example: parameters(example)[MOTION_UNITS],
        lambda resting: resting_parameters(resting)[MOTION_UNITS],
    ),
    # Logarithms, so that taking off the resting face gives the ratio to it.
    "ratio": FeatureSet(
        lambda example: region_texture(example["crop"], example["points"]),
        lambda resting: np.array(resting.texture or [np.nan] * 132, np.float32),
    ),
}
