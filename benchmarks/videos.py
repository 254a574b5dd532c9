"""Making videos, for benchmarks and tests."""

import io
import itertools
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import av
import numpy as np
from PIL import Image

from mien.analysis.arrays import Pixels

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
QUICK = {
    "libx264": {"preset": "veryfast", "crf": "18", "g": "30"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none"},
    "libvpx": {"deadline": "realtime", "g": "30"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def video(
    pictures: Iterable[Pixels | Image.Image],
    container: str = "mp4",
    codec: str = "libx264",
    *,
    fps: float = 30,
    times: Iterable[float] | None = None,
    pixels: str = "yuv420p",
    layout: dict[str, str] | None = None,
    rotation: tuple[int, bool] | None = None,
    pixel_aspect: Fraction | None = None,
    **settings: str,
) -> bytes:
    """`rotation` is what a player must apply: degrees anticlockwise, and then a mirror."""
    file, rate = io.BytesIO(), Fraction(fps).limit_denominator(1001)
    with av.open(file, "w", container, container_options=layout) as output:
        stream: Any = output.add_stream(codec, rate, QUICK.get(codec, {}) | settings)
        stream.pix_fmt, stream.bit_rate, unit = pixels, 4_000_000, 1 / rate
        stream.codec_context.time_base = unit = Fraction(1, 1000) if times else unit
        if rotation:
            stream.set_display_rotation(rotation[0], hflip=rotation[1])
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        stamps = (round(1000 * time) for time in times) if times else itertools.count()
        for at, (picture, stamp) in enumerate(zip(pictures, stamps, strict=False)):
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), format="rgb24")
            frame.pts, frame.time_base = stamp, unit
            if not at:
                stream.width, stream.height = frame.width, frame.height
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


def rewrapped(
    data: bytes, container: str, repeats: int = 1, layout: dict[str, str] | None = None
) -> bytes:
    """The same packets in another container, as often as asked."""
    file = io.BytesIO()
    with (
        av.open(io.BytesIO(data), "r") as source,
        av.open(file, "w", container, container_options=layout) as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux(video=0) if packet.size]
        stamps = [packet.pts or 0 for packet in packets]
        length = max(stamps) - min(stamps) + (packets[0].duration or 0)
        for turn, packet in itertools.product(range(repeats), packets):
            copy: Any = av.Packet(bytes(packet))
            copy.pts = (packet.pts or 0) + turn * length
            copy.dts = None if packet.dts is None else packet.dts + turn * length
            copy.stream, copy.time_base, copy.is_keyframe = (
                stream,
                packet.time_base,
                packet.is_keyframe,
            )
            copy.duration = packet.duration
            output.mux(copy)
    return file.getvalue()
