"""Cameras that send at their own pace, whatever comes back."""

import asyncio
import json
import time
from dataclasses import dataclass, field

import numpy as np
from websockets.asyncio.client import connect

from benchmarks.processes import Service

FPS = 30


@dataclass
class Load:
    sent: int = 0
    refused: int = 0
    latencies: list[float] = field(default_factory=list)
    served: list[int] = field(default_factory=list)
    """For each camera."""

    @property
    def dropped(self) -> float:
        return 1 - len(self.latencies) / self.sent

    def percentile_ms(self, percent: float) -> float:
        return 1000 * float(np.percentile(self.latencies, percent))


async def camera(
    service: Service, jpegs: list[bytes], seconds: float, delay_s: float, load: Load
) -> None:
    url, sent_at = f"ws{service.url.removeprefix('http')}/v1/stream", dict[int, float]()
    async with connect(url, compression=None, proxy=None, ping_interval=None) as socket:
        await socket.send('{"type": "start"}')
        if json.loads(await socket.recv())["type"] != "ready":
            load.refused += 1
            return

        async def send() -> None:
            began = time.monotonic() + delay_s
            for index in range(round(seconds * FPS)):
                sent_at[index] = began + index / FPS  # A late sender counts against the latency.
                await asyncio.sleep(sent_at[index] - time.monotonic())
                # There and back, so that the loop has no cut.
                await socket.send(jpegs[abs(index % (2 * len(jpegs) - 2) - len(jpegs) + 1)])
                load.sent += 1
            await socket.send('{"type": "end"}')

        sender, index, served = asyncio.create_task(send()), 0, 0
        while not (answer := await socket.recv(decode=False)).startswith(b'{"type":"summary'):
            took_s, index = time.monotonic() - sent_at.pop(index), index + 1
            if answer.startswith(b'{"type":"frame'):
                load.latencies.append(took_s)
                served += 1
        load.served.append(served)
        await sender


async def cameras(service: Service, jpegs: list[bytes], count: int, seconds: float) -> Load:
    """They start within a second, out of step, as real ones do."""
    load, delays = Load(), 0.3 + np.random.default_rng(0).random(count)
    await asyncio.gather(*(camera(service, jpegs, seconds, delay, load) for delay in delays))
    return load
