"""Pictures that the face sets lack: covered faces, and things that only look like faces."""

import string
from functools import cache

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator
from skimage.util import img_as_ubyte

from mien.analysis import landmarks as lm
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure.mean_face import MEAN_FACE
from training import sources

# scikit-image's CC0 and public-domain pictures without people.
SCENES = (
    "brick", "cat", "cell", "clock", "coffee", "grass", "gravel", "horse", "hubble_deep_field",
    "immunohistochemistry", "microaneurysms", "retina", "rocket", "text",
)  # fmt: skip
SIDE_PX = 288
MASK_EDGE = (6, 47, 117, 234, 132, 172, 150, 176, 400, 379, 397, 361, 454, 346, 277)


@cache
def _scene(name: str) -> Pixels:
    picture = img_as_ubyte(getattr(skimage.data, name)())
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(picture), (*picture.shape[:2], 3)))


def _smooth_noise(random: Generator, cells: int) -> Floats:
    noise = random.normal(size=(cells, cells, 1)) + random.normal(size=(cells, cells, 3)) * 0.3
    return np.asarray(cv2.resize(noise, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC))


def _bytes(values: Floats) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8)


def _view(scene: Pixels, random: Generator) -> Floats:
    centre = (random.uniform(0.25, 0.75, 2) * scene.shape[1::-1]).tolist()
    zoom = SIDE_PX / min(scene.shape[:2]) * np.exp(random.uniform(0, 1.5))
    matrix = cv2.getRotationMatrix2D(centre, random.uniform(0, 360), zoom)
    matrix[:, 2] += SIDE_PX / 2 - np.array(centre)
    view = cv2.warpAffine(scene, matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REFLECT)
    return view.astype(np.float64)


def _scribble(picture: Pixels, random: Generator) -> None:
    """Draw one ring, box, line, word or row of dashes, as on made things."""
    x, y = random.normal(SIDE_PX / 2, SIDE_PX / 4, 2).astype(int).tolist()
    across, down = np.exp(random.uniform(1, 4.7, 2)).astype(int).tolist()
    colour = (random.uniform(0, 255) + random.normal(0, 25, 3)).tolist()
    width = int(random.choice([-1, -1, 2, 5, 12]))
    match random.integers(5):
        case 0:
            cv2.ellipse(
                picture, (x, y), (across, down), random.uniform(0, 180), 0, 360, colour, width
            )
        case 1:
            cv2.rectangle(picture, (x - across, y - down), (x + across, y + down), colour, width)
        case 2:
            cv2.line(
                picture,
                (x - 3 * across, y - 3 * down),
                (x + 3 * across, y + 3 * down),
                colour,
                abs(width),
            )
        case 3:
            word = "".join(random.choice(list(string.ascii_letters + string.digits), 5))
            cv2.putText(picture, word, (x - 80, y), 0, random.uniform(0.5, 4), colour, abs(width))
        case _:
            for row in range(y - 80, y + 80, down + 6):
                cv2.line(picture, (x - across, row), (x + across, row), colour, abs(width))


def faceless(random: Generator, photo: Pixels | None = None) -> Pixels:
    """A view of a scene or of a portrait's corner, or a heap of shapes."""
    if photo is not None:
        corner = np.rot90(photo, int(random.integers(4)))[: len(photo) // 3, : len(photo) // 3]
        picture = _view(np.ascontiguousarray(corner), random)
    elif random.random() < 0.7:
        picture = _view(_scene(str(random.choice(SCENES))), random)
    else:
        picture = 128 + 50 * _smooth_noise(random, int(random.integers(2, 20)))
    drawn = _bytes(picture)
    if random.random() < 0.5:
        for _ in range(random.integers(20)):
            _scribble(drawn, random)
        if random.random() < 0.3:  # A round thing on a plain ground, like a knob or a coin.
            centre, radius = (SIDE_PX // 2,) * 2, int(random.integers(60, 110))
            cv2.circle(drawn, centre, radius + 150, (random.uniform(0, 255),) * 3, 300)
    picture = np.asarray(cv2.GaussianBlur(drawn, (0, 0), random.uniform(0.4, 2.5)), np.float64)
    result = _bytes((picture - 128) * np.exp(random.uniform(-1, 0.4)) + random.normal(128, 30, 3))
    if random.random() < 0.5:  # Or the training faces' grey border would mark a face.
        border = sources.FRAME_BORDER_PX
        result = np.pad(
            result[border:-border, border:-border],
            [(border,), (border,), (0,)],
            constant_values=128,
        )
    return result


def _paint(image: Pixels, outlines: list[Floats], paint: Floats, opacity: float = 1) -> Pixels:
    cover = np.zeros(image.shape[:2], np.uint8)
    for outline in outlines:
        hull = cv2.convexHull(outline[:, :2].round().astype(np.int32))
        cv2.fillConvexPoly(cover, hull, 255, cv2.LINE_AA)
    alpha = cv2.GaussianBlur(cover, (0, 0), 1)[..., None] / 255 * opacity
    return _bytes(image * (1 - alpha) + paint * alpha)


def _oval(centre: tuple[float, float, float], width: float, height: float, power: float) -> Floats:
    """An outline in head millimetres: an ellipse at power 1, squarer below that."""
    turn = np.linspace(0, 2 * np.pi, 40)
    circle = np.column_stack([np.cos(turn), np.sin(turn), np.zeros_like(turn)])
    return np.asarray(np.sign(circle) * np.abs(circle) ** power * [width, height, 0] / 2 + centre)


def with_dark_glasses(image: Pixels, points: Floats, random: Generator) -> Pixels:
    head = MEAN_FACE.fit(points[None])
    width, height, power = random.uniform([50, 34, 0.4], [64, 54, 1]).tolist()
    drop = random.uniform(0, 6)
    outlines = [_oval((x, drop, -20), width, height, power) for x in (-34, 34)]
    outlines.append(_oval((0, drop - height / 4, -20), 138, random.uniform(2, 7), 0.2))
    shine = random.choice([3, 10, 35]) * _smooth_noise(random, int(random.integers(8, 40)))
    paint = random.choice([5, 15, 30, 50, 100]) + shine
    return _paint(image, [head.apply(o)[0] for o in outlines], paint, random.uniform(0.9, 1))


def with_mask(image: Pixels, points: Floats, random: Generator) -> Pixels:
    head = MEAN_FACE.fit(points[None])
    edge = head.undo(points[None])[0, [*MASK_EDGE, lm.NOSE_TIP, lm.CHIN]]
    edge[:, 1] = np.maximum(edge[:, 1], random.uniform(5, 35) + np.abs(edge[:, 0]) / 5)
    edge[:, 1] += random.uniform(0, 0.1) * edge[:, 1]
    pleats = np.sin(np.arange(SIDE_PX) / random.uniform(1.5, 5))[:, None, None] * random.uniform(
        0, 12
    )
    cloth = random.choice([3, 10, 30]) * _smooth_noise(random, int(random.integers(4, 50)))
    paint = random.uniform(10, 245) + random.normal(0, 20, 3) + pleats + cloth
    return _paint(image, [head.apply(edge)[0]], paint)


def with_object(image: Pixels, points: Floats, random: Generator, *, upper: bool) -> Pixels:
    """A patch of some other picture, or of plain colour, over both eyes or over the mouth."""
    if upper:
        outline = _oval((0, -6, -18), *random.uniform([115, 42, 0.1], [170, 70, 0.7]).tolist())
    else:
        outline = _oval((0, 80, -18), *random.uniform([80, 60, 0.1], [160, 90, 1]).tolist())
    paint = faceless(random) if random.random() < 0.6 else np.full(3, random.uniform(0, 255))
    return _paint(image, [MEAN_FACE.fit(points[None]).apply(outline)[0]], paint.astype(np.float64))
