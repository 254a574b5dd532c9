"""From a short video file to upright RGB frames."""

import io
from collections.abc import Iterator

import av
import numpy as np
from av.video.stream import VideoStream

from mien.analysis.arrays import Pixels
from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_CLIP_FRAME_PIXELS, MAX_CLIP_FRAMES, MAX_CLIP_SECONDS

# Without both lists, a playlist sent as a clip makes FFmpeg read local files and URLs.
CLOSED_WORLD = {
    "format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,asf",
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_CLIP_FRAME_PIXELS),
}
SAMPLE_EVERY_S = 0.1
MAX_SKIPPED_FRAMES = 12
"""Bounds the decoding between two samples when a clip's clock barely moves."""


def sample_clip(data: bytes) -> Iterator[tuple[Pixels, float]]:
    """About ten frames a second, each with its time."""
    try:
        container = av.open(io.BytesIO(data), "r", options=CLOSED_WORLD)
    except (av.FFmpegError, OSError, ValueError):
        raise MienError(
            Code.UNSUPPORTED_IMAGE,
            "This is neither an image nor a whole video in a supported format. Send a JPEG, PNG or "
            "other image, or an MP4, MOV, MKV, WebM, AVI, FLV, MPEG or WMV clip.",
        ) from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            raise MienError(Code.UNSUPPORTED_IMAGE, "This file has no video that can be decoded.")
        _check_length((container.duration or 0) / av.time_base, stream.frames)
        if stream.width * stream.height > MAX_CLIP_FRAME_PIXELS:
            detail = f"The clip's frames are over {MAX_CLIP_FRAME_PIXELS:,} pixels. Scale it down."
            raise MienError(Code.TOO_MANY_PIXELS, detail)
        stream.codec_context.options = {"max_pixels": CLOSED_WORLD["max_pixels"]}
        stream.codec_context.thread_count = 1
        try:
            yield from _samples(container.decode(stream), float(stream.sample_aspect_ratio or 1))
        except av.FFmpegError as error:
            detail = (
                f"The clip is cut off or damaged ({error.strerror}). Send the whole file again."
            )
            raise MienError(Code.DAMAGED_IMAGE, detail) from None


def _samples(
    frames: Iterator[av.VideoFrame], pixel_aspect: float
) -> Iterator[tuple[Pixels, float]]:
    start, due_time, due_index = None, 0.0, 0
    for index, frame in enumerate(frames):
        stamp = frame.time or 0.0
        start = stamp if start is None else start
        _check_length(time := stamp - start, index + 1)
        if time >= due_time or index >= due_index:
            due_time, due_index = time + 0.99 * SAMPLE_EVERY_S, index + MAX_SKIPPED_FRAMES
            width = round(frame.width * min(max(pixel_aspect, 0.25), 4)) or 1
            pixels = frame.to_ndarray(width=width, format="rgb24")
            yield np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8), time


def _check_length(seconds: float, frames: int) -> None:
    if seconds > MAX_CLIP_SECONDS or frames > MAX_CLIP_FRAMES:
        raise MienError(
            Code.CLIP_TOO_LONG,
            f"The clip is over {MAX_CLIP_SECONDS} seconds or {MAX_CLIP_FRAMES} frames. Send a few "
            "seconds of the face at rest.",
        )
