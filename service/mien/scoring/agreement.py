"""Agreement between two codings. Each takes (pictures, units) arrays and gives a value a unit.

NaN in `truth` leaves that picture out. A value that the data cannot define is NaN.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(np.abs(below) > 1e-12, below, np.nan))


def _counts(truth: Floats, present: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Hits, false alarms, misses and correct rejections. NaN in `present` counts as absent."""
    yes, no, said = truth == 1, truth == 0, present == 1
    cells = np.array([yes & said, no & said, yes & ~said, no & ~said], np.float64).sum(axis=1)
    return cells[0], cells[1], cells[2], cells[3]


def f1(truth: Floats, present: Floats) -> Floats:
    hits, alarms, misses, _ = _counts(truth, present)
    return _ratio(2 * hits, 2 * hits + alarms + misses)


def kappa(truth: Floats, present: Floats) -> Floats:
    """Cohen's."""
    hits, alarms, misses, rejections = _counts(truth, present)
    chance = (hits + alarms) * (alarms + rejections) + (hits + misses) * (misses + rejections)
    return _ratio(2 * (hits * rejections - alarms * misses), chance)


def icc(truth: Floats, intensity: Floats) -> Floats:
    """ICC(3,1), as is usual for AU intensity. NaN in `intensity` counts as 0."""
    known = ~np.isnan(truth)
    pair = np.nan_to_num([truth, intensity]) * known
    first, second = (pair - _ratio(pair.sum(axis=1), known.sum(axis=0))[:, None]) * known
    return _ratio(2 * (first * second).sum(axis=0), (first**2 + second**2).sum(axis=0))
