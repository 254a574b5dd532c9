"""Jobs in the data folder, which gateways may share. All of this blocks: call it in a thread.

jobs/OWNER/ID/job.json         the record
jobs/OWNER/ID/upload           until the job ends
jobs/OWNER/ID/results.sqlite
queue/ID.OWNER                 until the job ends
leases/ID                      locked by the gateway that receives or runs it
"""

import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from mien.gateway import disk
from mien.gateway.admission import overloaded
from mien.protocol.errors import Code, MienError
from mien.protocol.jobs import Failure, Job, JobList
from mien.protocol.limits import Capacity


class Record(BaseModel):
    version: Literal[1] = 1
    job: Job
    """Without its summary, which is in the results."""
    baseline: dict[str, Any] | None = None
    """Made from the video's own interval."""
    attempts: int = 0
    """How often it has been picked up since it last got further."""


class Place(NamedTuple):
    root: Path
    owner: str
    id: str

    @property
    def folder(self) -> Path:
        return self.root / "jobs" / self.owner / self.id

    @property
    def record(self) -> Path:
        return self.folder / "job.json"

    @property
    def upload(self) -> Path:
        return self.folder / "upload"

    @property
    def results(self) -> Path:
        return self.folder / "results.sqlite"

    @property
    def cancellation(self) -> Path:
        return self.folder / "cancel"

    @property
    def ticket(self) -> Path:
        return self.root / "queue" / f"{self.id}.{self.owner}"

    def lease(self) -> FileLock | None:
        """A held lock, unless another has it. The system releases it if its holder dies."""
        lock = FileLock(self.root / "leases" / self.id, blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            return None
        return lock

    def read(self) -> Record | None:
        try:
            return Record.model_validate_json(self.record.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, record: Record, *, durable: bool = True) -> None:
        disk.write_whole(self.record, record.model_dump_json().encode(), durable=durable)

    def leave_queue(self) -> None:
        for path in (self.upload, self.cancellation, self.ticket, self.root / "leases" / self.id):
            path.unlink(missing_ok=True)

    def remove(self) -> None:
        """The rename keeps a runner from writing the job back."""
        trash = disk.make_folder(self.root, "jobs") / f".{self.id}"
        with suppress(FileNotFoundError):
            self.folder.rename(trash)
        shutil.rmtree(trash, ignore_errors=True)
        self.leave_queue()


class JobStore:
    def __init__(self, root: Path, capacity: Capacity) -> None:
        self._root, self._capacity = root, capacity
        self.keep_s = 3600 * capacity.keep_hours

    def reserve(self, owner: str, size: int) -> tuple[Place, FileLock]:
        """A place for an upload. Without a record, whoever next gets its lease removes it."""
        if (count := len(self.pending())) >= self._capacity.max_jobs:
            raise overloaded(f"{count} jobs are waiting")
        place = Place(self._root, owner, disk.new_id())
        disk.check_room(disk.make_folder(self._root, "queue"), size)
        lease = place.lease()
        assert lease is not None
        place.ticket.touch()
        disk.make_folder(self._root, "jobs", owner, place.id)
        return place, lease

    def pending(self) -> list[Place]:
        """Oldest first."""
        tickets = (name.partition(".") for name in disk.names_in(self._root / "queue"))
        return [
            Place(self._root, owner, job) for job, _, owner in tickets if disk.ID.fullmatch(job)
        ]

    def find(self, owner: str, job_id: str) -> tuple[Place, Record]:
        place = Place(self._root, owner, job_id)
        try:
            record = place.read() if disk.ID.fullmatch(job_id) else None
        except ValidationError:
            detail = "This job's record is damaged, or was written by a later version of Mien."
            raise MienError(Code.STORAGE_FAILED, detail) from None
        if record is None or _expired(record.job):
            raise MienError(Code.NOT_FOUND, "There is no such job. It may have expired.")
        return place, record

    def page(self, owner: str, limit: int, before: str | None) -> JobList:
        jobs = []
        for name in reversed(disk.names_in(self._root / "jobs" / owner)):
            if before is None or name < before:
                with suppress(MienError):
                    job = self.find(owner, name)[1].job
                    jobs.append(job.model_copy(update={"report": None, "categories": None}))
            if len(jobs) > limit:
                return JobList(jobs=jobs[:limit], next=jobs[limit - 1].id)
        return JobList(jobs=jobs, next=None)

    def finish(self, place: Place, record: Record, error: MienError | None) -> None:
        job = record.job
        job.ended = datetime.now(UTC)
        job.expires = job.ended + timedelta(seconds=self.keep_s)
        job.status = "failed" if error else "done"
        if error:  # Its files go first: the disk may have no room for the record.
            job.error = Failure(code=error.code, detail=error.detail)
            for path in (place.upload, *place.folder.glob("results.*")):
                path.unlink(missing_ok=True)
        else:
            job.progress = 1
        place.write(record)
        place.leave_queue()

    def remove_expired(self) -> None:
        for owner in disk.names_in(self._root / "jobs"):
            if owner.startswith("."):
                shutil.rmtree(self._root / "jobs" / owner, ignore_errors=True)
            for name in disk.names_in(self._root / "jobs" / owner):
                place = Place(self._root, owner, name)
                with suppress(ValidationError):
                    if (record := place.read()) and _expired(record.job):
                        place.remove()


def _expired(job: Job) -> bool:
    return job.expires is not None and job.expires <= datetime.now(UTC)
