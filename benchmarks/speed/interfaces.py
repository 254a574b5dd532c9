"""One clip through each interface, and a job's time and memory by the video's length."""

import json
import subprocess
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import client, processes, videos
from benchmarks.speed.bench import FPS, Bench, as_jpegs, service_ms, wall_s
from mien.client import Client
from mien.exports.formats import FORMATS

JS_CLIENT = Path(__file__).parents[2] / "clients" / "js" / "mien.js"
NODE_STREAM = """
import { readFileSync, readdirSync } from "node:fs";
const { Mien } = await import(process.argv[1]);
const frames = readdirSync(".").sort().map((name) => readFileSync(name));
for await (const _ of new Mien({ url: process.argv[2] }).stream(frames, { fps: 30 }));
"""
LENGTHS_S = (10, 180, 1800)


def by_interface(bench: Bench) -> None:
    frames = bench.frames("talking.mp4", most=350)
    jpegs, clip = as_jpegs(frames), videos.video(frames)
    with (
        tempfile.TemporaryDirectory() as folder,
        processes.gateway() as service,
        Client(service.url) as mien,
    ):
        path, pictures = Path(folder, "clip.mp4"), Path(folder, "frames")
        path.write_bytes(clip)
        pictures.mkdir()
        for index, jpeg in enumerate(jpegs):
            (pictures / f"{index:04}.jpg").write_bytes(jpeg)
        chunks, job = (
            client.chunked(videos.rewrapped(clip, "mpegts"), 2**14),
            client.run_job(service, clip),
        )
        labelled = client.zipped(
            {f"{'ab'[at % 2]}/{at}.jpg": jpeg for at, jpeg in enumerate(jpegs)}
        )
        recognizer = client.run_job(service, labelled, "recognizers")["recognizer"]
        baseline = json.loads(mien.baseline(jpegs[0]).model_dump_json())

        def command(*arguments: object) -> Callable[[], object]:
            line = [*processes.MIEN, *map(str, arguments), "--overwrite"]
            return partial(subprocess.run, line, cwd=folder, check=True, capture_output=True)

        node = ["node", "--experimental-websocket", "--input-type=module", "-e", NODE_STREAM]
        roads: dict[str, Callable[[], object]] = {
            "REST": lambda: [client.faces(service, jpeg) for jpeg in jpegs],
            "frames": partial(client.stream, service, jpegs),
            **{
                f"frames, {name}": partial(client.stream, service, jpegs, options=options)
                for name, options in {
                    "landmarks": {"include": ["landmarks"]},
                    "features": {"include": ["features"]},
                    "baseline": {"baseline": baseline},
                    "recognizer": {"recognizers": [recognizer]},
                }.items()
            },
            "chunks": partial(client.stream, service, chunks, input="video"),
            "job": partial(client.run_job, service, clip),
            **{f"export {kind}": partial(client.exported, service, job, kind) for kind in FORMATS},
            "training": partial(client.run_job, service, labelled, "recognizers"),
            "map": partial(client.run_job, service, clip, "maps"),
            "Python, analyze": lambda: [mien.analyze(jpeg) for jpeg in jpegs],
            "Python, frames": lambda: list(mien.stream(jpegs, fps=FPS)),
            "Python, file": lambda: list(mien.stream(path)),
            "Node, frames": partial(
                subprocess.run,
                [*node, JS_CLIENT.as_uri(), service.url],
                cwd=pictures,
                check=True,
                capture_output=True,
            ),
            "mien analyze, photos": command("analyze", pictures, "-o", "out.csv"),
            "mien analyze, video": command("analyze", path, "-o", "out.csv"),
            "mien analyze, overlay": command("analyze", path, "--overlay", "out.mp4"),
        }
        for name, road in roads.items():
            before, took_s = service.cpu_seconds(), wall_s(road)
            cpu_ms = 1000 * (service.cpu_seconds() - before) / len(frames)
            print(
                f"{name:24}server CPU {cpu_ms:5.2f} ms a frame, wall "
                f"{1000 * took_s / len(frames):5.2f}",
                flush=True,
            )


def by_length(bench: Bench) -> None:
    frames = bench.frames("talking.mp4", most=150)
    loop = videos.video(frames + frames[::-1])
    for seconds in LENGTHS_S:
        clip, peaks, done = (
            videos.rewrapped(loop, "mp4", seconds // 10),
            [0.0, 0.0],
            threading.Event(),
        )
        with processes.cluster(workers=1) as service:
            watcher = threading.Thread(target=_watch, args=(service, peaks, done))
            watcher.start()
            job = client.submit(service, clip)
            cpu_ms = service_ms(service, partial(client.finished, service, job), seconds * FPS)
            exports = {
                kind: wall_s(partial(_download, service, job["id"], kind)) for kind in FORMATS
            }
            done.set()
            watcher.join()
            drift = _drift(service, job["id"], len(frames) * 2)
        print(
            f"{seconds:5} s: {cpu_ms:.2f} ms a frame; drift {drift:.2f} degrees; peak memory "
            f"of gateway {peaks[0]:.0f} MB, worker {peaks[1]:.0f} MB; exports, s:",
            ", ".join(f"{kind} {took_s:.2f}" for kind, took_s in exports.items()),
            flush=True,
        )


def _drift(service: processes.Service, job: str, period: int) -> float:
    """Of the mean pose, from the loop's first turn to its last."""
    with Client(service.url) as mien:
        poses = (face["pose"] for result in mien.results(job) for face in result["faces"][:1])
        angles = np.array([(pose["yaw"], pose["pitch"], pose["roll"]) for pose in poses if pose])
    return float(np.abs(angles[:period].mean(axis=0) - angles[-period:].mean(axis=0)).max())


def _watch(service: processes.Service, peaks: list[float], done: threading.Event) -> None:
    while not done.wait(0.1):
        peaks[:] = map(max, peaks, (service.gateway.megabytes(), service.workers[0].megabytes()))


def _download(service: processes.Service, job: str, kind: str) -> None:
    with service.http.stream("GET", f"/v1/jobs/{job}/result?format={kind}") as response:
        for _ in response.raise_for_status().iter_raw():
            pass
