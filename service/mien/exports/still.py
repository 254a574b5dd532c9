"""A picture's result as a recording of one frame, so that it exports as a video does."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from mien.exports.recording import Frame, Recording
from mien.protocol.outline import OUTLINE, OUTLINE_TYPE
from mien.protocol.results import Provenance
from mien.protocol.stream import Summary


class Still(Recording):
    def __init__(self, name: str, provenance: Provenance, result: Any) -> None:
        """For the format `openface`, the result needs landmarks, whatever its options say."""
        super().__init__(name, provenance, Summary(frames=1))
        outlines = np.full((len(result["faces"]), len(OUTLINE), 3), np.nan, OUTLINE_TYPE)
        for outline, face in zip(outlines, result["faces"], strict=True):
            if face.get("landmarks"):
                outline[:] = np.array(face["landmarks"])[OUTLINE]
            if "landmarks" not in provenance["options"]["include"]:
                face.pop("landmarks", None)
        self._frame = Frame(msgspec.json.encode(result), 0.0, outlines.tobytes())

    def _frames(self) -> Iterator[Frame]:
        yield self._frame
