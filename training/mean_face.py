"""Step 2: derive the mean face from FairFace, and its size and rigid parts from ICT-FaceKit.

python -m training.mean_face DATA WORK

Results are measured against this face, so a retraining leaves it alone.
"""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree, distance_matrix
from scipy.spatial.transform import Rotation

from mien.analysis import landmarks as lm
from mien.analysis import measure
from mien.analysis.arrays import Floats
from mien.analysis.measure.procrustes import Template
from training import fit_meshes, sources

ICT_TO_HEAD_MM = np.array([10, -10, -10])
# Positions among ICT-FaceKit's 68 landmarks.
IN_ICT = {
    lm.RIGHT_EYE_OUTER: 36,
    lm.RIGHT_EYE_INNER: 39,
    lm.LEFT_EYE_INNER: 42,
    lm.LEFT_EYE_OUTER: 45,
    lm.NOSE_BRIDGE: 27,
    lm.NOSE_TIP: 30,
    lm.RIGHT_LIP_CORNER: 48,
    lm.LEFT_LIP_CORNER: 54,
    lm.CHIN: 8,
}
FRONTAL_COSINE = np.cos(np.radians(15))
HALF_WEIGHT_MM = 4.0
"""A point that some expression moves this far counts half."""
FLIP = np.array([-1, 1, 1])


def average(shapes: Floats, start: Floats) -> Floats:
    """The mean of the near-frontal shapes, by generalised Procrustes analysis."""
    mean = start
    for _ in range(4):
        heads = Template(mean, np.ones(lm.COUNT)).fit(shapes)
        mean = heads.undo(shapes)[heads.rotation[:, 2, 2] > FRONTAL_COSINE].mean(axis=0)
    return mean


def main() -> None:
    data, work = sources.folders(__doc__)
    meshes = fit_meshes.load(work)
    random = [
        row["face"] for row in sources.rows(data, "fairface") if row["picked_for"] == "random"
    ]
    shapes = np.stack([meshes[face] for face in random if face in meshes])
    mean = average(shapes, shapes.mean(axis=0))

    ict = np.load(data / "ict_facekit.npz")
    vertices = ict["neutral"] * ICT_TO_HEAD_MM
    anchors = Template(vertices[ict["landmarks68"][list(IN_ICT.values())]], np.ones(len(IN_ICT)))
    mean = anchors.fit(mean[None, list(IN_ICT)]).undo(mean[None])[0]
    _, twins = linear_sum_assignment(distance_matrix(mean, mean * FLIP) ** 2)
    if (twins[twins] != np.arange(lm.COUNT)).any():
        raise SystemExit("The mean face is too lopsided to pair its landmarks")
    mean = (mean + mean[twins] * FLIP) / 2

    _, nearest = KDTree(vertices).query(mean)
    offsets = ict["expressions"][:, nearest] * ICT_TO_HEAD_MM
    reach = np.linalg.norm(offsets, axis=2).max(axis=0)
    weights = 1 / (1 + (np.maximum(reach, reach[twins]) / HALF_WEIGHT_MM) ** 4)
    weights[lm.RIGHT_IRIS :] = 0

    # A level head is that of the typical photo, not ICT-FaceKit's, which is tipped back.
    axes = Template(mean, weights).fit(shapes).rotation
    tip = np.median(np.arctan2(axes[:, 2, 1], axes[:, 2, 2]))
    mean = Rotation.from_euler("x", tip).apply(mean)
    mean -= mean[[lm.RIGHT_EYE_OUTER, lm.LEFT_EYE_OUTER]].mean(axis=0)
    np.savetxt(
        Path(measure.__file__).with_name("mean_face.csv"),
        np.column_stack([mean, weights, twins]),
        fmt="%.3f,%.3f,%.3f,%.4f,%d",
        header="x,y,z,weight,twin",
        comments="",
    )


if __name__ == "__main__":
    main()
