"""One round of work: a picture from each waiting session, analysed together."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from mien.analysis.acquire.track import Tracker
from mien.analysis.arrays import Pixels
from mien.analysis.pipeline import analyse
from mien.analysis.steps import Runner, Steps, run_together
from mien.protocol.errors import Code, MienError
from mien.protocol.mail import Analysed, Failed, Frame, Reply
from mien.protocol.options import Options
from mien.worker.baselines import BaselineTask
from mien.worker.images import decode
from mien.worker.sessions import Session, Sessions

ROUND_PIXELS = 20_000_000
"""A round takes no further picture once it holds this many, which bounds its memory and time."""

log = logging.getLogger(__name__)
_options = lru_cache(maxsize=256)(Options.model_validate_json)


class _Round:
    def __init__(self) -> None:
        self.pixels = 0

    def hold(self, image: Pixels) -> Pixels:
        self.pixels += image.shape[0] * image.shape[1]
        return image


def run_round(run: Runner, sessions: Sessions) -> dict[str, list[Reply]]:
    """The replies, by mailbox. It never waits for more frames to fill a batch."""
    current, taken = _Round(), list[Frame]()

    def work() -> Iterator[Steps[Analysed | None]]:
        for _ in range(sessions.round_size()):
            if current.pixels < ROUND_PIXELS:
                session, frame = sessions.next_up()
                taken.append(frame)
                yield (_add_to_baseline if frame.kind == "baseline" else _analyse)(
                    current, session, frame
                )

    outcomes = run_together(run, work())
    replies: dict[str, list[Reply]] = defaultdict(list)
    for frame, outcome in zip(taken, outcomes, strict=True):
        if outcome is not None:
            sessions.finish(frame)
            reply = _failure(frame, outcome) if isinstance(outcome, Exception) else outcome
            replies[frame.reply_to].append(reply)
    return replies


def _analyse(current: _Round, session: Session, frame: Frame) -> Steps[Analysed | None]:
    if frame.snapshot:
        session.tracker = msgspec.msgpack.decode(frame.snapshot, type=Tracker)
    image, options = current.hold(decode(frame.image)), _options(frame.options)
    result, session.tracker = yield from analyse(
        image, frame.index, frame.time, options, session.tracker
    )
    return Analysed(
        frame.token,
        frame.sequence,
        msgspec.json.encode(result).decode(),
        [face["id"] for face in result["faces"]],
        msgspec.msgpack.encode(session.tracker),
    )


def _add_to_baseline(current: _Round, session: Session, frame: Frame) -> Steps[Analysed | None]:
    """None while pictures remain."""
    mirrored = _options(frame.options).mirrored
    task = session.baseline = session.baseline or BaselineTask(frame.image, mirrored=mirrored)
    if not task.maker.full and (picture := next(task.pictures, None)):
        yield from task.maker.add(current.hold(picture[0]), picture[1])
        return None
    return Analysed(frame.token, frame.sequence, task.maker.finish().model_dump_json(), [], b"")


def _failure(frame: Frame, error: Exception) -> Failed:
    if isinstance(error, MienError):
        return Failed(frame.token, frame.sequence, error.code, error.detail)
    log.error("The analysis of a frame failed", exc_info=error)
    detail = "The analysis failed on this picture. The worker's log has the cause."
    return Failed(frame.token, frame.sequence, Code.ANALYSIS_FAILED, detail)
