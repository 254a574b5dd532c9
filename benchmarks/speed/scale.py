"""Many sessions, many cores, and none."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import client, processes, videos
from benchmarks.live import cameras
from benchmarks.speed.bench import Bench, as_jpegs, median, service_ms, wall_s
from mien.cli.process import run_event_loop

SESSIONS = (1, 8, 64)
SESSION_FRAMES = 60
LIVE_S, IDLE_S = 30, 10


def by_sessions(bench: Bench) -> None:
    jpegs = as_jpegs(bench.frames("talking.mp4", most=SESSION_FRAMES))
    with processes.cluster(workers=1) as service:

        def run(count: int) -> None:
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(lambda _: client.stream(service, jpegs), range(max(count, 8))))

        runs = {
            str(n): partial(service_ms, service, partial(run, n), max(n, 8) * len(jpegs))
            for n in SESSIONS
        }
        rounds = bench._replace(rounds=min(bench.rounds, 3)).interleaved(runs)
        for name in runs:
            print(
                f"{name:>2} sessions: {median(rounds, name):.2f} ms a frame, "
                f"{median(rounds, name, '8'):.2f}x that of 8"
            )
        print(f"The worker's memory afterwards: {service.workers[0].megabytes():.0f} MB")


def live(bench: Bench) -> None:
    jpegs = as_jpegs(bench.frames("talking.mp4"))
    for name, start in (
        ("one process", processes.gateway),
        ("Redis, two workers", partial(processes.cluster, 2)),
    ):
        with start() as service:
            before, load = service.cpu_seconds(), run_event_loop(cameras(service, jpegs, 8, LIVE_S))
            cpu_ms = 1000 * (service.cpu_seconds() - before) / len(load.latencies)
            parts = [
                f"{1000 * p.cpu_seconds() / load.sent:.2f}"
                for p in (service.gateway, service.redis)
                if p
            ]
        print(
            f"8 cameras, {name}: {load.dropped:.2%} dropped, latency "
            f"{load.percentile_ms(50):.1f} ms, "
            f"p99 {load.percentile_ms(99):.1f} ms; CPU {cpu_ms:.2f} ms a frame (gateway, "
            f"Redis: {', '.join(parts)})",
            flush=True,
        )
    print(f"A frame has {sum(map(len, jpegs)) / len(jpegs) / 1000:.0f} kB")


def two_jobs(bench: Bench) -> None:
    frames = bench.frames("talking.mp4", most=150)
    clip = videos.rewrapped(videos.video(frames + frames[::-1]), "mp4", 3)

    def both(service: processes.Service) -> None:
        for job in [client.submit(service, clip) for _ in range(2)]:
            client.finished(service, job)

    with processes.cluster(workers=1) as one, processes.cluster(workers=2) as two:
        rounds = bench.interleaved(
            {"one": partial(wall_s, partial(both, one)), "two": partial(wall_s, partial(both, two))}
        )
    print(
        f"Two jobs: {median(rounds, 'one'):.1f} s on one worker, {median(rounds, 'two'):.1f} "
        f"s on two: {median(rounds, 'one', 'two'):.2f}x"
    )


def footprint(bench: Bench) -> None:
    def start() -> float:
        began = time.perf_counter()
        with processes.gateway() as service:
            service.http.get("/readyz").raise_for_status()
            return time.perf_counter() - began

    print(f"Start to ready: {median(bench.interleaved({'start': start}), 'start'):.2f} s")
    jpegs = as_jpegs(bench.frames("talking.mp4"))
    for name, started in (
        ("one process", processes.gateway),
        ("Redis, one worker", partial(processes.cluster, 1)),
    ):
        with started() as service:
            client.stream(service, jpegs)
            idle = service_ms(service, partial(time.sleep, IDLE_S), IDLE_S) / 1000
            sizes = ", ".join(
                f"{each.megabytes():.0f} MB" for each in (service.gateway, *service.workers)
            )
        print(f"{name}: idle at {idle:.1%} of a core; memory after streaming {sizes}")
