"""The distances behind the AFA system's parameters (Tian, Kanade and Cohn 2001), in millimetres.

They are taken on the pose-stabilised shape, from the line through the inner eye corners. Pairs hold
the left side, then the right.
"""

import numpy as np

from mien.analysis import landmarks as lm
from mien.analysis.arrays import Floats
from mien.analysis.measure.mean_face import TWINS
from mien.protocol.baseline import MidlineDistance, SidedDistance

Pair = tuple[float, float]


def distances(shape: Floats) -> tuple[dict[SidedDistance, Pair], dict[MidlineDistance, float]]:
    """`shape` is (478, 3), in head coordinates. Heights are positive above the line."""
    up = shape[[lm.LEFT_EYE_INNER, lm.RIGHT_EYE_INNER], 1].mean() - shape[:, 1]

    def heights(*left: int) -> Pair:
        return float(up[list(left)].mean()), float(up[TWINS[list(left)]].mean())

    def width(*left: int) -> float:
        return float((shape[list(left), 0] - shape[TWINS[list(left)], 0]).mean())

    top, bottom = heights(*lm.LEFT_UPPER_LID), heights(*lm.LEFT_LOWER_LID)
    top_lip, bottom_lip = up[[lm.UPPER_LIP_TOP, lm.LOWER_LIP_BOTTOM]].tolist()
    left_gap, right_gap = np.subtract(top, bottom).tolist()
    sided: dict[SidedDistance, Pair] = {
        "inner_brow": heights(*lm.LEFT_INNER_BROW),
        "outer_brow": heights(*lm.LEFT_OUTER_BROW),
        "top_lid": top,
        "bottom_lid": bottom,
        "eye_height": (left_gap, right_gap),
        "cheek": heights(*lm.LEFT_CHEEK),
        "lip_corner": heights(lm.LEFT_LIP_CORNER),
    }
    midline: dict[MidlineDistance, float] = {
        "brow_distance": width(*lm.LEFT_INNER_BROW),
        "top_lip": top_lip,
        "bottom_lip": bottom_lip,
        "lip_height": top_lip - bottom_lip,
        "lip_width": width(lm.LEFT_LIP_CORNER),
    }
    return sided, midline
