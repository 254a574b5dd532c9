"""One face's timeline: all its detectors, and the events that come out of them."""

import math
from typing import cast

from msgspec import Struct, field

from mien.analysis.timeline import episodes
from mien.analysis.timeline.episodes import Episode
from mien.analysis.timeline.expressions import Expressions
from mien.analysis.timeline.lids import Lids
from mien.analysis.timeline.moments import AT, CHANNELS, DELAY_S, HOLD_S, Found, Lowpass, Moment
from mien.analysis.timeline.smiles import Smiles
from mien.analysis.timeline.strokes import GESTURES, Strokes
from mien.analysis.timeline.tally import Tally
from mien.protocol.events import Event, TrackSummary
from mien.protocol.facs import ACTION_UNITS, PRESENT_INTENSITY
from mien.protocol.results import Face

BREAK_S = 2.5
"""Nothing is assumed to have carried on between frames that are further apart."""
AU6_JOINS_S = 0.2
TIMES = ("start", "onset", "apex", "offset", "end")
UNSEEN = [math.nan] * len(CHANNELS)
SMILE, CHEEKS = AT["AU12"], AT["AU06"]


class Timeline(Struct, array_like=True):
    face: int
    tally: Tally
    seen_from: float = math.inf
    """Where the present unbroken run of frames began."""
    seen_at: float = -math.inf
    lowpass: Lowpass = field(default_factory=Lowpass)
    levels: list[float] = field(default_factory=UNSEEN.copy)
    episodes: dict[int, Episode] = {}
    lids: Lids = field(default_factory=Lids)
    strokes: list[Strokes] = field(default_factory=lambda: [Strokes() for _ in GESTURES])
    expressions: Expressions = field(default_factory=Expressions)
    smiles: Smiles = field(default_factory=Smiles)
    smiled_until: float = -math.inf
    spoke_until: float = -math.inf

    def step(self, face: Face, moment: Moment | None, time: float) -> list[Event]:
        """The events that this frame settles. `moment` is None for a face without landmarks."""
        elapsed = time - self.seen_at
        events = self.close() if not 0 <= elapsed <= BREAK_S else []
        if moment is None:
            self.tally.add_frame(face, time, 0)
            return events + self.miss(time)
        if self.seen_from == math.inf:
            self.seen_from, elapsed = time, 0
        self.tally.add_frame(face, time, elapsed)
        self.seen_at = time
        found = self.lids.step(face, time) + self.expressions.step(face, time)
        self.smiles.record(face, moment, time)

        before, self.levels = self.levels, self.lowpass.step(moment.channels, elapsed).tolist()
        then, now = time - elapsed - DELAY_S, time - DELAY_S
        for gesture, strokes in zip(GESTURES, self.strokes, strict=True):
            found += strokes.step(gesture, before, self.levels, then, now)
        if self.strokes[-1].under_way(GESTURES[-1]):
            self.spoke_until = self.strokes[-1].end
        episodes.follow(self.episodes, before, self.levels, then, now)
        self._follow_smile(elapsed)
        return events + self._published(found + self._ended_episodes(now))

    def miss(self, time: float) -> list[Event]:
        """The face is not in this frame."""
        if not 0 <= time - self.seen_at < HOLD_S:
            return self.close()
        return self._published(self._ended_episodes(time - DELAY_S))

    def close(self) -> list[Event]:
        """End all that is open, where the face was last seen."""
        if self.seen_from == math.inf:
            return []
        found = self.lids.lose(math.inf) + self.expressions.lose(math.inf)
        for gesture, strokes in zip(GESTURES, self.strokes, strict=True):
            found += strokes.lose(gesture)
        for episode in self.episodes.values():
            episode.stop(self.seen_at, seen=False)
        events = self._published(found + self._ended_episodes(math.inf))
        self.lowpass, self.levels, self.smiles = Lowpass(), UNSEEN.copy(), Smiles()
        self.seen_from, self.lids.seen_at = math.inf, -math.inf
        self.smiled_until = self.spoke_until = -math.inf
        return events

    def summary(self) -> TrackSummary:
        return self.tally.summary(self.face, self.lids.watched_s, self.expressions.watched_s)

    def _follow_smile(self, elapsed: float) -> None:
        smiles = self.smiles
        if episode := self.episodes.get(SMILE):
            if not smiles.under_way:
                smiles.begin(episode.start, self.smiled_until, seen=episode.onset_seen)
            if (cheeks := self.levels[CHEEKS]) == cheeks and episode.end is None:
                smiles.au6_s = (smiles.au6_s or 0) + elapsed * (cheeks >= PRESENT_INTENSITY)

    def _ended_episodes(self, time: float) -> list[Found]:
        found = []
        for channel, episode in episodes.take_ended(self.episodes, time):
            if not episode.counts(channel):
                if channel == SMILE:
                    self.smiles.abandon()
                continue
            event = episode.describe()
            if channel >= len(ACTION_UNITS):
                found.append({"kind": CHANNELS[channel], **event})
                continue
            if ACTION_UNITS[channel].region == "lower":
                event["during_speech"] = self.spoke_until > episode.start
            found.append({"kind": "action_unit", "unit": CHANNELS[channel], **event})
            if channel == SMILE:
                found.append(self._smile(event))
        return found

    def _smile(self, episode: Found) -> Found:
        joined = self.smiles.au6_s
        self.smiled_until = episode["end"]
        return {
            "kind": "smile",
            **{name: value for name, value in episode.items() if name not in ("onset", "offset")},
            **self.smiles.finish(episode["end"]),
            "au6": None if joined is None else joined >= AU6_JOINS_S,
        }

    def _published(self, found: list[Found]) -> list[Event]:
        events = []
        for each in found:
            event = {"kind": each["kind"], "face": self.face, **each}
            for name in TIMES:
                if event.get(name) is not None:
                    event[name] = (
                        round(min(max(event[name], self.seen_from), self.seen_at), 3) + 0.0
                    )
            if event["kind"] == "smile":
                event["duration"] = round(event["end"] - event["start"], 3)
            self.tally.add_event(event)
            events.append(cast(Event, event))
        return events
