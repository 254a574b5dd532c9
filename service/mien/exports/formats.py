"""The formats by name."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from mien.exports.elan import write_elan
from mien.exports.openface import write_openface
from mien.exports.recording import Recording
from mien.exports.report import write_report
from mien.exports.tables import write_events, write_frames
from mien.protocol.jobs import Format
from mien.protocol.outline import FACE_68

PIECE_CHARACTERS = 2**17


class Kind(NamedTuple):
    write: Callable[[Recording], Iterator[str]]
    media_type: str
    suffix: str


def write_lines(recording: Recording) -> Iterator[str]:
    for at, frame in enumerate(recording.frames()):
        text = frame.text
        if not at or recording.with_outlines:
            result = msgspec.json.decode(text)
            for face, points in zip(result.get("faces", ()), frame.points(), strict=True):
                if recording.with_outlines:
                    flat = points[: len(FACE_68), :2].round(1).tolist()
                    face["outline"] = flat if face["pose"] else None
            text = msgspec.json.encode(
                result if at else result | {"provenance": recording.provenance}
            )
        yield f"{text if isinstance(text, str) else text.decode()}\n"


FORMATS: dict[Format, Kind] = {
    "jsonl": Kind(write_lines, "application/x-ndjson", ".jsonl"),
    "csv": Kind(write_frames, "text/csv", ".csv"),
    "events": Kind(write_events, "text/csv", ".events.csv"),
    "openface": Kind(write_openface, "text/csv", ".openface.csv"),
    "eaf": Kind(write_elan, "application/xml", ".eaf"),
    "html": Kind(write_report, "text/html", ".html"),
}


def export(recording: Recording, kind: Format) -> Iterator[bytes]:
    held, size = [], 0
    for text in FORMATS[kind].write(recording):
        held.append(text)
        size += len(text)
        if size >= PIECE_CHARACTERS:
            yield "".join(held).encode(errors="replace")
            held, size = [], 0
    yield "".join(held).encode(errors="replace")
