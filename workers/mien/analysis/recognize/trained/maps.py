"""Ishii's person-specific expression map.

A binary tree of five-unit self-organising maps finds the categories, and each one's representative
frames. A counter-propagation network then spreads those over a plane, and labels every place on it.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from mien.analysis.recognize.trained import steps
from mien.analysis.recognize.trained.examples import UNITS
from mien.analysis.recognize.trained.features import FEATURES
from mien.analysis.recognize.trained.kohonen import organise, winners
from mien.protocol.errors import Code, MienError
from mien.protocol.facs import PRESENT_INTENSITY
from mien.protocol.lessons import (
    VERSION,
    Lesson,
    Likeness,
    MapSheet,
    RecognizerFile,
    read_recognizer,
)
from mien.protocol.limits import MAX_CLASSES
from mien.protocol.recognizers import Category, MapEdit, Moment

CHAIN = np.linspace(0, 1, 5)[:, None]
SIDE = 24
PLANE = (np.indices((SIDE, SIDE))[::-1].reshape(2, -1).T + 0.5) / SIDE
LEAST_FRAMES = 10
LEAST_SHARE, LEAST_MEMBERS = 0.01, 4
APART = 2.5
"""Two halves are categories if their means differ by this much: more than one unit at level B."""
MOST_FOUND = 16


@dataclass
class _Map:
    name: str
    frames: dict[str, np.ndarray]
    """`vectors`, `moments`, `outlines`, and `members`: each frame's category."""
    pictures: list[bytes]
    names: dict[int, str]
    """Those that the user has given."""

    def rows(self, category: int) -> np.ndarray:
        return np.flatnonzero(self.frames["members"] == category)

    @property
    def categories(self) -> list[int]:
        return [int(each) for each in np.unique(self.frames["members"])]

    def halves(self, category: int, least: float = 1) -> tuple[float, np.ndarray]:
        """How far apart its two halves are, and the rows of the smaller."""
        rows = self.rows(category)
        points = self.frames["vectors"][rows]
        units = organise(points, CHAIN, 0.08)[0]
        won, gaps = winners(points, units), np.linalg.norm(np.diff(units, axis=0), axis=1)
        for cut in np.argsort(-gaps):
            smaller = min(won <= cut, won > cut, key=np.count_nonzero)
            if smaller.sum() >= least:
                apart = np.linalg.norm(points[smaller].mean(axis=0) - points[~smaller].mean(axis=0))
                return float(apart), rows[smaller]
        return 0, rows[:0]

    def split(self, rows: np.ndarray) -> None:
        self.frames["members"][rows] = max(self.categories) + 1

    def representatives(self, category: int) -> np.ndarray:
        rows = self.rows(category)
        points = self.frames["vectors"][rows]
        return np.asarray(rows[winners(organise(points, CHAIN, 0.08)[0], points)])


def make(lesson: Lesson, examples: np.ndarray) -> RecognizerFile:
    if len(examples) < LEAST_FRAMES:
        raise MienError(
            Code.NO_USABLE_FACE,
            f"The whole face can be measured in {len(examples)} frames, and a map needs "
            f"{LEAST_FRAMES}. Send a longer video of one person who faces the camera.",
        )
    frames = {
        "vectors": np.array(list(map(FEATURES["expression"].extract, examples))),
        "moments": np.column_stack([examples["index"], examples["time"]]),
        "outlines": examples["points"],
        "members": np.ones(len(examples)),
    }
    pictures = [
        cv2.imencode(".jpg", crop)[1].tobytes()
        for crop in examples["crop"][: len(examples) * lesson.pictures]
    ]
    chart, least = (
        _Map(lesson.name, frames, pictures, {}),
        max(LEAST_MEMBERS, LEAST_SHARE * len(examples)),
    )
    while len(chart.categories) < MOST_FOUND:
        apart, rows = max(
            (chart.halves(each, least) for each in chart.categories), key=lambda h: h[0]
        )
        if apart < APART:
            break
        chart.split(rows)
    _, dense, sizes = np.unique(frames["members"], return_inverse=True, return_counts=True)
    frames["members"] = np.argsort(np.argsort(-sizes, kind="stable"))[dense] + 1.0
    return _finished(chart)


def edit(data: bytes, changes_json: str) -> RecognizerFile:
    file, changes = read_recognizer(data), MapEdit.model_validate_json(changes_json)
    if file.sheet is None:
        raise MienError(Code.INVALID_EDIT, "This recognizer is not a map, so it has no categories.")
    frames = {name: steps.unpack_array(array).copy() for name, array in file.sheet.frames.items()}
    names = {each["id"]: each["name"] for each in file.categories or ()}
    chart = _Map(file.name, frames, file.sheet.pictures, names)

    def known(category: int) -> int:
        if category not in chart.categories:
            detail = f"The map has no category {category}. It has {str(chart.categories)[1:-1]}."
            raise MienError(Code.INVALID_EDIT, detail)
        return category

    for category in changes.split:
        if (
            not len(rows := chart.halves(known(category))[1])
            or len(chart.categories) >= MAX_CLASSES
        ):
            detail = f"Category {category} has too few frames to split, or the map is full."
            raise MienError(Code.INVALID_EDIT, detail)
        chart.split(rows)
    frames["members"][np.isin(frames["members"], list(map(known, changes.merge)))] = (
        changes.merge[:1] or 0
    )
    chart.names |= {known(category): name for category, name in changes.names.items()}
    edited = _finished(chart)
    if len(set(edited.labels)) < len(edited.labels):
        raise MienError(
            Code.INVALID_EDIT, "Two categories would have one name. Merge them instead."
        )
    return edited


def _finished(chart: _Map) -> RecognizerFile:
    ids, vectors = chart.categories, chart.frames["vectors"]
    chosen = [chart.representatives(category) for category in ids]
    units, pull = organise(vectors[np.concatenate(chosen)], PLANE, 1 / SIDE)
    scores = pull @ np.eye(len(ids)).repeat(len(CHAIN), axis=0)  # The Grossberg layer.
    places = PLANE[winners(vectors, units)]
    shown = {
        category: list(dict.fromkeys(rows.tolist()))
        for category, rows in zip(ids, chosen, strict=True)
    }
    categories = [_category(chart, category, rows, places) for category, rows in shown.items()]
    sheet = MapSheet(
        np.array(ids)[scores.argmax(axis=1)].reshape(SIDE, SIDE).tolist(),
        {category: [_likeness(chart, row) for row in rows] for category, rows in shown.items()},
        {name: steps.pack_array(array) for name, array in chart.frames.items()},
        chart.pictures,
    )
    return RecognizerFile(
        format="mien-recognizer",
        version=VERSION,
        name=chart.name,
        method="map",
        labels=[category["name"] for category in categories],
        features="expression",
        steps=steps.pack([steps.step("nearest", points=units, targets=np.hstack([scores, PLANE]))]),
        categories=categories,
        sheet=sheet,
    )


def _category(chart: _Map, category: int, shown: list[int], places: np.ndarray) -> dict[str, Any]:
    rows = chart.rows(category)
    levels = chart.frames["vectors"][rows, : len(UNITS)].mean(axis=0).tolist()
    upper, lower = ((chart.frames["vectors"][rows, -2:] > 0).mean(axis=0) > 0.5).tolist()
    x, y = np.median(places[rows], axis=0).round(3).tolist()
    return Category(
        id=category,
        name=chart.names.get(category, f"category {category}"),
        share=round(len(rows) / len(places), 4),
        action_units={
            key: round(level, 2)
            for key, level in zip(UNITS, levels, strict=True)
            if level >= PRESENT_INTENSITY
        },
        frames=[
            Moment(index=round(i), time=round(t, 3))
            for i, t in chart.frames["moments"][shown].tolist()
        ],
        hidden="upper" if upper else "lower" if lower else None,
        position=(x, y),
        can_split=bool(len(chart.halves(category)[1])),
    ).model_dump(mode="json")


def _likeness(chart: _Map, row: int) -> Likeness:
    outline = chart.frames["outlines"][row].astype(float).round(3).tolist()
    return Likeness(outline, chart.pictures[row] if chart.pictures else b"")
