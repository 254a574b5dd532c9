"""CPU time for a frame, interleaved with MediaPipe Face Landmarker's."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import client, processes
from benchmarks.speed.bench import FPS, Bench, as_jpegs, median, pipeline_ms, service_ms
from mien.analysis.networks import Networks
from mien.worker.images import decode

CLIPS = ("acting.mp4", "talking.mp4", "frown.mp4", "occluded.mp4")
STILLS = 60
PEER_OF = {
    "tracked pipeline": "peer, video",
    "stream, one process": "peer, video, JPEG",
    "stream, Redis": "peer, video, JPEG",
    "still pipeline": "peer, image",
    "REST, one process": "peer, image, JPEG",
}


def against_peer(bench: Bench) -> None:
    if not bench.python or not bench.task:
        raise SystemExit("The part `peer` needs --python and --task.")
    with processes.gateway() as single, processes.cluster(workers=1) as cluster:
        for clip in CLIPS:
            rounds = _compare(bench, clip, single, cluster)
            for ours, theirs in PEER_OF.items():
                times = f"{median(rounds, ours):5.2f} ms against {median(rounds, theirs):5.2f}"
                print(f"{clip:13}{ours:20}{times}: {median(rounds, theirs, ours):.2f}x", flush=True)


def _compare(
    bench: Bench, clip: str, single: processes.Service, cluster: processes.Service
) -> list[dict[str, float]]:
    frames, networks = bench.frames(clip), Networks()
    jpegs, step, pipe = as_jpegs(frames), len(frames) // STILLS, subprocess.PIPE
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, frames)
        script = Path(__file__).with_name("mediapipe_side.py")
        command = [str(each) for each in (bench.python, "-P", script, bench.task, file.name, FPS)]
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        ) as peer:
            stills = jpegs[::step]
            rounds = bench.interleaved(
                {
                    "peer, video": partial(_peer_ms, peer, "video 1"),
                    "tracked pipeline": partial(pipeline_ms, networks, frames),
                    **{
                        name: partial(
                            service_ms, each, partial(client.stream, each, jpegs), len(jpegs)
                        )
                        for name, each in (
                            ("stream, one process", single),
                            ("stream, Redis", cluster),
                        )
                    },
                    "JPEG": partial(_decoding_ms, jpegs),
                    "peer, image": partial(_peer_ms, peer, f"image {step}"),
                    "still pipeline": partial(pipeline_ms, networks, frames[::step], tracked=False),
                    "REST, one process": partial(
                        service_ms,
                        single,
                        lambda: [client.faces(single, j) for j in stills],
                        len(stills),
                    ),
                }
            )
    for each in rounds:
        each |= {
            f"peer, {mode}, JPEG": each[f"peer, {mode}"] + each["JPEG"]
            for mode in ("video", "image")
        }
    return rounds


def _peer_ms(peer: subprocess.Popen[str], order: str) -> float:
    assert peer.stdin is not None
    assert peer.stdout is not None
    print(order, file=peer.stdin, flush=True)
    if not (line := peer.stdout.readline()):
        raise SystemExit("The peer stopped. Run mediapipe_side.py by itself to see why.")
    ms, found = map(float, line.split())
    if found < 0.9:
        print(
            f"The peer ({order}) found a face in only {found:.0%} of the frames, which "
            "makes it faster."
        )
    return ms


def _decoding_ms(jpegs: list[bytes]) -> float:
    started = time.process_time()
    for jpeg in jpegs:
        decode(jpeg)
    return 1000 * (time.process_time() - started) / len(jpegs)
