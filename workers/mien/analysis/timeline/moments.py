"""What the timeline reads of a face in one frame, and how it times things between frames."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from mien.analysis import landmarks as lm
from mien.analysis.arrays import Floats
from mien.analysis.measurements import Measured
from mien.analysis.recognize.action_units import KEYS
from mien.protocol.results import Face

Found = dict[str, Any]
"""An event, but for its face."""

HOLD_S = 0.25
"""An action that pauses, or is out of sight, for less than this carries on."""
LATEST_S = 0.4
"""An event's end is decided this soon, which leaves a frame at 10 fps to report it in time."""
POLE_S = 0.04
DELAY_S = 2 * POLE_S

CHANNELS = [*KEYS, "brow_raise", "brow_lower", "yaw", "pitch", "lips"]
AT = {name: at for at, name in enumerate(CHANNELS)}
_MOUTH = np.array([lm.LEFT_LIP_CORNER, lm.RIGHT_LIP_CORNER, lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER])


class Moment(NamedTuple):
    """NaN stands for what cannot be seen."""

    channels: list[float]
    """In the order of CHANNELS: intensities, degrees, and the millimetres between the lips."""
    corners: list[float]
    """The left lip corner's outward and downward place, then the right's, in millimetres."""
    pose: tuple[float, ...]
    """Unsteadied: yaw, pitch, roll, x, y, z."""


def read_moment(face: Face, measured: Measured, *, mirrored: bool) -> Moment:
    levels = [unit["intensity"] if unit else math.nan for unit in face["action_units"].values()]
    inner, outer, lowerer = levels[AT["AU01"]], levels[AT["AU02"]], levels[AT["AU04"]]
    corners, lips = [math.nan] * 4, math.nan
    if "lower" in measured.seen.regions:
        left, right, upper, lower = measured.shape[_MOUTH, :2].tolist()
        right[0] = -right[0]
        corners, lips = right + left if mirrored else left + right, lower[1] - upper[1]
    # AU1 with AU4 is the slant of sadness, and AU4 with AU2 the knit of fear: neither is a plain
    # raising or lowering.
    brows = [max(outer, inner - lowerer), lowerer - outer]
    return Moment([*levels, *brows, *measured.pose[:2], lips], corners, measured.pose)


class Lowpass(Struct, array_like=True):
    """Two poles, solved exactly for straight lines between frames, so the frame rate drops out.

    What comes out belongs to DELAY_S ago.
    """

    stages: np.ndarray | None = None
    """(3, channels): the input, and each pole's output."""

    def step(self, values: list[float], elapsed: float) -> Floats:
        new = np.array(values)
        if self.stages is None:
            self.stages = np.array([new] * 3)
        elif elapsed > 0:
            span = elapsed / POLE_S
            kept = math.exp(-span)
            first = 1 + math.expm1(-span) / span
            second = 2 * first - 1 + kept
            mixing = [
                [0, 0, 0, 1],
                [1 - kept - first, kept, 0, first],
                [1 - kept - span * kept - second, span * kept, kept, second],
            ]
            stages = np.array(mixing) @ np.concatenate([self.stages, new[None]])
            # A channel that comes back into sight starts afresh.
            self.stages = np.where(stages != stages, new, stages)
        return np.asarray(self.stages[2])


def crossing(level: float, before: float, now: float, then: float, time: float) -> float:
    """When a straight line from (then, before) to (time, now) passed `level`."""
    share = (level - before) / (now - before) if now != before else 1
    return then + (time - then) * share if 0 <= share <= 1 else time
