"""The WebSocket at `/v1/stream`."""

import asyncio
import secrets
import time
from contextlib import closing, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import TypeAdapter, ValidationError

from mien.gateway.context import Context
from mien.gateway.flow import Flow
from mien.gateway.session import Input, Session
from mien.protocol.errors import Code, MienError, check_image_bytes, describe_faults
from mien.protocol.limits import MAX_TEXT_BYTES, WINDOW
from mien.protocol.stream import ChangeOptions, ClientMessage, End, Error, Ready, Start, Time

START_WAIT_S = 30
START_FIRST = 'A stream begins with the text message {"type": "start"}.'

router = APIRouter()
_MESSAGES = TypeAdapter[ClientMessage](ClientMessage)


@router.websocket("/v1/stream")
async def stream(socket: WebSocket, context: Context) -> None:
    await socket.accept()
    try:
        await _serve(socket, context)
    except* WebSocketDisconnect:
        pass


async def _serve(socket: WebSocket, context: Context) -> None:
    try:
        start = await _read_start(socket)
        context.access.check(socket, start.key)
        session = Session(context.board, "stream")
    except MienError as error:
        await socket.send_text(Error.of(error).model_dump_json())
        busy = error.code is Code.NO_WORKER
        await socket.close(
            status.WS_1013_TRY_AGAIN_LATER if busy else status.WS_1008_POLICY_VIOLATION
        )
        return
    with closing(session), closing(Flow(session, live=start.mode == "live")) as flow:
        await socket.send_text(
            Ready(session=secrets.token_hex(12), window=WINDOW).model_dump_json()
        )
        async with asyncio.TaskGroup() as group:
            group.create_task(_read_frames(socket, start, flow))
            group.create_task(_write_answers(socket, flow))


async def _read(socket: WebSocket) -> bytes | ClientMessage:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if (text := message.get("text")) is None:
        return bytes(message["bytes"])
    if len(text) > MAX_TEXT_BYTES:
        detail = (
            f"A text message is over {MAX_TEXT_BYTES} characters. Send images as binary messages."
        )
        raise MienError(Code.INVALID_MESSAGE, detail)
    try:
        return _MESSAGES.validate_json(text)
    except ValidationError as error:
        # A location starts with the message's type.
        faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
        in_options = all(fault["loc"][1:2] == ("options",) for fault in error.errors())
        code = Code.INVALID_OPTIONS if in_options else Code.INVALID_MESSAGE
        raise MienError(
            code, f"This message was not accepted: {describe_faults(faults)}."
        ) from None


async def _read_start(socket: WebSocket) -> Start:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_WAIT_S):
            if isinstance(message := await _read(socket), Start):
                return message
    raise MienError(Code.INVALID_MESSAGE, START_FIRST)


class _Clock:
    """A frame's time: as stated just before it, else from the frame rate, else from its arrival."""

    def __init__(self, fps: float | None) -> None:
        self.stated: float | None = None
        self._fps = fps
        self._first_at: float | None = None

    def time_of(self, index: int) -> float:
        stated, self.stated, now = self.stated, None, time.monotonic()
        if self._first_at is None:
            self._first_at = now
        if stated is not None:
            return stated
        return round(index / self._fps if self._fps else now - self._first_at, 6)


async def _read_frames(socket: WebSocket, start: Start, flow: Flow) -> None:
    clock, options = _Clock(start.fps), start.options
    options_json = options.model_dump_json()
    while True:
        await flow.room()
        try:
            message = await _read(socket)
        except MienError as error:
            flow.refuse_message(error)
            continue
        match message:
            case bytes():
                at = clock.time_of(flow.next_index)
                try:
                    check_image_bytes(len(message))
                    flow.add_frame(Input(flow.next_index, at, options_json, message))
                except MienError as error:
                    flow.refuse_frame(error)
            case Time():
                clock.stated = message.time
            case ChangeOptions():
                options = options.changed_by(message.options)
                options_json = options.model_dump_json()
            case Start():
                flow.refuse_message(
                    MienError(Code.INVALID_MESSAGE, "This stream has started already.")
                )
            case End():
                flow.end()
                return


async def _write_answers(socket: WebSocket, flow: Flow) -> None:
    while (text := await flow.next_answer()) is not None:
        await socket.send_text(text)
    await socket.send_text(flow.summary().model_dump_json())
    await socket.close()
