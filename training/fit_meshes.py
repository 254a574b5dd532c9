"""Step 1: find each training face as serving does, and keep its mesh.

python -m training.fit_meshes DATA WORK
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from mien.analysis.acquire.find import search
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.networks import Networks
from mien.analysis.steps import run_alone
from training import sources

T = TypeVar("T")
R = TypeVar("R")

MIN_SIDE_PX = 90
"""In a framed crop, a smaller face is a bystander and not the one that the labels describe."""


@cache
def networks() -> Networks:
    cv2.setNumThreads(1)
    return Networks(names=["detector_near", "detector_far", "mesh"])


def meshes(image: Pixels) -> list[Floats]:
    """(478, 3) for each face that the mesh fits, largest first."""
    sightings = run_alone(networks().run, search(image, [], [], limit=16, first=True))
    sightings.sort(key=lambda sighting: -sighting.region.side)
    return [sighting.points for sighting in sightings if sighting.points is not None]


def main_mesh(image: Pixels) -> Floats | None:
    return next((each for each in meshes(image) if np.ptp(each[:, 1]) >= MIN_SIDE_PX), None)


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ProcessPoolExecutor(initializer=sources.archive.cache_clear) as pool:
        return list(pool.map(function, items, chunksize=50))


def load(work: Path) -> dict[str, Floats]:
    saved = np.load(work / "meshes.npz")
    return dict(zip(saved["faces"].tolist(), saved["points"].astype(np.float64), strict=True))


def _fit(data: Path, face: str) -> Floats | None:
    return main_mesh(sources.framed(data, face))


def main() -> None:
    data, work = sources.folders(__doc__)
    faces = [row["face"] for row in sources.training_rows(data)]
    fitted = zip(faces, in_parallel(partial(_fit, data), faces), strict=True)
    found = {face: points for face, points in fitted if points is not None}
    np.savez(work / "meshes.npz", faces=list(found), points=np.array([*found.values()], np.float32))
    print(f"The mesh fits {len(found)} of {len(faces)} faces")


if __name__ == "__main__":
    main()
