"""One stream, from its start message to its summary."""

import asyncio
import logging
import secrets
import time
from contextlib import ExitStack, closing, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status

from mien.gateway.admission import shutting_down
from mien.gateway.context import Context, Gateway
from mien.gateway.flow import Delivery, Flow, Ledger
from mien.gateway.session import WORKER_WAIT_S, Session, Wishes
from mien.gateway.streams import resume
from mien.gateway.streams.inputs import Frames, Video
from mien.gateway.streams.messages import read, read_start
from mien.gateway.switchboard import no_worker
from mien.protocol.errors import PASSING, Code, MienError
from mien.protocol.limits import WINDOW
from mien.protocol.mail import Setup
from mien.protocol.options import Options
from mien.protocol.stream import ChangeOptions, End, Error, Ready, Saved, Start, Time

LOSSLESS_WAIT_S = 30
"""For a worker. Longer than a live frame's, since the frames are still wanted."""
LAST_WORD_S = 1
DRAIN_S = 5
DELIBERATE_CLOSES = (1000, 1001, 1005)

log = logging.getLogger(__name__)
router = APIRouter()


class _EndedError(Exception):
    """Stops a stream's other tasks once its summary is out."""


@router.websocket("/v1/stream")
async def stream(socket: WebSocket, context: Context) -> None:
    await socket.accept()
    keeper = None
    try:
        try:
            with ExitStack() as stack:
                running = await _begin(socket, context, stack)
                keeper = running.keeper
                await running.run()
        except* _EndedError:
            await socket.close()
        except* MienError as errors:
            await _refuse(socket, errors.exceptions[0])
    except* (WebSocketDisconnect, TimeoutError):
        pass
    if keeper:
        await _part(socket, keeper)


async def _part(socket: WebSocket, keeper: resume.Keeper) -> None:
    """Only the client's close shows that it has read all that it wants, and will not resume."""
    async with asyncio.TaskGroup() as group:
        keeping = group.create_task(keeper.keep_alive())
        await asyncio.wait([socket.state.farewell], timeout=resume.KEPT_S)
        keeping.cancel()
    if socket.state.farewell.done() and socket.state.farewell.result() in DELIBERATE_CLOSES:
        await keeper.clear()


async def _refuse(socket: WebSocket, error: BaseException) -> None:
    assert isinstance(error, MienError)
    log.info("A stream ended: %s", error.code)
    code = (
        status.WS_1013_TRY_AGAIN_LATER if error.code in PASSING else status.WS_1008_POLICY_VIOLATION
    )
    async with asyncio.timeout(LAST_WORD_S):
        await socket.send_text(Error.of(error).model_dump_json())
        await socket.close(
            status.WS_1012_SERVICE_RESTART if error.code is Code.SHUTTING_DOWN else code
        )


async def _begin(socket: WebSocket, gateway: Gateway, stack: ExitStack) -> "_Stream":
    given = start = await read_start(socket)
    owner = gateway.access.check(socket, start.key, stream=True)
    socket.state.admit()
    broker, ledger, found, begins_at = gateway.board.broker, Ledger(), None, 0.0
    if given.resume:
        found = await resume.find(broker, owner, given.resume)
        start, ledger = Start.model_validate_json(found.start), found.ledger
        begins_at = ledger.time + max(time.time() - found.saved_at, 0) if ledger.frames else 0
    live = start.mode == "live"
    stack.enter_context(gateway.admission.stream(camera=live and not found))
    wishes = await gateway.recognizers.wishes(owner, start.options)
    setup = Setup("stream", "live" if live else "waiting", gateway.emotion)
    patience_s = WORKER_WAIT_S if live and start.input == "frames" else LOSSLESS_WAIT_S
    session = stack.enter_context(
        closing(Session(gateway.board, setup, ledger.checkpoint, patience_s))
    )
    flow = stack.enter_context(
        closing(Flow(session, ledger, live=live, budget=gateway.admission.budget))
    )
    if start.input == "frames":
        inputs = Frames(flow, wishes, start.fps, begins_at)
    elif live:  # It resumes with a new recording.
        session.next_number = ledger.inputs
        inputs = Video(flow, wishes, start.fps, begins_at, skip=0)
    else:
        inputs = Video(flow, wishes, start.fps, 0, skip=session.next_number)
    keeper = resume.Keeper(broker, owner, given.resume, found) if start.resumable else None
    return _Stream(socket, gateway, owner, start, flow, inputs, keeper)


class _Stream:
    def __init__(
        self,
        socket: WebSocket,
        gateway: Gateway,
        owner: str,
        start: Start,
        flow: Flow,
        inputs: Frames,
        keeper: resume.Keeper | None,
    ) -> None:
        self._socket, self._gateway, self._owner, self._start = socket, gateway, owner, start
        self._flow, self._inputs, self.keeper = flow, inputs, keeper
        self._waiting_since = {"send": 0.0, "read": 0.0}
        """When each began to wait for the client, or 0."""

    async def run(self) -> None:
        keeper = self.keeper
        if keeper:
            await self._save(self._inputs.wishes)
        session = keeper.session if keeper else secrets.token_hex(12)
        ready = Ready(session=session, window=WINDOW, secret=keeper.secret if keeper else None)
        await self._socket.send_text(ready.model_dump_json())
        log.info("A %s stream of %s began", self._start.mode, self._start.input)
        async with asyncio.TaskGroup() as group:
            reading = group.create_task(self._read())
            for job in (self._inputs.run(), self._write(), self._watch(reading)):
                group.create_task(job)
            if keeper:
                group.create_task(keeper.keep_alive())

    async def _read(self) -> None:
        inputs, options = self._inputs, self._start.options
        while True:
            await inputs.room()
            try:
                self._waiting_since["read"] = time.monotonic()
                message = await read(self._socket)
                self._waiting_since["read"] = 0
                match message:
                    case bytes():
                        inputs.add(message)
                    case Time():
                        inputs.stated = message.time
                    case ChangeOptions():
                        changed = options.changed_by(message.options)
                        inputs.wishes = await self._gateway.recognizers.wishes(self._owner, changed)
                        options = changed
                    case Start():
                        raise MienError(Code.INVALID_MESSAGE, "This stream has started already.")
                    case End():
                        return inputs.end()
            except MienError as error:
                self._flow.refuse(error)

    async def _write(self) -> None:
        flow, keeper = self._flow, self.keeper
        while True:
            delivery = await flow.next()
            await self._send(delivery)
            if delivery.last:
                break
            if delivery.checkpoint and keeper and keeper.due and await self._save(delivery.wishes):
                await self._say(Saved(index=flow.ledger.frames).model_dump_json())
        await self._say(flow.ledger.summary(delivery.ending).model_dump_json())
        log.info("A stream ended after %d frames", flow.ledger.frames)
        raise _EndedError

    async def _send(self, delivery: Delivery) -> None:
        if delivery.unserved:
            # A video cannot go on without the packet. A stream that can resume loses nothing by
            # ending here, and only a live one would rather lose a frame.
            wanted = delivery.last or self._start.mode == "lossless"
            if (self.keeper and wanted) or (self._start.input == "video" and not delivery.last):
                raise no_worker()
        for answer in delivery.answers:
            await self._say(answer.text)
        if delivery.error:
            await self._say(Error.of(delivery.error).model_dump_json())

    async def _say(self, text: str) -> None:
        self._waiting_since["send"] = time.monotonic()
        await self._socket.send_text(text)
        self._waiting_since["send"] = 0

    async def _save(self, wishes: Wishes | None) -> bool:
        assert self.keeper is not None
        options = Options.model_validate_json((wishes or Wishes()).asked.options)
        start = self._start.model_copy(update={"options": options, "key": None, "resume": None})
        return await self.keeper.save(start.model_dump_json(), self._flow.ledger)

    async def _watch(self, reading: asyncio.Task[None]) -> None:
        """Ends the stream if its client stalls, or if the gateway drains."""
        draining, idle_s = self._gateway.admission.draining, self._gateway.capacity.idle_seconds
        while not draining.is_set():
            for act, since in self._waiting_since.items():
                if since and time.monotonic() - since > idle_s:
                    done = "sent" if act == "read" else "read"
                    raise MienError(
                        Code.TOO_SLOW, f"The client has {done} nothing for {idle_s:g} s."
                    )
            with suppress(TimeoutError):
                await asyncio.wait_for(draining.wait(), idle_s / 4)
        ending = not reading.cancel()
        deadline = time.monotonic() + DRAIN_S
        while (ending or not self._flow.idle) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        raise shutting_down()
