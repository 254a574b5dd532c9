"""What each example should give, and whether it is for training, calibration or testing."""

import csv
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.analysis.arrays import Floats
from mien.protocol.facs import ACTION_UNITS, EMOTIONS
from training import sources

LABELS = Path(__file__).parent / "labels"
REPEATS = LABELS / "repeats.csv"
UPPER = np.array([unit.region == "upper" for unit in ACTION_UNITS])
NUMBERS = [str(unit.number) for unit in ACTION_UNITS]
MIN_EMOTION_VOTES = 5


class Targets(NamedTuple):
    """One row an example. NaN is unknown."""

    present: Floats
    """(N, AUs)"""
    strong: Floats
    """(N, AUs), known only where the unit is present."""
    emotion: Floats
    """(N, 8) shares of the votes."""
    flags: Floats
    """(N, 3): is a face; upper face hidden; lower face hidden."""


def part(face: str) -> str:
    """A part follows from the photo's name alone, so no round of labelling can move a face."""
    return {0: "test", 1: "calibration"}.get(zlib.crc32(original(face).encode()) % 10, "train")


def original(face: str) -> str:
    """The first copy of a photo that the sets hold more than once."""
    return _originals().get(face, face)


@cache
def _originals() -> dict[str, str]:
    with REPEATS.open(newline="") as file:
        return {row["face"]: row["original"] for row in csv.DictReader(file)}


def read_labels(pattern: str = "round_*.csv") -> dict[str, list[str]]:
    codes = {}
    for path in sorted(LABELS.glob(pattern)):
        with path.open(newline="") as file:
            codes.update({row["face"]: row["codes"].split() for row in csv.DictReader(file)})
    return codes


def present_units(codes: list[str]) -> Floats:
    """(AUs,): 1 or 0, and NaN in a region that could not be judged."""
    present = np.isin(NUMBERS, [code.rstrip("+") for code in codes]).astype(np.float64)
    present[np.where(UPPER, "U" in codes, "L" in codes) | ("X" in codes)] = np.nan
    return present


def build(data: Path, faces: NDArray[np.str_], kinds: NDArray[np.str_]) -> Targets:
    labels = read_labels()
    votes = {
        row["face"]: np.array([int(row[emotion]) for emotion in EMOTIONS])
        for row in sources.training_rows(data)
        if "neutral" in row
    }
    widths = (len(NUMBERS), len(NUMBERS), len(EMOTIONS), 3)
    targets = Targets(*(np.full((len(faces), width), np.nan) for width in widths))
    for at, (face, kind) in enumerate(zip(faces, kinds, strict=True)):
        targets.flags[at, 0] = kind != "faceless"
        if face in votes and votes[face].sum() >= MIN_EMOTION_VOTES:
            targets.emotion[at] = votes[face] / votes[face].sum()
        covered = {"upper": ["U"], "lower": ["L"]}.get(kind, [])
        if face in labels and "X" not in labels[face]:
            codes = labels[face] + covered
            targets.present[at] = present_units(codes)
            strong = np.isin([f"{number}+" for number in NUMBERS], codes)
            targets.strong[at] = np.where(targets.present[at] == 1, strong, np.nan)
            targets.flags[at, 1:] = "U" in codes, "L" in codes
        elif covered:
            targets.flags[at, 1 if kind == "upper" else 2] = 1
    return targets
