"""Find photos that the face sets hold more than once, so that no copy is tested on after training.

python -m training.repeats DATA WORK
"""

import csv

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mien.analysis.arrays import Pixels
from training import examples, sources, targets

SAME_CORRELATION = 0.82
"""By eye, pairs above this are one photo, and most pairs below it are two."""
CHUNK = 2000


def fingerprints(crops: Pixels) -> NDArray[np.float32]:
    """Unit vectors of each crop's middle, with light and the average face taken out."""
    small = np.stack(
        [cv2.resize(c[12:84, 16:80], (20, 22), interpolation=cv2.INTER_AREA) for c in crops]
    )
    detail = np.stack([s - cv2.GaussianBlur(s, (0, 0), 2.5) for s in small.astype(np.float32)])
    detail /= detail.std(axis=(1, 2), keepdims=True) + 1e-3
    mean = detail.mean(axis=0)
    detail -= (mean + mean[:, ::-1]) / 2
    return np.asarray(detail / np.linalg.norm(detail, axis=(1, 2), keepdims=True), np.float32)


def main() -> None:
    _, work = sources.folders(__doc__)
    arrays = examples.load(work)
    photos = arrays["kind"] == "photo"
    faces, prints = arrays["face"][photos], fingerprints(arrays["crop"][photos])
    plain, mirrored = (each.reshape(len(faces), -1) for each in (prints, prints[..., ::-1]))
    pairs = np.concatenate(
        [
            np.argwhere(plain[at : at + CHUNK] @ other.T > SAME_CORRELATION) + np.array([at, 0])
            for at in range(0, len(faces), CHUNK)
            for other in (plain, mirrored)
        ]
    )
    _, groups = connected_components(coo_array((np.ones(len(pairs)), pairs.T)), directed=False)
    originals = faces[np.unique(groups, return_index=True)[1][groups]]
    with targets.REPEATS.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["face", "original"])
        writer.writerows(pair for pair in zip(faces, originals, strict=True) if pair[0] != pair[1])


if __name__ == "__main__":
    main()
