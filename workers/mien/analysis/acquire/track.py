"""Following faces from frame to frame, by position and motion alone.

`look` finds the faces in a frame, mostly from where their landmarks last were. `advance` gives
ids to those that the caller accepts, and the state for the next frame.
"""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from mien.analysis.acquire import cuts, detect, mesh, motion
from mien.analysis.acquire.detect import Detection
from mien.analysis.acquire.find import LIKELY_SCORE, Sighting, distinct, find, search
from mien.analysis.acquire.regions import Region
from mien.analysis.arrays import Pixels
from mien.analysis.steps import Steps

SEARCH_EVERY_S = 0.45
"""Under the half second within which a new face must be noticed."""
SWEEP_EVERY = 5
"""Searches. Between two of the whole picture, only what has changed is searched."""
SEARCH_EVERY_FRAMES = 30
"""For streams whose clock barely moves."""
WATCH_S = 0.5
"""How long the place of a lost face is checked in every frame."""
REMEMBER_S = 2.5
"""How long a lost face can come back under its id."""
COAST_S = 1.0
"""How long a lost face is assumed to keep moving."""
VELOCITY_MEMORY_S = 0.2

# A returning face must be this near to its track (in sides), and this alike in size.
RETURN_DISTANCE = 1.25
RETURN_GROWTH = 1.6
CLEARLY_NEARER = 0.5
"""With rivals, a match must be nearer than each of them by this many sides."""
PASSING_DISTANCE = 1.6
"""In sides."""


class Track(Struct, frozen=True, array_like=True):
    id: int
    region: Region
    seen_at: float
    fitted: bool
    """Whether the mesh fitted when it was last seen."""
    visible: bool = True
    velocity: tuple[float, float] = (0, 0)
    """Pixels a second."""
    thumbnail: np.ndarray | None = None
    """Of the face when last seen, if all of it showed."""
    change: float = cuts.FACE_CHANGE
    """Between its recent thumbnails, in the half that changed most. 1 if it has been hidden."""

    def expected(self, time: float) -> Region:
        elapsed = min(max(time - self.seen_at, 0), COAST_S)
        across, down = (speed * elapsed for speed in self.velocity)
        return self.region._replace(x=self.region.x + across, y=self.region.y + down)

    def miss(self, region: Region, time: float) -> float:
        """How far `region` is from where the face would be, had it either moved on or stopped."""
        return min(self.expected(time).distance(region), self.region.distance(region))


class Tracker(Struct, frozen=True, array_like=True):
    """All that is remembered between frames."""

    tracks: tuple[Track, ...] = ()
    next_id: int = 1
    size: tuple[int, int] = (0, 0)
    """The last frame's width and height."""
    searched_at: float = 0
    unsearched_frames: int = 0
    backdrop: np.ndarray | None = None
    """The picture at the last search, coarsely."""
    partial_searches: int = 0


def look(
    image: Pixels, time: float, tracker: Tracker, limit: int
) -> Steps[tuple[list[Sighting], Tracker]]:
    """The followed faces, and up to `limit` others."""
    size = (image.shape[1], image.shape[0])
    resized = size != tracker.size
    tracks = [_rescaled(t, tracker.size, size) if resized else t for t in tracker.tracks]
    tracks = [t for t in tracks if t.visible or abs(time - t.seen_at) <= REMEMBER_S]

    leads = [track for track in tracks if track.visible and track.fitted]
    meshes = yield from mesh.fit(image, [track.region for track in leads])
    fits = [(track, fit) for track, fit in zip(leads, meshes, strict=True) if fit]
    # When two tracks land on one face, the one that was heading there keeps it.
    fits.sort(key=lambda pair: pair[0].expected(time).distance(pair[1].region))
    fits = [fits[at] for at in distinct(fit.region for _, fit in fits)]
    followed = [Sighting(fit.region, fit.points, fit.score, track.id) for track, fit in fits]

    known = [sighting.region for sighting in followed]
    hints = [
        Detection(track.region, score=LIKELY_SCORE * track.visible)
        for track in _unclaimed(tracks, followed)
        if track.visible or abs(time - track.seen_at) <= WATCH_S
    ]
    tracker = replace(
        tracker, tracks=tuple(tracks), size=size, unsearched_frames=tracker.unsearched_frames + 1
    )
    lost = len(followed) < len(leads)
    if (
        resized
        or lost
        or abs(time - tracker.searched_at) >= SEARCH_EVERY_S
        or tracker.unsearched_frames >= SEARCH_EVERY_FRAMES
    ):
        backdrop, areas = motion.backdrop(image), None
        if (
            tracker.backdrop is not None
            and not (resized or lost)
            and tracker.partial_searches < SWEEP_EVERY
        ):
            areas = motion.changed_areas(tracker.backdrop, backdrop, known, size)
        others = yield from search(image, hints, known, limit, areas, first=resized)
        partial = 0 if areas is None else tracker.partial_searches + 1
        return followed + others, replace(
            tracker,
            searched_at=time,
            unsearched_frames=0,
            backdrop=backdrop,
            partial_searches=partial,
        )
    if not followed and _stirred(image, tracker):
        hints += yield from detect.glance(image)
    return followed + (yield from find(image, hints, known, limit)), tracker


def advance(
    tracker: Tracker, time: float, sightings: list[Sighting], thumbnails: list[np.ndarray | None]
) -> tuple[list[int], Tracker]:
    """Each sighting's id, and the next state. In doubt a face gets a new id, never another's."""
    before = {track.id: track for track in tracker.tracks}
    lost = _unclaimed(list(tracker.tracks), sightings)
    strangers = [sighting.region for sighting in sightings if sighting.track is None]
    tracks, next_id = [], tracker.next_id
    for sighting, thumbnail in zip(sightings, thumbnails, strict=True):
        known = before.get(sighting.track or 0) or _returning(
            sighting.region, strangers, lost, time
        )
        elapsed_s = abs(time - known.seen_at) if known else 0
        change = _change(known, thumbnail, elapsed_s)
        if (
            known
            and change
            and cuts.is_another(change[0], known.change, elapsed_s)
            and not _passed(known, tracker.tracks)
        ):
            lost, known = [track for track in lost if track is not known], None
        fitted = sighting.points is not None
        track = Track(next_id, sighting.region, time, fitted, thumbnail=thumbnail)
        if known:
            fading = known.change * math.exp(-elapsed_s / cuts.CHANGE_MEMORY_S)
            track = replace(
                track,
                id=known.id,
                velocity=_velocity(known, sighting.region, time),
                change=max(change[1], fading) if change else 1,
            )
        else:
            next_id += 1
        tracks.append(track)
    ids = [track.id for track in tracks]
    tracks += [replace(track, visible=False) for track in lost if track.id not in ids]
    return ids, replace(tracker, tracks=tuple(tracks), next_id=next_id)


def _passed(track: Track, tracks: tuple[Track, ...]) -> bool:
    """Whether another head is so near that it may cover this face, and so change it."""
    others = (each for each in tracks if each.visible and each is not track)
    return any(each.region.distance(track.region) < PASSING_DISTANCE for each in others)


def _stirred(image: Pixels, tracker: Tracker) -> bool:
    """Whether a face may have come since the last search."""
    if tracker.tracks or tracker.backdrop is None:
        return True
    return motion.changed_areas(tracker.backdrop, motion.backdrop(image), [], tracker.size) != []


def _change(
    track: Track | None, thumbnail: np.ndarray | None, elapsed_s: float
) -> tuple[float, float] | None:
    if track is None or track.thumbnail is None or thumbnail is None or not track.visible:
        return None
    soon = elapsed_s <= cuts.FACE_STEP_S
    return cuts.face_change(track.thumbnail, thumbnail) if soon else None


def _unclaimed(tracks: list[Track], sightings: list[Sighting]) -> list[Track]:
    claimed = {sighting.track for sighting in sightings}
    return [track for track in tracks if track.id not in claimed]


def _returning(
    region: Region, strangers: list[Region], lost: list[Track], time: float
) -> Track | None:
    alike = [track for track in lost if track.region.growth(region) < RETURN_GROWTH]
    # A track seen later wins a tie: an older one at the same place was given up in its favour.
    best = min(alike, key=lambda t: t.miss(region, time) + abs(time - t.seen_at), default=None)
    if best is None or (miss := best.miss(region, time)) > RETURN_DISTANCE:
        return None
    rivals = [t.miss(region, time) + abs(best.seen_at - t.seen_at) for t in alike if t is not best]
    rivals += [best.miss(other, time) for other in strangers if other is not region]
    return best if all(rival > miss + CLEARLY_NEARER for rival in rivals) else None


def _velocity(track: Track, region: Region, time: float) -> tuple[float, float]:
    elapsed = max(time - track.seen_at, 0)
    across, down = (VELOCITY_MEMORY_S * speed for speed in track.velocity)
    span = VELOCITY_MEMORY_S + elapsed
    return (across + region.x - track.region.x) / span, (down + region.y - track.region.y) / span


def _rescaled(track: Track, before: tuple[int, int], after: tuple[int, int]) -> Track:
    across, down = after[0] / before[0], after[1] / before[1]
    x, y, side, angle = track.region
    region = Region(x * across, y * down, side * (across * down) ** 0.5, angle)
    return replace(track, region=region, velocity=(0, 0))
