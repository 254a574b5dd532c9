"""The stated limits on input. `GET /v1/info` reports them."""

from pydantic import BaseModel, ConfigDict

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 110_000_000
MAX_IMAGE_SIDE_PX = 32_000
MAX_CLIP_SECONDS = 30
MAX_CLIP_FRAMES = 1800
MAX_CLIP_FRAME_PIXELS = 4096 * 2304
"""These three are for a clip sent as a baseline or as an example."""
MAX_VIDEO_FRAME_PIXELS = 8192 * 4608
MAX_VIDEO_SECONDS = 24 * 3600
MAX_VIDEO_FRAMES = 60 * MAX_VIDEO_SECONDS
MAX_FACES = 256
MAX_MESSAGE_BYTES = 4 * MAX_IMAGE_BYTES
"""A WebSocket message is held whole before it can be judged, so a larger one ends its stream."""
MAX_TEXT_BYTES = 64 * 2**10
"""For a stream's JSON messages and the multipart field `options`."""
WINDOW = 8
"""How many of a stream's frames may await analysis."""
MAX_NAME_CHARACTERS = 1024
MAX_RECOGNIZERS = 8
MAX_RECOGNIZER_BYTES = 64 * 2**20
MAX_EXAMPLES = 20_000
"""Pictures in a training set, the frames taken from clips included."""
MAX_CLASSES = 64
MAX_ARCHIVE_BYTES = 16 * 2**30
"""What the files of a training set may expand to."""


class Capacity(BaseModel):
    """The limits that an operator can set, each for one gateway."""

    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)

    max_streams: int = 1024
    max_requests: int = 256
    """Uploads and downloads under way."""
    max_jobs: int = 1000
    """Queued or running, among all gateways that share the data folder."""
    max_video_bytes: int = 64 * 2**30
    idle_seconds: float = 300
    """How long a client may send nothing, or read nothing."""
    keep_hours: float = 7 * 24
    """How long a job's results are kept after it ends."""
