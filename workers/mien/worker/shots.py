"""Frames on their way to analysis, whether they came as pictures or as video."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from mien.analysis.arrays import Pixels
from mien.protocol.errors import MienError


class Shot(NamedTuple):
    index: int  # type: ignore[assignment]
    time: float
    pixels: Callable[[], Pixels] | MienError
    """Called only for a frame that is analysed."""
    stale: bool = False
    size: int = 0
    """In pixels, if known."""

    def load(self) -> Pixels:
        if isinstance(self.pixels, MienError):
            raise self.pixels
        return self.pixels()


class Reel(Struct, array_like=True):
    """Where a video's decoding stands."""

    index: int = 0
    time: float | None = None
    consumed: int = 0
    """The number of the first packet that has not been fed."""
    held: list[int] = []
    """The packets that have been fed, and have given no frame yet."""
    sampled_at: float | None = None
    """When an example or a sample for a baseline was last taken."""
