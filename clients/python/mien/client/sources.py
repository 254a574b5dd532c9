"""What users hand to the client, as bytes to send. Heavy libraries load only when needed."""

import io
import os
import time
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from mien.protocol.errors import MienError

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

File: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes]
Picture: TypeAlias = "File | np.ndarray | Image.Image"
Timed = tuple[float | None, bytes]

JPEG_QUALITY = 90
CHUNK_BYTES, MAX_CHUNK_BYTES = 2**15, 2**26
NETWORK_WAIT_S = 10
FRAGMENTED = {
    "movflags": "empty_moov+delay_moov+frag_keyframe",
    "frag_duration": "500000",
    "frag_size": str(MAX_CHUNK_BYTES),
    "use_editlist": "1",  # These two keep what a trim has edited out before 0.
    "avoid_negative_ts": "disabled",
}
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")


def encoded(picture: Picture) -> bytes:
    """An array is (height, width) grey, or RGB or RGBA, of uint8. It is sent without loss."""
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    if isinstance(picture, str | os.PathLike):
        return Path(picture).read_bytes()
    if hasattr(picture, "read"):
        return picture.read()
    from PIL import Image, ImageOps

    if isinstance(picture, Image.Image):
        image = ImageOps.exif_transpose(picture)
    elif getattr(picture, "dtype", None) == "uint8" and picture.shape[2:] in ((), (3,), (4,)):
        image = Image.fromarray(picture)
    else:
        raise TypeError(
            "A picture is a path, bytes, a Pillow image, or a uint8 array in grey or RGB."
        )
    file = io.BytesIO()
    small = image.mode in ("RGB", "L") and image.width * image.height < 4e6
    image.save(file, "BMP" if small else "PNG", compress_level=1)
    return file.getvalue()


def pictures(given: Iterable["Picture | tuple[float, Picture]"]) -> Generator[Timed, None, None]:
    for each in given:
        yield (each[0], encoded(each[1])) if isinstance(each, tuple) else (None, encoded(each))


def camera(number: int) -> Generator[Timed, None, None]:
    import cv2

    capture, began = cv2.VideoCapture(number), time.monotonic()
    try:
        while (read := capture.read())[0]:
            yield time.monotonic() - began, _jpeg(read[1], "BGR")
        raise OSError(f"Camera {number} gives no picture. Is it connected, allowed and not in use?")
    finally:
        capture.release()


def network_camera(address: str) -> Generator[Timed, None, None]:
    import av

    options, first, at = {"rtsp_transport": "tcp", "analyzeduration": "200000"}, None, 0.0
    try:
        with av.open(address, options=options, timeout=NETWORK_WAIT_S) as container:
            for frame in container.decode(video=0):
                at = at if frame.pts is None else frame.time  # The first may have none.
                first = at if first is None else first
                yield at - first, _jpeg(frame.to_ndarray(format="rgb24"), "RGB")
    except av.FFmpegError as error:  # Its own message has the address, and so any password.
        raise OSError(f"Cannot read the camera: {error.strerror}. Check its address.") from None


def video_file(path: Path) -> Generator[Timed, None, None]:
    """In chunks that end between frames, so that a stream can stop after any of them."""
    with path.open("rb") as file:
        head, _ = file.read(8), file.seek(0)
        kind = "mp4" if head[4:] in MP4_BOXES else "flv" if head.startswith(b"FLV") else None
        yield from ((None, each) for each in (_rewrapped(file, kind) if kind else _cut(path, file)))


def _cut(path: Path, file: IO[bytes]) -> Generator[bytes, None, None]:
    from mien.media.demux import Demuxer

    # Whatever is wrong with the file, the server will say.
    with suppress(MienError), path.open("rb") as scout, closing(Demuxer(scout)) as demuxer:
        for _ in demuxer:
            while (size := demuxer.position - file.tell()) >= CHUNK_BYTES:
                yield file.read(min(size, MAX_CHUNK_BYTES))
    yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _rewrapped(file: IO[bytes], kind: str) -> Generator[bytes, None, None]:
    """An MP4's index may be at its end, and an FLV's video begin late. Nothing is encoded again."""
    import av

    written: list[bytes] = []
    sink: Any = type("Sink", (), {"write": staticmethod(written.append)})
    try:
        with av.open(file, "r", kind, metadata_errors="ignore") as source:
            video = source.streams.video[0]
            if kind == "mp4" and video.codec_context.codec.canonical_name not in ("av1", "vp9"):
                kind = "mov"
            layout = {"flush_packets": "1"} | ({} if kind == "flv" else FRAGMENTED)
            with av.open(sink, "w", kind, container_options=layout) as copy:
                track = copy.add_stream_from_template(video, opaque=True)
                for packet in source.demux(video):
                    if packet.size:
                        packet.stream = track
                        copy.mux(packet)
                    if written:
                        yield b"".join(written)
                        written.clear()
    except (av.FFmpegError, IndexError) as error:
        raise OSError(f"{file.name} has no video that can be read.") from error
    yield b"".join(written)


def _jpeg(pixels: Any, order: str) -> bytes:
    import numpy as np
    import simplejpeg

    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), JPEG_QUALITY, order, "420"))
