"""Fit the corrections to the mesh's yaw and pitch, and write measure/pose.json.

python -m training.pose DATA WORK

Yaw is fitted on three of Pointing'04's people; benchmarks/pose.py scores the other three.
"""

from pathlib import Path

import msgspec
import numpy as np

from mien.analysis.arrays import Floats
from mien.analysis.measure import pose
from mien.analysis.measure.mean_face import MEAN_FACE, TWINS
from mien.analysis.measure.procrustes import Similarity
from training import fit_meshes, sources, warps

FITTED_PEOPLE = 3
MAX_PITCH_DEGREES = 30
WARPED_FACES = 300
# Chosen on held-out warps and on the fitted people's pitch.
NATURAL_PENALTY, RIDGE = 0.1, 0.1


def _angles(heads: Similarity) -> Floats:
    return np.array([pose.fitted_angles(rotation) for rotation in heads.rotation])


def yaw_stretch(data: Path) -> float:
    rows = sources.rows(data, "pointing04")
    people = sorted({row["person"] for row in rows})[:FITTED_PEOPLE]
    rows = [r for r in rows if r["person"] in people and abs(int(r["pitch"])) <= MAX_PITCH_DEGREES]
    meshes = [fit_meshes.main_mesh(np.asarray(sources.picture(data, row["face"]))) for row in rows]
    nominal = np.array([int(r["yaw"]) for r, m in zip(rows, meshes, strict=True) if m is not None])
    yaw = _angles(MEAN_FACE.fit(np.stack([m for m in meshes if m is not None])))[:, 0]
    return float(yaw**3 @ (nominal - yaw) / np.sum(yaw**6))


def _pitch_and_shape(meshes: list[Floats]) -> tuple[Floats, Floats]:
    """The shape's symmetric part only, so that a mirror image gets the same pitch."""
    points = np.stack(meshes)
    heads = MEAN_FACE.fit(points)
    shapes = heads.undo(points)
    symmetric = (shapes + shapes[:, TWINS] * [-1, 1, 1]) / 2
    return _angles(heads)[:, 1], symmetric.reshape(len(points), -1)


def pitch_correction(data: Path, meshes: dict[str, Floats]) -> tuple[float, Floats, float]:
    """A gain, weights on the shape, and an offset, with which a warp leaves pitch as it was."""
    faces = [f for f in warps.resting_faces("train") if f in meshes and warps.is_frontal(meshes[f])]
    offsets, before, after = warps.offsets(data).values(), [], []
    for face in faces[:WARPED_FACES]:
        for offset in offsets:
            warped = warps.warp(sources.framed(data, face), meshes[face], offset)
            if (points := fit_meshes.main_mesh(warped)) is not None:
                before.append(meshes[face])
                after.append(points)
    nod, change = (
        b - a for a, b in zip(_pitch_and_shape(before), _pitch_and_shape(after), strict=True)
    )
    pitch, shapes = _pitch_and_shape(
        [m for face, m in meshes.items() if face.startswith("fairface/")]
    )
    # The penalty keeps the weights from responding to how faces naturally differ.
    penalty = NATURAL_PENALTY * np.cov(shapes.T) + RIDGE * np.eye(shapes.shape[1])
    weights = np.linalg.solve(change.T @ change / len(nod) + penalty, change.T @ nod / len(nod))
    slope, intercept = np.polyfit(pitch, pitch - shapes @ weights, 1)
    return 1 / slope, -weights / slope, -intercept / slope


def main() -> None:
    data, work = sources.folders(__doc__)
    gain, weights, offset = pitch_correction(data, fit_meshes.load(work))
    fitted = pose.Corrections(
        yaw_stretch(data), float(gain), float(offset), weights.round(6).tolist()
    )
    pose.CORRECTIONS_FILE.write_bytes(msgspec.json.encode(fitted) + b"\n")


if __name__ == "__main__":
    main()
