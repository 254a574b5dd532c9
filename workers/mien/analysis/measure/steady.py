"""Steadying the landmarks and the pose that a stream reports.

Each value follows its measurement at a rate that grows with the square of the distance between
them, so jitter dies away while real motion passes. Nothing is summed over time: nothing can drift.
"""

import numpy as np
from msgspec import Struct

from mien.analysis.arrays import Floats

RESTING_RATE_HZ = 3
JITTER_SIDES = 0.005
"""The distance, in sides of the face, at which the rate doubles."""
JITTER_DEGREES = 0.6
JITTER_DEPTHS = (0.001, 0.001, 0.004)
"""For x, y and z, as shares of z."""

_SUM = np.ones((3, 3))


class Steady(Struct, array_like=True):
    points: np.ndarray
    """(478, 3) in picture pixels."""
    pose: list[float]
    time: float

    def follow(self, points: Floats, pose: tuple[float, ...], side_px: float, time: float) -> None:
        pull, self.time = RESTING_RATE_HZ * abs(time - self.time), time
        lag = self.points - points
        stiffness = (lag * lag) @ (_SUM * (pull / (JITTER_SIDES * side_px) ** 2))
        stiffness += 1 + pull
        self.points = points + lag / stiffness
        jitters = [JITTER_DEGREES] * 3 + [share * pose[5] for share in JITTER_DEPTHS]
        self.pose = [
            new + (old - new) / (1 + pull * (1 + ((old - new) / jitter) ** 2))
            for old, new, jitter in zip(self.pose, pose, jitters, strict=True)
        ]
