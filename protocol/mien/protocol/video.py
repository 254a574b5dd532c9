"""A video between its container, which a gateway opens, and its decoder, which a worker runs."""

from msgspec import Struct


class Codec(Struct, frozen=True, array_like=True):
    """All that a decoder needs in order to start."""

    name: str
    extradata: bytes
    size: tuple[int, int]
    tag: str
    bits: int
    pixel_format: str | None
    pixel_aspect: float | None
    """The container's, which overrides the codec's own."""
    header: bytes
    """The track as an empty Matroska file, or nothing. PyAV has no other way to pass on a
    container's display matrix without decoding."""


class Packet(Struct, frozen=True, array_like=True, tag=True):
    data: bytes
    time: float | None
    """When its frame is shown. None if only the order of decoding is known."""
    step: float
    """Seconds since the packet before."""
    codec: Codec | None = None
    """With a keyframe."""
    side_data: tuple[tuple[str, bytes], ...] = ()
    hidden: bool = False
    """Its frame is needed by others, but has been edited out."""
    broken: bool = False
    """The container knows that bytes of it are missing."""
    stale: bool = False
    """A live stream has fallen behind: decode it, and drop what comes out."""
