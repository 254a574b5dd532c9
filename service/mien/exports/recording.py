"""What an export reads: one file's frames and events, without holding them all."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mien.protocol.outline import OUTLINE, OUTLINE_TYPE
from mien.protocol.results import Provenance
from mien.protocol.stream import Summary


class Frame(NamedTuple):
    text: str | bytes
    """A frame result or an error, as JSON."""
    time: float
    outlines: bytes

    def points(self) -> np.ndarray:
        """(faces, OUTLINE, 3) in pixels."""
        return np.frombuffer(self.outlines, OUTLINE_TYPE).reshape(-1, len(OUTLINE), 3).astype(float)


class Recording:
    with_outlines = False
    """Whether `jsonl` gives each face its 68 points."""

    def __init__(
        self,
        name: str,
        provenance: Provenance,
        summary: Summary,
        duration: float = 0,
        warnings: Sequence[str] = (),
        *,
        emotion: bool = True,
    ) -> None:
        """Without `emotion`, what was stored of it before it was turned off stays unseen."""
        self.name, self.provenance, self.summary = name, provenance, summary
        self.duration, self.warnings, self.emotion = duration, warnings, emotion
        for track in () if emotion else summary.tracks:
            track["expressions"] = None
            track["events"].pop("expression", None)

    def frames(self) -> Iterator[Frame]:
        for frame in self._frames():
            yield frame if self.emotion else frame._replace(text=_without_emotion(frame.text))

    def results(self) -> Iterator[tuple[dict[str, Any], Frame]]:
        return ((msgspec.json.decode(frame.text), frame) for frame in self.frames())

    def events(self, face: int | None = None, name: str | None = None) -> Iterator[dict[str, Any]]:
        """By their start. `name` is a kind or, for action units, a unit."""
        events = map(msgspec.json.decode, self._events(face, name))
        return (event for event in events if self.emotion or event["kind"] != "expression")

    def _frames(self) -> Iterator[Frame]:
        raise NotImplementedError

    def _events(self, face: int | None, name: str | None) -> Iterator[str]:
        return iter(())


def _without_emotion(text: str | bytes) -> bytes:
    result = msgspec.json.decode(text)
    for face in result.get("faces", ()):
        face["emotion"], quality = None, face["quality"]
        quality["level"] = "pose" if quality["level"] == "emotion" else quality["level"]
        quality["issues"] = list(dict.fromkeys([*quality["issues"], "emotion_disabled"]))
    if "events" in result:
        result["events"] = [event for event in result["events"] if event["kind"] != "expression"]
    return msgspec.json.encode(result)
