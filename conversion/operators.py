"""TFLite operators as ONNX nodes, arranged for ONNX Runtime's blocked convolution layout.

ONNX Runtime stays in that layout only through convolutions, pooling, sums and ReLU, and only with
whole blocks of channels. So feature maps (NCHW) carry zero channels up to a multiple of BLOCK, and
PReLU and channel padding are written as convolutions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray

from conversion.onnx_graph import Graph
from conversion.tflite_model import Operator, TfliteModel

BLOCK = 16


def _blocked(array: NDArray[Any], *axes: int) -> NDArray[Any]:
    spare = [(0, -size % BLOCK if axis in axes else 0) for axis, size in enumerate(array.shape)]
    return np.pad(array, spare)


class Translation:
    """Translates a whole model. `values` maps TFLite tensor numbers to ONNX values."""

    def __init__(self, source: TfliteModel, *, black: float) -> None:
        """The source expects pixels from `black` to 1; the result takes NHWC bytes."""
        self.source = source
        self.graph = graph = Graph()
        self._pixel_gain = (1 - black) / 255
        self._margins: dict[int, list[int]] = {}
        planes = graph.add("Transpose", "pixels", perm=[0, 3, 1, 2])
        planes = graph.add("Cast", planes, to=onnx.TensorProto.FLOAT)
        if black:
            planes = graph.add("Add", planes, black / self._pixel_gain)
        self.values = {source.input: planes}
        rules: dict[str, Callable[[Operator, str], str]] = {
            "ADD": self._add,
            "CONCATENATION": self._concatenate,
            "CONV_2D": self._convolve,
            "DEPTH_TO_SPACE": self._depth_to_space,
            "DEPTHWISE_CONV_2D": self._convolve,
            "JOIN": self._join,
            "MAX_POOL_2D": self._max_pool,
            "MUL": self._multiply,
            "PAD": self._pad,
            "PRELU": self._prelu,
            "RELU": lambda _, value: graph.add("Relu", value),
            "RESHAPE": self._reshape,
            "RESIZE_BILINEAR": self._resize,
            "STRIDED_SLICE": self._reshape,  # The only one keeps its whole input.
            "TAKE": lambda operator, value: graph.slice(value, 1, *operator.options),
            "Landmarks2TransformMatrix": self._region_matrix,
            "TransformLandmarks": self._transform_points,
            "TransformTensorBilinear": self._sample_region,
        }
        for operator in source.operators:
            value = rules[operator.kind](operator, self.values[operator.inputs[0]])
            activation = getattr(operator.options, "FusedActivationFunction", lambda: 0)()
            if activation:
                value = graph.add({tflite.ActivationFunctionType.RELU: "Relu"}[activation], value)
            self.values[operator.output] = value

    def _add(self, operator: Operator, value: str) -> str:
        return self.graph.add("Add", value, self.values[operator.inputs[1]])

    def _concatenate(self, operator: Operator, _: str) -> str:
        parts = [self.values[tensor] for tensor in operator.inputs]
        return self.graph.add("Concat", *parts, axis=operator.options.Axis())

    def _convolve(self, operator: Operator, value: str) -> str:
        tensor, options = operator.inputs[0], operator.options
        weights, bias = (self.source.constant(each) for each in operator.inputs[1:])
        strides = [options.StrideH(), options.StrideW()]
        groups = operator.groups
        if operator.kind == "DEPTHWISE_CONV_2D":
            weights = _blocked(weights.transpose(3, 0, 1, 2), 0)
            groups = len(weights)
        elif value == self.values[self.source.input]:
            weights = _blocked(weights.transpose(0, 3, 1, 2) * self._pixel_gain, 0)
        else:
            weights = _blocked(weights.transpose(0, 3, 1, 2), 0, 1)
        pads = self._margins.get(tensor, [0] * 4)
        if options.Padding() == tflite.Padding.SAME:
            sizes = self.source.shape(tensor)[1:3]
            totals = [
                max(kernel - (size % stride or stride), 0)
                for kernel, size, stride in zip(weights.shape[2:], sizes, strides, strict=True)
            ]
            pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
        return self.graph.add(
            "Conv", value, weights, _blocked(bias, 0), strides=strides, pads=pads, group=groups
        )

    def _depth_to_space(self, operator: Operator, value: str) -> str:
        value = self.graph.slice(value, 1, 0, self.source.shape(operator.inputs[0])[3])
        return self.graph.add("DepthToSpace", value, blocksize=operator.options.BlockSize())

    def _join(self, operator: Operator, _: str) -> str:
        joined = self.graph.add(
            "Concat", *(self.values[tensor] for tensor in operator.inputs), axis=1
        )
        # A convolution that changes nothing brings the residual path back into the blocked layout.
        channels = self.source.shape(operator.output)[3]
        return self.graph.add("Conv", joined, np.ones((channels, 1, 1, 1)), group=channels)

    def _max_pool(self, operator: Operator, value: str) -> str:
        options = operator.options
        return self.graph.add(
            "MaxPool",
            value,
            kernel_shape=[options.FilterHeight(), options.FilterWidth()],
            strides=[options.StrideH(), options.StrideW()],
        )

    def _multiply(self, operator: Operator, value: str) -> str:
        factor = self.source.constant(operator.inputs[1])
        if factor.shape == (1, 4, 4):  # Scales a region matrix, which is (3, 2) here.
            factor = factor[0, :2][:, [0, 1, 3]].T
        return self.graph.add("Mul", value, factor)

    def _pad(self, operator: Operator, value: str) -> str:
        _, rows, columns, channels = self.source.constant(operator.inputs[1]).tolist()
        # Spatial padding is left to the convolution that always follows it.
        self._margins[operator.output] = [rows[0], columns[0], rows[1], columns[1]]
        before = self.source.shape(operator.inputs[0])[3] // operator.groups
        widen = _blocked(np.eye(before + channels[1], before), 0, 1)
        if widen.shape[0] == widen.shape[1]:
            return value
        weights = np.tile(widen, (operator.groups, 1))[..., None, None]
        return self.graph.add("Conv", value, weights, group=operator.groups)

    def _prelu(self, operator: Operator, value: str) -> str:
        """prelu(x) = x + (1 - slope) * relu(-x): two convolutions absorb ReLU and sum."""
        gain = _blocked(1 - self.source.constant(operator.inputs[1]).reshape(-1, 1, 1, 1), 0)
        negated = self.graph.add("Conv", value, -np.ones_like(gain), group=len(gain))
        below = self.graph.add("Conv", self.graph.add("Relu", negated), gain, group=len(gain))
        return self.graph.add("Add", below, value)

    def _reshape(self, operator: Operator, value: str) -> str:
        """The result is (batch, items, numbers), whatever the picture's size."""
        before, after = (self.source.shape(each) for each in (operator.inputs[0], operator.output))
        if len(after) == 4:  # Only flattens an output, which is more useful as it is.
            return value
        value = self.graph.add(
            "Transpose", self.graph.slice(value, 1, 0, before[3]), perm=[0, 2, 3, 1]
        )
        return self.graph.add("Reshape", value, [0, -1, after[2]])

    def _resize(self, operator: Operator, value: str) -> str:
        scale = self.source.shape(operator.output)[1] / self.source.shape(operator.inputs[0])[1]
        return self.graph.add("Resize", value, "", np.array([1, 1, scale, scale]), mode="linear")

    def _region_matrix(self, operator: Operator, landmarks: str) -> str:
        """A (batch, 3, 2) matrix from (x, y, 1) in a levelled region to the feature map."""
        add, options = self.graph.add, operator.options
        points = self.graph.slice(landmarks, 2, 0, 2)
        left, right, subset = (
            add("Gather", points, np.atleast_1d(options[key]), axis=1)
            for key in ("left_rotation_idx", "right_rotation_idx", "subset_idxs")
        )
        across = add("Sub", right, left)
        across = add("Div", across, add("ReduceL2", across, [2]))
        axes = add("Concat", across, add("MatMul", across, np.array([[0.0, 1], [-1, 0]])), axis=1)
        level = add("MatMul", subset, add("Transpose", axes, perm=[0, 2, 1]))
        low = add("ReduceMin", level, [1])
        extent = add("Sub", add("ReduceMax", level, [1]), low)
        scale = np.array([options["scale_x"], options["scale_y"]])
        corner = add("Sub", low, add("Mul", extent, (scale - 1) / 2))
        steps = add(
            "Mul", extent, np.diag(scale / [options["output_width"], options["output_height"]])
        )
        return add("MatMul", add("Concat", steps, corner, axis=1), axes)

    def _sample_region(self, operator: Operator, features: str) -> str:
        add = self.graph.add
        _, height, width, _ = self.source.shape(operator.output)
        rows, columns = np.indices((height, width)).reshape(2, -1) + 0.5
        centres = np.stack([columns, rows, np.ones_like(rows)], axis=1)
        half_size = np.array(self.source.shape(operator.inputs[0])[2:0:-1]) / 2
        grid = add("MatMul", centres, self.values[operator.inputs[1]])
        grid = add("Sub", add("Div", grid, half_size), 1.0)
        return add("GridSample", features, add("Reshape", grid, [0, height, width, 2]))

    def _transform_points(self, operator: Operator, points: str) -> str:
        add = self.graph.add
        homogeneous = add("Pad", points, [0, 0, 0, 0, 0, 1], 1.0)
        return add("MatMul", homogeneous, self.values[operator.inputs[1]])
