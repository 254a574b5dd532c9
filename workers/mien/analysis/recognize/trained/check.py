"""Trying out an uploaded recognizer, so that a damaged one fails here and not on every frame."""

import numpy as np

from mien.analysis.measure.mean_face import MEAN_FACE
from mien.analysis.recognize.trained import maps
from mien.analysis.recognize.trained.examples import EXAMPLE
from mien.analysis.recognize.trained.model import LONGEST_PAUSE_S, Trained
from mien.protocol.lessons import not_a_recognizer, read_recognizer
from mien.protocol.limits import MAX_CLIP_SECONDS


def check(data: bytes) -> bytes:
    example, recent, file = np.zeros((), EXAMPLE), list[list[float]](), read_recognizer(data)
    example["shape"] = MEAN_FACE.points
    try:
        trained, found = Trained.load(data), None
        for time in np.arange(0, MAX_CLIP_SECONDS + 1, LONGEST_PAUSE_S / 2).tolist():
            found = found or trained.apply(example, None, recent, time)
        sound = found is not None and np.isfinite(list(found["scores"].values())).all()
        if file.sheet:
            maps.edit(data, "{}")
    except Exception:
        sound = False
    if not sound:
        raise not_a_recognizer("its steps do not fit together")
    return b""
