"""What a gateway says about itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from mien.protocol import limits
from mien.protocol.facs import Emotion, FaceRegion


class _Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Health(_Documented):
    status: Literal["ok"] = "ok"


class Limits(limits.Capacity):
    max_image_bytes: int = limits.MAX_IMAGE_BYTES
    max_image_pixels: int = limits.MAX_IMAGE_PIXELS
    max_image_side: int = limits.MAX_IMAGE_SIDE_PX
    max_clip_seconds: int = limits.MAX_CLIP_SECONDS
    max_clip_frames: int = limits.MAX_CLIP_FRAMES
    max_clip_frame_pixels: int = limits.MAX_CLIP_FRAME_PIXELS
    max_faces: int = limits.MAX_FACES
    max_message_bytes: int = limits.MAX_MESSAGE_BYTES
    """A larger WebSocket message ends its stream."""
    window: int = limits.WINDOW
    max_video_frame_pixels: int = limits.MAX_VIDEO_FRAME_PIXELS
    max_video_seconds: int = limits.MAX_VIDEO_SECONDS
    max_video_frames: int = limits.MAX_VIDEO_FRAMES
    max_recognizers: int = limits.MAX_RECOGNIZERS
    """Applied at once."""
    max_recognizer_bytes: int = limits.MAX_RECOGNIZER_BYTES
    max_examples: int = limits.MAX_EXAMPLES
    max_classes: int = limits.MAX_CLASSES
    max_archive_bytes: int = limits.MAX_ARCHIVE_BYTES


class Token(_Documented):
    token: str
    """Send it as `key` in a stream's start message. It opens nothing else."""
    expires_in: int
    """Seconds. A stream that has started outlives its token."""


class Accuracy(_Documented):
    """Against model-labelled faces kept out of training, not against certified FACS coders."""

    f1: float
    f1_interval: tuple[float, float]
    """95%, by bootstrap over faces."""
    positives: int
    """How many of those faces show the unit."""


class ActionUnitInfo(_Documented):
    key: str
    name: str
    region: FaceRegion
    sided: bool
    accuracy: Accuracy | None
    """Null when the workers run another network than the one that was measured."""


class Info(_Documented):
    version: str
    broker: Literal["in-process", "redis"]
    workers: int
    device: Literal["cpu", "cuda", "mixed"] | None
    """Null without a worker."""
    models: dict[str, str]
    """The SHA-256 of each model on which all workers agree."""
    limits: Limits
    action_units: list[ActionUnitInfo]
    emotions: list[Emotion]
    """Empty if the operator has turned emotion off."""
