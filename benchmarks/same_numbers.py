"""Stream a clip as JPEG frames through Redis and two workers, and compare with one process.

python -m benchmarks.same_numbers CLIP
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import client, processes

STREAMS = 4
"""Two on each worker, so that their faces share batches."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    frames, fps = client.video_frames(parser.parse_args().clip)
    jpegs = [client.encode(frame, "JPEG", quality=90) for frame in frames]
    start = {"fps": fps, "options": {"include": ["landmarks"]}}
    with processes.gateway() as service:
        *expected, summary = client.stream(service, jpegs, **start)
    print(
        f"In-process: {len(expected)} frames, {sum(bool(f['faces']) for f in expected)} with a face"
    )
    print("Tracks:", summary["tracks"])
    with processes.cluster(workers=2) as service, ThreadPoolExecutor(STREAMS) as pool:
        before = [worker.cpu_seconds() for worker in service.workers]
        runs = list(pool.map(lambda _: client.stream(service, jpegs, **start), range(STREAMS)))
        spent = [w.cpu_seconds() - b for w, b in zip(service.workers, before, strict=True)]
    print("CPU seconds of each worker:", *(f"{seconds:.1f}" for seconds in spent))
    for *answers, _ in runs:
        in_order = [answer["index"] for answer in answers] == list(range(len(jpegs)))
        same = sum(answer == wanted for answer, wanted in zip(answers, expected, strict=False))
        print(f"Through Redis: each answered once and in order: {in_order}; identical: {same}")
    if any(run != [*expected, summary] for run in runs):
        raise SystemExit("The results differ")


if __name__ == "__main__":
    main()
