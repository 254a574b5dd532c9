"""What Mien's own network says of a face. training/export.py defines its outputs."""

import math
from typing import NamedTuple

import numpy as np

from mien.analysis.arrays import Floats
from mien.protocol.baseline import Baseline
from mien.protocol.facs import ACTION_UNITS, EMOTIONS

RESTING_LOG_ODDS = math.log(0.03 / 0.97)
"""A baseline moves a resting face down to these odds of each unit, and of each emotion."""


class Expression(NamedTuple):
    """Units and emotions are in the order of the tables in `mien.protocol.facs`."""

    log_odds: Floats
    """(AUs, 3) that a unit would be coded, calibrated: the whole face, its left side, its right."""
    strong: Floats
    """(AUs, 3) probability that a unit, if coded, is at level D or E."""
    thresholds: Floats
    """(AUs,) probability from which a unit counts as present."""
    emotion: Floats
    """(8,) log-odds against neutral, calibrated."""
    is_face: Floats
    """A probability. The detector and the mesh both see faces in clouds and wheels."""
    hidden: Floats
    """(2,) probability that the upper, and the lower, face cannot be judged."""

    def mirrored(self) -> "Expression":
        return self._replace(log_odds=self.log_odds[:, [0, 2, 1]], strong=self.strong[:, [0, 2, 1]])

    def without(self, baseline: Baseline) -> "Expression":
        """Take off the evidence that the resting face already gives. Nothing is ever added."""
        rest = RESTING_LOG_ODDS
        units = np.array(
            [baseline.action_units.get(unit.key, (rest,) * 3) for unit in ACTION_UNITS]
        )
        emotions = np.array([rest, *(baseline.emotion.get(name, rest) for name in EMOTIONS[1:])])
        return self._replace(
            log_odds=self.log_odds - np.maximum(units - rest, 0),
            emotion=self.emotion - np.maximum(emotions - rest, 0),
        )
