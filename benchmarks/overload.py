"""Cameras at three times what a worker can serve. It has one core, and all else the other.

python -m benchmarks.overload DATA [--minutes 10]
"""

import asyncio
import math
import os
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import client, processes, scoring
from benchmarks.live import FPS, Load, camera, cameras
from benchmarks.speed.bench import Bench, as_jpegs, wall_s
from mien.cli.process import run_event_loop

TIMES_CAPACITY = 3
STREAMS, SAMPLES = 8, 10


async def overload(
    service: processes.Service, jpegs: list[bytes], count: int, seconds: float
) -> Load:
    running, late = asyncio.create_task(cameras(service, jpegs, count, seconds)), Load()
    for _ in range(SAMPLES):
        await asyncio.sleep(seconds / (SAMPLES + 0.2))
        sizes = [
            each.megabytes() for each in (service.gateway, service.redis, *service.workers) if each
        ]
        print("MB of gateway, Redis and worker:", *(f"{size:.0f}" for size in sizes), flush=True)
        await camera(service, jpegs, 0.1, 0, late)
    print(f"Of {SAMPLES} further cameras, {late.refused} were refused")
    return await running


def main() -> None:
    parser = scoring.arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    args, (first, *_, last) = parser.parse_args(), sorted(os.sched_getaffinity(0))
    jpegs = as_jpegs(Bench(args.data, None, None, 1).frames("talking.mp4"))
    os.sched_setaffinity(0, {first})
    with processes.cluster(workers=1) as service, ThreadPoolExecutor(STREAMS) as pool:
        for thread in psutil.Process(service.workers[0].handle.pid).threads():
            os.sched_setaffinity(thread.id, {last})
        took_s = wall_s(
            lambda: list(pool.map(client.stream, [service] * STREAMS, [jpegs] * STREAMS))
        )
        capacity, seconds = STREAMS * len(jpegs) / took_s, 60 * args.minutes
        count = math.ceil(TIMES_CAPACITY * capacity / FPS)
        load = run_event_loop(overload(service, jpegs, count, seconds))
    served = len(load.latencies) / seconds
    print(
        f"Capacity: {capacity:.0f} frames a second. {count} cameras sent {load.sent / seconds:.0f}."
    )
    print(
        f"Served {served:.0f}, or {served / capacity:.0%}; each camera "
        f"{min(load.served) / seconds:.1f} to {max(load.served) / seconds:.1f}"
    )
    print(f"Latency: median {load.percentile_ms(50):.0f} ms, p99 {load.percentile_ms(99):.0f} ms")


if __name__ == "__main__":
    main()
