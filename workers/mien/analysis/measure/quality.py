"""What can be measured on a face, and why the rest cannot. docs/model-card.md has the evidence."""

from typing import NamedTuple

from mien.analysis import landmarks as lm
from mien.analysis.arrays import Floats
from mien.analysis.measure.appearance import Clarity
from mien.protocol.facs import FaceRegion
from mien.protocol.results import Issue, Level, Quality, View


class Needs(NamedTuple):
    side_px: float
    degrees: float
    """The most yaw or pitch."""
    sharpness: float
    contrast: float
    burnt: float
    """The most; the others are the least."""


# From training/limits.py: about where the pooled F1 of the AUs falls to 0.6-0.65 (it is 0.81 on
# clean faces), and the emotion's accuracy to 70%. Contrast is the least that could be measured.
ACTION_UNIT_NEEDS = Needs(side_px=20, degrees=70, sharpness=0.175, contrast=1.2, burnt=0.7)
EMOTION_NEEDS = Needs(side_px=16, degrees=90, sharpness=0.16, contrast=1.2, burnt=0.8)

FRONTAL_DEGREES = 30
PROFILE_DEGREES = 60
FAR_SIDE_DEGREES = 40
"""Past this yaw, the nose starts to hide the far eye and lip corner."""
HIDDEN_PROBABILITY = 0.1
"""The highest that withholds 80% of the calibration faces' hidden mouths."""
MOUTH_HIDDEN_PROBABILITY, BOTH_HIDDEN_PROBABILITY = 0.95, 0.5

REGION_POINTS: dict[FaceRegion, list[int]] = {
    "upper": [lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_OUTER, lm.BETWEEN_BROWS],
    "lower": [lm.LEFT_LIP_CORNER, lm.RIGHT_LIP_CORNER, lm.LOWER_LIP_INNER],
}
"""These must be in the picture. The emotion needs only the first two of each."""
HIDDEN_ISSUES: dict[FaceRegion, Issue] = {
    "upper": "upper_face_hidden",
    "lower": "lower_face_hidden",
}


class Visibility(NamedTuple):
    regions: list[FaceRegion]
    """Those whose action units can be read. The eyes go with the upper one."""
    sides: tuple[bool, bool]
    """Whether the left and the right side face the camera."""
    emotion: bool
    mouth: bool
    """False if it is surely hidden, which leaves only the emotions that brows and eyes show."""
    view: View
    issues: list[Issue]

    @property
    def whole(self) -> bool:
        return len(self.regions) == len(REGION_POINTS)

    def quality(self, *, has_emotion: bool) -> Quality:
        level: Level = "action_units" if self.regions else "emotion" if has_emotion else "pose"
        return {"level": level, "view": self.view, "issues": list(self.issues)}


def assess(
    points: Floats,
    size: tuple[int, int],
    side_px: float,
    turn: tuple[float, float],
    clarity: Clarity,
    hidden: Floats,
) -> Visibility:
    """`size` is the picture's, `turn` the yaw and pitch, `hidden` as in `Expression`."""
    yaw, pitch = turn
    degrees = max(abs(yaw), abs(pitch))
    issues = _faults(ACTION_UNIT_NEEDS, side_px, degrees, clarity)
    regions = [] if issues else list(REGION_POINTS)
    emotion = not _faults(EMOTION_NEEDS, side_px, degrees, clarity)
    sides = (yaw < FAR_SIDE_DEGREES, yaw > -FAR_SIDE_DEGREES)
    if regions and not all(sides):
        issues.append("side_turned_away")
    upper, lower = hidden.tolist()
    for (region, indices), chance in zip(REGION_POINTS.items(), (upper, lower), strict=True):
        corners = [points[index].tolist() for index in indices]
        inside = [0 <= x <= size[0] and 0 <= y <= size[1] for x, y, _ in corners]
        outside = not all(inside)
        if outside or chance > HIDDEN_PROBABILITY:
            issues.append("out_of_frame" if outside else HIDDEN_ISSUES[region])
            regions = [each for each in regions if each != region]
            emotion = emotion and all(inside[:2])
    emotion = emotion and min(upper, lower) <= BOTH_HIDDEN_PROBABILITY
    mouth = lower <= MOUTH_HIDDEN_PROBABILITY
    view: View = "profile" if abs(yaw) >= PROFILE_DEGREES else "other"
    view = "frontal" if degrees <= FRONTAL_DEGREES else view
    return Visibility(regions, sides, emotion, mouth, view, list(dict.fromkeys(issues)))


def _faults(needs: Needs, side_px: float, degrees: float, clarity: Clarity) -> list[Issue]:
    flat = clarity.contrast < needs.contrast
    failed: dict[Issue, bool] = {
        "too_small": side_px < needs.side_px,
        "turned_away": degrees > needs.degrees,
        "blurred": side_px >= needs.side_px and clarity.sharpness < needs.sharpness,
        "too_dark": flat and not clarity.burnt,
        "too_bright": clarity.burnt > (0 if flat else needs.burnt),
    }
    return [issue for issue, holds in failed.items() if holds]
