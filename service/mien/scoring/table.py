"""The table that `mien score` prints."""

from collections.abc import Sequence

import numpy as np

from mien.protocol.facs import PRESENT_INTENSITY
from mien.protocol.results import Face
from mien.scoring import agreement
from mien.scoring.agreement import Floats

HEADING = ["au", "pictures", "positives", "withheld", "f1", "kappa", "icc"]


def readings(faces: Sequence[Face | None], keys: Sequence[str], field: str = "intensity") -> Floats:
    """(faces, keys) values of one field, NaN for a missed face or a withheld unit."""
    units = [[face and face["action_units"][key] for key in keys] for face in faces]
    return np.array([[unit.get(field) if unit else None for unit in row] for row in units], float)


def score_rows(
    keys: list[str], labels: Floats, intensity: Floats, present_from: float
) -> list[list[str]]:
    """A row for each unit, then their means. A column of only 0 and 1 has no ICC."""
    known = ~np.isnan(labels)
    graded = (known & ~np.isin(labels, (0, 1))).any(axis=0) | (present_from > 1)
    truth = np.where(known, labels >= present_from, np.nan)
    present = (intensity >= PRESENT_INTENSITY).astype(float)
    counts = np.sum([known, truth == 1, known & np.isnan(intensity)], axis=1).T
    figures = np.column_stack(
        [
            agreement.f1(truth, present),
            agreement.kappa(truth, present),
            np.where(graded, agreement.icc(labels, intensity), np.nan),
        ]
    )
    figures[counts[:, 1] == 0, :2] = np.nan  # Without a positive, a zero would say nothing.
    means = np.ma.masked_invalid(figures).mean(axis=0).filled(np.nan)
    rows = [
        [key, *map(str, row), *_shown(values)]
        for key, row, values in zip(keys, counts, figures, strict=True)
    ]
    return [HEADING, *rows, ["mean", "", "", "", *_shown(means)]]


def _shown(values: Floats) -> list[str]:
    return ["" if np.isnan(value) else f"{value:.3f}" for value in values]
