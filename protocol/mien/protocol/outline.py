"""The landmarks that a job keeps of every face, as points of the 478-point mesh.

Stored jobs hold them in this order: it must never change. Sides are the picture's.
"""

_PARTS = {
    "jaw": (127, 234, 132, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 361, 454, 356),
    "brows": (70, 63, 105, 66, 107, 336, 296, 334, 293, 300),
    "nose": (168, 197, 5, 4, 98, 97, 2, 326, 327),
    "eyes": (33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    "lips": (61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181),
    "mouth": (78, 82, 13, 312, 308, 317, 14, 87),
}
FACE_68 = tuple(point for part in _PARTS.values() for point in part)
"""The nearest counterparts of the 68 points of the Multi-PIE scheme."""
OPEN_LINES = ((0, 17), (17, 22), (22, 27), (27, 31), (31, 36))
CLOSED_LINES = ((36, 42), (42, 48), (48, 60), (60, 68))
"""The strokes that draw a face, as spans of those 68."""
LIDS = (
    (33, 161, 160, 159, 158, 157, 133, 154, 153, 145, 144, 163),
    (362, 384, 385, 386, 387, 388, 263, 390, 373, 374, 380, 381),
)
"""Each eye, clockwise from its left corner."""
IRISES = ((471, 470, 469, 472), (476, 475, 474, 477))
"""Each iris's edge, clockwise from the left."""

OUTLINE = [*FACE_68, *LIDS[0], *IRISES[0], *LIDS[1], *IRISES[1]]
OUTLINE_TYPE = "<f4"
"""A frame's outlines are (faces, points, 3) of this type, in pixels; NaN for a face without."""
