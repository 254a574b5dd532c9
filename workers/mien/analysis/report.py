"""A face of the frame result, with null for all that cannot be seen."""

from collections.abc import Iterable

from mien.analysis.acquire.regions import Region
from mien.analysis.arrays import Floats, Pixels, clamp
from mien.analysis.features import describe_features, surface
from mien.analysis.measure.steady import Steady
from mien.analysis.measurements import Measured
from mien.analysis.recognize.action_units import (
    KEYS,
    Readings,
    position_codes,
    read_units,
    unit_codes,
)
from mien.analysis.recognize.emotion import read_emotion, shows_without_mouth
from mien.protocol.baseline import Baseline
from mien.protocol.options import Options
from mien.protocol.results import Box, Eye, Eyes, Face, Pose

SHUT_OPENNESS = 0.15
"""Below this the lids cover the iris."""


def box_around(points: Floats | None, region: Region, image: Pixels) -> Box:
    if points is None:
        x, y, side, _ = region
        low, high = [x - side / 2, y - side / 2], [x + side / 2, y + side / 2]
    else:
        columns = points.T[:2].copy()
        low, high = columns.min(axis=1).tolist(), columns.max(axis=1).tolist()
    height, width = image.shape[:2]
    left, right = _rounded((clamp(low[0], 0, width), clamp(high[0], 0, width)), 1)
    top, bottom = _rounded((clamp(low[1], 0, height), clamp(high[1], 0, height)), 1)
    return {"x": left, "y": top, "width": round(right - left, 1), "height": round(bottom - top, 1)}


def bare_face(face_id: int, confidence: float, box: Box, options: Options) -> Face:
    """A face on which nothing has been measured."""
    face: Face = {
        "id": face_id,
        "confidence": round(confidence, 3),
        "box": box,
        "quality": {"level": "detection", "view": "other", "issues": ["no_landmarks"]},
        "pose": None,
        "action_units": dict.fromkeys(KEYS),
        "facs": None,
        "emotion": None,
        "eyes": {"left": None, "right": None, "gaze": None},
    }
    if options.baseline:
        face["baseline"] = False
    if options.recognizers:
        face["recognized"] = dict.fromkeys(options.recognizers)
    if "landmarks" in options.include:
        face["landmarks"] = None
    if "features" in options.include:
        face["features"] = None
    return face


def fill_in(
    face: Face,
    image: Pixels,
    measured: Measured,
    shown: Steady,
    options: Options,
    baseline: Baseline | None,
) -> None:
    seen, expression = measured.seen, measured.expression
    if baseline:
        expression, face["baseline"] = expression.without(baseline), True
    yaw, pitch, roll, x, y, z = _rounded(shown.pose, 1)
    pose: Pose = {"yaw": yaw, "pitch": pitch, "roll": roll, "x": x, "y": y, "z": z}
    face["pose"] = pose
    face["action_units"] = units = read_units(expression, seen)
    if seen.emotion:
        emotion = read_emotion(expression.emotion, units)
        face["emotion"] = emotion if seen.mouth or shows_without_mouth(emotion) else None
    face["quality"] = seen.quality(has_emotion=face["emotion"] is not None)
    if "upper" in seen.regions:
        face["eyes"] = eyes = _eyes(measured, units)
        if any(eye and eye["iris_x"] is None for eye in (eyes["left"], eyes["right"])):
            face["quality"]["issues"].append("eyes_closed")
    if seen.regions:
        codes = unit_codes(units)
        if "positions" in options.include:
            codes += position_codes(pose, face["eyes"], mirrored=options.mirrored)
        face["facs"] = "+".join(codes)
    if "landmarks" in options.include:
        face["landmarks"] = shown.points.round(2).tolist()
    if "features" in options.include and seen.regions:
        now, own = (
            surface(image, measured, mirrored=options.mirrored),
            baseline.resting if baseline else None,
        )
        face["features"] = describe_features(now, measured, own, units, face["eyes"])


def _rounded(values: Iterable[float], digits: int) -> list[float]:
    return [round(value, digits) + 0.0 for value in values]  # Adding zero turns -0.0 into 0.0.


def _eyes(measured: Measured, units: Readings) -> Eyes:
    closure = units["AU43"]
    both_shut = closure is not None and closure["present"]
    pair: list[Eye | None] = [None, None]
    gazes = []
    for side in (side for side, visible in enumerate(measured.seen.sides) if visible):
        openness = round(measured.eyes[side].openness, 2) + 0.0
        x = y = None
        if not both_shut and openness >= SHUT_OPENNESS:
            x, y = _rounded(measured.eyes[side].iris, 2)
            gazes.append(measured.eyes[side].gaze)
        pair[side] = {"openness": openness, "iris_x": x, "iris_y": y}
    eyes: Eyes = {"left": pair[0], "right": pair[1], "gaze": None}
    if gazes:
        yaw, pitch = _rounded((sum(angles) / len(gazes) for angles in zip(*gazes, strict=True)), 1)
        eyes["gaze"] = {"yaw": yaw, "pitch": pitch}
    return eyes
