"""An overlay's sound: the original's, in step with the frames as Mien times them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np

from mien.media.demux import JUMP_BACK_S, Demuxer

RATE = 48_000
SLACK_S = 0.04
"""Sound that is further from its place is cut, or preceded by silence."""


class Sound:
    def __init__(self, original: Any, output: Any, demuxer: Demuxer) -> None:
        """`demuxer` is the one that the frames come from."""
        self._output, self._demuxer = output, demuxer
        tracks = [track for track in original.streams.audio if track.codec_context]
        self._pieces = _pieces(original, tracks[0]) if tracks else iter(())
        self._track = output.add_stream("aac", rate=RATE) if tracks else None
        self._next = next(self._pieces, None)
        self._written = 0

    def copy_until(self, seconds: float) -> None:
        while self._next and self._written <= seconds * RATE:
            stamp, samples = self._next
            late_s = 0 if stamp is None else stamp - self._demuxer.origin - self._written / RATE
            # Far off, the sound is on the other side of a join of two recordings from the frames.
            across = self._written and self._demuxer.spliced and abs(late_s) > JUMP_BACK_S
            if late_s > SLACK_S and not across:
                self._write(np.zeros((2, round(min(late_s, 1) * RATE)), np.float32))
                continue
            if late_s < -SLACK_S and not across:
                samples = samples[:, round(-late_s * RATE) :]
            self._write(samples)
            self._next = next(self._pieces, None)

    def finish(self) -> None:
        self.copy_until(self._demuxer.end)
        if self._track:
            self._output.mux(self._track.encode(None))

    def _write(self, samples: np.ndarray) -> None:
        if self._track and samples.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
            frame.sample_rate, frame.pts = RATE, self._written
            self._written += frame.samples
            self._output.mux(self._track.encode(frame))


def _pieces(original: Any, track: Any) -> Iterator[tuple[float | None, np.ndarray]]:
    """Stereo samples, each run with the container's time for it. Damaged packets give none."""
    form, resampler = None, av.AudioResampler()
    with suppress(av.FFmpegError, IndexError):
        for packet in original.demux(track):
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        resampler = av.AudioResampler("fltp", "stereo", RATE)
                    stamp, frame.pts = None if frame.pts is None else frame.time, None
                    for part in resampler.resample(frame):
                        yield stamp, part.to_ndarray()
