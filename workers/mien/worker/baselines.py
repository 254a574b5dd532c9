"""A baseline in the making. It takes one picture a round, so that a clip never stalls a stream."""

from collections.abc import Iterator

from mien.analysis.arrays import Pixels
from mien.analysis.baseline import BaselineMaker
from mien.protocol.errors import Code, MienError
from mien.worker.images import decode


class BaselineTask:
    def __init__(self, data: bytes, *, mirrored: bool) -> None:
        self.maker = BaselineMaker(mirrored=mirrored)
        self.pictures = _pictures(data)


def _pictures(data: bytes) -> Iterator[tuple[Pixels, float]]:
    try:
        yield decode(data), 0.0
    except MienError as error:
        if error.code is not Code.UNSUPPORTED_IMAGE:
            raise
        from mien.worker.clips import (
            sample_clip,
        )  # FFmpeg's libraries are large, and rarely needed.

        yield from sample_clip(data)
