"""Photos warped by ICT-FaceKit's shapes: exact, graded changes of expression at a fixed pose."""

from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree

from mien.analysis import landmarks as lm
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure.mean_face import MEAN_FACE
from mien.analysis.measure.procrustes import Template
from training import targets
from training.mean_face import ICT_TO_HEAD_MM, IN_ICT

SKIN_VERTICES = 9409
"""ICT-FaceKit lists the face's skin first, then the skull, teeth and eyes."""
GRID_PX = 4
FRONTAL_COSINE = 0.9
SHAPES = {
    "smile": (0.7, ("mouthSmile", "cheekRaiser")),
    "brow raise": (0.7, ("browInnerUp", "browOuterUp")),
    "brow lower": (0.7, ("browDown",)),
    "sneer": (0.7, ("noseSneer", "mouthUpperUp")),
    "jaw drop": (0.35, ("jawOpen",)),
    "pout": (0.7, ("mouthFrown", "mouthShrug")),
    "pucker": (0.7, ("mouthPucker",)),
    "squint": (0.7, ("eyeSquint", "cheekRaiser")),
}
"""Each with the strength at which a warp still looks like a face."""


def offsets(data: Path) -> dict[str, Floats]:
    """For each of SHAPES, how the 468 skin landmarks move, in head coordinates."""
    ict = np.load(data / "ict_facekit.npz")
    vertices = (ict["neutral"] * ICT_TO_HEAD_MM)[None]
    anchors = Template(MEAN_FACE.points[list(IN_ICT)], np.ones(len(IN_ICT)))
    head = anchors.fit(vertices[:, ict["landmarks68"][list(IN_ICT.values())]])
    skin = KDTree(head.undo(vertices)[0, :SKIN_VERTICES])
    _, nearest = skin.query(MEAN_FACE.points[: lm.RIGHT_IRIS])
    moves = ict["expressions"][:, nearest] * ICT_TO_HEAD_MM @ head.rotation[0]
    names = ict["expression_names"].tolist()
    return {
        shape: strength * moves[[name.startswith(parts) for name in names]].sum(axis=0)
        for shape, (strength, parts) in SHAPES.items()
    }


def resting_faces(part: str) -> list[str]:
    """The FairFace faces of one part that are labelled with no action unit."""
    return [
        face
        for face, codes in targets.read_labels().items()
        if codes == ["0"] and face.startswith("fairface/") and targets.part(face) == part
    ]


def is_frontal(points: Floats) -> bool:
    return bool(MEAN_FACE.fit(points[None]).rotation[0, 2, 2] > FRONTAL_COSINE)


def warp(image: Pixels, points: Floats, offset: Floats) -> Pixels:
    """`points` is the face's mesh in a square image."""
    head, side = MEAN_FACE.fit(points[None]), len(image)
    moves = (offset @ head.rotation[0].T * head.scale[0])[:, :2]
    edge = np.array([[x, y] for x in range(3) for y in range(3) if (x, y) != (1, 1)]) * side / 2
    landed = points[: len(moves), :2] + moves
    backward = LinearNDInterpolator(np.r_[landed, edge], np.r_[-moves, 0 * edge])
    grid = np.dstack(np.meshgrid(*[np.arange(GRID_PX / 2, side, GRID_PX)] * 2))
    source = cv2.resize(backward(grid), (side, side)) + np.indices((side, side)).T
    across, down = source.astype(np.float32).transpose(2, 0, 1)
    return np.asarray(cv2.remap(image, across, down, cv2.INTER_LINEAR), np.uint8)
