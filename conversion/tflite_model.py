"""A TFLite file as plain operators and NumPy constants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite
from flatbuffers import flexbuffers
from numpy.typing import NDArray

DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
OPTION_TABLES = {
    number: getattr(tflite, name, None)
    for name, number in vars(tflite.BuiltinOptions).items()
    if isinstance(number, int)
}
INDEX_VECTORS = {
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
}


@dataclass(frozen=True)
class Operator:
    kind: str
    inputs: list[int]
    output: int
    options: Any
    """A flatbuffer table for a built-in operator, a dict for a custom one."""
    groups: int = 1
    """How many branches it serves side by side, each with its own channels."""


class TfliteModel:
    """Tensors go by their number. Operators that only unpack constants are folded away."""

    def __init__(self, data: bytes) -> None:
        self._model = tflite.Model.GetRootAs(data)
        self._graph = self._model.Subgraphs(0)
        self._packed: dict[int, int] = {}
        self._added: dict[int, tuple[list[int], NDArray[Any] | None]] = {}
        self.input = int(self._graph.Inputs(0))
        self.outputs: list[int] = self._graph.OutputsAsNumpy().tolist()
        self.operators: list[Operator] = []
        for position in range(self._graph.OperatorsLength()):
            operator = self._operator(self._graph.Operators(position))
            if operator.kind in ("DEQUANTIZE", "DENSIFY"):
                self._packed[operator.output] = operator.inputs[0]
            else:
                self.operators.append(operator)

    def add_tensor(self, shape: list[int], constant: NDArray[Any] | None = None) -> int:
        number = int(self._graph.TensorsLength()) + len(self._added)
        self._added[number] = shape, constant
        return number

    def shape(self, tensor: int) -> list[int]:
        if tensor in self._added:
            return self._added[tensor][0]
        return [int(size) for size in self._graph.Tensors(tensor).ShapeAsNumpy()]

    def constant(self, tensor: int) -> NDArray[Any]:
        if tensor in self._added:
            return np.asarray(self._added[tensor][1])
        if tensor in self._packed:
            return self.constant(self._packed[tensor]).astype(np.float32)
        table = self._graph.Tensors(tensor)
        values = self._model.Buffers(table.Buffer()).DataAsNumpy().view(DTYPES[table.Type()])
        if table.Sparsity() is not None:
            return _densify(values, table.Sparsity(), self.shape(tensor))
        return np.reshape(values, self.shape(tensor))

    def _operator(self, table: Any) -> Operator:
        code = self._model.OperatorCodes(table.OpcodeIndex())
        options = None
        if table.CustomOptionsLength():
            options = flexbuffers.Loads(table.CustomOptionsAsNumpy().tobytes())
        elif table.BuiltinOptions() is not None:
            options = _typed(OPTION_TABLES[table.BuiltinOptionsType()], table.BuiltinOptions())
        kind = (code.CustomCode() or b"").decode() or tflite.opcode2name(code.BuiltinCode())
        return Operator(kind, table.InputsAsNumpy().tolist(), int(table.Outputs(0)), options)


def _typed(kind: Any, union: Any) -> Any:
    table = kind()
    table.Init(union.Bytes, union.Pos)
    return table


def _densify(values: NDArray[Any], sparsity: Any, shape: list[int]) -> NDArray[Any]:
    """Expand a tensor whose last axis is stored as compressed sparse rows."""
    last = sparsity.DimMetadata(len(shape) - 1)
    starts = _typed(INDEX_VECTORS[last.ArraySegmentsType()], last.ArraySegments()).ValuesAsNumpy()
    columns = _typed(INDEX_VECTORS[last.ArrayIndicesType()], last.ArrayIndices()).ValuesAsNumpy()
    dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
    return dense.reshape(shape)
