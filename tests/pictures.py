"""Test pictures, all made from scikit-image's public-domain astronaut (NASA)."""

from functools import cache

import skimage.data
from PIL import Image, ImageDraw, ImageEnhance

from benchmarks.client import encode
from benchmarks.videos import video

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


def shut_eyes(picture, centre=(320, 240), scale=2, sides=(-1, 1)):
    """Paints lids over the eyes of a head in `scene`. -1 is the eye on the picture's left."""
    picture = picture.copy()
    draw = ImageDraw.Draw(picture)
    for side in sides:
        x, y = centre[0] + scale * (0.5 + 21.5 * side), centre[1] + scale * (1.2 * side - 20.5)
        draw.ellipse(
            (x - 11 * scale, y - 6 * scale, x + 11 * scale, y + 5 * scale), (208, 170, 145)
        )
        lashes = (x - 10 * scale, y - 3 * scale, x + 10 * scale, y + 3 * scale)
        draw.arc(lashes, 10, 170, (60, 40, 35), round(1.5 * scale))
    return picture


@cache
def blinking():
    """Three seconds at 30 fps of a drifting face. It blinks in frames 20-24 and 60-64."""
    places = [(160 + t // 3, 150) for t in range(90)]
    frames = [scene((*place, 1.4), size=(352, 288)) for place in places]
    return [
        shut_eyes(f, p, 1.4) if t % 40 in range(20, 25) else f
        for t, (f, p) in enumerate(zip(frames, places, strict=True))
    ]


@cache
def blinking_mp4():
    return video(blinking())


def labelled_faces(count=8):
    """Files named `label/subject.jpg`, of one face with its eyes open and shut, in varied light."""
    files = {}
    for subject in range(count):
        plain = scene((160, 150, 1.4), size=(320, 300))
        for label, picture in (("neutral", plain), ("shut", shut_eyes(plain, (160, 150), 1.4))):
            lit = ImageEnhance.Brightness(picture.rotate(2 * subject - count)).enhance(
                0.7 + subject / 20
            )
            files[f"{label}/{subject}.jpg"] = encode(lit, "JPEG", quality=90)
    return files
