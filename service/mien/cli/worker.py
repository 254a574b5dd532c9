"""Starting a worker."""

import asyncio
import logging
import signal
import sys
import threading
from contextlib import aclosing, suppress
from http.server import ThreadingHTTPServer

import cv2
from prometheus_client import MetricsHandler

from mien.analysis.networks import Networks, SetupError
from mien.broker.interface import Broker
from mien.cli.process import listen, redis_broker, run_event_loop
from mien.cli.settings import WorkerSettings
from mien.worker.loop import Worker

log = logging.getLogger(__name__)


def make_worker(broker: Broker, settings: WorkerSettings) -> Worker:
    cv2.setNumThreads(settings.threads)
    try:
        networks = Networks(settings.model_dir, settings.device.value, settings.threads)
    except SetupError as error:
        sys.exit(str(error))
    return Worker(broker, networks, settings.threads)


def run_worker(redis: str, settings: WorkerSettings, metrics: tuple[str, int] | None) -> None:
    broker = redis_broker(redis)
    worker = make_worker(broker, settings)
    if metrics:
        _serve_metrics(worker, *metrics)
    log.info("Started %s", worker.id)
    run_event_loop(_work_until_signalled(broker, worker))


def _serve_metrics(worker: Worker, host: str, port: int) -> None:
    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            if self.path != "/healthz":
                return super().do_GET()
            self.send_response(200 if worker.healthy else 503)
            return self.end_headers()

    server = ThreadingHTTPServer((host, port), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listen(host, port, "--metrics-port")
    log.info("Metrics are on port %d", server.socket.getsockname()[1])
    threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()


async def _work_until_signalled(broker: Broker, worker: Worker) -> None:
    work, loop, signalled = (
        asyncio.create_task(worker.run()),
        asyncio.get_running_loop(),
        asyncio.Event(),
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    work.add_done_callback(lambda _: signalled.set())
    async with aclosing(broker):
        await signalled.wait()
        if not work.done():
            log.info("Draining")
            await worker.drain()
        work.cancel()
        with suppress(asyncio.CancelledError):
            await work
