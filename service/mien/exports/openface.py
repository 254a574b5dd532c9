"""OpenFace 2's CSV: its 714 columns, in its order, units and signs.

Its angles and positions are in the camera's frame (x right, y down, z away), while Mien's angles
are relative to the line from the face to the camera. What Mien does not measure is `nan`.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mien.exports.recording import Recording
from mien.protocol.outline import FACE_68

RATED = [f"AU{n:02}" for n in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)]
CODED = [*RATED[:-1], "AU28", "AU45"]
CLOSURES = ("blink", "flutter", "eyes_closed")
EYE_POINTS, FACE_POINTS, MODEL_PARAMETERS = 56, len(FACE_68), 34


def _numbered(prefixes: str, count: int, stem: str = "") -> list[str]:
    return [f"{stem}{prefix}_{at}" for prefix in prefixes for at in range(count)]


_SECTIONS = [
    (["frame", "face_id"], "%.0f"),
    (["timestamp"], "%.3f"),
    (["confidence"], "%.2f"),
    (["success"], "%.0f"),
    ([f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"], "%.6f"),
    (["gaze_angle_x", "gaze_angle_y"], "%.3f"),
    (_numbered("xyXYZ", EYE_POINTS, "eye_lmk_"), "%.1f"),
    (["pose_Tx", "pose_Ty", "pose_Tz"], "%.1f"),
    (["pose_Rx", "pose_Ry", "pose_Rz"], "%.3f"),
    (_numbered("xyXYZ", FACE_POINTS), "%.1f"),
    (
        ["p_scale", "p_rx", "p_ry", "p_rz", "p_tx", "p_ty", *_numbered("p", MODEL_PARAMETERS)],
        "%.3f",
    ),
    ([f"{unit}_r" for unit in RATED] + [f"{unit}_c" for unit in CODED], "%.2f"),
]
COLUMNS = [name for names, _ in _SECTIONS for name in names]
_ROW = ",".join(style for names, style in _SECTIONS for _ in names) + "\n"
"""Without the heading's spaces: after one, pandas and Py-Feat take `nan` for text."""
_NAN = [math.nan]


def _eye_weights() -> np.ndarray:
    """(28, 16): an eye's 8 iris, 12 lid and 8 pupil points, from its 12 lid and 4 iris points."""
    turns = np.arange(8)[:, None] * math.pi / 4 - np.arange(4) * math.pi / 2
    weights = np.full((28, 16), np.nan)
    weights[:8], weights[8:20] = (
        np.hstack([np.zeros((8, 12)), 0.25 + np.cos(turns) / 2]),
        np.eye(12, 16),
    )
    return weights


_EYE = _eye_weights()


def write_openface(recording: Recording) -> Iterator[str]:
    yield ", ".join(COLUMNS) + "\n"
    closures = (event for event in recording.events() if event["kind"] in CLOSURES)
    upcoming, closed_until = next(closures, None), dict[int, float]()
    fov = recording.provenance["options"]["fov"]
    for result, frame in recording.results():
        while upcoming and upcoming["start"] <= frame.time:
            closed_until[upcoming["face"]], upcoming = upcoming["end"], next(closures, None)
        rows = []
        for face, outline in zip(result.get("faces", ()), frame.points(), strict=True):
            row = [
                result["index"] + 1,
                face["id"] - 1,
                frame.time,
                face["confidence"],
                bool(face["pose"]),
            ]
            if face["pose"]:
                blinking = frame.time <= closed_until.get(face["id"], -1)
                row += _geometry(face, outline, (result["width"], result["height"]), fov)
                row += _NAN * (6 + MODEL_PARAMETERS) + _units(
                    face["action_units"], blinking=blinking
                )
            rows.append(row)
        for row in rows or [[result["index"] + 1, 0, frame.time, 0, 0]]:
            yield _ROW % (*row, *_NAN * (len(COLUMNS) - len(row)))


def _units(units: dict[str, Any], *, blinking: bool) -> list[float]:
    closure = units["AU43"]
    units = units | {"AU45": closure and closure | {"present": closure["present"] or blinking}}
    wanted = [(key, "intensity") for key in RATED] + [(key, "present") for key in CODED]
    return [units[key][field] if units[key] else math.nan for key, field in wanted]


def _geometry(
    face: dict[str, Any], outline: np.ndarray, size: tuple[int, int], fov: float
) -> list[float]:
    pose, focal_px = face["pose"], max(size) / 2 / math.tan(math.radians(fov) / 2)
    eye_corners_z = (outline[36, 2] + outline[45, 2]) / 2
    depths = pose["z"] * (1 + (outline[:, 2:] - eye_corners_z) / focal_px)
    sideways = (outline[:, :2] - np.divide(size, 2)) * depths / focal_px
    points = np.hstack([outline[:, :2], sideways, depths])
    head, eyes = points[:FACE_POINTS], _EYE @ points[FACE_POINTS:].reshape(2, 16, 5)

    ray = _turn(
        -math.atan2(pose["y"], math.hypot(pose["x"], pose["z"])),
        math.atan2(pose["x"], pose["z"]),
        0,
    )
    yaw, pitch, roll = (math.radians(pose[name]) for name in ("yaw", "pitch", "roll"))
    (xx, xy, xz), (_, _, yz), (_, _, zz) = (ray @ _turn(-pitch, -yaw, roll)).tolist()
    angles = [math.atan2(-yz, zz), math.asin(min(max(xz, -1), 1)), math.atan2(-xy, xx)]

    gaze = _NAN * 8
    if looking := face["eyes"]["gaze"]:
        towards = _turn(-math.radians(looking["pitch"]), -math.radians(looking["yaw"]), 0)[:, 2]
        x, y, z = (-ray @ towards).tolist()
        gaze = [x, y, z, x, y, z, math.atan2(x, -z), math.atan2(y, -z)]
    else:
        eyes[:, :8] = np.nan
    if "upper_face_hidden" in face["quality"]["issues"]:
        eyes[:] = np.nan
    centre = head[:, 2:].mean(axis=0).tolist()
    return [
        *gaze,
        *eyes.reshape(-1, 5).T.ravel().tolist(),
        *centre,
        *angles,
        *head.T.ravel().tolist(),
    ]


def _turn(x: float, y: float, z: float) -> np.ndarray:
    """The rotation about x, then y, then z."""
    (sx, sy, sz), (cx, cy, cz) = map(math.sin, (x, y, z)), map(math.cos, (x, y, z))
    return np.array(
        [
            [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx],
            [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx],
            [-sy, cy * sx, cy * cx],
        ]
    )
