"""The routes of jobs."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from mien.exports.formats import FORMATS, export
from mien.gateway import disk
from mien.gateway.context import Context, Gateway, Owner, Transfer
from mien.gateway.downloads import download
from mien.gateway.jobs.results import StoredRecording
from mien.gateway.jobs.runner import CANCELLED, TICK_S
from mien.gateway.jobs.store import Place, Record
from mien.gateway.openapi import FILE, problems, upload
from mien.gateway.recognizers.store import map_page
from mien.gateway.uploads import Form, joined, receive
from mien.protocol.errors import Code, MienError
from mien.protocol.jobs import Format, Job, JobList
from mien.protocol.limits import MAX_NAME_CHARACTERS
from mien.protocol.options import MapOptions, Options, TrainingOptions, VideoOptions, VideoQuery

WRITE_BYTES = 2**20
MAX_WAIT_S = 30
CANCEL_WAIT_S = 5
SUBMITTED = problems(400, 408, 413, 422, 429, 503, 507)

router = APIRouter(prefix="/v1", responses=problems(401, 403))
submitting = partial(router.post, status_code=202, responses=SUBMITTED)


@submitting("/jobs", openapi_extra=upload("VideoOptions"))
async def create_job(
    request: Request,
    context: Context,
    owner: Owner,
    _: Transfer,
    query: Annotated[VideoQuery, Query()],
) -> Job:
    """Analyse a video: MP4, MOV, MKV, WebM, AVI, FLV, MPEG, WMV or GIF."""
    return await _submit(request, context, owner, "video", query, VideoOptions)


@submitting("/recognizers", openapi_extra=upload("TrainingOptions"))
async def train(
    request: Request,
    context: Context,
    owner: Owner,
    _: Transfer,
    query: Annotated[TrainingOptions, Query()],
) -> Job:
    """Train a recognizer on a zip of images or clips, with `labels.csv` or a folder a label."""
    return await _submit(request, context, owner, "recognizer", query, TrainingOptions)


@submitting("/maps", openapi_extra=upload("MapOptions"))
async def create_map(
    request: Request,
    context: Context,
    owner: Owner,
    _: Transfer,
    query: Annotated[MapOptions, Query()],
) -> Job:
    """Find one person's own categories of expression in a video, and lay them out on a map."""
    return await _submit(request, context, owner, "map", query, MapOptions)


@router.get("/jobs", responses=problems(422, 507))
async def list_jobs(
    context: Context,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> JobList:
    """The jobs that this key has made."""
    with disk.storing():
        return await asyncio.to_thread(context.jobs.page, owner, limit, before or None)


@router.get("/jobs/{id}", responses=problems(404, 422, 507))
async def get_job(
    context: Context,
    owner: Owner,
    id: str,
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_S, description="Seconds to wait for the job to end.")
    ] = 0,
) -> Job:
    """Its status and progress and, once it is done, its summary."""
    deadline = time.monotonic() + wait
    while True:
        with disk.storing():
            job = await asyncio.to_thread(_describe, context, owner, id)
        left_s = deadline - time.monotonic()
        if job.ended or left_s <= 0 or context.admission.draining.is_set():
            return job
        await context.runner.wait(
            id, min(left_s, TICK_S if job.status == "running" else TICK_S / 8)
        )


@router.post("/jobs/{id}/cancel", responses=problems(404, 422, 507))
async def cancel_job(context: Context, owner: Owner, id: str) -> Job:
    """Stop it, so that it fails with `cancelled`. A job that has ended stays as it is."""
    with disk.storing():
        await asyncio.to_thread(_cancel, context, owner, id)
    return await get_job(context, owner, id, CANCEL_WAIT_S)


@router.delete("/jobs/{id}", status_code=204, responses=problems(404, 422, 507))
async def delete_job(context: Context, owner: Owner, id: str) -> None:
    """Stop it, and delete its video and results. A recognizer that it has made stays."""
    with disk.storing():
        await asyncio.to_thread(lambda: context.jobs.find(owner, id)[0].remove())


@router.get(
    "/jobs/{id}/result", response_class=Response, responses=FILE | problems(404, 409, 422, 429, 507)
)
async def get_result(
    context: Context,
    owner: Owner,
    _: Transfer,
    id: str,
    format: Annotated[Format, Query()] = "jsonl",
    outline: Annotated[bool, Query(description="For `jsonl`: add each face's 68 points.")] = False,
) -> Response:
    """A video's results in one of six formats, or a map as `html`."""
    with disk.storing():
        place, record = await asyncio.to_thread(context.jobs.find, owner, id)
    job, kind = record.job, FORMATS[format]
    if job.status != "done":
        cause = f" {job.error.detail}" if job.error else " Ask again when it is done."
        raise MienError(Code.NO_RESULT, f"The job is {job.status}.{cause}")
    if job.kind == "video":
        with disk.storing():
            recording = await asyncio.to_thread(
                StoredRecording, place.results, job, emotion=context.emotion
            )
        recording.with_outlines = outline
        pieces = _exported(recording, format)
    elif job.kind == "map" and format == "html":
        pieces = await asyncio.to_thread(map_page, context.recognizers, owner, job.recognizer or "")
    else:
        detail = "Its result is a recognizer: see the job itself, or ask for a map as format=html."
        raise MienError(Code.NO_RESULT, detail)
    return download(pieces, kind.media_type, job.name or job.id, kind.suffix, job.provenance)


def _exported(recording: StoredRecording, kind: Format) -> Iterator[bytes]:
    with closing(recording):
        yield from export(recording, kind)


def _describe(gateway: Gateway, owner: str, job_id: str) -> Job:
    place, record = gateway.jobs.find(owner, job_id)
    if (job := record.job).status == "done" and job.kind == "video":
        with closing(StoredRecording(place.results, job, emotion=gateway.emotion)) as recording:
            job.summary = recording.summary
    elif job.kind == "map" and job.recognizer:
        with suppress(MienError):  # It may have been edited since, or deleted.
            job.categories = gateway.recognizers.describe(owner, job.recognizer).categories
    return job


def _cancel(gateway: Gateway, owner: str, job_id: str) -> None:
    place, record = gateway.jobs.find(owner, job_id)
    if record.job.ended:
        return
    place.cancellation.touch()
    if lease := place.lease():
        try:
            if not (record := gateway.jobs.find(owner, job_id)[1]).job.ended:
                gateway.jobs.finish(place, record, MienError(Code.CANCELLED, CANCELLED))
        finally:
            lease.release()


async def _submit(
    request: Request,
    gateway: Gateway,
    owner: str,
    kind: Literal["video", "recognizer", "map"],
    query: BaseModel,
    model: type[VideoOptions | TrainingOptions | MapOptions],
) -> Job:
    gateway.admission.check_ready()
    limit = gateway.capacity.max_video_bytes
    if declared := int(request.headers.get("content-length", 0)):
        _check_size(limit + WRITE_BYTES, declared)
    with disk.storing():
        place, lease = await asyncio.to_thread(gateway.jobs.reserve, owner, declared)
        try:
            form = await _store_upload(request, place, limit)
            options = joined(request, query, form, model)
            if not isinstance(options, MapOptions):
                options.check()
            if isinstance(options, VideoOptions):
                await gateway.recognizers.wishes(owner, Options(recognizers=options.recognizers))
            name = options.name or form.filename[:MAX_NAME_CHARACTERS]
            given = options.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
            job = Job(id=place.id, kind=kind, name=name, created=datetime.now(UTC), options=given)
            await asyncio.to_thread(place.write, Record(job=job))
        except BaseException:
            await asyncio.to_thread(place.remove)
            raise
        finally:
            lease.release()
    gateway.runner.nudge()
    return job


async def _store_upload(request: Request, place: Place, limit: int) -> Form:
    held = bytearray()

    def flush() -> None:
        disk.check_room(place.folder, len(held))
        with place.upload.open("ab") as file:
            file.write(held)
        held.clear()

    async def write(piece: bytes) -> None:
        held.extend(piece)
        if len(held) >= WRITE_BYTES:
            await asyncio.to_thread(flush)

    form = await receive(request, limit, partial(_check_size, limit), write)
    await asyncio.to_thread(flush)
    return form


def _check_size(limit: int, size: int) -> None:
    if size == 0:
        raise MienError(
            Code.EMPTY_IMAGE, "The file is empty. Send its bytes as the request's body."
        )
    if size > limit:
        detail = "The file is over this server's limit, which /v1/info shows. Cut or compress it."
        raise MienError(Code.TOO_MANY_BYTES, detail)
