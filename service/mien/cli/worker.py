"""Starting a worker."""

import asyncio
import logging
import signal
import sys
from contextlib import aclosing, suppress

import cv2

from mien.analysis.networks import Networks, SetupError
from mien.broker.interface import Broker
from mien.cli.process import redis_broker, run_event_loop
from mien.cli.settings import WorkerSettings
from mien.worker.loop import Worker

log = logging.getLogger(__name__)


def make_worker(broker: Broker, settings: WorkerSettings) -> Worker:
    cv2.setNumThreads(settings.threads)
    try:
        return Worker(broker, Networks(settings.model_dir, settings.device.value, settings.threads))
    except SetupError as error:
        sys.exit(str(error))


def run_worker(redis: str, settings: WorkerSettings) -> None:
    broker = redis_broker(redis)
    worker = make_worker(broker, settings)
    log.info("Started %s", worker.id)
    run_event_loop(_work_until_signalled(broker, worker))


async def _work_until_signalled(broker: Broker, worker: Worker) -> None:
    work, loop = asyncio.create_task(worker.run()), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(work.cancel))
    async with aclosing(broker):
        with suppress(asyncio.CancelledError):
            await work
