"""A few lines on the terminal for each file."""

from collections.abc import Iterator

from mien.client import FrameResult, Job
from mien.exports.pages import clock
from mien.protocol.events import TrackSummary

MAX_FACES = 6
MAX_UNITS = 5


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number > 1)}"


def of_picture(result: FrameResult) -> Iterator[str]:
    yield _count(len(result["faces"]), "face")
    for face in result["faces"][:MAX_FACES]:
        parts = [face["facs"] or "no action unit"] * (face["facs"] is not None)
        if emotion := face["emotion"]:
            parts.append(f"looks: {emotion['label']} {emotion['scores'][emotion['label']]:.0%}")
        if pose := face["pose"]:
            parts.append(
                f"yaw {pose['yaw']:+.0f} pitch {pose['pitch']:+.0f} roll {pose['roll']:+.0f}"
            )
        parts += [
            f"recognized: {each['label']}" for each in face.get("recognized", {}).values() if each
        ]
        issues = [
            issue.replace("_", " ")
            for issue in face["quality"]["issues"]
            if issue != "emotion_disabled"
        ]
        yield f"  face {face['id']}: {', '.join(parts + issues)}"


def of_video(job: Job) -> Iterator[str]:
    tracks = job.summary.tracks if job.summary else []
    yield f"{clock(job.duration or 0)}, {job.frames} frames, {_count(len(tracks), 'face')}"
    longest = sorted(tracks, key=lambda track: -track["frames"])[:MAX_FACES]
    for track in sorted(longest, key=lambda track: track["id"]):
        yield from _of_track(track)
    yield from (f"  warning: {warning}" for warning in job.warnings)


def _of_track(track: TrackSummary) -> Iterator[str]:
    upper, lower = f"{track['measurable_upper']:.0%}", f"{track['measurable_lower']:.0%}"
    halves = f" (upper face {upper}, lower {lower})" * (upper != lower)
    yield (
        f"  face {track['id']}: {clock(track['start'])} to {clock(track['end'])}, "
        f"{track['measurable']:.0%} measurable{halves}"
    )
    events = [
        f"{kind.replace('_', ' ')} {count}"
        for kind, count in track["events"].items()
        if kind not in ("action_unit", "expression")
    ]
    units = {str(name): rate["share"] for name, rate in track["action_units"].items() if rate}
    looks = {str(name): rate["share"] for name, rate in (track["expressions"] or {}).items()}
    lines = {"events": events}
    for title, shares in (("units", units), ("looks", looks)):
        lines[title] = [
            f"{name} {shares[name]:.0%}"
            for name in sorted(shares, key=lambda n: -shares[n])[:MAX_UNITS]
        ]
    yield from (f"    {title + ':':8}{', '.join(parts)}" for title, parts in lines.items() if parts)
