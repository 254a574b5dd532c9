"""The dynamics of a smile, after Cohn et al. 2004: the lip corners, and what moves with them.

Series are resampled at the paper's rate, so that the smoother spans the same time at any frame
rate. A long smile is summed up in blocks, so that its state does not grow.
"""

import math

import numpy as np
from msgspec import Struct

from mien.analysis.arrays import Floats
from mien.analysis.timeline.moments import Found, Moment
from mien.analysis.timeline.smoother import REACH, smooth_4253h
from mien.protocol.results import Face

RATE_HZ = 30
LEAD_S = 0.6
"""The corners start to move before AU12 counts as present: their rest is sought this far back."""
KEPT_S = 1.0
BLOCK_S = 3.0
NEAR_REST = 0.1
"""The onset is where the corners were last within this share of their way from rest."""
PARTNERS = ("yaw", "pitch", "roll", "x", "y", "z", "iris_x", "iris_y")
LEAST_SPREAD = np.array([0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.001, 0.001])
"""The standard deviation below which a series counts as constant: displacement, then PARTNERS."""
LEAST_SAMPLES = 8


class Sums(Struct, array_like=True):
    """Of the smoothed samples so far."""

    start: float
    rest: np.ndarray
    """The row at the onset."""
    products: np.ndarray
    """(10, 10) sums of products of: 1, displacement, and PARTNERS."""
    done: int = 0
    amplitude: float = 0
    fastest: float = 0
    onset_speed: float = 0
    asymmetry: float = 0


class Smiles(Struct, array_like=True):
    rows: list[list[float]] = []
    """Recent frames: the time, both corners' two coordinates, and PARTNERS."""
    iris: list[float] = []
    """As last seen: it does not count as moving during a blink."""
    under_way: bool = False
    sums: Sums | None = None
    """None if the onset was not seen."""
    au6_s: float | None = None

    def record(self, face: Face, moment: Moment, time: float) -> None:
        eyes = (face["eyes"]["left"], face["eyes"]["right"])
        seen = [(e["iris_x"], e["iris_y"] or 0) for e in eyes if e and e["iris_x"] is not None]
        if seen:
            self.iris = [(seen[0][0] + seen[-1][0]) / 2, (seen[0][1] + seen[-1][1]) / 2]
        elif not any(eyes) or not self.iris:
            self.iris = [math.nan, math.nan]
        if moment.corners[0] == moment.corners[0]:
            self.rows.append([time, *moment.corners, *moment.pose, *self.iris])
        if self.sums is None:
            while len(self.rows) > 2 and self.rows[1][0] < time - KEPT_S:
                del self.rows[0]
        elif time - self.rows[0][0] > BLOCK_S + 2 * KEPT_S:
            self._add_up(self.sums, time - KEPT_S)

    def begin(self, present_at: float, not_before: float, *, seen: bool) -> None:
        self.under_way, self.au6_s = True, None
        if not seen:
            return
        rows = np.array(self.rows)
        earliest = min(max(present_at - LEAD_S, not_before, rows[0, 0]), present_at)
        times = np.arange(present_at, earliest - 1e-9, -1 / RATE_HZ)[::-1]
        lead = _resampled(rows, times)
        pulled = lead[:, 0] + lead[:, 2] - lead[:, 1] - lead[:, 3]
        resting = pulled <= pulled.min() + NEAR_REST * (pulled[-1] - pulled.min())
        onset = np.flatnonzero(resting)[-1]
        self.sums = Sums(float(times[onset]), lead[onset], np.zeros((10, 10)))

    def finish(self, end: float) -> Found:
        """The measurements, and `start` if the corners give it."""
        sums, self.sums, self.under_way = self.sums, None, False
        if sums is None:
            return dict.fromkeys(["amplitude", "onset_speed", "asymmetry", "correlations"])
        self._add_up(sums, end)
        return {
            "start": sums.start,
            "amplitude": round(sums.amplitude, 2),
            "onset_speed": round(sums.onset_speed, 1),
            "asymmetry": round(sums.asymmetry, 2) + 0.0,
            "correlations": _correlations(sums.products),
        }

    def abandon(self) -> None:
        self.sums, self.under_way = None, False

    def _add_up(self, sums: Sums, until: float) -> None:
        last = math.floor((until - sums.start) * RATE_HZ)
        if last < sums.done:
            return
        first = max(sums.done - REACH - 1, 0)
        times = sums.start + np.arange(first, last + REACH + 1) / RATE_HZ
        moved = _resampled(np.array(self.rows), times) - sums.rest
        corners = np.hypot(moved[:, 0:4:2], moved[:, 1:4:2])
        series = smooth_4253h(np.column_stack([corners, corners.mean(axis=1), moved[:, 4:]]))
        speeds = np.diff(series[:, 2], prepend=series[0, 2]) * RATE_HZ
        new = slice(sums.done - first, last + 1 - first)
        series, fastest = series[new], np.maximum.accumulate(speeds[new]).clip(sums.fastest)
        apex = int(series[:, 2].argmax())
        left, right, amplitude = series[apex, :3].tolist()
        if amplitude > sums.amplitude:
            sums.amplitude, sums.onset_speed = amplitude, float(fastest[apex])
            sums.asymmetry = min(max((left - right) / max(left + right, 1e-6), -1), 1)
        series[:, 1] = 1
        sums.products = sums.products + series[:, 1:].T @ series[:, 1:]
        sums.done, sums.fastest = last + 1, float(fastest[-1])
        while len(self.rows) > 2 and self.rows[1][0] < until - KEPT_S:
            del self.rows[0]


def _resampled(rows: Floats, times: Floats) -> Floats:
    return np.column_stack([np.interp(times, rows[:, 0], column) for column in rows.T[1:]])


def _correlations(products: Floats) -> dict[str, float | None] | None:
    if (count := products[0, 0]) < LEAST_SAMPLES:
        return None
    means = products[0, 1:] / count
    covariance = products[1:, 1:] / count - np.outer(means, means)
    spreads = np.sqrt(covariance.diagonal().clip(0))
    spreads[spreads < LEAST_SPREAD] = np.nan
    found = (covariance[0, 1:] / spreads[0] / spreads[1:]).clip(-1, 1).tolist()
    return {n: round(r, 2) + 0.0 if r == r else None for n, r in zip(PARTNERS, found, strict=True)}
