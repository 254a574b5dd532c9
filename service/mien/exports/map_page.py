"""An expression map as one page that needs no other file."""

import base64
from collections.abc import Iterator

from mien.exports.pages import render
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.lessons import Likeness, MapSheet
from mien.protocol.outline import CLOSED_LINES, OPEN_LINES
from mien.protocol.recognizers import Recognizer

GOLDEN_DEGREES = 137.5


def write_map(about: Recognizer, sheet: MapSheet) -> Iterator[bytes]:
    page = render(
        "map.html",
        about=about,
        sheet=sheet,
        unit_names={unit.key: unit.name for unit in ACTION_UNITS},
        hue=lambda category: round((210 + GOLDEN_DEGREES * (category - 1)) % 360),
        sketch=_sketch,
        encoded=lambda jpeg: base64.b64encode(jpeg).decode(),
    )
    yield "".join(page).encode()


def _sketch(likeness: Likeness) -> str:
    points = [f"{100 * x:.1f} {100 * y:.1f}" for x, y in likeness.outline]
    lines = [" ".join(points[start:end]) for start, end in OPEN_LINES]
    lines += [" ".join(points[start:end]) + "z" for start, end in CLOSED_LINES]
    return "".join(f"M{line}" for line in lines)
