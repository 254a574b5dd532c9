"""Real gateways, workers and Redis servers on loopback, for benchmarks and tests."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import httpx
import psutil

T = TypeVar("T")

MIEN = (sys.executable, "-m", "mien.cli")
START_S = 60


def wait_for(condition: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + START_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {START_S} s for {what}")
        time.sleep(0.02)
    return value


def environment(**settings: str) -> dict[str, str]:
    """This process's environment, with no MIEN_* setting but those given."""
    return {k: v for k, v in os.environ.items() if not k.startswith("MIEN_")} | settings


@dataclass
class Process:
    handle: subprocess.Popen[bytes]
    log: Path
    command: tuple[str, ...]

    def printed(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            if self.handle.poll() is not None:
                raise RuntimeError(f"{self.handle.args!r} stopped:\n{self.log.read_text()}")
            return re.search(pattern, self.log.read_text())

        return wait_for(search, repr(pattern))

    def cpu_seconds(self) -> float:
        """Its own, and that of its children that have ended."""
        return float(sum(psutil.Process(self.handle.pid).cpu_times()[:4]))

    def megabytes(self) -> float:
        return float(psutil.Process(self.handle.pid).memory_info().rss / 1e6)

    def kill(self) -> None:
        self.handle.kill()
        self.handle.wait()


@contextmanager
def process(*command: str, **settings: str) -> Iterator[Process]:
    """Run a command in an empty folder until the block ends."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        handle = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(**{"MIEN_DATA_DIR": f"{folder}/data"} | settings),
            stdout=log,
            stderr=log,
        )
        try:
            yield Process(handle, Path(folder, "log"), command)
        finally:
            handle.kill()
            handle.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def redis_server(program: str = "redis-server") -> Iterator[tuple[str, Process]]:
    port = free_port()
    with process(program, "--bind", "127.0.0.1", "--port", str(port), "--save", "") as server:
        server.printed("Ready to accept")
        yield f"redis://127.0.0.1:{port}", server


@dataclass
class Service:
    url: str
    http: httpx.Client
    gateway: Process
    workers: list[Process] = field(default_factory=list)
    redis: Process | None = None
    redis_url: str = ""

    def wait_for_workers(self, count: int) -> None:
        wait_for(lambda: self.http.get("/v1/info").json()["workers"] == count, f"{count} workers")

    @property
    def port(self) -> str:
        return self.url.rpartition(":")[2]

    def cpu_seconds(self) -> float:
        return sum(each.cpu_seconds() for each in (self.gateway, self.redis, *self.workers) if each)


@contextmanager
def gateway(*arguments: str, program: tuple[str, ...] = MIEN, **settings: str) -> Iterator[Service]:
    """`mien serve`, which has a worker of its own unless the arguments name a Redis."""
    with process(*program, "serve", "--port", "0", *arguments, **settings) as server:
        url = server.printed(r"listening on (\S+)\n")[1]
        key = settings.get("MIEN_API_KEYS", "").split(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        with httpx.Client(base_url=url, headers=headers, timeout=START_S, trust_env=False) as http:
            yield Service(url, http, server)


@contextmanager
def cluster(workers: int, **settings: str) -> Iterator[Service]:
    """A gateway, a Redis, and workers."""
    with ExitStack() as stack:
        url, redis = stack.enter_context(redis_server())
        started = [
            stack.enter_context(process(*MIEN, "worker", "--redis", url)) for _ in range(workers)
        ]
        service = stack.enter_context(gateway("--redis", url, program=MIEN, **settings))
        service.workers, service.redis, service.redis_url = started, redis, url
        service.wait_for_workers(workers)
        yield service
