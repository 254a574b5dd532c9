"""Reading a request's file and options, in memory: nothing is spooled to disk."""

import asyncio
import math

from fastapi import Request
from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from mien.protocol.errors import Code, MienError, check_image_bytes, describe_faults
from mien.protocol.limits import MAX_IMAGE_BYTES, MAX_TEXT_BYTES
from mien.protocol.options import Options, QueryOptions

ENVELOPE_BYTES = 2 * MAX_TEXT_BYTES
"""Room for the options and the part headers around a multipart file."""
FIELDS = (b"file", b"options")


async def read_upload(request: Request, query: QueryOptions) -> tuple[bytes, Options]:
    """`query` is the query string as FastAPI parsed it, with defaults filled in."""
    for name in request.query_params.keys() - {"include"}:
        if len(set(request.query_params.getlist(name))) > 1:
            raise _conflict(name)
    body = await _read_body(request)
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    boundary = parameters.get(b"boundary")
    options = Options(**query.model_dump())
    if (
        kind.lower() == b"multipart/form-data"
        and boundary
        and b"--" + boundary in body[:MAX_TEXT_BYTES]
    ):
        parts = await asyncio.to_thread(_split, body, boundary)
        body = parts[b"file"]
        options = _joined(
            options, set(request.query_params), parts.get(b"options", b"").strip() or b"{}"
        )
    check_image_bytes(len(body))
    return body, options


async def _read_body(request: Request) -> bytes:
    declared = int(request.headers.get("content-length", 0))
    chunks, size, pieces = [], 0, request.stream()
    while max(size, declared) <= MAX_IMAGE_BYTES + ENVELOPE_BYTES:
        if (chunk := await anext(pieces, None)) is None:
            break
        chunks.append(chunk)
        size += len(chunk)
    else:
        check_image_bytes(max(size, declared))
    return b"".join(chunks)


def _split(body: bytes, boundary: bytes) -> dict[bytes, bytes]:
    parts: dict[bytes, bytes] = {}
    ended = []

    def keep(part: Field | File) -> None:
        name = part.field_name or b""
        if name not in FIELDS or name in parts:
            raise _malformed(
                f"the field {name[:40].decode(errors='replace')!r} is unknown or repeated"
            )
        if isinstance(part, Field):
            parts[name] = part.value or b""
        else:
            part.file_object.seek(0)
            parts[name] = part.file_object.read()

    try:
        parser = FormParser(
            "multipart/form-data",
            on_field=keep,
            on_file=keep,
            on_end=lambda: ended.append(True),
            boundary=boundary,
            config={"MAX_MEMORY_FILE_SIZE": math.inf},
        )
        parser.write(body)
    except (FormParserError, ValueError) as error:
        raise _malformed(str(error)[:200]) from None
    if not ended:
        raise _malformed("it is cut off")
    if b"file" not in parts:
        raise _malformed("it has no field 'file'")
    return parts


def _joined(query: Options, named: set[str], text: bytes) -> Options:
    if len(text) > MAX_TEXT_BYTES:
        raise MienError(
            Code.INVALID_OPTIONS, f"The field 'options' is over {MAX_TEXT_BYTES} bytes."
        )
    try:
        in_field = Options.model_validate_json(text.decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        detail = f"The field 'options' was not accepted: {describe_faults(error.errors())}."
        raise MienError(Code.INVALID_OPTIONS, detail) from None
    for name in named & in_field.model_fields_set:
        if getattr(query, name) != getattr(in_field, name):
            raise _conflict(name)
    return query.changed_by(in_field)


def _conflict(name: str) -> MienError:
    return MienError(
        Code.INVALID_OPTIONS, f"The option {name!r} has two different values. Give one."
    )


def _malformed(cause: str) -> MienError:
    return MienError(
        Code.INVALID_MULTIPART,
        f"The multipart body was not accepted: {cause}. Send one image in the field 'file' and, if "
        "you like, JSON in the field 'options'.",
    )
