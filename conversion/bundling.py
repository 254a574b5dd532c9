"""Merging a model's parallel branches into one wider branch.

The mesh refines lips, eyes and irises in branches of the same shape. Their layers are so small that
starting one costs more than running it, so each set of alike layers becomes one grouped layer.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from conversion.operators import BLOCK
from conversion.tflite_model import Operator, TfliteModel

JOINED_AXES: dict[str, list[int | None]] = {
    "ADD": [None, None],
    "CONV_2D": [None, 0, 0],
    "DEPTHWISE_CONV_2D": [None, 3, 0],
    "MAX_POOL_2D": [None],
    "PAD": [None],
    "PRELU": [None, 2],
}
"""For each input, the axis along which constants join. None is a feature map."""


def bundle_branches(model: TfliteModel) -> None:
    """Rewrite the operators. Two kinds are new: TAKE slices channels, and JOIN stacks them."""
    bundler, layers = _Bundler(model), _alike(model)
    model.operators = []
    for layer in layers:
        if len(layer) > 1:
            bundler.merge(layer)
        else:
            bundler.take(layer[0].inputs)
            model.operators.append(layer[0])
    bundler.take(model.outputs)


class _Bundler:
    def __init__(self, model: TfliteModel) -> None:
        self._model = model
        self._bundles: dict[tuple[int, ...], int] = {}
        self._untaken: dict[int, Operator] = {}

    def merge(self, layer: list[Operator]) -> None:
        model, inputs = self._model, list(layer[0].inputs)
        for at, axis in enumerate(JOINED_AXES[layer[0].kind]):
            tensors = tuple(operator.inputs[at] for operator in layer)
            if axis is None:
                inputs[at] = self._joined(tensors)
            else:
                joined = np.concatenate([model.constant(tensor) for tensor in tensors], axis)
                inputs[at] = model.add_tensor(list(joined.shape), joined)
        output = self._bundle(tuple(operator.output for operator in layer))
        model.operators.append(replace(layer[0], inputs=inputs, output=output, groups=len(layer)))
        width = model.shape(layer[0].output)[3]
        for at, operator in enumerate(layer):
            span = (at * width, (at + 1) * width)
            self._untaken[operator.output] = Operator("TAKE", [output], operator.output, span)

    def _bundle(self, tensors: tuple[int, ...]) -> int:
        *others, channels = self._model.shape(tensors[0])
        self._bundles[tensors] = self._model.add_tensor([*others, channels * len(tensors)])
        return self._bundles[tensors]

    def _joined(self, tensors: tuple[int, ...]) -> int:
        if tensors not in self._bundles:
            self.take(list(tensors))
            self._model.operators.append(
                Operator("JOIN", list(tensors), self._bundle(tensors), None)
            )
        return self._bundles[tensors]

    def take(self, tensors: list[int]) -> None:
        for tensor in tensors:
            if tensor in self._untaken:
                self._model.operators.append(self._untaken.pop(tensor))


def _alike(model: TfliteModel) -> list[list[Operator]]:
    """The operators by depth, with those of one depth, kind and shape together."""
    depths: dict[int, int] = defaultdict(int)
    layers: dict[tuple[int, str], list[Operator]] = defaultdict(list)
    for operator in model.operators:
        depth = depths[operator.output] = 1 + max(depths[tensor] for tensor in operator.inputs)
        shapes = [model.shape(tensor) for tensor in (*operator.inputs, operator.output)]
        mergeable = operator.kind in JOINED_AXES and shapes[-1][3] % BLOCK == 0
        likeness = (operator.kind, shapes) if mergeable else operator.output
        layers[depth, str(likeness)].append(operator)
    return [layers[key] for key in sorted(layers, key=lambda key: key[0])]
