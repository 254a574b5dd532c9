"""Self-organising maps, trained in batches so that the order of the frames does not matter."""

import numpy as np

ITERATIONS = 30


def winners(points: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.asarray(((units * units).sum(axis=1) - 2 * points @ units.T).argmin(axis=1))


def organise(
    points: np.ndarray, grid: np.ndarray, last_radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """The units' weights, and (units, points) how much each point has shaped each unit.

    `grid` is (units, 1 or 2): their places, from 0 to 1. They start along the principal axes.
    """
    centre = points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points - centre, full_matrices=False)
    axes = (axes * spreads[:, None] / np.sqrt(len(points)))[: grid.shape[1]]
    units = centre + 3 * (grid[:, : len(axes)] - 0.5) @ axes
    apart = ((grid[:, None] - grid) ** 2).sum(axis=2)
    for radius in np.geomspace(0.4, last_radius, ITERATIONS):
        distances = apart[:, winners(points, units)]
        pull = np.exp((distances.min(axis=1, keepdims=True) - distances) / (2 * radius**2))
        pull /= pull.sum(axis=1, keepdims=True)
        units = pull @ points
    return units, pull
