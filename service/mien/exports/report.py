"""The report: one page that needs no other file."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mien.exports.charts import ANGLES, Chart
from mien.exports.pages import render
from mien.exports.recording import Recording
from mien.protocol.facs import ACTION_UNITS, EMOTIONS

MAX_CHARTED = 20
MAX_LISTED_EVENTS = 1000
"""For each face, so that a browser can still open the page."""
STRONG_CORRELATION = 0.5


def write_report(recording: Recording) -> Iterator[str]:
    longest = sorted(recording.summary.tracks, key=lambda track: -track["frames"])[:MAX_CHARTED]
    charts = {track["id"]: Chart(track) for track in sorted(longest, key=lambda track: track["id"])}
    for result, frame in recording.results():
        for face in result.get("faces", ()):
            if face["id"] in charts:
                charts[face["id"]].add(face, frame.time)
    options = {name: value for name, value in recording.provenance["options"].items() if value}
    yield from render(
        "report.html",
        recording=recording,
        charts=charts,
        units=ACTION_UNITS,
        emotions=EMOTIONS,
        angles=ANGLES,
        options=json.dumps(options, ensure_ascii=False),
        listed=lambda face: islice(recording.events(face), MAX_LISTED_EVENTS),
        most_listed=MAX_LISTED_EVENTS,
        details=details,
    )


def details(event: dict[str, Any]) -> str:
    kind, parts = event["kind"], []
    if kind == "smile":
        if event["amplitude"] is not None:
            parts.append(f"{event['amplitude']:.1f} mm at up to {event['onset_speed']:.0f} mm/s")
            parts.append(f"asymmetry {event['asymmetry']:+.2f}")
        parts += {True: ["with AU6"], False: ["without AU6"], None: []}[event["au6"]]
        pairs = (event["correlations"] or {}).items()
        strong = [
            f"{n} {r:+.2f}" for n, r in pairs if n in ANGLES and abs(r or 0) >= STRONG_CORRELATION
        ]
        parts += [f"moves with {', '.join(strong)}"] * bool(strong)
    elif "apex" in event:
        parts.append(f"peak {event['peak']:.1f}")
    elif "amplitude" in event:
        unit = " mm" if kind == "speaking" else "°"
        parts.append(f"{event['count']} strokes of up to {event['amplitude']:g}{unit}")
    elif kind == "flutter":
        parts.append(f"{event['count']} closures")
    elif kind == "wink":
        parts.append(f"{event['side']} eye")
    parts += ["during speech"] * event.get("during_speech", False)
    return " · ".join(parts + ["partly unseen"] * (not event["complete"]))
