"""Camera cuts: the picture, or a face where it stands, is suddenly another one.

Both compare a frame with the one before, coarsely. Neither can tell who anybody is.
"""

import cv2
import numpy as np
from msgspec import Struct

from mien.analysis.arrays import Pixels

SCENE_SIZE = (16, 12)
SAMPLES = 4
FLAT_GREY_LEVELS = 3
"""A picture with less spread (a covered lens, a blank frame) is no scene, and cuts nothing."""
SCENE_CHANGE = 0.3
"""One minus the correlation, which a change of exposure leaves alone."""
CHANGED_LEVELS, CHANGED_SHARE = 12, 0.55
"""A cut moves this share of the picture by this many levels: more than a hand or a passer-by."""
SUDDEN = 3
"""A cut changes this many times more than the frames before it, which a pan does not."""
FACE_SIZE = 24
FACE_CHANGE, FACE_CHANGE_A_SECOND = 0.05, 0.6
"""At 30 fps a face changes by under 0.03. Two people posed alike in one studio differ by 0.08."""
CHANGE_MEMORY_S = 0.15
FACE_STEP_S = 0.25
"""Over a longer time, a face may change that much by itself."""
_FIRST, _LAST, _ALL = slice(FACE_SIZE // 2), slice(FACE_SIZE // 2, None), slice(None)
_HALVES = ((_FIRST, _ALL), (_LAST, _ALL), (_ALL, _FIRST), (_ALL, _LAST))


class Scene(Struct, array_like=True):
    thumbnail: np.ndarray | None = None
    change: float = 0

    def cuts_to(self, image: Pixels) -> bool:
        sampled = cv2.resize(image, [SAMPLES * side for side in SCENE_SIZE])
        small = cv2.resize(sampled, SCENE_SIZE, interpolation=cv2.INTER_AREA)
        if max(cv2.meanStdDev(small)[1].tolist())[0] < FLAT_GREY_LEVELS:
            return False
        before, self.thumbnail = self.thumbnail, small
        if before is None:
            return False
        recent, self.change = self.change, _change(before, small)
        if self.change < max(SCENE_CHANGE, SUDDEN * recent):
            return False
        self.change = 0
        moved = cv2.absdiff(before, small).max(axis=2) > CHANGED_LEVELS
        return bool(moved.mean() >= CHANGED_SHARE)


def face_thumbnail(aligned: Pixels) -> np.ndarray:
    return cv2.resize(aligned, (FACE_SIZE, FACE_SIZE), interpolation=cv2.INTER_AREA)


def face_change(before: np.ndarray, now: np.ndarray) -> tuple[float, float]:
    """The least and the most among the four halves."""
    changes = [_change(before[half], now[half]) for half in _HALVES]
    return min(changes), max(changes)


def is_another(least: float, most_before: float, elapsed_s: float) -> bool:
    """A grimace leaves one half alone, and a hand has changed one before it covers the rest."""
    return least > max(FACE_CHANGE + FACE_CHANGE_A_SECOND * elapsed_s, SUDDEN * most_before)


def _change(before: np.ndarray, now: np.ndarray) -> float:
    a, b = before.reshape(len(before), -1), now.reshape(len(now), -1)
    sum_a, sum_b, squared = cv2.sumElems(a)[0], cv2.sumElems(b)[0], cv2.NORM_L2SQR
    spread_a, spread_b = (
        cv2.norm(a, squared) - sum_a**2 / a.size,
        cv2.norm(b, squared) - sum_b**2 / b.size,
    )
    apart = cv2.norm(a, b, squared) - (sum_a - sum_b) ** 2 / a.size
    return float(1 - (spread_a + spread_b - apart) / 2 / max(spread_a * spread_b, 1) ** 0.5)
