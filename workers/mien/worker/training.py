"""Training a recognizer or a map, in a process of its own at low priority."""

import os
from functools import cached_property

import numpy as np
from msgspec import msgpack

from mien.analysis.recognize.trained import maps
from mien.analysis.recognize.trained.check import check
from mien.analysis.recognize.trained.examples import EXAMPLE
from mien.analysis.steps import Steps
from mien.protocol.errors import Code, MienError
from mien.protocol.lessons import Lesson, Result
from mien.protocol.mail import Answer, Feed, Finish
from mien.worker.apart import Report, run_apart
from mien.worker.tasks import Outcome, Task

LIMIT_S = 6 * 3600
NICENESS = 19


class TrainingTask(Task):
    """Its inputs hold the examples, and `Finish` the lesson. It answers with a recognizer."""

    @cached_property
    def _parts(self) -> list[bytes]:
        return []

    def take(self, feed: Feed) -> Steps[Outcome]:
        self._parts.append(feed.item.data)
        if not isinstance(feed.item, Finish):
            return Outcome()
        data = msgpack.encode(self._parts)
        self._parts.clear()
        output = yield from run_apart(f"{__name__}:train", data, self._note, LIMIT_S)
        if output is None:
            detail = "The training stopped, perhaps for lack of memory. See the worker's log."
            raise MienError(Code.ANALYSIS_FAILED, detail)
        result = msgpack.decode(output, type=Result)
        if result.refusal:
            raise MienError(*result.refusal)
        return Outcome((Answer(0, "analysed", "", 0, result.file),))

    def _note(self, progress: float) -> None:
        self.progress = progress


def train(data: bytes, report: Report) -> bytes:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    *parts, lesson = msgpack.decode(data, type=list[memoryview])
    try:
        result = Result(_learn(msgpack.decode(lesson, type=Lesson), b"".join(parts), report))
    except MienError as error:
        result = Result(refusal=(error.code, error.detail))
    return msgpack.encode(result)


def _learn(lesson: Lesson, data: bytes, report: Report) -> bytes:
    if lesson.aim == "check":
        return check(data)
    if lesson.aim == "edit":
        return msgpack.encode(maps.edit(data, lesson.edit))
    examples = np.frombuffer(data, EXAMPLE)
    if lesson.aim == "map":
        return msgpack.encode(maps.make(lesson, examples))
    from mien.analysis.recognize.trained.teach import teach  # scikit-learn is slow to load.

    return msgpack.encode(teach(lesson, examples, report))
