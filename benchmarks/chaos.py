"""Kill and freeze workers, gateways and Redis at random under eight lossless streams.

python -m benchmarks.chaos DATA [--faults 100] [--seed 0]

Half the streams send frames and half video, over and over, through the Python client. Every answer
must equal that of an undisturbed run.
"""

import random
import signal
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import processes, scoring, videos
from benchmarks.processes import Process
from benchmarks.speed.bench import FPS, Bench, as_jpegs
from mien.client import Client, MienError, UnreachableError

STREAMS, WORKERS = 8, 3
FAULTS = {
    "kill a worker": 9,
    "freeze a worker": 7,
    "kill the gateway": 2,
    "kill Redis": 1,
    "freeze Redis": 1,
}
"""With their weights."""
FREEZE_S = (0.3, 3)
CHECKPOINTED_S = 2.5
"""A stream can resume only once its gateway has replaced the checkpoint lost with Redis."""


class Streams:
    def __init__(self, url: str, sources: list[Any]) -> None:
        self._url, self._sources = url, sources
        with Client(url) as client:
            calm = [client.stream(source, fps=FPS) for source in sources]
            self._expected = [(list(each), each.summary) for each in calm]
        self.stop, self.counts = threading.Event(), Counter[str]()
        self.answered_at, self.longest_gap_s = [0.0] * STREAMS, 0.0

    def run(self, number: int) -> None:
        source, (expected, summary) = self._sources[number % 2], self._expected[number % 2]
        with Client(self._url) as client:
            while not self.stop.is_set():
                stream, seen = client.stream(source, fps=FPS), 0
                try:
                    for seen, (result, wanted) in enumerate(zip_longest(stream, expected), 1):  # noqa: B007
                        last, self.answered_at[number] = self.answered_at[number], time.monotonic()
                        self.longest_gap_s = max(
                            self.longest_gap_s, self.answered_at[number] - last
                        )
                        self.counts["frames right" if result == wanted else "WRONG"] += 1
                    self.counts["summaries right" if stream.summary == summary else "WRONG"] += 1
                except (MienError, UnreachableError) as error:
                    self.counts["BROKEN" if seen else "starts refused during an outage"] += 1
                    print(error) if seen else time.sleep(0.2)

    def recover(self, since: float) -> None:
        processes.wait_for(lambda: min(self.answered_at) > since, "every stream to go on")


def main() -> None:
    parser = scoring.arguments(__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    frames, chance = (
        Bench(args.data, None, None, 1).frames("talking.mp4", most=350),
        random.Random(args.seed),
    )
    gaps = defaultdict[str, list[float]](list)
    with ExitStack() as stack, ThreadPoolExecutor(STREAMS) as pool:
        (clip := Path(stack.enter_context(tempfile.TemporaryDirectory()), "clip.mp4")).write_bytes(
            videos.video(frames)
        )
        service = stack.enter_context(processes.cluster(WORKERS))
        streams = Streams(service.url, [as_jpegs(frames), clip])
        running = [pool.submit(streams.run, number) for number in range(STREAMS)]

        def restarted(victim: Process, *more: str) -> Process:
            victim.kill()
            return stack.enter_context(processes.process(*victim.command, *more))

        try:
            for fault in chance.choices(list(FAULTS), list(FAULTS.values()), k=args.faults):
                streams.recover(time.monotonic())
                time.sleep(chance.random())
                assert service.redis is not None
                streams.longest_gap_s, at = 0, chance.randrange(WORKERS)
                if fault == "kill a worker":
                    service.workers[at] = restarted(service.workers[at])
                elif fault == "kill the gateway":
                    service.gateway = restarted(service.gateway, "--port", service.port)
                elif fault == "kill Redis":
                    service.redis = restarted(service.redis)
                else:
                    victim = service.redis if "Redis" in fault else service.workers[at]
                    victim.handle.send_signal(signal.SIGSTOP)
                    time.sleep(chance.uniform(*FREEZE_S))
                    victim.handle.send_signal(signal.SIGCONT)
                streams.recover(time.monotonic() + 0.3)
                gaps[fault].append(streams.longest_gap_s)
                time.sleep(CHECKPOINTED_S * (fault == "kill Redis"))
        finally:
            streams.stop.set()
            for each in running:
                each.result()
    for fault, seconds in gaps.items():
        print(
            f"{fault}, {len(seconds)} times: the longest pause was {np.median(seconds):.2f} s "
            f"in the median, at most {max(seconds):.2f}"
        )
    print(dict(streams.counts))
    raise SystemExit(streams.counts["WRONG"] + streams.counts["BROKEN"] > 0)


if __name__ == "__main__":
    main()
