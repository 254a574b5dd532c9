"""Time for small and large inputs, through one `mien serve` process.

python -m benchmarks.sizes
"""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import skimage.data
from PIL import Image

from benchmarks import client, processes

STREAM_FRAMES = 60
REPEATS = 5
SCENES = (
    ((640, 480), 0),
    ((640, 480), 1),
    ((1920, 1080), 0),
    ((1920, 1080), 1),
    ((1920, 1080), 4),
    ((1920, 1080), 30),
    ((3840, 2160), 1),
    ((8000, 6000), 1),
    ((8000, 6000), 30),
)


def scene(size: tuple[int, int], count: int) -> bytes:
    """The astronaut's head in a grid, over a photo without a face."""
    picture = Image.fromarray(skimage.data.rocket()).resize(size)
    columns = math.ceil(math.sqrt(count)) or 1
    side = int(size[1] / columns * 0.9)
    head = Image.fromarray(skimage.data.astronaut()).crop((125, 23, 325, 223)).resize((side, side))
    for row, column in (divmod(at, columns) for at in range(count)):
        picture.paste(head, (column * size[0] // columns, row * size[1] // columns))
    return client.encode(picture, "JPEG", quality=90)


def milliseconds(action: Callable[[], Any], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def main() -> None:
    print("| JPEG | Faces found | REST, ms | Lossless stream, ms a frame |\n|---|---|---|---|")
    with processes.gateway() as service:

        def streamed(jpeg: bytes, frames: int = STREAM_FRAMES, **options: Any) -> float:
            action = partial(client.stream, service, [jpeg] * frames, options=options)
            return milliseconds(action, 3) / frames

        for size, count in SCENES:
            jpeg = scene(size, count)
            found = len(client.faces(service, jpeg))
            rest = milliseconds(partial(client.faces, service, jpeg))
            stream = f"{streamed(jpeg):.1f}" if size[0] <= 3840 else ""
            print(f"| {size[0]} x {size[1]} | {found} of {count} | {rest:.0f} | {stream} |")
        jpeg = scene((640, 480), 1)
        make = partial(service.http.post, "/v1/baselines", content=jpeg)
        print(f"A baseline of a 640 x 480 still: {milliseconds(make):.0f} ms")
        extras = {
            "include=landmarks": {"include": ["landmarks"]},
            "include=features": {"include": ["features"]},
            "baseline": {"baseline": make().json()},
        }
        for name, options in {"no option": {}, **extras}.items():
            print(f"A 640 x 480 frame with {name}: {streamed(jpeg, 300, **options):.1f} ms")


if __name__ == "__main__":
    main()
