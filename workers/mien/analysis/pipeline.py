"""The analysis of one frame. A still picture is the first frame of a stream."""

from typing import NamedTuple

from mien.analysis.acquire.find import LIKELY_SCORE, Sighting
from mien.analysis.acquire.track import Tracker, advance, look
from mien.analysis.arrays import Pixels, clamp
from mien.analysis.measurements import Measured, measure
from mien.analysis.report import bare_face, box_around, fill_in
from mien.analysis.steps import Steps
from mien.protocol.options import Options
from mien.protocol.results import Box, FrameResult

SPARE_FACES = 3
"""Examined beyond `max_faces`, because some sightings prove not to be faces."""
KEPT_FACE_CONFIDENCE = 0.05
NEW_FACE_ODDS, LEAST_ODDS, MOST_ODDS = 2, 5, 200
"""A picture has more places for a small face, so more false ones. A new face needs NEW_FACE_ODDS
for each face of its size that would fit, within bounds, and the most if the detector doubts it.
Under 1% of real faces fail the most."""
INCUMBENT_ADVANTAGE = 1.5
"""How many times the area a new face needs to displace a followed one past `max_faces`."""


class Observed(NamedTuple):
    sighting: Sighting
    measured: Measured | None
    box: Box

    @property
    def confidence(self) -> float:
        return float(self.measured.expression.is_face) if self.measured else self.sighting.score

    @property
    def area(self) -> float:
        return self.box["width"] * self.box["height"]


def observe(
    image: Pixels, time: float, options: Options, tracker: Tracker
) -> Steps[tuple[dict[int, Observed], Tracker]]:
    """The faces by id, largest first, and the next frame's tracker. `image` is upright RGB."""
    sightings, tracker = yield from look(image, time, tracker, options.max_faces + SPARE_FACES)
    measured = yield from measure(image, sightings, options)
    faces = [Observed(s, m, box_around(s, image)) for s, m in zip(sightings, measured, strict=True)]
    faces = [face for face in faces if _is_real(face, image.shape[0] * image.shape[1])]
    faces.sort(key=lambda face: -face.area * (INCUMBENT_ADVANTAGE if face.sighting.track else 1))
    faces = sorted(faces[: options.max_faces], key=lambda face: -face.area)
    ids, tracker = advance(tracker, time, [face.sighting for face in faces])
    return dict(zip(ids, faces, strict=True)), tracker


def _is_real(face: Observed, picture_area: int) -> bool:
    if face.sighting.track or not face.measured:
        return face.confidence >= KEPT_FACE_CONFIDENCE
    places = picture_area / face.sighting.region.side**2
    least = LEAST_ODDS if face.sighting.score >= LIKELY_SCORE else MOST_ODDS
    odds = clamp(NEW_FACE_ODDS * places, least, MOST_ODDS)
    return face.confidence >= odds / (1 + odds)


def analyse(
    image: Pixels, index: int, time: float, options: Options, tracker: Tracker
) -> Steps[tuple[FrameResult, Tracker]]:
    """The frame result, and the next frame's tracker."""
    observed, tracker = yield from observe(image, time, options, tracker)
    # A baseline is one person's: that of the face followed longest, which at first is the largest.
    subject = min((track.id for track in tracker.tracks), default=None)
    height, width = image.shape[:2]
    result: FrameResult = {
        "type": "frame",
        "index": index,
        "time": time,
        "width": width,
        "height": height,
        "faces": [],
        "events": [],
    }
    for face_id, each in observed.items():
        face = bare_face(face_id, each.confidence, each.box, options)
        if each.measured:
            fill_in(
                face,
                image,
                each.measured,
                options,
                options.baseline if face_id == subject else None,
            )
        result["faces"].append(face)
    return result, tracker
