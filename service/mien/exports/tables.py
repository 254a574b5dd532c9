"""The tidy tables: a row for each frame and face, and a row for each event."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, get_args, get_type_hints

from typing_extensions import is_typeddict

from mien.exports.recording import Recording
from mien.protocol.events import Correlations
from mien.protocol.facs import ACTION_UNITS, EMOTIONS
from mien.protocol.features import Features

Path = tuple[str, ...]
"""The keys that lead to a value."""

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
LANDMARKS = 478
FRAME_COLUMNS = ["file", "frame", "time", "width", "height", "status"]
EVENT_FIELDS = (
    *("face", "kind", "unit", "label", "side", "start", "end", "duration", "complete"),
    *("onset", "apex", "offset", "peak", "count", "amplitude", "onset_speed", "asymmetry"),
    *("au6", "during_speech"),
)
EYE = ("openness", "iris_x", "iris_y")


def as_text(text: str) -> str:
    """A spreadsheet would run what starts like a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def from_text(cell: str) -> str:
    return cell[1:] if as_text(cell[1:]) == cell else cell


class FaceColumns:
    def __init__(self, options: Mapping[str, Any], as_text: Callable[[str], str] = as_text) -> None:
        self._as_text = as_text
        include, sides = options.get("include", ()), ("left", "right")
        # Each group is one object's fields, so a null object costs one look.
        groups: list[tuple[Path, dict[str, str]]] = [
            ((), {"id": "face", "confidence": "confidence"}),
            (("box",), {name: f"box_{name}" for name in ("x", "y", "width", "height")}),
            (("quality",), {name: name for name in ("level", "view", "issues")}),
            (("pose",), {n: n for n in ("yaw", "pitch", "roll")} | {n: f"head_{n}" for n in "xyz"}),
            ((), {"facs": "facs"}),
        ]
        for unit in ACTION_UNITS:
            fields = ("present", "probability", *sides[: 2 * unit.sided])
            names = {"intensity": unit.key} | {field: f"{unit.key}_{field}" for field in fields}
            groups.append((("action_units", unit.key), names))
        groups += [
            (("emotion",), {"label": "emotion", "valence": "valence", "arousal": "arousal"}),
            (("emotion", "scores"), {name: name for name in EMOTIONS}),
            *((("eyes", side), {name: f"{side}_{name}" for name in EYE}) for side in sides),
            (("eyes", "gaze"), {"yaw": "gaze_yaw", "pitch": "gaze_pitch"}),
        ]
        groups += [((), {"baseline": "baseline"})] * bool(options.get("baseline"))
        groups += _nested(Features, ("features",)) if "features" in include else []
        self._groups = [(path, list(names)) for path, names in groups]
        self._recognizers: list[str] = list(options.get("recognizers", ()))
        self._landmarks = LANDMARKS * ("landmarks" in include)
        self.names = [name for _, names in groups for name in names.values()]
        self.names += [f"{r}_{n}" for r in self._recognizers for n in ("label", "score", "x", "y")]
        self.names += [f"{axis}_{at}" for at in range(self._landmarks) for axis in "xyz"]
        self._issues = self.names.index("issues")

    def values(self, face: Mapping[str, Any]) -> list[Any]:
        row: list[Any] = []
        for path, fields in self._groups:
            part: Any = face
            for key in path:
                part = part and part[key]
            row += map(part.__getitem__, fields) if part else [None] * len(fields)
        row[self._issues] = " ".join(row[self._issues])
        for name in self._recognizers:
            found = face["recognized"][name] or {"label": None, "scores": {}}
            label = found["label"]
            row += [
                label and self._as_text(label),
                found["scores"].get(label),
                *found.get("position", (None, None)),
            ]
        if self._landmarks:
            row += (n for point in face["landmarks"] or [(None,) * 3] * LANDMARKS for n in point)
        return row


def _nested(kind: Any, path: Path) -> list[tuple[Path, dict[str, str]]]:
    own, below = {}, []
    for name, hint in get_type_hints(kind).items():
        if inner := next(filter(is_typeddict, (hint, *get_args(hint))), None):
            below += _nested(inner, (*path, name))
        else:
            own[name] = "_".join((*path[1:], name))
    return [(path, own), *below]


def frame_rows(
    name: str, columns: FaceColumns, result: Mapping[str, Any], time: float | None
) -> list[list[Any]]:
    faces = result.get("faces")
    status = (
        "ok" if faces else "no_face" if faces is not None else result.get("code", result["type"])
    )
    start = [name, result["index"], time, result.get("width"), result.get("height"), status]
    return [start + columns.values(face) for face in faces or ()] or [
        start + [None] * len(columns.names)
    ]


def write_frames(recording: Recording) -> Iterator[str]:
    columns, name = FaceColumns(recording.provenance["options"]), as_text(recording.name)
    rows = (
        row
        for result, frame in recording.results()
        for row in frame_rows(name, columns, result, frame.time)
    )
    return _table(recording, FRAME_COLUMNS + columns.names, rows)


def write_events(recording: Recording) -> Iterator[str]:
    partners, name = list(get_type_hints(Correlations)), as_text(recording.name)

    def row(event: dict[str, Any]) -> list[Any]:
        event["duration"] = round(event["end"] - event["start"], 3)
        return [
            name,
            *map(event.get, EVENT_FIELDS),
            *map((event.get("correlations") or {}).get, partners),
        ]

    heading = ["file", *EVENT_FIELDS, *(f"r_{partner}" for partner in partners)]
    return _table(recording, heading, map(row, recording.events()))


def _table(recording: Recording, heading: list[str], rows: Iterable[list[Any]]) -> Iterator[str]:
    line, made_by = io.StringIO(), json.dumps(recording.provenance)
    writer = csv.writer(line)
    writer.writerow([*heading, "provenance"])
    for row in rows:
        writer.writerow([*row, made_by])
        yield line.getvalue()
        line.seek(0)
        line.truncate()
        made_by = ""
    yield line.getvalue()
