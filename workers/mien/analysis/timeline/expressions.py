"""Segments of one expression: Viterbi decoding of a hidden Markov model with a state an emotion.

Evidence is weighed by time, not by frames, and every change of state costs the same. The likeliest
path's last change is then all that needs keeping for each state.
"""

import math

from msgspec import Struct

from mien.analysis.timeline.moments import HOLD_S, LATEST_S, Found
from mien.protocol.facs import EMOTIONS
from mien.protocol.results import Face

SCORE_FLOOR = 0.05
CHANGE_COST = 0.75
"""In nats times seconds. With the floor, a sure change takes 0.25 s: longer than a blink."""


class Expressions(Struct, array_like=True):
    behind: list[float] = []
    """How far the best path that ends in each state is behind the best of all."""
    entered: list[float] = []
    peaks: list[float] = []
    state: int = 0
    start: float = 0
    onset_seen: bool = False
    seen_at: float = -math.inf
    watched_s: float = 0

    def step(self, face: Face, time: float) -> list[Found]:
        if face["emotion"] is None:
            return self.lose(time)
        scores = list(face["emotion"]["scores"].values())
        if not self.behind:
            self.behind, self.entered, self.peaks = [0.0] * 8, [time] * 8, scores
            self.state, self.start, self.onset_seen = scores.index(max(scores)), time, False
            self.seen_at = time
            return []
        elapsed, between, self.seen_at = time - self.seen_at, (time + self.seen_at) / 2, time
        self.watched_s += elapsed
        behind, peaks = self.behind, self.peaks
        for state, score in enumerate(scores):
            if behind[state] >= CHANGE_COST and state != self.state:
                behind[state], self.entered[state], peaks[state] = CHANGE_COST, between, 0
            behind[state] -= elapsed * math.log(score + SCORE_FLOOR)
            if score > peaks[state]:
                peaks[state] = score
        least = min(behind)
        self.behind, best = [cost - least for cost in behind], behind.index(least)
        if best == self.state:
            return []
        if self.entered[best] <= self.start and time - self.start < LATEST_S:
            self.state = best  # It began as this, and nothing else has been reported.
            return []
        change = max(self.entered[best], min(time - LATEST_S, between))
        found = self._describe(change, seen=True)
        # What has been reported stands, so every other path must now leave from here.
        self.behind = [CHANGE_COST * (state != best) for state in range(len(EMOTIONS))]
        self.state, self.start, self.onset_seen = best, change, True
        return found

    def lose(self, time: float) -> list[Found]:
        if not self.behind or time - self.seen_at < HOLD_S:
            return []
        self.behind = []
        return self._describe(self.seen_at, seen=False)

    def _describe(self, end: float, *, seen: bool) -> list[Found]:
        event = {
            "kind": "expression",
            "start": self.start,
            "end": end,
            "complete": self.onset_seen and seen,
            "label": EMOTIONS[self.state],
            "peak": round(self.peaks[self.state], 3),
        }
        return [event] if end - self.start >= HOLD_S / 2 else []
