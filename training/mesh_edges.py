"""Write the edges with which the web page draws the mesh: a triangulation of the mean face."""

import itertools
import textwrap
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

from mien.analysis import landmarks as lm
from mien.analysis.measure.mean_face import MEAN_FACE
from mien.gateway.page import FOLDER

EYES = (
    (33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7),
    (263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249),
)
MOUTH = (78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95)
LONGEST_MM = 32


def main(file: Path = FOLDER / "mesh.js") -> None:
    points, edges = MEAN_FACE.points[: lm.RIGHT_IRIS], set[tuple[int, int]]()
    for triangle in Delaunay(points[:, :2]).simplices.tolist():
        edges.update(itertools.combinations(sorted(triangle), 2))
    for ring in (*EYES, MOUTH):  # The openings stay clear, and get a whole rim.
        edges = {edge for edge in edges if not set(edge) <= set(ring)}
        edges.update(itertools.pairwise((*ring, ring[0])))
    kept = sorted((a, b) for a, b in edges if np.linalg.norm(points[a] - points[b]) < LONGEST_MM)
    body = textwrap.fill(" ".join(f"[{a},{b}]," for a, b in kept), 100)
    file.write_text(f"// Written by training/mesh_edges.py.\nexport const EDGES = [\n{body}\n];\n")


if __name__ == "__main__":
    main()
