"""One face's series, gathered into a fixed number of bins and drawn as SVG paths.

Paths run from 0 to 1000 across, and from 0 to 100 down.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mien.protocol.events import TrackSummary
from mien.protocol.facs import ACTION_UNITS, EMOTIONS

MAX_BINS = 500
ANGLES = ("yaw", "pitch", "roll")
SERIES = [*(unit.key for unit in ACTION_UNITS), *EMOTIONS, *ANGLES, "openness"]
TICK_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400)
MAX_TICKS = 8
GAP_S = 0.5
THINNEST_MARK = 1.2


class Chart:
    def __init__(self, track: TrackSummary) -> None:
        self.track, self._start = track, track["start"]
        self._span = max(track["end"] - track["start"], 1e-3)
        self._bins = min(max(track["frames"], 2), MAX_BINS)
        self._sums, self._counts = np.zeros((2, self._bins, len(SERIES)))

    def add(self, face: dict[str, Any], time: float) -> None:
        eyes = [eye["openness"] for side in ("left", "right") if (eye := face["eyes"][side])]
        values = [unit["intensity"] if unit else math.nan for unit in face["action_units"].values()]
        values += (
            face["emotion"]["scores"].values() if face["emotion"] else [math.nan] * len(EMOTIONS)
        )
        values += [face["pose"][name] if face["pose"] else math.nan for name in ANGLES]
        row = np.array([*values, sum(eyes) / len(eyes) if eyes else math.nan])
        at, seen = round(min(max(self.place(time), 0), 1000) / 1000 * (self._bins - 1)), row == row
        self._sums[at] += np.where(seen, row, 0)
        self._counts[at] += seen

    def place(self, time: float) -> float:
        return 1000 * (time - self._start) / self._span

    def mean(self, name: str) -> np.ndarray:
        at = SERIES.index(name)
        return np.asarray(
            self._sums[:, at] / np.where(self._counts[:, at], self._counts[:, at], np.nan)
        )

    def peak(self, *names: str) -> float:
        return max(float(np.nan_to_num(np.abs(self.mean(name))).max()) for name in names)

    def ticks(self) -> list[tuple[float, float, int]]:
        """Each one's place in percent, its time, and the digits that it needs."""
        step = next((s for s in TICK_STEPS_S if self._span / s <= MAX_TICKS), TICK_STEPS_S[-1])
        times = np.arange(math.ceil(self._start / step) * step, self._start + self._span, step)
        return [(round(self.place(time) / 10, 2), time, int(step < 1)) for time in times.tolist()]

    def line(self, name: str, low: float, high: float) -> str:
        return "".join(f"M{run}" for run, _ in self._runs((self.mean(name) - low) / (high - low)))

    def area(self, names: Iterable[str], high: float) -> str:
        """Under the sum of these series."""
        total = np.sum([self.mean(name) for name in names], axis=0) / high
        return "".join(f"M{run}V100H{left}z" for run, left in self._runs(total))

    def marks(self, events: Iterable[dict[str, Any]]) -> str:
        spans: list[list[float]] = []
        for event in events:
            left = self.place(event["start"])
            right = max(self.place(event["end"]), left + THINNEST_MARK)
            if spans and left - spans[-1][1] < THINNEST_MARK / 3:
                spans[-1][1] = right
            else:
                spans.append([left, right])
        return "".join(f"M{left:.1f} 0H{right:.1f}V100H{left:.1f}z" for left, right in spans)

    def _runs(self, shares: np.ndarray) -> Iterator[tuple[str, str]]:
        """The points of each stretch without a gap, and where it begins."""
        seen = np.flatnonzero(shares == shares)
        longest = max(GAP_S / self._span * self._bins, 1)
        for run in np.split(seen, np.flatnonzero(np.diff(seen) > longest) + 1) if len(seen) else ():
            across, down = run * 1000 / (self._bins - 1), 100 - 100 * shares[run].clip(0, 1)
            points = [
                f"{x:.0f} {y:.0f}" for x, y in zip(across.tolist(), down.tolist(), strict=True)
            ]
            yield " ".join(points), f"{across[0]:.0f}"
