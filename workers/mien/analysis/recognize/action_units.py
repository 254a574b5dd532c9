"""Action units' probabilities and intensities, and the FACS codes for them and for positions."""

import numpy as np

from mien.analysis.arrays import Floats, sigmoid
from mien.analysis.measure.quality import Visibility
from mien.analysis.recognize.expression import Expression
from mien.protocol.facs import ACTION_UNITS, PRESENT_INTENSITY, facs_code
from mien.protocol.results import ActionUnitReading, Eyes, Pose

Readings = dict[str, ActionUnitReading | None]

KEYS = [unit.key for unit in ACTION_UNITS]

# How far a head or the irises move for each of the levels A to E. Level A is about twice the
# measurement's own error.
YAW_STEP_DEGREES, PITCH_STEP_DEGREES, ROLL_STEP_DEGREES = 15, 12, 10
IRIS_STEP = 0.15


def intensities(expression: Expression) -> Floats:
    """(AUs, 3), rising smoothly with the evidence.

    1 is the threshold. A sure unit is 2 (B, the least that is labelled), 3.5 when it is as likely
    as not to be strong (D or E), and 5 when it surely is.
    """
    chance, threshold = sigmoid(expression.log_odds), expression.thresholds[:, None]
    past = np.maximum(chance - threshold, 0) / (1 - threshold)
    return np.asarray(np.minimum(chance / threshold, 1) + past * (1 + 3 * expression.strong))


def read_units(expression: Expression, seen: Visibility) -> Readings:
    readings: Readings = dict.fromkeys(KEYS)
    chances = sigmoid(expression.log_odds[:, 0]).round(3).tolist()
    rows = zip(ACTION_UNITS, KEYS, chances, intensities(expression).round(2).tolist(), strict=True)
    for unit, key, chance, (whole, left, right) in rows:
        if unit.region in seen.regions:
            present = whole >= PRESENT_INTENSITY
            reading: ActionUnitReading = {
                "present": present,
                "probability": chance,
                "intensity": whole,
            }
            if unit.sided:
                reading["left"] = left if seen.sides[0] else None
                reading["right"] = right if seen.sides[1] else None
            readings[key] = reading
    return readings


def present_units(readings: Readings) -> dict[str, ActionUnitReading]:
    return {key: unit for key, unit in readings.items() if unit and unit["present"]}


def unit_codes(readings: Readings) -> list[str]:
    return [
        facs_code(unit.number, reading["intensity"])
        for unit, reading in zip(ACTION_UNITS, readings.values(), strict=True)
        if reading and reading["present"]
    ]


def position_codes(pose: Pose, eyes: Eyes, *, mirrored: bool) -> list[str]:
    """51-56 for the head, and 61-64 for the eyes within it. Left is the person's own."""
    leftward = -1 if mirrored else 1
    levels = {
        51: leftward * pose["yaw"] / YAW_STEP_DEGREES,
        53: pose["pitch"] / PITCH_STEP_DEGREES,
        55: leftward * pose["roll"] / ROLL_STEP_DEGREES,
    }
    pair = (eyes["left"], eyes["right"])
    if irises := [(e["iris_x"], e["iris_y"]) for e in pair if e and e["iris_x"] is not None]:
        across, up = (np.array(irises).mean(axis=0) / IRIS_STEP).tolist()
        levels |= {61: leftward * across, 63: up}
    # Each code is followed by the one for the opposite direction.
    return [
        facs_code(number + (level < 0), abs(level))
        for number, level in levels.items()
        if abs(level) >= PRESENT_INTENSITY
    ]
