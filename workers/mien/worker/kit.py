"""What a worker's tasks share: threads for slow steps, and the recognizers it has been sent."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from typing import TypeVar

from mien.analysis.pipeline import Request
from mien.analysis.recognize.trained.model import Trained
from mien.analysis.steps import Pause, Steps
from mien.broker import metrics
from mien.protocol.mail import Asked
from mien.protocol.options import Options

T = TypeVar("T")

ASIDE_PIXELS = {"cpu": 10_000_000, "cuda": 0}
"""A larger picture is decoded in another thread: on a CPU so that it holds up no live stream, and
on a GPU so that decoding overlaps inference."""
KEPT_RECOGNIZER_BYTES = 256 * 2**20

parse_options = lru_cache(maxsize=256)(Options.model_validate_json)


class Kit:
    def __init__(self, device: str = "cpu", threads: int = 1) -> None:
        self._aside_pixels = ASIDE_PIXELS[device]
        self._decoders = ThreadPoolExecutor(threads, "decoding")
        self._recognizers: dict[str, tuple[Trained, int]] = {}
        """By digest, the least recently used first."""
        self._awaited: dict[str, Future[bytes]] = {}

    def close(self) -> None:
        self._decoders.shutdown(wait=False, cancel_futures=True)

    def decode(self, work: Callable[[], T], pixels: int) -> Steps[T]:
        if pixels < self._aside_pixels:
            return _timed("decode", work)
        return (yield from self._aside(partial(_timed, "decode", work)))

    def request(
        self, asked: Asked, ask_for: Callable[[str], None], emotion: bool
    ) -> Steps[Request]:
        recognizers = {}
        for name, digest in asked.recognizers:
            if digest not in self._recognizers:
                arrival = self._awaited.setdefault(digest, Future())
                ask_for(digest)
                yield Pause(arrival)
                data = arrival.result()
                if digest not in self._recognizers:
                    self._keep(
                        digest, (yield from self._aside(partial(Trained.load, data))), len(data)
                    )
            self._recognizers[digest] = self._recognizers.pop(digest)
            recognizers[name] = self._recognizers[digest][0]
        return Request(parse_options(asked.options), emotion, recognizers)

    def receive(self, digest: str, data: bytes) -> None:
        if arrival := self._awaited.pop(digest, None):
            arrival.set_result(data)

    def _aside(self, work: Callable[[], T]) -> Steps[T]:
        future = self._decoders.submit(work)
        try:
            yield Pause(future)
        finally:
            future.cancel()
        return future.result()

    def _keep(self, digest: str, recognizer: Trained, size: int) -> None:
        kept = self._recognizers
        while kept and size + sum(each for _, each in kept.values()) > KEPT_RECOGNIZER_BYTES:
            del kept[next(iter(kept))]
        kept[digest] = recognizer, size


def _timed(stage: str, work: Callable[[], T]) -> T:
    started = time.monotonic()
    try:
        return work()
    finally:
        metrics.stage(stage).observe(time.monotonic() - started)
