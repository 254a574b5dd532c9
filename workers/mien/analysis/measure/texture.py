"""Gabor responses of the aligned face. Stored baselines and recognizers rely on these numbers."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.analysis.arrays import Pixels

Singles = NDArray[np.float32]

BANDWIDTH = 0.33
"""A filter's standard deviation as a share of its frequency: a little over an octave wide."""
# Each of the 11 regions is around the mean of some of the 68 points: forehead, between the brows,
# two outer eye corners, two cheeks, nose, two nasolabial folds, mouth and chin.
REGIONS = (
    *((19, 24), (21, 22), (36, 0), (45, 16), (41, 2), (46, 14)),
    *((28,), (31, 48), (35, 54), (62, 66), (57, 8)),
)
FOREHEAD_RISE = 0.08
REGION_SPREAD = 0.06
"""These two are shares of the crop's side."""


class Bank(NamedTuple):
    side_px: int
    wavelengths_px: tuple[float, ...]
    orientations: int

    def magnitudes(self, crop: Pixels) -> Singles:
        """(filters, side, side). The logarithm makes them independent of brightness and albedo."""
        small = cv2.resize(crop, (self.side_px,) * 2, interpolation=cv2.INTER_AREA)
        spectrum = np.fft.fft2(np.log(small + np.float32(8)))
        return np.asarray(np.abs(np.fft.ifft2(spectrum * _filters(self))), np.float32)


@cache
def _filters(bank: Bank) -> Singles:
    down, across = np.meshgrid(*[np.fft.fftfreq(bank.side_px)] * 2, indexing="ij")
    filters = []
    for wavelength in bank.wavelengths_px:
        for angle in np.arange(bank.orientations) * math.pi / bank.orientations:
            x, y = across * wavelength - math.cos(angle), down * wavelength - math.sin(angle)
            filters.append(np.exp(-(x * x + y * y) / (2 * BANDWIDTH**2)))
    stacked = np.array(filters, np.float32)
    stacked[:, 0, 0] = 0
    return stacked


REGION_BANK = Bank(64, (3, 6), 6)


def region_texture(crop: Pixels, points: NDArray[np.floating]) -> Singles:
    """(132,) log energies: 12 filters in each region. `points` is (68, 2), in sides of the crop."""
    centres = np.array([points[list(indices)].mean(axis=0) for indices in REGIONS], np.float32)
    centres[0, 1] -= FOREHEAD_RISE
    grid = (np.arange(REGION_BANK.side_px, dtype=np.float32) + 0.5) / REGION_BANK.side_px
    weights = np.exp(-(((grid - centres.clip(0, 1)[..., None]) / REGION_SPREAD) ** 2) / 2)
    weights /= weights.sum(axis=2, keepdims=True)
    means = np.einsum("fyr,ry->rf", REGION_BANK.magnitudes(crop) @ weights[:, 0].T, weights[:, 1])
    return np.asarray(np.log(means + 1e-3).ravel(), np.float32)
