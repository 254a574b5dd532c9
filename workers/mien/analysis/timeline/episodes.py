"""Episodes of action units and brows: from where an intensity rises to where it has gone."""

from msgspec import Struct

from mien.analysis.timeline.moments import AT, HOLD_S, Found, crossing
from mien.protocol.facs import PRESENT_INTENSITY

GONE_INTENSITY = 0.6
"""Well under the threshold, so that a unit which hovers there is one episode."""
LEAST_PRESENT_S = 0.25
"""Longer than a blink, which the brows' and lids' units partly follow."""
LEAST_CLOSED_S = 0.5
"""For AU43: anything shorter is a blink."""
COUNT = AT["brow_lower"] + 1


class Episode(Struct, array_like=True):
    start: float
    onset_seen: bool
    apex: float
    peak: float = 0
    present_s: float = 0
    end: float | None = None
    """Where it went, unless it comes back."""
    offset_seen: bool = False

    def counts(self, channel: int) -> bool:
        return self.present_s >= (LEAST_CLOSED_S if channel == AT["AU43"] else LEAST_PRESENT_S)

    def stop(self, time: float, *, seen: bool) -> None:
        if self.end is None:
            self.end, self.offset_seen = time, seen

    def describe(self) -> Found:
        return {
            "start": self.start,
            "end": self.end,
            "complete": self.onset_seen and self.offset_seen,
            "onset": self.start if self.onset_seen else None,
            "apex": self.apex,
            "offset": self.end if self.offset_seen else None,
            "peak": round(self.peak, 2),
        }


def follow(
    episodes: dict[int, Episode], before: list[float], now: list[float], then: float, time: float
) -> None:
    """Advance every channel by one frame."""
    for channel in range(COUNT):
        level = now[channel]
        if not (level >= PRESENT_INTENSITY or channel in episodes):
            continue
        last = before[channel]
        rose = crossing(PRESENT_INTENSITY, last, level, then, time)
        if (episode := episodes.get(channel)) is None:
            episode = episodes[channel] = Episode(rose, last < PRESENT_INTENSITY, time)
        if level >= PRESENT_INTENSITY:
            episode.end = None
            episode.present_s += time - (then if last >= PRESENT_INTENSITY else rose)
            if level > episode.peak:
                episode.peak, episode.apex = level, time
        elif level != level:
            episode.stop(then, seen=False)
        else:
            episode.present_s += rose - then if last >= PRESENT_INTENSITY else 0
            if level < GONE_INTENSITY:
                episode.stop(crossing(GONE_INTENSITY, last, level, then, time), seen=True)


def take_ended(episodes: dict[int, Episode], time: float) -> list[tuple[int, Episode]]:
    """Remove those that are over, whether they count or not."""
    over = [at for at, e in episodes.items() if e.end is not None and time - e.end >= HOLD_S]
    return [(channel, episodes.pop(channel)) for channel in over]
