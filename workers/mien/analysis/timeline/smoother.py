"""Velleman's 4253H smoother, applied twice: to a series, and then to what it left over."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.analysis.arrays import Floats

REACH = 12
"""A smoothed value depends on this many samples to either side."""


def smooth_4253h(series: Floats) -> Floats:
    """`series` is (samples, channels), evenly spaced. The first and last values are repeated."""
    once = _once(series)
    return once + _once(series - once)


def _once(series: Floats) -> Floats:
    values = np.pad(series, ((REACH // 2, REACH // 2), (0, 0)), mode="edge")
    for span in (4, 2, 5, 3):
        ordered = np.sort(sliding_window_view(values, span, axis=0))
        values = (ordered[..., (span - 1) // 2] + ordered[..., span // 2]) / 2
    return (values[:-2] + 2 * values[1:-1] + values[2:]) / 4
