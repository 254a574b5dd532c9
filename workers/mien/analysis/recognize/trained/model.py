"""Applying a recognizer to a face."""

from typing import NamedTuple

import numpy as np

from mien.analysis.recognize.trained import steps
from mien.analysis.recognize.trained.features import FEATURES, FeatureSet
from mien.protocol.baseline import Baseline
from mien.protocol.lessons import read_recognizer
from mien.protocol.results import Recognized

SEQUENCE_STEPS = 16
"""A clip, or a stream's recent frames, is resampled to this many, whatever its frame rate."""
LONGEST_PAUSE_S = 0.5
NO_UNITS = "0"


class Trained(NamedTuple):
    labels: list[str]
    units: bool
    features: FeatureSet
    reads_furrows: bool
    rest: np.ndarray | None
    steps: list[steps.Step]
    window_s: float
    window_steps: list[steps.Step]

    @classmethod
    def load(cls, data: bytes) -> "Trained":
        file = read_recognizer(data)
        return cls(
            file.labels,
            file.units,
            FEATURES[file.features],
            file.features == "afa",
            steps.unpack_array(file.rest) if file.rest else None,
            steps.unpack(file.steps),
            file.window_s,
            steps.unpack(file.window_steps),
        )

    def apply(
        self, example: np.ndarray, baseline: Baseline | None, recent: list[list[float]], time: float
    ) -> Recognized | None:
        """A method that reads clips keeps what it has seen of this face in `recent`."""
        if np.isnan(example["units"]).any() and not self.features.reads_halves:
            return None
        features = self.features.extract(example)
        if self.features.resting and self.rest is not None:
            own = self.features.resting(baseline.resting) if baseline else self.rest
            features = self.features.relative(features, np.where(np.isnan(own), self.rest, own))
        values = steps.run(self.steps, features[None])
        if self.window_steps:
            if recent and not 0 < time - recent[-1][0] <= LONGEST_PAUSE_S:
                recent.clear()
            recent.append([time, *values[0].tolist()])
            while len(recent) > 1 and recent[1][0] <= time - self.window_s + 1e-3:
                del recent[0]
            if time - recent[0][0] < self.window_s - 1e-3:
                return None
            rows = np.array(recent)
            sequence = as_sequence(rows[:, 0], rows[:, 1:], time - self.window_s)
            values = steps.run(self.window_steps, sequence[None])
        return self._described(values[0].astype(float))

    def _described(self, values: np.ndarray) -> Recognized:
        scores, position = np.split(values.clip(0, 1).round(4), [len(self.labels)])
        found: Recognized = {
            "label": name_units(self.labels, scores >= 0.5)
            if self.units
            else self.labels[scores.argmax()],
            "scores": dict(zip(self.labels, scores.tolist(), strict=True)),
        }
        if len(position):
            x, y = position.tolist()
            found["position"] = x, y
        return found


def name_units(labels: list[str], present: np.ndarray) -> str:
    return "+".join(label for label, on in zip(labels, present, strict=True) if on) or NO_UNITS


def as_sequence(times: np.ndarray, values: np.ndarray, start: float) -> np.ndarray:
    """Flat: at each of SEQUENCE_STEPS, the change since `start`, and since the step before."""
    grid = np.linspace(start, times[-1], SEQUENCE_STEPS)
    even = np.column_stack([np.interp(grid, times, column) for column in values.T])
    return np.hstack([even - even[0], np.diff(even, axis=0, prepend=even[:1])]).ravel()
