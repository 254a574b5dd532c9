"""What gateways and workers send each other through the broker, which may lose any of it."""

from typing import Literal

from msgspec import Struct

from mien.protocol.errors import Code
from mien.protocol.video import Packet

Kind = Literal["stream", "still", "baseline", "examples", "training"]
"""What a session does with its inputs."""
Lane = Literal["live", "waiting", "background"]
"""Who needs the answers: a camera, a caller, or a job. A worker shares its time among these."""


class Setup(Struct, frozen=True, array_like=True):
    kind: Kind
    lane: Lane
    emotion: bool = True
    outlines: bool = False
    """Whether answers carry the landmarks that exports need."""
    interval: tuple[float, float] | None = None
    """The seconds of a video from which a baseline is made."""
    every_s: float = 0
    """The least time between the examples taken from a video."""
    request: str = ""
    """For the log."""


class Asked(Struct, frozen=True, array_like=True):
    options: str = "{}"
    """As JSON."""
    recognizers: tuple[tuple[str, str], ...] = ()
    """The id and the digest of each."""


class Picture(Struct, frozen=True, array_like=True, tag=True):
    index: int
    time: float
    data: bytes


class Finish(Struct, frozen=True, array_like=True, tag=True):
    """Nothing follows."""

    data: bytes = b""


Input = Picture | Packet | Finish


def is_last(setup: Setup, item: Input) -> bool:
    """Whether a worker forgets the session once it has answered this."""
    alone = setup.kind in ("still", "baseline") and isinstance(item, Picture)
    return alone or isinstance(item, Finish)


class Checkpoint(Struct, frozen=True, array_like=True):
    state: bytes
    replay_from: int
    """The number of the first input that a worker needs, with `state`, to carry on."""


class Answer(Struct, frozen=True, array_like=True):
    """What became of one frame."""

    index: int
    fate: Literal["analysed", "dropped", "failed"]
    text: str
    """JSON, which the gateway passes on unread."""
    time: float = 0
    data: bytes = b""
    """Outlines, an example, or a recognizer."""
    tracks: tuple[bytes, ...] = ()
    """The summaries of the tracks that ended here, in MessagePack."""


class Ending(Struct, frozen=True, array_like=True):
    """What was still open when a stream finished, in MessagePack."""

    events: tuple[bytes, ...]
    tracks: tuple[bytes, ...]


class _Letter(Struct, frozen=True, array_like=True, tag=True):
    token: str
    """Names one session's stay on one worker. A gateway draws a new one whenever it starts over."""


class Open(_Letter, frozen=True):
    reply_to: str
    setup: Setup
    state: bytes | None = None
    trial: int = 0
    """Workers keep dying on this many first inputs: try them in a process that can be spared."""


class Feed(_Letter, frozen=True):
    reply_to: str
    sequence: int
    """Counts this token's inputs from 0, so that either side notices a gap."""
    number: int
    """Counts the session's inputs, whatever the token."""
    asked: Asked
    item: Input
    fatal: bool = False
    """It kills workers, so its data has been removed."""


class Probe(_Letter, frozen=True):
    """Asks whether mail was lost. The reply is `Alive` or `Gap`."""

    reply_to: str
    sent: int


class Model(_Letter, frozen=True):
    """A recognizer that the worker has asked for."""

    digest: str
    data: bytes


class Close(_Letter, frozen=True):
    """The session is over, or has moved."""


class Done(_Letter, frozen=True):
    sequence: int
    answers: tuple[Answer, ...] = ()
    """One for a picture. A decoder holds packets back, so any number for those."""
    checkpoint: Checkpoint | None = None
    ending: Ending | None = None


class Failed(_Letter, frozen=True):
    sequence: int
    code: Code
    detail: str


class Alive(_Letter, frozen=True):
    answered: int
    progress: float = 0
    """Of a long task, from 0 to 1."""


class Need(_Letter, frozen=True):
    """Asks for a recognizer."""

    digest: str


class Gap(_Letter, frozen=True):
    """The worker missed a letter with this token, or has forgotten it."""


class Fatal(_Letter, frozen=True):
    """The trial's process died on this input."""

    number: int


Order = Open | Feed | Probe | Model | Close
Reply = Done | Failed | Alive | Need | Gap | Fatal
Mail = Order | Reply


class WorkerStatus(Struct, frozen=True):
    """A worker's heartbeat. Its mailbox goes by its id."""

    id: str
    device: Literal["cpu", "cuda"]
    models: dict[str, str]
    """The SHA-256 of each model."""
    sessions: int = 0
    busy: float = 0
    """The share of its recent time that went to work."""
    live_wait_s: float = 0
    """How long live frames have lately waited for their turn."""
    draining: bool = False
