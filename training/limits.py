"""Print how accuracy falls with size, blur, exposure and view, to set the limits in quality.py.

python -m training.limits DATA WORK

It spoils the calibration faces in steps, and reads them with nothing withheld.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from mien.analysis.acquire.track import Tracker
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure.appearance import aligned_crops, clarity
from mien.analysis.measure.mean_face import MEAN_FACE
from mien.analysis.networks import Networks
from mien.analysis.pipeline import observe
from mien.analysis.recognize.action_units import intensities
from mien.analysis.steps import run_alone
from mien.protocol.options import Options
from mien.scoring.agreement import f1
from training import fit_meshes, sources, targets

SPOILED_FACES = 700
SENSOR_NOISE = 1.5
UNITS = len(targets.NUMBERS)
SIDE, TURN, CONTRAST, SHARPNESS, BURNT, UPPER, LOWER, IS_FACE, EMOTION = range(9)
"""The columns of a reading; each unit's presence follows."""


def _exposed(gain: float, image: Pixels) -> Pixels:
    noise = np.random.default_rng(0).normal(0, SENSOR_NOISE, image.shape[:2])[..., None]
    return np.asarray(np.clip(image * gain + noise, 0, 255).round(), np.uint8)


def _shrunk(side: int, image: Pixels) -> Pixels:
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8)


def _blurred(sigma: float, image: Pixels) -> Pixels:
    return _exposed(1, np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.uint8))


SPOILERS: dict[str, Callable[[Pixels], Pixels]] = {
    "clean": np.asarray,
    **{f"{side} px frame": partial(_shrunk, side) for side in (80, 56, 44, 36, 28)},
    **{f"blur {sigma}": partial(_blurred, sigma) for sigma in (3, 5, 7, 9)},
    **{f"gain {gain}": partial(_exposed, gain) for gain in (0.15, 0.08, 0.04, 2.0, 3.0, 5.0)},
}


@cache
def _networks() -> Networks:
    cv2.setNumThreads(1)
    return Networks()


def _read(data: Path, spoiler: str, face: str) -> Floats:
    image = SPOILERS[spoiler](sources.framed(data, face))
    faces, _ = run_alone(_networks().run, observe(image, 0, Options(max_faces=1), Tracker()))
    if not faces or not (found := faces[1].measured):
        return np.full(EMOTION + 1 + UNITS, np.nan)
    clear = clarity(aligned_crops(image, MEAN_FACE.fit(found.points[None]))[0])
    read = found.expression
    facts = [
        found.side_px,
        max(map(abs, found.pose[:2])),
        *clear,
        *read.hidden,
        read.is_face,
        read.emotion.argmax(),
    ]
    return np.concatenate([facts, intensities(read)[:, 0] >= 1])


def _line(title: str, readings: Floats, truth: Floats, votes: Floats) -> None:
    found = ~np.isnan(readings[:, SIDE])
    if found.sum() < 20:
        return
    readings, truth, votes = readings[found], truth[found], votes[found]
    pooled = f1(truth.reshape(-1, 1), readings[:, -UNITS:].reshape(-1, 1))[0]
    clear = np.nan_to_num(votes).max(axis=1) >= 0.6
    right = np.sum((readings[:, EMOTION] == votes.argmax(axis=1)) & clear)
    side, _, contrast, sharpness, burnt = np.median(readings[:, :UPPER], axis=0)
    print(
        f"{title:22}{found.sum():6} faces  AU F1 {pooled:.2f}  emotion {right:4}/{clear.sum():<5}"
        f"side {side:3.0f}  contrast {contrast:4.1f}  sharpness {sharpness:.3f}  burnt {burnt:.2f}"
    )


def main() -> None:
    data, _ = sources.folders(__doc__)
    faces = np.array(
        sorted(face for face in targets.read_labels() if targets.part(face) == "calibration")
    )
    faces = np.random.default_rng(0).permutation(faces)
    wanted = targets.build(data, faces, np.full(len(faces), "photo"))
    tables = []
    for spoiler in SPOILERS:
        count = len(faces) if spoiler == "clean" else SPOILED_FACES
        readings = np.array(fit_meshes.in_parallel(partial(_read, data, spoiler), faces[:count]))
        tables.append((readings, wanted.present[:count], wanted.emotion[:count]))
        _line(spoiler, *tables[-1])
    clean, pooled = tables[0], [np.concatenate(parts) for parts in zip(*tables, strict=True)]
    for name, column, table, edges in (
        ("side", SIDE, pooled, (0, 18, 21, 24, 28, 32, 40, 60)),
        ("sharpness", SHARPNESS, pooled, (0, 0.14, 0.16, 0.18, 0.2, 0.22, 0.24, 0.27, 0.3, 1)),
        ("contrast", CONTRAST, pooled, (0, 1.5, 2, 3, 4, 6, 10, 255)),
        ("burnt", BURNT, pooled, (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1)),
        ("turn", TURN, clean, (0, 15, 30, 45, 60, 70, 80, 91)),
        ("mouth hidden", LOWER, clean, (0, 0.5, 0.9, 1)),
    ):
        for low, high in pairwise(edges):
            rows = (low <= table[0][:, column]) & (table[0][:, column] < high)
            _line(f"{name} {low}-{high}", *(part[rows] for part in table))
    print(
        "is_face at the 0.2, 0.5 and 1% quantiles:",
        np.nanquantile(clean[0][:, IS_FACE], [0.002, 0.005, 0.01]),
    )
    for name, column in (("upper", UPPER), ("lower", LOWER)):
        hidden = wanted.flags[:, column - UPPER + 1]
        for limit in (0.1, 0.2, 0.3, 0.4, 0.5):
            held = ~(clean[0][:, column] <= limit)
            print(
                f"{name} at {limit}: hidden {held[hidden == 1].mean():.0%}, "
                f"visible {held[hidden == 0].mean():.1%}"
            )


if __name__ == "__main__":
    main()
