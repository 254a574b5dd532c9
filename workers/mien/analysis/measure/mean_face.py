"""The mean face, against which every mesh is measured. training/mean_face.py derives it.

Head coordinates are millimetres from the point between the outer eye corners. For a face that looks
at the camera, x runs to the picture's right, y down, and z away from the camera.
"""

from pathlib import Path

import numpy as np

from mien.analysis.measure.procrustes import Template

_TABLE = np.loadtxt(Path(__file__).with_suffix(".csv"), delimiter=",", skiprows=1)

MEAN_FACE = Template(_TABLE[:, :3], weights=_TABLE[:, 3])
"""Points that expressions move count for little, so that a fit follows the skull."""
TWINS = _TABLE[:, 4].astype(int)
"""For each landmark, its counterpart on the other side of the face."""
