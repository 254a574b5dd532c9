"""Each method against the property that defines it, on small data."""

import numpy as np
import pytest
from scipy import sparse, stats

from mien.analysis.recognize.trained import classifiers, steps
from mien.analysis.recognize.trained.methods import METHODS
from mien.analysis.recognize.trained.subspaces import (
    LSDA_BALANCE,
    PROJECTIONS,
    neighbours,
    reconstruction,
)

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(120) % 3
POINTS = RANDOM.normal(size=(120, 6)) * [9, 5, 1, 1, 1, 1] + np.outer(CLASSES, [0, 0, 0, 3, 0, 0])
POINTS -= POINTS.mean(axis=0)
DIRECTIONS = RANDOM.normal(size=(2000, 6))


def joined(classes=None):
    graph = neighbours(POINTS, classes).toarray()
    return np.maximum(graph, graph.T)


def stretch(graph, line):
    return (graph * (line[:, None] - line) ** 2).sum() / 2


def locality(graph):
    return lambda a: stretch(graph, POINTS @ a) / (graph.sum(axis=1) @ (POINTS @ a) ** 2)


def fisher(a):
    return sum((POINTS @ a)[each == CLASSES].var() for each in range(3)) / (POINTS @ a).var()


def rebuilding():
    weights = reconstruction(POINTS, neighbours(POINTS, CLASSES))
    assert weights.sum(axis=1) == pytest.approx(1)
    return lambda a: ((POINTS @ a - weights @ POINTS @ a) ** 2).sum() / (a @ a)


def margin():
    same = CLASSES[:, None] == CLASSES
    within, between = joined() * same, joined() * ~same

    def cost(a):
        line = POINTS @ a
        gain = LSDA_BALANCE * stretch(between, line) + (1 - LSDA_BALANCE) * line @ within @ line
        return -gain / (within.sum(axis=1) @ line**2)

    return cost


COSTS = {
    "lda": lambda: fisher,
    "lpp": lambda: locality(joined()),
    "slpp": lambda: locality(joined(CLASSES)),
    "olpp": lambda: locality(joined(CLASSES)),
    "onpp": rebuilding,
    "lsda": margin,
}


@pytest.mark.parametrize("name", COSTS)
def test_no_direction_beats_the_first(name):
    cost, basis = COSTS[name](), PROJECTIONS[name](POINTS, CLASSES)
    assert cost(basis[:, 0]) <= min(map(cost, DIRECTIONS)) + 1e-3


@pytest.mark.parametrize("name", ["olpp", "onpp"])
def test_orthogonal_bases_are_orthonormal_and_best_at_each_step(name):
    cost, basis = COSTS[name](), PROJECTIONS[name](POINTS, CLASSES)
    assert basis.T @ basis == pytest.approx(np.eye(basis.shape[1]), abs=1e-6)
    others = DIRECTIONS - np.outer(DIRECTIONS @ basis[:, 0], basis[:, 0])
    assert cost(basis[:, 1]) <= min(map(cost, others)) + 1e-3


def test_pca_keeps_the_most_variance_and_lda_the_classes():
    assert np.abs(METHODS["pca", "lbp"].reduce(POINTS).arrays["weights"][:, 0]).argmax() == 0
    assert np.abs(PROJECTIONS["lda"](POINTS, CLASSES)[:, 0]).argmax() == 3


def test_a_supervised_graph_joins_only_one_class():
    rows, columns, _ = sparse.find(neighbours(POINTS, CLASSES))
    assert (CLASSES[rows] == CLASSES[columns]).all()


def test_the_tree_finds_a_chain_that_naive_bayes_cannot_use():
    classes, noise = np.arange(600) % 2, np.random.default_rng(1).normal(size=(600, 3))
    middle = noise[:, 0] * (2 * classes - 1) + 0.5 * noise[:, 1]
    points = np.column_stack([noise[:, 0], middle + 0.5 * noise[:, 2], middle])
    covariances = [np.cov(points[classes == each].T) for each in (0, 1)]
    assert classifiers.dependency_tree(covariances, np.array([0.5, 0.5])).tolist() == [-1, 2, 0]

    def accuracy(tree):
        return (
            steps.run(classifiers.bayes(points, classes, tree=tree), points).argmax(axis=1)
            == classes
        ).mean()

    assert accuracy(tree=True) > 0.8 > 0.6 > accuracy(tree=False)


def test_cauchy_steps_give_the_cauchy_posterior():
    fitted = classifiers.cauchy_bayes(POINTS, CLASSES)
    densities = stats.cauchy.pdf(
        POINTS[:, None], fitted[0].arrays["centres"], fitted[0].arrays["scales"]
    ).prod(axis=2)
    assert steps.run(fitted, POINTS) == pytest.approx(
        densities / densities.sum(axis=1, keepdims=True), abs=1e-4
    )
