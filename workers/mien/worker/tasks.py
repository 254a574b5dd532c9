"""What a worker does with a session's inputs: the part that all kinds share, and streams."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field

from mien.analysis import memory
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.memory import Memory
from mien.analysis.pipeline import Request, analyse
from mien.analysis.steps import Pause, Steps
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Answer, Checkpoint, Ending, Feed, Finish, Picture, Setup
from mien.protocol.outline import OUTLINE, OUTLINE_TYPE
from mien.protocol.stream import Dropped, Error
from mien.worker.images import decode, pixel_count
from mien.worker.kit import Kit
from mien.worker.shots import Reel, Shot

if TYPE_CHECKING:
    from mien.worker.video import Decoder

CHECKPOINT_INPUTS = 16
CHECKPOINT_BYTES = 4 * 2**20
"""A gateway holds the inputs since the last checkpoint, and a failover repeats their work."""
_OUTLINE = np.array(OUTLINE)

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    answers: tuple[Answer, ...] = ()
    checkpoint: Checkpoint | None = None
    ending: Ending | None = None


class State(Struct, array_like=True):
    memory: Memory = field(default_factory=Memory)
    reel: Reel = field(default_factory=Reel)


class Task:
    progress = 0.0

    def __init__(
        self, setup: Setup, state: bytes | None, kit: Kit, ask_for: Callable[[str], None]
    ) -> None:
        self.setup, self.kit, self.ask_for = setup, kit, ask_for
        self.state: State = memory.load(state, State) if state else State()
        self._decoder: Decoder | None = None
        self._unsaved_inputs = self._unsaved_bytes = 0

    def take(self, feed: Feed) -> Steps[Outcome]:
        raise NotImplementedError

    def shots(self, feed: Feed) -> Steps[list[Shot]]:
        item = feed.item
        if isinstance(item, Picture):
            if feed.fatal:
                raise MienError(Code.ANALYSIS_FAILED, "This picture stops the workers.")
            size = pixel_count(item.data)
            return [Shot(item.index, item.time, partial(decode, item.data), size=size)]
        if isinstance(item, Finish):
            return self._decoder.flush() if self._decoder and not feed.fatal else []
        if self._decoder is None:
            from mien.worker.video import Decoder  # FFmpeg is large, and pictures do without it.

            self._decoder = Decoder(self.state.reel)
        return (yield from self.kit.decode(partial(self._decoder.feed, feed.number, item), 0))

    def pixels(self, shot: Shot) -> Steps[Pixels]:
        return self.kit.decode(shot.load, shot.size)

    def checkpoint(self, feed: Feed) -> Checkpoint | None:
        """Now and then. Call it once for each input, after its work."""
        self._unsaved_inputs += 1
        self._unsaved_bytes += len(feed.item.data)
        due = self._unsaved_inputs >= CHECKPOINT_INPUTS or self._unsaved_bytes >= CHECKPOINT_BYTES
        catching_up = self._decoder and feed.number + 1 < self.state.reel.consumed
        if not due or catching_up or isinstance(feed.item, Finish):
            return None
        self._unsaved_inputs = self._unsaved_bytes = 0
        replay_from = self._decoder.replay_from if self._decoder else None
        return Checkpoint(
            memory.save(self.state), feed.number + 1 if replay_from is None else replay_from
        )


class StreamTask(Task):
    """Analyses every frame. A still is a stream of one."""

    def take(self, feed: Feed) -> Steps[Outcome]:
        request = yield from self.kit.request(feed.asked, self.ask_for, self.setup.emotion)
        answers: list[Answer] = []
        for shot in (yield from self.shots(feed)):
            if answers:
                yield Pause()
            try:
                answers.append((yield from self._answer(shot, request)))
            except Exception as error:
                if isinstance(feed.item, Picture):
                    raise
                text = Error.of(as_failure(error), shot.index).model_dump_json()
                answers.append(Answer(shot.index, "failed", text, shot.time))
        if isinstance(feed.item, Finish):
            events, tracks = self.state.memory.release(everyone=True)
            return Outcome(tuple(answers), None, Ending(_packed(events), _packed(tracks)))
        return Outcome(
            tuple(answers), self.checkpoint(feed) if self.setup.kind == "stream" else None
        )

    def _answer(self, shot: Shot, request: Request) -> Steps[Answer]:
        if shot.stale:
            return Answer(
                shot.index, "dropped", Dropped(index=shot.index).model_dump_json(), shot.time
            )
        image = yield from self.pixels(shot)
        result, points, ended = yield from analyse(
            image, shot.index, shot.time, request, self.state.memory
        )
        outlines = b"".join(map(_outline, points)) if self.setup.outlines else b""
        text = msgspec.json.encode(result).decode()
        return Answer(shot.index, "analysed", text, shot.time, outlines, _packed(ended))


def as_failure(error: Exception) -> MienError:
    if isinstance(error, MienError):
        return error
    log.error("The analysis of a frame failed", exc_info=error)
    detail = "The analysis failed on this picture. The worker's log has the cause."
    return MienError(Code.ANALYSIS_FAILED, detail)


def _outline(points: Floats | None) -> bytes:
    kept = np.full((len(OUTLINE), 3), np.nan) if points is None else points[_OUTLINE]
    return kept.astype(OUTLINE_TYPE).tobytes()


def _packed(values: Iterable[object]) -> tuple[bytes, ...]:
    return tuple(map(msgspec.msgpack.encode, values))
