"""Test pictures, all made from scikit-image's public-domain astronaut (NASA)."""

import skimage.data
from PIL import Image

from benchmarks.client import encode

ASTRONAUT = Image.fromarray(skimage.data.astronaut())
FACE_CENTRE = (225, 123)
HEAD = ASTRONAUT.crop((145, 23, 305, 223))
"""Its face, about 92 by 108 px, is in the middle."""
PORTRAIT = ASTRONAUT.crop((105, 0, 345, 300))
JPEG = encode(PORTRAIT, "JPEG", quality=92)


def scene(*places, size=(640, 480)):
    """A wall with a head centred at each (x, y, scale). Later heads are in front."""
    picture = Image.new("RGB", size, (150, 140, 130))
    for x, y, scale in places:
        head = HEAD.resize((round(HEAD.width * scale), round(HEAD.height * scale)))
        picture.paste(head, (round(x - head.width / 2), round(y - head.height / 2)))
    return picture


def scene_jpeg(*places, **options):
    return encode(scene(*places, **options), "JPEG", quality=90)


def centre(face):
    box = face["box"]
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def probabilities(face):
    return [unit["probability"] for unit in face["action_units"].values()]
