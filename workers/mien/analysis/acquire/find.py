"""From places that may hold a face to faces with their meshes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from mien.analysis.acquire import detect, mesh
from mien.analysis.acquire.detect import Detection
from mien.analysis.acquire.motion import Area
from mien.analysis.acquire.regions import Region
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.steps import Steps

# A face that the mesh cannot fit (mostly a full profile) is reported only on strong detections.
UNFITTED_PROPOSE_SCORE = 0.6
UNFITTED_CONFIRM_SCORE = 0.72
LIKELY_SCORE = 0.6
"""98% of real faces reach it, and few false ones."""
MESH_RISE, MESH_GROWTH = 0.044, 1.05
"""From the detector's square to the mesh's: the medians over 1,000 training faces."""
SURE_SCORE = 0.85
"""Such a proposal goes straight to the mesh, without a closer look."""
SMALL_FACE_SIZES = 3
"""A face is small below this many times the smallest size."""


class Sighting(NamedTuple):
    region: Region
    points: Floats | None
    """(478, 3) in picture pixels, or None where the mesh does not fit."""
    score: float
    """The detector's for a new face, and the mesh's for a followed one."""
    track: int | None = None
    """The track whose landmarks led here, if any."""


def search(
    image: Pixels,
    hints: list[Detection],
    known: list[Region],
    limit: int,
    areas: list[Area] | None = None,
    *,
    first: bool,
) -> Steps[list[Sighting]]:
    """New faces in these areas or else anywhere in the picture, and at the hinted places.

    The far detector runs only if there seems to be no face. The costly fine scan runs when a new
    face is small, since more may be smaller still, and when a still picture or a stream's `first`
    frame still seems to have none.
    """
    proposals = yield from (
        detect.scan(image) if areas is None else detect.scan_within(image, areas)
    )
    if not known and areas != [] and not any(each.score >= SURE_SCORE for each in proposals):
        proposals = yield from detect.add_far(image, proposals)
    found = yield from find(image, hints + proposals, known, limit)
    small_px = SMALL_FACE_SIZES * detect.smallest_face_px(image)
    likely = [sighting for sighting in found if sighting.score >= LIKELY_SCORE]
    crowd = any(sighting.region.side < small_px for sighting in likely)
    if len(found) < limit and (crowd or (first and not likely)):
        known = known + [sighting.region for sighting in found]
        found += yield from find(image, (yield from detect.scan_finely(image)), known, limit)
    return found


def find(
    image: Pixels, proposals: list[Detection], known: list[Region], limit: int
) -> Steps[list[Sighting]]:
    """At least the `limit` largest faces among the proposals, other than those already known."""
    if not proposals:
        return []
    sure = [p for p in _unexplained(proposals, known) if p.score >= SURE_SCORE]
    sure = sorted(
        (sure[at] for at in distinct(p.region for p in sure)), key=lambda p: -p.region.side
    )
    meshes = yield from mesh.fit(
        image, [_mesh_place(p.region) for p in sure[:limit]], mesh.DETECTED
    )
    found = [Sighting(m.region, m.points, p.score) for p, m in zip(sure, meshes, strict=False) if m]
    found = [found[at] for at in distinct((sighting.region for sighting in found), known)]
    known = known + [sighting.region for sighting in found]
    doubtful = [p for p in _unexplained(proposals, known) if p not in sure[limit:]]
    return found + (yield from _confirmed(image, doubtful, known, limit))


def _unexplained(proposals: list[Detection], known: list[Region]) -> list[Detection]:
    """Without those that are a known face, or a doubtful part of one, such as its mouth."""

    def explains(face: Region, proposal: Detection) -> bool:
        x, y, side, _ = proposal.region
        inside = side < face.side and math.hypot(x - face.x, y - face.y) < face.side / 2
        return face.overlaps(proposal.region) or (inside and proposal.score < LIKELY_SCORE)

    return [p for p in proposals if not any(explains(face, p) for face in known)]


def _confirmed(
    image: Pixels, proposals: list[Detection], known: list[Region], limit: int
) -> Steps[list[Sighting]]:
    close_ups = yield from detect.confirm(image, [proposal.region for proposal in proposals])
    pairs = [(p, c) for p, c in zip(proposals, close_ups, strict=True) if c]
    pairs.sort(key=lambda pair: -pair[1].score)
    pairs = [pairs[at] for at in distinct((c.region for _, c in pairs), known)]
    pairs = sorted(pairs, key=lambda pair: -pair[1].region.side)[:limit]
    meshes = yield from mesh.fit(
        image, [_mesh_place(close_up.region) for _, close_up in pairs], mesh.DETECTED
    )
    found = []
    for (proposal, close_up), fitted in zip(pairs, meshes, strict=True):
        if fitted:
            found.append(Sighting(fitted.region, fitted.points, close_up.score))
        elif proposal.score >= UNFITTED_PROPOSE_SCORE and close_up.score >= UNFITTED_CONFIRM_SCORE:
            found.append(Sighting(close_up.region, None, close_up.score))
    found.sort(key=lambda sighting: (sighting.points is None, -sighting.score))
    return [found[at] for at in distinct((sighting.region for sighting in found), known)]


def _mesh_place(detected: Region) -> Region:
    x, y, side, angle = detected
    rise = MESH_RISE * side
    return Region(x + rise * math.sin(angle), y - rise * math.cos(angle), side * MESH_GROWTH, angle)


def distinct(regions: Iterable[Region], known: Iterable[Region] = ()) -> list[int]:
    """The positions of the regions that repeat neither a known face nor an earlier region."""
    taken, kept = list(known), []
    for at, region in enumerate(regions):
        if not any(map(region.overlaps, taken)):
            taken.append(region)
            kept.append(at)
    return kept
