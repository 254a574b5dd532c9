"""What a gateway asks a worker to learn, and the file that a recognizer is kept in.

Users keep these files. They are MessagePack, and hold numbers and text only.
"""

from typing import Any, Literal

from msgspec import DecodeError, Struct, msgpack

from mien.protocol.errors import Code, MienError

EXAMPLE_BYTES = 12_518
"""One face of one frame, as a worker takes it for training. It is never stored."""


class Item(Struct, frozen=True, array_like=True):
    """One labelled file."""

    label: str
    subject: str
    """Files with the same one are never split between folds."""
    examples: int


class Lesson(Struct, frozen=True):
    aim: Literal["train", "map", "edit", "check"]
    """`train` and `map` come with examples; `edit` and `check` with a recognizer's file."""
    name: str = ""
    method: str = ""
    variant: str | None = None
    items: list[Item] = []
    named_subjects: bool = False
    units: bool = False
    """Whether the labels are action units, such as `1+2+25`, with `0` for none."""
    clips: bool = False
    pictures: bool = False
    edit: str = ""
    """A `MapEdit` as JSON."""


class Result(Struct, frozen=True):
    file: bytes = b""
    refusal: tuple[Code, str] | None = None


class Array(Struct, frozen=True, array_like=True):
    shape: list[int]
    data: bytes
    """Little-endian float32, the last axis first to vary."""


class Step(Struct, frozen=True, omit_defaults=True):
    op: str
    arrays: dict[str, Array] = {}
    branches: "list[list[Step]]" = []


class Likeness(Struct, frozen=True):
    """A representative frame's face."""

    outline: list[tuple[float, float]]
    """68 points, each from 0 to 1."""
    jpeg: bytes = b""


class MapSheet(Struct):
    cells: list[list[int]]
    """The category of each unit, row by row."""
    likenesses: dict[int, list[Likeness]]
    frames: dict[str, Array]
    """What editing needs of every frame."""
    pictures: list[bytes] = []


class RecognizerFile(Struct, kw_only=True):
    format: Literal["mien-recognizer"]
    version: int
    name: str
    method: str
    labels: list[str]
    features: str
    steps: list[Step]
    units: bool = False
    rest: Array | None = None
    """The population's resting face, for features that need one."""
    window_s: float = 0
    """For a method that reads clips: their usual length."""
    window_steps: list[Step] = []
    report: dict[str, Any] | None = None
    categories: list[dict[str, Any]] | None = None
    sheet: MapSheet | None = None


VERSION = 1


class _Heading(Struct):
    format: Literal["mien-recognizer"]
    version: int


def read_recognizer(data: bytes) -> RecognizerFile:
    try:
        if msgpack.decode(data, type=_Heading).version == VERSION:
            return msgpack.decode(data, type=RecognizerFile)
        cause = "it was made by a later version of Mien"
    except (DecodeError, RecursionError, UnicodeDecodeError):
        cause = "it is damaged, or another kind of file"
    raise not_a_recognizer(cause)


def not_a_recognizer(cause: str) -> MienError:
    return MienError(
        Code.INVALID_RECOGNIZER,
        f"This recognizer cannot be used: {cause}. Send a file from /v1/recognizers/ID/file.",
    )
