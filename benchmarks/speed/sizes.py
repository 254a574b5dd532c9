"""Cost by the size of the picture, and by the number of faces in it."""

import math
from functools import partial

import numpy as np
import skimage.data
from PIL import Image

from benchmarks import client, processes
from benchmarks.speed.bench import VGA, Bench, as_jpegs, median, pipeline_ms, service_ms
from mien.analysis.arrays import Pixels
from mien.analysis.networks import Networks

HD = (1920, 1080)
SIZES = ((640, 360), VGA, (1280, 720), HD, (3840, 2160))
COUNTS = (0, 1, 2, 4, 30)
FRAMES, STILLS = 90, 6


def by_size(bench: Bench) -> None:
    networks = Networks()
    with processes.gateway() as service:
        clips = {f"{w}x{h}": bench.frames("frown.mp4", (w, h), FRAMES) for w, h in SIZES}
        _table(bench, service, networks, clips, "640x480")
        heads = bench.frames("talking.mp4", (200, 250), FRAMES)
        clips = {f"1080p, {count} faces": _crowd(heads, count) for count in COUNTS}
        _table(bench, service, networks, clips, "1080p, 1 faces")


def _table(
    bench: Bench,
    service: processes.Service,
    networks: Networks,
    clips: dict[str, list[Pixels]],
    usual: str,
) -> None:
    rounds = bench.interleaved(
        {name: partial(pipeline_ms, networks, each) for name, each in clips.items()}
    )
    for name, frames in clips.items():
        jpegs, step = as_jpegs(frames), FRAMES // STILLS
        streamed = service_ms(service, partial(client.stream, service, jpegs), FRAMES)
        still = sum(
            service_ms(service, partial(client.faces, service, j), STILLS) for j in jpegs[::step]
        )
        print(
            f"{name:16} found {len(client.faces(service, jpegs[0])):2}, pipeline "
            f"{median(rounds, name):5.1f} ms "
            f"({median(rounds, name, usual):.2f}x), JPEG stream {streamed:5.1f} ms, REST "
            f"{still:5.0f} ms",
            flush=True,
        )


def _crowd(heads: list[Pixels], count: int) -> list[Pixels]:
    """Moving heads, each at another moment, over a cluttered photo."""
    backdrop, frames = np.asarray(Image.fromarray(skimage.data.coffee()).resize(HD)), []
    for index in range(len(heads)):
        frames.append(backdrop.copy())
        for at in range(count):
            top, left = 10 + 265 * math.floor(at / 8), 20 + 236 * (at % 8)
            moment = abs((index + 7 * at) % (2 * len(heads) - 2) - len(heads) + 1)
            frames[-1][top : top + 250, left : left + 200] = heads[moment]
    return frames
