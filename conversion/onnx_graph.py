"""A small builder for ONNX graphs."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 18
IR_VERSION = 9

Operand = str | NDArray[Any] | list[int] | float
"""The name of a value in the graph, or a constant. Floats become float32, lists int64."""


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Append a node and return the name of its output."""
        name = f"{kind}_{len(self._nodes)}"
        inputs = [self._name(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def slice(self, value: str, axis: int, start: int, stop: int) -> str:
        return self.add("Slice", value, [start], [stop], [axis])

    def model(
        self, pixels_shape: list[int | str], outputs: dict[str, tuple[str, list[int | str]]]
    ) -> onnx.ModelProto:
        """Close the graph. Its one input is `pixels`; `outputs` gives each value and its shape."""
        pixels = helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, pixels_shape)
        results = []
        for name, (value, shape) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value], [name]))
            results.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        graph = helper.make_graph(self._nodes, "mien", [pixels], results, self._constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        onnx.checker.check_model(model)
        return model

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
