"""The frame result. Workers build these as plain dicts; the OpenAPI schema derives from them.

Pixels refer to the upright picture, angles are degrees; `left` and `right` are the person's own.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mien.protocol.events import Event
from mien.protocol.facs import ACTION_UNITS, MAX_INTENSITY, Emotion
from mien.protocol.features import Features, documented

Share = Annotated[float, Field(ge=0, le=1)]
Intensity = Annotated[float, Field(ge=0, le=MAX_INTENSITY)]
Offset = Annotated[float, Field(ge=-1, le=1)]

Level = Literal["action_units", "emotion", "pose", "detection"]
View = Literal["frontal", "profile", "other"]
Issue = Literal[
    "no_landmarks",
    "too_small",
    "blurred",
    "too_dark",
    "too_bright",
    "turned_away",
    "side_turned_away",
    "upper_face_hidden",
    "lower_face_hidden",
    "out_of_frame",
    "eyes_closed",
    "emotion_disabled",
]


@documented
class Box(TypedDict):
    """The part of the picture that the face covers, in pixels from the top left."""

    x: float
    y: float
    width: float
    height: float


@documented
class Quality(TypedDict):
    level: Level
    """The finest thing that this face supports."""
    view: View
    issues: list[Issue]
    """Why values are null."""


@documented
class Pose(TypedDict):
    """Angles are relative to the line from the face to the camera."""

    yaw: float
    """Degrees; positive when the face turns toward the picture's right."""
    pitch: float
    """Degrees; positive when the face turns up."""
    roll: float
    """Degrees; positive when the head tilts clockwise in the picture."""
    x: float
    """Millimetres from the camera's axis to the point between the eyes; positive to the right."""
    y: float
    """Millimetres; positive down."""
    z: float
    """Millimetres in front of the camera, for a face of average adult size."""


@documented
class ActionUnitReading(TypedDict):
    present: bool
    """Whether `intensity` is 1 or more."""
    probability: Share
    """That the unit would be coded."""
    intensity: Intensity
    """1 to 5 are ordered like FACS A to E, but not validated against certified coders."""
    left: NotRequired[Intensity | None]
    """Only for a unit that can be one-sided; null when that side is turned away."""
    right: NotRequired[Intensity | None]


@documented
class Prototype(TypedDict):
    """The rule-based reading, from the action units alone."""

    label: Emotion
    action_units: list[str]
    """The present units that make up the pattern."""


@documented
class EmotionReading(TypedDict):
    """The look of the face, not what the person feels."""

    label: Emotion
    scores: dict[Emotion, Share]
    """They add up to 1."""
    valence: Offset
    """Unpleasant to pleasant. Derived from the scores, not measured apart."""
    arousal: Offset
    """Calm to excited. Derived from the scores, not measured apart."""
    prototype: Prototype | None
    """Null when the present units match no prototypic pattern."""


@documented
class Eye(TypedDict):
    openness: Share
    """0 is shut and 1 is wide open."""
    iris_x: Offset | None
    """From the eye's middle, in half eye widths; positive to the picture's right. Null if shut."""
    iris_y: Offset | None
    """Positive up."""


@documented
class Gaze(TypedDict):
    """Where the eyes look, head and eyes together. Zero is at the camera."""

    yaw: float
    """Degrees; positive toward the picture's right."""
    pitch: float
    """Degrees; positive up."""


@documented
class Eyes(TypedDict):
    left: Eye | None
    right: Eye | None
    gaze: Gaze | None


@documented
class Recognized(TypedDict):
    label: str
    """A class, or action units such as `1+2+25`."""
    scores: dict[str, Share]
    position: NotRequired[tuple[float, float]]
    """On a map, each from 0 to 1."""


@documented
class Face(TypedDict):
    id: int
    """From 1. It stays with the face for as long as a stream follows it, and is never reused."""
    confidence: Share
    """That this is a face."""
    box: Box
    quality: Quality
    pose: Pose | None
    action_units: Annotated[
        dict[str, ActionUnitReading | None],
        Field(description="; ".join(f"`{unit.key}` {unit.name}" for unit in ACTION_UNITS)),
    ]
    facs: str | None
    """The present units, such as `6B+12C`. Empty if there are none; null if none was measured."""
    emotion: EmotionReading | None
    eyes: Eyes
    baseline: NotRequired[bool]
    """With the option `baseline`: whether it was taken off this face."""
    recognized: NotRequired[dict[str, Recognized | None]]
    """With the option `recognizers`. Null where the face cannot be measured and, for a method
    that reads clips, until a stream has shown it enough frames."""
    features: NotRequired[Features | None]
    """With `include=features`."""
    landmarks: NotRequired[list[tuple[float, float, float]] | None]
    """With `include=landmarks`: 478 points in pixels. z grows away from the camera."""
    outline: NotRequired[list[tuple[float, float]] | None]
    """In a `jsonl` export with `outline=true`: 68 points in pixels."""


@documented
class Provenance(TypedDict):
    """What made a result."""

    version: str
    models: dict[str, str]
    """The SHA-256 of each model and recognizer."""
    options: dict[str, Any]


@documented
class FrameResult(TypedDict):
    type: Literal["frame"]
    index: int
    """From 0."""
    time: float
    """Seconds."""
    width: int
    height: int
    faces: list[Face]
    """Largest first."""
    events: list[Event]
    """Those that have ended within the last half second."""
    provenance: NotRequired[Provenance]
    """On the first line of a `jsonl` export."""
