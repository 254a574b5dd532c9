"""The methods: each is a feature set, a reduction of it, and a classifier."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA

from mien.analysis.recognize.trained import classifiers
from mien.analysis.recognize.trained.steps import Step, beside, run, step
from mien.analysis.recognize.trained.subspaces import PROJECTIONS
from mien.protocol.recognizers import variants_of

Classifier = Callable[..., list[Step]]


class Method(NamedTuple):
    features: str
    classifier: Classifier
    components: int = 0
    """How many principal components to keep. With 0, the features are standardised instead."""
    whitened: bool = False
    for_units: Classifier | None = None
    """Without it, each action unit gets a classifier of its own."""
    gated: bool = False


_BAYES: dict[str | None, Classifier] = {
    "tree": partial(classifiers.bayes, tree=True),
    "gaussian": partial(classifiers.bayes, tree=False),
    "cauchy": classifiers.cauchy_bayes,
}
METHODS: dict[tuple[str, str | None], Method] = {
    ("default", None): Method("measurements", classifiers.logistic, 120),
    ("afa", None): Method(
        "afa", classifiers.face_networks, for_units=classifiers.face_networks_for_units
    ),
    ("gabor-svm", None): Method("gabor", classifiers.svms_then_logistic, 250),
    ("svm-hmm", None): Method("gabor", classifiers.svms_then_logistic, 100),
    ("ratio-gmm", None): Method("ratio", classifiers.gated_mixtures, 40, whitened=True, gated=True),
    **{("tan", variant): Method("motion", fit) for variant, fit in _BAYES.items()},
    **{
        (name, variant): Method(
            variant, partial(classifiers.nearest_in, project), 100, name != "pca"
        )
        for name, project in PROJECTIONS.items()
        for variant in variants_of(name)
    },
}


def reduction(method: Method, features: np.ndarray) -> Step:
    if not method.components:
        return step("scale", centres=features.mean(axis=0), scales=features.std(axis=0) + 1e-4)
    # With as many dimensions as examples, any classes can be told apart, and none generalise.
    most = len(features) // 4 if method.whitened else len(features) - 1
    count = max(min(method.components, most, features.shape[1]), 1)
    fitted = PCA(count, svd_solver="randomized", iterated_power=2, random_state=0).fit(features)
    weights = fitted.components_.T
    if method.whitened:
        weights = weights / np.sqrt(fitted.explained_variance_ + 1e-6)
    return step("affine", weights=weights, bias=-fitted.mean_ @ weights)


def fit_classes(
    method: Method, points: np.ndarray, classes: np.ndarray, count: int, neutral: int | None = None
) -> list[Step]:
    """Steps that give `count` probabilities, even if a fold lacks some of the classes."""
    present, dense = np.unique(classes, return_inverse=True)
    if len(present) == 1:
        return [
            step(
                "affine", weights=np.zeros((points.shape[1], count)), bias=np.eye(count)[present[0]]
            )
        ]
    gate = (
        (present.tolist().index(neutral) if neutral in present else None,) if method.gated else ()
    )
    steps = method.classifier(points, dense, *gate)
    return steps + widening(present, count)


def widening(present: np.ndarray, count: int) -> list[Step]:
    return [step("affine", weights=np.eye(count)[present], bias=np.zeros(count))] * (
        len(present) < count
    )


def fit(
    method: Method,
    features: np.ndarray,
    targets: np.ndarray,
    labels: list[str],
    neutral: int | None,
) -> list[Step]:
    """`targets` is (n,) classes, or (n, units) of whether each unit is present."""
    reduce = reduction(method, features)
    points = run([reduce], features)
    if targets.ndim == 1:
        return [reduce, *fit_classes(method, points, targets, len(labels), neutral)]
    if method.for_units:
        return [reduce, *method.for_units(points, targets, list(map(int, labels)))]
    present = step("take", columns=[1])
    return [
        reduce,
        beside(*([*fit_classes(method, points, unit, 2), present] for unit in targets.T)),
    ]
