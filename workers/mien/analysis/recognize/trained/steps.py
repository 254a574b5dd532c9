"""The few operations that every trained method comes down to. They need NumPy alone.

Stored recognizers name them, so none may ever change. Each takes and gives (faces, values).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mien.protocol import lessons

MAX_WIDTH = 20_000

Values = np.ndarray


class Step(NamedTuple):
    op: str
    arrays: dict[str, np.ndarray] = {}
    branches: "list[list[Step]]" = []


def step(op: str, **arrays: Any) -> Step:
    return Step(op, {name: np.asarray(array, np.float32) for name, array in arrays.items()})


def beside(*branches: list[Step]) -> Step:
    """Runs each branch on the same values, and joins what they give."""
    return Step("beside", {}, list(branches))


def run(steps: list[Step], values: Values) -> Values:
    for op, arrays, branches in steps:
        if op == "beside":
            values = np.hstack([run(branch, values) for branch in branches])
        else:
            values = OPERATIONS[op](values, **arrays)
        if values.ndim != 2 or values.shape[1] > MAX_WIDTH:
            raise ValueError("A step gives too many values")
    return values


def log_sum(values: Values, axis: int = -1) -> Values:
    return np.asarray(np.logaddexp.reduce(values, axis=axis))


def _log_softmax(values: Values) -> Values:
    return np.asarray(values - log_sum(values)[:, None])


def _nearest(values: Values, points: Values, targets: Values) -> Values:
    distances = (points * points).sum(axis=1) - 2 * values @ points.T
    return np.asarray(targets[distances.argmin(axis=1)])


def _gaussians(values: Values, means: Values, roots: Values, offsets: Values) -> Values:
    """Each class's log density. Axes: class, component; `roots` factor the precisions."""
    distances = np.stack(
        [(((values - m[:, None]) @ r) ** 2).sum(axis=2) for m, r in zip(means, roots, strict=True)]
    )
    return log_sum(offsets[..., None] - distances / 2, axis=1).T


def _cauchy(values: Values, centres: Values, scales: Values, offsets: Values) -> Values:
    spread = 1 + ((values[:, None] - centres) / scales) ** 2
    return np.asarray(offsets - np.log(spread * scales).sum(axis=2))


def emissions(sequences: Values, means: Values, spreads: Values) -> Values:
    """(sequences, time, states) log densities. `means` and `spreads` are (states, values)."""
    deviations = (sequences[:, :, None] - means) / spreads
    return np.asarray(-(deviations**2 / 2 + np.log(spreads)).sum(axis=3))


def forward(densities: Values, moves: Values) -> Values:
    """The forward algorithm, from the first state. `moves` holds log probabilities."""
    paths = np.full_like(densities, -1e9)
    paths[:, 0, 0] = densities[:, 0, 0]
    for time in range(1, densities.shape[1]):
        paths[:, time] = log_sum(paths[:, time - 1, :, None] + moves, axis=1) + densities[:, time]
    return paths


def _hidden_markov(values: Values, means: Values, spreads: Values, moves: Values) -> Values:
    """Each class's log likelihood a time step, for flat sequences that end in the last state."""
    sequences = values.reshape(len(values), -1, means.shape[2])
    models = zip(means, spreads, moves, strict=True)
    totals = [forward(emissions(sequences, m, s), a)[:, -1, -1] for m, s, a in models]
    return np.asarray(np.array(totals).T / sequences.shape[1])


OPERATIONS: dict[str, Callable[..., Values]] = {
    "affine": lambda values, weights, bias: values @ weights + bias,
    "scale": lambda values, centres, scales: (values - centres) / scales,
    "take": lambda values, columns: values[:, columns.astype(int)],
    "tanh": np.tanh,
    "sigmoid": lambda values: 0.5 + 0.5 * np.tanh(values / 2),
    "log_softmax": _log_softmax,
    "softmax": lambda values: np.exp(_log_softmax(values)),
    "nearest": _nearest,
    "gaussians": _gaussians,
    "cauchy": _cauchy,
    "hidden_markov": _hidden_markov,
}


def pack_array(array: np.ndarray) -> lessons.Array:
    return lessons.Array(list(array.shape), array.astype("<f4").tobytes())


def unpack_array(array: lessons.Array) -> np.ndarray:
    if 4 * math.prod(array.shape) != len(array.data):
        raise ValueError("An array does not fit its shape")
    return np.frombuffer(array.data, "<f4").reshape(array.shape)


def pack(steps: list[Step]) -> list[lessons.Step]:
    return [
        lessons.Step(op, {n: pack_array(a) for n, a in arrays.items()}, list(map(pack, branches)))
        for op, arrays, branches in steps
    ]


def unpack(steps: list[lessons.Step]) -> list[Step]:
    return [
        Step(s.op, {n: unpack_array(a) for n, a in s.arrays.items()}, list(map(unpack, s.branches)))
        for s in steps
    ]
