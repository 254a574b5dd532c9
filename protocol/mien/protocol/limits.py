"""The stated limits on input. `GET /v1/info` reports them."""

MAX_IMAGE_BYTES = 64 * 2**20
MAX_IMAGE_PIXELS = 110_000_000
MAX_IMAGE_SIDE_PX = 32_000
MAX_CLIP_SECONDS = 30
MAX_CLIP_FRAMES = 1800
MAX_CLIP_FRAME_PIXELS = 4096 * 2304
"""These three are for a clip sent as a baseline."""
MAX_FACES = 256
MAX_MESSAGE_BYTES = 4 * MAX_IMAGE_BYTES
"""A WebSocket message is held whole before it can be judged, so a larger one ends its stream."""
MAX_TEXT_BYTES = 64 * 2**10
"""For a stream's JSON messages and the multipart field `options`."""
WINDOW = 8
"""How many of a stream's frames may await analysis."""
