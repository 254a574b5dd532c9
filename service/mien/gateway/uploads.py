"""Reading a request's file and options as they arrive. Nothing is spooled to disk."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from mien.gateway.admission import Claim
from mien.protocol.errors import Code, MienError, check_image_bytes, describe_faults
from mien.protocol.limits import MAX_IMAGE_BYTES, MAX_TEXT_BYTES
from mien.protocol.options import LISTS, Options, QueryOptions

M = TypeVar("M", bound=BaseModel)

ENVELOPE_BYTES = 2 * MAX_TEXT_BYTES
"""Room for the options and the part headers around a multipart file."""
FIELDS = (b"file", b"options")
SLOWEST_BYTES_PER_S = 4096
"""An upload must keep this pace on average, after its allowance for idling."""


class Form(NamedTuple):
    filename: str = ""
    options: bytes = b""


async def read_image(request: Request, query: QueryOptions, claim: Claim) -> tuple[bytes, Options]:
    image, form = await read_whole(request, MAX_IMAGE_BYTES, check_image_bytes, claim)
    return image, joined(request, query, form, Options)


async def read_whole(
    request: Request, limit: int, check_size: Callable[[int], None], claim: Claim
) -> tuple[bytes, Form]:
    pieces: list[bytes] = []

    async def keep(piece: bytes) -> None:
        claim.grow(len(piece))
        pieces.append(piece)

    form = await receive(request, limit, check_size, keep)
    return b"".join(pieces), form


async def receive(
    request: Request,
    limit: int,
    check_size: Callable[[int], None],
    write: Callable[[bytes], Awaitable[None]],
) -> Form:
    """Hand the file to `write` in pieces. `check_size` refuses it if empty, or past `limit`."""
    if (declared := int(request.headers.get("content-length", 0))) > limit + ENVELOPE_BYTES:
        check_size(declared)
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    pieces, head, size, splitter = _pieces(request), b"", 0, None
    if kind.lower() == b"multipart/form-data" and (boundary := parameters.get(b"boundary")):
        while b"--" + boundary not in head and len(head) < MAX_TEXT_BYTES:
            if not (piece := await anext(pieces, b"")):
                break
            head += piece
        splitter = _Splitter(boundary) if b"--" + boundary in head[:MAX_TEXT_BYTES] else None
    while piece := head or await anext(pieces, b""):
        head, data = b"", splitter.feed(piece) if splitter else piece
        if (size := size + len(data)) > limit:
            check_size(size)
        await write(data)
    form = splitter.finish() if splitter else Form()
    check_size(size)
    return form


def joined(request: Request, query: BaseModel, form: Form, kind: type[M]) -> M:
    """`query` is the query string as FastAPI parsed it, with defaults filled in."""
    for name in request.query_params.keys() - set(LISTS):
        if len(set(request.query_params.getlist(name))) > 1:
            raise _conflict(name)
    in_query = {name: getattr(query, name) for name in request.query_params}
    if not form.options.strip():
        return kind(**in_query)
    try:
        in_field = kind.model_validate_json(form.options.decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        detail = f"The field 'options' was not accepted: {describe_faults(error.errors())}."
        raise MienError(Code.INVALID_OPTIONS, detail) from None
    for name in in_query.keys() & in_field.model_fields_set:
        if in_query[name] != getattr(in_field, name):
            raise _conflict(name)
    return in_field.model_copy(update=in_query)


async def _pieces(request: Request) -> AsyncIterator[bytes]:
    idle_s = request.app.state.gateway.capacity.idle_seconds
    allowance_s, stream = idle_s, request.stream()
    while True:
        began = time.monotonic()
        try:
            async with asyncio.timeout(allowance_s):
                piece = await anext(stream, b"")
        except TimeoutError:
            raise MienError(Code.TOO_SLOW, "The upload has stalled. Send it again.") from None
        if not piece:
            return
        earned_s = len(piece) / SLOWEST_BYTES_PER_S - (time.monotonic() - began)
        allowance_s = min(allowance_s + earned_s, idle_s)
        yield piece


class _Splitter:
    def __init__(self, boundary: bytes) -> None:
        self._file: list[bytes] = []
        self._options, self._filename = bytearray(), ""
        self._headers, self._other_bytes = bytearray(), 0
        self._names: list[bytes] = []
        self._ended = False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_begin": lambda: self._headers.extend(b"\n"),
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_headers_finished": self._on_part,
                    "on_part_data": self._on_data,
                    "on_end": lambda: setattr(self, "_ended", True),
                },
            )
        except (FormParserError, ValueError) as error:
            raise _malformed(str(error)[:200]) from None

    def feed(self, piece: bytes) -> bytes:
        """The part of the file that is in it."""
        try:
            self._parser.write(piece)
        except (FormParserError, ValueError) as error:
            raise _malformed(str(error)[:200]) from None
        data, self._file = b"".join(self._file), []
        self._other_bytes += len(piece) - len(data)
        if self._other_bytes > 2 * ENVELOPE_BYTES:
            raise _malformed("too much of it is outside the file")
        return data

    def finish(self) -> Form:
        if not self._ended:
            raise _malformed("it is cut off")
        if b"file" not in self._names:
            raise _malformed("it has no field 'file'")
        return Form(self._filename, bytes(self._options))

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _on_part(self) -> None:
        lines, self._headers, key = (
            bytes(self._headers).split(b"\n"),
            bytearray(),
            b"content-disposition",
        )
        value = next((line[len(key) :] for line in lines if line.lower().startswith(key)), b"")
        _, parameters = parse_options_header(value)
        if (name := parameters.get(b"name", b"")) not in FIELDS or name in self._names:
            shown = name[:40].decode(errors="replace")
            raise _malformed(f"the field {shown!r} is unknown or repeated")
        self._names.append(name)
        if name == b"file":
            self._filename = parameters.get(b"filename", b"").decode(errors="replace")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._names[-1] == b"file":
            self._file.append(data[start:end])
            return
        self._options += data[start:end]
        if len(self._options) > MAX_TEXT_BYTES:
            detail = f"The field 'options' is over {MAX_TEXT_BYTES} bytes."
            raise MienError(Code.INVALID_OPTIONS, detail)


def _conflict(name: str) -> MienError:
    return MienError(
        Code.INVALID_OPTIONS, f"The option {name!r} has two different values. Give one."
    )


def _malformed(cause: str) -> MienError:
    return MienError(
        Code.INVALID_MULTIPART,
        f"The multipart body was not accepted: {cause}. Send one file in the field 'file' and, if "
        "you like, JSON in the field 'options'.",
    )
