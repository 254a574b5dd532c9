"""CPU time for a frame, Mien against MediaPipe Face Landmarker, interleaved on one core (Linux).

python -m benchmarks.speed CLIP --python PYTHON_WITH_MEDIAPIPE --task face_landmarker.task
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

from benchmarks import client, processes
from mien.analysis.acquire.track import Tracker
from mien.analysis.arrays import Pixels
from mien.analysis.networks import Networks
from mien.analysis.pipeline import analyse
from mien.analysis.steps import run_alone
from mien.protocol.options import Options
from mien.worker.images import decode

Timing = tuple[float, int]
"""CPU seconds for the whole clip, and the number of frames with a face."""


def time_peer(peer: subprocess.Popen[str], mode: str) -> Timing:
    assert peer.stdin is not None
    assert peer.stdout is not None
    print(mode, file=peer.stdin, flush=True)
    if not (line := peer.stdout.readline()):
        raise SystemExit("The peer stopped. Run benchmarks/peer.py by itself to see why.")
    return float(line.split()[0]), int(line.split()[1])


def time_pipeline(networks: Networks, frames: list[Pixels], fps: float, *, tracked: bool) -> Timing:
    """Decoded pixels in, JSON out."""
    tracker, options, found, started = Tracker(), Options(), 0, time.process_time()
    for index, frame in enumerate(frames):
        steps = analyse(frame, index, index / fps, options, tracker if tracked else Tracker())
        result, tracker = run_alone(networks.run, steps)
        msgspec.json.encode(result)
        found += bool(result["faces"])
    return time.process_time() - started, found


def time_decoding(jpegs: list[bytes]) -> Timing:
    started = time.process_time()
    for jpeg in jpegs:
        decode(jpeg)
    return time.process_time() - started, 0


def time_stream(service: processes.Service, jpegs: list[bytes], fps: float) -> Timing:
    started = service.cpu_seconds()
    answers = client.stream(service, jpegs, fps=fps)[:-1]
    return service.cpu_seconds() - started, sum(bool(answer["faces"]) for answer in answers)


def time_rest(service: processes.Service, jpegs: list[bytes]) -> Timing:
    started = service.cpu_seconds()
    found = sum(bool(client.faces(service, jpeg)) for jpeg in jpegs)
    return service.cpu_seconds() - started, found


def report(runs: dict[str, Callable[[], Timing]], frames: int, rounds: int) -> None:
    timings = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    for name in runs:
        ms = [1000 * timing[name][0] / frames for timing in timings]
        spread = f"{statistics.median(ms):6.2f} ms ({min(ms):.2f}-{max(ms):.2f})"
        print(f"{name:20}{spread}, a face in {timings[0][name][1]} of {frames} frames")
    comparisons = {
        "tracked pipeline": ["peer, video"],
        "stream, in-process": ["peer, video", "JPEG decoding"],
        "stream, Redis": ["peer, video", "JPEG decoding"],
        "still pipeline": ["peer, image"],
        "REST, in-process": ["peer, image", "JPEG decoding"],
    }
    for ours, theirs in comparisons.items():
        ratio = statistics.median(sum(t[name][0] for name in theirs) / t[ours][0] for t in timings)
        print(f"{ours}: {ratio:.2f} times as fast as {' + '.join(theirs)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--python", required=True)
    parser.add_argument("--task", required=True)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Every process below inherits this.
    cv2.setNumThreads(1)
    frames, fps = client.video_frames(args.clip)
    jpegs = [client.encode(frame, "JPEG", quality=90) for frame in frames]
    print(f"{args.clip.name}: {frames[0].shape[1]}x{frames[0].shape[0]} at {fps:.0f} fps")
    networks = Networks()
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, frames)
        command = [
            args.python,
            str(Path(__file__).with_name("peer.py")),
            args.task,
            file.name,
            str(fps),
        ]
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        with (
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True) as peer,
            processes.gateway() as single,
            processes.cluster(workers=1) as cluster,
        ):
            runs: dict[str, Callable[[], Timing]] = {
                "peer, video": partial(time_peer, peer, "video"),
                "tracked pipeline": partial(time_pipeline, networks, frames, fps, tracked=True),
                "stream, in-process": partial(time_stream, single, jpegs, fps),
                "stream, Redis": partial(time_stream, cluster, jpegs, fps),
                "JPEG decoding": partial(time_decoding, jpegs),
                "peer, image": partial(time_peer, peer, "image"),
                "still pipeline": partial(time_pipeline, networks, frames, fps, tracked=False),
                "REST, in-process": partial(time_rest, single, jpegs),
            }
            report(runs, len(frames), args.rounds)


if __name__ == "__main__":
    main()
