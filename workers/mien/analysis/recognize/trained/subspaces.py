"""The projections that Shan compares. The last five differ only in their graphs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestNeighbors

NEIGHBOURS = 10
UNSUPERVISED_DIMENSIONS = 30
LSDA_BALANCE = 0.1
"""The weight of pushing other classes away, against keeping one's own near."""
RIDGE = 1e-4

Graph = Any
"""A sparse (n, n) matrix."""
Projection = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From (n, d) centred points and their classes, a (d, k) basis."""


def embed(
    points: np.ndarray,
    cost: Graph,
    scale: Graph | None,
    dimensions: int,
    *,
    orthogonal: bool = False,
) -> np.ndarray:
    """The directions a that minimise (Xa)' cost (Xa) over (Xa)' scale (Xa), or else over a'a."""
    points, size = points.astype(float), points.shape[1]
    top = points.T @ (cost @ points)
    bottom = np.eye(size)
    if scale is not None:
        spread = points.T @ (scale @ points)
        bottom = spread + (RIDGE * np.trace(spread) / size + 1e-12) * bottom
    dimensions = min(dimensions, size)
    if not orthogonal:
        return np.asarray(linalg.eigh(top, bottom)[1][:, :dimensions])
    basis, free = np.empty((size, 0)), np.eye(size)
    for _ in range(dimensions):
        best = free @ linalg.eigh(free.T @ top @ free, free.T @ bottom @ free)[1][:, 0]
        basis = np.column_stack([basis, best / np.linalg.norm(best)])
        free = linalg.null_space(basis.T)
    return basis


def neighbours(points: np.ndarray, classes: np.ndarray | None = None) -> Graph:
    """A 1 in row i for each of i's nearest, within its own class if classes are given."""
    groups = np.zeros(len(points), int) if classes is None else classes
    rows, columns = [np.empty(0, int)], [np.empty(0, int)]
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        if count := min(NEIGHBOURS, len(members) - 1):
            nearest = NearestNeighbors(n_neighbors=count).fit(points[members]).kneighbors()[1]
            rows.append(members.repeat(count))
            columns.append(members[nearest.ravel()])
    places = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.ones(len(places[0])), places), shape=(len(points),) * 2)


def degrees(graph: Graph) -> Graph:
    return sparse.diags_array(graph.sum(axis=1))


def reconstruction(points: np.ndarray, graph: Graph) -> Graph:
    """The weights, adding up to 1, with which each point's neighbours rebuild it best."""
    weights = graph.copy()
    for row in np.flatnonzero(np.diff(graph.indptr)):
        span = slice(graph.indptr[row], graph.indptr[row + 1])
        offsets = points[graph.indices[span]] - points[row]
        gram = offsets @ offsets.T
        gram += (10 * RIDGE * np.trace(gram) + 1e-9) * np.eye(len(gram))
        solved = np.linalg.solve(gram, np.ones(len(gram)))
        weights.data[span] = solved / solved.sum()
    return weights


def _locality(
    points: np.ndarray, classes: np.ndarray, *, supervised: bool, orthogonal: bool = False
) -> np.ndarray:
    graph = neighbours(points, classes if supervised else None)
    graph = graph.maximum(graph.T)
    dimensions = _dimensions(classes) if supervised else UNSUPERVISED_DIMENSIONS
    return embed(points, degrees(graph) - graph, degrees(graph), dimensions, orthogonal=orthogonal)


def _onpp(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    residual = sparse.eye_array(len(points)) - reconstruction(points, neighbours(points, classes))
    return embed(points, residual.T @ residual, None, _dimensions(classes))


def _lsda(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    graph = neighbours(points)
    graph = graph.maximum(graph.T).tocoo()
    same = classes[graph.row] == classes[graph.col]
    within, between = (
        sparse.csr_array((kept * 1.0, graph.coords), graph.shape) for kept in (same, ~same)
    )
    gain = LSDA_BALANCE * (degrees(between) - between) + (1 - LSDA_BALANCE) * within
    return embed(points, -gain, degrees(within), _dimensions(classes))


def _lda(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    fitted = LinearDiscriminantAnalysis(solver="eigen", shrinkage=10 * RIDGE).fit(points, classes)
    return np.asarray(fitted.scalings_[:, : classes.max()])


def _dimensions(classes: np.ndarray) -> int:
    """A few more than LDA has."""
    return int(classes.max()) + 3


PROJECTIONS: dict[str, Projection] = {
    "pca": lambda points, _: np.eye(points.shape[1])[:, : 2 * UNSUPERVISED_DIMENSIONS],
    "lda": _lda,
    "lpp": partial(_locality, supervised=False),
    "slpp": partial(_locality, supervised=True),
    "olpp": partial(_locality, supervised=True, orthogonal=True),
    "onpp": _onpp,
    "lsda": _lsda,
}
"""Each works on the leading principal components."""
