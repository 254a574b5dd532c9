"""Just enough of a client for benchmarks and tests."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image
from websockets.sync.client import ClientConnection, connect

from benchmarks.processes import Service
from mien.analysis.arrays import Pixels
from mien.protocol.results import Face

Message = dict[str, Any]


def encode(picture: Pixels | Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(file, kind, **({"compress_level": 1} if kind == "PNG" else {}) | options)
    return file.getvalue()


def video_frames(path: Path | io.BytesIO) -> tuple[list[Pixels], float]:
    """A clip's RGB frames, and its frame rate."""
    with av.open(path, "r") as container:
        frames = [
            np.asarray(f.to_ndarray(format="rgb24"), np.uint8) for f in container.decode(video=0)
        ]
        return frames, float(container.streams.video[0].average_rate or 30)


def faces(service: Service, image: bytes | Pixels | Image.Image, **options: Any) -> list[Face]:
    body = image if isinstance(image, bytes) else encode(image)
    response = service.http.post("/v1/analyze", content=body, params=options)
    found: list[Face] = response.raise_for_status().json()["faces"]
    return found


def largest_face(
    service: Service, image: bytes | Pixels | Image.Image, **options: Any
) -> Face | None:
    return next(iter(faces(service, image, **options)), None)


@contextmanager
def socket_to(service: Service, **options: Any) -> Iterator[ClientConnection]:
    url = f"ws{service.url.removeprefix('http')}/v1/stream"
    with connect(url, compression=None, max_size=None, proxy=None, **options) as socket:
        yield socket


@contextmanager
def started(service: Service, **start: Any) -> Iterator[ClientConnection]:
    with socket_to(service) as socket:
        socket.send(json.dumps({"type": "start", **start}))
        if (reply := json.loads(socket.recv()))["type"] != "ready":
            raise RuntimeError(f"The stream did not start: {reply}")
        yield socket


def stream(
    service: Service, inputs: Iterable[bytes | str | Message], **start: Any
) -> list[Message]:
    """Send everything, then `end`. Returns all that came after `ready`; the summary is last."""
    with (
        started(service, **{"mode": "lossless", "fps": 30} | start) as socket,
        ThreadPoolExecutor(1) as pool,
    ):
        answers = pool.submit(lambda: [json.loads(text) for text in socket])
        try:
            for item in inputs:
                socket.send(json.dumps(item) if isinstance(item, dict) else item)
        finally:
            socket.send('{"type": "end"}')
        return answers.result()


def finished(service: Service, job: Message) -> Message:
    while job["status"] in ("queued", "running"):
        job = (
            service.http.get(f"/v1/jobs/{job['id']}", params={"wait": 5}).raise_for_status().json()
        )
    return job


def submit(service: Service, file: bytes, route: str = "jobs", **options: Any) -> Message:
    response = service.http.post(f"/v1/{route}", content=file, params=options)
    job: Message = response.raise_for_status().json()
    return job


def run_job(service: Service, file: bytes, route: str = "jobs", **options: Any) -> Message:
    return finished(service, submit(service, file, route, **options))


def exported(service: Service, job: Message, format: str) -> str:
    response = service.http.get(f"/v1/jobs/{job['id']}/result", params={"format": format})
    return response.raise_for_status().text


def job_results(service: Service, job: Message) -> list[Message]:
    return [json.loads(line) for line in exported(service, job, "jsonl").splitlines()]


def events_of(messages: Iterable[Message]) -> list[Message]:
    return [event for message in messages for event in message.get("events", ())]


def chunked(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


def zipped(files: Mapping[str, bytes | str]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, data in files.items():
            writer.writestr(name, data)
    return archive.getvalue()
