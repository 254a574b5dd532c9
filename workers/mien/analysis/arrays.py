"""Array types. Shapes and units are stated where the arrays are declared."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float64]


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
