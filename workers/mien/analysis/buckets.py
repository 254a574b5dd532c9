"""Running a network as a GPU likes it: in few batch sizes, on buffers that stay on the device."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

KEPT_SHAPES = 32

Arrays = tuple[NDArray[Any], ...]


class Buckets:
    """Each batch is filled up to a power of two, since every new shape costs cuDNN a plan."""

    def __init__(self, session: Any, device: str) -> None:
        self._session, self._device = session, device
        self._bound = lru_cache(KEPT_SHAPES)(self._bind)

    def __call__(self, inputs: Arrays) -> list[NDArray[Any]]:
        count = len(inputs[0])
        rows = np.arange(1 << (count - 1).bit_length()).clip(max=count - 1)
        filled = [np.ascontiguousarray(x if count == len(rows) else x[rows]) for x in inputs]
        binding, buffers = self._bound(tuple((x.shape, x.dtype) for x in filled))
        for buffer, values in zip(buffers, filled, strict=True):
            buffer.update_inplace(values)
        self._session.run_with_iobinding(binding)
        return [output[:count] for output in binding.copy_outputs_to_cpu()]

    def _bind(self, forms: tuple[tuple[tuple[int, ...], Any], ...]) -> tuple[Any, list[Any]]:
        from onnxruntime import OrtValue  # Only after networks.py has turned its telemetry off.

        binding = self._session.io_binding()
        buffers = [
            OrtValue.ortvalue_from_shape_and_type(shape, kind.type, self._device)
            for shape, kind in forms
        ]
        for each, buffer in zip(self._session.get_inputs(), buffers, strict=True):
            binding.bind_ortvalue_input(each.name, buffer)
        for each in self._session.get_outputs():
            binding.bind_output(each.name, self._device)
        return binding, buffers
