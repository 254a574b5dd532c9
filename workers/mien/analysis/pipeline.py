"""The analysis of one frame. A still picture is the first frame of a stream."""

from collections.abc import Mapping
from typing import NamedTuple

from mien.analysis.acquire.cuts import face_thumbnail
from mien.analysis.acquire.find import LIKELY_SCORE, Sighting
from mien.analysis.acquire.track import Tracker, advance, look
from mien.analysis.arrays import Floats, Pixels, clamp
from mien.analysis.measure.steady import Steady
from mien.analysis.measurements import Measured, measure
from mien.analysis.memory import Memory, Person
from mien.analysis.recognize.trained.examples import example_of
from mien.analysis.recognize.trained.model import Trained
from mien.analysis.report import bare_face, box_around, fill_in
from mien.analysis.steps import Steps
from mien.analysis.timeline.moments import read_moment
from mien.analysis.timeline.tally import Tally
from mien.analysis.timeline.timeline import Timeline
from mien.protocol.events import TrackSummary
from mien.protocol.options import Options
from mien.protocol.results import Box, Face, FrameResult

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
    faces = [
        Observed(s, m, box_around(s.points, s.region, image))
        for s, m in zip(sightings, measured, strict=True)
    ]
    faces = [face for face in faces if _is_real(face, image.shape[0] * image.shape[1])]
    faces.sort(key=lambda face: -face.area * (INCUMBENT_ADVANTAGE if face.sighting.track else 1))
    faces = sorted(faces[: options.max_faces], key=lambda face: -face.area)
    thumbnails = [face_thumbnail(m.crop) if m and m.seen.whole else None for _, m, _ in faces]
    ids, tracker = advance(tracker, time, [face.sighting for face in faces], thumbnails)
    return dict(zip(ids, faces, strict=True)), tracker


def _is_real(face: Observed, picture_area: int) -> bool:
    if face.sighting.track or not face.measured:
        return face.confidence >= KEPT_FACE_CONFIDENCE
    places = picture_area / face.sighting.region.side**2
    least = LEAST_ODDS if face.sighting.score >= LIKELY_SCORE else MOST_ODDS
    odds = clamp(NEW_FACE_ODDS * places, least, MOST_ODDS)
    return face.confidence >= odds / (1 + odds)


class Request(NamedTuple):
    options: Options = Options()
    emotion: bool = True
    """False if the operator has turned it off."""
    recognizers: Mapping[str, Trained] = {}


class Analysis(NamedTuple):
    result: FrameResult
    points: list[Floats | None]
    """Each face's landmarks."""
    ended: list[TrackSummary]


def analyse(
    image: Pixels, index: int, time: float, request: Request, memory: Memory
) -> Steps[Analysis]:
    """Analyse a frame, and bring `memory` up to it."""
    height, width = image.shape[:2]
    before = memory.tracker
    if memory.scene.cuts_to(image):
        before = Tracker(next_id=before.next_id)
    observed, memory.tracker = yield from observe(image, time, request.options, before)
    events, ended = memory.release()
    for face_id, person in memory.people.items():
        if face_id not in observed:
            person.steady = None
            events += person.timeline.miss(time)
    # A baseline is one person's: that of the face followed longest, which at first is the largest.
    subject = min((track.id for track in memory.tracker.tracks), default=None)
    faces, mirrored = [], request.options.mirrored
    for face_id, each in observed.items():
        if face_id not in memory.people:
            memory.people[face_id] = Person(Timeline(face_id, Tally(time, time)))
        person = memory.people[face_id]
        face = _describe(image, time, each, person, request, is_subject=face_id == subject)
        moment = read_moment(face, each.measured, mirrored=mirrored) if each.measured else None
        events += person.timeline.step(face, moment, time)
        faces.append(face)
    faces.sort(key=lambda face: -face["box"]["width"] * face["box"]["height"])
    result: FrameResult = {
        "type": "frame",
        "index": index,
        "time": time,
        "width": width,
        "height": height,
        "faces": faces,
        "events": events,
    }
    shown = [memory.people[face["id"]].steady for face in faces]
    return Analysis(result, [each.points if each else None for each in shown], ended)


def _describe(
    image: Pixels,
    time: float,
    seen: Observed,
    person: Person,
    request: Request,
    *,
    is_subject: bool,
) -> Face:
    measured, options, box = seen.measured, request.options, seen.box
    if measured is None:
        person.steady = None
        return bare_face(person.timeline.face, seen.confidence, box, options)
    if person.steady and time != person.steady.time:
        person.steady.follow(measured.points, measured.pose, measured.side_px, time)
        box = box_around(person.steady.points, seen.sighting.region, image)
    else:
        person.steady = Steady(measured.points, list(measured.pose), time)
    if not request.emotion:
        issues = [*measured.seen.issues, "emotion_disabled"]
        measured = measured._replace(seen=measured.seen._replace(emotion=False, issues=issues))
    face = bare_face(person.timeline.face, seen.confidence, box, options)
    baseline = options.baseline if is_subject else None
    fill_in(face, image, measured, person.steady, options, baseline)
    if request.recognizers and measured.seen.regions:
        with_furrows = any(each.reads_furrows for each in request.recognizers.values())
        example = example_of(measured, image if with_furrows else None, mirrored=options.mirrored)
        face["recognized"] = {
            name: each.apply(example, baseline, person.recent.setdefault(name, []), time)
            for name, each in request.recognizers.items()
        }
    return face
