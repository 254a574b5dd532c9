"""Blinks, flutter, winks and closed eyes.

Openness is taken as a share of how open each eye has lately been, so that narrow eyes, a squint and
a downward look do not count. A blink must close quickly, and open again.
"""

import math

from msgspec import Struct

from mien.analysis.timeline.moments import HOLD_S, Found, crossing
from mien.protocol.facs import PRESENT_INTENSITY
from mien.protocol.results import Face

OPEN_SHARE = 0.75
"""A closure runs from below this share to above it again."""
CLOSED_SHARE = 0.5
"""With AU43 or a covered iris, an eye is closed below this. Without, below SURELY_CLOSED_SHARE."""
SURELY_CLOSED_SHARE = 0.35
PARTIAL_RISE = 0.2
PARTIAL_S = 0.25
"""Lids that reopen only partly, and close again within this, flutter."""
CLOSING_S = 0.25
"""The lids of a blink fall in about 0.1 s."""
BLINK_S = 0.5
"""FACS draws the line between AU45 and AU43 here."""
SIDES = ("left", "right")
HELD_S = 0.2
"""If the other eye narrows too, anything shorter is a lopsided blink and no wink."""
WINK_S = 2.0
WIDENS_S, NARROWS_S = 0.2, 1.0
LEAST_USUAL, TYPICAL_OPENNESS = 0.25, 0.65
SLOWEST_STEP_S = 0.13
"""With frames further apart, blinks fall between them."""


class Closure(Struct, array_like=True):
    start: float
    onset_seen: bool
    quick: bool
    low: float
    closed_at: float
    sides: list[bool]
    """Whether the left, and the right, eye has closed."""
    count: int = 1
    longest_s: float = 0
    other: float = math.inf
    """The least share of the more open eye."""
    winking: int | None = None
    """The side that AU43 shows as closed while the other is not."""
    reopened_at: float | None = None
    """When the lids began a partial opening."""
    high: float = 0

    def describe(self, end: float, *, seen: bool) -> list[Found]:
        event: Found = {"start": self.start, "end": end, "complete": self.onset_seen and seen}
        held = self.winking is not None and sum(self.sides) == 1 and self.longest_s >= HELD_S
        if self.other >= OPEN_SHARE or held:
            winked = self.winking is not None and event["complete"] and self.longest_s <= WINK_S
            return [{"kind": "wink", **event, "side": SIDES[self.winking or 0]}] if winked else []
        if self.longest_s >= BLINK_S:
            return [{"kind": "eyes_closed", **event}]
        if self.count > 1:
            return [{"kind": "flutter", **event, "count": self.count}]
        return [{"kind": "blink", **event}] if self.quick and event["complete"] else []


class Lids(Struct, array_like=True):
    usual: list[float] = []
    """Each eye's recent openness."""
    level: float = math.nan
    """The last share of the less open eye."""
    closed: bool = False
    seen_at: float = -math.inf
    fell_at: float | None = None
    closure: Closure | None = None
    watched_s: float = 0
    """The time in which a blink would have been seen."""

    def step(self, face: Face, time: float) -> list[Found]:
        eyes = (face["eyes"]["left"], face["eyes"]["right"])
        if not any(eyes):
            return self.lose(time)
        then, before, was_closed = self.seen_at, self.level, self.closed
        elapsed = time - then
        unit = face["action_units"]["AU43"]
        self.usual = self.usual or [math.nan, math.nan]
        shares, closed = [], [False, False]
        for side, eye in enumerate(eyes):
            if eye:
                shut = eye["iris_x"] is None or bool(unit and unit["present"])
                shares.append(self._share(side, eye["openness"], elapsed, shut=shut))
                closed[side] = shares[-1] < (CLOSED_SHARE if shut else SURELY_CLOSED_SHARE)
        self.level, self.closed, self.seen_at = min(shares), any(closed), time
        self.watched_s += elapsed if elapsed <= SLOWEST_STEP_S else 0
        level, edge = self.level, crossing(OPEN_SHARE, before, self.level, then, time)
        if level < OPEN_SHARE <= before:
            self.fell_at = edge
        if (closure := self.closure) is None:
            if not self.closed:
                return []
            fell_at = self.fell_at if self.fell_at is not None else -math.inf
            dropped = before - level >= PARTIAL_RISE and elapsed <= SLOWEST_STEP_S
            fell = time - fell_at <= CLOSING_S
            start = fell_at if fell else (then + time) / 2 if dropped else time
            quick = (fell or dropped) and elapsed <= 2 * SLOWEST_STEP_S
            closure = self.closure = Closure(start, before == before, quick, level, start, closed)
        if self.closed:
            if closure.reopened_at is not None and level <= closure.high - PARTIAL_RISE:
                closure.count, closure.closed_at, closure.low = closure.count + 1, time, level
                closure.reopened_at = None
            if closure.reopened_at is None:
                closure.low, closure.longest_s = (
                    min(closure.low, level),
                    max(closure.longest_s, time - closure.closed_at),
                )
            closure.sides = [a or b for a, b in zip(closure.sides, closed, strict=True)]
            closure.other = min(closure.other, max(shares))
            if unit and unit["left"] is not None and unit["right"] is not None:
                shown = [unit["left"] >= PRESENT_INTENSITY, unit["right"] >= PRESENT_INTENSITY]
                if shown == closed and sum(closed) == 1:
                    closure.winking = closed.index(True)
        if level >= OPEN_SHARE:
            return self._finish(edge, seen=True)
        if closure.reopened_at is None and not self.closed:
            risen = level >= closure.low + PARTIAL_RISE
            if risen or not was_closed:
                closure.reopened_at, closure.high = time, level
        if closure.reopened_at is not None:
            closure.high = max(closure.high, level)
            if time - closure.reopened_at > PARTIAL_S:
                closure.quick &= closure.high >= closure.low + PARTIAL_RISE
                return self._finish(closure.reopened_at, seen=True)
        return []

    def lose(self, time: float) -> list[Found]:
        """The eyes cannot be seen now."""
        if time - self.seen_at < HOLD_S:
            return []
        self.level, self.fell_at = math.nan, None
        return self._finish(self.seen_at, seen=False)

    def _finish(self, end: float, *, seen: bool) -> list[Found]:
        closure, self.closure = self.closure, None
        return closure.describe(end, seen=seen) if closure else []

    def _share(self, side: int, openness: float, elapsed: float, *, shut: bool) -> float:
        usual = self.usual[side]
        if usual != usual:
            usual = TYPICAL_OPENNESS if shut else max(openness, LEAST_USUAL)
        share = openness / usual
        if not shut and (self.closure is None or not self.closure.sides[side] or not self.closed):
            memory_s = WIDENS_S if share > 1 else NARROWS_S
            usual += (openness - usual) * -math.expm1(-elapsed / memory_s)
        self.usual[side] = max(usual, LEAST_USUAL)
        return share
