"""Timed events, and the summary of a track. Times are seconds; sides are the person's own."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mien.protocol.facs import Emotion
from mien.protocol.features import documented


@documented
class _Event(TypedDict):
    face: int
    start: float
    end: float
    complete: bool
    """False if it began or ended out of sight, so that it may have lasted longer."""


@documented
class Closure(_Event):
    """A blink is AU45. `eyes_closed` lasts half a second or more."""

    kind: Literal["blink", "eyes_closed"]


@documented
class Wink(_Event):
    """AU46."""

    kind: Literal["wink"]
    side: Literal["left", "right"]


@documented
class Repeated(_Event):
    kind: Literal["flutter", "nod", "shake", "speaking"]
    count: int
    """Closures of the lids, or strokes of the head or lips, each way counting as one."""
    amplitude: NotRequired[float]
    """The largest stroke, in degrees for the head and millimetres for the lips."""


@documented
class Episode(_Event):
    kind: Literal["action_unit", "brow_raise", "brow_lower"]
    unit: NotRequired[str]
    """For `action_unit`, such as `AU12`."""
    onset: float | None
    """`start`, or null if that was not seen."""
    apex: float
    offset: float | None
    """`end`, or null if that was not seen."""
    peak: float
    """The intensity at the apex."""
    during_speech: NotRequired[bool]
    """For a unit of the lower face: whether it overlaps `speaking`."""


@documented
class Segment(_Event):
    kind: Literal["expression"]
    label: Emotion
    peak: float
    """The label's highest score."""


@documented
class Correlations(TypedDict):
    """Pearson's r with the lip corners' displacement. Null where either did not vary."""

    yaw: float | None
    pitch: float | None
    roll: float | None
    x: float | None
    y: float | None
    z: float | None
    iris_x: float | None
    iris_y: float | None


@documented
class Smile(_Event):
    """After Cohn et al. 2004. What is measured from the onset is null if that was not seen."""

    kind: Literal["smile"]
    duration: float
    apex: float
    peak: float
    """AU12's intensity at the apex."""
    amplitude: float | None
    """The lip corners' greatest displacement on the stabilised face, in millimetres."""
    onset_speed: float | None
    """Their peak speed on the way there, in millimetres a second."""
    asymmetry: float | None
    """From -1, the right corner alone, to 1, the left alone."""
    au6: bool | None
    """Whether the cheek raiser joined. Null if the upper face was hidden."""
    during_speech: bool
    correlations: Correlations | None


Event = Annotated[
    Closure | Wink | Repeated | Episode | Segment | Smile, Field(discriminator="kind")
]


@documented
class Rate(TypedDict):
    share: float
    """Of the time in which it could be measured."""
    per_minute: float
    """Events, over the same time."""


@documented
class TrackSummary(TypedDict):
    id: int
    start: float
    """The time of the first frame with this face."""
    end: float
    frames: int
    position: dict[str, float]
    """The mean box: `x`, `y`, `width` and `height`."""
    pose: dict[str, float] | None
    """The mean `yaw`, `pitch` and `roll`."""
    measurable: float
    """The share of the time from `start` to `end` in which the whole face could be read."""
    measurable_upper: float
    """The same for the action units of the upper face, which a mask leaves readable."""
    measurable_lower: float
    blink_rate: float | None
    """A minute of seen eyes. Null if they were seen for under a second, or too rarely."""
    events: dict[str, int]
    """How many of each kind."""
    action_units: dict[str, Rate | None]
    """Null for a unit that was never measured. A unit that had no event is left out."""
    expressions: dict[Emotion, Rate] | None
    """Likewise."""
