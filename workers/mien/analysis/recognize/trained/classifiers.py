"""Fitting classifiers with scikit-learn, and writing each down as steps.

Classes are 0, 1, ..., all present. The steps give each class's probability.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from mien.analysis.recognize.trained import features
from mien.analysis.recognize.trained.reductions import BLOCK_COMPONENTS
from mien.analysis.recognize.trained.steps import Step, beside, run, step
from mien.analysis.recognize.trained.subspaces import Projection

EMPHASES = ((1, 0.3, 0.3), (1, 1, 1), (0.3, 1, 0.3), (0.3, 0.3, 1))
STRENGTH, INNER_FOLDS = 6, 4
"""These did best on small tasks among the calibration faces, some of them warped."""
HIDDEN_UNITS = 24
LEAST_VARIANCE = 0.05
"""Of standardised features. A subject's only neutral picture has not moved at all."""
EXAMPLES_A_COMPONENT = 150
MAX_COMPONENTS = 3

Points = np.ndarray
Classes = np.ndarray


class Hints(NamedTuple):
    neutral: int | None
    """The class of that name, if any."""
    subjects: np.ndarray
    """A number for each example."""


def _affine(weights: np.ndarray, bias: np.ndarray, *, logits: bool = False) -> Step:
    """With `logits`, the one output that scikit-learn has for two classes becomes two."""
    if logits and weights.shape[1] == 1:
        weights, bias = np.hstack([0 * weights, weights]), np.hstack([0, bias])
    return step("affine", weights=weights, bias=bias)


def logistic(points: Points, classes: Classes, strength: float) -> list[Step]:
    fitted = LogisticRegression(C=strength, max_iter=300).fit(points, classes)
    return [_affine(fitted.coef_.T, fitted.intercept_, logits=True), step("softmax")]


def weighed_logistic(points: Points, classes: Classes, hints: Hints) -> list[Step]:
    """Cross-validation within the training set decides what counts most: units, shape or skin."""
    folds = np.unique(hints.subjects, return_inverse=True)[1] % INNER_FOLDS

    def loss(scales: np.ndarray) -> float:
        total = 0.0
        for held in (folds == fold for fold in range(INNER_FOLDS)):
            if held.any() and len(np.unique(classes[~held])) == classes.max() + 1:
                fitted = logistic(points[~held] * scales, classes[~held], STRENGTH)
                chances = run(fitted, points[held] * scales)[np.arange(held.sum()), classes[held]]
                total -= np.log(chances + 1e-6).sum()
        return total

    scales = min((np.repeat(each, BLOCK_COMPONENTS) for each in EMPHASES), key=loss)
    return [
        step("scale", centres=0 * scales, scales=1 / scales),
        *logistic(points * scales, classes, STRENGTH),
    ]


def pairwise_margins(points: Points, classes: Classes) -> Step:
    weights, biases = [], []
    for pair in itertools.combinations(range(classes.max() + 1), 2):
        among = np.isin(classes, pair)
        fitted = LinearSVC(C=0.01, dual=False).fit(points[among], classes[among])
        weights.append(fitted.coef_[0])
        biases.append(fitted.intercept_[0])
    return _affine(np.array(weights).T, np.array(biases))


def svms_then_logistic(points: Points, classes: Classes) -> list[Step]:
    margins = pairwise_margins(points, classes)
    return [margins, *logistic(run([margins], points), classes, strength=0.1)]


def nearest_in(project: Projection, points: Points, classes: Classes) -> list[Step]:
    basis = project(points, classes)
    targets = np.eye(classes.max() + 1)[classes]
    return [
        _affine(basis, np.zeros(basis.shape[1])),
        step("nearest", points=points @ basis, targets=targets),
    ]


def _network(points: Points, targets: np.ndarray, *, logits: bool) -> list[Step]:
    decay = min(10, len(points) / 8)  # The full 10 would flatten a network for a few faces.
    network = MLPClassifier(
        [HIDDEN_UNITS], "tanh", solver="lbfgs", alpha=decay, max_iter=60, random_state=0
    )
    (inner, outer), (inner_bias, outer_bias) = (
        network.fit(points, targets).coefs_,
        network.intercepts_,
    )
    return [_affine(inner, inner_bias), step("tanh"), _affine(outer, outer_bias, logits=logits)]


def _face_halves(points: Points) -> list[Step]:
    """A step that takes the upper face's inputs, and one that takes the lower's."""
    first_jet = features.UPPER_PARAMETERS + features.LOWER_PARAMETERS
    upper = np.r_[: features.UPPER_PARAMETERS, first_jet : first_jet + features.UPPER_JETS]
    lower = np.setdiff1d(np.arange(points.shape[1]), upper)
    return [step("take", columns=columns) for columns in (upper, lower)]


def face_networks(points: Points, classes: Classes) -> list[Step]:
    """A class is a matter of the whole face, so the two networks' evidence is added."""
    networks = [
        [half, *_network(run([half], points), classes, logits=True)]
        for half in _face_halves(points)
    ]
    count = classes.max() + 1
    return [
        beside(*networks),
        _affine(np.vstack([np.eye(count)] * 2) / 2, np.zeros(count)),
        step("softmax"),
    ]


def face_networks_for_units(points: Points, present: np.ndarray, numbers: list[int]) -> list[Step]:
    """Each network has an output for each unit of its half, and any number may fire together."""
    is_upper = np.array([number <= 7 or 41 <= number <= 46 or number >= 61 for number in numbers])
    networks, order = [], []
    for half, own in zip(_face_halves(points), (is_upper, ~is_upper), strict=True):
        if own.any():
            targets = present[:, own] if own.sum() > 1 else present[:, own].ravel()
            networks.append([half, *_network(run([half], points), targets, logits=False)])
            order += np.flatnonzero(own).tolist()
    return [beside(*networks), step("take", columns=np.argsort(order)), step("sigmoid")]


def _by_class(points: Points, classes: Classes) -> list[Points]:
    return [points[classes == each] for each in range(classes.max() + 1)]


def _log_priors(classes: Classes) -> np.ndarray:
    return np.asarray(np.log(np.bincount(classes) / len(classes)))


def dependency_tree(covariances: list[np.ndarray], priors: np.ndarray) -> np.ndarray:
    """Each feature's parent, or -1: the spanning tree of most information, given the class."""
    squared = [c**2 / np.outer(c.diagonal(), c.diagonal()) for c in covariances]
    information = -np.tensordot(priors, np.log1p(-np.minimum(squared, 1 - 1e-9)), 1) / 2
    tree = minimum_spanning_tree(np.triu(-information - 1, 1))
    return np.asarray(np.maximum(breadth_first_order(tree, 0, directed=False)[1], -1))


def bayes(points: Points, classes: Classes, *, tree: bool) -> list[Step]:
    groups, size = _by_class(points, classes), points.shape[1]
    covariances = [np.cov(g.T, bias=True) + LEAST_VARIANCE * np.eye(size) for g in groups]
    parents = dependency_tree(covariances, np.exp(_log_priors(classes))) if tree else [-1] * size
    roots = np.zeros((len(groups), 1, size, size))
    for root, covariance in zip(roots[:, 0], covariances, strict=True):
        for child, parent in enumerate(parents):
            slope = covariance[child, parent] / covariance[parent, parent] if parent >= 0 else 0
            spread = np.sqrt(covariance[child, child] - slope * covariance[child, parent])
            root[parent, child] -= slope / spread
            root[child, child] = 1 / spread
    offsets = _log_priors(classes)[:, None] + np.log(np.diagonal(roots, 0, 2, 3)).sum(axis=2)
    means = [[group.mean(axis=0)] for group in groups]
    return [step("gaussians", means=means, roots=roots, offsets=offsets), step("softmax")]


def cauchy_bayes(points: Points, classes: Classes) -> list[Step]:
    low, centres, high = np.stack(
        [np.percentile(g, [25, 50, 75], axis=0) for g in _by_class(points, classes)], 1
    )
    scales = np.maximum((high - low) / 2, np.sqrt(LEAST_VARIANCE))
    return [
        step("cauchy", centres=centres, scales=scales, offsets=_log_priors(classes)),
        step("softmax"),
    ]


def _mixtures(points: Points, classes: Classes) -> Step:
    shape, size = (classes.max() + 1, MAX_COMPONENTS), points.shape[1]
    means, roots, offsets = (
        np.zeros((*shape, size)),
        np.zeros((*shape, size, size)),
        np.full(shape, -1e9),
    )
    for at, (group, prior) in enumerate(
        zip(_by_class(points, classes), _log_priors(classes), strict=True)
    ):
        count = min(1 + len(group) // EXAMPLES_A_COMPONENT, MAX_COMPONENTS)
        mixture = GaussianMixture(count, covariance_type="tied", reg_covar=0.5, random_state=0)
        mixture.fit(np.repeat(group, 1 + (len(group) == 1), axis=0).astype(float))
        means[at, :count], roots[at] = mixture.means_, mixture.precisions_cholesky_
        offsets[at, :count] = (
            prior + np.log(mixture.weights_) + np.log(roots[at, 0].diagonal()).sum()
        )
    return step("gaussians", means=means, roots=roots, offsets=offsets)


def gated_mixtures(points: Points, classes: Classes, hints: Hints) -> list[Step]:
    """A network first tells neutral from the rest, if there is such a class."""
    if (neutral := hints.neutral) is None:
        return [_mixtures(points, classes), step("softmax")]
    others, count = classes != neutral, classes.max()
    gate = [*_network(points, others, logits=True), step("log_softmax")]
    rest = [
        _mixtures(points[others], classes[others] - (classes[others] > neutral)),
        step("log_softmax"),
    ]
    is_neutral = np.arange(count + 1) == neutral
    joining = np.vstack([is_neutral, ~is_neutral, np.eye(count + 1)[~is_neutral]])
    return [beside(gate, rest), _affine(joining, np.zeros(count + 1)), step("softmax")]
