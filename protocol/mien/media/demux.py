"""From a video container to packets whose times count from the start of the video."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, Protocol

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream
from msgspec.structs import replace

from mien.protocol.errors import Code, MienError
from mien.protocol.limits import MAX_VIDEO_FRAME_PIXELS, MAX_VIDEO_FRAMES, MAX_VIDEO_SECONDS
from mien.protocol.video import Codec, Packet

UNTIMED_STEP_S = 100
CLOSED_WORLD = {
    # Without these two lists, an uploaded playlist makes FFmpeg read local files and URLs.
    "format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,asf,gif,h264,hevc",
    "protocol_whitelist": "none",
    "codec_whitelist": "none",  # Probing would decode, and a decoder's crash belongs in a worker.
    "framerate": f"1/{UNTIMED_STEP_S}",  # Gives away a raw stream that states no rate.
}
PROMPT = {"probesize": "32", "analyzeduration": "0"}
"""For a stream: without them, the first 20 to 50 frames only serve to probe it."""
SIDE_DATA: tuple[Any, ...] = ("palette", "new_extradata")
RAW_FORMATS = ("h264", "hevc")
UNORDERED_FORMATS = ("avi", *RAW_FORMATS)
"""Their times are in the order of decoding, whatever FFmpeg calls them."""
SPLICED_FORMATS = ("mpeg", "mpegts")
"""Their clocks may jump, as where two recordings are joined."""
TRAILED_FORMATS = ("asf", "avi", "gif")
"""Their frames may end before their bytes do, as at an index."""
JUMP_BACK_S, JUMP_AHEAD_S = 1, 60
SOUND_LEAD_S = 0.25
"""Time counts from the first frame, unless sound starts this much earlier."""
GAP_S, GAP_STEPS = 0.5, 5
"""A pause this long, and this many usual steps, is worth a warning."""
LOSS_STEPS = 2.5
"""The same for MPEG's formats, which have a steady rate, and pass over damage in silence."""
AVI_SLACK_STEPS = 1.5
MAX_GAPS_NAMED = 10
USUAL_STEP_S = 1 / 30

Clock = Callable[[int, bool], float | None]
"""A raw stream's times, from a packet's place in bytes and whether the stream states a rate."""


class Reader(Protocol):
    def read(self, size: int, /) -> bytes: ...


def open_container(file: IO[bytes] | Reader, **options: str | None) -> InputContainer:
    """None lifts an option."""
    chosen = {name: value for name, value in (CLOSED_WORLD | options).items() if value}
    container: InputContainer = av.open(
        file, "r", container_options=chosen, metadata_errors="ignore"
    )
    return container


class Demuxer:
    """Iterate over it once, and close it. `warnings` then says what was lost."""

    def __init__(self, file: IO[bytes] | Reader, clock: Clock | None = None) -> None:
        """A `clock` marks a stream, which cannot seek."""
        try:
            self._container = open_container(file, **(PROMPT if clock else {}))
        except (av.FFmpegError, ValueError, OSError):
            raise _unsupported(streamed=clock is not None) from None
        self._clock = clock
        self._format = self._container.format.name.split(",")[0]
        self.raw, self.spliced = self._format in RAW_FORMATS, self._format in SPLICED_FORMATS
        self.has_trailer = self._format in TRAILED_FORMATS
        self.warnings: list[str] = []
        self.end = 0.0
        """Where the frames so far end, in seconds."""
        self.origin = 0.0
        """The container's own time for the moment that counts as 0, as of the latest packet."""
        self.position = 0
        """In bytes."""
        self._gaps = 0
        self._other_end = 0.0
        """Where the other streams' packets end, by the container's own time."""
        try:
            self._stream = self._choose_stream()
            self.duration = self._stated_duration()
            self.frames = self._stream.frames if self._format == "mov" and not clock else 0
            """As the header states, or 0."""
            self.pixels = self._stream.codec_context.width * self._stream.codec_context.height
            _check_length(self.duration or 0, self.frames)
        except MienError:
            self.close()
            raise

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Packet]:
        stream, count = self._stream, 0
        assert stream.time_base is not None
        codec, unit = _describe(stream, self._format), float(stream.time_base)
        origin: float | None = None
        sound_start: float | None = None
        last_tick: float | None = None
        usual, elapsed = float(1 / (stream.guessed_rate or 1 / USUAL_STEP_S)), 0.0
        ordered = self._format not in UNORDERED_FORMATS
        for packet in self._read():
            if packet.stream.index != stream.index:
                if packet.pts is not None:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._other_end = max(self._other_end, end)
                if sound_start is None and packet.stream.type == "audio" and packet.pts is not None:
                    sound_start = max(float(packet.pts * packet.time_base), 0)
                continue
            self.position = packet.pos or self.position
            length = (packet.duration or 0) * unit
            stamp = packet.pts * unit if ordered and packet.pts is not None else None
            tick = None if packet.dts is None else packet.dts * unit
            if self.raw:
                stamp, tick = self._raw_time(length), None
                origin, length = 0, length if length < UNTIMED_STEP_S / 4 else 0
            step = length or usual if tick is None or last_tick is None else tick - last_tick
            if origin is not None and (
                step < -JUMP_BACK_S or (self.spliced and step > JUMP_AHEAD_S)
            ):
                origin, step = origin + step - usual, usual
            # In a fragmented MP4, FFmpeg applies an edit's shift, and leaves its cut to us.
            hidden = packet.is_discard or (self._format == "mov" and (stamp or 0) < 0)
            if origin is None and stamp is not None and not hidden:
                led = sound_start is not None and stamp - sound_start > SOUND_LEAD_S
                origin = sound_start if led else stamp
                if count:  # After an edit, the first frame shown need not be the first decoded.
                    origin = min(origin or 0, max((stream.start_time or 0) * unit, 0))
            step = max(step, 0) if count else 0
            time = None if stamp is None or origin is None else stamp - origin
            self.origin = origin or 0
            if step > self._longest_step(usual) and count > 1:
                self._note_gap(self.end, self.end + step - usual)
            usual += (min(step, 2 * usual) - usual) / 8 if step else 0
            last_tick = tick if tick is not None or last_tick is None else last_tick + step
            elapsed, count = elapsed + step, count + 1
            self.end = max(self.end, (elapsed if time is None else time) + (length or usual))
            if not self._clock:
                _check_length(self.end, count)
            extras = {n: bytes(packet.get_sidedata(n)) for n in SIDE_DATA if packet.has_sidedata(n)}
            if "new_extradata" in extras:
                codec = replace(codec, extradata=extras["new_extradata"])
            yield Packet(
                bytes(packet),
                time,
                step,
                codec if packet.is_keyframe or count == 1 else None,
                tuple(extras.items()),
                hidden=hidden,
                # MPEG-TS also flags a whole packet that precedes a join.
                broken=packet.is_corrupt and self._format != "mpegts",
            )
        self._note_loss(count, usual)

    def _read(self) -> Iterator[av.Packet[Any]]:
        try:
            yield from (packet for packet in self._container.demux() if packet.size)
        except IndexError:  # PyAV's last step trips on a stream that appeared after the header.
            return
        except av.FFmpegError as error:
            self.warnings.append(f"Nothing could be read past {self.end:.2f} s: {error.strerror}.")

    def _choose_stream(self) -> VideoStream:
        streams = self._container.streams
        videos = [s for s in streams.video if not s.disposition & Disposition.attached_pic]
        if not videos:
            held = "sound, but " if streams.audio else ""
            raise MienError(Code.UNSUPPORTED_VIDEO, f"This file has {held}no video.")
        best = streams.best("video")
        stream = best if isinstance(best, VideoStream) and best in videos else videos[0]
        if stream.codec_context is None or stream.time_base is None:
            raise MienError(Code.UNSUPPORTED_VIDEO, "Mien cannot decode this codec. Use H.264.")
        if stream.codec_context.width * stream.codec_context.height > MAX_VIDEO_FRAME_PIXELS:
            detail = f"The frames are over {MAX_VIDEO_FRAME_PIXELS:,} pixels. Scale the video down."
            raise MienError(Code.TOO_MANY_PIXELS, detail)
        return stream

    def _stated_duration(self) -> float | None:
        stream = self._stream
        if self._clock or self.raw:
            return None
        if self._format == "avi" and stream.time_base:  # FFmpeg shortens a cut file's duration.
            return float(stream.frames * stream.time_base) or None
        if stream.duration and stream.time_base:
            seconds = float(stream.duration * stream.time_base)
        else:
            seconds = (self._container.duration or 0) / av.time_base
        guessed = self.spliced and seconds > MAX_VIDEO_SECONDS
        return seconds if seconds > 0 and not guessed else None

    def _raw_time(self, length: float) -> float | None:
        timed = 0 < length < UNTIMED_STEP_S / 4
        if self._clock:
            return self._clock(self.position, timed)
        if not timed:
            raise MienError(
                Code.UNSUPPORTED_VIDEO,
                "This raw stream states no frame rate. Wrap it in MP4, such as with "
                "`ffmpeg -r 30 -i IN -c copy OUT.mp4`.",
            )
        return None

    def _longest_step(self, usual: float) -> float:
        if self._format == "gif":
            return math.inf
        return LOSS_STEPS * usual if self.spliced else max(GAP_S, GAP_STEPS * usual)

    def _note_gap(self, start: float, end: float) -> None:
        self._gaps += 1
        if self._gaps <= MAX_GAPS_NAMED:
            self.warnings.append(f"The video has no frames from {start:.2f} to {end:.2f} s.")

    def _note_loss(self, count: int, usual: float) -> None:
        if self._gaps > MAX_GAPS_NAMED:
            self.warnings.append(f"It has {self._gaps - MAX_GAPS_NAMED} more such gaps.")
        if not self.duration:
            return
        if self._format == "avi":
            if self.duration - self.end > AVI_SLACK_STEPS * usual:
                self.warnings.append(
                    f"The file claims {self.duration:.2f} s, but has frames for {self.end:.2f} s: "
                    "it is cut off or damaged. In AVI, times after any damage come out early."
                )
            return
        # But for MP4's, a duration is that of all streams, and counts from the container's 0.
        end = self.end if self._format == "mov" else max(self.end + self.origin, self._other_end)
        if self.duration - end > (0.1 if count < self.frames else GAP_S):
            self.warnings.append(
                f"The file claims {self.duration:.2f} s, but its frames end at {self.end:.2f} s: "
                "it may be cut off."
            )


def _describe(stream: VideoStream, container_format: str) -> Codec:
    context, header = stream.codec_context, io.BytesIO()
    whole = False
    if container_format in ("mov", "matroska") and context.name != "rawvideo":
        with suppress(av.FFmpegError, ValueError), av.open(header, "w", "matroska") as copy:
            filler: av.Packet[Any] = av.Packet(bytes(8))
            filler.stream = copy.add_stream_from_template(stream, opaque=True)
            filler.pts = filler.dts = 0
            copy.mux(filler)
            whole = True
    try:
        tag = context.codec_tag
    except UnicodeDecodeError:
        tag = "\0\0\0\0"
    aspect = stream.sample_aspect_ratio
    return Codec(
        context.name,
        context.extradata or b"",
        (context.width, context.height),
        tag,
        context.bits_per_coded_sample,
        context.pix_fmt,
        float(aspect) if aspect else None,
        header.getvalue() if whole else b"",
    )


def _check_length(seconds: float, frames: int) -> None:
    if seconds > MAX_VIDEO_SECONDS or frames > MAX_VIDEO_FRAMES:
        raise MienError(
            Code.VIDEO_TOO_LONG,
            f"The video is over {MAX_VIDEO_SECONDS // 3600} hours or {MAX_VIDEO_FRAMES:,} frames. "
            "Cut it into parts.",
        )


def _unsupported(*, streamed: bool) -> MienError:
    detail = (
        "These bytes do not begin a WebM, fragmented MP4, MPEG-TS or raw H.264 stream."
        if streamed
        else "This is not a video in a supported format, or its header is lost, as when "
        "a recording "
        "to MP4 is cut off. Send an MP4, MOV, MKV, WebM, AVI, FLV, MPEG, WMV or GIF file."
    )
    return MienError(Code.UNSUPPORTED_VIDEO, detail)
