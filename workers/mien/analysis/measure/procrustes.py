"""Weighted Procrustes fits of one shape to many."""

from typing import NamedTuple

import cv2
import numpy as np

from mien.analysis.arrays import Floats


class Similarity(NamedTuple):
    """For each of N shapes, `shape = scale * rotation @ template + origin`, as nearly as can be."""

    rotation: Floats
    """(N, 3, 3)"""
    scale: Floats
    """(N,)"""
    origin: Floats
    """(N, 3)"""

    def apply(self, points: Floats) -> Floats:
        """Carry (K, 3) or (N, K, 3) points from the template's space into each shape's."""
        turned = points @ self.rotation.transpose(0, 2, 1)
        return turned * self.scale[:, None, None] + self.origin[:, None]

    def undo(self, shapes: Floats) -> Floats:
        """Carry (N, K, 3) points into the template's space."""
        return (shapes - self.origin[:, None]) @ (self.rotation / self.scale[:, None, None])


class Template:
    def __init__(self, points: Floats, weights: Floats) -> None:
        """`points` is (K, 3); `weights`, (K,), says how much each one counts."""
        self.points = points
        weights = weights / weights.sum()
        self._centre = weights @ points
        weighted = (points - self._centre) * weights[:, None]
        self._variance = float(np.sum(weighted * points))
        self._moments = np.vstack([weighted.T, weights])

    def fit(self, shapes: Floats) -> Similarity:
        moments = self._moments @ shapes
        rotation, scale = np.empty((len(shapes), 3, 3)), np.empty(len(shapes))
        for at, covariance in enumerate(moments[:, :3]):
            # OpenCV's 3x3 routines cost a fraction of NumPy's.
            spread, left, right = cv2.SVDecomp(covariance.T)
            if cv2.determinant(covariance) < 0:
                left[:, 2] *= -1
                spread[2] *= -1
            rotation[at], scale[at] = left @ right, sum(spread.ravel().tolist()) / self._variance
        return Similarity(
            rotation, scale, moments[:, 3] - scale[:, None] * (rotation @ self._centre)
        )
