"""The JSON messages of the WebSocket at `/v1/stream`."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from mien.protocol.errors import Code, MienError
from mien.protocol.events import Event, TrackSummary
from mien.protocol.options import Options
from mien.protocol.results import FrameResult

MAX_TIME_S = 1e11


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Resume(_Message):
    session: str = Field(max_length=64)
    secret: str = Field(max_length=64, repr=False)
    index: int = Field(ge=0)
    """That of the last `checkpoint` message."""


class Start(_Message):
    """The first message. Each binary message after it is one image, or more bytes of a video."""

    type: Literal["start"]
    input: Literal["frames", "video"] = "frames"
    mode: Literal["live", "lossless"] = "live"
    """`live` drops stale frames to stay current. `lossless` slows the sender instead."""
    fps: float | None = Field(default=None, ge=0.001, le=100_000)
    """Gives frames their times. Without it, they are timed by arrival."""
    options: Options = Options()
    key: str | None = Field(default=None, repr=False)
    """An API key, or a stream token."""
    resumable: bool = False
    """Asks for a `secret`, and for `checkpoint` messages."""
    resume: Resume | None = None


class Time(_Message):
    """The time of the next frame, in seconds."""

    type: Literal["time"]
    time: float = Field(ge=-MAX_TIME_S, le=MAX_TIME_S)


class ChangeOptions(_Message):
    """Changes the options that it names, from the next frame on."""

    type: Literal["options"]
    options: Options


class End(_Message):
    """Asks for the remaining answers and the summary."""

    type: Literal["end"]


class Ready(_Message):
    type: Literal["ready"] = "ready"
    session: str
    window: int
    """How many frames may await analysis."""
    secret: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """For a resumable stream."""


class Dropped(_Message):
    type: Literal["dropped"] = "dropped"
    index: int


class Error(_Message):
    type: Literal["error"] = "error"
    index: int | None = None
    """The frame that this answers. Null when it is about a text message or the whole stream."""
    code: Code
    detail: str

    @classmethod
    def of(cls, error: MienError, index: int | None = None) -> Self:
        return cls(index=index, code=error.code, detail=error.detail)


class Saved(_Message):
    """A resumable stream can be taken up again at this frame."""

    type: Literal["checkpoint"] = "checkpoint"
    index: int


class Summary(_Message):
    type: Literal["summary"] = "summary"
    frames: int = 0
    """All frames received, the dropped and the failed included."""
    dropped: int = 0
    failed: int = 0
    tracks: list[TrackSummary] = []
    events: list[Event] = []
    """Those that were still open."""


ClientMessage = Annotated[Start | Time | ChangeOptions | End, Field(discriminator="type")]
ServerMessage = Ready | FrameResult | Dropped | Error | Saved | Summary
