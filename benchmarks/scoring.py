"""What the accuracy benchmarks share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mien.analysis.arrays import Floats

RESAMPLES = 1000


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    return parser


def interval(statistic: Callable[..., float | Floats], *columns: Floats) -> Floats:
    """The 95% bootstrap interval of a statistic over rows: (2, ...)."""
    draws = np.random.default_rng(0).integers(len(columns[0]), size=(RESAMPLES, len(columns[0])))
    values = np.array([statistic(*(column[rows] for column in columns)) for rows in draws])
    values[..., np.isnan(values).all(axis=0)] = 0
    return np.asarray(np.nanpercentile(values, [2.5, 97.5], axis=0))


def share(hits: object) -> str:
    """Such as `88.1% (87.0-89.2) of 2,800`."""
    values = np.asarray(hits, np.float64)
    low, high = 100 * interval(np.mean, values)
    return f"{values.mean():.1%} ({low:.1f}-{high:.1f}) of {len(values):,}"
