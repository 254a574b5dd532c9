"""All that a stream remembers between frames, and its form as a snapshot."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from mien.analysis.acquire.cuts import Scene
from mien.analysis.acquire.track import Tracker
from mien.analysis.measure.steady import Steady
from mien.analysis.timeline.timeline import Timeline
from mien.protocol.events import Event, TrackSummary


class Person(Struct, array_like=True):
    timeline: Timeline
    steady: Steady | None = None
    """Only while the face is in every frame."""
    recent: dict[str, list[list[float]]] = {}
    """What each recognizer of clips has lately seen of it."""


class Memory(Struct, array_like=True):
    tracker: Tracker = field(default_factory=Tracker)
    scene: Scene = field(default_factory=Scene)
    people: dict[int, Person] = {}

    def release(self, *, everyone: bool = False) -> tuple[list[Event], list[TrackSummary]]:
        """The last events and the summaries of those whom the tracker has given up."""
        followed = set() if everyone else {track.id for track in self.tracker.tracks}
        gone = [self.people.pop(face).timeline for face in sorted(self.people.keys() - followed)]
        events = [event for timeline in gone for event in timeline.close()]
        return events, [timeline.summary() for timeline in gone]


def _pack(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack(_: type, packed: Any) -> np.ndarray:
    kind, shape, data = packed
    return np.frombuffer(data, kind).reshape(shape).copy()


save = msgspec.msgpack.Encoder(enc_hook=_pack).encode


def load(snapshot: bytes, kind: type[Any]) -> Any:
    return msgspec.msgpack.decode(snapshot, type=kind, dec_hook=_unpack)
