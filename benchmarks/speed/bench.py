"""What the parts share: their inputs, and ways to time."""

import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from PIL import Image, ImageOps

from benchmarks import client
from benchmarks.processes import Service
from mien.analysis.arrays import Pixels
from mien.analysis.memory import Memory
from mien.analysis.networks import Networks
from mien.analysis.pipeline import Request, analyse
from mien.analysis.steps import run_alone

FPS = 30
VGA = (640, 480)


class Bench(NamedTuple):
    data: Path
    python: str | None
    task: str | None
    rounds: int

    def frames(self, clip: str, size: tuple[int, int] = VGA, most: int = 240) -> list[Pixels]:
        frames = client.video_frames(self.data / "clips" / clip)[0][:most]
        return [np.asarray(ImageOps.fit(Image.fromarray(frame), size)) for frame in frames]

    def interleaved(self, runs: Mapping[str, Callable[[], float]]) -> list[dict[str, float]]:
        return [{name: run() for name, run in runs.items()} for _ in range(self.rounds)]


def median(rounds: list[dict[str, float]], name: str, over: str | None = None) -> float:
    return statistics.median(each[name] / (each[over] if over else 1) for each in rounds)


def as_jpegs(frames: list[Pixels]) -> list[bytes]:
    return [client.encode(frame, "JPEG", quality=90) for frame in frames]


def pipeline_ms(networks: Networks, frames: list[Pixels], *, tracked: bool = True) -> float:
    """CPU time for a frame, from decoded pixels to JSON, events included."""
    memory, request, started = Memory(), Request(), time.process_time()
    for index, frame in enumerate(frames):
        steps = analyse(frame, index, index / FPS, request, memory if tracked else Memory())
        msgspec.json.encode(run_alone(networks.run, steps).result)
    return 1000 * (time.process_time() - started) / len(frames)


def service_ms(service: Service, work: Callable[[], object], count: int) -> float:
    """The CPU time of gateway, workers and Redis, for each of `count` frames."""
    started = service.cpu_seconds()
    work()
    return 1000 * (service.cpu_seconds() - started) / count


def wall_s(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
