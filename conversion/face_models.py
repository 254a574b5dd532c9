"""The three face models, with the inputs and outputs that Mien's analysis expects.

Each takes `pixels`: RGB bytes, (batch, height, width, 3).
"""

import numpy as np
import onnx

from conversion.bundling import bundle_branches
from conversion.operators import Translation
from conversion.tflite_model import TfliteModel

MESH_POINTS = 468
IRIS_POINTS = 5
LID_POINTS = 16
"""An eye region's landmarks start with those on its lids."""


def detector(data: bytes) -> onnx.ModelProto:
    """For each anchor, `offsets` (a box, then six key points, in pixels) and `logits`.

    Height and width are free, in multiples of 16 for the near one and of 32 for the far one.
    """
    source = TfliteModel(data)
    done = Translation(source, black=-1)
    offsets, logits = (done.values[tensor] for tensor in source.outputs)
    return done.graph.model(
        ["batch", "height", "width", 3],
        {
            "offsets": (offsets, ["batch", "anchors", 16]),
            "logits": (logits, ["batch", "anchors", 1]),
        },
    )


def mesh(data: bytes) -> onnx.ModelProto:
    """478 `landmarks` in crop pixels, lips, eyes and irises refined, and a `presence` logit."""
    source = TfliteModel(data)
    bundle_branches(source)
    done = Translation(source, black=0)
    graph, add = done.graph, done.graph.add
    coarse, *refined, presence = (done.values[tensor] for tensor in source.outputs)
    coarse = add("Reshape", graph.slice(coarse, 1, 0, MESH_POINTS * 3), [0, MESH_POINTS, 3])
    lips, *eyes = (
        operator.options["subset_idxs"]
        for operator in source.operators
        if operator.kind == "Landmarks2TransformMatrix"
    )
    total = MESH_POINTS + 2 * IRIS_POINTS
    replaced = [*lips, *eyes[0], *eyes[1], *range(MESH_POINTS, total)]
    order = np.arange(total)
    order[replaced] = MESH_POINTS + np.arange(len(replaced))
    flat = add(
        "Gather", add("Concat", graph.slice(coarse, 2, 0, 2), *refined, axis=1), order, axis=1
    )
    depth = graph.slice(coarse, 2, 2, 3)
    iris_depths = [
        add("Gather", depth, np.array([eye[:LID_POINTS]] * IRIS_POINTS), axis=1) for eye in eyes
    ]
    depth = add(
        "Concat", depth, *(add("ReduceMean", z, [2], keepdims=0) for z in iris_depths), axis=1
    )
    return graph.model(
        ["batch", *source.shape(source.input)[1:]],
        {
            "landmarks": (add("Concat", flat, depth, axis=2), ["batch", total, 3]),
            "presence": (add("Reshape", graph.slice(presence, 1, 0, 1), [-1]), ["batch"]),
        },
    )
