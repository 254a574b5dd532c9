"""Square, rotated regions of a picture, and the crops cut from them.

Coordinates are continuous pixels: (0, 0) is the top left corner of the top left pixel.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.analysis.arrays import Floats, Pixels

OUTSIDE_GREY = (128, 128, 128)
GREY_FIRST_BYTES = 600_000
SAME_FACE_DISTANCE = 0.45
SAME_FACE_GROWTH = 2.5


class Region(NamedTuple):
    x: float
    y: float
    """The centre."""
    side: float
    angle: float
    """Radians, clockwise in the picture."""

    def matrix(self, side_px: int) -> Floats:
        """(2, 3), from a crop's coordinates to the picture's."""
        step = self.side / side_px
        cos, sin, half = step * math.cos(self.angle), step * math.sin(self.angle), side_px / 2
        return np.array(
            [[cos, -sin, self.x - (cos - sin) * half], [sin, cos, self.y - (sin + cos) * half]]
        )

    def distance(self, other: "Region") -> float:
        """Between the centres, in mean sides."""
        return 2 * math.hypot(self.x - other.x, self.y - other.y) / (self.side + other.side)

    def growth(self, other: "Region") -> float:
        """The larger side over the smaller."""
        return max(self.side / other.side, other.side / self.side)

    def overlaps(self, other: "Region") -> bool:
        """Whether two squares around faces are so alike that they hold the same face."""
        return self.distance(other) < SAME_FACE_DISTANCE and self.growth(other) < SAME_FACE_GROWTH


def crop(image: Pixels, region: Region, side_px: int, samples: int = 1) -> Pixels:
    """The region, levelled."""
    return resample(image, region.matrix(side_px), (side_px, side_px), samples)


def grey_crop(image: Pixels, region: Region, side_px: int, samples: int) -> Pixels:
    """Like `crop`. Unless the region is large, turning it grey first halves the cost."""
    reach = region.side * (abs(math.cos(region.angle)) + abs(math.sin(region.angle))) / 2 + 2
    left, top = max(int(region.x - reach), 0), max(int(region.y - reach), 0)
    part = image[top : max(int(region.y + reach), 0), left : max(int(region.x + reach), 0)]
    if not 0 < part.size < GREY_FIRST_BYTES:
        return np.asarray(
            cv2.cvtColor(crop(image, region, side_px, samples), cv2.COLOR_RGB2GRAY), np.uint8
        )
    grey = np.asarray(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY), np.uint8)
    return crop(
        grey, Region(region.x - left, region.y - top, region.side, region.angle), side_px, samples
    )


def resample(image: Pixels, matrix: Floats, size: tuple[int, int], samples: int) -> Pixels:
    """A (width, height) view, by the (2, 3) matrix from its coordinates to the picture's.

    Each pixel averages `samples` x `samples` points, against aliasing.
    """
    # OpenCV counts from pixel centres.
    dense = np.array(
        [[a / samples, b / samples, c + ((a + b) / samples - 1) / 2] for a, b, c in matrix.tolist()]
    )
    flags, dense_size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, [n * samples for n in size]
    view = cv2.warpAffine(image, dense, dense_size, flags=flags, borderValue=OUTSIDE_GREY)
    if samples > 1:
        view = cv2.resize(view, size, interpolation=cv2.INTER_AREA)
    return np.asarray(view, np.uint8)
