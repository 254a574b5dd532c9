"""Nods, shakes and speech: quick strokes to and fro, of the head or of the lips."""

from typing import NamedTuple

from msgspec import Struct

from mien.analysis.timeline.moments import AT, DELAY_S, LATEST_S, Found, crossing


class Gesture(NamedTuple):
    kind: str
    channel: int
    across: int | None
    """A channel along which it must move less than along its own."""
    speed: float
    """The least of a stroke, in the channel's unit a second."""
    size: float
    """The least of a stroke, after smoothing."""
    longest_s: float
    """Of a stroke."""
    strokes: int
    """The fewest."""


# Nods and shakes run at about 1 to 4 Hz, and syllables at 2 to 7 Hz. The sizes are several times
# the jitter of a still face.
GESTURES = (
    Gesture("nod", AT["pitch"], AT["yaw"], speed=8, size=3, longest_s=0.6, strokes=2),
    Gesture("shake", AT["yaw"], AT["pitch"], speed=10, size=4, longest_s=0.6, strokes=3),
    Gesture("speaking", AT["lips"], None, speed=4, size=0.8, longest_s=0.45, strokes=4),
)
DOMINANCE = 1.5
PAUSE_S = LATEST_S - DELAY_S


class Strokes(Struct, array_like=True):
    speed: float = 0
    # The stroke under way.
    direction: int = 0
    began: float = 0
    size: float = 0
    across: float = 0
    counted: bool = False
    # The run of strokes.
    count: int = 0
    turns: int = 0
    last_direction: int = 0
    start: float = 0
    end: float = 0
    largest: float = 0
    watched_from: float | None = None

    def step(
        self, gesture: Gesture, before: list[float], now: list[float], then: float, time: float
    ) -> list[Found]:
        moved, elapsed = now[gesture.channel] - before[gesture.channel], time - then
        if moved != moved:
            return self.lose(gesture)
        if elapsed <= 0:
            return []
        if self.watched_from is None:
            self.watched_from = then
        # A speed belongs to the middle of its step.
        middles = then - elapsed / 2, then + elapsed / 2
        last, self.speed = self.speed, moved / elapsed
        direction = (self.speed >= gesture.speed) - (self.speed <= -gesture.speed)
        if direction != self.direction:
            if self.counted and then - self.began <= gesture.longest_s:
                self.end = crossing(self.direction * gesture.speed, last, self.speed, *middles)
            self.began = crossing(direction * gesture.speed, last, self.speed, *middles)
            self.began = self.began if self.direction else max(self.began, then)
            self.direction, self.size, self.across, self.counted = direction, 0, 0, False
        if direction:
            self.size += abs(moved)
            if gesture.across is not None:
                self.across += abs(now[gesture.across] - before[gesture.across])
            if time - self.began <= gesture.longest_s + elapsed / 2:
                self._count(gesture, time)
            elif self.counted:  # A slow turn, after all.
                self.counted, self.count = False, self.count - 1
        return self._finish(gesture, seen=True) if time - self.end >= PAUSE_S else []

    def under_way(self, gesture: Gesture) -> bool:
        return self.count >= gesture.strokes and self.turns >= gesture.strokes - 1

    def lose(self, gesture: Gesture) -> list[Found]:
        found = self._finish(gesture, seen=False)
        self.speed, self.direction, self.watched_from = 0, 0, None
        return found

    def _count(self, gesture: Gesture, time: float) -> None:
        if not self.counted and self.size >= max(gesture.size, DOMINANCE * self.across):
            if not self.count:
                self.start, self.largest, self.turns, self.last_direction = self.began, 0, 0, 0
            self.turns += self.last_direction == -self.direction
            self.counted, self.count, self.last_direction = True, self.count + 1, self.direction
        if self.counted:
            self.end, self.largest = time, max(self.largest, self.size)

    def _finish(self, gesture: Gesture, *, seen: bool) -> list[Found]:
        found = []
        if self.under_way(gesture):
            began_in_sight = self.watched_from is not None and self.start > self.watched_from
            found = [
                {
                    "kind": gesture.kind,
                    "start": self.start,
                    "end": self.end,
                    "complete": seen and began_in_sight,
                    "count": self.count,
                    "amplitude": round(self.largest, 1),
                }
            ]
        self.count, self.counted = 0, False
        return found
