"""An ELAN file, with a tier for each face and each kind of event or action unit."""

import json
import mimetypes
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import quote

from mien.exports.pages import render
from mien.exports.recording import Recording
from mien.protocol.facs import facs_code


class Annotation(NamedTuple):
    number: int
    start_ms: int
    end_ms: int
    value: str


def write_elan(recording: Recording) -> Iterator[str]:
    file = PureWindowsPath(recording.name).name
    return render(
        "elan.xml",
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        media=quote(file, errors="replace"),
        media_type=mimetypes.guess_type(file)[0] or "video/*",
        provenance=json.dumps(recording.provenance),
        tiers=lambda: _tiers(recording),
    )


def _tiers(recording: Recording) -> Iterator[tuple[int, str, Iterator[Annotation]]]:
    """The file lists all times before all tiers, so this is gone through twice."""
    numbers = count(1)
    for track in recording.summary.tracks:
        kinds = [kind for kind in track["events"] if kind != "action_unit"]
        for name in kinds + [unit for unit, rate in track["action_units"].items() if rate]:
            yield track["id"], name, _annotations(recording.events(track["id"], name), numbers)


def _annotations(events: Iterator[dict[str, Any]], numbers: Iterator[int]) -> Iterator[Annotation]:
    end = 0
    for event in events:  # Within a tier, ELAN allows neither an overlap nor an empty span.
        start = max(round(1000 * event["start"]), end)
        end = max(round(1000 * event["end"]), start + 1)
        unit = facs_code(int(event["unit"][2:]), event["peak"]) if "unit" in event else None
        yield Annotation(
            next(numbers),
            start,
            end,
            unit or event.get("label") or event.get("side") or event["kind"],
        )
