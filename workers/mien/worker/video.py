"""From a video's packets to upright RGB frames, in the order in which they are shown."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any, cast

import av
import cv2
import numpy as np
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter

from mien.analysis.arrays import Pixels, clamp
from mien.media.demux import Demuxer, open_container
from mien.protocol.errors import Code, MienError
from mien.protocol.limits import (
    MAX_CLIP_FRAME_PIXELS,
    MAX_CLIP_FRAMES,
    MAX_CLIP_SECONDS,
    MAX_VIDEO_FRAME_PIXELS,
)
from mien.protocol.video import Codec, Packet
from mien.worker.shots import Reel, Shot

MAX_HELD = 32
"""Twice what H.264 may hold back. A packet that has given no frame by then never will."""
MAX_PIXEL_ASPECT = 4


class Decoder:
    """To carry on from a saved reel, feed it from `replay_from`: it skips what it had given out."""

    def __init__(self, reel: Reel, max_pixels: int = MAX_VIDEO_FRAME_PIXELS) -> None:
        self._reel, self._max_pixels = reel, max_pixels
        self._context: VideoCodecContext | None = None
        self._codec: Codec | None = None
        self._inside: dict[int, Packet] = {}
        self._causes: dict[int, str] = {}
        """For those of them that the decoder refused."""
        self._reformatter = VideoReformatter()
        self._troubled = False
        """Since the last keyframe. Otherwise a packet without a frame is no loss: a field, say."""
        self.replay_from: int | None = None

    def feed(self, number: int, packet: Packet) -> list[Shot]:
        reel = self._reel
        if self.replay_from is None:
            self.replay_from = number
        if number >= reel.consumed:
            reel.consumed, reel.held = number + 1, [*reel.held[-MAX_HELD:], number]
        self._inside[number] = packet
        if len(self._inside) > MAX_HELD:
            self._causes.pop(oldest := next(iter(self._inside)), None)
            del self._inside[oldest]
        try:
            frames = self._decode(number, packet)
        except (av.FFmpegError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            self._troubled = True
            if packet.time is None or self._context is None:
                return self._shot(number, _damaged(cause))
            self._causes[number] = cause  # It waits for its place among the frames still held.
            return self._overdue()
        return self._shots(frames, stale=packet.stale) + self._overdue()

    def flush(self) -> list[Shot]:
        shots: list[Shot] = []
        with suppress(av.FFmpegError):
            shots += self._shots(self._context.decode(None), stale=False) if self._context else []
        return shots + self._lost_before(math.inf) if self._troubled or self._causes else shots

    def _overdue(self) -> list[Shot]:
        """While nothing decodes, no frame comes to show the place of the oldest refusal."""
        if not self._causes or len(self._inside) < MAX_HELD:
            return []
        return self._lost_before(math.nextafter(self._time(next(iter(self._inside))), math.inf))

    def _lost_before(self, time: float) -> list[Shot]:
        passed = sorted((n for n in self._inside if self._time(n) < time), key=self._time)
        shots: list[Shot] = []
        for number in passed:
            cause = self._causes.get(number, "it depends on a lost one")
            shots += self._shot(number, _damaged(cause))
        return shots

    def _time(self, number: int) -> float:
        time = self._inside[number].time
        return math.inf if time is None else time

    def _decode(self, number: int, packet: Packet) -> list[av.VideoFrame]:
        if self._context is None and packet.codec:
            self._context, self._codec = _open(packet.codec, self._max_pixels), packet.codec
        if self._context is None:
            raise ValueError("the keyframe before it is lost")
        if not packet.data:
            raise ValueError("it stops the decoder")
        raw: av.Packet[Any] = av.Packet(len(packet.data))  # Unlike bytes, this is padded.
        raw.update(packet.data)
        raw.pts, raw.is_keyframe = number, packet.codec is not None  # A frame keeps its pts.
        for name, data in packet.side_data:
            kind = packet_sidedata_type_from_literal(cast(Any, name))
            side = cast(Any, PacketSideData)(kind, len(data))
            side.update(data)
            raw.set_sidedata(side)
        return self._context.decode(raw)

    def _shots(self, frames: list[av.VideoFrame], *, stale: bool) -> list[Shot]:
        shots: list[Shot] = []
        for frame in frames:
            number = next(iter(self._inside), -1) if frame.pts is None else frame.pts
            packet = self._inside.get(number)
            if packet and packet.codec and packet.data:
                self.replay_from = number
            if (self._troubled or self._causes) and packet and packet.time is not None:
                shots += self._lost_before(packet.time)
            damaged = frame.is_corrupt or bool(packet and packet.broken)
            self._troubled = damaged or (self._troubled and self.replay_from != number)
            pixels = _damaged("bytes are missing") if damaged else partial(self._upright, frame)
            shots += self._shot(number, pixels, stale=stale)
        return shots

    def _shot(self, number: int, pixels: Any, *, stale: bool = False) -> list[Shot]:
        reel, packet = self._reel, self._inside.pop(number, None)
        self._causes.pop(number, None)
        if packet is None or number not in reel.held:
            return []
        reel.held.remove(number)
        if packet.hidden:
            return []
        time = packet.time
        if time is None or (reel.time is not None and time <= reel.time):
            time = 0 if reel.time is None else reel.time + packet.step
        reel.time = time if packet.time is None else packet.time
        reel.index += 1
        return [Shot(reel.index - 1, round(time, 6), pixels, stale)]

    def _upright(self, frame: av.VideoFrame) -> Pixels:
        assert self._codec is not None
        assert self._context is not None
        aspect = self._codec.pixel_aspect or float(self._context.sample_aspect_ratio or 1)
        width = round(frame.width * clamp(aspect, 1 / MAX_PIXEL_ASPECT, MAX_PIXEL_ASPECT)) or 1
        pixels: Any = self._reformatter.reformat(
            frame, width, None, "rgb24", threads=1
        ).to_ndarray()
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
            if abs(b) > abs(a):
                pixels, a, d = cv2.transpose(pixels), c, b
            if a < 0 or d < 0:
                pixels = cv2.flip(pixels, 0 if a >= 0 else 1 if d >= 0 else -1)
        return np.asarray(pixels, np.uint8)


def _open(codec: Codec, max_pixels: int) -> VideoCodecContext:
    context = None
    if codec.header:
        with suppress(av.FFmpegError), open_container(io.BytesIO(codec.header)) as header:
            context = header.streams.video[0].codec_context
    if context is None or context.name != codec.name:
        context = cast(VideoCodecContext, av.CodecContext.create(codec.name, "r"))
    context.width, context.height = codec.size
    context.extradata, context.codec_tag = codec.extradata or None, codec.tag
    context.bits_per_coded_sample = codec.bits
    if codec.pixel_format:
        context.pix_fmt = codec.pixel_format
    context.thread_count = 1
    context.options = {"max_pixels": str(max_pixels)}
    return context


def _damaged(cause: str) -> MienError:
    return MienError(Code.DAMAGED_VIDEO, f"This frame cannot be decoded: {cause[:200]}.")


def play(demuxer: Demuxer, max_pixels: int = MAX_VIDEO_FRAME_PIXELS) -> Iterator[Shot]:
    decoder = Decoder(Reel(), max_pixels)
    for number, packet in enumerate(demuxer):
        yield from decoder.feed(number, packet)
    yield from decoder.flush()


def play_clip(data: bytes) -> Iterator[Shot]:
    """A short video that came where a picture may. It must be whole."""
    try:
        demuxer = Demuxer(io.BytesIO(data))
    except MienError as error:
        if error.code is Code.VIDEO_TOO_LONG:
            raise _too_long() from None
        if error.code is not Code.UNSUPPORTED_VIDEO:
            raise
        detail = f"This is neither an image nor a whole video. {error.detail}"
        raise MienError(Code.UNSUPPORTED_IMAGE, detail) from None
    with closing(demuxer):
        if (demuxer.duration or 0) > MAX_CLIP_SECONDS or demuxer.frames > MAX_CLIP_FRAMES:
            raise _too_long()
        if demuxer.pixels > MAX_CLIP_FRAME_PIXELS:
            detail = f"The clip's frames are over {MAX_CLIP_FRAME_PIXELS:,} pixels. Scale it down."
            raise MienError(Code.TOO_MANY_PIXELS, detail)
        for shot in play(demuxer, MAX_CLIP_FRAME_PIXELS):
            if shot.time > MAX_CLIP_SECONDS or shot.index >= MAX_CLIP_FRAMES:
                raise _too_long()
            if isinstance(shot.pixels, MienError):
                detail = "The clip is cut off or damaged. Send the whole file again."
                raise MienError(Code.DAMAGED_IMAGE, detail)
            yield shot


def _too_long() -> MienError:
    return MienError(
        Code.CLIP_TOO_LONG,
        f"The clip is over {MAX_CLIP_SECONDS} seconds or {MAX_CLIP_FRAMES} frames. Shorten it.",
    )
