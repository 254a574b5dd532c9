"""Where a picture has changed since it was last searched. A new face can be nowhere else."""

import cv2
import numpy as np

from mien.analysis.acquire.regions import Region
from mien.analysis.arrays import Pixels

Area = tuple[slice, slice]
"""Rows and columns."""

CELL_PX, MOST_CELLS = 24, 96
SAMPLES = 2
CHANGE_SHARE, LEAST_CHANGE, MOST_CHANGE = 0.25, 4, 14
"""A cell has changed by this share of the picture's spread, within these levels."""
MARGIN_CELLS = 2
OWN_SIDES = 0.4
"""What changes this near to a followed face's middle is that face."""
MOST_AREAS = 3
MOST_SHARE = 0.8


def backdrop(image: Pixels) -> Pixels:
    height, width = image.shape[:2]
    cell = max(CELL_PX, max(height, width) / MOST_CELLS)
    size = max(round(width / cell), 1), max(round(height / cell), 1)
    sampled = cv2.resize(image, (SAMPLES * size[0], SAMPLES * size[1]))
    return np.asarray(cv2.resize(sampled, size, interpolation=cv2.INTER_AREA), np.uint8)


def changed_areas(
    before: Pixels, now: Pixels, followed: list[Region], size: tuple[int, int]
) -> list[Area] | None:
    """None if it is most of the picture. `size` is the picture's width and height."""
    least = min(max(CHANGE_SHARE * float(now.std()), LEAST_CHANGE), MOST_CHANGE)
    changed = (cv2.absdiff(before, now).max(axis=2) > least).astype(np.uint8)
    across, down = size[0] / now.shape[1], size[1] / now.shape[0]
    for x, y, side, _ in followed:
        cv2.circle(
            changed, (int(x / across), int(y / down)), int(OWN_SIDES * side / across), 0, cv2.FILLED
        )
    grown = cv2.dilate(changed, np.ones((3, 3), np.uint8), iterations=MARGIN_CELLS)
    boxes = cv2.connectedComponentsWithStats(grown)[2][1:, :4].tolist()
    boxes = boxes if len(boxes) <= MOST_AREAS else [cv2.boundingRect(grown)]
    if sum(width * height for _, _, width, height in boxes) > MOST_SHARE * grown.size:
        return None
    return [
        (
            slice(round(y * down), round((y + h) * down)),
            slice(round(x * across), round((x + w) * across)),
        )
        for x, y, w, h in boxes
    ]
