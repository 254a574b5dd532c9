"""The running sums behind a track's summary."""

from msgspec import Struct

from mien.analysis.timeline.moments import Found
from mien.protocol.events import Rate, TrackSummary
from mien.protocol.facs import ACTION_UNITS, EMOTIONS
from mien.protocol.results import Face

LEAST_WATCHED_S = 1.0
INSTANT_S = 1e-9
"""What a frame counts for when no time has passed, as in a track of one frame."""
BLINK_KINDS = ("blink", "flutter")


class Tally(Struct, array_like=True):
    start: float
    end: float
    frames: int = 0
    posed: int = 0
    box: list[float] = []
    angles: list[float] = []
    whole_s: float = 0
    upper_s: float = 0
    lower_s: float = 0
    blinks: int = 0
    kinds: dict[str, int] = {}
    counts: dict[str, int] = {}
    seconds: dict[str, float] = {}
    """These two are by action unit and by emotion."""

    def add_frame(self, face: Face, time: float, elapsed: float) -> None:
        self.end, self.frames = time, self.frames + 1
        box = face["box"]
        x, y, width, height = self.box or (0, 0, 0, 0)
        self.box = [x + box["x"], y + box["y"], width + box["width"], height + box["height"]]
        if pose := face["pose"]:
            yaw, pitch, roll = self.angles or (0, 0, 0)
            self.angles = [yaw + pose["yaw"], pitch + pose["pitch"], roll + pose["roll"]]
            self.posed += 1
        if face["quality"]["level"] == "action_units":
            upper, lower = (bool(face["action_units"][key]) for key in ("AU01", "AU12"))
            seconds = max(elapsed, INSTANT_S)
            self.upper_s += seconds * upper
            self.lower_s += seconds * lower
            self.whole_s += seconds * (upper and lower)

    def add_event(self, event: Found) -> None:
        self.kinds[event["kind"]] = self.kinds.get(event["kind"], 0) + 1
        self.blinks += event.get("count", 1) if event["kind"] in BLINK_KINDS else 0
        if name := event.get("unit") or event.get("label"):
            self.counts[name] = self.counts.get(name, 0) + 1
            self.seconds[name] = self.seconds.get(name, 0) + event["end"] - event["start"]

    def summary(self, face: int, eyes_s: float, emotion_s: float) -> TrackSummary:
        span = max(self.end - self.start, INSTANT_S * self.frames)
        watched = {"upper": self.upper_s, "lower": self.lower_s}
        units = {
            unit.key: self._rate(unit.key, watched[unit.region]) if watched[unit.region] else None
            for unit in ACTION_UNITS
            if unit.key in self.counts or not watched[unit.region]
        }
        shown = [name for name in EMOTIONS if name in self.counts]
        return {
            "id": face,
            "start": self.start,
            "end": self.end,
            "frames": self.frames,
            "position": _means(("x", "y", "width", "height"), self.box, self.frames),
            "pose": _means(("yaw", "pitch", "roll"), self.angles, self.posed)
            if self.posed
            else None,
            "measurable": round(min(self.whole_s / span, 1), 3),
            "measurable_upper": round(min(self.upper_s / span, 1), 3),
            "measurable_lower": round(min(self.lower_s / span, 1), 3),
            "blink_rate": round(60 * self.blinks / eyes_s, 1)
            if eyes_s >= LEAST_WATCHED_S
            else None,
            "events": dict(sorted(self.kinds.items())),
            "action_units": units,
            "expressions": {n: self._rate(n, emotion_s) for n in shown} if emotion_s else None,
        }

    def _rate(self, name: str, watched_s: float) -> Rate:
        return {
            "share": round(min(self.seconds[name] / watched_s, 1), 3),
            "per_minute": round(60 * self.counts[name] / watched_s, 1),
        }


def _means(names: tuple[str, ...], sums: list[float], count: int) -> dict[str, float]:
    return {name: round(total / count, 1) + 0.0 for name, total in zip(names, sums, strict=True)}
