"""Takes jobs from the queue, runs them, and records how they end."""

import asyncio
import logging
import time
from contextlib import suppress

from filelock import FileLock
from pydantic import ValidationError

from mien.broker import metrics
from mien.broker.tracing import request_id
from mien.gateway import disk
from mien.gateway.jobs.store import JobStore, Place, Record
from mien.gateway.jobs.training import make_map, train_recognizer
from mien.gateway.jobs.video import analyse_video
from mien.gateway.jobs.work import Work, in_thread
from mien.gateway.recognizers.store import RecognizerStore
from mien.gateway.switchboard import Switchboard
from mien.protocol.errors import Code, MienError

KINDS = {"video": analyse_video, "recognizer": train_recognizer, "map": make_map}
JOBS_PER_WORKER = {"cpu": 2, "cuda": 16}
"""More than one, so that a short job need not wait for a long one, and a GPU's batches fill."""
SCAN_S = 1.0
SWEEP_S = 600
TICK_S = 0.25
MAX_ATTEMPTS = 5
CANCELLED = "The job was cancelled."

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, board: Switchboard, store: JobStore, recognizers: RecognizerStore, *, emotion: bool
    ) -> None:
        self._board, self._store, self._recognizers = board, store, recognizers
        self._emotion = emotion
        self._running: dict[str, asyncio.Event] = {}
        self._nudged = asyncio.Event()

    def nudge(self) -> None:
        self._nudged.set()

    async def wait(self, job_id: str, most_s: float) -> None:
        """Return after `most_s`, or sooner if the job ends here."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._running.get(job_id, asyncio.Event()).wait(), most_s)

    async def run(self) -> None:
        """Until cancelled, which leaves the jobs under way for the next gateway."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._sweep())
            while True:
                self._nudged.clear()
                try:
                    await self._take_on(group)
                except OSError as error:
                    log.error("Cannot read the queue of jobs: %s", error)
                    await asyncio.sleep(30 * SCAN_S)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._nudged.wait(), SCAN_S)

    async def _sweep(self) -> None:
        while True:
            with suppress(OSError):
                await asyncio.to_thread(self._store.remove_expired)
            await asyncio.sleep(min(SWEEP_S, max(self._store.keep_s, SCAN_S)))

    async def _take_on(self, group: asyncio.TaskGroup) -> None:
        pending = await asyncio.to_thread(self._store.pending)
        metrics.PENDING_JOBS.set(len(pending))
        room = sum(JOBS_PER_WORKER[status.device] for status in self._board.available.values())
        for place in pending:
            if len(self._running) >= room:
                return
            if place.id not in self._running and (lease := await in_thread(place.lease)):
                self._running[place.id] = asyncio.Event()
                group.create_task(self._hold(place, lease))

    async def _hold(self, place: Place, lease: FileLock) -> None:
        request_id.set(place.id)
        try:
            await self._see_through(place)
            self.nudge()
        except (OSError, ValidationError) as error:
            if await asyncio.to_thread(place.record.exists):
                log.error("Cannot read or write a job's record: %s", type(error).__name__)
                await asyncio.sleep(5 * SCAN_S)
        finally:
            lease.release()
            self._running.pop(place.id).set()

    async def _see_through(self, place: Place) -> None:
        if (record := await in_thread(place.read)) is None:  # An upload that never finished.
            return await in_thread(place.remove)
        if record.job.ended:
            return await in_thread(place.leave_queue)
        record.job.status, record.attempts = "running", record.attempts + 1
        error, began = None, time.monotonic()
        try:
            await self._attempt(Work(place, record, self._board, self._recognizers, self._emotion))
        except Exception as raised:
            error = _cause(raised)
        await in_thread(self._store.finish, place, record, error)
        metrics.JOBS.labels(record.job.status).inc()
        outcome = error.code if error else "done"
        return log.info(
            "A %s job ended (%s) in %.1f s", record.job.kind, outcome, time.monotonic() - began
        )

    async def _attempt(self, work: Work) -> None:
        if work.record.attempts > MAX_ATTEMPTS:
            detail = f"{MAX_ATTEMPTS} gateways in a row stopped while they ran this job."
            raise MienError(Code.ANALYSIS_FAILED, detail)
        await in_thread(_note_progress, work.place, work.record.model_copy(deep=True))
        async with asyncio.TaskGroup() as group:
            task = group.create_task(KINDS[work.record.job.kind](work))
            while not (await asyncio.wait([task], timeout=TICK_S))[0]:
                await in_thread(_note_progress, work.place, work.record.model_copy(deep=True))


def _note_progress(place: Place, record: Record) -> None:
    """Fails if the job has been cancelled or deleted."""
    if place.cancellation.exists():
        raise MienError(Code.CANCELLED, CANCELLED)
    place.write(record, durable=False)


def _cause(raised: Exception) -> MienError:
    while isinstance(raised, ExceptionGroup):
        raised = raised.exceptions[0]
    try:
        with disk.storing():
            raise raised
    except MienError as error:
        return error
    except Exception:
        log.exception("A job failed")
        return MienError(Code.ANALYSIS_FAILED, "The job failed. The gateway's log has the cause.")
