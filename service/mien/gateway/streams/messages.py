"""Reading a stream's messages."""

import asyncio
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError

from mien.protocol.errors import Code, MienError, describe_faults
from mien.protocol.limits import MAX_TEXT_BYTES
from mien.protocol.stream import ClientMessage, Start

START_WAIT_S = 30
START_FIRST = 'A stream begins with the text message {"type": "start"}.'

_MESSAGES = TypeAdapter[ClientMessage](ClientMessage)


async def read(socket: WebSocket) -> bytes | ClientMessage:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message.get("code", 1006))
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


async def read_start(socket: WebSocket) -> Start:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_WAIT_S):
            if isinstance(message := await read(socket), Start):
                return message
    raise MienError(Code.INVALID_MESSAGE, START_FIRST)
