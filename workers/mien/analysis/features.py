"""The AFA system's interpretable parameters of a face, against a resting face."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from mien.analysis.arrays import Pixels
from mien.analysis.measure import furrows, geometry
from mien.analysis.measure.furrows import Reading
from mien.analysis.measurements import Measured
from mien.analysis.recognize.action_units import Readings, present_units
from mien.protocol.baseline import Furrow, MidlineDistance, Resting, SidedDistance
from mien.protocol.features import Features, FurrowReading, LipState, LowerSide, UpperSide
from mien.protocol.results import Eyes

POPULATION_FILE = Path(__file__).with_name("measure") / "resting_face.json"
DEEPER_RATIO, DEEPER_BY = 1.25, 0.2
"""A furrow is present when it is this many times as deep as at rest, and this much more."""
MIN_EYE_HEIGHT_MM = 3.0
"""A floor for the divisor of the lids' ratios."""
TIGHT_LIPS = ("AU23", "AU24", "AU28")


class Surface(NamedTuple):
    """A face's distances and furrows. Pairs are the person's left, then right."""

    sided: dict[SidedDistance, tuple[float, float]]
    midline: dict[MidlineDistance, float]
    furrows: dict[Furrow, tuple[Reading, Reading]]
    """Empty if the face is too small to show them."""


def surface(image: Pixels, face: Measured, *, mirrored: bool) -> Surface:
    sided, midline = geometry.distances(face.shape)
    lines = furrows.read_furrows(image, face.points) if face.side_px >= furrows.MIN_FACE_PX else {}
    if mirrored:
        sided = {name: (right, left) for name, (left, right) in sided.items()}
        lines = {name: (right, left) for name, (left, right) in lines.items()}
    return Surface(sided, midline, lines)


@cache
def population() -> Resting:
    """The typical face with no action unit, from training/resting_face.py."""
    return Resting.model_validate_json(POPULATION_FILE.read_bytes())


def describe_features(
    now: Surface, face: Measured, own: Resting | None, units: Readings, eyes: Eyes
) -> Features:
    against = _Comparison(now, own or population())
    left, right = face.seen.sides
    features: Features = {
        "reference": "baseline" if own else "population",
        "upper": None,
        "lower": None,
    }
    if "upper" in face.seen.regions:
        shut = [eye is not None and eye["iris_x"] is None for eye in (eyes["left"], eyes["right"])]
        features["upper"] = {
            "left": against.upper_side(0, shut=shut[0]) if left else None,
            "right": against.upper_side(1, shut=shut[1]) if right else None,
            "brow_distance": against.midline("brow_distance"),
        }
    if "lower" in face.seen.regions:
        features["lower"] = {
            "left": against.lower_side(0) if left else None,
            "right": against.lower_side(1) if right else None,
            "lip_height": against.midline("lip_height"),
            "lip_width": against.midline("lip_width"),
            "top_lip": against.midline("top_lip"),
            "bottom_lip": against.midline("bottom_lip"),
            "lip_state": _lip_state(units),
            # It spans the midline, where the rim of dark glasses would pass for a furrow.
            "nasal_root": against.furrow("nasal_root", 0, 1) if features["upper"] else None,
        }
    return features


class _Comparison(NamedTuple):
    now: Surface
    rest: Resting

    def midline(self, name: MidlineDistance) -> float:
        return _change(self.now.midline[name], self.rest.midline[name])

    def sided(self, name: SidedDistance, side: int, unit: float | None = None) -> float:
        return _change(self.now.sided[name][side], self.rest.sided[name][side], unit)

    def furrow(self, name: Furrow, *sides: int) -> FurrowReading | None:
        if name not in self.now.furrows:
            return None
        resting = self.rest.furrows.get(name) or population().furrows[name]
        depth = sum(self.now.furrows[name][side].depth for side in sides) / len(sides)
        limit = DEEPER_RATIO * sum(resting[side] for side in sides) / len(sides) + DEEPER_BY
        return {"present": depth > limit, "depth": round(depth, 2)}

    def upper_side(self, side: int, *, shut: bool) -> UpperSide:
        # The lower lid rests almost on the reference line, so the lids go by the eye's height.
        eye_height = max(self.rest.sided["eye_height"][side], MIN_EYE_HEIGHT_MM)
        return {
            "inner_brow": self.sided("inner_brow", side),
            "outer_brow": self.sided("outer_brow", side),
            "eye_height": self.sided("eye_height", side, eye_height),
            "top_lid": self.sided("top_lid", side, eye_height),
            "bottom_lid": self.sided("bottom_lid", side, eye_height),
            "cheek": self.sided("cheek", side),
            "crows_feet": self.furrow("crows_feet", side),
            "eye_state": "closed" if shut else "open",
        }

    def lower_side(self, side: int) -> LowerSide:
        fold = self.furrow("nasolabial", side)
        angle = self.now.furrows["nasolabial"][side].angle if fold and fold["present"] else None
        return {
            "lip_corner": self.sided("lip_corner", side),
            "nasolabial": fold,
            "nasolabial_angle": angle,
        }


def _change(now: float, rest: float, unit: float | None = None) -> float:
    return round((now - rest) / (unit or max(abs(rest), 1)), 3) + 0.0


def _lip_state(units: Readings) -> LipState:
    present = present_units(units)
    if "AU25" in present:
        return "open"
    return "tightly_closed" if present.keys() & TIGHT_LIPS else "closed"
