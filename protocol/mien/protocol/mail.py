"""What gateways and workers send each other through the broker, which may lose any of it."""

from typing import Literal

from msgspec import Struct

from mien.protocol.errors import Code

Kind = Literal["stream", "still", "baseline"]
"""What a session carries. After a still or a baseline, the worker keeps nothing."""


class _Letter(Struct, frozen=True, array_like=True, tag=True):
    token: str
    """Names one session's stay on one worker. A gateway draws a new one whenever it starts over."""


class Frame(_Letter, frozen=True):
    reply_to: str
    sequence: int
    """Counts this token's frames from 0, so that the worker notices a gap."""
    snapshot: bytes | None
    """With sequence 0: the state to carry on from."""
    index: int
    time: float
    options: str
    """As JSON."""
    image: bytes
    kind: Kind


class Close(_Letter, frozen=True):
    """The session is over, or has moved."""


class Analysed(_Letter, frozen=True):
    sequence: int
    result: str
    """The frame result or baseline as JSON, which the gateway passes on unread."""
    face_ids: list[int]
    snapshot: bytes


class Failed(_Letter, frozen=True):
    sequence: int
    code: Code
    detail: str


class Gap(_Letter, frozen=True):
    """The worker missed a frame of this token, or has forgotten it."""


Reply = Analysed | Failed | Gap
Mail = Frame | Close | Reply


class WorkerStatus(Struct, frozen=True):
    """A worker's heartbeat. Its mailbox goes by its id."""

    id: str
    device: Literal["cpu", "cuda"]
    models: dict[str, str]
    """The SHA-256 of each model."""
    idle_waits: int
    """How often it has waited for mail in vain. A gateway that sees this rise is owed no reply."""
