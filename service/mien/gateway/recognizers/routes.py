"""The routes of recognizers. Those that train one are with the jobs."""

import asyncio
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from pydantic import ValidationError

from mien.gateway import disk
from mien.gateway.context import Context, Owner, Transfer
from mien.gateway.downloads import download
from mien.gateway.openapi import FILE, json_body, problems, upload
from mien.gateway.recognizers.lessons import learn
from mien.gateway.recognizers.store import SUFFIX, describe, map_page
from mien.gateway.uploads import read_whole
from mien.protocol.errors import Code, MienError, describe_faults
from mien.protocol.lessons import Lesson, not_a_recognizer, read_recognizer
from mien.protocol.limits import MAX_RECOGNIZER_BYTES, MAX_TEXT_BYTES
from mien.protocol.recognizers import MapEdit, Recognizer, RecognizerList

Id = Annotated[str, Path(alias="id")]
SENT = problems(400, 408, 413, 422, 429, 500, 503, 507)

router = APIRouter(prefix="/v1/recognizers", responses=problems(401, 403))
_editing = defaultdict[str, asyncio.Lock](asyncio.Lock)
"""By owner, so that one edit does not undo another."""


@router.get("")
async def list_recognizers(context: Context, owner: Owner) -> RecognizerList:
    """The recognizers and maps that this key has made. They stay until they are deleted."""
    return RecognizerList(recognizers=await asyncio.to_thread(context.recognizers.list, owner))


@router.post("/import", status_code=201, responses=SENT, openapi_extra=upload(None))
async def import_recognizer(
    request: Request, context: Context, owner: Owner, claim: Transfer
) -> Recognizer:
    """Add a downloaded recognizer, under a new id."""
    data, _ = await read_whole(request, MAX_RECOGNIZER_BYTES, _check_file_size, claim)
    name = disk.new_id()
    describe(name, await asyncio.to_thread(read_recognizer, data))
    await learn(context.board, Lesson("check"), [data])
    return await asyncio.to_thread(context.recognizers.save, owner, name, data)


@router.get("/{id}", responses=problems(404, 422, 507))
async def get_recognizer(context: Context, owner: Owner, name: Id) -> Recognizer:
    """Its labels, and its report or its categories."""
    return await asyncio.to_thread(context.recognizers.describe, owner, name)


@router.get("/{id}/file", response_class=Response, responses=FILE | problems(404, 422, 429, 507))
async def download_recognizer(context: Context, owner: Owner, _: Transfer, name: Id) -> Response:
    """The file that `POST /v1/recognizers/import` takes."""
    about = await get_recognizer(context, owner, name)
    data = await asyncio.to_thread(context.recognizers.file, owner, name)
    return download([data], "application/octet-stream", about.name or name, SUFFIX)


@router.get("/{id}/map", response_class=Response, responses=FILE | problems(404, 409, 422, 507))
async def show_map(context: Context, owner: Owner, name: Id) -> Response:
    """A map as one self-contained page."""
    page = await asyncio.to_thread(map_page, context.recognizers, owner, name)
    return download(page, "text/html", "map", ".html")


@router.patch("/{id}", responses=SENT | problems(404), openapi_extra=json_body("MapEdit"))
async def edit_map(
    request: Request, context: Context, owner: Owner, claim: Transfer, name: Id
) -> Recognizer:
    """Name, merge or split a map's categories."""
    text, _ = await read_whole(request, MAX_TEXT_BYTES, _check_edit_size, claim)
    try:
        changes = MapEdit.model_validate_json(text.decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        detail = f"The edit was not accepted: {describe_faults(error.errors())}."
        raise MienError(Code.INVALID_EDIT, detail) from None
    async with _editing[owner]:
        data = await asyncio.to_thread(context.recognizers.file, owner, name)
        edited = await learn(context.board, Lesson("edit", edit=changes.model_dump_json()), [data])
        await get_recognizer(context, owner, name)  # It may have been deleted meanwhile.
        return await asyncio.to_thread(context.recognizers.save, owner, name, edited)


@router.delete("/{id}", status_code=204, responses=problems(404, 422, 507))
async def delete_recognizer(context: Context, owner: Owner, name: Id) -> None:
    await asyncio.to_thread(context.recognizers.remove, owner, name)


def _check_file_size(size: int) -> None:
    if not size:
        raise not_a_recognizer("it is empty")
    if size > MAX_RECOGNIZER_BYTES:
        raise MienError(
            Code.TOO_MANY_BYTES, f"A recognizer has at most {MAX_RECOGNIZER_BYTES // 2**20} MB."
        )


def _check_edit_size(size: int) -> None:
    if not 0 < size <= MAX_TEXT_BYTES:
        raise MienError(
            Code.INVALID_EDIT, f"Send the edit as JSON of up to {MAX_TEXT_BYTES} bytes."
        )
