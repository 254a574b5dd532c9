"""Drawing results into a copy of a picture or a video."""

import json
import math
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from threading import Event
from typing import IO, Any

import av
import cv2
import numpy as np
from PIL import Image

from mien.analysis.arrays import Pixels
from mien.cli.analyze.sound import Sound
from mien.media.demux import Demuxer, open_container
from mien.protocol.outline import CLOSED_LINES, OPEN_LINES
from mien.worker.images import decode
from mien.worker.video import play

MINT, WHITE, AMBER, INK = (90, 230, 190), (255, 255, 255), (255, 200, 70), (16, 20, 27)
EVENT_SHOWN_S = 0.6
SUBPIXEL_BITS = 4
CLOCK = Fraction(1, 90_000)


def draw_picture(source: Path, lines: IO[bytes], to: Path, _: Event) -> None:
    """`lines` is the jsonl export, with outlines."""
    Image.fromarray(_drawn(decode(source.read_bytes()), json.load(lines), [])).save(to, quality=92)


def draw_video(source: Path, lines: IO[bytes], to: Path, stop: Event) -> None:
    with (
        source.open("rb") as file,
        source.open("rb") as again,
        closing(Demuxer(file)) as demuxer,
        open_container(again, codec_whitelist=None) as original,
        av.open(to, "w", "mp4", container_options={"movflags": "faststart"}) as output,
    ):
        video = output.add_stream("libx264", options={"preset": "veryfast", "crf": "21"})
        video.time_base = video.codec_context.time_base = CLOCK
        sound = Sound(original, output, demuxer)
        recent, last = deque[dict[str, Any]](maxlen=32), -1
        for shot, result in zip(play(demuxer), map(json.loads, lines), strict=False):
            if stop.is_set():
                return
            if result["type"] != "frame":
                continue
            recent += ({**event, "shown": shot.time} for event in result["events"])
            events = [each for each in recent if shot.time - each["shown"] < EVENT_SHOWN_S]
            pixels = _drawn(shot.load(), result, events)
            if last < 0:
                video.width, video.height = (side + side % 2 for side in pixels.shape[1::-1])
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = last = max(round(shot.time / CLOCK), last + 1)
            frame.time_base = CLOCK
            output.mux(video.encode(frame))
            sound.copy_until(shot.time)
        output.mux(video.encode(None))
        sound.finish()


def _drawn(
    image: Pixels,
    result: dict[str, Any],
    events: Iterable[dict[str, Any]],
) -> Pixels:
    canvas = np.array(image)
    scale = max(math.sqrt(canvas.size / 3) / 1100, 0.45)
    for face in result["faces"]:
        x, y, width, height = face["box"].values()
        if face["pose"]:
            points, thickness = (
                (np.array(face["outline"]) * 2**SUBPIXEL_BITS).round().astype(np.int32),
                max(round(width / 180), 1),
            )
            for spans, closed in ((OPEN_LINES, False), (CLOSED_LINES, True)):
                strokes = [points[start:end] for start, end in spans]
                cv2.polylines(canvas, strokes, closed, MINT, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        else:
            cv2.rectangle(canvas, (round(x), round(y), round(width), round(height)), MINT)
        lines = [
            (f"{face['id']}  {(face['emotion'] or {}).get('label', '')}", WHITE),
            (face["facs"], MINT),
        ]
        lines += [(each["label"], WHITE) for each in face.get("recognized", {}).values() if each]
        kinds = [
            e["kind"]
            for e in events
            if e["face"] == face["id"] and e["kind"] not in ("action_unit", "expression")
        ]
        lines.append(
            (
                " ".join(kinds + face["quality"]["issues"])
                .replace("emotion_disabled", "")
                .replace("_", " "),
                AMBER,
            )
        )
        _caption(
            canvas,
            [(text.strip(), colour) for text, colour in lines if text and text.strip()],
            x,
            y + height,
            scale,
        )
    return canvas


def _caption(
    canvas: Pixels, lines: list[tuple[str, tuple[int, int, int]]], x: float, y: float, scale: float
) -> None:
    font, step, margin = cv2.FONT_HERSHEY_SIMPLEX, round(36 * scale), round(8 * scale)
    top = round(max(min(y + margin, canvas.shape[0] - step * len(lines)), 0))
    for row, (text, colour) in enumerate(lines):
        width = cv2.getTextSize(text, font, 0.8 * scale, 1)[0][0] + 2 * margin
        left = round(max(min(x, canvas.shape[1] - width), 0))
        cv2.rectangle(canvas, (left, top + row * step, width, step), INK, cv2.FILLED)
        cv2.putText(
            canvas,
            text,
            (left + margin, top + (row + 1) * step - margin - 1),
            font,
            0.8 * scale,
            colour,
            1,
            cv2.LINE_AA,
        )
