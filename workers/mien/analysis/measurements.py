"""Everything that is measured on every fitted face."""

from typing import NamedTuple

import numpy as np

from mien.analysis.acquire.find import Sighting
from mien.analysis.arrays import Floats, Pixels
from mien.analysis.measure import pose
from mien.analysis.measure.appearance import clarity, network_inputs
from mien.analysis.measure.eyes import EyeMeasures, measure_eyes
from mien.analysis.measure.mean_face import MEAN_FACE
from mien.analysis.measure.quality import Visibility, assess
from mien.analysis.recognize.expression import Expression
from mien.analysis.steps import Call, Steps
from mien.protocol.options import Options


class Measured(NamedTuple):
    """One face. In `eyes`, `expression` and `seen`, left is the person's own even in a mirror."""

    points: Floats
    """(478, 3) in picture pixels."""
    shape: Floats
    """(478, 3) in head coordinates."""
    side_px: float
    pose: tuple[float, ...]
    """Yaw, pitch, roll, x, y, z."""
    eyes: list[EyeMeasures]
    expression: Expression
    seen: Visibility
    crop: Pixels
    """(96, 96) grey, aligned. Like `shape`, it is as the picture shows it."""


def measure(
    image: Pixels, sightings: list[Sighting], options: Options
) -> Steps[list[Measured | None]]:
    """None for a sighting without a mesh."""
    measured: list[Measured | None] = [None] * len(sightings)
    fitted = {at: s.points for at, s in enumerate(sightings) if s.points is not None}
    if not fitted:
        return measured
    size = (image.shape[1], image.shape[0])
    points = np.array(list(fitted.values()))
    heads = MEAN_FACE.fit(points)
    shapes = heads.undo(points)
    inputs = network_inputs(image, shapes, heads)
    outputs = yield Call("expression", inputs)
    for row, at in enumerate(fitted):
        shape, rotation, side_px = shapes[row], heads.rotation[row], sightings[at].region.side
        angles = pose.angles(rotation, shape)
        position = pose.position(heads.origin[row], float(heads.scale[row]), size, options.fov)
        eyes = measure_eyes(shape, rotation)
        expression = Expression(*(values[row] for values in outputs))
        seen = assess(
            points[row], size, side_px, angles[:2], clarity(inputs[0][row]), expression.hidden
        )
        if options.mirrored:
            eyes, expression = eyes[::-1], expression.mirrored()
            seen = seen._replace(sides=seen.sides[::-1])
        measured[at] = Measured(
            points[row], shape, side_px, angles + position, eyes, expression, seen, inputs[0][row]
        )
    return measured
