"""Face detection in two stages.

The scans propose places with a low threshold. `confirm` then looks at each one close up, which
rejects most false ones and frames the true ones alike whatever their size.

The far detector sees smaller faces than the near one, but only at its own input size and when they
are few: in a crowd it misses most. So the pyramid is the near detector's.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from mien.analysis.acquire.motion import Area
from mien.analysis.acquire.regions import OUTSIDE_GREY, Region, crop
from mien.analysis.arrays import Floats, Pixels, sigmoid
from mien.analysis.steps import Call, Steps

MIN_FACE_PX = 24
MIN_FACE_SHARE = 1 / 100
"""Of the square root of the picture's area. The larger of the two limits applies."""

NEAR_PX, FAR_PX = 128, 192
GRIDS = {"detector_near": ((8, 2), (16, 6)), "detector_far": ((4, 1),)}
"""(stride in pixels, anchors to a cell) for each of a detector's outputs."""
INPUT_MULTIPLE_PX = {"detector_near": 16, "detector_far": 32}

# On scaled FairFace crops, the near detector proposes faces of 18 to 110 px in its input.
NEAR_SMALLEST_PX, NEAR_LARGEST_PX = 18, 110
PYRAMID_STEP = 5
PYRAMID_TOP_PX = 500
TILE_PX, TILE_OVERLAP_PX = 768, 64
"""Tiles bound the detector's memory."""
WHOLE_MARGIN = 1.4
"""Room around the picture, so that a face that overflows a tight portrait still fits."""
CLOSE_UP_MARGIN = 2.5

PROPOSE_SCORE = 0.2
CONFIRM_SCORE = 0.4
MAX_PROPOSALS = 1024


class Detection(NamedTuple):
    region: Region
    """The detector's square, from the brows to the chin."""
    score: float


def smallest_face_px(image: Pixels) -> float:
    return max(MIN_FACE_PX, math.sqrt(image.shape[0] * image.shape[1]) * MIN_FACE_SHARE)


def glance(image: Pixels) -> Steps[list[Detection]]:
    """Proposals for faces over a fifth of the picture's longer side, likeliest first."""
    return _merge((yield from _whole(image)))


def scan(image: Pixels) -> Steps[list[Detection]]:
    """Proposals for faces of twice the smallest size and up."""
    longer, found = max(image.shape[:2]), [(yield from _whole(image))]
    scale = NEAR_SMALLEST_PX / (2 * smallest_face_px(image))
    found.append((yield from _level(image, scale)))
    while longer * scale > PYRAMID_TOP_PX:
        scale /= PYRAMID_STEP
        found.append((yield from _level(image, scale)))
    return _merge(np.concatenate(found))


def scan_within(image: Pixels, areas: list[Area]) -> Steps[list[Detection]]:
    """Like `scan`, in parts of the picture."""
    found = [np.empty((0, 6))]
    for rows, columns in areas:
        part = image[rows, columns]
        scale, corner = (
            NEAR_SMALLEST_PX / (2 * smallest_face_px(image)),
            (columns.start, rows.start),
        )
        while True:
            found.append((yield from _level(part, scale)))
            found[-1][:, :2] += corner
            if min(part.shape[:2]) * scale <= NEAR_LARGEST_PX:
                break
            scale /= PYRAMID_STEP
    return _merge(np.concatenate(found))


def add_far(image: Pixels, proposals: list[Detection]) -> Steps[list[Detection]]:
    """These proposals, with those for lone small faces merged in."""
    far = yield from _level(image, FAR_PX / max(image.shape[:2]), "detector_far")
    near = [
        (x, y, side, math.cos(angle) * side / 2, math.sin(angle) * side / 2, score)
        for (x, y, side, angle), score in proposals
    ]
    return _merge(np.concatenate([far, np.reshape(near, (-1, 6))]))


def scan_finely(image: Pixels) -> Steps[list[Detection]]:
    """Proposals for the smallest faces, at three to four times the cost of `scan`."""
    return _merge((yield from _level(image, NEAR_SMALLEST_PX / smallest_face_px(image))))


def confirm(image: Pixels, places: list[Region]) -> Steps[list[Detection | None]]:
    """For each place, the face that is there, if any."""
    if not places:
        return []
    views = [place._replace(side=place.side * CLOSE_UP_MARGIN) for place in places]
    crops = np.stack([crop(image, view, NEAR_PX, 2) for view in views])
    offsets, logits = yield Call("detector_near", (crops,))
    confirmed = []
    for at, (place, view) in enumerate(zip(places, views, strict=True)):
        faces = _merge(_decode(offsets[at], logits[at], _NEAR_ANCHORS, view.matrix(NEAR_PX)))
        here = (f for f in faces if f.score >= CONFIRM_SCORE and f.region.overlaps(place))
        confirmed.append(next(here, None))
    return confirmed


def _whole(image: Pixels) -> Steps[Floats]:
    height, width = image.shape[:2]
    whole = Region(width / 2, height / 2, max(height, width) * WHOLE_MARGIN, 0)
    offsets, logits = yield Call("detector_near", (crop(image, whole, NEAR_PX, 2)[None],))
    return _decode(offsets[0], logits[0], _NEAR_ANCHORS, whole.matrix(NEAR_PX))


def _level(image: Pixels, scale: float, network: str = "detector_near") -> Steps[Floats]:
    level, to_picture = _shrink(image, scale, INPUT_MULTIPLE_PX[network])
    found = []
    for rows, columns in itertools.product(*map(_spans, level.shape[:2])):
        tile = np.ascontiguousarray(level[rows, columns])
        offsets, logits = yield Call(network, (tile[None],))
        matrix = to_picture @ [[1, 0, columns.start], [0, 1, rows.start], [0, 0, 1]]
        anchors = _anchors(tile.shape[0], tile.shape[1], network)
        found.append(_decode(offsets[0], logits[0], anchors, matrix))
    return np.concatenate(found)


def _spans(size: int) -> list[slice]:
    starts = range(0, max(size - TILE_OVERLAP_PX, 1), TILE_PX - TILE_OVERLAP_PX)
    return [slice(start, start + TILE_PX) for start in starts]


def _shrink(image: Pixels, scale: float, multiple: int) -> tuple[Pixels, Floats]:
    """A detector's input, and the (2, 3) matrix from it back to the picture."""
    height, width = (max(1, round(size * scale)) for size in image.shape[:2])
    # Halving a linear resize is nearly as smooth as one area resize, and ten times as fast.
    level = cv2.resize(image, (2 * width, 2 * height))
    level = cv2.resize(level, (width, height), interpolation=cv2.INTER_AREA)
    below, beside = -height % multiple, -width % multiple
    level = cv2.copyMakeBorder(level, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=OUTSIDE_GREY)
    matrix = np.array([[image.shape[1] / width, 0, 0], [0, image.shape[0] / height, 0]])
    return np.asarray(level, np.uint8), matrix


@lru_cache(maxsize=64)
def _anchors(height: int, width: int, network: str) -> Floats:
    """(anchors, 2) centres in input pixels."""
    grids = GRIDS[network]
    cells = [
        (np.indices((height // stride, width // stride))[::-1].reshape(2, -1).T + 0.5) * stride
        for stride, _ in grids
    ]
    return np.concatenate([c.repeat(n, axis=0) for c, (_, n) in zip(cells, grids, strict=True)])


_NEAR_ANCHORS = _anchors(NEAR_PX, NEAR_PX, "detector_near")


def _decode(offsets: Floats, logits: Floats, anchors: Floats, matrix: Floats) -> Floats:
    """(candidates, 6) in the picture: x, y, side, the eye line's x and y, and the score."""
    kept = np.flatnonzero(logits[:, 0] > math.log(PROPOSE_SCORE / (1 - PROPOSE_SCORE)))
    offsets, linear = offsets[kept], matrix[:, :2].T
    centres = (offsets[:, :2] + anchors[kept]) @ linear + matrix[:, 2]
    sides = np.maximum(offsets[:, 2], 1) * np.hypot(*linear[0])
    eye_lines = (offsets[:, 6:8] - offsets[:, 4:6]) @ linear
    return np.column_stack([centres, sides, eye_lines, sigmoid(logits[kept, 0])])


def _merge(candidates: Floats) -> list[Detection]:
    """Average each cluster of candidates, weighted by score."""
    rest = candidates[np.argsort(-candidates[:, 5], kind="stable")]
    merged: list[Detection] = []
    while len(rest) and len(merged) < MAX_PROPOSALS:
        best, sides = rest[0], rest[:, 2]
        smaller, larger = np.minimum(sides, best[2]), np.maximum(sides, best[2])
        same = (np.hypot(*(rest[:, :2] - best[:2]).T) < smaller / 2) & (larger < 2 * smaller)
        weights = rest[same, 5]
        x, y, side, across, down, _ = (weights @ rest[same] / weights.sum()).tolist()
        merged.append(Detection(Region(x, y, side, math.atan2(down, across)), float(best[5])))
        rest = rest[~same]
    return merged
