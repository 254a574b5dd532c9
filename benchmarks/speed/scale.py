"""Many sessions, many cores, and none."""

import signal
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import client, processes, videos
from benchmarks.live import cameras
from benchmarks.speed.bench import FPS, Bench, as_jpegs, median, service_ms, wall_s
from mien.cli.process import run_event_loop
from mien.client import Client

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
    for workers, count in ((0, 3), (0, 4), (0, 8), (2, 4), (2, 6), (2, 8)):
        name = "Redis, two workers" if workers else "one process"
        with processes.cluster(workers) if workers else processes.gateway() as service:
            before = service.cpu_seconds()
            load = run_event_loop(cameras(service, jpegs, count, LIVE_S))
            cpu_ms = 1000 * (service.cpu_seconds() - before) / len(load.latencies)
            parts = [
                f"{1000 * p.cpu_seconds() / load.sent:.2f}"
                for p in (service.gateway, service.redis)
                if p
            ]
        print(
            f"{count} cameras, {name}: {load.dropped:.2%} dropped, latency "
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

    def in_turns() -> None:
        for service in (one, other):
            client.run_job(service, clip)

    def apart() -> None:
        """Two services that share nothing but the machine show what that allows."""
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(client.run_job, (one, other), (clip, clip)))

    with processes.cluster(1) as one, processes.cluster(1) as other, processes.cluster(2) as two:
        runs: dict[str, Callable[[], None]] = {
            "one": partial(both, one),
            "two": partial(both, two),
            "turns": in_turns,
            "apart": apart,
        }
        rounds = bench.interleaved({name: partial(wall_s, run) for name, run in runs.items()})
    print(
        f"Two jobs: {median(rounds, 'one'):.1f} s on one worker, {median(rounds, 'two'):.1f} "
        f"s on two: {median(rounds, 'one', 'two'):.2f}x. Two separate services: "
        f"{median(rounds, 'turns', 'apart'):.2f}x"
    )


def failover(bench: Bench) -> None:
    frames = bench.frames("talking.mp4")
    with tempfile.NamedTemporaryFile() as clip:
        Path(clip.name).write_bytes(videos.video(frames))
        sources: dict[str, list[bytes] | str] = {"frames": as_jpegs(frames), "video": clip.name}
        runs = {
            f"{kind}, {stop.name}": partial(_longest_pause_s, source, stop)
            for kind, source in sources.items()
            for stop in (signal.SIGKILL, signal.SIGSTOP)
        }
        rounds = bench.interleaved(runs)
    for name in runs:
        most = max(each[name] for each in rounds)
        print(f"{name}: a pause of {median(rounds, name):.2f} s, at most {most:.2f}")


def _longest_pause_s(source: list[bytes] | str, stop: signal.Signals) -> float:
    with processes.cluster(workers=2) as service, Client(service.url) as mien:
        before, times = [worker.cpu_seconds() for worker in service.workers], []
        for result in mien.stream(source, fps=FPS):
            times.append(time.monotonic())
            if result["index"] == 100:
                used = np.subtract([worker.cpu_seconds() for worker in service.workers], before)
                service.workers[used.argmax()].handle.send_signal(stop)
    return float(np.diff(times).max())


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
